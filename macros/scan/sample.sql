{#- About `percent` of a table's rows, the same ones in every query. The dialect's ways are tried in turn, since
    PostgreSQL samples no view. A sample that misses every row would pass every rule, so it is an error. A sample by
    a hash numbers equal rows, so that it takes them one by one. No filter gets past that, so it has a
    `where` of its own. -#}
{% macro open_sample(table, percent, seed=1) %}
    {% set tried = [] %}
    {% for way in table.dialect.samples or [] if not tried or tried[-1].error %}
        {% set rows = dq.fill(way, {
            "table": table["from"], "source": table.source, "alias": table.alias, "seed": seed | int,
            "percent": "%.6f" % percent, "columns": table.columns.values() | join(", ", attribute="sql"),
            "needed": table.needed or "true",
        }) %}
        {% set sample = dq.open_subject("(select * from " ~ rows ~ ")", table.name, needed=table.needed) %}
        {% do tried.append(dict(sample, parts=table.parts)) %}
    {% endfor %}
    {% if not tried or tried[-1].error %}
        {{ return(dict(
            table,
            error="The table " ~ table.name ~ " cannot be sampled: "
                ~ (tried[-1].error if tried else "dq cannot take a sample on this engine") ~ ".",
        )) }}
    {% endif %}
    {% set sample = tried[-1] %}
    {% if dq.first_row(sample, table.needed) == [] and dq.first_row(table, table.needed)
            and (not table.needed or dq.first_row(sample) == []) %}
        {% do sample.update(
            error="A sample of " ~ dq.show_number(percent) ~ "% holds none of the rows of " ~ table.name
                ~ ". Take a larger one."
        ) %}
    {% endif %}
    {{ return(sample) }}
{% endmacro %}

{#- A list with one row if the subject has any within the filter, or none if it cannot be read. -#}
{% macro first_row(subject, filter=none) %}
    {% set query = "select 1 as n from " ~ subject["from"] ~ dq.where_any([filter]) ~ dq.limit(1) %}
    {{ return(dq.attempt(subject, query).rows) }}
{% endmacro %}
