{#- What an engine can say of a physical table. A `location` is {server, database, schema, table}, and holds no
    secret. -#}

{#- The location of the table with these name parts, or none for a query that is no table. -#}
{% macro table_location(parts) %}
    {% if not parts or parts[-1].startswith("__dbt__cte__") %}
        {{ return(none) }}
    {% endif %}
    {{ return(adapter.dispatch("table_location", "dq")(parts)) }}
{% endmacro %}

{#- An engine that cannot say which it is goes by the connection's host or account, and is sent no statement. -#}
{% macro default__table_location(parts) %}
    {% set own = dq.connection_target() %}
    {% set database, schema, table = ([none, none] + parts | list)[-3:] %}
    {{ return({
        "server": (own.get("account") or own.get("host") or "") | lower,
        "database": (database or own.get("database") or "") | lower,
        "schema": (schema or own.get("schema") or "") | lower,
        "table": table | lower,
    }) }}
{% endmacro %}

{#- dbt's `target`, or what the runner gives in its place. -#}
{% macro connection_target() %}
    {{ return(dq_target if dq_target is defined else target) }}
{% endmacro %}

{#- The rows of a query about the database itself, which is sent only once. -#}
{% macro remembered_rows(query) %}
    {% set known = dq.memory().setdefault("remembered", {}) %}
    {% do known.update({query: dq.statement_rows(query)}) if query not in known else none %}
    {{ return(known[query]) }}
{% endmacro %}

{#- A text that changes when a table is built anew, and on some engines with its rows; none if the engine has no such
    thing for it. -#}
{% macro table_version(subject) %}
    {{ return(none if subject.error or not subject.parts else adapter.dispatch("table_version", "dq")(subject)) }}
{% endmacro %}

{#- The version of a table that has just been written. It differs from every earlier one, and says nothing of later
    ones. -#}
{% macro unsettled_version() %}
    {{ return("unsettled") }}
{% endmacro %}

{% macro default__table_version(subject) %}
    {{ return(none) }}
{% endmacro %}
