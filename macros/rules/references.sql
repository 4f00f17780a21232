{#- The key exists in another table. A row with a null in its key is not evaluated.
    With `at`, that field must lie from the other row's `valid_from` to its `valid_to`, where a null end is open. -#}
{% test references(model, column_name=none) %}
    {{ dq.run_rule(model, "REFERENCES", column_name, kwargs) }}
{% endtest %}

{% macro type_references() %}
    {{ return({
        "shape": "row", "dimension": "consistency", "fields": "some", "needs": ["to"],
        "parameters": {
            "to": "relation", "to_field": "text", "to_fields": "list", "to_where": "text", "null_allowed": ("boolean", true),
            "at": "text", "valid_from": ("text", "start_date"), "valid_to": ("text", "end_date"),
        },
    }) }}
{% endmacro %}

{% macro plan_references(subject, rule) %}
    {% set other = dq.other_table(subject, rule) %}
    {% if not other %}
        {{ return(none) }}
    {% endif %}
    {% set alias, items, tests = dq.unused_name(subject, "dq_other"), other["keys"] | list, [] %}
    {% for own, theirs in other.pairs %}
        {% do tests.append(alias ~ "." ~ other.key_names[loop.index0] ~ " = " ~ own) %}
    {% endfor %}
    {% set at = dq.find_field(subject, rule.parameters.at, rule) if rule.parameters.at else none %}
    {% for name, operator in (("valid_from", ">="), ("valid_to", "<=")) if at %}
        {% set end, end_name = dq.find_field(other.table, rule.parameters[name], rule), dq.unused_name(subject, "dq_" ~ name) %}
        {% if end %}
            {% set own, theirs = (dq.in_utc(subject, at), dq.in_utc(other.table, end)) if at.kind != end.kind else (at.sql, end.sql) %}
            {% set limit = alias ~ "." ~ end_name %}
            {% do items.append(theirs ~ " as " ~ end_name) %}
            {% do tests.append(own ~ " " ~ operator ~ " " ~ (limit if name == "valid_from" else "coalesce(" ~ limit ~ ", " ~ own ~ ")")) %}
        {% endif %}
    {% endfor %}
    {{ return({
        "passes": "exists (select 1 from (select " ~ items | join(", ") ~ " from " ~ other["from"] ~ ") as " ~ alias ~ " where " ~ tests | join(" and ") ~ ")",
        "needs_join": true,
        "broken": "missing from " ~ other.name ~ "." ~ other.columns | join(", ", attribute="name") ~ (" at their " ~ rule.parameters.at if rule.parameters.at else ""),
    }) }}
{% endmacro %}
