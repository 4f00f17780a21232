{#- The statistics of a column, for STATISTIC, RECONCILE and the rules that learn. The engine gives sums and values as
    text, and `statistic_value` works out the rest in exact fractions. -#}

{#- Plans the numbers that `statistic_value` needs, beside the count of values that are `present`. -#}
{% macro plan_aggregate(subject, rule, statistic) %}
    {% set field = rule.columns[0] if rule.columns else none %}
    {% set of_length = field and rule.parameters.get("of") == "length" %}
    {% set field = dq.length_of(subject, rule, field) if of_length else field %}
    {% set in_json = field
        if field and field.get("json") and not dq.only_counts(statistic) and not rule.calendar else none %}
    {% set field = dq.json_number(subject, field) if in_json else field %}
    {% set is_temporal = field and statistic in ("min", "max")
        and field.kind in ("date", "time", "timestamp", "timestamptz") %}
    {% set sorts = statistic in ("median", "percentile") %}
    {% if not statistic %}
        {% do rule.problems.append(
            rule.type ~ " needs `statistic`, such as min, max, mean, sum, stddev, median, percentile or count."
        ) %}
    {% elif rule.columns | length > 1 or (not field and statistic != "count") %}
        {% do rule.problems.append("The " ~ statistic ~ " needs one field. Name the column that it is taken of.") %}
    {% elif not dq.only_counts(statistic) and not is_temporal and field.kind not in ("integer", "decimal", "float") %}
        {% do rule.problems.append(
            "The " ~ statistic ~ " needs numbers, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Use TABLE_CONDITION with a cast."
        ) %}
    {% elif (statistic == "percentile") != (rule.parameters.percentile is not none) %}
        {% do rule.problems.append(
            "The statistic percentile and the parameter `percentile`, such as 0.95, go together. Give both or neither."
        ) %}
    {% elif rule.parameters.get("interpolation") and not sorts %}
        {% do rule.problems.append("`interpolation` is for a median or a percentile. Take it out.") %}
    {% endif %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}
    {% set value = dq.in_filter(rule, field.sql) if field else none %}
    {% set numbers = {"present": "count(" ~ value ~ ")" if field else dq.count_where(rule)} %}
    {% do numbers.update(no_number=dq.count_where(
        rule, dq.has_value(subject, in_json) ~ " and not (" ~ dq.is_json_number(subject, in_json) ~ ")",
    )) if in_json else none %}
    {% set plan = {
        "numbers": numbers, "queries": {}, "statistic": statistic, "is_temporal": is_temporal,
        "what": "the " ~ statistic.replace("_", " ") ~ (" length" if of_length else ""),
    } %}
    {% set spreads = dq.spread_functions() %}
    {% if statistic == "count" %}
        {% do plan.update(what="the count of values" if field else "the row count") %}
    {% elif statistic == "not_null_ratio" %}
        {% do numbers.update(rows=dq.count_where(rule)) %}
    {% elif statistic.startswith("distinct") %}
        {% do plan.update(dq.plan_distinct(subject, dict(rule, columns=[field]))) %}
        {% do plan.update(what="the " ~ ("number" if statistic == "distinct" else "share") ~ " of distinct values") %}
    {% elif statistic in ("sum", "mean") %}
        {% do numbers.update(dq.sum_aggregates(subject, field, value)) %}
    {% elif statistic in spreads %}
        {% set spread = spreads[statistic] ~ "(" ~ dq.distance_from_any(subject, rule, field) ~ ")" %}
        {% do numbers.update(value=dq.measured(subject, "float", spread)) %}
        {% do plan.update(may_raise=true) %}
    {% elif sorts %}
        {% do dq.plan_percentile(subject, rule, plan, field) %}
    {% else %}
        {% do numbers.update(value=dq.end_of_values(subject, statistic, field, dq.printable(subject, field, value))) %}
    {% endif %}
    {{ return(plan) }}
{% endmacro %}

{#- Whether a statistic only counts values, which may then be of any type. -#}
{% macro only_counts(statistic) %}
    {{ return(statistic in ("count", "not_null_ratio", "distinct", "distinct_ratio")) }}
{% endmacro %}

{% macro spread_functions() %}
    {{ return({"stddev": "stddev_samp", "stddev_pop": "stddev_pop", "variance": "var_samp", "var_pop": "var_pop"}) }}
{% endmacro %}

{#- A field that holds the number of characters of another. -#}
{% macro length_of(subject, rule, field) %}
    {% set length = subject.dialect.length % dq.judged_text(subject, rule, field) %}
    {{ return({"name": field.name, "sql": length, "kind": "integer", "type": "bigint", "nested": false}) }}
{% endmacro %}

{#- Plans `value`, the text of the number that the rule's `expression` gives. -#}
{% macro plan_expression(subject, rule) %}
    {% set given = rule.parameters.expression %}
    {% set text = dq.user_sql(rule, dq.with_table(subject, rule, given), "expression", subject).text %}
    {#- Its type is not known, and may be a float. -#}
    {% set value = dq.measured(subject, "float", "(" ~ text ~ ")") %}
    {{ return(dict(dq.plan_user_aggregate(subject, rule, "value", value), what=given.split() | join(" "))) }}
{% endmacro %}

{#- The min or the max of `value`, which is of the field's kind. -#}
{% macro end_of_values(subject, end, field, value) %}
    {% set own = subject.dialect.statistics.get(end ~ " of " ~ field.kind, end ~ "(%(value)s)") %}
    {{ return(dq.measured(subject, field.kind, dq.fill(own, {"value": value}))) }}
{% endmacro %}

{#- A sum of floats depends on their order. So they are added as the decimals that they print as, and only those that no
    decimal holds are left to `rest`. -#}
{% macro sum_aggregates(subject, field, value) %}
    {% set sql = subject.dialect %}
    {% if field.kind != "float" or not sql.float_as_decimal %}
        {% set widened = {"float": sql.as_double, "integer": sql.wide_integer}.get(field.kind, "%s") % value %}
        {{ return({"sum": dq.measured(subject, field.kind, "sum(" ~ widened ~ ")"), "rest": dq.literal(none)}) }}
    {% endif %}
    {% set value = dq.printable(subject, field, value) %}
    {% set decimal = dq.fill(sql.float_as_decimal, {"value": value}) %}
    {{ return({
        "sum": sql.as_text % ("sum(" ~ decimal ~ ")"),
        "rest": dq.measured(
            subject, "float", "sum(case when " ~ decimal ~ " is null then " ~ sql.as_double % value ~ " end)",
        ),
    }) }}
{% endmacro %}

{#- The exact sum of what `sum_aggregates` measured: 0 for no values, and the engine's word for NaN or an infinity. -#}
{% macro exact_sum(sum, rest) %}
    {{ return(dq.add(sum or 0, rest or 0) or rest or sum) }}
{% endmacro %}

{#- A float keeps about 15 digits, which large values would spend on what they have in common. Their distances from any
    one of them have the same deviation. -#}
{% macro distance_from_any(subject, rule, field) %}
    {% set sql = subject.dialect %}
    {% set value = sql.wide_integer % field.sql if field.kind == "integer" else field.sql %}
    {% set any = "(select max(dq_any) from (select " ~ value ~ " as dq_any from " ~ dq.filtered(subject, rule)
        ~ " where " ~ field.sql ~ " is not null" ~ dq.limit(1) ~ ") as dq_first)" %}
    {{ return(sql.as_double % dq.in_filter(rule, value ~ " - " ~ any)) }}
{% endmacro %}

{#- The statistic as an exact number; or the engine's text for a date, NaN or an infinity; or none if there are too few
    values. -#}
{% macro statistic_value(rule, n) %}
    {% if rule.statistic == "count" %}
        {{ return(n.present) }}
    {% elif rule.statistic == "not_null_ratio" %}
        {{ return((n.present, n.rows or 1)) }}
    {% elif rule.statistic.startswith("distinct") %}
        {{ return(n.distinct if rule.statistic == "distinct" else (n.distinct, n.present or 1)) }}
    {% elif not n.present %}
        {{ return(none) }}
    {% elif rule.statistic in ("sum", "mean") %}
        {% set sum = dq.exact_sum(n.sum, n.rest) %}
        {{ return(sum if rule.statistic == "sum" else dq.add(0, sum, (1, n.present)) or sum) }}
    {% elif rule.statistic in ("median", "percentile") %}
        {% set numerator, denominator = dq.fraction(
            0.5 if rule.statistic == "median" else rule.parameters.percentile
        ) %}
        {% set way = ((n.present - 1) * numerator % denominator, denominator) %}
        {% if rule.parameters.get("interpolation") == "nearest" %}
            {#- Halfway between two, it is the one of even rank. -#}
            {% set is_odd = (n.present - 1) * numerator // denominator % 2 %}
            {{ return(n["upper"] if 2 * way[0] + is_odd > denominator else n["lower"]) }}
        {% endif %}
        {{ return(
            n["lower"] if n["lower"] == n["upper"]
            else dq.add(n["lower"], dq.add(n["upper"], n["lower"], -1), way)
                or (n["upper"] if dq.number(n["upper"]) is none else n["lower"])
        ) }}
    {% elif rule.statistic in dq.spread_functions() and dq.number(n.value) is not none %}
        {#- A root has no exact form, and the digits past these are the engine's rounding. -#}
        {{ return(dq.significant(dq.number(n.value), 13) | float) }}
    {% endif %}
    {{ return(n.value) }}
{% endmacro %}
