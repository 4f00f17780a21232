{#- Before DuckDB 2.0, try() inside a CASE or a filter can give another row's value, so it is not used on rows
    there. -#}
{% macro duckdb__dialect() %}
    {% set few_values -%}
        select name, kinds + 1 as kinds
        from (
            unpivot (select cast(stats(columns([%(columns)s])).approx_unique as bigint) from %(table)s limit 1)
            on columns(*) into name name value kinds
        )
        order by 2, 1
    {%- endset %}
    {% set comment_of -%}
        select kind, comment
        from (
            select 'table' as kind, database_name, schema_name, table_name as name, comment from duckdb_tables()
            union all
            select 'view', database_name, schema_name, view_name, comment from duckdb_views()
        )
        where (lower(database_name), lower(schema_name), lower(name)) = (
            lower(coalesce(%(database)s, current_database())),
            lower(coalesce(%(schema)s, current_schema())),
            lower(%(table)s)
        )
    {%- endset %}
    {% set fragments = {
        "binary_order": '(%s collate "binary")',
        "is_nan": {"float": "isnan(%s)"},
        "json_member": "json_extract(%s, ['$.\"' || regexp_replace(%s, '[\"\\\\]', '\\\\\\0', 'g') || '\"'])[1]",
        "json_types": ["JSON"],
        "json_item": "json_extract(%(json)s, '$[%(index)s]')",
        "json_items": "json_extract(%(json)s, '$[*]')",
        "json_type": "replace(lower(json_type(%s)), 'varchar', 'string')",
        "json_keys": "json_keys(%(json)s)",
        "paired_items": (
            "list_transform(list_zip(%s, %s), lambda dq_pair: struct_pack(plain := dq_pair[1], quoted := dq_pair[2]))",
            "struct_extract(%s, 'plain')", "struct_extract(%s, 'quoted')",
        ),
        "json_text": "json_extract_string(%s, '$')",
        "json_numbers_as_text": "case when json_type(%(member)s) = 'DOUBLE' then %(exact_member_text)s "
            ~ "else %(member_text)s end",
        "quote_json_numbers": "replace(replace(regexp_replace(%s, '(\"(?:[^\"\\\\]|\\\\.)*\")|(-?[0-9][0-9.eE+-]*)', "
            ~ "'\\1' || chr(1) || '\\2' || chr(1), 'g'), chr(1) || chr(1), ''), chr(1), '\"')",
        "member": "struct_extract(%(struct)s, %(text)s)",
        "all_members": "unnest(%s)",
        "array_item": "list_extract(%(array)s, %(index)s + 1)",
        "any_item": "coalesce(len(list_filter(%(items)s, lambda %(item)s: %(condition)s)) > 0, false)",
        "item_rows": "select *, unnest(%(items)s) as %(item)s from %(rows)s",
        "any_row_number": "row_number() over ()",
        "epoch": "epoch(%s)",
        "clock_epoch": "epoch(%s)",
        "nth_smallest": "list_sort(list(%(value)s), 'asc', 'nulls last')[%(position)s]",
        "float_as_decimal": dq.short_float_as_decimal("cast(%(value)s as varchar)"),
        "prints_floats_exactly": true,
        "wide_integer": "cast(%s as hugeint)",
        "nanosecond_types": ["TIMESTAMP_NS"],
        "compares_other_types": true,
        "reads_one_snapshot": true,
        "type_synonyms": dq.postgres__dialect().type_synonyms,
        "pause": "select sleep_ms(cast(1000 * %s as bigint))",
        "null_on_error": "try(%s)",
        "null_on_error_is_sound": "select cast(not regexp_matches(version(), '^v[01][.]') as integer)",
        "samples": ["%(table)s tablesample bernoulli(%(percent)s percent) repeatable (%(seed)s)"],
        "item_count": "json_array_length(%s)",
        "distinct_item_count": "len(list_distinct(cast(json_extract(%s, '$[*]') as varchar[])))",
        "member_count": "len(list_filter(json_extract(%s, '$.*'), lambda member: json_type(member) <> 'NULL'))",
        "as_json": "to_json(%s)",
        "json_as_text_list": "cast(cast(%s as json) as varchar[])",
        "text_as_json": "cast(%s as json)",
        "large_tables": "select table_name, estimated_size from duckdb_tables() where estimated_size >= %s",
        "few_values": few_values,
        "text_bytes": "encode(%s)",
        "items_as_rows": "unnest([%s])",
        "text_list": "list_filter([%s], lambda item: item is not null)",
        "without": "regexp_replace(%(text)s, %(pattern)s, '', 'g')",
        "sha256": "sha256(%s)",
        "row_hash": "hash(%s)",
        "renames_first_column": true,
        "history": "tables",
        "usual_schema": "main",
        "begin_history": "begin",
        "json_rows": "(select unnest(from_json(%s, '[[\"VARCHAR\"]]')) as dq_row) as dq_rows",
        "json_cell": "dq_row[%s + 1]",
        "struct": ("struct_pack(%s)", '"%(name)s" := %(value)s'),
        "json_object": ("json_object(%s)", "'%(name)s', %(value)s"),
        "json_map": "json_group_object(%(name)s, %(value)s)",
        "comment_of": comment_of,
    } %}
    {{ return(dict(fragments, **dq.duckdb_frame_fragments()) if dq_frame_rows is defined else fragments) }}
{% endmacro %}

{% macro duckdb__matches(value, pattern, whole, case_sensitive) %}
    {{ return(("regexp_full_match(" if whole else "regexp_matches(")
        ~ value ~ ", " ~ dq.literal(pattern) ~ (")" if case_sensitive else ", 'i')")) }}
{% endmacro %}

{% macro duckdb__describe(query) %}
    {% set kinds = {
        "VARCHAR": "text", "BOOLEAN": "boolean", "FLOAT": "float", "DOUBLE": "float", "DATE": "date",
        "TIME": "time", "TIMESTAMP WITH TIME ZONE": "timestamptz", "JSON": "json", "BIGNUM": "integer",
    } %}
    {% set columns, shapes = [], {"STRUCT": "struct", "MAP": "json", "UNION": "json", "VARIANT": "json"} %}
    {% for name, type in dq.statement_rows("select column_name, column_type from (describe " ~ query ~ ")") %}
        {% set kind = kinds.get(type)
            or ("other" if type.endswith("]")
            else "decimal" if type.startswith("DECIMAL")
            else "timestamp" if type.startswith("TIMESTAMP")
            else "integer" if type.endswith(("INT", "INTEGER"))
            else "other") %}
        {% set shape = "array" if type.endswith("]") else shapes.get(type.partition("(")[0]) %}
        {% do columns.append({"name": name, "kind": kind, "type": type, "shape": shape}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- Nothing in DuckDB's SQL catches a failed statement. Without the runner to catch it, the statement is first
    planned by a function that reports an error instead of raising it. The runner's connections are in UTC already. -#}
{% macro duckdb__fetch(query, timeout) %}
    {% set is_under_dbt = dq_try is not defined %}
    {% set limit = "set max_execution_time = " ~ ((timeout or 0) * 1000) | round(0, "ceil") | int %}
    {% if dq_is_borrowed is defined %}
        {{ return({"rows": dq.statement_rows(query)}) }}
    {% elif not is_under_dbt %}
        {#- A query that failed has left its limit behind. -#}
        {% do dq.memory().update(has_had_limit=true) if timeout else none %}
        {% do dq.run_statement(limit) if dq.memory().get("has_had_limit") else none %}
        {% set rows = dq.statement_rows(query) %}
        {% do dq.run_statement("reset max_execution_time") if timeout else none %}
        {{ return({"rows": rows}) }}
    {% endif %}
    {% set kind, message, zone, can_limit = dq.statement_rows(
        "select p ->> 'error_type', p ->> 'error_message', current_setting('TimeZone'), "
        ~ ("exists (select 1 from duckdb_settings() where name = 'max_execution_time') " if timeout else "false ")
        ~ "from (select json_serialize_plan(" ~ dq.literal(query) ~ ") as p)"
    )[0] %}
    {% if kind in ("parser", "binder", "catalog", "syntax", "mismatch type", "invalid input") %}
        {{ return({"error": message, "cause": "statement"}) }}
    {% endif %}
    {#- DuckDB has a time limit since 2.0, and the project's dbt may bring an older one. -#}
    {% set settings = [(limit, "reset max_execution_time")] if can_limit else [] %}
    {% if zone not in ("UTC", "Etc/UTC") %}
        {% do settings.append(("set session TimeZone = 'UTC'", "set session TimeZone = " ~ dq.literal(zone))) %}
    {% endif %}
    {% if dq.is_dbt_2() %}
        {#- There a setting lasts only as long as one call. -#}
        {{ return({"rows": dq.statement_rows((settings | map(attribute=0) | list + [query]) | join("; "))}) }}
    {% endif %}
    {% do dq.run_statement(settings | map(attribute=0) | join("; ")) if settings else none %}
    {% set rows = dq.statement_rows(query) %}
    {% do dq.run_statement(settings | map(attribute=1) | join("; ")) if settings else none %}
    {{ return({"rows": rows}) }}
{% endmacro %}

{#- A database is named after its file, so in shop.duckdb the name shop.orders could start with the database or with a
    schema. Where there is such a schema, or one is to be made (`parts` then ends in none), it is the schema that is
    meant. -#}
{% macro duckdb__unambiguous_name(parts) %}
    {% set memory = dq.memory() %}
    {% if parts | length != 2 %}
        {{ return(parts) }}
    {% elif "database" not in memory %}
        {% do memory.update(
            database=dq.statement_rows(
                "select current_database(), string_agg(lower(database_name), '/') from duckdb_databases()"
            )[0]
        ) %}
    {% endif %}
    {% set current, attached = memory.database %}
    {% set is_schema = parts[0] | lower in attached.split("/")
        and (
            parts[1] is none
            or dq.statement_rows(
                "select 1 from duckdb_schemas() where database_name = current_database() and lower(schema_name) = "
                ~ dq.literal(parts[0] | lower)
            )
        ) %}
    {{ return([current] + parts if is_schema else parts) }}
{% endmacro %}

{#- A database is its file, and the file's folder stands for the server. Names go without their letter case. -#}
{% macro duckdb__table_location(parts) %}
    {% set databases = dq.remembered_rows(
        "select lower(database_name), coalesce(path, database_name), lower(current_database()), "
        ~ "lower(current_schema()) from duckdb_databases()"
    ) %}
    {% set paths, names = {}, parts | map("lower") | list %}
    {% for row in databases %}
        {% do paths.update({row[0]: row[1]}) %}
    {% endfor %}
    {% set database, schema, table = [names[0], "main", names[1]] if names | length == 2 and names[0] in paths
        else [databases[0][2], databases[0][3]][:3 - names | length] + names %}
    {% set steps = paths.get(database, database).replace("\\", "/").split("/") %}
    {{ return({"server": steps[:-1] | join("/"), "database": steps[-1], "schema": schema, "table": table}) }}
{% endmacro %}

{#- DuckDB keeps the place, the size and the extremes of each stretch of a column, so this costs no scan. They are
    settled only by a checkpoint, which has not yet come when dbt tests the table that it has just built. -#}
{% macro duckdb__table_version(subject) %}
    {% set query %}
        select cast(sum(hash(row_group_id, column_id, column_path, count, stats, block_id, block_offset)) as varchar),
            count(case when has_updates or not persistent then 1 end)
        from pragma_storage_info({{ dq.literal(dq.table_name(subject)) }})
    {% endset %}
    {% for digest, unsettled in dq.attempt({"prefix": ""}, query).get("rows") or [] %}
        {{ return(dq.unsettled_version() if unsettled | int else local_md5(digest or "")[:16]) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}
