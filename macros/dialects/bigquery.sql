{#- BigQuery's timestamp is an instant, and its datetime has no zone. A table's alias hides a column of the same name.
    Its TABLESAMPLE takes no seed, so a sample goes by each row's hash. It cannot sleep, but any query takes a moment
    and this one is free. It takes five changes to a table in ten seconds, so columns are added together.

    It sorts NaN before all numbers, gives it as their minimum, and partitions a window by no float. UNNEST brings a
    struct's members into scope, where they would hide columns, so a subquery keeps only the item. It refuses a long
    VALUES as too complex to plan, so history's rows travel as JSON. -#}
{% macro bigquery__dialect() %}
    {{ return({
        "name_mark": "`",
        "name_escapes": "".maketrans({"`": "\\`", "\\": "\\\\"}),
        "alias_hides_column": true,
        "minds_case": true,
        "apostrophe": "\\'",
        "backslash_text": "'%s'",
        "escapes": {"\n": "\\n", "\r": "\\r"},
        "as_text": "cast(%s as string)",
        "texts": {
            "json": "if(%(value)s is null, null, to_json_string(%(value)s))",
            "other": "nullif(to_json_string(%(value)s), 'null')",
        },
        "binary_order": "collate(%s, '')",
        "trusts_keys": true,
        "position": "strpos(%(text)s, %(part)s)",
        "as_double": "cast(%s as float64)",
        "as_decimal": "cast(%s as bignumeric)",
        "decimal": "bignumeric '%s'",
        "wide_integer": "cast(%s as bignumeric)",
        "random": "rand()",
        "is_nan": {"float": "is_nan(%s)"},
        "statistics": {"min of float": "coalesce(min(if(is_nan(%(value)s), null, %(value)s)), min(%(value)s))"},
        "sort_keys": {"float": "is_nan(%(value)s), %(value)s"},
        "nan_key": "cast(%s + 0 as string)",
        "float_as_decimal": "case when abs(%(value)s) < 1e28 and abs(%(value)s) >= 1e-20 "
            ~ "then cast(cast(%(value)s as string) as bignumeric) end",
        "json_member": "%s[%s]",
        "json_item": "%(json)s[%(index)s]",
        "json_items": "json_query_array(if(json_type(%(json)s) = 'array', %(json)s, null))",
        "json_type": "json_type(%s)",
        "member": "(%(struct)s).%(name)s",
        "array_item": "(%(array)s)[safe_offset(%(index)s)]",
        "any_item": "exists (select 1 from (select %(item)s from unnest(%(items)s) as %(item)s) where %(condition)s)",
        "item_rows": "select %(alias)s.*, %(item)s from %(rows)s cross join unnest(%(items)s) as %(item)s",
        "json_text": "(select coalesce(json_value(dq_json), nullif(to_json_string(dq_json), 'null')) "
            ~ "from unnest([%s]) as dq_json)",
        "epoch": "(unix_micros(%s) / 1000000)",
        "as_instant": "cast(%s as timestamp)",
        "instant": "timestamp '%s'",
        "moment": "datetime '%s'",
        "in_zone": "datetime(%(value)s, %(zone)s)",
        "from_zone": "timestamp(%(value)s, %(zone)s)",
        "seconds": "interval %s second",
        "days_between": "date_diff(%s, %s, day)",
        "types": {"text": "string", "double": "float64", "bigint": "int64", "boolean": "bool", "timestamp": "datetime"},
        "groups_expressions": false,
        "has_nameless_columns": true,
        "samples": [
            "%(table)s where %(needed)s qualify abs(mod(farm_fingerprint('%(seed)s' || to_json_string(%(alias)s) || "
            ~ "cast(row_number() over (partition by to_json_string(%(alias)s)) as string)), "
            ~ "1000000)) < %(percent)s * 10000"
        ],
        "as_json": "to_json(%s)",
        "text_as_json": "parse_json(%s)",
        "item_count": "array_length(json_query_array(%s))",
        "text_list": "array(select dq_item from unnest([%s]) as dq_item with offset as dq_place "
            ~ "where dq_item is not null order by dq_place)",
        "as_integer": "cast(%s as int64)",
        "correlation": "equality",
        "has_cursor": false,
        "pause": "select %s",
        "history": "log",
        "json_rows": "unnest(json_query_array(%s)) as dq_row",
        "json_cell": "json_value(dq_row, '$[%s]')",
        "add_columns": ("add column if not exists %s", ", add column if not exists "),
        "log_options": " cluster by log_table, subject_key",
        "plus_seconds": "datetime_add(%(moment)s, interval %(seconds)s second)",
        "text_part": "split(%(text)s, %(separator)s)[safe_ordinal(%(number)s)]",
        "struct": ("struct(%s)", "%(value)s as %(name)s"),
        "json_object": ("json_object(%s)", "'%(name)s', (%(value)s)"),
        "json_map": "parse_json('{' || string_agg(to_json_string(%(name)s) || ':' || to_json_string(%(value)s), "
            ~ "',') || '}')",
    }) }}
{% endmacro %}

{% macro bigquery__matches(value, pattern, whole, case_sensitive) %}
    {{ return(
        "regexp_contains(" ~ value ~ ", "
        ~ dq.literal(("" if case_sensitive else "(?i)") ~ ("\\A(?:" ~ pattern ~ ")\\z" if whole else pattern)) ~ ")"
    ) }}
{% endmacro %}

{#- The adapter's other way to describe a query lists a struct as its members, and does not say if it is repeated. -#}
{% macro bigquery__describe(query) %}
    {% set kinds = {
        "STRING": "text", "INT64": "integer", "FLOAT64": "float", "NUMERIC": "decimal", "BIGNUMERIC": "decimal",
        "BOOLEAN": "boolean", "BOOL": "boolean", "DATE": "date", "TIME": "time", "DATETIME": "timestamp",
        "TIMESTAMP": "timestamptz", "JSON": "json",
    } %}
    {% set columns = [] %}
    {% for column in adapter.get_columns_in_select_sql(query ~ " limit 0") %}
        {% set type = column.data_type %}
        {% do columns.append({
            "name": column.name, "kind": kinds.get(type, "other"), "type": type,
            "shape": {"ARRAY": "array", "STRUCT": "struct"}.get(type.partition("<")[0]),
        }) %}
    {% endfor %}
    {% if not columns %}
        {% do exceptions.raise_compiler_error("BigQuery did not describe a table's columns. Run it again.") %}
    {% endif %}
    {{ return(columns) }}
{% endmacro %}

{#- A session has no dataset of its own, and a view no project. So a name that lacks them gets the target's. -#}
{% macro bigquery__unambiguous_name(parts) %}
    {% set login = adapter.config.credentials %}
    {{ return(
        parts if parts[0].startswith("__dbt__cte__") else [login.database, login.schema][:3 - parts | length] + parts
    ) }}
{% endmacro %}

{% macro bigquery__has_schema(place) %}
    {{ return(adapter.check_schema_exists(place.database or adapter.config.credentials.database, place.schema)) }}
{% endmacro %}

{#- Each dataset has its own INFORMATION_SCHEMA. -#}
{% macro bigquery__listed_columns(place, prefix) %}
    {{ return(
        dq.statement_rows(
            "select table_name, column_name from " ~ dq.history_prefix(place)
            ~ "INFORMATION_SCHEMA.COLUMNS where table_name like " ~ dq.literal(prefix ~ "%")
        )
        if dq.has_schema(place) else []
    ) }}
{% endmacro %}

{#- `Orders` and `orders` are two tables. A project's id is unique in the world, so no server is named. -#}
{% macro bigquery__table_location(parts) %}
    {% set project, dataset, table = dq.unambiguous_name(parts | list) %}
    {{ return({"server": "", "database": project | lower, "schema": dataset, "table": table}) }}
{% endmacro %}
