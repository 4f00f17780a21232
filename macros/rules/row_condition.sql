{#- A SQL condition is true for each row. Unknown is not true. With a field and `null_allowed`, rows where it is null are left out. -#}
{% test row_condition(model, column_name=none) %}
    {{ dq.run_rule(model, "ROW_CONDITION", column_name, kwargs) }}
{% endtest %}

{% macro type_row_condition() %}
    {{ return({
        "shape": "row", "dimension": "validity", "fields": "any", "needs": ["condition"],
        "parameters": {"condition": "text", "null_allowed": ("boolean", false)},
    }) }}
{% endmacro %}

{% macro plan_row_condition(subject, rule) %}
    {{ return({
        "passes": dq.condition(subject, rule, rule.p.condition, "condition"),
        "sees_nulls": not rule.p.null_allowed,
        "broken": "in breach of " ~ rule.p.condition.split() | join(" "),
    }) }}
{% endmacro %}
