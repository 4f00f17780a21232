{#- The number of distinct values is close to its last value in the baseline. `max_change` limits both directions,
    and `max_increase` and `max_decrease` one each. A limit is a number, or a percentage of the earlier value.

    Example: {type: distinct_delta, field: store, max_decrease: 0} -#}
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
