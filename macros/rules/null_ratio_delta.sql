{#- The share of nulls has changed little since the last run in which it was in order. -#}
{% test null_ratio_delta(model, column_name=none) %}
    {{ dq.run_rule(model, "NULL_RATIO_DELTA", column_name, kwargs) }}
{% endtest %}

{% macro type_null_ratio_delta() %}
    {{ return(dq.delta_type("completeness", "one")) }}
{% endmacro %}

{% macro plan_null_ratio_delta(subject, rule) %}
    {{ return(dq.plan_metric(subject, rule, "null_ratio")) }}
{% endmacro %}

{% macro judge_null_ratio_delta(rule, n) %}
    {{ return(dq.judge_delta(rule, n)) }}
{% endmacro %}
