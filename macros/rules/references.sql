{#- The row's key exists in the table `to`, among the rows that meet `to_where`. With `must_exist: false`, it must
    not. The other table's columns are `to_field` or `to_fields`, by default those of the same names. A table
    without a schema is looked for beside the one that is checked.

    Numbers are compared by value, times by their instant, and other keys of unlike types as text.

    With `at`, that field must also lie between the other row's `valid_from` and `valid_to`. A null end is open.

    Example: {type: references, field: customer_id, to: customers, to_field: id} -#}
{% test references(model, column_name=none) %}
    {{ dq.run_rule(model, "REFERENCES", column_name, kwargs) }}
{% endtest %}

{% macro type_references() %}
    {{ return({
        "shape": "row",
        "dimension": "consistency",
        "fields": "some",
        "needs": ["to"],
        "parameters": {
            "to": "relation", "to_field": "text", "to_fields": "list", "to_where": "text",
            "null_allowed": ("boolean", true), "at": "text", "valid_from": ("text", "start_date"),
            "valid_to": ("text", "end_date"),
        },
        "optional": {"must_exist": ("boolean", true)},
    }) }}
{% endmacro %}

{% macro plan_references(subject, rule) %}
    {% set other = dq.other_table(subject, rule) %}
    {% if not other %}
        {{ return(none) }}
    {% endif %}
    {#- A test is (the row's own value, what follows it in a comparison with the other row, where %s is that value
        again). -#}
    {% set alias, items, tests = dq.unused_name(subject, "dq_other"), other["keys"] | list, [] %}
    {% for own, theirs in other.pairs %}
        {% do tests.append((own, " = " ~ alias ~ "." ~ other.key_names[loop.index0])) %}
    {% endfor %}
    {% set at = dq.find_field(subject, rule.parameters.at, rule) if rule.parameters.at else none %}
    {% for name in ("valid_from", "valid_to") if at %}
        {% set end = dq.find_field(other.table, rule.parameters[name], rule) %}
        {% set end_name = dq.unused_name(subject, "dq_" ~ name) %}
        {% if end and (at.kind in dq.number_kinds()) != (end.kind in dq.number_kinds()) %}
            {% do rule.problems.append(
                "`at` is of type " ~ at.type ~ ", and `" ~ name ~ "` of type " ~ end.type
                ~ ". Cast one of them in a view."
            ) %}
        {% elif end %}
            {% set own, theirs = (dq.in_utc(subject, at), dq.in_utc(other.table, end)) if at.kind != end.kind
                else (at.sql, end.sql) %}
            {% set limit = alias ~ "." ~ end_name %}
            {% do items.append(theirs ~ " as " ~ end_name) %}
            {% do tests.append((own, " >= " ~ limit if name == "valid_from" else " <= coalesce(" ~ limit ~ ", %s)")) %}
        {% endif %}
    {% endfor %}
    {% set other_rows = "(select " ~ items | join(", ") ~ " from " ~ other["from"] ~ ") as " ~ alias %}
    {% set can_correlate = subject.dialect.correlation
        and (subject.dialect.correlates_members or not (rule.columns + [at]) | select | selectattr("nested") | list) %}
    {% set exists = "exists (select 1 from " ~ other_rows
            ~ " where " ~ dq.all_hold(tests, tests | map("first") | list) ~ ")"
        if can_correlate
        else dq.is_among_matches(subject, rule, tests, other_rows, other.key_names if not at else none) %}
    {% set must_exist = rule.parameters.get("must_exist", true) %}
    {{ return({
        "passes": exists if must_exist else "not " ~ exists,
        "needs_join": true,
        "broken": ("missing from " if must_exist else "also in ") ~ other.name ~ "."
            ~ other.columns | join(", ", attribute="name")
            ~ (" at their " ~ rule.parameters.at if rule.parameters.at else ""),
    }) }}
{% endmacro %}

{% macro all_hold(tests, values) %}
    {% set conditions = [] %}
    {% for value in values %}
        {% do conditions.append(value ~ tests[loop.index0][1].replace("%s", value)) %}
    {% endfor %}
    {{ return(conditions | join(" and ")) }}
{% endmacro %}

{#- The same answer from a subquery that does not refer to the row. Where the tests are all equalities, that lists the
    other table's `key_names`. Otherwise it lists the subject's own values that have a match, which takes another pass
    over the subject. -#}
{% macro is_among_matches(subject, rule, tests, other_rows, key_names) %}
    {% set values, items, names = tests | map("first") | list, [], [] %}
    {% for value in values %}
        {% do names.append(dq.unused_name(subject, "dq_own" ~ loop.index)) %}
        {% do items.append(value ~ " as " ~ names[-1]) %}
    {% endfor %}
    {% set matches = "select " ~ key_names | join(", ") ~ " from " ~ other_rows if key_names
        else "select " ~ names | join(", ") ~ " from (select " ~ items | join(", ")
            ~ " from " ~ dq.filtered(subject, rule) ~ ") as dq_own join " ~ other_rows
            ~ " on " ~ dq.all_hold(tests, names) %}
    {{ return("coalesce((" ~ values | join(", ") ~ ") in (" ~ matches ~ "), false)") }}
{% endmacro %}
