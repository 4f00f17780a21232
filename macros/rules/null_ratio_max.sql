{#- At most `max_ratio` of the rows are null. Over no rows the ratio is 0.

    Example: {type: null_ratio_max, field: phone, max_ratio: 0.05} -#}
{% test null_ratio_max(model, column_name=none) %}
    {{ dq.run_rule(model, "NULL_RATIO_MAX", column_name, kwargs) }}
{% endtest %}

{% macro type_null_ratio_max() %}
    {{ return({
        "shape": "metric",
        "dimension": "completeness",
        "fields": "one",
        "needs": ["max_ratio"],
        "parameters": {"max_ratio": "ratio", "if_empty": (["fail", "error"], none)},
    }) }}
{% endmacro %}

{% macro plan_null_ratio_max(subject, rule) %}
    {% set value = rule.columns[0].sql %}
    {% set has_null = dq.any_item(subject, subject.arrays, dq.is_null(subject, rule.columns[0])) %}
    {% set fails = (rule.filter ~ " and " if rule.filter else "") ~ has_null %}
    {{ return({
        "numbers": {"rows": dq.count_where(rule), "present": "count(" ~ dq.in_filter(rule, value) ~ ")"},
        "fails": fails,
        "failing": dq.rows_where(subject.holder or subject, fails, filter=rule.filter),
    }) }}
{% endmacro %}

{% macro judge_null_ratio_max(rule, n) %}
    {% set nulls = n.rows - n.present %}
    {% set what = nulls ~ " of " ~ dq.show_count(n.rows, "item" if rule.arrays else "row")
        ~ (" is" if nulls == 1 else " are") ~ " null, so the ratio" %}
    {% set verdict = dq.judge_number(
        what, (nulls, n.rows) if n.rows else 0, {"at_most": rule.parameters.max_ratio}, n.rows,
    ) %}
    {{ return(dict(verdict, failed_rows=nulls, null_rows=nulls)) }}
{% endmacro %}
