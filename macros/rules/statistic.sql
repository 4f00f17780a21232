{#- A `statistic` of the field, or a SQL `expression` of aggregates, lies within `min` and `max`, or meets
    `must_be`. It fails if there is no value to aggregate, or if the result is NaN. `of: length` takes the lengths
    of the values.

    `min` and `max` also work on dates. `stddev` and `variance` are of a sample, and `stddev_pop` and `var_pop` of a
    population. `count` counts the values that are not null, or without a field the rows. `not_null_ratio` is a
    share of the rows, and `distinct_ratio` a share of the values.

    `statistic: percentile` needs the parameter `percentile`, such as 0.95. Between two values, `interpolation`
    takes the `linear` blend, the `nearest` value, or with `discrete` the first that reaches the share.

    Example: {type: statistic, field: amount, statistic: mean, min: 10, max: 20} -#}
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
            "statistic": (
                [
                    "min", "max", "mean", "sum", "stddev", "stddev_pop", "variance", "var_pop", "median", "percentile",
                    "count", "not_null_ratio", "distinct", "distinct_ratio",
                ],
                none,
            ),
            "percentile": "ratio",
            "min": "scalar",
            "max": "scalar",
            "strict_min": ("boolean", false),
            "strict_max": ("boolean", false),
            "must_be": "limits",
        },
        "optional": {
            "interpolation": (["linear", "discrete", "nearest"], "linear"), "of": (["value", "length"], "value"),
            "expression": "text",
        },
    }) }}
{% endmacro %}

{% macro plan_statistic(subject, rule) %}
    {% set p = rule.parameters %}
    {% if p.get("expression") and p.statistic %}
        {% do rule.problems.append("`statistic` and `expression` both say what is measured. Keep one of them.") %}
        {{ return(none) }}
    {% endif %}
    {% set plan = dq.plan_expression(subject, rule) if p.get("expression")
        else dq.plan_aggregate(subject, rule, p.statistic) %}
    {% if plan %}
        {% do plan.update(limits=dict(dq.bounds_as_limits(rule), **(rule.parameters.must_be or {}))) %}
        {% if plan.get("is_temporal") and not rule.parameters.must_be %}
            {% set end = plan.statistic ~ "(" ~ dq.in_filter(rule, rule.columns[0].sql) ~ ")" %}
            {% do plan.numbers.update(
                within="case when " ~ dq.within_bounds(subject, rule, rule.columns[0], end) ~ " then 1 else 0 end"
            ) %}
        {% elif plan.get("is_temporal") or not dq.are_numbers(plan.limits) %}
            {% do rule.problems.append(
                "The limits are not of the same type as " ~ plan.what ~ ". Give `min` or `max` as "
                ~ ("a date or time, without `must_be`." if plan.get("is_temporal") else "a number.")
            ) %}
        {% endif %}
    {% endif %}
    {{ return(plan) }}
{% endmacro %}

{% macro judge_statistic(rule, n) %}
    {% set expression = rule.parameters.get("expression") %}
    {% set value = n.value if expression else dq.statistic_value(rule, n) %}
    {% if expression and value is not none and dq.number(value) is none %}
        {{ return({"message": "`expression` must give a finite number. Cast it, or use TABLE_CONDITION."}) }}
    {% endif %}
    {% set count = n.rows if expression else n.present %}
    {% set verdict = dq.judge_number(rule.what, value, {} if rule.is_temporal else rule.limits, count) %}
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
    {% set is_cell = dq.may_give_a_cell(expression | lower) if expression
        else dq.picks_a_cell(rule.statistic) and rule.parameters.get("of") != "length" %}
    {{ return(
        dq.with_cell(verdict, message) if is_cell or (count == 1 and not dq.only_counts(rule.statistic)) else verdict
    ) }}
{% endmacro %}
