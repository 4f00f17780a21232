{#- The field has at most `max` distinct values, or `max_ratio` of them per value. The count is exact, and leaves
    out nulls.

    Example: {type: max_distinct, field: country, max: 30} -#}
{% test max_distinct(model, column_name=none) %}
    {{ dq.run_rule(model, "MAX_DISTINCT", column_name, kwargs) }}
{% endtest %}

{% macro type_max_distinct() %}
    {{ return({
        "shape": "metric", "dimension": "uniqueness", "fields": "one", "needs": ["max", "max_ratio"],
        "parameters": {"max": "count", "max_ratio": "ratio"},
    }) }}
{% endmacro %}

{% macro plan_max_distinct(subject, rule) %}
    {{ return(dq.plan_distinct(subject, rule)) }}
{% endmacro %}

{% macro judge_max_distinct(rule, n) %}
    {{ return(dq.judge_distinct(n, "at_most", rule.parameters.max, rule.parameters.max_ratio)) }}
{% endmacro %}
