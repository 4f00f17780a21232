{#- The table agrees with another in its row count, in the sum of a field, or in its set of keys. The value is the
    difference. A `tolerance` that is a share is one of the other table; `max_difference` is for sums with decimals. -#}
{% test reconcile(model, column_name=none) %}
    {{ dq.run_rule(model, "RECONCILE", column_name, kwargs) }}
{% endtest %}

{% macro type_reconcile() %}
    {{ return({
        "shape": "query", "dimension": "consistency", "fields": "any", "needs": ["to"],
        "parameters": {
            "to": "relation", "compare": (["count", "sum", "keys"], none), "to_field": "text", "to_fields": "list",
            "to_where": "text", "tolerance": "tolerance", "max_difference": "number",
        },
    }) }}
{% endmacro %}

{% macro plan_reconcile(subject, rule) %}
    {% set compare = rule.p.compare or ("count" if not rule.columns else none) %}
    {% if not compare %}
        {% do rule.problems.append("RECONCILE with a field needs `compare`: count, sum or keys.") %}
    {% elif compare != "count" and not rule.columns or (compare != "keys" and rule.columns | length > 1) %}
        {% do rule.problems.append("Comparing by " ~ compare ~ " needs " ~ ("its fields" if compare == "keys" else "one field") ~ ". Name the column.") %}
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
        {% do rule.problems.append("A sum needs numbers, but " ~ field.name ~ " is of type " ~ field.type ~ ". Cast it in a view.") %}
    {% endfor %}
    {% set total = subject.sql.as_text % ("coalesce(" ~ compare ~ "(%s), 0)") %}
    {% do plan.numbers.update(own=total % dq.in_filter(rule, sides[0].sql if sides else "1")) %}
    {{ return(dict(plan, queries={"theirs": "select " ~ total % (sides[1].sql if sides else "1") ~ " as n from " ~ other["from"]})) }}
{% endmacro %}

{% macro plan_key_difference(subject, rule, other) %}
    {% set own, names = [], [] %}
    {% for pair in other.pairs %}
        {% do names.append("dq_key" ~ loop.index) %}
        {% do own.append(pair[0] ~ " as " ~ names[-1]) %}
    {% endfor %}
    {% set keys = names | join(", ") %}
    {% set differing = "select " ~ keys ~ ", min(dq_side) as dq_only_in from (select " ~ own | join(", ") ~ ", 'this' as dq_side from "
        ~ dq.filtered(subject, rule) ~ " union all select " ~ keys ~ ", 'other' from (" ~ other.keys_query
        ~ ") as dq_other) as dq_both group by " ~ keys ~ " having min(dq_side) = max(dq_side)" %}
    {% set queries = {"differing": "select count(*) as n from (" ~ differing ~ ") as dq_keys"} %}
    {% if "share" in (rule.p.tolerance or {}) %}
        {% do queries.update(theirs="select count(*) as n from (select distinct * from (" ~ other.keys_query ~ ") as dq_other) as dq_keys") %}
    {% endif %}
    {{ return({"queries": queries, "failing": differing}) }}
{% endmacro %}

{% macro judge_reconcile(rule, n) %}
    {% set tolerance = rule.p.tolerance or {} %}
    {% set own, theirs = dq.number(n.own), dq.number(n.theirs) %}
    {% if rule.compare == "keys" %}
        {% set difference = n.differing %}
        {% set message = dq.show_count(difference, "key") ~ (" is" if difference == 1 else " are") ~ " in only one of this table and " ~ rule.other %}
    {% else %}
        {% set difference = none if none in (own, theirs) else dq.decimal_difference(n.own, n.theirs) %}
        {% set message = "the " ~ rule.compare ~ " is " ~ n.own ~ " here and " ~ n.theirs ~ " in " ~ rule.other %}
    {% endif %}
    {% set allowed = rule.p.max_difference or tolerance.get("rows") or tolerance.get("share", 0) * (theirs or 0) | abs %}
    {% set expected = "a difference of at most " ~ dq.show_number(allowed) if allowed else "no difference" %}
    {{ return({
        "passed": dq.meets(difference, {"at_most": allowed}), "value": difference, "limits": {"at_most": allowed}, "evaluated_rows": n.rows,
        "failed_rows": difference if rule.compare == "keys" else none, "expected": expected, "message": message ~ "; expected " ~ expected,
    }) }}
{% endmacro %}

{#- The distance between two numbers in text, taken on whole numbers so that no cent of a large sum is lost. -#}
{% macro decimal_difference(first, second) %}
    {% if "e" in (first ~ second) | lower %}
        {{ return((first | float - second | float) | abs) }}
    {% endif %}
    {% set a, b = first.partition("."), second.partition(".") %}
    {% set scale = [a[2] | length, b[2] | length] | max %}
    {% set distance = ((a[0] ~ a[2].ljust(scale, "0")) | int - (b[0] ~ b[2].ljust(scale, "0")) | int) | abs %}
    {{ return(distance / 10 ** scale if scale else distance) }}
{% endmacro %}
