{#- The value, as text, has at most `max` characters. -#}
{% test max_length(model, column_name=none) %}
    {{ dq.run_rule(model, "MAX_LENGTH", column_name, kwargs) }}
{% endtest %}

{% macro type_max_length() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "validity", "fields": "one", "needs": ["max"],
        "parameters": {"max": "count", "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_max_length(subject, rule) %}
    {{ return({
        "passes": subject.dialect.length % dq.as_text(subject, rule.columns[0]) ~ " <= " ~ rule.parameters.max,
        "broken": "longer than " ~ dq.show_count(rule.parameters.max, "character"),
    }) }}
{% endmacro %}
