{#- The table has at least `min` rows.

    Example: {type: min_row_count, min: 100} -#}
{% test min_row_count(model, column_name=none) %}
    {{ dq.run_rule(model, "MIN_ROW_COUNT", column_name, kwargs) }}
{% endtest %}

{% macro type_min_row_count() %}
    {{ return({
        "shape": "metric", "dimension": "completeness", "fields": "none", "parameters": {"min": ("count", 1)},
    }) }}
{% endmacro %}

{% macro plan_min_row_count(subject, rule) %}
    {{ return({"numbers": {"rows": dq.count_where(rule)}}) }}
{% endmacro %}

{% macro judge_min_row_count(rule, n) %}
    {{ return(dq.judge_number("the row count", n.rows, {"at_least": rule.parameters.min}, n.rows)) }}
{% endmacro %}
