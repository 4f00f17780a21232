{#- The views of how things stand now. Each macro takes what goes before a table's name; models/views.yml documents them. -#}

{#- A rule is current until a run that had all of its subject's rules no longer has it. The two sides of a load may have
    different rules, so one that is broken on either side takes a run of the same side. A run in a dbt project may have had all
    the tests of only some kinds, which it then names in `rule_keys`: see `gather_subjects`. -#}
{% macro quality_rule_status(h) %}
    {% set rule = "partition by environment, subject_key, rule_id, field_name" %}
    with ordered as (
        select environment, subject_key, rule_id, field_name, quality_run_id, result_seq, measured_at, status, last_run_at,
            row_number() over ({{ rule }} order by measured_at desc, case status when 'pass' then 1 else 0 end, result_seq) as position,
            lag(status) over ({{ rule }} order by measured_at, case status when 'pass' then 0 else 1 end, result_seq desc) as earlier_status
        from ({{ dq.telling_results(h) }}) as results
    ), rules as (
        select environment, subject_key, max(last_run_at) as last_run_at,
            max(case when position = 1 then quality_run_id end) as quality_run_id,
            max(case when position = 1 then result_seq end) as result_seq,
            max(case when position = 1 then earlier_status end) as previous_status,
            max(case when earlier_status is distinct from status then measured_at end) as status_since,
            max(case when status in ('fail', 'warn', 'error') and coalesce(earlier_status, 'pass') in ('pass', 'skip') then measured_at end) as broken_since,
            max(case when (status in ('fail', 'error')) <> coalesce(earlier_status in ('fail', 'error'), false) then measured_at end) as trust_changed_at
        from ordered
        group by environment, subject_key, rule_id, field_name
    ), complete as (
        select d.environment, s.subject_key, kinds.kind, max(d.started_at) as measured_at,
            max(case when p.lifecycle = 'PRE_UPDATE' then d.started_at end) as before_at,
            max(case when p.lifecycle = 'POST_UPDATE' then d.started_at end) as after_at
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        join {{ h }}quality_profile_subject as p on p.quality_run_id = s.quality_run_id and p.subject_key = s.subject_key
        cross join (select 'DBT_TEST' as kind union all select 'DBT_FRESHNESS' union all select 'dq') as kinds
        where s.has_all_rules or replace(s.rule_keys, kinds.kind || ':all', '') <> s.rule_keys
        group by d.environment, s.subject_key, kinds.kind
    )
    select rules.environment, rules.subject_key, r.rule_id, r.field_name, r.rule_type, r.severity, r.dimension, r.status,
        rules.status_since, rules.previous_status, case when r.status in ('fail', 'warn', 'error') then rules.broken_since end as broken_since,
        r.measured_at, r.scope, r.value, r.rows_evaluated, r.rows_failed, r.expected, r.message, r.failed_rows_sql, r.description,
        rules.trust_changed_at, r.excess, r.coverage, r.finding_keys, r.acknowledged, r.metric_key, r.quality_run_id
    from rules
    join {{ h }}quality_result as r on r.quality_run_id = rules.quality_run_id and r.result_seq = rules.result_seq
    join {{ h }}quality_profile_subject as p on p.quality_run_id = r.quality_run_id and p.subject_key = r.subject_key
    left join complete on complete.environment = rules.environment and complete.subject_key = rules.subject_key
        and complete.kind = case when r.rule_type in ('DBT_TEST', 'DBT_FRESHNESS') then r.rule_type else 'dq' end
    where rules.last_run_at >= coalesce(case
        when r.status in ('pass', 'skip') then complete.measured_at
        when p.lifecycle = 'PRE_UPDATE' then complete.before_at
        when p.lifecycle = 'POST_UPDATE' then complete.after_at
        else complete.measured_at end, rules.last_run_at)
{% endmacro %}

{% macro quality_subject_status(h) %}
    with subjects as (
        select environment, subject_key, {{ dq.tally_columns() }}, max(measured_at) as measured_at,
            min(case when status in ('fail', 'error') then trust_changed_at end) as failing_since, max(trust_changed_at) as mended_at,
            count({{ dq.passed_on_some_rows() }}) as on_some_rows
        from ({{ dq.quality_rule_status(h) }}) as rules
        group by environment, subject_key
    ), runs as (
        select environment, subject_key, measured_at,
            max(max(case when status in ('fail', 'error') then measured_at end)) over (partition by environment, subject_key) as last_failed_at
        from {{ h }}quality_result
        group by environment, subject_key, measured_at
    ), clean as (
        select environment, subject_key, min(measured_at) as since
        from runs
        where last_failed_at is null or measured_at > last_failed_at
        group by environment, subject_key
    )
    select s.environment, s.subject_key, s.status in ('pass', 'warn') as is_trusted,
        case when s.status in ('pass', 'warn') then greatest(clean.since, s.mended_at) else s.failing_since end as since,
        s.status, s.score, s.measured_at, s.rules, s.passed, s.warned, s.failed, s.errors, s.skipped, s.on_some_rows
    from subjects as s
    left join clean on clean.environment = s.environment and clean.subject_key = s.subject_key
{% endmacro %}

{% macro passed_on_some_rows() -%}
    case when status = 'pass' and (coverage <> 'whole' or scope <> 'whole') then 1 end
{%- endmacro %}

{#- Adds up a group of results as the report does: the worst status, and the percentage of rules that passed. -#}
{% macro tally_columns() %}
    case max(case status when 'error' then 4 when 'fail' then 3 when 'warn' then 2 when 'pass' then 1 else 0 end)
        when 4 then 'error' when 3 then 'fail' when 2 then 'warn' when 1 then 'pass' else 'skip' end as status,
    {{ dq.dialect().as_double % "round(100.0 * count(case when status = 'pass' then 1 end) / nullif(count(case when status <> 'skip' then 1 end), 0), 2)" }} as score,
    count(*) as rules
    {%- for status, name in (("pass", "passed"), ("warn", "warned"), ("fail", "failed"), ("error", "errors"), ("skip", "skipped")) %},
    count(case when status = '{{ status }}' then 1 end) as {{ name }}
    {%- endfor %}
{% endmacro %}

{% macro same_rule(first, second) -%}
    {{ first }}.environment = {{ second }}.environment and {{ first }}.subject_key = {{ second }}.subject_key
        and {{ first }}.rule_id = {{ second }}.rule_id and coalesce({{ first }}.field_name, '') = coalesce({{ second }}.field_name, '')
{%- endmacro %}

{#- An acknowledgement holds until it is revoked or expires, or its rule passes: a recurrence is a new problem. -#}
{% macro quality_acknowledgements(h) %}
    select environment, subject_key, rule_id, field_name, comment, decided_by as acknowledged_by, decided_at as acknowledged_at,
        expires_at, severity, excess, coverage, finding_keys, quality_run_id
    from (
        select *, row_number() over (partition by environment, subject_key, rule_id, field_name order by decided_at desc) as position
        from {{ h }}quality_decision
        where kind in ('ack', 'revoke')
    ) as d
    where position = 1 and kind = 'ack' and not {{ dq.has_recovered(h, "d") }}
      and (expires_at is null or expires_at > {{ dq.dialect().in_utc % "current_timestamp" }})
{% endmacro %}

{% macro quality_open_findings(h) %}
    select s.environment, s.subject_key, s.rule_id, s.field_name, s.rule_type, s.severity, s.dimension, s.status,
        s.broken_since as first_seen, s.measured_at as last_seen, s.rows_failed, s.message, s.failed_rows_sql,
        a.comment is not null as is_acknowledged, a.comment, a.acknowledged_by, a.expires_at, s.quality_run_id
    from ({{ dq.quality_rule_status(h) }}) as s
    left join ({{ dq.quality_acknowledgements(h) }}) as a on {{ dq.same_rule("a", "s") }}
        and (s.acknowledged or s.quality_run_id = a.quality_run_id)
    where s.status in ('fail', 'warn', 'error')
{% endmacro %}
