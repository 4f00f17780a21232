{#- The field has a value. An empty string is a value. With `where_present`, only rows that have that field count. -#}
{% test not_null(model, column_name=none) %}
    {{ dq.run_rule(model, "NOT_NULL", column_name, kwargs) }}
{% endtest %}

{% macro type_not_null() %}
    {{ return({"shape": "row", "dimension": "completeness", "fields": "one", "parameters": {"where_present": "text"}}) }}
{% endmacro %}

{% macro plan_not_null(subject, rule) %}
    {% if rule.p.where_present %}
        {% set holder = dq.find_field(subject, rule.p.where_present, rule) %}
        {% do rule.update(filter="(" ~ (rule.filter ~ " and " if rule.filter else "") ~ subject.sql.as_text % holder.sql ~ " <> 'null')") %}
    {% endif %}
    {{ return({"passes": none, "broken": "null"}) }}
{% endmacro %}
