{#- A SQL condition is true for each row. Unknown is not true. With a field and `null_allowed`, rows where it is null
    are left out. In place of SQL, `predicate` states a condition on the field that runs on every engine. -#}
{% test row_condition(model, column_name=none) %}
    {{ dq.run_rule(model, "ROW_CONDITION", column_name, kwargs) }}
{% endtest %}

{% macro type_row_condition() %}
    {{ return({
        "shape": "row", "dimension": "validity", "fields": "any", "needs": ["condition", "predicate"],
        "parameters": {"condition": "text", "predicate": "mapping", "null_allowed": ("boolean", false)},
    }) }}
{% endmacro %}

{% macro plan_row_condition(subject, rule) %}
    {% if rule.parameters.predicate %}
        {{ return(dq.plan_predicate(subject, rule)) }}
    {% endif %}
    {{ return({
        "passes": dq.condition(subject, rule, rule.parameters.condition, "condition"),
        "sees_nulls": not rule.parameters.null_allowed,
        "broken": rule.wording or "in breach of " ~ rule.parameters.condition.split() | join(" "),
    }) }}
{% endmacro %}
