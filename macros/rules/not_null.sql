{#- The field is not null. An empty string passes. With `where_present`, only the rows that have a value in that
    other field are evaluated.

    Example: {type: not_null, field: email} -#}
{% test not_null(model, column_name=none) %}
    {{ dq.run_rule(model, "NOT_NULL", column_name, kwargs) }}
{% endtest %}

{% macro type_not_null() %}
    {{ return({
        "shape": "row", "dimension": "completeness", "fields": "one", "parameters": {"where_present": "text"},
    }) }}
{% endmacro %}

{% macro plan_not_null(subject, rule) %}
    {% set holder = dq.find_field(subject, rule.parameters.where_present, rule)
        if rule.parameters.where_present else none %}
    {% if holder %}
        {#- JSON has a null of its own. -#}
        {% set is_present = dq.as_text(subject, holder) ~ " <> 'null'" if holder.kind == "json"
            else dq.has_value(subject, holder) %}
        {% if holder.get("arrays") %}
            {% do rule.update(item_filter=is_present) %}
        {% else %}
            {% do rule.update(filter="(" ~ (rule.filter ~ " and " if rule.filter else "") ~ is_present ~ ")") %}
        {% endif %}
    {% endif %}
    {{ return({"passes": none, "broken": "null"}) }}
{% endmacro %}
