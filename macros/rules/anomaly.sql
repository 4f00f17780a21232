{#- A `metric`, or a SQL `expression` of aggregates, lies within a band around its expected value. The rule learns
    from at most `window` earlier values, and needs `min_history` of them. `direction` says which way is a finding.

    The expected value is the median of the earlier values on this weekday in UTC, which takes three of them, or
    with `seasonality: none` of all. If they have a trend, each is first moved along it to today. The trend is the
    Theil-Sen slope, and is used where a Mann-Kendall test supports it. The rule knows no yearly season.

    The band reaches `deviations` robust standard deviations to each side, and at least `min_change`, which is a
    number or a percentage of the expected value. However wide it is, no rows where there always were some is a
    finding, unless `direction` is `up`.

    Example: {type: anomaly, metric: row_count} -#}
{% test anomaly(model, column_name=none) %}
    {{ dq.run_rule(model, "ANOMALY", column_name, kwargs) }}
{% endtest %}

{% macro type_anomaly() %}
    {{ return({
        "shape": "metric",
        "dimension": "consistency",
        "fields": "any",
        "learns": true,
        "optional": dq.series_parameters(),
        "parameters": dict(
            dq.metric_parameters(),
            deviations=("number", 3),
            min_change=("change", {"percent": 15}),
            direction=(["either", "up", "down"], "either"),
            seasonality=(["weekday", "none"], "weekday"),
            window=("count", 56),
            min_history=("count", 5),
        ),
    }) }}
{% endmacro %}

{% macro plan_anomaly(subject, rule) %}
    {% set p = rule.parameters %}
    {% set least_window = 21 if p.seasonality == "weekday" else 3 %}
    {% if p.deviations <= 0 or p.min_history < 3 or p.window < [p.min_history, least_window] | max
            or p.window > dq.longest_baseline() %}
        {% do rule.problems.append(
            "ANOMALY needs `deviations` above 0, `min_history` of 3 or more, and a `window` from "
            ~ [p.min_history, least_window] | max ~ " to " ~ dq.longest_baseline() ~ ". Correct them."
        ) %}
    {% else %}
        {{ return(dq.plan_chosen_metric(subject, rule)) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{% macro judge_anomaly(rule, n) %}
    {% set p = rule.parameters %}
    {% set points = dq.last_items(dq.baseline(rule), p.window) %}
    {% set weekday = rule.past.now // 86400 % 7 if points else none %}
    {% set groups = {} %}
    {% for point in points %}
        {% do groups.setdefault(point.at // 86400 % 7 if p.seasonality == "weekday" else weekday, []).append(point) %}
    {% endfor %}
    {% set alike = groups.get(weekday, []) | length %}
    {% set lacking = dq.show_count(p.min_history, "earlier run") ~ ", and has " ~ points | length
        if points | length < p.min_history
        else "3 earlier runs on this day of the week, and has " ~ alike if alike < 3 else none %}
    {% set early = dq.without_baseline(rule, n, lacking) %}
    {% if early %}
        {{ return(early) }}
    {% endif %}
    {% set centre, spread = dq.expected_band(groups, weekday, rule.past.now) %}
    {% set reach = [p.deviations * spread, dq.change_from(centre, p.min_change), centre | abs / 10 ** 9] | max %}
    {% set limits = {} %}
    {% do limits.update({"at_least": centre - reach} if p.direction != "up" else {}) %}
    {% do limits.update({"at_most": centre + reach} if p.direction != "down" else {}) %}
    {#- The words give the band to three digits of its width, unless that would move it past the value. -#}
    {% set digits, rounded = 2 - dq.power_of_ten(reach), {} %}
    {% for operator, limit in limits.items() %}
        {% do rounded.update({operator: limit | round(digits)}) %}
    {% endfor %}
    {% set because = "as " ~ points | length ~ " earlier runs point to " ~ dq.show_number(centre | round(digits)) %}
    {% set exact = dq.judge_against(rule, n, centre, limits, because) %}
    {% set worded = dq.judge_against(rule, n, centre, rounded, because) %}
    {% if exact.passed and rule.metric == "row_count" and not n.rows and p.direction != "up"
            and groups[weekday] | map(attribute="value") | min > 0 and not rule.calendar %}
        {{ return(dq.judge_against(rule, n, centre, {"at_least": 1}, "as it was never 0 before")) }}
    {% endif %}
    {{ return(dict(worded, limits=limits) if worded.passed == exact.passed else exact) }}
{% endmacro %}
