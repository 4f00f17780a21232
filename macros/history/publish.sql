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

{#- The latest status of a report's subjects, over all of their rules and not only those of that run. -#}
{% macro latest_statuses(place, report) %}
    {% set tables, statuses = {}, [] %}
    {% for subject in report.subjects %}
        {% do tables.update({subject.key: subject.table}) %}
    {% endfor %}
    {% set query -%}
        select * from {{ dq.history_prefix(place) }}quality_subject_status
        where environment = {{ dq.literal(report.environment) }} and subject_key {{ dq.one_of(tables) }}
    {%- endset %}
    {% for row in dq.query_rows(query) %}
        {% do statuses.append(dict(row, table=tables[row.subject_key])) %}
    {% endfor %}
    {{ return(statuses) }}
{% endmacro %}
