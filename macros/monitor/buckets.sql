{#- What is measured of each bucket. A bucket is {"": {rows}, COLUMN: {metric: number}}. The metric `categories` is
    {a value's hash: its rows}, so that a stored bucket holds no value of a row. -#}

{#- {metric: SQL for the rows that count towards that share of a column's values}. -#}
{% macro share_conditions(subject, column) %}
    {% set sql, text = subject.dialect, dq.as_text(subject, column) %}
    {% if column.kind in ("integer", "decimal", "float") %}
        {% set conditions = {"zero": column.sql ~ " = 0", "negative": column.sql ~ " < 0"} %}
        {#- These are the values that `finite_value` keeps out of the level and the spread. -#}
        {{ return(
            conditions if column.kind == "integer"
            else dict(conditions, not_finite="not (abs(" ~ column.sql ~ ") < 1e150)")
        ) }}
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
    {{ return(
        subject.dialect.as_double % (
            column.sql if column.kind == "integer"
            else "case when abs(" ~ column.sql ~ ") < 1e150 then " ~ column.sql ~ " end"
        )
    ) }}
{% endmacro %}

{#- A change of unit moves the mean of the logarithms, and a few large values do not. -#}
{% macro logarithm(subject, column) %}
    {% set value = dq.finite_value(subject, column) %}
    {{ return("sign(" ~ value ~ ") * ln(1 + abs(" ~ value ~ "))") }}
{% endmacro %}

{#- {metric: aggregate} for a column. A number's `level` and `spread` are those of its logarithm. -#}
{% macro bucket_aggregates(subject, column) %}
    {% set sql, aggregates = subject.dialect, {"present": "count(" ~ column.sql ~ ")"} %}
    {% for metric, condition in dq.share_conditions(subject, column).items() %}
        {% do aggregates.update({metric: sql.count_if % condition}) %}
    {% endfor %}
    {% if column.kind in ("integer", "decimal", "float") %}
        {% set logarithm = dq.logarithm(subject, column) %}
        {% do aggregates.update(
            mean="avg(" ~ dq.finite_value(subject, column) ~ ")",
            level="avg(" ~ logarithm ~ ")",
            spread="stddev_samp(" ~ logarithm ~ ")",
        ) %}
    {% elif column.kind == "text" %}
        {% set length = sql.as_double % (sql.length % dq.as_text(subject, column)) %}
        {% do aggregates.update(length="avg(" ~ length ~ ")", length_spread="stddev_samp(" ~ length ~ ")") %}
    {% endif %}
    {{ return(aggregates) }}
{% endmacro %}

{% macro bucket_query(subject, rows, columns) %}
    {% set items = [] %}
    {% for column in columns %}
        {% do items.extend(dq.bucket_aggregates(subject, column).values()) %}
    {% endfor %}
    {{ return(
        "select " ~ rows.bucket ~ " as dq_bucket, count(*) as n" ~ dq.numbered(items) ~ "\nfrom " ~ rows["from"]
        ~ "\ngroup by 1"
    ) }}
{% endmacro %}

{% macro may_be_categories(columns) %}
    {{ return(columns | selectattr("kind", "in", ("text", "boolean", "integer")) | list) }}
{% endmacro %}

{#- The rows of each value in each bucket, for the columns whose 200 commonest values cover nine in ten of their rows
    and whose values repeat. An integer with more than 200 values is a measure, and no category. -#}
{% macro category_query(subject, rows, columns) %}
    {% set columns, index = dq.may_be_categories(columns), dq.unused_name(subject, "dq_column") %}
    {% if not columns %}
        {{ return(none) }}
    {% endif %}
    {% set query -%}
        select dq_bucket, dq_column, dq_value, n from (
            select *, sum(case when dq_place <= 200 then n else 0 end) over (partition by dq_column) as dq_covered,
                sum(n) over (partition by dq_column) as dq_all, max(dq_place) over (partition by dq_column) as dq_kinds
            from (
                select *, dense_rank() over (partition by dq_column order by dq_total desc, dq_value) as dq_place
                from (
                    select *, sum(n) over (partition by dq_column, dq_value) as dq_total
                    from (
                        select {{ rows.bucket }} as dq_bucket, {{ index }} as dq_column,
                            {{ dq.text_at(dq.column_texts(subject, columns), index) }} as dq_value,
                            count(*) as n
                        from ({{ dq.column_places(columns, index) }}) as {{ dq.unused_name(subject, "dq_columns") }}
                        cross join {{ rows["from"] }}
                        group by 1, 2, 3
                    ) as dq_counted
                    where dq_value is not null
                ) as dq_totals
            ) as dq_ranked
        ) as dq_kept
        where dq_place <= 200 and dq_covered >= 0.9 * dq_all and dq_all >= 3 * dq_kinds
            and (dq_kinds <= 200
                {%- for column in columns %}
                    {{- " or dq_column = " ~ loop.index0 if column.kind == "text" }}
                {%- endfor %})
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{% macro hashed(value) %}
    {{ return(local_md5(value)[:10]) }}
{% endmacro %}

{#- Runs the rule's statements. Gives {buckets: {number: bucket}, labels: {a value's hash: the value}, hides_rows}, or
    {error}. -#}
{% macro read_buckets(rule) %}
    {% set subject, calendar, buckets, labels, answers = rule.subject, rule.calendar, {}, {}, [] %}
    {% for statement in rule.statements %}
        {% do answers.append(dq.attempt(subject, statement)) %}
        {% if "error" in answers[-1] %}
            {{ return(answers[-1]) }}
        {% endif %}
    {% endfor %}
    {% for number in (
        range(dq.first_bucket_to_read(rule, rule.watched), calendar.newest + 1) if calendar.field else [calendar.newest]
    ) %}
        {% do buckets.update({number: {"": {"rows": 0}}}) %}
    {% endfor %}
    {% set layout, width = [], namespace(so_far=2) %}
    {% for column in rule.watched %}
        {% set metrics = dq.bucket_aggregates(subject, column) | list %}
        {% do layout.append((column.name, metrics, width.so_far)) %}
        {% set width.so_far = width.so_far + metrics | length %}
    {% endfor %}
    {% for row in answers[0].rows %}
        {% set bucket = buckets[row[0]] %}
        {% do bucket[""].update(rows=row[1]) %}
        {% for name, metrics, start in layout %}
            {% do bucket.update({name: {}}) %}
            {#- A driver may give an average as a decimal, which does not mix with floats. -#}
            {% for metric, value in zip(metrics, row[start:start + metrics | length]) %}
                {% do bucket[name].update({metric: value if value is none or value is integer else value | float}) %}
            {% endfor %}
            {% do dq.blur_values(bucket[name]) if bucket[name].get("mean") else none %}
        {% endfor %}
    {% endfor %}
    {% set names, hashes = dq.may_be_categories(rule.watched) | map(attribute="name") | list, {} %}
    {% set keeps_values = rule.parameters["values"] == "history" %}
    {#- A bucket that had no rows a moment ago, in the first statement, stays empty. -#}
    {% for number, index, value, count in (answers[1].rows if answers | length > 1 else [])
            if names[index] in buckets[number] %}
        {% if value not in hashes %}
            {% do hashes.update({value: dq.hashed(value)}) %}
            {% do labels.update({hashes[value]: value}) %}
        {% endif %}
        {% set metrics = buckets[number][names[index]] %}
        {% do metrics.setdefault("categories", {}).update({hashes[value]: count}) %}
        {% do metrics.setdefault("labels", {}).update({hashes[value]: value[:60]}) if keeps_values else none %}
    {% endfor %}
    {{ return({"buckets": buckets, "labels": labels, "hides_rows": answers[0].hides_rows}) }}
{% endmacro %}

{#- Buckets are stored, and the mean of equal numbers is a row's value. It serves only the message, so three digits will
    do. -#}
{% macro blur_values(metrics) %}
    {% set step = 10.0 ** (dq.power_of_ten(metrics.mean) - 2) if metrics.mean - metrics.mean == 0 else none %}
    {% if step and step > 1.0e-300 %}
        {% do metrics.update(
            mean=(metrics.mean / step) | round * step if step >= 1
                else (metrics.mean / step) | round / (1 / step) | round
        ) %}
    {% endif %}
    {% do metrics.update(level=metrics.level | round(4))
        if metrics.level is number and (metrics.spread or 0) < 0.000000001 else none %}
{% endmacro %}
