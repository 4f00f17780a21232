{#- While the runner splits them, rows may carry columns that are not their own, whose names start with dq_carried_:
    their file, line and order, the spelling that a value had in its file, and their first run and time in a
    quarantine. -#}
{% macro carried_columns(subject) %}
    {% set names = [] %}
    {% for name in subject.columns if name.startswith("dq_carried_") %}
        {% do names.append(name) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}

{% macro data_columns(subject) %}
    {{ return(dq.own_columns(subject) | rejectattr("name", "in", dq.carried_columns(subject)) | list) }}
{% endmacro %}

{#- SQL for what a row carries, or else for `default`. -#}
{% macro carried(subject, what, default) %}
    {{ return(
        "coalesce(dq_carried_" ~ what ~ ", " ~ default ~ ")" if "dq_carried_" ~ what in subject.columns else default
    ) }}
{% endmacro %}

{#- SQL for a column: as the text that it had in its file if `texts`, which is {column: the one that carries that},
    lists it. -#}
{% macro as_written(subject, column, texts) %}
    {% if column.name not in texts %}
        {{ return(column.sql) }}
    {% endif %}
    {{ return(
        dq.carried(subject, texts[column.name].removeprefix("dq_carried_"), subject.dialect.as_text % column.sql)
    ) }}
{% endmacro %}

{% macro in_file_order(subject) %}
    {{ return("\norder by dq_carried_order" if "dq_carried_order" in subject.columns else "") }}
{% endmacro %}
