{#- The value is in a list, compared in the type of the field; text is compared exactly. A null in the list allows nulls. -#}
{% test allowed_values(model, column_name=none) %}
    {{ dq.run_rule(model, "ALLOWED_VALUES", column_name, kwargs) }}
{% endtest %}

{% macro type_allowed_values() %}
    {{ return({
        "shape": "row", "dimension": "validity", "fields": "one", "needs": ["values"],
        "parameters": {"values": "list", "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_allowed_values(subject, rule) %}
    {% if none in rule.p["values"] %}
        {% do rule.p.update(null_allowed=true) %}
    {% endif %}
    {% set values = rule.p["values"] | reject("none") | list %}
    {{ return({
        "passes": dq.is_one_of(subject, rule, rule.columns[0], values),
        "broken": "not one of " ~ dq.show_list(values or ["null"]),
    }) }}
{% endmacro %}

{#- A value that the field's type cannot hold equals none of its rows. -#}
{% macro is_one_of(subject, rule, field, values) %}
    {% set is_text = field.kind in ("text", "json", "other") %}
    {% if is_text and values | select("boolean") | list %}
        {% do rule.problems.append("`values` holds true or false, but " ~ field.name
            ~ " is text. YAML reads yes, no, on and off as booleans: put the values in quotes.") %}
    {% endif %}
    {% set literals = [] %}
    {% for value in values %}
        {% do literals.append(dq.literal(value) if is_text else dq.typed_literal(subject, field, value)) %}
    {% endfor %}
    {% set listed = literals | reject("none") | join(", ") %}
    {{ return((dq.as_text(subject, field) if is_text else field.sql) ~ " in (" ~ listed ~ ")" if listed else "false") }}
{% endmacro %}
