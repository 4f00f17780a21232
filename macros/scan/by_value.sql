{#- A faster form of a scan that only counts: the rows are grouped by the columns that have few values, and the rules on
    those columns are evaluated once for each group. The engine's statistics choose the columns. The counts are exact
    whatever they say. Gives none where this would not pay. -#}
{% macro by_value_statement(subject, rules, aggregates, tail) %}
    {% if not subject.dialect.few_values or not subject.parts or subject.prefix or subject.parts[-1] not in dq.large_tables(subject) %}
        {{ return(none) }}
    {% endif %}
    {% for aggregate in aggregates if not aggregate.startswith("count(") or aggregate.startswith("count(distinct ") %}
        {{ return(none) }}
    {% endfor %}
    {% set tests, gains = {}, {} %}
    {% for rule in rules if rule.by_value and not rule.problems and rule.numbers.bad in aggregates %}
        {% set column = rule.columns[0] %}
        {% do tests.update({rule.numbers.bad: (column.name, rule.by_value), "count(" ~ column.sql ~ ")": (column.name, column.sql ~ " is not null")}) %}
        {% do gains.update({column.name: gains.get(column.name, 0) + (4 if rule.parameters.get("pattern") else 1)}) %}
    {% endfor %}
    {% set chosen = dq.columns_to_group(subject, gains) %}
    {% if not chosen %}
        {{ return(none) }}
    {% endif %}
    {% set keys, exact, inner, outer = [], [], [], [] %}
    {% for name in chosen %}
        {% do keys.append(subject.columns[name].sql) %}
        {#- A collation may put texts that differ into one group. -#}
        {% do exact.append(subject.dialect.text_bytes % keys[-1]) if subject.dialect.text_bytes and subject.columns[name].kind == "text" else none %}
    {% endfor %}
    {% for aggregate in dq.shortened(subject, aggregates) %}
        {% set name, test = tests.get(aggregate, (none, none)) %}
        {% do inner.append(aggregate ~ " as dq_n" ~ loop.index) if name not in chosen and aggregate != "count(*)" else none %}
        {% do outer.append("cast(coalesce(sum(" ~ ("case when " ~ test ~ " then dq_rows end" if name in chosen
            else "dq_rows" if aggregate == "count(*)" else "dq_n" ~ loop.index) ~ "), 0) as bigint)") %}
    {% endfor %}
    {{ return({"aggregates": aggregates, "sql": "select count(*) as n" ~ dq.numbered(outer) ~ "\nfrom (\n  select "
        ~ (keys + ["count(*) as dq_rows"] + inner) | join(",\n    ") ~ "\n  from " ~ subject["from"] ~ tail
        ~ "\n  group by " ~ (keys + exact) | join(", ") ~ "\n) as dq_groups"}) }}
{% endmacro %}

{#- Grouping by a column costs about what one cheap rule does, and pays only while the groups are far fewer than the rows.
    Only types whose equal values are identical qualify: 1.0 equals 1.00, but has another length. A column
    named like the statement's own would be taken for one of them. -#}
{% macro columns_to_group(subject, gains) %}
    {% set worthwhile = {} %}
    {% for name, gain in gains.items() if gain > 1 and subject.columns[name].kind in ("text", "integer", "boolean", "date")
        and not name.lower().startswith("dq_") %}
        {% do worthwhile.update({name: dq.literal(name)}) %}
    {% endfor %}
    {% set table = dq.table_name(subject) %}
    {% set query = dq.fill(subject.dialect.few_values, {"table": table, "name": dq.literal(table), "columns": worthwhile.values() | join(", ")}) %}
    {% set chosen, groups, rows = [], namespace(count=1), dq.large_tables(subject)[subject.parts[-1]] %}
    {% for name, kinds in (dq.attempt(subject, query).rows or [] if worthwhile else []) if name in worthwhile %}
        {% if groups.count * kinds <= [rows / 50, 20000] | min %}
            {% do chosen.append(name) %}
            {% set groups.count = groups.count * kinds %}
        {% endif %}
    {% endfor %}
    {{ return(chosen) }}
{% endmacro %}

{#- The engine's estimate of rows, by a table's name in any schema. One query spares every small table a look at its statistics. -#}
{% macro large_tables(subject) %}
    {% set memory = dq.memory() %}
    {% if "large_tables" not in memory %}
        {% do memory.update(large_tables=dict(dq.attempt(subject, subject.dialect.large_tables % 5000 ~ " order by 2").rows or [])) %}
    {% endif %}
    {{ return(memory.large_tables) }}
{% endmacro %}
