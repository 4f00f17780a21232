{#- `dq-run history prune`. -#}

{#- The runs that are older than `before` and not among the newest `keep` of their environment; either may be none.
    They are removed if `remove` is true. Decisions and notifications stay, except those that a removed pass had
    ended, which would otherwise come back to life. The runs that `held_runs` names stay too. -#}
{% macro prune_history(place, before, keep, environment, remove) %}
    {% if not remove %}
        {{ return(dq.doomed_runs(place, before, keep, environment) | length) }}
    {% endif %}
    {% set ids = [] %}
    {% call dq.writing_history(place) %}
        {% do ids.extend(dq.doomed_runs(dict(place, version=dq.history_version()), before, keep, environment)) %}
        {% set builds = dq.builds_before(dq.history_prefix(place), dq.one_of(ids)) if ids else [] %}
        {% do dq.forget_ended(place, dq.one_of(ids)) if ids else none %}
        {% set of_runs = dq.history_tables()
            | reject("in", ("quality_decision", "quality_notification", "quality_format")) | list %}
        {% for batch in (ids + builds) | batch(2000) %}
            {% do dq.delete_rows(place, of_runs, "quality_run_id " ~ dq.one_of(batch)) %}
        {% endfor %}
    {% endcall %}
    {{ return(ids | length) }}
{% endmacro %}

{#- The ids of the runs to remove. -#}
{% macro doomed_runs(place, before, keep, environment) %}
    {% set tables, h = dq.current_tables(place) %}
    {% set old %}
        select quality_run_id from (
            select run.quality_run_id, run.measured_at, d.environment,
                row_number() over (partition by d.environment
                    order by run.measured_at desc, run.quality_run_id) as position
            from {{ h }}quality_run as run
            left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
        ) as runs
        where position > {{ (keep or 0) | int }}
        {% if before %}and measured_at < {{ dq.dialect().moment % dq.utc_text(before) }}{% endif %}
        {% if environment %}and environment = {{ dq.literal(environment) }}{% endif %}
    {% endset %}
    {% set start = dq.with_queries(tables + [dq.standing_queries(h), "dq_old as (" ~ old ~ ")"]) %}
    {% set held = dq.statement_rows(start ~ dq.held_runs(h)) | map("first") | list %}
    {% if held %}
        {% set is_held = dq.one_of(held) %}
        {% do held.extend(dq.statement_rows(
            start ~ dq.runs_that_end_findings(h, is_held) ~ " union all " ~ dq.last_writes(h, is_held)
        ) | map("first")) %}
    {% endif %}
    {{ return(dq.statement_rows(dq.with_queries(tables) ~ old) | map("first") | reject("in", held) | list) }}
{% endmacro %}

{#- The `dq_old` runs that have a rule's last result or an open finding. They may all go, unless a run that stays has
    measured one of their tables, which would then look trusted. One of them cannot stay alone, since it may tell of
    other tables too. -#}
{% macro held_runs(h) %}
    select distinct quality_run_id from (
        select s.quality_run_id,
            max(case when later.subject_key = s.subject_key
                or (later.table_key = s.table_key and {{ dq.contains("s.table_key", "'/'") }}) then 1 end)
                over (partition by s.environment) as is_needed
        from (select distinct environment, subject_key, table_key, quality_run_id from dq_standing) as s
        join dq_old as old_run on old_run.quality_run_id = s.quality_run_id
        join (
            select distinct environment, subject_key, table_key from {{ h }}quality_result
            where quality_run_id not in (select quality_run_id from dq_old)
        ) as later on later.environment = s.environment
    ) as runs
    where is_needed = 1
{% endmacro %}

{#- A run that is held may also have findings that have ended. These runs have the last passes on their rows. -#}
{% macro runs_that_end_findings(h, is_held) %}
    {% set rows = dq.rule_partition() ~ ", series, rows_key" %}
    select quality_run_id from (
        select quality_run_id, measured_at,
            max(case when is_verdict and not is_finding and scope = 'whole' then measured_at end)
                over ({{ rows }}) as passed_at,
            case when series = '' and rows_key = '' then max(held_finding) over ({{ dq.rule_partition() }})
                else max(held_finding) over ({{ rows }}) end as is_needed
        from (
            select *, case when is_finding and quality_run_id {{ is_held }} then 1 end as held_finding
            from ({{ dq.evidence(h) }}) as results
        ) as results
    ) as results
    where measured_at = passed_at and is_needed = 1
{% endmacro %}

{#- The runs that last built or loaded each table, in the environments that have held runs. They tell that a held
    result is out of date. -#}
{% macro last_writes(h, is_held) %}
    select quality_run_id from (
        select d.quality_run_id, row_number() over (
            partition by d.environment, coalesce(s.loaded_table, s.table_key) order by d.started_at desc) as position
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        where (s.build is not null or s.loaded_table is not null)
            and d.environment in (select environment from {{ h }}quality_run_detail where quality_run_id {{ is_held }})
    ) as writes
    where position = 1
{% endmacro %}

{#- The ids under which dbt noted builds without tests, before the last of the doomed runs of their environment. One
    stays while it is the last word on a model. -#}
{% macro builds_before(h, is_doomed) %}
    {% set query %}
        select builds.quality_run_id
        from (
            select d.environment, d.quality_run_id, d.started_at,
                max(d.started_at) over (partition by d.environment, s.subject_key, s.table_key) as last_built_at
            from {{ h }}quality_run_detail as d
            join {{ h }}quality_subject_detail as s on s.quality_run_id = d.quality_run_id and s.build is not null
        ) as builds
        join (
            select environment, max(started_at) as started_at from {{ h }}quality_run_detail
            where quality_run_id {{ is_doomed }} group by environment
        ) as pruned on pruned.environment = builds.environment and builds.started_at < pruned.started_at
        left join {{ h }}quality_run as run on run.quality_run_id = builds.quality_run_id
        where run.quality_run_id is null
        group by builds.quality_run_id
        having count(case when builds.started_at = builds.last_built_at then 1 end) = 0
    {% endset %}
    {{ return(dq.statement_rows(query) | map("first") | list) }}
{% endmacro %}

{#- Removes the acknowledgements that a pass has ended, and the notifications that one of the doomed runs has. -#}
{% macro forget_ended(place, is_doomed) %}
    {% set h, notifications = dq.history_prefix(place), [] %}
    {% set to_passes = ") as d join " ~ h ~ "quality_result as r on " ~ dq.ends_series("r", "d") %}
    {% set decided = dq.with_publication(h, "select * from " ~ h ~ "quality_decision", "decided_at") %}
    {% set told = dq.with_publication(h, "select * from " ~ h ~ "quality_notification", "notified_at") %}
    {% set acks = dq.statement_rows("select distinct d.decision_id from (" ~ decided ~ to_passes
        ~ " and r.measured_at > d.decided_at where d.kind = 'ack'") | map("first") | list %}
    {% for at, number in dq.statement_rows(
        "select distinct d.notified_at, d.notification_seq from (" ~ told ~ to_passes
        ~ " and r.measured_at > d.notified_at where r.quality_run_id " ~ is_doomed
    ) %}
        {% do notifications.append(
            "(notified_at = " ~ dq.dialect().moment % dq.utc_text(at) ~ " and notification_seq = " ~ number ~ ")"
        ) %}
    {% endfor %}
    {% for batch in acks | batch(2000) %}
        {% do dq.delete_rows(place, ["quality_decision"], "decision_id " ~ dq.one_of(batch)) %}
    {% endfor %}
    {% for batch in notifications | batch(200) %}
        {% do dq.delete_rows(place, ["quality_notification"], batch | join(" or ")) %}
    {% endfor %}
{% endmacro %}
