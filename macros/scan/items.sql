{#- Rules on the items of arrays, as in `items[*].price`. A rule's type plans on a subject that has a row for each item,
    as it would on any table. The macros here turn that plan into one on the table's own rows. -#}

{#- The arrays that these fields lie in, outermost first. Those of each field must be among them. -#}
{% macro shared_arrays(fields, rule) %}
    {% set deepest = namespace(arrays=[], name=none) %}
    {% for field in fields if field and field.get("arrays") %}
        {% set depth = [field.arrays | length, deepest.arrays | length] | min %}
        {% if field.arrays[:depth] != deepest.arrays[:depth] %}
            {% do rule.problems.append(
                "The fields " ~ deepest.name ~ " and " ~ field.name ~ " lie in different arrays, whose items do not "
                ~ "go together. Write a rule for each."
            ) %}
        {% elif field.arrays | length > depth %}
            {% set deepest.arrays = field.arrays %}
            {% set deepest.name = field.name %}
        {% endif %}
    {% endfor %}
    {{ return(deepest.arrays) }}
{% endmacro %}

{#- What follows `from` to give a row for each item: the columns of `rows`, and the item of each array. -#}
{% macro item_rows(subject, arrays, rows) %}
    {% if not arrays %}
        {{ return(rows) }}
    {% endif %}
    {% set outermost = dq.one_row_for_each(subject, arrays[0], rows) ~ " as " ~ subject.alias %}
    {{ return(dq.item_rows(subject, arrays[1:], outermost)) }}
{% endmacro %}

{% macro one_row_for_each(subject, array, rows) %}
    {{ return("(" ~ dq.fill(
        subject.dialect.item_rows, {"rows": rows, "alias": subject.alias, "items": array["items"], "item": array.item},
    ) ~ ")") }}
{% endmacro %}

{#- The subject with a row for each item, or the subject itself if there are no arrays. -#}
{% macro item_subject(subject, arrays) %}
    {% if not arrays %}
        {{ return(subject) }}
    {% endif %}
    {% set source = dq.one_row_for_each(subject, arrays[-1], dq.item_rows(subject, arrays[:-1], subject["from"])) %}
    {% set items = dict(
        subject, source=source, holder=subject, arrays=arrays, place=dq.unused_name(subject, "dq_row_place"),
    ) %}
    {% do items.update({"from": source ~ " as " ~ subject.alias}) %}
    {{ return(items) }}
{% endmacro %}

{#- SQL that is true for a row in which some item meets the condition, and false for any other. With `or_no_array`, it
    is also true where JSON holds something else in place of an array. Without arrays, it is the condition. -#}
{% macro any_item(subject, arrays, condition, or_no_array=false) %}
    {% if not arrays %}
        {{ return(condition) }}
    {% endif %}
    {% set array, inner = arrays[0], dq.any_item(subject, arrays[1:], condition, or_no_array) %}
    {% set tests = [array.is_no_array] if or_no_array and array.is_no_array else [] %}
    {% do tests.append(
        dq.fill(subject.dialect.any_item, {"items": array["items"], "item": array.item, "condition": inner})
    ) if inner else none %}
    {{ return("(" ~ tests | join(" or ") ~ ")" if tests else none) }}
{% endmacro %}

{#- SQL that is true for a row whose JSON holds something else in place of an array; none if that cannot be. -#}
{% macro lacks_array(subject, arrays) %}
    {{ return(dq.any_item(subject, arrays, none, or_no_array=true)) }}
{% endmacro %}

{% macro no_array_words(arrays) %}
    {{ return(arrays | selectattr("is_no_array") | join(" or ", attribute="name") ~ " is not an array") }}
{% endmacro %}

{#- What a rule cannot do with items is refused before its type plans. -#}
{% macro check_item_rule(rule) %}
    {% set given, name = rule.parameters, (rule.columns | selectattr("nested") | selectattr("arrays") | first).name %}
    {% for key in ("condition", "expression", "sql") if given.get(key) %}
        {% do rule.problems.append(
            "The SQL in `" ~ key ~ "` sees whole rows, so it cannot check " ~ name ~ ". "
            ~ ("Use a `predicate`, or name" if rule.shape == "row" else "Name") ~ " the array as the field."
        ) %}
    {% endfor %}
    {% for key in ("group_by", "time_field") if rule.shape != "row" and given.get(key) %}
        {% do rule.problems.append(
            rule.type ~ " on the items " ~ name ~ " cannot have `" ~ key ~ "`. "
            ~ "Use `where`, or test a view with a row for each item."
        ) %}
    {% endfor %}
    {% if not rule.problems and rule.shape == "query" and rule.type != "RECONCILE" %}
        {% do rule.problems.append(
            rule.type ~ " cannot check the items " ~ name ~ ". Test a view with a row for each item."
        ) %}
    {% endif %}
{% endmacro %}

{#- Completes a row rule. `bad` and `lacks_value` are conditions on one item, and `judged` is true of those that the
    rule evaluates. A row fails if any item does. -#}
{% macro plan_item_rows(subject, rule, bad, lacks_value, judged) %}
    {% set arrays, is_in_scan = rule.arrays, not (rule.windowed or rule.needs_join) %}
    {% set reasons = [bad if is_in_scan else none, lacks_value if rule.nulls == "fail" else none] | select | list %}
    {% set reason = reasons | join(" or ") or none %}
    {% set reason = rule.item_filter ~ " and (" ~ reason ~ ")" if rule.item_filter else reason %}
    {% set fails = dq.any_item(subject, arrays, reason, or_no_array=true) %}
    {% set no_array = dq.lacks_array(subject, arrays) %}
    {% do rule.update(judged=dq.any_item(
        subject, arrays, [rule.item_filter, judged] | select | join(" and ") or "true", or_no_array=true,
    )) %}
    {% do rule.numbers.update(
        rows=dq.count_where(rule),
        judged=dq.count_where(rule, rule.judged),
        nulls=dq.count_where(
            rule, dq.any_item(subject, arrays, [rule.item_filter, lacks_value] | select | join(" and ")),
        ),
    ) %}
    {% do rule.numbers.update(no_array=dq.count_where(rule, no_array)) if no_array else none %}
    {% if is_in_scan %}
        {% do rule.numbers.update(bad=dq.count_where(rule, fails)) %}
        {{ return(fails) }}
    {% endif %}

    {#- A window or a join needs the items as rows. They are traced back by their row's place in the table's order.
        Rows that are alike in all columns may swap places, and fare alike or are equally good to spare. -#}
    {% set sql, place = subject.dialect, dq.item_subject(subject, arrays).place %}
    {% set in_order = "row_number() over ("
        ~ ("partition by coalesce(" ~ rule.filter ~ ", false) " if rule.filter else "")
        ~ "order by " ~ dq.row_order(subject) | join(", ") ~ ")" %}
    {% set in_any_order = in_order if place in bad else sql.any_row_number or in_order %}
    {% set count = "select count(*) as n from (" ~ dq.failing_places(subject, rule, bad, in_any_order, fails)
        ~ ") as dq_places" %}
    {% if fails %}
        {% set count = "select dq_joined.n + dq_scan.n as n from (" ~ count ~ ") as dq_joined cross join (select "
            ~ dq.count_where(rule, fails) ~ " as n from " ~ dq.filtered(subject, rule) ~ ") as dq_scan" %}
    {% endif %}
    {% do rule.queries.update(bad=count) %}
    {% set is_listed = in_order ~ " in (" ~ dq.failing_places(subject, rule, bad, in_order, none) ~ ")" %}
    {% do rule.update(windowed=true, needs_join=false) %}
    {{ return("(" ~ [is_listed, fails] | select | join(" or ") ~ ")") }}
{% endmacro %}

{#- A query for the places, as `numbering` gives them, of the rows with an item that is `bad`. It leaves out the rows
    that are `counted` elsewhere, but a window still sees their items. -#}
{% macro failing_places(subject, rule, bad, numbering, counted) %}
    {% set place = dq.item_subject(subject, rule.arrays).place %}
    {% set is_new, is_bad = dq.unused_name(subject, "dq_is_new"), dq.unused_name(subject, "dq_is_bad") %}
    {% set numbered = "(select *, " ~ numbering ~ " as " ~ place ~ ", "
        ~ ("not " ~ counted if counted else "true") ~ " as " ~ is_new
        ~ " from " ~ dq.filtered(subject, rule) ~ ") as " ~ subject.alias %}
    {% set items = dq.item_rows(subject, rule.arrays, numbered) %}
    {% set failing = "(select " ~ place ~ ", " ~ is_new ~ ", (" ~ bad ~ ") as " ~ is_bad
        ~ " from " ~ items ~ ") as dq_items where " ~ is_bad
        if rule.windowed else items ~ " where " ~ bad %}
    {{ return("select distinct " ~ place ~ " from " ~ failing ~ " and " ~ is_new) }}
{% endmacro %}

{#- Completes a metric or query rule, whose numbers are of all items. Its counts of rows are still of the table's. -#}
{% macro plan_item_numbers(subject, rule) %}
    {% set items, no_array = dq.item_subject(subject, rule.arrays), dq.lacks_array(subject, rule.arrays) %}
    {% set judged = "true" if "rows" in rule.numbers else dq.has_value(subject, rule.columns[0]) %}
    {% do dq.plan_one_statement(items, rule) %}
    {% do rule.update(relates_numbers=false, judged=dq.any_item(subject, rule.arrays, judged)) %}
    {% do rule.numbers.update(judged=dq.count_where(rule, rule.judged)) %}
    {% do rule.numbers.update(no_array=dq.count_where(rule, no_array)) if no_array else none %}
    {% if rule.type == "NULL_RATIO_MAX" %}
        {% set has_null = dq.any_item(subject, rule.arrays, dq.is_null(subject, rule.columns[0])) %}
        {% do rule.numbers.update(nulls=dq.count_where(rule, has_null)) %}
    {% endif %}
{% endmacro %}

{#- Such a rule's verdict, with its counts by row. A number that leaves some rows out is no number to judge. -#}
{% macro verdict_on_items(rule, n, verdict) %}
    {% if n.get("no_array") %}
        {{ return({
            "value": none,
            "message": "The rule could not be evaluated: in " ~ dq.show_count(n.no_array, "row") ~ ", "
                ~ dq.no_array_words(rule.arrays) ~ ". A row rule on the items, such as NOT_NULL, finds them.",
        }) }}
    {% endif %}
    {% do verdict.update(evaluated_rows=n.judged) if verdict.get("evaluated_rows") is not none else none %}
    {% do verdict.update(failed_rows=n.nulls, null_rows=n.nulls) if "nulls" in n else none %}
    {{ return(verdict) }}
{% endmacro %}
