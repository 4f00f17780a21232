{#- Measures, in one pass over the table, every aggregate of these rules that has not been measured yet. -#}
{% macro scan(subject, rules, also=[]) %}
    {% for statement in dq.plan_scan(subject, rules, also) %}
        {% set failure = dq.read_statement(subject, statement) %}
        {% if failure %}
            {% do dq.narrow(subject, statement, failure) %}
        {% endif %}
    {% endfor %}
    {% for rule in rules if rule.segment and not rule.problems %}
        {% do dq.complete_segments(subject, rule) %}
    {% endfor %}
{% endmacro %}

{#- The scan as [{sql, aggregates, filters, segments}]: one statement, unless there are more aggregates than the 1,664
    that a select list takes on PostgreSQL. Equal aggregates are measured once. `filters` has the filter of each, and
    when all have one, only the rows of some filter are read. A rule with `ranks` takes a statement of its own. -#}
{% macro plan_scan(subject, rules, also) %}
    {% set filters, segments, statements = dict.fromkeys(also), {}, [] %}
    {% for rule in rules if rule.numbers and not rule.problems %}
        {% set known = subject.segments.get(rule.segment, {"known": ()}).known if rule.segment else subject.numbers %}
        {% for aggregate in rule.numbers.values() if aggregate not in known and aggregate not in subject.errors %}
            {% if not rule.ranks %}
                {% do filters.setdefault(aggregate, dq.read_filter(rule)) %}
                {% do segments.setdefault(rule.segment, none) if rule.segment else none %}
            {% elif loop.first %}
                {% do statements.append(dq.own_segment_statement(subject, rule)) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {#- A count that came alone, as with an increment's checksums, may be of another state of the table. -#}
    {% if none in filters.values() | list and subject.numbers | list == ["count(*)"] %}
        {% do filters.setdefault("count(*)", none) %}
    {% endif %}
    {% set tail = dq.where_any(filters.values() | list) %}
    {% for aggregates in filters | batch(1600) %}
        {% set statement = dq.segment_statement(subject, aggregates, segments | list, tail) if segments
            else dq.by_value_statement(subject, rules, aggregates, tail)
                or dq.plain_statement(subject, aggregates, tail) %}
        {% do statements.append(dict(statement, filters=filters)) %}
    {% endfor %}
    {{ return(statements) }}
{% endmacro %}

{% macro plain_statement(subject, aggregates, tail) %}
    {{ return({
        "sql": "select count(*) as n" ~ dq.numbered(dq.shortened(subject, aggregates))
            ~ "\nfrom " ~ subject["from"] ~ tail,
        "aggregates": aggregates,
    }) }}
{% endmacro %}

{#- The aggregates, with count(*) for the count of a column that the engine keeps from being null, which then need not
    be read. Only a large table is worth the look at the catalog. -#}
{% macro shortened(subject, aggregates) %}
    {% if not subject.dialect.never_null or not subject.parts or subject.parts[-1] not in dq.large_tables(subject) %}
        {{ return(aggregates) }}
    {% endif %}
    {% if subject.full_counts is none %}
        {% set is_table = subject.source == dq.table_name(subject) %}
        {% do subject.update(full_counts=[]) %}
        {% for row in (
            dq.attempt(subject, subject.dialect.never_null % dq.literal(subject.source)).rows or [] if is_table else []
        ) %}
            {% do subject.full_counts.append("count(" ~ dq.identifier(row[0]) ~ ")") %}
        {% endfor %}
    {% endif %}
    {% set items = [] %}
    {% for aggregate in aggregates %}
        {% do items.append("count(*)" if aggregate in subject.full_counts else aggregate) %}
    {% endfor %}
    {{ return(items) }}
{% endmacro %}

{#- Further items of a select list, named by position. -#}
{% macro numbered(items) -%}
    {% for item in items %},
  {{ item }} as n{{ loop.index }}{% endfor %}
{%- endmacro %}

{#- Gives the failure, or none after storing the numbers. -#}
{% macro read_statement(subject, statement) %}
    {% set answer = dq.attempt(subject, statement.sql) %}
    {% if "error" in answer %}
        {{ return(answer) }}
    {% endif %}
    {% do subject.partial.update(dict.fromkeys(statement.aggregates, true)) if answer.hides_rows else none %}
    {% if "segments" in statement %}
        {% do dq.store_segments(subject, statement, answer.rows) %}
        {#- For an empty table, Spark leaves out even the row of totals. -#}
        {{ return(none if answer.rows else dq.read_statement(subject, statement.totals)) }}
    {% elif answer.rows %}
        {% do subject.numbers.update(dict(zip(statement.aggregates, answer.rows[0][1:]))) %}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{#- After a failed scan, finds the aggregates at fault so that the others still get their numbers. Those that the
    engine refuses are found without reading a row; only a failure on the data costs further passes. -#}
{% macro narrow(subject, statement, failure) %}
    {% if "filters" not in statement %}
        {#- It is one rule's own, and `complete_segments` will give that rule the error. -#}
        {{ return(none) }}
    {% elif failure.cause in ("timeout", "connection") %}
        {% do subject.errors.update(dict.fromkeys(statement.aggregates, failure.error)) %}
        {{ return(none) }}
    {% endif %}
    {% do dq.halve(subject, statement.aggregates, statement.filters, dq.limit(0)) %}
    {% set accepted = statement.aggregates | reject("in", subject.errors) | list %}
    {% if accepted %}
        {% do dq.halve(subject, accepted, statement.filters, "") %}
    {% endif %}
{% endmacro %}

{% macro halve(subject, aggregates, filters, limit) %}
    {% set own, half = [], (aggregates | length) // 2 %}
    {% for aggregate in aggregates %}
        {% do own.append(filters[aggregate]) %}
    {% endfor %}
    {% set failure = dq.read_statement(subject, dq.plain_statement(subject, aggregates, dq.where_any(own) ~ limit)) %}
    {#- A `where` may be tested in another order than a `case`, and raise on a row that the filter guards. -#}
    {% if failure and failure.cause == "data" and not half and own[0] %}
        {% set failure = dq.read_statement(subject, dq.plain_statement(subject, aggregates, limit)) and failure %}
    {% endif %}
    {% if failure and (not half or failure.cause in ("timeout", "connection")) %}
        {% do subject.errors.update(dict.fromkeys(aggregates, failure.error)) %}
        {% do subject.details.update(dict.fromkeys(aggregates, failure.detail)) %}
    {% elif failure %}
        {% do dq.halve(subject, aggregates[:half], filters, limit) %}
        {% do dq.halve(subject, aggregates[half:], filters, limit) %}
    {% endif %}
{% endmacro %}

{% macro read_queries(subject, rule) %}
    {% for query in rule.queries.values() if not rule.problems %}
        {% do dq.read_query(subject, query, rule.timeout or none) %}
    {% endfor %}
{% endmacro %}

{#- Runs one of a rule's own queries, unless its row is known. With no row, its one value is null. -#}
{% macro read_query(subject, query, timeout=none) %}
    {% if query not in subject.numbers and query not in subject.errors %}
        {% set answer = dq.attempt(subject, query, timeout) %}
        {% if "error" in answer %}
            {% do subject.errors.update({query: answer.error}) %}
            {% do subject.details.update({query: answer.detail}) %}
        {% else %}
            {% do subject.numbers.update({query: answer.rows[0] if answer.rows else [none]}) %}
            {% do subject.partial.update({query: true}) if answer.hides_rows else none %}
        {% endif %}
    {% endif %}
{% endmacro %}
