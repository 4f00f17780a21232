{#- The value is among `values`, is not among `forbidden`, and contains a match for `pattern`.

    Text is compared exactly. Numbers, booleans and dates are compared by value. A null in the list allows nulls. A
    listed value that the column cannot hold, such as `N/A` for a number, matches no row. One in a local spelling,
    such as `1,5` or `31/01/2024`, is an error. A list that is written as one text is split on `,`, `;` and `|`.

    Example: {type: allowed_values, field: country, values: [NL, DE, FR]} -#}
{% test allowed_values(model, column_name=none) %}
    {{ dq.run_rule(model, "ALLOWED_VALUES", column_name, kwargs) }}
{% endtest %}

{% macro type_allowed_values() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "validity", "fields": "one", "needs": ["values", "forbidden"],
        "parameters": {"values": "list", "forbidden": "list", "pattern": "text", "null_allowed": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_allowed_values(subject, rule) %}
    {% set field, tests, faults = rule.columns[0], [], [] %}
    {% if rule.parameters["values"] %}
        {% set values = rule.parameters["values"] | reject("none") | list %}
        {% do rule.parameters.update(null_allowed=rule.parameters.null_allowed or none in rule.parameters["values"]) %}
        {% do tests.append(dq.is_one_of(subject, rule, field, values)) %}
        {% do faults.append("not one of " ~ dq.show_list(values or ["null"])) %}
    {% endif %}
    {% if rule.parameters.forbidden %}
        {% set values = rule.parameters.forbidden | reject("none") | list %}
        {% do rule.parameters.update(
            null_allowed=rule.parameters.null_allowed and none not in rule.parameters.forbidden
        ) %}
        {% do tests.append("not (" ~ dq.is_one_of(subject, rule, field, values) ~ ")") %}
        {% do faults.append("one of '" ~ values | join("', '") ~ "'" if values else "forbidden") %}
    {% endif %}
    {% if rule.parameters.pattern %}
        {% do tests.append(dq.pattern_test(subject, rule, field, false, true)) %}
        {% do faults.append("not a match for " ~ rule.parameters.pattern) %}
    {% endif %}
    {{ return({"passes": tests | join(" and "), "broken": faults | join(" or ")}) }}
{% endmacro %}

{#- A value that the field's type cannot hold, such as N/A, equals none of its rows. One that is only spelt in another
    way is a problem: passing over it would let a forbidden value through. -#}
{% macro is_one_of(subject, rule, field, values) %}
    {% set is_text = field.kind in ("text", "json", "other") %}
    {% if is_text and values | select("boolean") | list %}
        {% do rule.problems.append("`values` holds true or false, but " ~ field.name
            ~ " is text. YAML reads yes, no, on and off as booleans: put the values in quotes.") %}
    {% endif %}
    {% set is_numeric = field.kind in ("integer", "decimal", "float") %}
    {% set misspelt = "[+-]?\\d+([.,' ]\\d+)+" if is_numeric
        else "(?!00)(\\d\\d?[-/. ]\\w{1,9}[-/. ]\\d{2,4}|\\d{4}\\.\\d\\d?\\.\\d\\d?|\\d{8})\\b.*" %}
    {% set not_finite = {"nan": "'nan', '-nan'", "inf": "'inf', 'infinity'", "-inf": "'-inf', '-infinity'"} %}
    {% set literals, words, other_tests = [], [], [] %}
    {% set is_flag = field.type == subject.dialect.boolean_integer %}
    {% set json = field.sql if field.kind == "json" else field.get("json") %}
    {% set member = dict(field, kind="text", sql=dq.as_text(subject, field)) if json else none %}
    {% for given in values %}
        {% set value = {"true": 1, "false": 0}.get(dq.typed_literal(subject, {"kind": "boolean"}, given), given)
            if is_flag else given %}
        {% set literal = subject.dialect.exact_text % dq.literal(value) if is_text
            else dq.typed_literal(subject, field, value) %}
        {% set word = (value | string | trim | lower).replace("infinity", "inf").replace(".", "") %}
        {% if json and value is not boolean and dq.number(value) is not none %}
            {#- In JSON, 10.50 is the number 10.5, and "10.50" is a text. -#}
            {% set is_bare = "not (" ~ dq.is_json_of_type(subject, json, "string") ~ ")" if field.get("json")
                else "substring(" ~ member.sql ~ ", 1, 1) <> " ~ dq.literal('"') %}
            {% do other_tests.append(
                "case when " ~ is_bare ~ " and " ~ dq.spells_number(subject, member) ~ " then "
                ~ dq.text_compared(subject, member, "=", value | string) ~ " else false end"
            ) %}
        {% endif %}
        {% if literal is not none and dq.float_may_round(subject, field, value | string) %}
            {% do other_tests.append(dq.compared(subject, field, field.sql, "=", value | string)) %}
        {% elif literal is not none %}
            {% do literals.append(literal)
                if field.kind not in ("integer", "decimal") or dq.can_hold(field, value | string) else none %}
        {% elif word in not_finite %}
            {% do words.append(not_finite[word]) %}
        {% elif dq.match_whole(misspelt, value | string | trim) %}
            {% do rule.problems.append(
                "The value " ~ value ~ " cannot be read for " ~ field.name ~ ", which is of type " ~ field.type
                ~ ". Write it "
                ~ (
                    "with a point for decimals and no other separator." if is_numeric
                    else "year first, such as 2024-01-31."
                )
            ) %}
        {% endif %}
    {% endfor %}
    {% set own = dq.exactly(subject, dq.judged_text(subject, rule, field)) if is_text
        else subject.dialect.beside_literal.get(field.type, "%s") % field.sql %}
    {% set test = own ~ " in (" ~ literals | join(", ") ~ ")" if literals else "false" %}
    {% do other_tests.append("lower(" ~ dq.as_text(subject, field) ~ ") in (" ~ words | join(", ") ~ ")")
        if words else none %}
    {{ return("(" ~ ([test] + other_tests) | join(" or ") ~ ")" if other_tests else test) }}
{% endmacro %}
