{#- The field has at least `min` distinct values, or `min_ratio` of them per value. The count is exact, and leaves
    out nulls.

    Example: {type: min_distinct, field: country, min: 2} -#}
{% test min_distinct(model, column_name=none) %}
    {{ dq.run_rule(model, "MIN_DISTINCT", column_name, kwargs) }}
{% endtest %}

{% macro type_min_distinct() %}
    {{ return({
        "shape": "metric", "dimension": "uniqueness", "fields": "one", "needs": ["min", "min_ratio"],
        "parameters": {"min": "count", "min_ratio": "ratio"},
    }) }}
{% endmacro %}

{% macro plan_min_distinct(subject, rule) %}
    {{ return(dq.plan_distinct(subject, rule)) }}
{% endmacro %}

{% macro judge_min_distinct(rule, n) %}
    {{ return(dq.judge_distinct(n, "at_least", rule.parameters.min, rule.parameters.min_ratio)) }}
{% endmacro %}
