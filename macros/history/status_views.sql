{#- The views of how things stand now. Each macro takes what goes before a table's name; models/history.yml documents
    them. -#}

{% macro quality_table_status(h) %}
    with {{ dq.trust_queries(h, h) }} {{ dq.table_statuses() }}
{% endmacro %}

{% macro quality_subject_status(h) %}
    with {{ dq.trust_queries(h, h) }} {{ dq.subject_statuses() }}
{% endmacro %}

{% macro quality_rule_status(h) %}
    with {{ dq.standing_queries(h) }} {{ dq.rule_statuses() }}
{% endmacro %}

{% macro rule_statuses() %}
    select environment, subject_key, rule_id, field_name, rule_type, severity, dimension, status, status_since,
        {{ dq.dialect().as_text % "earlier_status" }} as previous_status,
        case when status in ('fail', 'warn', 'error') then broken_since end as broken_since,
        measured_at, scope, value, rows_evaluated, rows_failed, expected, message, failed_rows_sql, description,
        trust_changed_at, excess, coverage, finding_keys, acknowledged, metric_key, quality_run_id, last_run_at,
        nullif(series, '') as series, row_filter, {{ dq.evidence_columns() }}
    from dq_standing
    where stands_for_subject
{% endmacro %}

{% macro evidence_columns() -%}
    nullif(table_key, '') as table_key, nullif(rows_key, '') as rows_key,
    is_stand_in or coalesce(read_from, '') = 'other table' as is_stand_in
{%- endmacro %}

{% macro quality_open_findings(h) %}
    {{ dq.with_sound_rules(h) }}
    select environment, subject_key, rule_id, field_name, rule_type, severity, dimension, status,
        case when is_held_back then measured_at
            when status = 'error' or (series = '' and rows_key = '') then broken_since else first_seen
        end as first_seen,
        measured_at as last_seen, rows_failed, message, failed_rows_sql, comment is not null as is_acknowledged,
        comment, acknowledged_by, expires_at, quality_run_id, nullif(series, '') as series, row_filter, coverage,
        finding_keys, excess, metric_key, value, expected, scope, {{ dq.evidence_columns() }}, is_held_back
    from ({{ dq.current_results(h) }}) as r
    where {{ dq.is_open_finding("r") }}
{% endmacro %}

{#- SQL that is true for a row of `dq_standing` that is listed as a finding. A rule's error takes the place of its
    findings, and so does an unacknowledged finding on the whole table, but not in a named series. -#}
{% macro is_open_finding(r) -%}
    (({{ r }}.stands and {{ r }}.status = 'error') or ({{ r }}.is_listed and (
        {{ r }}.series <> '' or ({{ r }}.rule_status <> 'error'
            and (not {{ r }}.fails_as_a_whole or ({{ dq.is_of_whole_table(r ~ ".") }})))
    )))
{%- endmacro %}

{% macro quality_acknowledgements(h) %}
    select environment, subject_key, rule_id, field_name, comment, decided_by as acknowledged_by,
        decided_at as acknowledged_at, expires_at, severity, excess, coverage, finding_keys, quality_run_id,
        nullif(series, '') as series, table_key, rows_key
    from ({{ dq.without_later_pass(h, dq.last_acknowledgements(h), "decided_at") }}) as acks
{% endmacro %}
