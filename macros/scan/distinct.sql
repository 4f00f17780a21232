{#- An exact count of different values. On an engine where it would make the whole scan serial, it is a query of its
    own. -#}
{% macro plan_distinct(subject, rule) %}
    {% set key = dq.as_key(subject, rule.columns[0]) %}
    {% set plan = {"numbers": {"present": "count(" ~ dq.in_filter(rule, rule.columns[0].sql) ~ ")"}, "queries": {}} %}
    {% if subject.dialect.sorts_in_scan or rule.segment %}
        {% do plan.numbers.update(distinct="count(distinct " ~ dq.in_filter(rule, key) ~ ")") %}
    {% else %}
        {% set query -%}
            select count(dq_key) as n, cast(coalesce(sum(dq_size), 0) as bigint) as n1
            from (
                select {{ key }} as dq_key, count({{ rule.columns[0].sql }}) as dq_size
                from {{ dq.filtered(subject, rule) }}
                group by 1
            ) as dq_keys
        {%- endset %}
        {% do plan.queries.update({"distinct present": query}) %}
    {% endif %}
    {{ return(plan) }}
{% endmacro %}

{#- With a limit on both the count and the ratio, the verdict is that of the first one broken. -#}
{% macro judge_distinct(n, operator, count, ratio) %}
    {% set verdicts = [] %}
    {% if count is not none %}
        {% do verdicts.append(
            dq.judge_number("the number of distinct values", n.distinct, {operator: count}, n.present)
        ) %}
    {% endif %}
    {% if ratio is not none %}
        {% do verdicts.append(dq.judge_number(
            "the share of distinct values", (n.distinct, n.present) if n.present else 0, {operator: ratio}, n.present,
        )) %}
    {% endif %}
    {{ return((verdicts | rejectattr("passed") | list + verdicts)[0]) }}
{% endmacro %}
