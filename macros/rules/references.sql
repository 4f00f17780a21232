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
    {% set equal = [] %}
    {% for own, theirs in other.pairs %}
        {% do equal.append("dq_other.dq_key" ~ loop.index ~ " = " ~ own) %}
    {% endfor %}
    {% set keys = other.keys_query %}
    {% if rule.p.at %}
        {% set at = dq.find_field(subject, rule.p.at, rule) %}
        {% set start, end = dq.find_field(other.table, rule.p.valid_from, rule), dq.find_field(other.table, rule.p.valid_to, rule) %}
        {% set keys = keys.replace("select ", "select " ~ start.sql ~ " as dq_from, " ~ end.sql ~ " as dq_to, ", 1) %}
        {% do equal.append(at.sql ~ " >= dq_other.dq_from and " ~ at.sql ~ " <= coalesce(dq_other.dq_to, " ~ at.sql ~ ")") %}
    {% endif %}
    {{ return({
        "passes": "exists (select 1 from (" ~ keys ~ ") as dq_other where " ~ equal | join(" and ") ~ ")",
        "alone": true,
        "broken": "missing from " ~ other.name ~ "." ~ other.columns | join(", ", attribute="name") ~ (" at their " ~ rule.p.at if rule.p.at else ""),
    }) }}
{% endmacro %}
