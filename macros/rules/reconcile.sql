{#- The table agrees with the table `to` in its row `count`, in the `sum` of a field, or in its set of `keys`.
    Without a field it compares counts. `to_field`, `to_fields` and `to_where` are as for `REFERENCES`.

    The value is the difference, or the number of keys that only one side has. Null counts as a key. `tolerance`
    allows some difference, as a whole number or a share of the other table. `max_difference` allows a decimal.

    Example: {type: reconcile, to: raw_orders, compare: count} -#}
{% test reconcile(model, column_name=none) %}
    {{ dq.run_rule(model, "RECONCILE", column_name, kwargs) }}
{% endtest %}

{% macro type_reconcile() %}
    {{ return({
        "shape": "query", "dimension": "consistency", "fields": "any", "needs": ["to"],
        "parameters": {
            "to": "relation", "compare": (["count", "sum", "keys"], none), "to_field": "text", "to_fields": "list",
            "to_where": "text", "tolerance": "tolerance", "max_difference": "amount",
        },
    }) }}
{% endmacro %}

{% macro plan_reconcile(subject, rule) %}
    {% set compare = rule.parameters.compare or ("count" if not rule.columns else none) %}
    {% if not compare %}
        {% do rule.problems.append("RECONCILE with a field needs `compare`: count, sum or keys.") %}
    {% elif compare != "count" and not rule.columns or (compare != "keys" and rule.columns | length > 1) %}
        {% do rule.problems.append(
            "Comparing by " ~ compare ~ " needs " ~ ("its fields" if compare == "keys" else "one field")
            ~ ". Name the column."
        ) %}
    {% endif %}
    {% set other = dq.other_table(subject, rule) %}
    {% if not other %}
        {{ return(none) }}
    {% endif %}
    {% set plan = {"compare": compare, "other": other.name, "numbers": {"rows": dq.count_where(rule)}} %}
    {% if compare == "keys" %}
        {{ return(dict(plan, **dq.plan_key_difference(subject, rule, other))) }}
    {% endif %}
    {% set sides = rule.columns + other.columns %}
    {% for field in sides if compare == "sum" and field.kind not in ("integer", "decimal", "float") %}
        {% do rule.problems.append(
            "A sum needs numbers, but " ~ field.name ~ " is of type " ~ field.type ~ ". Cast it in a view."
        ) %}
    {% endfor %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}
    {% set value, their_value = (sides[0].sql, sides[1].sql) if sides else ("1", "1") %}
    {% if compare == "sum" %}
        {% set own = dq.sum_aggregates(subject, sides[0], dq.in_filter(rule, value)) %}
        {% set theirs = dq.sum_aggregates(subject, sides[1], their_value) %}
    {% else %}
        {% set own = {"sum": "count(" ~ dq.in_filter(rule, value) ~ ")", "rest": "0"} %}
        {% set theirs = {"sum": "count(" ~ their_value ~ ")", "rest": "0"} %}
    {% endif %}
    {% do plan.numbers.update(own=own.sum, own_rest=own.rest) %}
    {{ return(dict(plan, relates_numbers=true, queries={
        "theirs their_rest": "select " ~ theirs.sum ~ " as n, " ~ theirs.rest ~ " as n1 from " ~ other["from"],
    })) }}
{% endmacro %}

{% macro plan_key_difference(subject, rule, other) %}
    {% set own, keys = [], other.key_names | join(", ") %}
    {% for pair in other.pairs %}
        {% do own.append(pair[0] ~ " as " ~ other.key_names[loop.index0]) %}
    {% endfor %}
    {% set their_keys = "(select " ~ other["keys"] | join(", ") ~ " from " ~ other["from"] ~ ") as dq_other" %}
    {% set differing = "select " ~ keys ~ ", min(dq_side) as dq_only_in from (select " ~ own | join(", ")
        ~ ", 'this' as dq_side from " ~ dq.filtered(subject, rule) ~ " union all select " ~ keys ~ ", 'other' from "
        ~ their_keys ~ ") as dq_both group by " ~ keys ~ " having min(dq_side) = max(dq_side)" %}
    {% set queries = {"differing": "select count(*) as n from (" ~ differing ~ ") as dq_keys"} %}
    {% if "share" in (rule.parameters.tolerance or {}) %}
        {% do queries.update(
            theirs="select count(*) as n from (select distinct * from " ~ their_keys ~ ") as dq_keys"
        ) %}
    {% endif %}
    {{ return({"queries": queries, "failing": differing, "relates_numbers": "theirs" in queries}) }}
{% endmacro %}

{% macro judge_reconcile(rule, n) %}
    {% set tolerance, theirs = rule.parameters.tolerance or {}, dq.exact_sum(n.get("theirs"), n.get("their_rest")) %}
    {% if rule.compare == "keys" %}
        {% set difference = n.differing %}
        {% set message = dq.show_count(difference, "key") ~ (" is" if difference == 1 else " are")
            ~ " in only one of this table and " ~ rule.other %}
    {% else %}
        {% set own = dq.exact_sum(n.own, n.own_rest) %}
        {% set difference = dq.absolute(dq.add(own, theirs, -1)) %}
        {% set message = "the " ~ rule.compare ~ " is " ~ dq.show_sum(own, n.own, n.own_rest, rule.columns)
            ~ " here and " ~ dq.show_sum(theirs, n.theirs, n.their_rest, rule.columns) ~ " in " ~ rule.other %}
    {% endif %}
    {% set allowed = rule.parameters.max_difference or tolerance.get("rows")
        or dq.absolute(dq.add(0, theirs, tolerance.get("share", 0))) or 0 %}
    {% set limit = dq.nearest(allowed) or 0 %}
    {% set expected = "a difference of at most " ~ dq.show_number(limit) if limit else "no difference" %}
    {{ return({
        "passed": dq.meets(difference, {"at_most": allowed}),
        "value": dq.nearest(difference),
        "limits": {"at_most": limit},
        "evaluated_rows": n.rows,
        "failed_rows": difference if rule.compare == "keys" else none,
        "expected": expected,
        "message": message ~ "; expected " ~ expected,
    }) }}
{% endmacro %}

{#- A sum of decimals keeps the engine's own scale, as in 30.30. -#}
{% macro show_sum(exact, sum, rest, fields) %}
    {% set is_of_floats = rest or fields | selectattr("kind", "eq", "float") | list %}
    {{ return(exact if exact is string else dq.decimal_text(exact) if is_of_floats else sum or 0) }}
{% endmacro %}
