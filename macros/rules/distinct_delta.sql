{#- The number of distinct values has changed little since the last run in which it was in order. -#}
{% test distinct_delta(model, column_name=none) %}
    {{ dq.run_rule(model, "DISTINCT_DELTA", column_name, kwargs) }}
{% endtest %}

{% macro type_distinct_delta() %}
    {{ return(dq.delta_type("uniqueness", "one")) }}
{% endmacro %}

{% macro plan_distinct_delta(subject, rule) %}
    {{ return(dq.plan_metric(subject, rule, "distinct")) }}
{% endmacro %}

{% macro judge_distinct_delta(rule, n) %}
    {{ return(dq.judge_delta(rule, n)) }}
{% endmacro %}
