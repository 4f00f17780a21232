{#- The scratch schema of `dq-run check-engine`. A `place` is as for history. -#}

{#- It fails if the schema exists, which must not be dropped at the end. -#}
{% macro create_scratch_schema(place) %}
    {% do dq.run_and_commit("create schema " ~ dq.history_prefix(place)[:-1]) %}
{% endmacro %}

{% macro drop_scratch_schema(place) %}
    {% do dq.run_and_commit(dq.dialect().drop_schema % dq.history_prefix(place)[:-1]) %}
{% endmacro %}

{#- The table is made by plain types, as a user's would be, so that it has the database's usual collation. -#}
{% macro create_probe(place, rows) %}
    {% set sql, values, table = dq.dialect(), [], dq.history_prefix(place) ~ "dq_probe" %}
    {% for row in rows %}
        {% do values.append([
            "null" if row.id is none else row.id,
            "null" if row.word is none else dq.literal(row.word),
            row.amount or "null",
            row.ratio or "null",
            sql.moment % row.seen if row.seen else "null",
        ] | join(", ")) %}
    {% endfor %}
    {% do dq.run_and_commit(
        "create table " ~ table ~ " (id bigint, word " ~ sql.types.get("text", "text")
        ~ ", amount decimal(9, 2), ratio " ~ sql.types.get("double", "double") ~ ", seen " ~ sql.types.timestamp ~ ")"
    ) %}
    {% do dq.run_and_commit("insert into " ~ table ~ " values (" ~ values | join("), (") ~ ")") %}
{% endmacro %}

{% macro run_and_commit(statement) %}
    {% set begin = dq.dialect().begin_history %}
    {% for one in ([begin, statement, "commit"] if begin else [statement]) %}
        {% do dq.run_statement(one) %}
    {% endfor %}
{% endmacro %}
