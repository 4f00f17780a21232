{#- A faster form of a scan that only counts: the rows are grouped by the columns that have few values, and a count
    that reads only those columns is evaluated once for each group. The engine's statistics choose the columns. The
    counts are exact whatever they say. dq's rules and the runner's scan of other dbt tests both use it.

    A formula is what one item of the select list is made of: a list of texts and aggregates. An aggregate is
      sql        such as count(case when status <> 'NEW' then 1 end)
      columns    the names of the columns that it reads, or none if it must see each row
      test       SQL that is true for a row that it counts
      gain       what grouping by its one column would save, where 1 is a cheap comparison -#}

{#- The grouped scan for these aggregates of rules, or none where it would not pay. -#}
{% macro by_value_statement(subject, rules, aggregates, tail) %}
    {% if subject.prefix or not dq.may_group(subject.parts) %}
        {{ return(none) }}
    {% endif %}
    {% for sql in aggregates if not sql.startswith("count(") or sql.startswith("count(distinct ") %}
        {{ return(none) }}
    {% endfor %}
    {% set known = {} %}
    {% for rule in rules if rule.by_value and not rule.problems and rule.numbers.bad in aggregates %}
        {% set column, gain = rule.columns[0], 4 if rule.parameters.get("pattern") else 1 %}
        {% do known.update({
            rule.numbers.bad: {"columns": [column.name], "test": rule.by_value, "gain": gain},
            "count(" ~ column.sql ~ ")": {"columns": [column.name], "test": column.sql ~ " is not null", "gain": 0},
        }) %}
    {% endfor %}
    {% set keys, formulas = dq.columns_to_group(subject, known.values()), [] %}
    {% if not keys %}
        {{ return(none) }}
    {% endif %}
    {% for sql in dq.shortened(subject, aggregates) %}
        {% do formulas.append([dict(known.get(sql, {"columns": none}), sql=sql)]) %}
    {% endfor %}
    {{ return({"aggregates": aggregates, "sql": dq.grouped_scan(subject, keys, formulas, tail)}) }}
{% endmacro %}

{#- Whether the table with these name parts is large, on an engine whose statistics tell the columns with few
    values. -#}
{% macro may_group(parts) %}
    {% set sql = dq.dialect() %}
    {{ return(
        true if sql.few_values and parts and parts[-1] in dq.large_tables({"dialect": sql, "prefix": ""}) else false
    ) }}
{% endmacro %}

{#- Counts add up over groups. Distinct values can be counted only of the columns that are grouped by. -#}
{% macro fits_grouped_scan(formula, keys) %}
    {% for part in formula if part is mapping %}
        {% if not part.sql.startswith("count(")
                or (part.sql.startswith("count(distinct ") and not dq.reads_only(part, keys)) %}
            {{ return(false) }}
        {% endif %}
    {% endfor %}
    {{ return(true) }}
{% endmacro %}

{% macro reads_only(aggregate, keys) %}
    {{ return(aggregate.columns is not none and not aggregate.columns | reject("in", keys) | list) }}
{% endmacro %}

{#- The query for formulas that all fit. `keys` is what `columns_to_group` gives. As in `plain_statement`, the formulas
    start at the second column. -#}
{% macro grouped_scan(subject, keys, formulas, tail) %}
    {% set items, partial_counts, exact_keys = [], {}, [] %}
    {% for formula in formulas %}
        {% set parts = [] %}
        {% for part in formula %}
            {% do parts.append(dq.over_groups(part, keys, partial_counts) if part is mapping else part) %}
        {% endfor %}
        {% do items.append(parts | join) %}
    {% endfor %}
    {% set columns = keys.values() | map(attribute="sql") | list %}
    {#- A collation may put texts that differ into one group. -#}
    {% for column in keys.values() if subject.dialect.text_bytes and column.kind == "text" %}
        {% do exact_keys.append(subject.dialect.text_bytes % column.sql) %}
    {% endfor %}
    {% set query -%}
select count(*) as n{{ dq.numbered(items) }}
from (
  select {{ columns | join(", ") }}, count(*) as dq_rows
    {%- for sql, name in partial_counts.items() %},
    {{ sql }} as {{ name }}
    {%- endfor %}
  from {{ subject["from"] }}{{ tail }}
  group by {{ (columns + exact_keys) | join(", ") }}
) as {{ subject.alias }}
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- A count in terms of the groups. One that must be taken within each group is added to `partial_counts`. -#}
{% macro over_groups(aggregate, keys, partial_counts) %}
    {% if aggregate.sql.startswith("count(distinct ") %}
        {{ return(aggregate.sql) }}
    {% elif aggregate.sql == "count(*)" %}
        {% set rows = "dq_rows" %}
    {% elif dq.reads_only(aggregate, keys) %}
        {% set rows = "case when " ~ aggregate.test ~ " then dq_rows end" %}
    {% else %}
        {% set rows = partial_counts.setdefault(aggregate.sql, "dq_n" ~ partial_counts | length) %}
    {% endif %}
    {{ return("cast(coalesce(sum(" ~ rows ~ "), 0) as bigint)") }}
{% endmacro %}

{#- The columns to group by, as {the name by which the aggregates know it: the column}. That name may be in lower case.

    Grouping by a column costs about what one cheap rule does, and pays only while the groups are far fewer than the
    rows. Only types whose equal values are identical qualify: 1.0 equals 1.00, but has another length. A column
    named like the statement's own would be taken for one of them. -#}
{% macro columns_to_group(subject, aggregates) %}
    {% set gains, worthwhile, literals = {}, {}, [] %}
    {% for aggregate in aggregates if aggregate.columns | length == 1 %}
        {% do gains.update({aggregate.columns[0]: gains.get(aggregate.columns[0], 0) + aggregate.gain}) %}
    {% endfor %}
    {% for name, column in subject.columns.items() if column.kind in ("text", "integer", "boolean", "date") %}
        {% set known_as = name if name in gains or name | lower in subject.columns else name | lower %}
        {% if gains.get(known_as, 0) > 1 and not name.lower().startswith("dq_") %}
            {% do worthwhile.update({name: known_as}) %}
            {% do literals.append(dq.literal(name)) %}
        {% endif %}
    {% endfor %}
    {% if not worthwhile %}
        {{ return({}) }}
    {% endif %}
    {% set table = dq.table_name(subject) %}
    {% set query = dq.fill(
        subject.dialect.few_values, {"table": table, "name": dq.literal(table), "columns": literals | join(", ")},
    ) %}
    {% set keys, groups, rows = {}, namespace(count=1), dq.large_tables(subject)[subject.parts[-1]] %}
    {% for name, kinds in dq.attempt(subject, query).rows or [] if name in worthwhile %}
        {% if groups.count * kinds <= [rows / 50, 20000] | min %}
            {% do keys.update({worthwhile[name]: subject.columns[name]}) %}
            {% set groups.count = groups.count * kinds %}
        {% endif %}
    {% endfor %}
    {{ return(keys) }}
{% endmacro %}

{#- The engine's estimate of rows, by a table's name in any schema. One query spares every small table a look at its
    statistics. -#}
{% macro large_tables(subject) %}
    {% set memory = dq.memory() %}
    {% if "large_tables" not in memory %}
        {% do memory.update(
            large_tables=dict(dq.attempt(subject, subject.dialect.large_tables % 5000 ~ " order by 2").rows or [])
        ) %}
    {% endif %}
    {{ return(memory.large_tables) }}
{% endmacro %}
