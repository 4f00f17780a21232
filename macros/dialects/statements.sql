{#- Every statement goes through one of these two. Neither opens a transaction of dbt's, nor pays for an agate table. -#}

{#- The rows of a statement, as lists or, with `as_mappings`, as {column: value}. -#}
{% macro statement_rows(statement, as_mappings=false) %}
    {% set cursor = dq.cursor(statement) %}
    {% if not as_mappings %}
        {{ return(cursor.fetchall()) }}
    {% endif %}
    {% set names, rows = cursor.description | map("first") | list, [] %}
    {% for row in cursor.fetchall() %}
        {% do rows.append(dict(zip(names, row))) %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}

{% macro run_statement(statement) %}
    {% do dq.cursor(statement) %}
{% endmacro %}

{#- For the two above, and for a dialect that needs the driver's description of a result. -#}
{% macro cursor(statement) %}
    {{ return(adapter.add_query(statement, auto_begin=false)[1]) }}
{% endmacro %}

{#- dbt's connection for the node that is running. -#}
{% macro node_connection() %}
    {{ return(adapter.add_query("select 1", auto_begin=false)[0]) }}
{% endmacro %}
