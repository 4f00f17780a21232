{#- The row count is close to its last value in the baseline. `max_change` limits both directions, and
    `max_increase` and `max_decrease` one each. A limit is a number, or a percentage of the earlier value.

    Example: {type: row_count_delta, max_change: 20%} -#}
{% test row_count_delta(model, column_name=none) %}
    {{ dq.run_rule(model, "ROW_COUNT_DELTA", column_name, kwargs) }}
{% endtest %}

{% macro type_row_count_delta() %}
    {{ return(dq.delta_type("completeness", "none")) }}
{% endmacro %}

{% macro plan_row_count_delta(subject, rule) %}
    {{ return(dq.plan_metric(subject, rule, "row_count")) }}
{% endmacro %}

{% macro judge_row_count_delta(rule, n) %}
    {{ return(dq.judge_delta(rule, n)) }}
{% endmacro %}
