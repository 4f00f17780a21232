{#- What `dq-run history` and the alerts ask of the history. -#}

{#- The rows of a table or view whose columns have the given values. A list matches any of its items. -#}
{% macro select_history(place, name, wanted={}, order=none, limit=none) %}
    {% set h = dq.history_prefix(place) %}
    {% set conditions = [] %}
    {% for column, values in wanted.items() %}
        {% do conditions.append(
            dq.identifier(dq.as_stored(column)) ~ " " ~ dq.one_of([values] if values is string else values)
        ) %}
    {% endfor %}
    {% set derived = {"runs": dq.listed_runs, "last_notifications": dq.last_notifications} %}
    {{ return(dq.query_rows(
        "select * from "
        ~ ("(" ~ derived[name](h) ~ ") as listed" if name in derived else h ~ dq.identifier(dq.as_stored(name)))
        ~ (" where " ~ conditions | join(" and ") if conditions else "") ~ (" order by " ~ order if order else "")
        ~ (dq.limit(limit | int) if limit else "")
    )) }}
{% endmacro %}

{#- Every run, Hop's too, which have no environment and no score. -#}
{% macro listed_runs(h) %}
    select run.*, d.environment, d.finished_at, d.as_of, d.started_by, d.labels_json, s.score, s.rules, s.skipped,
        coalesce(s.status, case when not run.success then 'error' when run.blocking_count > 0 then 'fail'
            when run.finding_count > 0 then 'warn' when d.environment is null then 'pass' else 'skip' end) as status
    from {{ h }}quality_run as run
    left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
    left join (select quality_run_id, {{ dq.tally_columns() }} from {{ h }}quality_result group by quality_run_id) as s
        on s.quality_run_id = run.quality_run_id
{% endmacro %}

{#- What each route was last told of each rule in each named series, and whether the rule has passed since. -#}
{% macro last_notifications(h) %}
    {% set last %}
        select * from (
            select *, row_number() over (
                partition by environment, route, subject_key, rule_id, field_name, {{ dq.series_name_sql("coverage") }}
                order by notified_at desc) as position
            from {{ h }}quality_notification
        ) as notifications
        where position = 1
    {% endset %}
    select told.*, unended.notified_at is null as has_passed_since,
        {{ dq.current_coverage_sql("told.coverage") }} as current_coverage
    from ({{ last }}) as told
    left join ({{ dq.without_later_pass(h, last, "notified_at") }}) as unended
        on unended.notified_at = told.notified_at and unended.notification_seq = told.notification_seq
{% endmacro %}

{#- The rules about values that could not be read, for which these subjects have a finding open or announced. Such a
    rule is there only while a file has such values, so `mended_casts` gives it the pass that ends the finding. -#}
{% macro open_cast_findings(place, subjects) %}
    {% set chosen = {"environment": dq.one_of([place.environment]), "subject_key": dq.one_of(subjects)} %}
    {% set is_cast = "(rule_id in ('row_format', 'row_repaired', 'row_repeated') or rule_id = field_name || '_type')" %}
    {% set own = " where " ~ chosen.items() | map("join", " ") | join(" and ") ~ " and " ~ is_cast %}
    {% set h, found = dq.history_prefix(place), [] %}
    {% if dq.statement_rows(
        "select 1 from " ~ h ~ "quality_result" ~ own ~ " and dimension = 'schema'" ~ dq.limit(1)
    ) %}
        {% do found.extend(dq.query_rows(
            "with " ~ dq.narrowed_tables(place, dict(chosen, dimension="= 'schema'")) ~ " select subject_key, rule_id, "
            ~ "field_name, null as coverage from (" ~ dq.quality_open_findings("dq_") ~ ") as findings" ~ own
        )) %}
    {% endif %}
    {{ return(
        found + dq.query_rows(
            "select subject_key, rule_id, field_name, current_coverage as coverage from (" ~ dq.last_notifications(h)
            ~ ") as told" ~ own ~ " and status <> 'pass' and not has_passed_since"
        )
    ) }}
{% endmacro %}

{% macro append_history(place, table, rows) %}
    {% call dq.writing_history(place) %}
        {% do dq.append_rows(place, {table: rows}, table ~ " " ~ tojson(rows)) %}
    {% endcall %}
{% endmacro %}

{#- The runs that are older than `before` and not among the newest `keep` of their environment; either may be none.
    They are removed if `remove` is true. Decisions and notifications stay, except those that a removed pass had
    ended, which would otherwise come back to life. A run stays if it alone tells of an open finding on a table that has
    been measured since, which would otherwise look trusted. -#}
{% macro prune_history(place, before, keep, environment, remove) %}
    {% set h = dq.history_prefix(place) %}
    {% set doomed %}
        select quality_run_id from (
            select run.quality_run_id, run.measured_at, d.environment,
                row_number() over (partition by d.environment
                    order by run.measured_at desc, run.quality_run_id) as position
            from {{ h }}quality_run as run
            left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
        ) as runs
        where position > {{ (keep or 0) | int }}
        and quality_run_id not in (
            select s.quality_run_id from {{ h }}quality_open_findings as s
            join (select environment, subject_key, max(measured_at) as measured_at from {{ h }}quality_result
                group by 1, 2) as newest
                on newest.environment = s.environment and newest.subject_key = s.subject_key
            where s.last_seen < newest.measured_at
        )
        {% if before %}and measured_at < {{ dq.dialect().moment % dq.utc_text(before) }}{% endif %}
        {% if environment %}and environment = {{ dq.literal(environment) }}{% endif %}
    {% endset %}
    {% if not remove %}
        {{ return(dq.statement_rows(doomed) | length) }}
    {% endif %}
    {% set ids = [] %}
    {% call dq.writing_history(place) %}
        {% for row in dq.statement_rows(doomed) %}
            {% do ids.append(dq.literal(row[0])) %}
        {% endfor %}
        {% do dq.forget_ended(place, doomed) if ids else none %}
        {% set of_runs = dq.history_tables()
            | reject("in", ("quality_decision", "quality_notification", "quality_format")) | list %}
        {% for batch in ids | batch(2000) %}
            {% do dq.delete_rows(place, of_runs, "quality_run_id in (" ~ batch | join(", ") ~ ")") %}
        {% endfor %}
    {% endcall %}
    {{ return(ids | length) }}
{% endmacro %}

{#- Removes the acknowledgements that a pass has ended, and the notifications that one of the `doomed` runs has. -#}
{% macro forget_ended(place, doomed) %}
    {% set h, notifications = dq.history_prefix(place), [] %}
    {% set to_passes = " as d join " ~ h ~ "quality_result as r on " ~ dq.ends_finding("r", "d") %}
    {% set acks = dq.statement_rows("select distinct d.decision_id from " ~ h ~ "quality_decision" ~ to_passes
        ~ " and r.measured_at > d.decided_at where d.kind = 'ack'") | map("first") | list %}
    {% for at, number in dq.statement_rows(
        "select distinct d.notified_at, d.notification_seq from " ~ h ~ "quality_notification" ~ to_passes
        ~ " and r.measured_at > d.notified_at where r.quality_run_id in (" ~ doomed ~ ")"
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
