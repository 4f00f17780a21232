{#- History on Spark, whose Parquet tables have no transactions, no delete, and lose rows when two jobs append at once.
    As in history/in_log.sql, history's tables are views of one table, quality_log. Each write is one file in a
    partition of its own. Spark stages that apart from other writes and then adds it to the catalog, so it is there
    whole or not at all. -#}

{% macro spark_log_columns() %}
    {% set types = {} %}
    {% for name, type in dq.log_columns(dq.history_tables()).items() %}
        {% do types.update({name: dq.dialect().types.get(type, type)}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{#- The tables and views that are there. Only the log's columns are listed. -#}
{% macro inspect_spark_log(place) %}
    {% set h, columns = dq.history_prefix(place), {} %}
    {% if not dq.has_schema(place) %}
        {{ return({"columns": {}, "version": 0}) }}
    {% endif %}
    {% set names = dq.statement_rows("show tables in " ~ h[:-1]) | map(attribute=1) | list %}
    {% set views = dq.statement_rows("show views in " ~ h[:-1]) | map(attribute=1) | list %}
    {% for name in names if name in dq.history_tables() or name in dq.history_views() %}
        {% if name not in views %}
            {% do exceptions.raise_compiler_error(
                place.schema ~ "." ~ name ~ " is a table, but on Spark dq needs that name for a view. "
                ~ "Give history another schema."
            ) %}
        {% endif %}
        {% do columns.update({name: []}) %}
    {% endfor %}
    {% if "quality_log" in names %}
        {% do dq.run_statement("refresh table " ~ h ~ "quality_log") %}
        {% do columns.update(
            quality_log=dq.describe("select * from " ~ h ~ "quality_log") | map(attribute="name") | list
        ) %}
    {% endif %}
    {% set formats = dq.log_writes(place).values() | map("int") | list if "quality_format" in columns else [] %}
    {{ return({"columns": columns, "version": ([0] + formats) | max}) }}
{% endmacro %}

{% macro is_stored_in_spark_log(place, table, run_id) %}
    {{ return(local_md5(table ~ " " ~ run_id) in dq.log_writes(place)) }}
{% endmacro %}

{#- {write id: format}, from the catalog alone. A writer reads no file, so none that is being replaced or pruned can
    stop it. -#}
{% macro log_writes(place) %}
    {% set listed = dq.statement_rows("show partitions " ~ dq.history_prefix(place) ~ "quality_log")
        | map(attribute=0) | join(" ") %}
    {{ return(dict(modules.re.findall("write_id=(\\w+)/format=(\\d+)", listed))) }}
{% endmacro %}

{#- `format` is the dynamic partition, without which Spark would stage all writes in one folder. -#}
{% macro create_spark_log(place, found) %}
    {% set h = dq.history_prefix(place) %}
    {% set definitions = dq.lacking_definitions(dq.history_tables(), found.columns.get("quality_log", [])) %}
    {% if "quality_log" not in found.columns %}
        {% do dq.run_statement("create schema if not exists " ~ h[:-1]) %}
        {% do dq.run_statement(
            "create table if not exists " ~ h ~ "quality_log (" ~ definitions | join(", ") ~ ", write_id string, "
            ~ "format int) using parquet options (partitionOverwriteMode 'dynamic') partitioned by (write_id, format)"
        ) %}
    {% else %}
        {% do dq.add_log_columns(h ~ "quality_log", definitions) %}
    {% endif %}
    {% for table, columns in dq.history_tables().items()
            if found.version < dq.history_version() or table not in found.columns %}
        {% set query = dq.rows_in_log(h ~ "quality_log", table, columns) %}
        {% do dq.replace_view(place, table, query, table in found.columns) %}
    {% endfor %}
    {% do dq.replace_history_views(place, found, h) %}
{% endmacro %}

{#- Writes {table: rows} as one. A second write under the same key takes the first one's place. The rows reach Spark
    in temporary views, which keeps each statement short. -#}
{% macro append_to_spark_log(place, tables, key) %}
    {% set texts, parts, types, cells = [], [], dq.spark_log_columns(), [] %}
    {% for table, rows in tables.items() %}
        {% for row in rows %}
            {% do texts.append(dict(row, log_table=table)) %}
        {% endfor %}
    {% endfor %}
    {% for json in dq.json_chunks(texts) %}
        {% do parts.append("dq_" ~ local_md5(dq.utc_now() ~ json)) %}
        {% do dq.run_statement(
            "create or replace temporary view " ~ parts[-1] ~ " as select " ~ dq.literal(json) ~ " as dq_json"
        ) %}
    {% endfor %}
    {% for name, type in types.items() %}
        {% do cells.append("cast(" ~ name ~ " as " ~ type ~ ") as " ~ name) %}
    {% endfor %}
    {% if parts %}
        {% do dq.replace_write(
            place,
            local_md5(key),
            dq.history_version(),
            "select " ~ cells | join(", ") ~ " from (select inline(from_json(dq_json, 'array<struct<"
                ~ types | join(": string, ") ~ ": string>>', map('mode', 'FAILFAST'))) from (select * from "
                ~ parts | join(" union all select * from ") ~ "))",
        ) %}
    {% endif %}
    {% for part in parts %}
        {% do dq.run_statement("drop view if exists " ~ part) %}
    {% endfor %}
{% endmacro %}

{% macro replace_write(place, id, format, query) %}
    {% set names = dq.spark_log_columns() | join(", ") %}
    {% do dq.run_statement(
        "insert overwrite table " ~ dq.history_prefix(place) ~ "quality_log partition (write_id = "
        ~ dq.literal(id) ~ ", format) (" ~ names ~ ", format) select /*+ repartition(1) */ " ~ names ~ ", " ~ format
        ~ " from (" ~ query ~ ")"
    ) %}
{% endmacro %}

{#- Removes the rows of these tables that meet a condition. A write that has other rows too is made anew. -#}
{% macro delete_from_spark_log(place, tables, condition) %}
    {% set log = dq.history_prefix(place) ~ "quality_log" %}
    {% set doomed = "log_table in ('" ~ tables | join("', '") ~ "') and (" ~ condition ~ ")" %}
    {% set emptied = [] %}
    {% for id, format, is_emptied in dq.statement_rows(
        "select write_id, format, every(dq_goes) from (select write_id, format, coalesce(" ~ doomed
        ~ ", false) as dq_goes from " ~ log ~ ") group by 1, 2 having some(dq_goes)"
    ) %}
        {% do emptied.append("partition (write_id = " ~ dq.literal(id) ~ ", format = " ~ format ~ ")") if is_emptied
            else dq.replace_write(
                place,
                id,
                format,
                "select * from " ~ log ~ " where write_id = " ~ dq.literal(id) ~ " and not (" ~ doomed ~ ")",
            ) %}
    {% endfor %}
    {% for batch in emptied | batch(200) %}
        {% do dq.run_statement("alter table " ~ log ~ " drop if exists " ~ batch | join(", ")) %}
    {% endfor %}
{% endmacro %}
