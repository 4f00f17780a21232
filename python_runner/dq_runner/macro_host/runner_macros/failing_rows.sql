{#- The first rows of a result's `failed_rows_sql`, as {columns, rows} with each value as text, or {error}. -#}
{% macro first_rows(query, limit, timeout) %}
    {% set query = "select * from (\n" ~ query ~ "\n) as dq_failing" %}
    {% set names, items = dq.describe(query) | map(attribute="name") | list, [] %}
    {% for name in names %}
        {% do items.append("substr(" ~ dq.dialect().as_text % dq.identifier(name) ~ ", 1, 500) as dq_" ~ loop.index) %}
    {% endfor %}
    {% set answer = dq.attempt({"prefix": ""}, "select " ~ items | join(", ") ~ " from (" ~ query ~ dq.limit(limit | int) ~ ") as dq_first", timeout) %}
    {{ return(dict(answer, columns=names)) }}
{% endmacro %}
