{#- A table, ready to be measured: see `blank_subject`. The statements that ask for its columns read no row, and
    have `needed` as their filter, which is as `needed_rows` gives it. If that is at fault, its rules will say so. -#}
{% macro open_subject(source, name, prefix="", needed=none) %}
    {% set subject = dq.blank_subject() %}
    {% do subject.update(source=source, name=name, alias=dq.identifier(name), prefix=prefix, dialect=dq.dialect()) %}
    {% do subject.update({"from": source ~ " as " ~ subject.alias}) %}
    {% do subject.update(needed=needed) %}
    {% set query = "select * from " ~ dq.probed(subject) %}
    {% set probe = dq.attempt(subject, "select 1 as n from " ~ dq.probed(subject) ~ dq.limit(0)) %}
    {% if needed and probe.cause in ("statement", "data") %}
        {{ return(dq.open_subject(source, name, prefix)) }}
    {% elif "error" in probe %}
        {% do subject.update(error=probe.error, cause=probe.cause) %}
    {% else %}
        {% for column in dq.describe(prefix ~ query) %}
            {% do column.update(sql=dq.identifier(column.name), nested=false) %}
            {% do subject.columns.update({column.name: column}) %}
        {% endfor %}
        {% if subject.dialect.alias_hides_column and name | lower in subject.columns | map("lower") %}
            {% do subject.update({"alias": "dq_table", "from": source ~ " as dq_table"}) %}
        {% endif %}
        {% do subject.update(uncast=dq.file_cast_errors(subject)) if "dq_place" in subject.columns else none %}
    {% endif %}
    {{ return(subject) }}
{% endmacro %}

{#- What follows `from` in a statement that is to read none of a subject's rows. -#}
{% macro probed(subject) %}
    {{ return(subject["from"] ~ " where " ~ (subject.needed or "false")) }}
{% endmacro %}

{#- The table with these name parts: as they are written or, if there is none, as unquoted names would be read. -#}
{% macro open_table(parts, prefix="", needed=none) %}
    {% set tried = [] %}
    {% set folded = parts | map(dq.dialect().fold) | list %}
    {% for spelling in [parts] + ([folded] if folded != parts else []) %}
        {% if tried and (tried[0].cause != "statement" or "permission denied" in tried[0].error) %}
            {% break %}
        {% endif %}
        {% set quoted = [] %}
        {% set spelling = dq.unambiguous_name(spelling) %}
        {% for part in spelling %}
            {% do quoted.append(dq.identifier(part)) %}
        {% endfor %}
        {% set subject = dq.open_subject(quoted | join("."), spelling[-1], prefix, needed) %}
        {% do subject.update(parts=spelling) %}
        {% if not subject.error %}
            {{ return(dq.with_invisible_columns(subject) if subject.dialect.invisible_columns else subject) }}
        {% endif %}
        {% do tried.append(subject) %}
    {% endfor %}
    {% do tried[0].update(error="The table " ~ parts | join(".") ~ " cannot be read: " ~ tried[0].error ~ "."
        ~ (" Check its name, the connection and your rights." if tried[0].cause == "statement" else "")) %}
    {{ return(tried[0]) }}
{% endmacro %}

{#- A table may have columns that `select *` leaves out. They are data like the others. -#}
{% macro with_invisible_columns(table) %}
    {% set place = {
        "schema": dq.literal(table.parts[-2]) if table.parts | length > 1 else "null",
        "table": dq.literal(table.parts[-1]),
    } %}
    {% set names = dq.statement_rows(dq.fill(table.dialect.invisible_columns, place)) | map(attribute=0) | list %}
    {% set items = [] %}
    {% for name in table.columns | list + names if names %}
        {% do items.append(dq.identifier(name)) %}
    {% endfor %}
    {{ return(
        dq.derived(
            table, "select " ~ items | join(", ") ~ " from " ~ table["from"], "Its invisible columns cannot be read",
        )
        if names else table
    ) }}
{% endmacro %}

{#- `name`, made unlike the subject's own name and those of its columns. It is for an alias that stands beside them. -#}
{% macro unused_name(subject, name) %}
    {% set taken = subject.columns | map("lower") | select("ge", name) | list + [subject.name | lower] %}
    {% for length in range(taken | length + 1) if name ~ "_" * length not in taken %}
        {{ return(name ~ "_" * length) }}
    {% endfor %}
{% endmacro %}

{#- The quoted name of the table behind a subject; none for an ephemeral model. -#}
{% macro table_name(subject) %}
    {% set quoted = [] %}
    {% for part in subject.parts or [] if not part.startswith("__dbt__cte__") %}
        {% do quoted.append(dq.identifier(part)) %}
    {% endfor %}
    {{ return(quoted | join(".") or none) }}
{% endmacro %}

{#- The parts of a dotted name, each quoted or bare; none if the text is something else. A bare part is in the case
    that the engine reads it in. -#}
{% macro name_parts(text) %}
    {% set part = '"(?:[^"]|"")+"|`[^`]+`|[^\\s."`()]+' %}
    {% set text = text | string | trim %}
    {% if not dq.match_whole("(?:" ~ part ~ ")(?:\\.(?:" ~ part ~ ")){0,2}", text) %}
        {{ return(none) }}
    {% endif %}
    {% set parts = [] %}
    {% for found in modules.re.findall(part, text) %}
        {% if found[0] in '"`' %}
            {% do parts.append(found[1:-1].replace('""', '"')) %}
        {% else %}
            {% set is_folded = dq.dialect().fold == "upper" and not found.startswith("__dbt__cte__") %}
            {% do parts.append(found | upper if is_folded else found) %}
        {% endif %}
    {% endfor %}
    {{ return(parts) }}
{% endmacro %}

{#- The table that a dbt relation, or its text, stands for. Under `dbt build --empty` that text is a subquery. -#}
{% macro open_relation(relation, name, prefix="", schema=[], needed=none) %}
    {% set parts = dq.name_parts(relation) %}
    {% if parts %}
        {% set is_alone = parts | length == 1 and not parts[0].startswith("__dbt__cte__") %}
        {{ return(dq.open_table(schema + parts if is_alone else parts, prefix, needed)) }}
    {% endif %}
    {% set subject = dq.open_subject("(select * from " ~ relation ~ ")", name, prefix, needed) %}
    {% if subject.error %}
        {% do subject.update(error="The table " ~ name ~ " cannot be read: " ~ subject.error ~ ".") %}
    {% endif %}
    {{ return(subject) }}
{% endmacro %}

{#- The rows that meet a filter. A row of a file stays if the filter is unknown on it and something in it was not
    read. -#}
{% macro narrowed(table, where) %}
    {% if table.error or not where %}
        {{ return(table) }}
    {% endif %}
    {% set check = dq.blank_rule() %}
    {% set condition = dq.condition(table, check, where, "where") %}
    {% set condition = "coalesce(" ~ condition ~ ", dq_place is not null)" if table.uncast else condition %}
    {% if check.problems %}
        {{ return(dict(table, error=check.problems | join(" "))) }}
    {% endif %}
    {% set subject = dq.open_subject("(" ~ dq.rows_where(table, condition) ~ ")", table.name, table.prefix) %}
    {% do subject.update(parts=table.parts, table=table, table_filter=condition) %}
    {% if subject.error %}
        {% do subject.update(error="The row filter cannot be applied: " ~ subject.error ~ ". Correct it.") %}
    {% endif %}
    {{ return(subject) }}
{% endmacro %}
