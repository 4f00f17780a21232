{#- The SQL `condition` is true for each row. A condition that evaluates to null fails. In place of SQL, a
    `predicate` states a condition that runs on every engine.

    A condition may have window functions, which see only the rows within `where`. It may have subqueries, in which
    `${schemaTable}` is the table. With a field and `null_allowed`, the rows where that field is null are left out.

    With `fails_if_true`, the condition describes the rows that fail, so null passes. `failing_rows_are` words the
    message, as in "3 of 10 rows are shipped before they were paid".

    Example: {type: row_condition, condition: shipped_at >= paid_at} -#}
{% test row_condition(model, column_name=none) %}
    {{ dq.run_rule(model, "ROW_CONDITION", column_name, kwargs) }}
{% endtest %}

{% macro type_row_condition() %}
    {{ return({
        "shape": "row", "dimension": "validity", "fields": "any", "needs": ["condition", "predicate"],
        "parameters": {"condition": "text", "predicate": "mapping", "null_allowed": ("boolean", false)},
        "optional": {"fails_if_true": ("boolean", false), "failing_rows_are": "text"},
    }) }}
{% endmacro %}

{% macro plan_row_condition(subject, rule) %}
    {% set p, plan = rule.parameters, {"sees_nulls": not rule.parameters.null_allowed} %}
    {% if p.predicate and p.condition %}
        {% do rule.problems.append("`predicate` and `condition` both say when a row passes. Keep one of them.") %}
        {{ return(none) }}
    {% elif p.predicate %}
        {% set sql, words = dq.predicate(subject, rule, p.predicate, dq.sole_field(rule)) %}
        {% do plan.update(of_value=rule.columns | length == 1 and not dq.fields_of_predicate(p.predicate)) %}
    {% else %}
        {% set sql, words = dq.condition(subject, rule, p.condition, "condition"), p.condition.split() | join(" ") %}
    {% endif %}
    {% set wording = p.get("failing_rows_are") or rule.wording %}
    {% if p.get("fails_if_true") %}
        {{ return(dict(plan, passes="not " ~ sql, broken=wording or "caught by " ~ words)) }}
    {% endif %}
    {{ return(dict(plan, passes=sql, broken=wording or "in breach of " ~ words)) }}
{% endmacro %}
