{#- The key exists in another table. A row with a null in its key is not evaluated. -#}
{% test references(model, column_name=none) %}
    {{ dq.run_rule(model, "REFERENCES", column_name, kwargs) }}
{% endtest %}

{% macro type_references() %}
    {{ return({
        "shape": "row", "dimension": "consistency", "fields": "some", "needs": ["to"],
        "parameters": {"to": "relation", "to_field": "text", "to_fields": "list", "to_where": "text", "null_allowed": ("boolean", true)},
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
    {{ return({
        "passes": "exists (select 1 from (" ~ other.keys_query ~ ") as dq_other where " ~ equal | join(" and ") ~ ")",
        "alone": true,
        "broken": "missing from " ~ other.name ~ "." ~ other.columns | join(", ", attribute="name"),
    }) }}
{% endmacro %}
