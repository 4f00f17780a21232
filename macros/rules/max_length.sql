{#- The value, as text, has at most `max` characters.

    Example: {type: max_length, field: name, max: 50} -#}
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
    {% set sql = subject.dialect %}
    {% set text = dq.judged_text(subject, rule, rule.columns[0]) %}
    {% set limit = " <= " ~ rule.parameters.max %}
    {% set fits = sql.length % text ~ limit %}
    {{ return({
        "passes": "(" ~ sql.byte_length % text ~ limit ~ " or " ~ fits ~ ")" if sql.byte_length else fits,
        "broken": "longer than " ~ dq.show_count(rule.parameters.max, "character"),
    }) }}
{% endmacro %}
