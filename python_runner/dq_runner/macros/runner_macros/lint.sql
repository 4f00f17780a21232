{#- What would keep an entry from running on a table whose columns are its fields, all of this SQL type. -#}
{% macro problems_on_stand_in(entry, type) %}
    {% set rule, items = dq.read_rules([entry])[0], [] %}
    {% for name in rule.fields | unique | list or ["any"] %}
        {% do items.append("cast(null as " ~ type ~ ") as " ~ dq.identifier(name)) %}
    {% endfor %}
    {{ return(dq.plan(dq.open_subject("(select " ~ items | join(", ") ~ ")", "rows"), rule).problems) }}
{% endmacro %}
