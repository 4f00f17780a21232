{#- The table has at most `max` rows.

    Example: {type: max_row_count, max: 5000} -#}
{% test max_row_count(model, column_name=none) %}
    {{ dq.run_rule(model, "MAX_ROW_COUNT", column_name, kwargs) }}
{% endtest %}

{% macro type_max_row_count() %}
    {{ return({
        "shape": "metric", "dimension": "completeness", "fields": "none", "needs": ["max"],
        "parameters": {"max": "count"},
    }) }}
{% endmacro %}

{% macro plan_max_row_count(subject, rule) %}
    {{ return(dq.plan_min_row_count(subject, rule)) }}
{% endmacro %}

{% macro judge_max_row_count(rule, n) %}
    {{ return(dq.judge_number("the row count", n.rows, {"at_most": rule.parameters.max}, n.rows)) }}
{% endmacro %}
