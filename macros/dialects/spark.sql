{#- Spark 4. Its timestamp is an instant, and timestamp_ntz has no zone. Going between them by microseconds since 1970
    keeps the session's zone out of it; timestampadd takes no number so large before Spark 4. A cast to string drops a
    collation. Its JSON is the type variant, which `as_json` would make a text. A cast to string makes a
    variant's null SQL's, and gives ['a, b'] the text of ['a', 'b']; JSON would keep only a time's milliseconds. -#}
{% macro spark__dialect() %}
    {% set origin = "timestamp_ntz '1970-01-01 00:00:00'" %}
    {{ return({
        "name_mark": "`",
        "apostrophe": "\\'",
        "backslash_text": "'%s'",
        "escapes": {"${": "$\\{"},
        "as_text": "cast(%s as string)",
        "as_double": "cast(%s as double)",
        "trim": "btrim(%s, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))",
        "is_nan": {"float": "isnan(%s)"},
        "member": "%(struct)s[%(text)s]",
        "nested_key": "(cast(%(value)s as string) || to_json(%(value)s))",
        "array_item": "try_element_at(%(array)s, %(index)s + 1)",
        "any_item": "coalesce(exists(%(items)s, %(item)s -> %(condition)s), false)",
        "item_rows": "select * from %(rows)s lateral view explode(%(items)s) %(item)s_of as %(item)s",
        "json_types": ["variant"],
        "json_member": "try_element_at(try_cast(%s as map<string, variant>), %s)",
        "json_item": "try_variant_get(%(json)s, '$[%(index)s]')",
        "json_items": "try_cast(%(json)s as array<variant>)",
        "json_text": "cast(%s as string)",
        "json_type": "lower(regexp_extract(schema_of_variant(%s), '^[A-Z]+', 0))",
        "json_keys": "map_keys(try_cast(%(json)s as map<string, variant>))",
        "epoch": "(unix_micros(%s) / 1000000)",
        "days_between": "datediff(%s, %s)",
        "in_zone": "(" ~ origin ~ " + unix_micros(from_utc_timestamp(%(value)s, %(zone)s)) * interval 1 microsecond)",
        "from_zone": "to_utc_timestamp(timestamp_micros(timestampdiff(microsecond, " ~ origin
            ~ ", %(value)s)), %(zone)s)",
        "as_instant": "cast(%s as timestamp_ltz)",
        "instant": "timestamp_ltz '%s'",
        "moment": "timestamp_ntz '%s'",
        "nth_smallest": "try_element_at(array_sort(collect_list(%(value)s)), cast(greatest(%(position)s, 1) as int))",
        "float_as_decimal": dq.short_float_as_decimal("cast(%(value)s as string)"),
        "texts": {
            "char": "rtrim(cast(%(value)s as string))",
            "variant": "to_json(%(value)s)",
            "timestamptz": "(cast(" ~ origin
                ~ " + unix_micros(%(value)s) * interval 1 microsecond as string) || '+00')",
        },
        "pause": "select reflect('java.lang.Thread', 'sleep', cast(1000 * %s as bigint))",
        "pattern_trial": "try_reflect('java.util.regex.Pattern', 'compile', %s)",
        "samples": ["%(source)s tablesample (%(percent)s percent) repeatable (%(seed)s) as %(alias)s"],
        "item_count": "json_array_length(%s)",
        "distinct_item_count": "size(array_distinct(from_json(%s, 'array<string>')))",
        "member_count": "size(map_filter(from_json(%s, 'map<string, string>'), (name, member) -> member is not null))",
        "as_json": "to_json(%s)",
        "json_as_text_list": "from_json(%s, 'array<string>')",
        "text_as_json": "%s",
        "text_list": "array_compact(array(%s))",
        "without": "regexp_replace(%(text)s, %(pattern)s, '')",
        "sha256": "sha2(%s, 256)",
        "row_hash": "cast(xxhash64(to_json(struct(%s), map('timeZone', 'UTC', 'timestampFormat', 'y-M-d H:m:s.SSSSSS', "
            ~ "'timestampNTZFormat', 'y-M-d H:m:s.SSSSSS'))) as decimal(38, 0))",
        "types": {"text": "string", "double": "double", "timestamp": "timestamp_ntz"},
        "history": "spark_log",
        "usual_schema": "default",
        "add_columns": ("add columns (%s)", ", "),
        "struct": ("named_struct(%s)", "'%(name)s', %(value)s"),
        "json_object": ("named_struct(%s)", "'%(name)s', %(value)s"),
        "json_map": "map_from_entries(collect_list(struct(%(name)s, %(value)s)))",
    }) }}
{% endmacro %}

{#- The flags make only \n a line break, and letter case that of Unicode. Without a value, this gives the pattern alone,
    for `pattern_trial`. -#}
{% macro spark__matches(value, pattern, whole, case_sensitive) %}
    {{ return((value ~ " rlike " if value else "") ~ dq.perl_pattern(pattern, whole, case_sensitive, "du")) }}
{% endmacro %}

{#- {name: type} of the char(n) columns of the table that a query reads whole. Only the table's own description tells
    them from strings. -#}
{% macro spark_padded_columns(query) %}
    {% set table = modules.re.match("(?:select \\* from \\(?)+((?:`(?:[^`]|``)+`\\.)*`(?:[^`]|``)+`)(?![.`])", query) %}
    {% set padded = {} %}
    {% for row in (dq.statement_rows("describe table " ~ table.group(1)) if table else [])
            if (row[1] or "").startswith("char(") %}
        {% do padded.update({row[0]: row[1]}) %}
    {% endfor %}
    {{ return(padded) }}
{% endmacro %}

{% macro spark__describe(query) %}
    {% set kinds = {
        "string": "text", "varchar": "text", "char": "text", "boolean": "boolean", "float": "float", "double": "float",
        "decimal": "decimal", "tinyint": "integer", "smallint": "integer", "int": "integer", "bigint": "integer",
        "date": "date", "timestamp": "timestamptz", "timestamp_ntz": "timestamp",
    } %}
    {% set columns, padded = [], dq.spark_padded_columns(query) %}
    {% for name, type in dq.statement_rows("describe query " ~ query) | map("list") | map("batch", 2) | map("first") %}
        {% set type = padded.get(name, type) if type == "string" else type %}
        {% do columns.append({
            "name": name, "kind": kinds.get(type.partition("(")[0].split()[0], "other"), "type": type,
            "shape": {"array": "array", "struct": "struct", "map": "map", "variant": "json"}.get(type.split("<")[0]),
        }) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{% macro spark__has_schema(place) %}
    {% set schemas = dq.statement_rows(
        "show schemas" ~ (" in " ~ dq.identifier(place.database) if place.database else "")
    ) %}
    {{ return(place.schema | lower in schemas | map("first") | map("trim", "`") | map("lower")) }}
{% endmacro %}

{#- Spark has no information_schema. -#}
{% macro spark__listed_columns(place, prefix) %}
    {% set columns, h = [], dq.history_prefix(place) %}
    {% for row in (dq.statement_rows("show tables in " ~ h[:-1]) if dq.has_schema(place) else [])
            if row[1].startswith(prefix) and not row[2] %}
        {% for column in dq.describe("select * from " ~ h ~ dq.identifier(row[1])) %}
            {% do columns.append((row[1], column.name)) %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- CREATE OR REPLACE drops the view first, and on Databricks its grants with it. ALTER VIEW keeps them. -#}
{% macro spark__replace_view(place, name, query, exists) %}
    {% do dq.run_statement(
        ("alter view " if exists else "create view if not exists ") ~ dq.history_prefix(place) ~ name ~ " as " ~ query
    ) %}
{% endmacro %}

{% macro spark__table_comment(name) %}
    {% set rows = dq.statement_rows("describe table extended " ~ name) %}
    {% set details = dict(zip(rows | map("first"), rows | map(attribute=1))) %}
    {% set is_view = details.get("Type") == "VIEW" %}
    {% set comments = rows[(rows | map("first") | list).index("# Detailed Table Information"):]
        | selectattr(0, "eq", "Comment") %}
    {{ return([
        (
            comments | map(attribute=1) | join,
            ("alter view " ~ name ~ " set tblproperties ('comment' = ", ")") if is_view
                else ("comment on table " ~ name ~ " is ", ""),
        )
    ]) }}
{% endmacro %}

{#- A target need not name its catalog, so the session is asked. -#}
{% macro spark__table_location(parts) %}
    {% set current = dq.remembered_rows("select current_catalog(), current_schema()")[0] %}
    {{ return(dq.default__table_location([current[0], current[1]][:3 - parts | length] + parts | list)) }}
{% endmacro %}
