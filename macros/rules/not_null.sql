{#- The field has a value. An empty string is a value. -#}
{% test not_null(model, column_name=none) %}
    {{ dq.run_rule(model, "NOT_NULL", column_name, kwargs) }}
{% endtest %}

{% macro type_not_null() %}
    {{ return({"shape": "row", "dimension": "completeness", "fields": "one"}) }}
{% endmacro %}

{% macro plan_not_null(subject, rule) %}
    {{ return({"passes": none, "broken": "null"}) }}
{% endmacro %}
