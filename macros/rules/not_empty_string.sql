{#- The text is not empty. With `trim`, a text of nothing but ASCII white space fails too.

    Example: {type: not_empty_string, field: name, trim: true} -#}
{% test not_empty_string(model, column_name=none) %}
    {{ dq.run_rule(model, "NOT_EMPTY_STRING", column_name, kwargs) }}
{% endtest %}

{% macro type_not_empty_string() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "completeness", "fields": "one",
        "parameters": {"trim": ("boolean", false), "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_not_empty_string(subject, rule) %}
    {% set text = dq.judged_text(subject, rule, rule.columns[0]) %}
    {{ return({
        "passes": dq.exactly(subject, subject.dialect.trim % text if rule.parameters.trim else text) ~ " <> "
            ~ subject.dialect.exact_text % "''",
        "broken": "empty or blank" if rule.parameters.trim else "empty",
    }) }}
{% endmacro %}
