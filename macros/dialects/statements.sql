{#- Every statement goes through one of these two. Neither opens a transaction of dbt's. Nor do they pay for an agate
    table, except where dbt shows no cursor. -#}

{#- The rows of a statement, as lists or, with `as_mappings`, as {column: value}. -#}
{% macro statement_rows(statement, as_mappings=false) %}
    {% if dq.is_dbt_2() or not dq.dialect().has_cursor %}
        {% set table, rows = adapter.execute(statement, auto_begin=false, fetch=true)[1], [] %}
        {% for row in table.rows %}
            {% do rows.append(dict(zip(table.column_names, row)) if as_mappings else row | list) %}
        {% endfor %}
        {{ return(rows) }}
    {% endif %}
    {% set cursor = dq.cursor(statement) %}
    {% if not as_mappings %}
        {{ return(cursor.fetchall()) }}
    {% endif %}
    {% set names, rows = [], [] %}
    {% for column in cursor.description %}
        {% do names.append(dq.as_written_plainly(column[0])) %}
    {% endfor %}
    {% for row in cursor.fetchall() %}
        {% do rows.append(dict(zip(names, row))) %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}

{% macro run_statement(statement) %}
    {% if not dq.is_dbt_2() and dq.dialect().has_cursor %}
        {% do dq.cursor(statement) %}
    {% elif dq.memory().get("held") %}
        {% do dq.memory().held.append(statement) %}
    {% else %}
        {% do adapter.execute(statement, auto_begin=false) %}
    {% endif %}
{% endmacro %}

{#- dbt 2 gives each call a connection of its own. So the statements of a transaction are held back, and sent as
    one. -#}
{% macro hold_statements(begin) %}
    {% do dq.memory().update(held=[begin]) %}
{% endmacro %}

{% macro send_held_statements(keep_holding=false) %}
    {% set held = dq.memory().get("held") %}
    {% if held %}
        {% do dq.memory().update(held=[held[0]] if keep_holding else none) %}
        {% do adapter.execute(held | join("\n;\n") ~ "\n;\ncommit", auto_begin=false) if held | length > 1 else none %}
    {% endif %}
{% endmacro %}

{#- For the two above, and for a dialect that needs the driver's description of a result. -#}
{% macro cursor(statement) %}
    {% if dq.is_dbt_2() %}
        {% do exceptions.raise_compiler_error("Under dbt 2, dq's tests run only on DuckDB. On " ~ adapter.type()
            ~ ", run them with `dq-run test`, which measures them itself, or with dbt 1.") %}
    {% endif %}
    {{ return(adapter.add_query(dq.dialect().first_line ~ statement, auto_begin=false)[1]) }}
{% endmacro %}

{#- dbt's connection for the node that is running. -#}
{% macro node_connection() %}
    {{ return(adapter.add_query("select 1", auto_begin=false)[0]) }}
{% endmacro %}
