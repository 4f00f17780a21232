{#- Puts each table's status into its comment, as a last line that replaces the one before. The rest of the comment
    is kept. Takes [{table, status, score, measured_at}], where `table` is a quoted name. -#}
{% macro publish_statuses(statuses) %}
    {% call dq.history_transaction() %}
        {% for status in statuses if status.table and dq.name_parts(status.table) %}
            {% for comment, statement in dq.table_comment(status.table) %}
                {% set kept = modules.re.sub("(^|\\n)dq: \\w+, [^\\n]* UTC$", "", comment or "") %}
                {% set line = "dq: " ~ status.status
                    ~ ", " ~ ("" if status.score is none else "score " ~ dq.show_number(status.score) ~ ", ")
                    ~ (status.skipped ~ " skipped, " if status.get("skipped") else "")
                    ~ dq.utc_text(status.measured_at)[:16] ~ " UTC" %}
                {% do dq.run_statement(
                    statement[0] ~ dq.literal(kept ~ "\n" ~ line if kept else line) ~ statement[1]
                ) %}
            {% endfor %}
        {% endfor %}
    {% endcall %}
{% endmacro %}

{#- How the tables of a report's subjects stand, over all of their rules and not only those of that run. A table on
    which no rule fails and which is not trusted has its trust in place of its status. -#}
{% macro latest_statuses(place, report) %}
    {% set subjects, statuses = {}, [] %}
    {% for subject in dq.keyed_subjects(place, report) if subject.is_measured and subject.table_key %}
        {% do subjects.update({subject.table_key: subject}) %}
    {% endfor %}
    {% set query -%}
        select * from {{ dq.history_prefix(place) }}quality_table_status
        where environment = {{ dq.literal(report.environment) }} and table_key {{ dq.one_of(subjects) }}
    {%- endset %}
    {% for row in dq.query_rows(query) %}
        {% do statuses.append(dict(
            row, subject_key=subjects[row.table_key].key, table=subjects[row.table_key].table,
            status=row.trust if row.trust in ("partial", "stale") else row.status, measured_at=row.last_run_at,
        )) %}
    {% endfor %}
    {{ return(statuses) }}
{% endmacro %}
