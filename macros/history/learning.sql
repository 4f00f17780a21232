{#- What the rules that are judged against history share: measuring a metric, and finding its earlier values. -#}

{#- The parameters by which ANOMALY and CHANGE say what they follow. -#}
{% macro metric_parameters() %}
    {% set metrics = [
        "row_count", "null_count", "null_ratio", "distinct", "min", "max", "mean", "sum", "stddev", "median",
        "percentile",
    ] %}
    {{ return({"metric": (metrics, none), "percentile": "ratio", "expression": "text"}) }}
{% endmacro %}

{% macro plan_chosen_metric(subject, rule) %}
    {% set p = rule.parameters %}
    {% if p.metric and p.expression %}
        {% do rule.problems.append("`metric` and `expression` both say what is measured. Keep one of them.") %}
    {% elif rule.columns and not (p.metric or p.expression) %}
        {% do rule.problems.append(rule.type ~ " on a field needs `metric`, such as null_ratio, distinct or mean.") %}
    {% else %}
        {{ return(dq.plan_metric(subject, rule, "expression" if p.expression else p.metric or "row_count")) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{% macro plan_metric(subject, rule, metric) %}
    {% if metric in ("null_count", "null_ratio", "distinct") and rule.columns | length != 1 %}
        {% do rule.problems.append("The metric " ~ metric ~ " needs one field. Name the column that it is taken of.") %}
        {{ return(none) }}
    {% elif metric == "expression" %}
        {% set plan = dq.plan_expression(subject, rule) %}
    {% elif metric == "row_count" %}
        {% set plan = dict(dq.plan_min_row_count(subject, rule), what="the row count") %}
    {% elif metric == "distinct" %}
        {% set plan = dict(dq.plan_distinct(subject, rule), what="the number of distinct values") %}
    {% elif metric.startswith("null_") %}
        {% set plan = {
            "numbers": dq.plan_null_ratio_max(subject, rule).numbers, "what": "the " ~ metric.replace("_", " "),
        } %}
    {% else %}
        {% set plan = dq.plan_aggregate(subject, rule, metric) or {} %}
        {% if plan.get("is_temporal") %}
            {% do rule.problems.append(
                "The " ~ metric ~ " of a date cannot be compared with history. Use FRESHNESS or STATISTIC."
            ) %}
        {% endif %}
    {% endif %}
    {% set hidden = dq.names_matching(subject.columns, rule.hidden) %}
    {% if hidden and not rule.parameters.get("time_field") and dq.learns_a_cell(dict(rule, metric=metric))
        and (
            dq.mentions(rule.parameters.expression if metric == "expression" else rule.field or "", hidden)
            or dq.lies_in(rule, hidden)
        ) %}
        {% do rule.problems.append(
            "The rule would store a value of a masked or excluded column in history. Use the metric mean, "
            ~ "or give the rule a `time_field`."
        ) %}
    {% endif %}
    {{ return(dict(plan, metric=metric)) }}
{% endmacro %}

{% macro metric_value(rule, n) %}
    {% if rule.metric.startswith("null_") %}
        {{ return(
            n.rows - n.present if rule.metric == "null_count" else (n.rows - n.present) / n.rows if n.rows else 0
        ) }}
    {% endif %}
    {% set value = n.rows if rule.metric == "row_count" else n.distinct if rule.metric == "distinct"
        else dq.nearest(n.value if rule.metric == "expression" else dq.statistic_value(rule, n)) %}
    {{ return(value if value is number and value is not boolean else none) }}
{% endmacro %}

{#- The verdict when there is nothing to compare, else none. `lacking` words the history that is missing. -#}
{% macro without_baseline(rule, n, lacking) %}
    {% set value = dq.metric_value(rule, n) %}
    {% set measured = {
        "value": value, "metric_key": rule.metric_key, "evaluated_rows": n.get("rows", n.get("present")),
    } %}
    {% set said = rule.what ~ " is " ~ dq.show_number(value) %}
    {% if rule.past.get("error") %}
        {{ return(dict(
            measured,
            value=none if dq.learns_a_cell(rule) else value,
            message="The rule needs history, which cannot be read: " ~ rule.past.error,
        )) }}
    {% elif value is none %}
        {{ return(dict(measured, passed=false, message=rule.what ~ " is not a number; expected one")) }}
    {% elif lacking %}
        {% set waiting = "; awaiting history: the rule needs " ~ lacking
            ~ ("" if rule.past.get("is_kept") else ". This run is not stored, so it does not count") %}
        {% set verdict = dict(measured, status="skip", awaits_history=true, message=said ~ waiting) %}
        {{ return(
            dq.with_cell(verdict, rule.what ~ " was measured" ~ waiting) if dq.learns_a_cell(rule) else verdict
        ) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{% macro judge_against(rule, n, baseline, limits, because) %}
    {% set verdict = dq.judge_number(rule.what, dq.metric_value(rule, n), limits, n.get("rows", n.get("present"))) %}
    {% do verdict.update(baseline=baseline, metric_key=rule.metric_key, message=verdict.message ~ ", " ~ because) %}
    {% set message = rule.what ~ (" is" if verdict.passed else " is not") ~ " in line with its earlier values" %}
    {{ return(dq.with_cell(verdict, message) if dq.learns_a_cell(rule) else verdict) }}
{% endmacro %}

{% macro learns_a_cell(rule) %}
    {{ return(
        dq.may_give_a_cell(rule.parameters.expression | lower) if rule.metric == "expression"
        else dq.picks_a_cell(rule.metric)
    ) }}
{% endmacro %}

{#- The size of a change that is absolute, or a percentage of `value`. -#}
{% macro change_from(value, change) %}
    {{ return(change.absolute if "absolute" in change else value | abs * change.percent / 100) }}
{% endmacro %}

{% macro delta_type(dimension, fields) %}
    {% set parameters = {"max_change": "change", "max_increase": "change", "max_decrease": "change"} %}
    {{ return({
        "shape": "metric", "dimension": dimension, "fields": fields, "learns": true, "parameters": parameters,
        "optional": dq.series_parameters(), "needs": parameters | list,
    }) }}
{% endmacro %}

{% macro judge_delta(rule, n) %}
    {% set points = dq.baseline(rule) %}
    {% set early = dq.without_baseline(rule, n, none if points else "an earlier run") %}
    {% if early %}
        {{ return(early) }}
    {% endif %}
    {% set before, limits = points[-1].value, {} %}
    {% set before = before | int if before == before | int else before %}
    {% set sides = (
        ("at_least", -1, rule.parameters.max_decrease), ("at_most", 1, rule.parameters.max_increase),
    ) %}
    {% for operator, sign, change in sides if change or rule.parameters.max_change %}
        {#- In fractions, so that 0.7 + 0.1 allows 0.8. -#}
        {% set change = change or rule.parameters.max_change %}
        {% set size = change.absolute if "absolute" in change
            else dq.add(0, dq.add(0, before, change.percent), (1, 100)) %}
        {% do limits.update({operator: dq.nearest(dq.add(before, size, sign))}) %}
    {% endfor %}
    {{ return(dq.judge_against(rule, n, before, limits, "as it was " ~ dq.show_number(before) ~ " before")) }}
{% endmacro %}
