{#- `group_by`: a rule is judged on each segment of its table, from the same scan. A rule's `segment` is the SQL of its
    segments' labels, and the subject keeps {segment: {known: its aggregates, rows: {label: their numbers}}}.
    Its `cut` has the aggregates of the rules that have too many segments. -#}
{% macro plan_segments(subject, rule) %}
    {% set parts = [] %}
    {% for name in rule.parameters.group_by %}
        {% set field = dq.find_field(subject, name | string, rule) %}
        {% do parts.append("', '") if parts else none %}
        {% do parts.append(dq.segment_label(subject, field, rule.parameters.group_by | length > 1))
            if field else none %}
    {% endfor %}
    {% set label = dq.concatenated(parts) if parts else none %}
    {% do rule.update(segment=dq.text_key(subject, label) if label and subject.dialect.text_key else label) %}
{% endmacro %}

{#- Segments are told apart by their labels alone. So a label is free of its column's collation, and a text that could
    be taken for null, for two fields or for a shorter text, is quoted as in CSV. -#}
{% macro segment_label(subject, field, is_one_of_several) %}
    {% set sql, text = subject.dialect, dq.as_text(subject, field) %}
    {% if field.kind not in ("text", "json", "other") %}
        {{ return("coalesce(" ~ text ~ ", '(null)')") }}
    {% endif %}
    {% set text = sql.binary_order % text %}
    {% set quoted = dq.concatenated(["'\"'", "replace(" ~ text ~ ", '\"', '\"\"')", "'\"'"]) %}
    {% set doubts = [text ~ " = '(null)'", text ~ " like '\"%'"]
        + ([text ~ " like '%, %'"] if is_one_of_several else [])
        + ([text ~ " like '% '"] if sql.ignores_trailing_blanks else []) %}
    {{ return(
        "case when " ~ doubts | join(" or ") ~ " then " ~ quoted ~ " else coalesce(" ~ text ~ ", '(null)') end"
    ) }}
{% endmacro %}

{% macro most_segments() %}
    {{ return(1000) }}
{% endmacro %}

{#- The numbers of all the rows come first, in a row whose labels are all null. `totals` gives those alone. `tail` is
    the statement's `where`. -#}
{% macro segment_statement(subject, aggregates, segments, tail) %}
    {% set query = dq.grouped_segments if subject.dialect.grouping_sets else dq.union_of_segments %}
    {{ return({
        "aggregates": aggregates, "segments": segments, "sql": query(subject, aggregates, segments, tail),
        "totals": dq.plain_statement(subject, aggregates, tail),
    }) }}
{% endmacro %}

{% macro own_segment_statement(subject, rule) %}
    {% set rows, tail = subject["from"], dq.where_any([dq.read_filter(rule)]) %}
    {% if rule.ranks %}
        {% set rows, tail = dq.ranked_rows(subject, rule, rows ~ tail, [rule.segment]), "" %}
    {% endif %}
    {{ return(dq.segment_statement(
        dict(subject, **{"from": rows}), rule.numbers.values() | list, [rule.segment], tail,
    )) }}
{% endmacro %}

{% macro grouped_segments(subject, aggregates, segments, tail) %}
    {% set keys, items = [], ["*"] %}
    {% for segment in segments if not subject.dialect.groups_expressions %}
        {% do keys.append(dq.unused_name(subject, "dq_segment" ~ loop.index)) %}
        {% do items.append(segment ~ " as " ~ keys[-1]) %}
    {% endfor %}
    {% set rows = "(select " ~ items | join(", ") ~ " from " ~ subject["from"] ~ tail ~ ") as " ~ subject.alias if keys
        else subject["from"] ~ tail %}
    {% set query -%}
        select count(*) as n{{ dq.numbered((keys or segments) + aggregates) }}
        from {{ rows }}
        group by {{ subject.dialect.grouping_sets % (keys or segments) | join("), (") }}
        order by 1 desc, {{ range(2, segments | length + 2) | join(" nulls first, ") }} nulls first
        {{- dq.limit(segments | length * dq.most_segments() + 2) }}
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- The same rows on an engine without grouping sets, at the price of a pass for each `group_by`. Its nulls must sort
    first. -#}
{% macro union_of_segments(subject, aggregates, segments, tail) %}
    {% set selects = [] %}
    {% for own in [none] + segments %}
        {% set labels = [] %}
        {% for segment in segments %}
            {% do labels.append(segment if segment == own else "null") %}
        {% endfor %}
        {% do selects.append("select count(*) as n" ~ dq.numbered(labels + aggregates) ~ "\nfrom " ~ subject["from"]
            ~ tail ~ (" group by " ~ loop.index if own else "")) %}
    {% endfor %}
    {{ return(selects | join("\nunion all\n") ~ "\norder by 1 desc, " ~ range(2, segments | length + 2) | join(", ")
        ~ dq.limit(segments | length * dq.most_segments() + 2)) }}
{% endmacro %}

{% macro store_segments(subject, statement, rows) %}
    {% set width = statement.segments | length %}
    {% set is_cut = rows | length > width * dq.most_segments() + 1 %}
    {% do subject.numbers.update(dict(zip(statement.aggregates, rows[0][width + 1:]))) if rows else none %}
    {#- A shared scan may be cut short by segments in which a rule has no row, so each rule then looks for itself. -#}
    {% set is_alike = width == 1 and set(statement.get("filters", {}).values() | list) | length < 2 %}
    {% for segment in statement.segments if is_alike or not is_cut %}
        {% set kept = subject.segments.setdefault(segment, {"known": {}, "cut": {}, "rows": {}}) %}
        {% do kept.cut.update(dict.fromkeys(statement.aggregates)) if is_cut else none %}
        {% set place = statement.segments.index(segment) + 1 %}
        {% for row in rows[1:] if row[place] is not none %}
            {% do kept.rows.setdefault(row[place], {}).update(dict(zip(statement.aggregates, row[width + 1:]))) %}
        {% endfor %}
        {% do kept.known.update(dict.fromkeys(statement.aggregates)) %}
    {% endfor %}
{% endmacro %}

{#- Measures what the shared scan has not given the rule's segments: everything if that failed or was cut short, and the
    failing rows of a row rule that needs a query of its own. -#}
{% macro complete_segments(subject, rule) %}
    {% set aggregates = rule.numbers.values() | list %}
    {% if aggregates | select("in", subject.errors) | list %}
        {{ return(none) }}
    {% endif %}
    {% set answers = [] %}
    {% if aggregates | reject("in", subject.segments.get(rule.segment, {"known": ()}).known) | list %}
        {% do answers.append(dq.read_statement(subject, dq.own_segment_statement(subject, rule)) or {}) %}
    {% endif %}
    {% if "bad" in rule.queries and rule.segment_failures is none %}
        {% do answers.append(dq.attempt(subject, dq.segment_failures_query(subject, rule))) %}
        {% do rule.update(segment_failures=dict(answers[-1].rows or [])) %}
    {% endif %}
    {% for answer in answers if "error" in answer %}
        {% do rule.problems.append("The segments could not be measured: " ~ answer.error ~ ".") %}
    {% endfor %}
{% endmacro %}

{% macro segment_failures_query(subject, rule) %}
    {{ return("select " ~ rule.segment ~ " as label, count(*) as n from (" ~ rule.failing ~ ") as " ~ subject.alias
        ~ " group by 1" ~ dq.limit(dq.most_segments() + 1)) }}
{% endmacro %}

{#- How far one segment lies beyond its limits, as `excess` has it for a table. -#}
{% macro segment_excess(verdict) %}
    {{ return(verdict.get("excess") or dq.excess(dict(dq.outer_limits(verdict.get("limits", {})), value=verdict.value,
        value_is_cell=verdict.get("value_is_cell")))) }}
{% endmacro %}

{#- Changes the verdict on the whole table into one on its segments: it is broken if any of them is. A segment that the
    rule's filter leaves without rows is none of its own. -#}
{% macro judge_segments(subject, rule, whole) %}
    {% set kept, in_segment = subject.segments[rule.segment], rule.numbers.in_segment %}
    {% set rows, own = kept.rows, [] %}
    {% for label, numbers in rows | dictsort(true) if numbers.get(in_segment) %}
        {% do own.append((label, numbers)) %}
    {% endfor %}
    {% if in_segment in kept.cut or own | length > dq.most_segments() %}
        {{ return({
            "message": "`group_by` gives more than " ~ dq.most_segments() ~ " segments. "
                ~ "Group by a field with fewer values.",
        }) }}
    {% endif %}
    {% if "bad" in rule.queries and rule.segment_failures | reject("in", rows) | list %}
        {{ return({
            "message": "Some failing rows are in none of the segments: the table changed while it was read, "
                ~ "or a collation treats different texts as equal. Run it again, or group by a field without one.",
        }) }}
    {% endif %}
    {% set broken = [] %}
    {% for label, numbers in own %}
        {% set n = {} %}
        {% for name, sql in rule.numbers.items() %}
            {% do n.update({name: numbers[sql]}) %}
        {% endfor %}
        {% if "bad" in rule.queries %}
            {% do n.update(
                bad=rule.segment_failures.get(label, 0)
                    - (n.rows - n.present if rule.nulls == "fail" and "present" in n else 0)
            ) %}
        {% endif %}
        {% set verdict = dq.verdict_on(rule, n) %}
        {% do broken.append((label, verdict)) if not verdict.get("passed") else none %}
    {% endfor %}
    {{ return(dq.verdict_on_segments(rule, whole, own | length, broken) if own else whole) }}
{% endmacro %}

{#- `failed` is [(label, its verdict)], out of `judged` segments. -#}
{% macro verdict_on_segments(rule, whole, judged, failed) %}
    {% set broken, sizes = [], [] %}
    {% for label, verdict in failed %}
        {% do sizes.append(dq.segment_excess(verdict)) %}
        {% do broken.append({
            "segment": label, "value": verdict.value, "evaluated_rows": verdict.get("evaluated_rows"),
            "failed_rows": verdict.get("failed_rows"), "message": verdict.message, "detail": verdict.get("detail"),
        }) %}
    {% endfor %}
    {% set lines, labelled = [], [] %}
    {% for segment in broken[:3] %}
        {% do lines.append(("In one, " if loop.first else "In another, ") ~ segment.message) %}
        {% do labelled.append(segment.segment ~ ": " ~ (segment.detail or segment.message)) %}
    {% endfor %}
    {% set head = broken | length ~ " of " ~ dq.show_count(judged, "segment") ~ " by "
        ~ rule.parameters.group_by | join(", ") ~ (" fails" if broken | length == 1 else " fail") %}
    {% set more = ["And " ~ (broken | length - 3) ~ " more"] if broken | length > 3 else [] %}
    {{ return(dict(
        whole, passed=not broken, segments=broken, value=broken | length, value_is_cell=false, limits={"at_most": 0},
        excess=sizes | sum if broken else none, message=([head] + lines + more) | join(". "),
        detail=([head] + labelled + more) | join(". ") if broken else none,
    )) }}
{% endmacro %}
