{#- Queries that stand in for history's tables: with fewer rows, or with the columns that an older format lacks. -#}

{#- A stand-in for each table, as items of a `with`. `conditions` is {column: SQL}, and each applies to the tables that
    have its column. `queries` is {table: what to read in its place}. A view's macro reads them when it is given the
    prefix `dq_`. -#}
{% macro narrowed_tables(place, conditions, queries={}) %}
    {% set items = [] %}
    {% for table, declared in dq.history_tables().items() if table != "quality_bucket" or place.get("version") != 1 %}
        {% set columns = modules.re.findall("(?:^|,)\\s*(\\w+)", declared) %}
        {% set own = conditions.items() | selectattr(0, "in", columns) | map("join", " ") | join(" and ") %}
        {#- A retirement is of no one rule, and holds for all. -#}
        {% set own = "(" ~ own ~ ") or kind = 'retire'" if own and table == "quality_decision" else own %}
        {% do items.append(
            "dq_" ~ table ~ " as (select * from " ~ (queries.get(table) or dq.stored_table(place, table))
            ~ " as stored" ~ (" where " ~ own if own else "") ~ ")"
        ) %}
    {% endfor %}
    {{ return(items | join(",\n")) }}
{% endmacro %}

{#- For a query on a history of any format: the items that its `with` needs, and what goes before a table's name. -#}
{% macro current_tables(place) %}
    {% set is_current = place.get("version", dq.history_version()) == dq.history_version() %}
    {{ return(([], dq.history_prefix(place)) if is_current else ([dq.narrowed_tables(place, {})], "dq_")) }}
{% endmacro %}

{% macro with_queries(items) %}
    {{ return("with " ~ items | join(", ") ~ " " if items else "") }}
{% endmacro %}

{#- {format: {table: the columns that it added}}. Format 2 also added the table quality_bucket. -#}
{% macro added_columns() %}
    {% set of_rows = "table_key series rows_key is_held_back" %}
    {{ return({
        2: {"quality_subject_detail": "origin series stale_after"},
        3: {
            "quality_subject_detail": "table_key place_key server_name database_name qualified_name read_from rows_key
                table_rows table_version omitted_rules rule_sets is_measured build source_tables rules_from
                loaded_table protection protection_gap published_rows skipped_models settings_json",
            "quality_result": of_rows ~ " place_key has_all_rows rule_key watermark_state",
            "quality_bucket": "place_key",
            "quality_decision": of_rows,
            "quality_notification": of_rows,
        },
    }) }}
{% endmacro %}

{#- A table with today's columns, to stand in a `from` before an alias. A history is migrated by its first write, so one
    that has only been read since the upgrade lacks some. The place's `version` is the format that it has. -#}
{% macro stored_table(place, table) %}
    {% set name, lacking, cells = dq.history_prefix(place) ~ table, [], [] %}
    {% for version, tables in dq.added_columns().items() if version > place.get("version", version) %}
        {% do lacking.extend(tables.get(table, "").split()) %}
    {% endfor %}
    {#- Each column is named, because a migration that is under way may have added some already. -#}
    {% for column in (dq.history_columns(table) if lacking else []) %}
        {% set type = dq.dialect().types.get("text", "text") if column.length else column.type %}
        {% do cells.append(("cast(null as " ~ type ~ ") as " if column.name in lacking else "") ~ column.name) %}
    {% endfor %}
    {{ return("(select " ~ cells | join(", ") ~ " from " ~ name ~ ")" if cells else name) }}
{% endmacro %}
