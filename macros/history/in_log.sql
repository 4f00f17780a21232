{#- History on a warehouse, where a transaction cannot be had and each statement takes a second or more. All rows are in
    one table, quality_log, and history's tables are views of it. So one insert stores a run, whole or not at all. It
    takes only plain SQL. `history_store` lists the operations. Where a macro takes `declared`, that is {table:
    columns}, as `history_tables` gives it. -#}

{#- A history that is up to date is looked at only once. -#}
{% macro inspect_log(place) %}
    {% set known, h = dq.memory().setdefault("logs", {}), dq.history_prefix(place) %}
    {% set found = known.get(h) or dq.inspect_tables(place) %}
    {% if h not in known and found.version == dq.history_version() %}
        {#- Another writer may have migrated it between the listing of its columns and the reading of its format. -#}
        {% if dq.history_views() | reject("in", found.columns) | list %}
            {% do found.update(columns=dq.stored_columns(place, "quality")) %}
        {% endif %}
        {% do known.update({h: found}) %}
    {% endif %}
    {% do dq.refuse_foreign_table(place, found.columns, "quality_run", "quality_log") %}
    {{ return(found) }}
{% endmacro %}

{#- Something that has the name of a log's `view`, and no log beside it, is not dq's. -#}
{% macro refuse_foreign_table(place, found, view, log) %}
    {% if found.get(view) and log not in found %}
        {% do exceptions.raise_compiler_error(
            place.schema ~ "." ~ view ~ " was not made by dq, which needs that name for a view on " ~ adapter.type()
            ~ ". Give history another schema."
        ) %}
    {% endif %}
{% endmacro %}

{% macro is_stored_in_log(place, table, run_id) %}
    {{ return(dq.is_stored_in_tables(place, table, run_id)) }}
{% endmacro %}

{% macro create_log(place, found) %}
    {% do dq.make_log(place, "quality_log", dq.history_tables(), found.columns) %}
    {% do dq.replace_history_views(place, found, dq.history_prefix(place)) %}
{% endmacro %}

{% macro append_to_log(place, tables, key) %}
    {% do dq.write_log(dq.history_prefix(place) ~ "quality_log", dq.history_tables(), tables) %}
{% endmacro %}

{#- It also removes what writers that died more than a day ago had staged. -#}
{% macro delete_from_log(place, tables, condition) %}
    {% set yesterday = modules.datetime.datetime.now(modules.pytz.utc) - modules.datetime.timedelta(days=1) %}
    {% set statement -%}
        delete from {{ dq.history_prefix(place) }}quality_log
        where (log_table {{ dq.one_of(tables) }} and ({{ condition }}))
            or (log_table like 'staged %' and log_table < 'staged {{ dq.utc_text(yesterday) }}')
    {%- endset %}
    {% do dq.run_statement(statement) %}
{% endmacro %}

{#- {name: type} of the columns of all the tables together, with the types as `declared` names them. -#}
{% macro log_columns(declared) %}
    {% set types = {"log_table": "text"} %}
    {% for column in (declared.values() | join(",")).split(",") %}
        {% set name, type = column.split() %}
        {% do types.setdefault(name.rstrip("*"), "text" if type.isdigit() else type) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{#- Creates what is missing of a log and of its tables' views. `found` is as `stored_columns` gives it. -#}
{% macro make_log(place, log, declared, found) %}
    {% set h, definitions = dq.history_prefix(place), dq.lacking_definitions(declared, found.get(log, [])) %}
    {% if log in found %}
        {% do dq.add_log_columns(h ~ log, definitions) %}
    {% else %}
        {% do dq.create_history_schema(place) %}
        {% do dq.run_statement(
            "create table if not exists " ~ h ~ log ~ " (" ~ definitions | join(", ") ~ ")" ~ dq.dialect().log_options
        ) %}
    {% endif %}
    {% for table, columns in declared.items() %}
        {% if dq.declared_columns(columns) | rejectattr("name", "in", found.get(table, [])) | list %}
            {% do dq.replace_view(place, table, dq.rows_in_log(h ~ log, table, columns), table in found) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{#- "name type" for each column of a log that is not `present`. -#}
{% macro lacking_definitions(declared, present) %}
    {% set definitions = [] %}
    {% for name, type in dq.log_columns(declared).items() if name not in present %}
        {% do definitions.append(name ~ " " ~ dq.dialect().types.get(type, type)) %}
    {% endfor %}
    {{ return(definitions) }}
{% endmacro %}

{#- Another writer may be adding the same columns. Where no lock keeps it out, the runner looks again after a failure;
    a macro under dbt cannot outlive one. -#}
{% macro add_log_columns(log, definitions) %}
    {% set clause, joint = dq.dialect().add_columns %}
    {% for added in definitions | batch(1000 if joint else 1) %}
        {% set statement = "alter table " ~ log ~ " " ~ clause % added | join(joint or "") %}
        {% if dq_try is not defined or dq.dialect().lock_log %}
            {% do dq.run_statement(statement) %}
        {% elif "error" in dq_try(dq.tried_statement, statement, none) %}
            {% set present = dq.describe("select * from " ~ log) | map(attribute="name") | map("lower") | list %}
            {% do dq.run_statement(statement) if added[-1].split()[0] not in present else none %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{#- `run_statement` in the form that the runner's `dq_try` calls. -#}
{% macro tried_statement(statement, timeout) %}
    {% do dq.run_statement(statement) %}
    {{ return({}) }}
{% endmacro %}

{% macro rows_in_log(log, table, columns) %}
    {{ return(
        "select " ~ dq.declared_columns(columns) | join(", ", attribute="name") ~ " from " ~ log
        ~ " where log_table = '" ~ table ~ "'"
    ) }}
{% endmacro %}

{#- Writes {table: rows} as one. Rows that do not fit into one statement go in under a name that no view shows, and then
    one update gives all of them their tables' names. -#}
{% macro write_log(log, declared, tables) %}
    {% set used, texts = {}, [] %}
    {% for table, rows in tables.items() if rows %}
        {% do used.update({table: declared[table]}) %}
    {% endfor %}
    {% if not used %}
        {{ return(none) }}
    {% endif %}
    {% set types = dq.log_columns(used) %}
    {% for table in used %}
        {% set own = dq.log_columns({table: used[table]}) %}
        {% for row in tables[table] %}
            {% do texts.append(dq.log_row(dict(row, log_table=table), own, types)) %}
        {% endfor %}
    {% endfor %}
    {% set batches = dq.within_statement_size(texts) %}
    {% set stage = "staged " ~ dq.utc_now() ~ " " ~ local_md5(texts[0] ~ texts[-1])[:8] ~ " "
        if batches | length > 1 else "" %}
    {% for batch in batches %}
        {% do dq.run_statement(
            "insert into " ~ log ~ " (" ~ types | join(", ") ~ ") " ~ dq.log_rows(batch, types, stage)
        ) %}
    {% endfor %}
    {% if stage %}
        {% do dq.run_statement(
            "update " ~ log ~ " set log_table = replace(log_table, '" ~ stage
            ~ "', '') where log_table like '" ~ stage ~ "%'"
        ) %}
    {% endif %}
{% endmacro %}

{#- A row with a cell for each of `types`, of which only its `own` are filled. It is a list of literals or, for a
    dialect with `json_rows`, a JSON array. No engine stores the character NUL in text. -#}
{% macro log_row(row, own, types) %}
    {% set sql = dq.dialect() %}
    {% set cells = dict.fromkeys(types, none if sql.json_rows else "null") %}
    {% for name, value in row.items() if value is not none and name in own %}
        {% set type = own[name] %}
        {% set text = dq.utc_text(value) if type == "timestamp" else tojson(value | float) if type == "double"
            else value | int | string if type == "bigint" else ("true" if value else "false") if type == "boolean"
            else (value | string).replace("\x00", "") %}
        {#- Redshift's longest text has 65,535 bytes, and a character has up to four. -#}
        {% set text = text[:16000] ~ " [shortened]" if text.encode("utf-8", "replace") | length > 65000 else text %}
        {% do cells.update({
            name: text if sql.json_rows or type in ("bigint", "boolean")
                else sql.moment % text if type == "timestamp"
                else sql.as_double % dq.literal(text) if type == "double" else dq.literal(text),
        }) %}
    {% endfor %}
    {{ return(tojson(cells.values() | list) if sql.json_rows else cells.values() | join(", ")) }}
{% endmacro %}

{#- The query or the VALUES for rows that `log_row` made, with `stage` before each one's first cell. -#}
{% macro log_rows(rows, types, stage) %}
    {% set sql, cells = dq.dialect(), [] %}
    {% set start = dq.literal(stage) ~ " || " if stage else "" %}
    {% if not sql.json_rows %}
        {{ return("values\n(" ~ start ~ rows | join("),\n(" ~ start) ~ ")") }}
    {% endif %}
    {% for type in types.values() %}
        {% do cells.append("cast(" ~ sql.json_cell % loop.index0 ~ " as " ~ sql.types.get(type, type) ~ ")") %}
    {% endfor %}
    {{ return(
        "select " ~ start ~ cells | join(", ") ~ " from " ~ sql.json_rows % dq.literal("[" ~ rows | join(",") ~ "]")
    ) }}
{% endmacro %}

{#- BigQuery, Snowflake and Trino take statements of up to a megabyte. This leaves room for each text's stage. -#}
{% macro within_statement_size(texts) %}
    {% set batches, size = [], namespace(bytes=0) %}
    {% for text in texts %}
        {% set bytes = (dq.literal(text) if dq.dialect().json_rows else text).encode("utf-8", "replace") | length
            + 60 %}
        {% if not batches or size.bytes + bytes > 900000 %}
            {% do batches.append([]) %}
            {% set size.bytes = 0 %}
        {% endif %}
        {% do batches[-1].append(text) %}
        {% set size.bytes = size.bytes + bytes %}
    {% endfor %}
    {{ return(batches) }}
{% endmacro %}
