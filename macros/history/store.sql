{#- A `place` says where history is: {schema, database, environment, create}. This gives what goes before a table's name. -#}
{% macro history_prefix(place) %}
    {% set quoted = [] %}
    {% for part in dq.unambiguous_name(([place.database] if place.database else []) + [place.schema, none])[:-1] %}
        {% do quoted.append(dq.identifier(part) ~ ".") %}
    {% endfor %}
    {{ return(quoted | join) }}
{% endmacro %}

{% macro require_history_support() %}
    {% if not (dq.dialect().begin_history or dq.dialect().keeps_log) %}
        {% do exceptions.raise_compiler_error("dq keeps no history on " ~ adapter.type()
            ~ ". Run it with dq-run, and give --history a PostgreSQL or DuckDB database.") %}
    {% endif %}
{% endmacro %}

{#- What is there, as {columns: {table or view: its columns}, version}. Tables that Hop made alone are version 0. -#}
{% macro inspect_history(place) %}
    {% do dq.require_history_support() %}
    {% set in_log = dq.dialect().keeps_log %}
    {% set columns = dq.inspect_log(place) if in_log else dq.stored_columns(place, "quality") %}
    {% set version = 0 if "quality_format" not in columns
        else ([0] + dq.log_writes(place).values() | map("int") | list) | max if in_log
        else dq.statement_rows("select max(version) from " ~ dq.history_prefix(place) ~ "quality_format")[0][0] or 0 %}
    {% if version > dq.history_version() %}
        {% do exceptions.raise_compiler_error("The history in " ~ place.schema ~ " has format " ~ version
            ~ ", but this dq knows only up to " ~ dq.history_version() ~ ". Upgrade dq.") %}
    {% endif %}
    {{ return({"columns": columns, "version": version}) }}
{% endmacro %}

{#- {table or view: its columns} for those at the place whose names start with `prefix`. -#}
{% macro stored_columns(place, prefix) %}
    {% set columns = {} %}
    {% for table, column in dq.statement_rows(dq.stored_columns_query(place, prefix)) %}
        {% do columns.setdefault(table, []).append(column) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- Runs the caller's block in one transaction, with the history in its current format and other writers kept
    waiting. If anything fails or the process dies, the database rolls all of it back. A log has no transactions:
    there each `append_rows` is whole by itself. -#}
{% macro writing_history(place) %}
    {% do dq.begin_history() %}
    {% do dq.migrate_history(place, dq.inspect_history(place)) %}
    {% do dq.send_held_statements(keep_holding=true) %}
    {% do caller() %}
    {% do dq.commit_history() %}
{% endmacro %}

{% macro history_transaction() %}
    {% do dq.begin_history() %}
    {% do caller() %}
    {% do dq.commit_history() %}
{% endmacro %}

{% macro begin_history() %}
    {% do dq.require_history_support() %}
    {% if dq.dialect().begin_history %}
        {% do dq.hold_statements(dq.dialect().begin_history) if dq.is_dbt_2() else dq.run_statement(dq.dialect().begin_history) %}
    {% endif %}
{% endmacro %}

{% macro commit_history() %}
    {% if dq.dialect().begin_history %}
        {% do dq.send_held_statements() if dq.is_dbt_2() else dq.run_statement("commit") %}
    {% endif %}
{% endmacro %}

{#- Brings any older format, or none, up to this one. Formats only grow: missing tables and columns are added, and the
    views are made anew. When nothing is missing nothing is created, so a role that may only insert can write. -#}
{% macro migrate_history(place, found) %}
    {% set is_old = found.version < dq.history_version() %}
    {% set missing = dq.history_tables() | reject("in", found.columns) | list %}
    {% if (missing or is_old) and not place.create %}
        {% do exceptions.raise_compiler_error("The history in " ~ place.schema ~ (" lacks " ~ missing | join(", ") if missing
            else " has the older format " ~ found.version) ~ ", and creating it is turned off. Run once with it on, under a role that may.") %}
    {% endif %}
    {% if place.create %}
        {% do dq.create_log(place, found) if dq.dialect().keeps_log else dq.create_tables(place, found) %}
    {% endif %}
    {% if is_old %}
        {% set now = dq.utc_now() %}
        {% do dq.append_rows(place, {"quality_format": [{"version": dq.history_version(), "applied_at": now}]}, "quality_format " ~ now) %}
    {% endif %}
{% endmacro %}

{% macro create_history_schema(place) %}
    {% if not dq.statement_rows("select 1 from information_schema.schemata where schema_name = " ~ dq.literal(place.schema)
        ~ " and catalog_name = " ~ (dq.literal(place.database) if place.database else "current_database()")) %}
        {% do dq.run_statement("create schema if not exists " ~ dq.history_prefix(place)[:-1]) %}
    {% endif %}
{% endmacro %}

{#- `columns` are as `declared_columns` gives them. -#}
{% macro create_table(name, columns) %}
    {% do dq.run_statement("create table " ~ name ~ " (" ~ columns | join(", ", attribute="definition")
        ~ ", primary key (" ~ columns | selectattr("is_key") | join(", ", attribute="name") ~ "))") %}
{% endmacro %}

{% macro create_tables(place, found) %}
    {% set h, is_old = dq.history_prefix(place), found.version < dq.history_version() %}
    {% do dq.create_history_schema(place) if not found.columns else none %}
    {% for table in dq.history_tables() if table not in found.columns or is_old %}
        {% if table in found.columns %}
            {% for column in dq.history_columns(table) if column.name not in found.columns[table] %}
                {% do dq.run_statement("alter table " ~ h ~ table ~ " add column " ~ column.definition) %}
            {% endfor %}
        {% else %}
            {% do dq.create_table(h ~ table, dq.history_columns(table)) %}
            {% if table == "quality_result" and dq.dialect().history_index %}
                {#- Without it, each acknowledgement and each question about one subject reads every result. -#}
                {% do dq.run_statement(dq.dialect().history_index % (h ~ table)) %}
            {% endif %}
        {% endif %}
    {% endfor %}
    {#- In a database that is named like the schema, a view can name the tables beside it only by their bare names. -#}
    {% set within = "" if not place.database and h != dq.identifier(place.schema) ~ "." else h %}
    {% for view in dq.history_views() if is_old or view not in found.columns %}
        {% do dq.run_statement("create or replace view " ~ h ~ view ~ " as " ~ dq[view](within)) %}
    {% endfor %}
{% endmacro %}

{#- Adds {table: rows}. `key` tells this write from every other. -#}
{% macro append_rows(place, tables, key) %}
    {% if dq.dialect().keeps_log %}
        {{ return(dq.write_log(place, tables, key)) }}
    {% endif %}
    {% for table, rows in tables.items() if rows %}
        {% do dq.insert_rows(dq.history_prefix(place) ~ table, dq.history_columns(table), rows) %}
    {% endfor %}
{% endmacro %}

{#- Removes the rows that meet a condition, in which each of the tables is called `gone`. -#}
{% macro delete_rows(place, tables, condition) %}
    {% if dq.dialect().keeps_log %}
        {{ return(dq.delete_from_log(place, tables, condition)) }}
    {% endif %}
    {% for table in tables %}
        {% do dq.run_statement("delete from " ~ dq.history_prefix(place) ~ table ~ " as gone where " ~ condition) %}
    {% endfor %}
{% endmacro %}

{#- Appends rows, given as mappings, in statements of under a megabyte. They travel as one JSON literal, which spares a
    macro call for each value. Text that is too long for its column, or for any, ends in a mark that says so. -#}
{% macro insert_rows(table, columns, rows) %}
    {% set sql, cells = dq.dialect(), [] %}
    {% for column in columns %}
        {% set cell = sql.json_cell % loop.index0 %}
        {% do cells.append(dq.fitted(cell, column.length) if column.length else "cast(" ~ cell ~ " as " ~ column.type ~ ")") %}
    {% endfor %}
    {% set names = columns | map(attribute="name") | list %}
    {% for json in dq.json_chunks(rows, dict.fromkeys(names)) %}
        {% do dq.run_statement("insert into " ~ table ~ " (" ~ names | join(", ") ~ ") select "
            ~ cells | join(", ") ~ " from " ~ sql.json_rows % dq.literal(json)) %}
    {% endfor %}
{% endmacro %}

{#- Rows as JSON arrays of bounded size. Given `blank`, a row without values, each is a list in that order; else an object. -#}
{% macro json_chunks(rows, blank=none) %}
    {% set chunks, size = [], namespace(bytes=0) %}
    {% for row in rows %}
        {% set text = tojson((dict(blank, **row).values() | list)[:blank | length] if blank else row) %}
        {% if text | length > 50000 %}
            {% set cut = dict(blank or {}) %}
            {% for name, value in row.items() %}
                {% do cut.update({name: value[:20000] ~ " [shortened]" if value is string and value | length > 20000 else value}) %}
            {% endfor %}
            {% set text = tojson(cut.values() | list if blank else cut) %}
        {% endif %}
        {% if not chunks or size.bytes + text | length > 400000 %}
            {% do chunks.append([]) %}
            {% set size.bytes = 0 %}
        {% endif %}
        {% do chunks[-1].append(text) %}
        {% set size.bytes = size.bytes + text | length %}
    {% endfor %}
    {% set arrays = [] %}
    {% for chunk in chunks %}
        {#- No engine stores the character NUL in text. -#}
        {% do arrays.append(modules.re.sub("(\\\\\\\\)|\\\\u0000", "\\1", "[" ~ chunk | join(",") ~ "]")) %}
    {% endfor %}
    {{ return(arrays) }}
{% endmacro %}

{#- SQL for a text cut to a length. The hash in the mark keeps long keys apart. -#}
{% macro fitted(text, length) %}
    {% set cut = dq.concatenated(["substr(" ~ text ~ ", 1, " ~ (length - 21) ~ ")", "' [shortened '", "substr(md5(" ~ text ~ "), 1, 8)", "']'"]) %}
    {{ return(text if length < 64 else "case when " ~ dq.dialect().length % text ~ " > " ~ length ~ " then " ~ cut ~ " else " ~ text ~ " end") }}
{% endmacro %}

{#- A list or mapping as JSON of at most 4,000 characters. Items that do not fit make way for a mark. -#}
{% macro bounded_json(value) %}
    {% set kept, size = [], namespace(characters=40) %}
    {% for item in (value.items() if value is mapping else value) %}
        {% set size.characters = size.characters + tojson(item) | length + 2 %}
        {% if size.characters > 4000 %}
            {% do kept.append(("[shortened]", none) if value is mapping else "[shortened]") %}
            {% break %}
        {% endif %}
        {% do kept.append(item) %}
    {% endfor %}
    {{ return(tojson(dict(kept) if value is mapping else kept)) }}
{% endmacro %}

{#- History's timestamps are in UTC, without a zone. These give them as text, from now and from ISO 8601. -#}
{% macro utc_now() %}
    {{ return(dq.utc_text(modules.datetime.datetime.now(modules.pytz.utc))) }}
{% endmacro %}

{% macro utc_text(moment) %}
    {% set moment = modules.datetime.datetime.fromisoformat((moment | string).replace("Z", "+00:00")) %}
    {{ return((moment.astimezone(modules.pytz.utc) if moment.tzinfo else moment).strftime("%Y-%m-%d %H:%M:%S.%f")[:26]) }}
{% endmacro %}

{#- The rows of a query as mappings. -#}
{% macro query_rows(query) %}
    {{ return(dq.statement_rows(query, as_mappings=true)) }}
{% endmacro %}
