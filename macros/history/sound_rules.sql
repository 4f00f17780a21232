{#- Most rules have never done anything but pass, on one table. Their last result is all that matters of them, so they
    are spared the sorting of standing_results.sql. -#}

{#- Not on a warehouse or Spark. They sort in parallel, and pay for each step of a plan: Trino refuses one of more than
    150 stages. -#}
{% macro spares_sound_rules() %}
    {{ return(dq.dialect().history == "tables") }}
{% endmacro %}

{#- What goes ahead of a query that reads `current_results` without `standing_queries`. -#}
{% macro with_sound_rules(h) %}
    {{ return("with dq_sound as (" ~ dq.sound_rules(h) ~ ")" if dq.spares_sound_rules() else "") }}
{% endmacro %}

{#- A row for each such rule. A result of an older format names no table, so it must be of the whole of its
    subject's. -#}
{% macro sound_rules(h) %}
    select environment, subject_key, rule_id, field_name, max(table_key) as table_key, min(measured_at) as first_at,
        max(measured_at) as last_at, max(least(as_of, measured_at)) as newest_as_of
    from {{ h }}quality_result as r
    where not {{ dq.is_held_back("r") }}
    group by environment, subject_key, rule_id, field_name
    having coalesce(min(table_key) = max(table_key), true) and 0 = count(case
        when status <> 'pass' or rule_type = 'DBT_UNIT_TEST' or table_key = 'other file'
            or (table_key is null and coverage <> 'whole') then 1 end)
{% endmacro %}

{#- Their last results, with the columns of `current_results`. A catalog may bind one rule twice. -#}
{% macro last_passes(h) %}
    select {{ dq.stored_with_result() | join(", ") }}, {{ dq.of_sound_rule().values() | join(", ") }}, true
    from (
        select r.environment, r.subject_key, r.quality_run_id, min(r.result_seq) as result_seq,
            coalesce(sound.table_key, located.table_key, '') as table_key, sound.first_at, sound.newest_as_of,
            max(r.status) as status, false as is_finding, false as is_held_back,
            max(least(r.as_of, r.measured_at)) as as_of, max(r.measured_at) as last_run_at,
            max(r.measured_at) as run_anywhere_at
        from dq_sound as sound
        join {{ h }}quality_result as r on {{ dq.same_rule("sound", "r") }} and r.measured_at = sound.last_at
        left join ({{ dq.first_tables(h) }}) as located on {{ dq.same_subject("located", "r") }}
        {{ dq.join_retirement(h, "r", "coalesce(sound.table_key, located.table_key)") }}
        where retired.subject_key is null and not {{ dq.is_held_back("r") }}
        group by r.environment, r.subject_key, r.rule_id, r.field_name, r.quality_run_id, sound.table_key,
            located.table_key, sound.first_at, sound.newest_as_of
    ) as c
    {{ dq.join_result_and_later_runs(h, "true") }}
    where later.subject_key is null
{% endmacro %}

{#- {column: SQL for its value} of the columns that are worked out. -#}
{% macro of_sound_rule() %}
    {{ return({
        "table_key": "c.table_key",
        "series": "coalesce(r.series, '')",
        "rows_key": "coalesce(r.rows_key, '')",
        "has_all_rows": "coalesce(r.has_all_rows, r.scope = 'whole')",
        "stands": "true",
        "is_latest": "true",
        "is_listed": "false",
        "is_stand_in": "false",
        "is_held_back": "false",
        "is_backfill": "c.as_of < c.newest_as_of",
        "fails_as_a_whole": "false",
        "rule_status": "r.status",
        "earlier_status": "case when c.first_at < r.measured_at then r.status end",
        "last_run_at": "r.measured_at",
        "status_since": "c.first_at",
        "first_seen": "null",
        "broken_since": "null",
        "trust_changed_at": "null",
        "comment": "null",
        "acknowledged_by": "null",
        "acknowledged_at": "null",
        "expires_at": "null",
    }) }}
{% endmacro %}
