{#- The share of nulls is close to its last value in the baseline. `max_change` limits both directions, and
    `max_increase` and `max_decrease` one each. A limit is a number, or a percentage of the earlier value.

    Example: {type: null_ratio_delta, field: email, max_increase: 0.02} -#}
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
