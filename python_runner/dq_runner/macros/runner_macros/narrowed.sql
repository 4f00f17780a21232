{#- History's views over a part of its rows, so that a page costs what it shows and not what has piled up. -#}

{#- The rows of a view, if history held only the rows whose columns have one of the `wanted` values. -#}
{% macro select_narrowed(place, view, wanted, level=none) %}
    {% set conditions = {} %}
    {% if wanted.get("subject_key", []) | length > 1 and dq.dialect().for_long_statements %}
        {#- As in `standing`: the planner takes the stand-ins for small, and would join those of many subjects in
            loops. -#}
        {% do dq.run_statement(dq.dialect().for_long_statements) %}
    {% endif %}
    {% for column, values in wanted.items() %}
        {% do conditions.update({column: dq.one_of(values)}) %}
    {% endfor %}
    {% set kept = "level = " ~ dq.literal(level) if level else none %}
    {% if view == "quality_subject_status" and "subject_key" in wanted %}
        {% set kept = "subject_key " ~ conditions.subject_key %}
        {% do conditions.update(subject_key=dq.one_of(dq.related_subjects(place, wanted.subject_key))) %}
    {% endif %}
    {{ return(dq.query_rows("with " ~ dq.narrowed_tables(place, conditions) ~ " select * from ("
        ~ dq[view]("dq_") ~ ") as narrowed" ~ (" where " ~ kept if kept else ""))) }}
{% endmacro %}

{#- These subjects, and the others that may bear on their trust: those with a table of the same name, those that
    were split into one, and their sources. -#}
{% macro related_subjects(place, keys) %}
    {% set query %}
        select distinct subject_key, table_key, case when table_key is null then table_name end,
            case when subject_key {{ dq.one_of(keys) }} then source_tables end, loaded_table
        from {{ dq.stored_table(place, "quality_subject_detail") }} as details
    {% endset %}
    {% set by_name, names, related = {}, [], dict.fromkeys(keys) %}
    {% for key, table_key, quoted_name, sources, loaded_table in dq.statement_rows(query) %}
        {% set name = (table_key or quoted_name or "").split(".")[-1].strip('"`') | lower %}
        {% do by_name.setdefault(name, []).append(key) if name and table_key not in ("file", "other file") else none %}
        {% do by_name.setdefault(loaded_table.split(".")[-1] | lower, []).append(key) if loaded_table else none %}
        {% for table in ([name] + (sources or "").lower().split("|") if key in related else []) %}
            {% do names.append(table.split(".")[-1]) %}
        {% endfor %}
    {% endfor %}
    {% for name in names %}
        {% do related.update(dict.fromkeys(by_name.get(name, []))) %}
    {% endfor %}
    {{ return(related | list) }}
{% endmacro %}

{#- The ids of the newest runs in the place's environment, and of Hop's, which have none. With `subject`, those that
    measured it, each with its row count. -#}
{% macro newest_runs(place, limit, offset=0, subject=none) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select run.quality_run_id{{ ", p.row_count" if subject is not none }}
        from {{ h }}quality_run as run
        left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
        {% if subject is not none %}
            join {{ h }}quality_profile_subject as p
                on p.quality_run_id = run.quality_run_id and p.subject_key = {{ dq.literal(subject) }}
        {% endif %}
        where d.environment is null or d.environment = {{ dq.literal(place.environment) }}
        order by run.measured_at desc, run.quality_run_id{{ dq.limit(limit | int + offset | int) }}
    {% endset %}
    {{ return(dq.query_rows(query)[offset | int:]) }}
{% endmacro %}

{#- For each day since `first_day`, the tally of the last result that each rule had on it: by subject for those that are
    named, or else over all that are not `left_out`. Rows that were held back do not count. A monitor's run speaks for
    all of its fields. -#}
{% macro daily_tallies(place, first_day, subjects=none, left_out=[]) %}
    {% set day, subject = "cast(measured_at as date)", ", subject_key" if subjects is not none else "" %}
    {% set query %}
        select day{{ subject }}, {{ dq.tally_columns() }}
        from (
            select {{ day }} as day, subject_key, status,
                rank() over (partition by {{ day }}, subject_key, rule_id,
                    case when rule_type <> 'MONITOR' then field_name end order by measured_at desc) as position
            from {{ dq.stored_table(place, "quality_result") }} as r
            where environment = {{ dq.literal(place.environment) }} and not {{ dq.is_held_back("r") }}
                and measured_at >= {{ dq.dialect().moment % dq.utc_text(first_day) }}
            {% if subjects is not none %}and subject_key {{ dq.one_of(subjects) }}{% endif %}
            {% if left_out %}and subject_key not {{ dq.one_of(left_out) }}{% endif %}
        ) as results
        where position = 1
        group by day{{ subject }} order by day
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}

{#- The ways in which the subjects, or this one, have been measured on their own tables since those were last retired,
    each with its last time, the newest first. Earlier formats did not store that. -#}
{% macro last_runs_of(place, subject) %}
    {% set h, environment = dq.history_prefix(place), dq.literal(place.environment) %}
    {% set of_subject = "1 = 1" if subject is none else "subject_key = " ~ dq.literal(subject) %}
    {% set way = "subject_key, table_key, qualified_name, database_name, settings_json, has_monitor, is_whole, "
        ~ "by_console" %}
    {% set query %}
        select {{ way }}, max(measured_at) as measured_at
        from (
            select s.subject_key, s.table_key, s.qualified_name, s.database_name, s.settings_json, s.measured_at,
                case when monitors.subject_key is null then 0 else 1 end as has_monitor,
                case when s.rows_key is null and s.series is null then 1 else 0 end as is_whole, s.by_console
            from (
                select details.*, d.environment, d.started_at as measured_at,
                    case when d.started_by = 'console' then 1 else 0 end as by_console
                from {{ h }}quality_subject_detail as details
                join {{ h }}quality_run_detail as d on d.quality_run_id = details.quality_run_id
                where d.environment = {{ environment }} and {{ of_subject }} and is_measured
                    and read_from in ('table', 'file')
            ) as s
            left join (
                select distinct quality_run_id, subject_key from {{ h }}quality_result
                where environment = {{ environment }} and {{ of_subject }} and rule_type = 'MONITOR'
            ) as monitors on monitors.quality_run_id = s.quality_run_id and monitors.subject_key = s.subject_key
            {{ dq.join_retirement(h, "s", "s.table_key") }}
            where retired.subject_key is null
        ) as runs
        group by {{ way }}
        order by max(measured_at) desc
    {% endset %}
    {{ return(dq.query_rows(query) if place.version == dq.history_version() else []) }}
{% endmacro %}
