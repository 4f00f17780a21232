{#- Works out a rule's `numbers` and `queries`: see `blank_rule`. Whatever stands in the way goes to its `problems`;
    nothing here raises. -#}
{% macro plan(subject, rule) %}
    {% do rule.update(
        dialect=subject.dialect, columns=[], filter=rule.good_rows, faults=[], numbers={}, queries={}, failing=none,
        arrays=[], item_filter=none, ranks=none,
    ) %}
    {% if rule.skip or rule.problems %}
        {{ return(rule) }}
    {% elif subject.error %}
        {% do rule.problems.append(subject.error) %}
        {{ return(rule) }}
    {% endif %}
    {% for name in rule.fields %}
        {% do rule.columns.append(dq.field_at(subject, name, rule)) %}
    {% endfor %}
    {% do rule.update(arrays=dq.shared_arrays(rule.columns, rule)) %}
    {% do dq.check_item_rule(rule) if rule.arrays and not rule.problems else none %}
    {% if rule.where %}
        {% set where = dq.condition(subject, rule, rule.where, "where") %}
        {% do rule.update(filter=dq.staged_filter(rule.good_rows, where) if rule.good_rows else where) %}
    {% endif %}
    {% do dq.plan_only(subject, rule) if rule.parameters.get("only") and not rule.problems else none %}
    {% do dq.plan_segments(subject, rule) if rule.parameters.get("group_by") else none %}
    {% set is_series = rule.shape == "metric" and dq.known_types()[rule.type].learns
        and (rule.segment or rule.parameters | select("in", ["time_field"] + dq.calendar_parameters() | list) | list) %}
    {% if is_series %}
        {#- As for segments, every number is then an aggregate. -#}
        {% do rule.update(calendar=dq.open_calendar(subject, rule), segment=rule.segment or "''") %}
    {% endif %}
    {% if not rule.problems %}
        {% do rule.update(field=rule.columns | join(", ", attribute="name") or none) %}
        {% do rule.update(dq["plan_" ~ rule.type | lower](dq.item_subject(subject, rule.arrays), rule) or {}) %}
    {% endif %}
    {% if is_series and not rule.problems %}
        {% do dq.plan_series(subject, rule) %}
    {% elif not rule.problems %}
        {% if rule.shape == "row" %}
            {% do dq.plan_rows(subject, rule) %}
        {% elif rule.arrays %}
            {% do dq.plan_item_numbers(subject, rule) %}
        {% endif %}
        {% if rule.segment and rule.queries and rule.shape != "row" %}
            {% do rule.problems.append(
                rule.type ~ " cannot have both `where` and `group_by`. "
                ~ "Put the filter inside its aggregates, as in sum(case when ... end)."
            ) %}
        {% endif %}
        {% do rule.numbers.update(in_segment=dq.count_where(rule)) if rule.segment else none %}
        {% for fault in rule.faults %}
            {% do rule.numbers.update({"fault_" ~ loop.index: "count(case when " ~ fault ~ " then 1 end)"}) %}
        {% endfor %}
        {% if rule.relates_numbers and rule.queries and not rule.segment
                and not (subject.dialect.reads_one_snapshot and dq_try is defined and dq_is_borrowed is not defined) %}
            {% do dq.plan_one_statement(subject, rule) %}
        {% endif %}
    {% endif %}
    {% do dq.plan_warning(subject, rule) if rule.warning_parameters and not rule.problems else none %}
    {{ return(rule) }}
{% endmacro %}

{#- Where each statement sees its own state of the table, a rule that sets one number against another gets them all from
    one. -#}
{% macro plan_one_statement(subject, rule) %}
    {% set names, items = rule.numbers | list, [] %}
    {% set parts = [
        "(select count(*) as n" ~ dq.numbered(rule.numbers.values()) ~ "\nfrom " ~ subject["from"]
        ~ dq.where_any([dq.read_filter(rule)]) ~ ") as dq_scan"
    ] %}
    {% for name in names %}
        {% do items.append("dq_scan.n" ~ loop.index) %}
    {% endfor %}
    {% for own, query in rule.queries.items() %}
        {% set alias = "dq_query" ~ loop.index %}
        {% do parts.append("(" ~ query ~ ") as " ~ alias) %}
        {% for name in own.split() %}
            {% do names.append(name) %}
            {% do items.append(alias ~ ".n" ~ (loop.index0 or "")) %}
        {% endfor %}
    {% endfor %}
    {% do rule.update(numbers={}, queries={
        (["nothing"] + names) | join(" "): "select 0 as n" ~ dq.numbered(items)
            ~ "\nfrom " ~ parts | join("\ncross join "),
    }) %}
{% endmacro %}

{#- A row rule's counts, its failing rows and the quarantine all come from its type's `passes` here. -#}
{% macro plan_rows(subject, rule) %}
    {% set tests = [] %}
    {% for column in rule.columns %}
        {% do tests.append(dq.has_value(subject, column)) %}
    {% endfor %}
    {% set present = tests | join(" and ") or none %}
    {% set guard = none if rule.sees_nulls else present %}
    {% set bad = (guard ~ " and " if guard else "") ~ "not (" ~ rule.passes ~ ")" if rule.passes else none %}
    {% do rule.update(nulls=("seen" if not guard else "ignored" if rule.parameters.get("null_allowed") else "fail")) %}

    {% set lacks_value, judged = "not (" ~ present ~ ")", present if rule.nulls == "ignored" else none %}
    {% if rule.arrays %}
        {% set fails = dq.plan_item_rows(subject, rule, bad, lacks_value, judged) %}
    {% else %}
        {% set fails = [bad, lacks_value if rule.nulls == "fail" else none] | select | join(" or ") %}
        {% do rule.update(judged=judged) %}
    {% endif %}
    {% do rule.update(
        fails="case when " ~ rule.filter ~ " then " ~ fails ~ " else false end" if rule.filter else fails
    ) %}
    {% do rule.update(
        failing=dq.rows_where(subject, rule.fails, rule.windowed, rule.filter),
        relates_numbers=rule.nulls == "fail" or rule.parameters.unit == "percent"
            or "share" in (rule.parameters.tolerance or {}),
    ) %}
    {% do dq.plan_row_counts(subject, rule, bad, present) if not rule.arrays else none %}
{% endmacro %}

{% macro plan_row_counts(subject, rule, bad, present) %}
    {% do rule.numbers.update(rows=dq.count_where(rule)) %}
    {% if present %}
        {% do rule.numbers.update(
            present="count(" ~ rule.columns[0].sql ~ ")" if rule.columns | length == 1 and not rule.filter
                else dq.count_where(rule, present)
        ) %}
    {% endif %}
    {% if rule.tally %}
        {% do rule.queries.update({"bad repeated" if rule.counts_keys else "bad": rule.tally}) %}
    {% elif rule.windowed %}
        {% do rule.queries.update(bad="select count(*) as n from (" ~ rule.failing ~ ") as dq_failing") %}
    {% elif rule.needs_join %}
        {% do rule.queries.update(bad="select count(*) as n from " ~ dq.filtered(subject, rule) ~ " where " ~ bad) %}
    {% elif bad %}
        {% do rule.numbers.update(bad=dq.count_where(rule, bad)) %}
        {% do rule.update(by_value=bad)
            if rule.of_value and not (rule.filter or rule.columns[0].nested or rule.columns[0].get("written"))
            else none %}
    {% endif %}
{% endmacro %}
