{#- What is measured of each bucket. A bucket is {"": {rows, ...}, COLUMN: {metric: number}}. The metric `categories`
    is {a value's hash: its rows}, so that a stored bucket holds no value of a row. -#}

{% macro number_kinds() %}
    {{ return(("integer", "decimal", "float")) }}
{% endmacro %}

{#- The columns that are measured. One that holds numbers in a type of its own, such as money, is read as a decimal. -#}
{% macro watched_columns(subject, rule) %}
    {% set columns, field = [], rule.calendar.field %}
    {% for column in dq.profiled_columns(subject, {"exclude": dq.hidden_columns(subject, rule)})
            if not field or column.name != field.name %}
        {% set as_number = subject.dialect.as_number.get(column.type | lower) %}
        {% do columns.append(dict(column, kind="decimal", sql=as_number % column.sql) if as_number else column) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- {metric: SQL for the rows that count towards that share of a column's values}. -#}
{% macro share_conditions(subject, column) %}
    {% set sql, text = subject.dialect, dq.as_text(subject, column) %}
    {% if column.kind in dq.number_kinds() %}
        {% set conditions = {"zero": column.sql ~ " = 0", "negative": column.sql ~ " < 0"} %}
        {#- These are the values that `finite_value` keeps out of the level and the spread. -#}
        {% set is_moderate = dq.is_moderate(subject, column) %}
        {{ return(dict(conditions, not_finite="not (" ~ is_moderate ~ ")") if is_moderate else conditions) }}
    {% elif column.kind != "text" %}
        {{ return({}) }}
    {% endif %}
    {% set conditions = {"empty": sql.length % text ~ " = 0", "digits": dq.matches(text, "[0-9]", false, true)} %}
    {% for metric, other in (
        ("lower_case", "upper(" ~ text ~ ")"), ("upper_case", "lower(" ~ text ~ ")"), ("padded", sql.trim % text),
    ) %}
        {% do conditions.update({metric: dq.exactly(subject, text) ~ " <> " ~ dq.exactly(subject, other)}) %}
    {% endfor %}
    {{ return(conditions) }}
{% endmacro %}

{% macro finite_value(subject, column) %}
    {{ return(subject.dialect.as_double % dq.moderate_value(subject, column)) }}
{% endmacro %}

{#- A change of unit moves the mean of the logarithms, and a few large values do not. -#}
{% macro logarithm(subject, column) %}
    {% set value = dq.finite_value(subject, column) %}
    {{ return("sign(" ~ value ~ ") * ln(1 + abs(" ~ value ~ "))") }}
{% endmacro %}

{#- {metric: aggregate} for a column. A number's `level` and `spread` are those of its logarithm, and its `magnitude` is
    the mean logarithm of the values that are not 0. -#}
{% macro bucket_aggregates(subject, column) %}
    {% set sql, aggregates = subject.dialect, {"present": "count(" ~ column.sql ~ ")"} %}
    {% for metric, condition in dq.share_conditions(subject, column).items() %}
        {% do aggregates.update({metric: sql.count_if % condition}) %}
    {% endfor %}
    {% if column.kind in ("integer", "text") or column.type | lower == "uuid" %}
        {% set value = column.sql if column.kind != "text" else sql.binary_order % dq.as_text(subject, column) %}
        {% do aggregates.update(distinct="count(distinct " ~ value ~ ")") %}
    {% endif %}
    {% if column.kind in dq.number_kinds() %}
        {% set value, logarithm = dq.finite_value(subject, column), dq.logarithm(subject, column) %}
        {% do aggregates.update(
            mean="avg(" ~ value ~ ")",
            level="avg(" ~ logarithm ~ ")",
            spread="stddev_samp(" ~ logarithm ~ ")",
            magnitude="avg(ln(nullif(abs(" ~ value ~ "), 0)))",
        ) %}
    {% elif column.kind == "text" %}
        {% set length = sql.as_double % (sql.length % dq.as_text(subject, column)) %}
        {% do aggregates.update(length="avg(" ~ length ~ ")", length_spread="stddev_samp(" ~ length ~ ")") %}
    {% endif %}
    {{ return(aggregates) }}
{% endmacro %}

{#- {metric: aggregate} for the rows as such. `start` and `end` are the clock times of the first and the last. -#}
{% macro row_aggregates(subject, rule) %}
    {% set calendar, key = rule.calendar, [] %}
    {% for name in rule.parameters.get("key") or [] %}
        {% do key.append(dq.find_field(subject, name | string, rule)) %}
    {% endfor %}
    {% set aggregates, whole_row = {}, [calendar.field] | select | list + rule.watched %}
    {% for metric, columns in (("distinct_rows", whole_row), ("distinct_keys", key | select | list)) if columns %}
        {% do aggregates.update({metric: "count(distinct " ~ dq.row_digest(subject, columns) ~ ")"}) %}
    {% endfor %}
    {% if calendar.field and (calendar.field.kind != "date" or calendar.size != "day") %}
        {% set seconds = subject.dialect.as_double % dq.clock_seconds_sql(subject.dialect, calendar) %}
        {% do aggregates.update(start="min(" ~ seconds ~ ")", end="max(" ~ seconds ~ ")") %}
    {% endif %}
    {{ return(aggregates) }}
{% endmacro %}

{#- SQL for a value that is the same for rows that are equal in these columns. An engine without a hash joins the
    texts of the columns that have one. -#}
{% macro row_digest(subject, columns) %}
    {% if subject.dialect.row_hash %}
        {{ return(dq.hash_of(subject, columns)) }}
    {% endif %}
    {% set texts = [] %}
    {% for column in columns if column.kind not in ("json", "other") %}
        {% do texts.extend(["coalesce(" ~ dq.as_text(subject, column) ~ ", '(null)')", "'|'"]) %}
    {% endfor %}
    {{ return(dq.concatenated(texts or ["''"])) }}
{% endmacro %}

{#- Tells buckets that were measured alike. -#}
{% macro layout_digest(rule) %}
    {{ return(dq.hashed(
        rule.watched | join(" ", attribute="name") ~ rule.watched | join(" ", attribute="kind")
        ~ (rule.parameters.get("key") or []) | join(" ")
    )) }}
{% endmacro %}

{#- [{sql, metrics: [(field, metric)]}] for the `rows`, as `rows_of_buckets` gives them. A wide table takes several, as
    engines limit a statement's columns. -#}
{% macro bucket_queries(subject, rule, rows) %}
    {% set parts, queries = [[]], [] %}
    {% for column in [none] + rule.watched %}
        {% do parts.append([]) if parts[-1] | length > 900 else none %}
        {% for metric, aggregate in (
            dq.bucket_aggregates(subject, column) if column else dq.row_aggregates(subject, rule)
        ).items() %}
            {% do parts[-1].append(((column.name if column else "", metric), aggregate)) %}
        {% endfor %}
    {% endfor %}
    {% for part in parts %}
        {% do queries.append({
            "sql": "select " ~ rows.bucket ~ " as dq_bucket, count(*) as n" ~ dq.numbered(part | map("last") | list)
                ~ "\nfrom " ~ rows["from"] ~ "\ngroup by 1",
            "metrics": part | map("first") | list,
        }) %}
    {% endfor %}
    {{ return(queries) }}
{% endmacro %}

{#- What is to be read beside the `stored` buckets: {first: its first bucket, rows, queries, known: the columns
    that have categories in history}. -#}
{% macro plan_reading(rule, stored) %}
    {% set subject, first, known = rule.subject, dq.first_bucket_to_read(rule, stored), [] %}
    {% for number, bucket in dq.last_items(stored.buckets | dictsort | list, 7 * rule.calendar.seasons[-1]) %}
        {% for name, metrics in bucket.items() if "categories" in metrics %}
            {% do known.append(name) %}
        {% endfor %}
    {% endfor %}
    {% set rows = dq.rows_of_buckets(subject, rule, first, rule.calendar.newest) %}
    {{ return({"first": first, "rows": rows, "queries": dq.bucket_queries(subject, rule, rows), "known": known}) }}
{% endmacro %}

{#- Gives {buckets: {number: bucket}, labels: {a value's hash: the value}, hides_rows}, or {error}. If a bucket's rows
    change between two statements, the columns of the second are left out of it. -#}
{% macro read_buckets(rule, reading) %}
    {% set calendar, buckets, layout, hidden = rule.calendar, {}, dq.layout_digest(rule), [] %}
    {% for number in (range(reading.first, calendar.newest + 1) if calendar.field else [calendar.newest]) %}
        {% do buckets.update({number: {"": {"rows": 0}}}) %}
    {% endfor %}
    {% for query in reading.queries %}
        {% set answer, is_first = dq.attempt(rule.subject, query.sql), loop.first %}
        {% if "error" in answer %}
            {{ return(answer) }}
        {% endif %}
        {% do hidden.append(answer.hides_rows) %}
        {% for row in answer.rows if row[0] in buckets and row[1] %}
            {% set bucket = buckets[row[0]] %}
            {% do bucket[""].update(rows=row[1], layout=layout) if is_first else none %}
            {% for (name, metric), value in (zip(query.metrics, row[2:]) if row[1] == bucket[""].rows else []) %}
                {#- A driver may give an average as a decimal, which does not mix with floats. -#}
                {% do bucket.setdefault(name, {}).update({
                    metric: value if value is none or value is integer else value | float,
                }) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {% for number, bucket in buckets.items() %}
        {% do dq.place_in_bucket(calendar, number, bucket[""]) if "end" in bucket[""] else none %}
        {% for metrics in bucket.values() if metrics.get("mean") is number %}
            {% do dq.blur_values(metrics) %}
        {% endfor %}
    {% endfor %}
    {% set columns = dq.may_be_categories(rule.watched, buckets) %}
    {% set query = dq.category_query(rule.subject, reading.rows, columns, reading.known) %}
    {% set answer = dq.attempt(rule.subject, query) if query else {"rows": []} %}
    {% if "error" in answer %}
        {{ return(answer) }}
    {% endif %}
    {% set labels = dq.add_categories(rule, columns, buckets, answer.rows) %}
    {{ return({"buckets": buckets, "labels": labels, "hides_rows": true in hidden}) }}
{% endmacro %}

{#- Turns the times of the first and the last row into shares of their bucket. -#}
{% macro place_in_bucket(calendar, number, own) %}
    {% set start, end = dq.start_seconds(calendar, number), dq.start_seconds(calendar, number + 1) %}
    {% do own.update(
        start=((own.start - start) / (end - start)) | round(3), end=((own.end - start) / (end - start)) | round(3),
    ) %}
{% endmacro %}

{#- Buckets are stored, and the mean of one number, or of equal ones, is a row's value. So that is kept only roughly.
    Any other mean serves only a message, for which three digits will do. -#}
{% macro blur_values(metrics) %}
    {% set is_cell = dq.has_one_value(metrics) %}
    {% set step = 10.0 ** (dq.power_of_ten(metrics.mean) - (1 if is_cell else 2))
        if metrics.mean and metrics.mean - metrics.mean == 0 else none %}
    {% if step and step > 1.0e-300 %}
        {% do metrics.update(
            mean=(metrics.mean / step) | round * step if step >= 1
                else (metrics.mean / step) | round / (1 / step) | round
        ) %}
    {% endif %}
    {% do metrics.update(level=(metrics.level * 50) | round / 50) if is_cell and metrics.level is number else none %}
    {% do metrics.update(magnitude=metrics.magnitude | round(1)) if metrics.magnitude is number else none %}
{% endmacro %}

{% macro has_one_value(metrics) %}
    {{ return((metrics.spread or 0) < 0.000000001) }}
{% endmacro %}
