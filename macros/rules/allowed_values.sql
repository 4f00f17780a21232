{#- The value is in a list, compared in the type of the field; text is compared exactly. A null in the list allows nulls.
    With `pattern`, some part of the value must match that too. `forbidden` lists what the value must not be. -#}
{% test allowed_values(model, column_name=none) %}
    {{ dq.run_rule(model, "ALLOWED_VALUES", column_name, kwargs) }}
{% endtest %}

{% macro type_allowed_values() %}
    {{ return({
        "shape": "row", "dimension": "validity", "fields": "one", "needs": ["values", "forbidden"],
        "parameters": {"values": "list", "forbidden": "list", "pattern": "text", "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_allowed_values(subject, rule) %}
    {% set field, tests, faults = rule.columns[0], [], [] %}
    {% if rule.p["values"] %}
        {% set values = rule.p["values"] | reject("none") | list %}
        {% do rule.p.update(null_allowed=rule.p.null_allowed or none in rule.p["values"]) %}
        {% do tests.append(dq.is_one_of(subject, rule, field, values)) %}
        {% do faults.append("not one of " ~ dq.show_list(values or ["null"])) %}
    {% endif %}
    {% if rule.p.forbidden %}
        {% set values = rule.p.forbidden | reject("none") | list %}
        {% do rule.p.update(null_allowed=rule.p.null_allowed and none not in rule.p.forbidden) %}
        {% do tests.append("not (" ~ dq.is_one_of(subject, rule, field, values) ~ ")") %}
        {% do faults.append("one of '" ~ values | join("', '") ~ "'" if values else "forbidden") %}
    {% endif %}
    {% if rule.p.pattern %}
        {% do tests.append(dq.pattern_test(subject, rule, field, false, true)) %}
        {% do faults.append("not a match for " ~ rule.p.pattern) %}
    {% endif %}
    {{ return({"passes": tests | join(" and "), "broken": faults | join(" or ")}) }}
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
