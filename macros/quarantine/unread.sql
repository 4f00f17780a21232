{#- SQL for a JSON object of the texts that did not fit their columns, or null if all did. The key "*" stands for
    a row that was malformed as a whole. -#}
{% macro unread_values(subject) %}
    {% set sql, members = subject.dialect, [] %}
    {% for name, (field, type) in (subject.uncast or {}).items() if type and type != "repeat" %}
        {% set column = dq.identifier(name) %}
        {% do members.append("substr(" ~ column ~ ", 2, length(" ~ column ~ ") - 2)" if type == "earlier" else
            "case when " ~ column ~ " is not null then " ~ dq.literal(tojson(field or "*") ~ ": ") ~ " || " ~ sql.as_text % (sql.as_json % column) ~ " end") %}
    {% endfor %}
    {% set listed = "concat_ws(', ', " ~ members | join(", ") ~ ")" if members | length > 1 else members | join %}
    {{ return("'{' || nullif(" ~ listed ~ ", '') || '}'" if members else dq.literal(none)) }}
{% endmacro %}

{#- Quarantined rows as they come back: without the quarantine's own columns. A null that stands for a text in
    `_dq_unread` is no repair, so such a row stays a cast error until it has a value or `_dq_unread` is emptied. A repeat
    stays too, until its reasons are emptied: the row that it repeats is not among these.
    With `carries`, a row's first run, time and origin go along with it. -#}
{% macro reopened(subject, carries=false) %}
    {% if subject.error or "_dq_quarantined_at" not in subject.columns %}
        {{ return(subject) }}
    {% endif %}
    {% set added = ["_dq_errors", "_dq_unread", "_dq_run_id", "_dq_quarantined_at", "_lakelogic_errors",
        "_lakelogic_categories", "quarantine_state", "quarantine_reprocessed", "_dq_source_file", "_dq_source_line", "_dq_load_id",
        "dq_carried_file", "dq_carried_line"] %}
    {% set columns = subject.columns.values() | rejectattr("name", "in", added) | list %}
    {% set items, unread = columns | map(attribute="sql") | list, subject.dialect.as_text % "_dq_unread" %}
    {% set tests = [dq.fill(subject.dialect.position, {"part": dq.literal('"*":'), "text": unread}) ~ " > 0"] %}
    {% for column in columns %}
        {% do tests.append(column.sql ~ " is null and " ~ dq.fill(subject.dialect.position, {"part": dq.literal(tojson(column.name) ~ ":"), "text": unread}) ~ " > 0") %}
    {% endfor %}
    {% for what, name, kind in (
        ("run", "_dq_run_id", none), ("time", "_dq_quarantined_at", "timestamp"), ("load", "_dq_load_id", none),
        ("file", "_dq_source_file", none), ("line", "_dq_source_line", "integer"),
    ) if carries and name in subject.columns and kind in (none, subject.columns[name].kind) %}
        {% do items.append((name if kind else subject.dialect.as_text % name) ~ " as dq_carried_" ~ what) %}
    {% endfor %}
    {% set uncast = {"dq_unread": (none, "earlier")} if "_dq_unread" in subject.columns else {} %}
    {% do items.append("case when " ~ tests | join(" or ") ~ " then " ~ unread ~ " end as dq_unread") if uncast else none %}
    {% for name in (["_dq_errors", "_lakelogic_errors"] | select("in", subject.columns) | list)[:1] %}
        {% set place = dq.fill(subject.dialect.position, {"part": dq.literal(dq.repeat_words()), "text": dq.as_text(subject, subject.columns[name])}) %}
        {% do items.append("case when " ~ place ~ " > 0 then 1 end as dq_repeat") %}
        {% do uncast.update(dq_repeat=(none, "repeat")) %}
    {% endfor %}
    {% set rows = dq.derived(subject, "select " ~ items | join(", ") ~ " from " ~ subject["from"], "The quarantined rows cannot be read") %}
    {{ return(dict(rows, uncast=dict(rows.uncast or {}, **uncast)) if uncast else rows) }}
{% endmacro %}
