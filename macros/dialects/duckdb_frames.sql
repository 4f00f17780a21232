{#- What differs where the runner has a program's frames behind DuckDB's views. They have no statistics, so the first
    rows tell which columns have few values. `dq_frame_rows` is {view: its number of rows}.
    A small frame is not worth that look. -#}
{% macro duckdb_frame_fragments() %}
    {% set large = [] %}
    {% for name, count in dq_frame_rows.items() if count >= 200000 %}
        {% do large.append("('" ~ name.replace("'", "''").replace("%", "%%") ~ "', " ~ count ~ ")") %}
    {% endfor %}
    {% set few_values -%}
        select name, kinds + 1 as kinds
        from (
            unpivot (select approx_count_distinct(columns([%(columns)s])) from (from %(table)s limit 100000))
            on columns(*) into name name value kinds
        )
        order by 2, 1
    {%- endset %}
    {{ return(dict(
        large_tables="select * from (values " ~ large | join(", ") ~ ") as dq_frames (name, size) where size >= %s",
        few_values=few_values if large else none,
    )) }}
{% endmacro %}
