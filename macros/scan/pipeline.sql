{#- A table as its first rules see it: after the pipeline's steps of stage 0, and cast to the declared types. -#}
{% macro open_pipeline(subject, pipeline) %}
    {% if not pipeline %}
        {{ return(subject) }}
    {% endif %}
    {% set steps = pipeline.steps | rejectattr("stage") | list %}
    {% set input = dq.without_misfits(subject) if steps and subject.uncast and not subject.error else subject %}
    {% set rows = dq.apply_steps(input, steps) %}
    {{ return(rows if rows.error else dict(dq.cast_text(rows, pipeline.types), set_aside=input.get("set_aside"))) }}
{% endmacro %}

{#- A query that takes the subject's place. -#}
{% macro derived(subject, query, on_error) %}
    {% set rows = dq.open_subject("(" ~ query ~ ")", subject.name, subject.prefix) %}
    {% do rows.update(parts=subject.parts, error=on_error ~ ": " ~ rows.error ~ "." if rows.error else none) %}
    {{ return(rows) }}
{% endmacro %}

{% macro apply_steps(subject, steps) %}
    {% set state = namespace(rows=subject) %}
    {% for step in steps if not state.rows.error %}
        {% set state.rows = dq.apply_step(state.rows, step) %}
    {% endfor %}
    {{ return(state.rows) }}
{% endmacro %}

{#- A step is {name, query, rename, drop, keep, error}. -#}
{% macro apply_step(subject, step) %}
    {% set failed = "The transformation " ~ step.name ~ " cannot be run" %}
    {% set check = dict(dq.blank_rule(), problems=[step.error] if step.error else []) %}
    {% set query = dq.user_sql(check, step.query.replace("${schemaTable}", subject.source), "sql").text if step.query else none %}
    {% set rows = dq.derived(subject, query, failed) if query and not check.problems else subject %}
    {% if rows.error %}
        {{ return(rows) }}
    {% endif %}
    {% set renamed, dropped, kept = {}, [], [] %}
    {% for names, found in ((step.drop, dropped), (step.keep, kept)) if not check.problems %}
        {% for name in names %}
            {% do found.append((dq.find_field(rows, name, check) or {}).get("name")) %}
        {% endfor %}
    {% endfor %}
    {% for old, new in step.rename.items() if not check.problems and (old | lower in rows.columns | map("lower") or new not in rows.columns) %}
        {% do renamed.update({(dq.find_field(rows, old, check) or {}).get("name"): new}) %}
    {% endfor %}
    {% if check.problems %}
        {{ return(dict(subject, error=failed ~ ": " ~ check.problems | join(" "))) }}
    {% elif not (renamed or dropped or kept) %}
        {{ return(rows) }}
    {% endif %}
    {#- A column that is replaced keeps its place and its spelling. -#}
    {% set selected = {} %}
    {% for name in kept or rows.columns if name not in dropped %}
        {% set new = renamed.get(name, name) %}
        {% set place = selected.setdefault(new | lower, {"name": new, "from": name}) %}
        {% do place.update({"from": name}) if name in renamed else none %}
    {% endfor %}
    {% set items = [] %}
    {% for place in selected.values() %}
        {% do items.append(dq.identifier(place["from"]) ~ " as " ~ dq.identifier(place.name)) %}
    {% endfor %}
    {{ return(dq.derived(rows, "select " ~ items | join(", ") ~ " from " ~ rows["from"], failed)) }}
{% endmacro %}

{#- Casts the text columns that are declared as something else. A value that does not fit becomes null and moves to
    a column of its own; `uncast` is {that column: (the field, its declared type)}. -#}
{% macro cast_text(subject, types) %}
    {% set leap = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)[-/]0?2[-/]29" %}
    {% set date = "([1-9][0-9]{3}[-/]((0?[1-9]|1[0-2])[-/](0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[0-2])[-/](29|30)|(0?[13578]|1[02])[-/]31)|" ~ leap ~ ")" %}
    {% set moment = date ~ "([T ]([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?)?" %}
    {% set casts = {
        "integer": ("[+-]?[0-9]{1,18}([.]0*)?", "cast(" ~ subject.dialect.as_decimal ~ " as bigint)"),
        "float": ("[+-]?([0-9]{1,99}([.][0-9]{0,99})?|[.][0-9]{1,99})(e[+-]?[0-9]{1,2})?", subject.dialect.as_double),
        "boolean": ("true|false|t|f|yes|no|y|n|1|0", "lower(%s) in ('true', 't', 'yes', 'y', '1')"),
        "date": (moment, "cast(upper(%s) as date)"),
        "timestamp": (moment, "cast(upper(%s) as " ~ subject.dialect.types.timestamp ~ ")"),
    } %}
    {% set declared = dict(zip(types | map("lower"), types.values())) %}
    {% set items, extra, uncast = [], [], {} %}
    {% for column in subject.columns.values() %}
        {% set type = declared.get(column.name | lower) if column.kind == "text" else none %}
        {% if type in casts %}
            {% set text, name = subject.dialect.trim % column.sql, dq.unused_name(subject, "dq_uncast_" ~ loop.index) %}
            {% set fits = dq.matches(text, casts[type][0], true, false) %}
            {% do items.append("case when " ~ fits ~ " then " ~ casts[type][1] % text ~ " end as " ~ column.sql) %}
            {% do extra.append("case when not " ~ fits ~ " then " ~ column.sql ~ " end as " ~ name) %}
            {% do uncast.update({name: (column.name, type)}) %}
        {% else %}
            {% do items.append(column.sql) %}
        {% endif %}
    {% endfor %}
    {% if not uncast %}
        {{ return(subject) }}
    {% endif %}
    {% set query = "select " ~ (items + extra) | join(", ") ~ " from " ~ subject["from"] %}
    {{ return(dict(dq.derived(subject, query, "The columns cannot be cast to their declared types"), uncast=dict(subject.uncast or {}, **uncast))) }}
{% endmacro %}
