{#- The first rows of a result's `failed_rows_sql`, as {columns, rows} with each value as text, or {error}. `hidden` has
    patterns for the columns that are not shown. A query that names such a column may give it under any name, so it then
    shows none, unless it gives the rows of a table as they are. -#}
{% macro first_rows(query, limit, timeout, hidden, longest=500) %}
    {% set words = modules.re.findall("\\w+", query) + modules.re.findall('["`]([^"`]+)["`]', query) %}
    {% set is_whole_table = modules.re.match("select \\* from [^\\s(]+ as \\S+ where ", query) %}
    {% set is_all_hidden = dq.names_matching(words | unique | list, hidden) and not is_whole_table %}
    {% set query = "select * from (\n" ~ query ~ "\n) as dq_failing" %}
    {% set columns, items = dq.describe(query), [] %}
    {% set names = columns | map(attribute="name") | list %}
    {% for name in names %}
        {% set column = dict(columns[loop.index0], sql=dq.identifier(name)) %}
        {% set may_hold_a_row = not is_whole_table and column.kind in ("json", "other") %}
        {% set is_unread = hidden and (name.startswith(("dq_misfit:", "dq_written:")) or may_hold_a_row) %}
        {% do items.append(
            (
                dq.literal(dq.hidden_mark()) if is_all_hidden or is_unread or dq.names_matching([name], hidden)
                else "substring(" ~ dq.as_text({"dialect": dq.dialect()}, column) ~ ", 1, " ~ longest ~ ")"
            ) ~ " as dq_" ~ loop.index
        ) %}
    {% endfor %}
    {% set answer = dq.attempt(
        {"prefix": ""},
        "select " ~ items | join(", ") ~ " from (" ~ query ~ dq.limit(limit | int) ~ ") as dq_first",
        timeout,
    ) %}
    {{ return(dict(answer, columns=names)) }}
{% endmacro %}

{#- How many rows that query gives, or none if they cannot be counted in time. -#}
{% macro count_rows(query, timeout) %}
    {% set counting = "select count(*) as n from (\n" ~ query ~ "\n) as dq_failing" %}
    {% set answer = dq.attempt({"prefix": ""}, counting, timeout) %}
    {{ return(answer.rows[0][0] | int if answer.get("rows") else none) }}
{% endmacro %}
