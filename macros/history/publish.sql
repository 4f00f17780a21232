{#- Puts each table's status into its comment, as a last line that replaces the one before. The rest of the comment
    is kept. Takes [{table, status, score, measured_at}], where `table` is a quoted name. -#}
{% macro publish_statuses(statuses) %}
    {% do dq.require_history_support() %}
    {% do dq.cursor(dq.dialect().begin_history) %}
    {% for status in statuses if status.table and dq.name_parts(status.table) %}
        {% set database, schema, table = ([none, none] + dq.name_parts(status.table))[-3:] %}
        {% for kind, comment in dq.cursor(dq.dialect().comment_of % {
            "name": dq.literal(status.table), "database": dq.literal(database), "schema": dq.literal(schema), "table": dq.literal(table),
        }).fetchall() %}
            {% set kept = modules.re.sub("(^|\\n)dq: \\w+, [^\\n]* UTC$", "", comment or "") %}
            {% set line = "dq: " ~ status.status ~ ", " ~ ("" if status.score is none else "score " ~ dq.show_number(status.score) ~ ", ")
                ~ dq.utc_text(status.measured_at)[:16] ~ " UTC" %}
            {% do dq.cursor("comment on " ~ kind ~ " " ~ status.table ~ " is " ~ dq.literal(kept ~ "\n" ~ line if kept else line)) %}
        {% endfor %}
    {% endfor %}
    {% do dq.cursor("commit") %}
{% endmacro %}

{#- The latest status of a report's subjects, over all of their rules and not only those of that run. -#}
{% macro latest_statuses(place, report) %}
    {% set tables, statuses = {}, [] %}
    {% for subject in report.subjects %}
        {% do tables.update({subject.key: subject.table}) %}
    {% endfor %}
    {% for row in dq.select_history(place, "quality_subject_status", {"environment": report.environment, "subject_key": tables | list}) %}
        {% do statuses.append(dict(row, table=tables[row.subject_key])) %}
    {% endfor %}
    {{ return(statuses) }}
{% endmacro %}
