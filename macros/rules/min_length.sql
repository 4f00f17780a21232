{#- The value, as text, has at least `min` characters.

    Example: {type: min_length, field: name, min: 2} -#}
{% test min_length(model, column_name=none) %}
    {{ dq.run_rule(model, "MIN_LENGTH", column_name, kwargs) }}
{% endtest %}

{% macro type_min_length() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "validity", "fields": "one", "needs": ["min"],
        "parameters": {"min": "count", "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_min_length(subject, rule) %}
    {{ return({
        "passes": subject.dialect.length % dq.judged_text(subject, rule, rule.columns[0]) ~ " >= "
            ~ rule.parameters.min,
        "broken": "shorter than " ~ dq.show_count(rule.parameters.min, "character"),
    }) }}
{% endmacro %}
