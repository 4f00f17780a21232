{#- A `metric` of the field, or a SQL `expression` of aggregates, has changed within the limits of `must_be`. Those
    apply to the difference from an earlier value or, with `unit: percent`, to its percentage of that value.

    `against` picks the earlier value: the `last` one, that of the same day `last_week`, or the `mean`, `min` or
    `max` of the last `window` values.

    Example: {type: change, field: amount, metric: sum, unit: percent, must_be: {at_least: -10}} -#}
{% test change(model, column_name=none) %}
    {{ dq.run_rule(model, "CHANGE", column_name, kwargs) }}
{% endtest %}

{% macro type_change() %}
    {{ return({
        "shape": "metric",
        "dimension": "consistency",
        "fields": "any",
        "learns": true,
        "needs": ["must_be"],
        "optional": dq.series_parameters(),
        "parameters": dict(
            dq.metric_parameters(),
            must_be="limits",
            unit=(["absolute", "percent"], "absolute"),
            against=(["last", "last_week", "mean", "min", "max"], "last"),
            window=("count", 7),
        ),
    }) }}
{% endmacro %}

{% macro plan_change(subject, rule) %}
    {% if rule.parameters.window < 1 or rule.parameters.window > dq.longest_baseline() %}
        {% do rule.problems.append("CHANGE needs a `window` from 1 to " ~ dq.longest_baseline() ~ ". Correct it.") %}
        {{ return(none) }}
    {% endif %}
    {{ return(dq.plan_chosen_metric(subject, rule)) }}
{% endmacro %}

{% macro judge_change(rule, n) %}
    {% set p, values = rule.parameters, [] %}
    {% for point in dq.baseline(rule)
            if p.against != "last_week" or point.at // 86400 == rule.past.now // 86400 - 7 %}
        {% do values.append(point.value) %}
    {% endfor %}
    {% set lacking = none if values else "a run on the same day last week" if p.against == "last_week"
        else "an earlier run" %}
    {% set early = dq.without_baseline(rule, n, lacking) %}
    {% if early %}
        {{ return(early) }}
    {% endif %}
    {% set values = dq.last_items(values, 1 if p.against.startswith("last") else p.window) %}
    {% set before = values | sum / values | length if p.against == "mean"
        else values | max if p.against == "max" else values | min %}
    {% set before = before | int if before == before | int else before %}
    {% set value, in_percent = dq.metric_value(rule, n), p.unit == "percent" %}
    {% set change = dq.add(value, before, -1) %}
    {% if in_percent and change[0] %}
        {#- Any change from 0 is larger than every percentage. -#}
        {% set size = dq.absolute(dq.fraction(before)) %}
        {% set change = dq.add(0, change, (100 * size[1], size[0])) if before else (1 if change[0] > 0 else -1, 0) %}
    {% endif %}
    {% set unit = "%" if in_percent else "" %}
    {% set expected = "a change of " ~ dq.show_limits(p.must_be, unit) %}
    {% set verdict = {
        "passed": dq.meets(change, p.must_be),
        "value": value,
        "baseline": before,
        "metric_key": rule.metric_key,
        "evaluated_rows": n.get("rows", n.get("present")),
        "expected": expected,
        "limits": dq.limits_on_value(p.must_be, before, in_percent),
        "message": rule.what ~ " is " ~ dq.show_number(value) ~ " against " ~ dq.show_number(before) ~ " before"
            ~ (", a change of " ~ dq.show_number(dq.nearest(change)) ~ unit if change[1] else "")
            ~ "; expected " ~ expected,
    } %}
    {% set message = rule.what ~ " has changed by an amount " ~ ("within" if verdict.passed else "outside")
        ~ " its limits; expected " ~ expected %}
    {{ return(dq.with_cell(verdict, message) if dq.learns_a_cell(rule) else verdict) }}
{% endmacro %}

{#- What limits on a change mean for the value itself. -#}
{% macro limits_on_value(limits, before, in_percent) %}
    {% set found = {} %}
    {% for operator, limit in limits.items() if not operator.endswith("outside") %}
        {% set step = dq.add(0, before | abs, (1, 100)) if in_percent else 1 %}
        {% do found.update({operator: dq.nearest(dq.add(before, limit, step))}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}
