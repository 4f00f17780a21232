{#- An aggregate of the field lies within bounds. With no value to aggregate, or with NaN, it fails. -#}
{% test statistic(model, column_name=none) %}
    {{ dq.run_rule(model, "STATISTIC", column_name, kwargs) }}
{% endtest %}

{% macro type_statistic() %}
    {{ return({
        "shape": "metric",
        "dimension": "accuracy",
        "fields": "any",
        "needs": ["min", "max", "must_be"],
        "parameters": {
            "statistic": (["min", "max", "mean", "sum", "stddev", "median", "percentile", "count"], none),
            "percentile": "ratio",
            "min": "scalar",
            "max": "scalar",
            "strict_min": ("boolean", false),
            "strict_max": ("boolean", false),
            "must_be": "limits",
        },
    }) }}
{% endmacro %}

{% macro plan_statistic(subject, rule) %}
    {% set plan = dq.plan_aggregate(subject, rule, rule.parameters.statistic) %}
    {% if plan %}
        {% do plan.update(limits=dict(dq.bounds_as_limits(rule), **(rule.parameters.must_be or {}))) %}
        {% if plan.is_temporal and not rule.parameters.must_be %}
            {% set end = plan.statistic ~ "(" ~ dq.in_filter(rule, rule.columns[0].sql) ~ ")" %}
            {% do plan.numbers.update(
                within="case when " ~ dq.within_bounds(subject, rule, rule.columns[0], end) ~ " then 1 else 0 end"
            ) %}
        {% elif plan.is_temporal or not dq.are_numbers(plan.limits) %}
            {% do rule.problems.append("The limits do not fit " ~ plan.what ~ ". Give `min` and `max` of its type.") %}
        {% endif %}
    {% endif %}
    {{ return(plan) }}
{% endmacro %}

{% macro judge_statistic(rule, n) %}
    {% set value = dq.statistic_value(rule, n) %}
    {% set verdict = dq.judge_number(rule.what, value, {} if rule.is_temporal else rule.limits, n.present) %}
    {% if rule.is_temporal %}
        {% do verdict.update(passed=n.within == 1, expected=dq.show_limits(rule.limits)) %}
        {% do verdict.update(message=rule.what ~ " is " ~ value ~ "; expected " ~ verdict.expected) %}
    {% endif %}
    {% if value is none %}
        {% do verdict.update(
            message="there are too few values to take " ~ rule.what ~ " of; expected " ~ verdict.expected
        ) %}
    {% endif %}
    {% set message = rule.what ~ (" is" if verdict.passed else " is not") ~ " within its limits; expected "
        ~ verdict.expected %}
    {{ return(
        dq.with_cell(verdict, message)
        if dq.picks_a_cell(rule.statistic) or (rule.statistic != "count" and n.present == 1) else verdict
    ) }}
{% endmacro %}
