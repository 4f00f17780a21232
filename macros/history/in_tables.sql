{#- History in tables of its own, on an engine with transactions. `history_store` lists the operations. -#}

{% macro inspect_tables(place) %}
    {% set columns = dq.stored_columns(place, "quality") %}
    {{ return({
        "columns": columns,
        "version": 0 if "quality_format" not in columns
            else dq.statement_rows("select max(version) from " ~ dq.history_prefix(place) ~ "quality_format")[0][0]
                or 0,
    }) }}
{% endmacro %}

{% macro is_stored_in_tables(place, table, run_id) %}
    {{ return(
        dq.statement_rows(
            "select 1 from " ~ dq.history_prefix(place) ~ table ~ " where quality_run_id = " ~ dq.literal(run_id)
        ) | length > 0
    ) }}
{% endmacro %}

{% macro append_to_tables(place, tables, key) %}
    {% for table, rows in tables.items() if rows %}
        {% do dq.insert_rows(dq.history_prefix(place) ~ table, dq.history_columns(table), rows) %}
    {% endfor %}
{% endmacro %}

{% macro delete_from_tables(place, tables, condition) %}
    {% for table in tables %}
        {% do dq.run_statement("delete from " ~ dq.history_prefix(place) ~ table ~ " where " ~ condition) %}
    {% endfor %}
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
        {% endif %}
    {% endfor %}
    {#- Without these, each acknowledgement and each question about one subject reads every result. -#}
    {% for version, statements in dq.dialect().history_indexes.items()
            if version > found.version or "quality_result" not in found.columns %}
        {% for statement in statements %}
            {% do dq.run_statement(statement % h) %}
        {% endfor %}
    {% endfor %}
    {#- In a database that is named like the schema, a view can name the tables beside it only by their bare names. -#}
    {% set within = "" if not place.database and h != dq.identifier(place.schema) ~ "." else h %}
    {% do dq.replace_history_views(place, found, within) %}
{% endmacro %}

{#- `columns` are as `declared_columns` gives them. -#}
{% macro create_table(name, columns) %}
    {% set statement -%}
        create table {{ name }} (
            {{ columns | join(", ", attribute="definition") }},
            primary key ({{ columns | selectattr("is_key") | join(", ", attribute="name") }})
        )
    {%- endset %}
    {% do dq.run_statement(statement) %}
{% endmacro %}

{#- Appends rows, given as mappings, in statements of under a megabyte. They travel as one JSON literal, which spares a
    macro call for each value. Text that is too long for its column, or for any, ends in a mark that says so. -#}
{% macro insert_rows(table, columns, rows) %}
    {% set sql, cells = dq.dialect(), [] %}
    {% for column in columns %}
        {% set cell = sql.json_cell % loop.index0 %}
        {% do cells.append(
            dq.fitted(cell, column.length) if column.length else "cast(" ~ cell ~ " as " ~ column.type ~ ")"
        ) %}
    {% endfor %}
    {% set names = columns | map(attribute="name") | list %}
    {% for json in dq.json_chunks(rows, dict.fromkeys(names)) %}
        {% do dq.run_statement("insert into " ~ table ~ " (" ~ names | join(", ") ~ ") select "
            ~ cells | join(", ") ~ " from " ~ sql.json_rows % dq.literal(json)) %}
    {% endfor %}
{% endmacro %}

{#- SQL for a text cut to a length. The hash in the mark keeps long keys apart. -#}
{% macro fitted(text, length) %}
    {% set cut = dq.concatenated([
        "substr(" ~ text ~ ", 1, " ~ (length - 21) ~ ")", "' [shortened '", "substr(md5(" ~ text ~ "), 1, 8)", "']'",
    ]) %}
    {{ return(
        text if length < 64
        else "case when " ~ dq.dialect().length % text ~ " > " ~ length ~ " then " ~ cut ~ " else " ~ text ~ " end"
    ) }}
{% endmacro %}
