{#- The views of how things stand now. Each macro takes what goes before a table's name; models/history.yml documents
    them. -#}

{#- A rule is current until a run that had all of its subject's rules no longer has it. The two sides of a load may have
    different rules, so one that is broken on either side takes a run of the same side. A run in a dbt project may have
    had all the tests of only some kinds, which it then names in `rule_keys`: see `gather_subjects`.
    Retiring a subject ends all of its rules. A rule stands as its latest result has it, or its latest finding that is
    still open. A monitor has a result for a column only while that has a finding, so a run on some rows must not end a
    finding on the whole table. -#}
{% macro quality_rule_status(h) %}
    {% set rule = "partition by environment, subject_key, rule_id, field_name" %}
    {% set any_field = "partition by environment, subject_key, rule_id" %}
    {% set whole_at = "max(case when coverage = 'whole' and status <> 'error' then measured_at end)" %}
    with ordered as (
        select environment, subject_key, rule_id, field_name, quality_run_id, result_seq, measured_at, status, coverage,
            last_run_at,
            row_number() over ({{ rule }}
                order by case when ended_at > measured_at then 1 else 0 end, measured_at desc,
                case status when 'pass' then 1 else 0 end, result_seq) as position,
            lag(status) over ({{ rule }} order by measured_at, case status when 'pass' then 0 else 1 end,
                result_seq desc) as earlier_status
        from ({{ dq.telling_results(h) }}) as results
    ), rules as (
        select environment, subject_key, max(last_run_at) as last_run_at,
            max(max(last_run_at)) over ({{ any_field }}) as any_field_run_at,
            {{ whole_at }} as whole_at, max({{ whole_at }}) over ({{ any_field }}) as any_field_whole_at,
            max(case when position = 1 then quality_run_id end) as quality_run_id,
            max(case when position = 1 then result_seq end) as result_seq,
            max(case when position = 1 then earlier_status end) as previous_status,
            max(case when coalesce(earlier_status, '') <> status then measured_at end) as status_since,
            max(case when status in ('fail', 'warn', 'error') and coalesce(earlier_status, 'pass') in ('pass', 'skip')
                then measured_at end) as broken_since,
            max(case when (status in ('fail', 'error')) <> coalesce(earlier_status in ('fail', 'error'), false)
                then measured_at end) as trust_changed_at
        from ordered
        group by environment, subject_key, rule_id, field_name
    ), complete as (
        select d.environment, s.subject_key, kinds.kind, max(d.started_at) as measured_at,
            max(case when p.lifecycle = 'PRE_UPDATE' then d.started_at end) as before_at,
            max(case when p.lifecycle = 'POST_UPDATE' then d.started_at end) as after_at
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        join {{ h }}quality_profile_subject as p
            on p.quality_run_id = s.quality_run_id and p.subject_key = s.subject_key
        cross join (select 'DBT_TEST' as kind union all select 'DBT_FRESHNESS' union all select 'dq') as kinds
        where s.has_all_rules or replace(s.rule_keys, kinds.kind || ':all', '') <> s.rule_keys
        group by d.environment, s.subject_key, kinds.kind
    )
    select rules.environment, rules.subject_key, r.rule_id, r.field_name, r.rule_type, r.severity, r.dimension,
        r.status, rules.status_since, rules.previous_status,
        case when r.status in ('fail', 'warn', 'error') then rules.broken_since end as broken_since,
        r.measured_at, r.scope, r.value, r.rows_evaluated, r.rows_failed, r.expected, r.message, r.failed_rows_sql,
        r.description, rules.trust_changed_at, r.excess, r.coverage, r.finding_keys, r.acknowledged, r.metric_key,
        r.quality_run_id, rules.last_run_at, nullif({{ dq.series_name_sql("r.coverage") }}, '') as series,
        detail.row_filter
    from rules
    join {{ h }}quality_result as r on r.quality_run_id = rules.quality_run_id and r.result_seq = rules.result_seq
    join {{ h }}quality_profile_subject as p on p.quality_run_id = r.quality_run_id and p.subject_key = r.subject_key
    left join {{ h }}quality_subject_detail as detail
        on detail.quality_run_id = r.quality_run_id and detail.subject_key = r.subject_key
    left join ({{ dq.retirements(h) }}) as retired
        on retired.environment = rules.environment and retired.subject_key = rules.subject_key
    left join complete on complete.environment = rules.environment and complete.subject_key = rules.subject_key
        and complete.kind = case when r.rule_type in ('DBT_TEST', 'DBT_FRESHNESS') then r.rule_type else 'dq' end
    where case when r.rule_type = 'MONITOR' and r.status in ('fail', 'warn')
        and rules.whole_at >= rules.any_field_whole_at
        then rules.any_field_run_at else rules.last_run_at end >= coalesce(case
        when r.status in ('pass', 'skip') then complete.measured_at
        when p.lifecycle = 'PRE_UPDATE' then complete.before_at
        when p.lifecycle = 'POST_UPDATE' then complete.after_at
        else complete.measured_at end, rules.last_run_at)
      and rules.last_run_at >= coalesce(retired.retired_at, rules.last_run_at)
{% endmacro %}

{% macro quality_subject_status(h) %}
    with dq_rules as ({{ dq.quality_rule_status(h) }})
    {{ dq.subject_statuses(h, "dq_rules", h, h ~ "quality_subject_detail") }}
{% endmacro %}

{#- The one definition of trust. `rules` names rows of `quality_rule_status`. A caller that has left old results out of
    the tables at `h` gives the whole history's prefix in `whole`, and its `quality_subject_detail` in `details`.
    Of the results at `whole`, only those of subjects that have had an acknowledgement are read. -#}
{% macro subject_statuses(h, rules, whole, details) %}
    {% set sql, holds = dq.dialect(), "s.status in ('pass', 'warn')" %}
    {% set stale_at = dq.fill(sql.plus_seconds, {"moment": "s.least_recent_at", "seconds": "runs.stale_after"}) %}
    {% set is_stale = stale_at ~ " < " ~ sql.in_utc % sql.now %}
    {% set is_retired = "s.subject_key is null" %}
    select runs.environment, runs.subject_key, {{ holds }} as is_trusted,
        case when {{ is_retired }} then retired.retired_at
            when {{ holds }} then {{ dq.extreme("greatest", ["clean.since", "s.mended_at"]) }}
            else s.failing_since end as since,
        coalesce(s.status, 'skip') as status, s.score, coalesce(s.measured_at, runs.last_run_at) as measured_at,
        {% for name in ("rules", "passed", "warned", "failed", "errors", "skipped", "on_some_rows") -%}
            coalesce(s.{{ name }}, 0) as {{ name }},
        {% endfor %}
        case when {{ is_retired }} then 'retired' when s.status in ('fail', 'error') then 'broken'
            when s.status = 'skip' then 'unknown'
            when {{ is_stale }} then 'stale' else 'trusted' end as trust,
        coalesce({{ is_stale }}, false) as is_stale, {{ stale_at }} as stale_at, {{ is_retired }} as is_retired,
        case when {{ is_retired }} then null when s.status in ('error', 'skip') then 'no verdict'
            when findings.closing > 0 then 'closed' else 'open' end as gate,
        coalesce(findings.acknowledged, 0) as acknowledged, runs.last_run_at
    from ({{ dq.subject_rhythms(whole, details) }}) as runs
    left join (
        select environment, subject_key, {{ dq.tally_columns() }}, max(measured_at) as measured_at,
            min(last_run_at) as least_recent_at,
            min(case when status in ('fail', 'error') then trust_changed_at end) as failing_since,
            max(trust_changed_at) as mended_at,
            count({{ dq.passed_on_some_rows() }}) as on_some_rows
        from {{ rules }}
        group by environment, subject_key
    ) as s on {{ dq.same_subject("s", "runs") }}
    left join (
        select environment, subject_key, min(measured_at) as since
        from (
            select environment, subject_key, measured_at,
                max(max(case when status in ('fail', 'error') then measured_at end))
                    over (partition by environment, subject_key) as last_failed_at
            from {{ h }}quality_result
            group by environment, subject_key, measured_at
        ) as judged
        where last_failed_at is null or measured_at > last_failed_at
        group by environment, subject_key
    ) as clean on {{ dq.same_subject("clean", "runs") }}
    left join (
        select environment, subject_key, count(case when is_acknowledged then 1 end) as acknowledged,
            count(case when status = 'fail' and not is_acknowledged then 1 end) as closing
        from ({{ dq.open_findings(h, rules, whole) }}) as listed
        group by environment, subject_key
    ) as findings on {{ dq.same_subject("findings", "runs") }}
    left join ({{ dq.retirements(h) }}) as retired on {{ dq.same_subject("retired", "runs") }}
    where s.subject_key is not null or retired.retired_at > runs.last_run_at
{% endmacro %}

{#- Each subject's last run, and for how many seconds its results stay fresh: the age that was last set for it, or else
    twice the second longest pause between its last 50 runs. That allows for weekends, and forgets a single outage. It
    is at least 36 hours, and 35 days until there are three runs. -#}
{% macro subject_rhythms(h, details) %}
    {% set subject = "partition by environment, subject_key" %}
    select environment, subject_key, max(started_at) as last_run_at,
        coalesce(
            nullif(max(case when started_at = age_set_at then stale_after end), 0),
            max(case when pause_rank = 2 and pause is not null
                then greatest({{ dq.dialect().as_integer % "round(pause * 2)" }}, {{ 36 * 3600 }}) end),
            {{ 35 * 86400 }}
        ) as stale_after
    from (
        select *, row_number() over ({{ subject }} order by pause desc nulls last) as pause_rank
        from (
            select environment, subject_key, started_at, stale_after,
                max(case when stale_after is not null then started_at end) over ({{ subject }}) as age_set_at,
                case when row_number() over ({{ subject }} order by started_at desc) < 50
                    then started - lead(started) over ({{ subject }} order by started_at desc) end as pause
            from (
                select d.environment, s.subject_key, d.started_at, s.stale_after,
                    {{ dq.seconds_since_1970("d.started_at") }} as started
                from {{ details }} as s join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            ) as runs
        ) as paused
    ) as ranked
    group by environment, subject_key
{% endmacro %}

{% macro passed_on_some_rows() -%}
    case when status = 'pass' and (coverage <> 'whole' or scope <> 'whole') then 1 end
{%- endmacro %}

{#- Adds up a group of results as the report does: the worst status, and the percentage of rules that passed. -#}
{% macro tally_columns() %}
    case max(case status when 'error' then 4 when 'fail' then 3 when 'warn' then 2 when 'pass' then 1 else 0 end)
        when 4 then 'error' when 3 then 'fail' when 2 then 'warn' when 1 then 'pass' else 'skip' end as status,
    floor({{ dq.dialect().as_double % "10000 * count(case when status = 'pass' then 1 end)" }}
        / nullif(count(case when status <> 'skip' then 1 end), 0) + 0.5) / 100 as score,
    count(*) as rules
    {%- for status, name in (
        ("pass", "passed"), ("warn", "warned"), ("fail", "failed"), ("error", "errors"), ("skip", "skipped"),
    ) %},
    count(case when status = '{{ status }}' then 1 end) as {{ name }}
    {%- endfor %}
{% endmacro %}

{#- SQL for the `least` or `greatest` of the values that are not null. Engines differ in what those functions make of a
    null. -#}
{% macro extreme(function, values) %}
    {% set operands = [] %}
    {% for value in values %}
        {% do operands.append("coalesce(" ~ (values[loop.index0:] + values[:loop.index0]) | join(", ") ~ ")") %}
    {% endfor %}
    {{ return(function ~ "(" ~ operands | join(", ") ~ ")") }}
{% endmacro %}

{% macro same_subject(first, second) -%}
    {{ first }}.environment = {{ second }}.environment and {{ first }}.subject_key = {{ second }}.subject_key
{%- endmacro %}

{% macro same_rule(first, second) -%}
    {{ dq.same_subject(first, second) }}
        and {{ first }}.rule_id = {{ second }}.rule_id
        and coalesce({{ first }}.field_name, '') = coalesce({{ second }}.field_name, '')
{%- endmacro %}

{#- An acknowledgement holds until it is revoked or expires, or its rule passes: a recurrence is a new problem. Each
    named series has its own. -#}
{% macro quality_acknowledgements(h) %}
    {% set standing %}
        select * from (
            select *, row_number() over (
                partition by environment, subject_key, rule_id, field_name, {{ dq.series_name_sql("coverage") }}
                order by decided_at desc) as position
            from {{ h }}quality_decision
            where kind in ('ack', 'revoke')
        ) as decisions
        where position = 1 and kind = 'ack'
            and (expires_at is null or expires_at > {{ dq.dialect().in_utc % dq.dialect().now }})
    {% endset %}
    select environment, subject_key, rule_id, field_name, comment, decided_by as acknowledged_by,
        decided_at as acknowledged_at,
        expires_at, severity, excess, coverage, finding_keys, quality_run_id,
        nullif({{ dq.series_name_sql("coverage") }}, '') as series
    from ({{ dq.without_later_pass(h, standing, "decided_at") }}) as acks
{% endmacro %}

{% macro quality_open_findings(h) %}
    with dq_rules as ({{ dq.quality_rule_status(h) }})
    {{ dq.open_findings(h, "dq_rules", h) }}
{% endmacro %}

{#- A row for each broken rule or, if its series have names, for each series in which it is broken. -#}
{% macro open_findings(h, rules, whole) %}
    {% set shared -%}
        environment, subject_key, rule_id, field_name, rule_type, severity, dimension, status, measured_at, rows_failed,
        message, failed_rows_sql, quality_run_id, acknowledged, coverage, finding_keys, excess, metric_key, value,
        expected
    {%- endset %}
    {% set finding = "partition by environment, subject_key, rule_id, field_name, " ~ dq.series_name_sql("coverage") %}
    {% set broken_in_series %}
        select f.* from {{ h }}quality_result as f
        join {{ rules }} as broken on {{ dq.same_rule("broken", "f") }} and broken.status in ('fail', 'warn', 'error')
            and (f.coverage like '% in series %' or broken.series is not null and broken.status <> 'error')
        where f.status in ('fail', 'warn')
    {% endset %}
    {% set unended = dq.without_result(h, broken_in_series, [
        dq.same_rule("r", "d")
            ~ " and r.measured_at > d.measured_at and r.status in ('pass', 'skip') and r.coverage = 'whole'",
        dq.ends_finding("r", "d") ~ " and r.measured_at > d.measured_at "
            ~ "and (d.scope <> 'increment' or (d.severity <> 'INFO' and not d.acknowledged))",
    ]) %}
    select s.environment, s.subject_key, s.rule_id, s.field_name, s.rule_type, s.severity, s.dimension, s.status,
        s.first_seen, s.measured_at as last_seen, s.rows_failed, s.message, s.failed_rows_sql,
        a.comment is not null as is_acknowledged, a.comment, a.acknowledged_by, a.expires_at, s.quality_run_id,
        nullif({{ dq.series_name_sql("s.coverage") }}, '') as series, detail.row_filter, s.coverage, s.finding_keys,
        s.excess, s.metric_key, s.value, s.expected
    from (
        select {{ shared }}, broken_since as first_seen from {{ rules }}
        where status = 'error' or (status in ('fail', 'warn') and series is null)
        union all
        select {{ shared }}, first_seen from (
            select *, min(measured_at) over ({{ finding }}) as first_seen,
                row_number() over ({{ finding }} order by measured_at desc, result_seq) as position
            from ({{ unended }}) as unended
        ) as in_series
        where position = 1
    ) as s
    left join {{ h }}quality_subject_detail as detail
        on detail.quality_run_id = s.quality_run_id and detail.subject_key = s.subject_key
    left join ({{ dq.quality_acknowledgements(whole) }}) as a on {{ dq.same_rule("a", "s") }}
        and coalesce(a.series, '') = {{ dq.series_name_sql("s.coverage") }}
        and (s.acknowledged or s.quality_run_id = a.quality_run_id)
{% endmacro %}
