{#- A SQL condition on aggregates is true. A condition that evaluates to null fails.

    Example: {type: table_condition, condition: sum(debit) = sum(credit)} -#}
{% test table_condition(model, column_name=none) %}
    {{ dq.run_rule(model, "TABLE_CONDITION", column_name, kwargs) }}
{% endtest %}

{% macro type_table_condition() %}
    {{ return({
        "shape": "metric", "dimension": "consistency", "fields": "any", "needs": ["condition"],
        "parameters": {"condition": "text"},
    }) }}
{% endmacro %}

{% macro plan_table_condition(subject, rule) %}
    {% set holds = "case when ("
        ~ dq.user_sql(rule, dq.with_table(subject, rule, rule.parameters.condition), "condition", subject).text
        ~ ") then 1 else 0 end" %}
    {{ return(dq.plan_user_aggregate(subject, rule, "holds", holds)) }}
{% endmacro %}

{#- A filter cannot be put inside a user's aggregates, so with one they get a query of their own. -#}
{% macro plan_user_aggregate(subject, rule, name, sql) %}
    {% set plan = {"numbers": {"rows": dq.count_where(rule)}, "queries": {}, "may_raise": true} %}
    {% if rule.filter %}
        {% do plan.queries.update({
            name: "select " ~ sql ~ " as n, count(*) as n_rows from " ~ dq.filtered(subject, rule),
        }) %}
    {% else %}
        {% do plan.numbers.update({name: sql}) %}
    {% endif %}
    {{ return(plan) }}
{% endmacro %}

{% macro judge_table_condition(rule, n) %}
    {% set condition = rule.parameters.condition.split() | join(" ") %}
    {{ return({
        "passed": n.holds == 1,
        "value": n.holds == 1,
        "evaluated_rows": n.rows,
        "expected": condition,
        "message": condition ~ (" is true" if n.holds == 1 else " is not true") ~ " over "
            ~ dq.show_count(n.rows, "row"),
    }) }}
{% endmacro %}
