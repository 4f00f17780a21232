{#- What the runs of a subject say, apart from their results. -#}

{#- A row for each subject.
      last_run_at   the time of its last run
      stale_after   for how many seconds its results stay fresh: the age that was last set for it, or else twice the
                    second longest pause between its last 50 runs. That allows for weekends, and forgets a single
                    outage. It is at least 36 hours, and 35 days until there are three runs
      sound_since   its first run of all rules and rows after its last failure, or else its first run after that
      lacks_rules   true if the last run had only some rules and, as in the older formats, does not say which it left
                    out -#}
{% macro subject_rhythms(h) %}
    {% set subject = "partition by environment, subject_key" %}
    {% set newest_first = subject ~ " order by is_unmeasured, started_at desc" %}
    select environment, subject_key, max(started_at) as last_run_at,
        coalesce(
            nullif(max(case when started_at = age_set_at then stale_after end), 0),
            max(case when pause_rank = 2 and pause is not null
                then greatest({{ dq.dialect().as_integer % "round(pause * 2)" }}, {{ 36 * 3600 }}) end),
            {{ 35 * 86400 }}
        ) as stale_after,
        coalesce(min(case when is_full then sound_at end), min(sound_at)) as sound_since,
        max(case when position = 1 then lacks_rules end) = 1 as lacks_rules
    from (
        select *, row_number() over ({{ subject }} order by pause desc nulls last) as pause_rank
        from (
            select environment, subject_key, started_at, stale_after, lacks_rules, is_full, sound_at,
                row_number() over ({{ newest_first }}) as position,
                max(case when stale_after is not null then started_at end) over ({{ subject }}) as age_set_at,
                case when row_number() over ({{ newest_first }}) < 50
                    then started - lead(started) over ({{ newest_first }}) end as pause
            from (
                select d.environment, s.subject_key, d.started_at, s.stale_after,
                    case when not s.is_measured then 1 else 0 end as is_unmeasured,
                    case when s.omitted_rules is null and not s.has_all_rules then 1 else 0 end as lacks_rules,
                    s.has_all_rules and s.rows_key is null as is_full,
                    case when coalesce(s.is_measured, true)
                        then {{ dq.seconds_since_1970("d.started_at") }} end as started,
                    case when coalesce(s.is_measured, true) and coalesce(d.started_at > failed.measured_at, true)
                        and coalesce(s.build, '') <> 'held back' then d.started_at end as sound_at
                from {{ h }}quality_subject_detail as s
                join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
                left join (
                    select environment, subject_key, max(measured_at) as measured_at from {{ h }}quality_result as r
                    where status in ('fail', 'error') and rule_type <> 'DBT_UNIT_TEST'
                        and not {{ dq.is_held_back("r") }}
                    group by environment, subject_key
                ) as failed on failed.environment = d.environment and failed.subject_key = s.subject_key
            ) as runs
        ) as paused
    ) as ranked
    group by environment, subject_key
{% endmacro %}

{#- The last run of each subject on each table, unless it has been retired since. -#}
{% macro last_runs(h) %}
    select runs.* from (
        select d.environment, s.subject_key, coalesce(s.table_key, '') as table_key, d.started_at, s.server_name,
            s.database_name, s.qualified_name, s.read_from, s.omitted_rules, s.is_measured, s.build, s.source_tables,
            row_number() over (partition by d.environment, s.subject_key, s.table_key
                order by d.started_at desc) as position,
            d.started_at = max(d.started_at) over (partition by d.environment, s.subject_key) as is_last
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        where s.omitted_rules is not null
    ) as runs
    left join {{ h }}quality_decision as retired on {{ dq.same_subject("retired", "runs") }} and retired.kind = 'retire'
        and retired.decided_at > runs.started_at and coalesce(retired.table_key, runs.table_key) = runs.table_key
    where runs.position = 1 and retired.subject_key is null
{% endmacro %}

{#- For each table, when dbt last built it or tried to, when dbt last built a table that it or its tests read, when a
    split last loaded it, and the last run after which its rows were found to differ. A build that was held back
    changed nothing. -#}
{% macro table_changes(h) %}
    {% set later = "over (partition by environment, table_key order by started_at desc "
        ~ "rows between unbounded preceding and 1 preceding)" %}
    {% set version = "nullif(table_version, '" ~ dq.unsettled_version() ~ "')" %}
    select environment, table_key, max(built_at) as built_at, max(input_built_at) as input_built_at,
        max(loaded_at) as loaded_at, max(case when has_changed_since then started_at end) as outdated_at
    from (
        select environment, table_key, started_at, built_at, input_built_at, loaded_at,
            {% for own, state in (("table_rows", "table_rows"), (version, "table_version")) -%}
                {{ own }} <> min({{ state }}) {{ later }} or {{ own }} <> max({{ state }}) {{ later }}
                {{ "as has_changed_since" if loop.last else "or" }}
            {% endfor %}
        from (
            select d.environment, s.table_key, d.started_at, max(s.table_rows) as table_rows,
                max(s.table_version) as table_version,
                max(case when s.build not in ('input built', 'held back') then d.started_at end) as built_at,
                max(case when s.build = 'input built' then d.started_at end) as input_built_at,
                max(case when s.is_load then d.finished_at end) as loaded_at
            from (
                select quality_run_id, table_key, table_rows, table_version, build, false as is_load
                from {{ h }}quality_subject_detail
                union all
                select quality_run_id, loaded_table, null, null, null, true from {{ h }}quality_subject_detail
            ) as s
            join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            where s.table_key is not null
            group by d.environment, s.table_key, d.started_at
        ) as states
    ) as states
    group by environment, table_key
{% endmacro %}
