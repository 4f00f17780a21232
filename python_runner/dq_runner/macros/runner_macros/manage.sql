{#- What `dq-run history` and the alerts ask of the history. -#}

{#- The rows of a table or view whose columns have the given values. A list matches any of its items. -#}
{% macro select_history(place, name, wanted={}, order=none, limit=none) %}
    {% set derived = {
        "runs": dq.listed_runs, "decisions": dq.listed_decisions, "last_notifications": dq.last_notifications,
    } %}
    {% set tables, h = dq.current_tables(place) if name in derived or name in dq.history_tables()
        else ([], dq.history_prefix(place)) %}
    {% set conditions = [] %}
    {% for column, values in wanted.items() %}
        {% do conditions.append(
            dq.identifier(dq.as_stored(column)) ~ " " ~ dq.one_of([values] if values is string else values)
        ) %}
    {% endfor %}
    {{ return(dq.query_rows(
        dq.with_queries(tables) ~ "select * from "
        ~ ("(" ~ derived[name](h) ~ ") as listed" if name in derived else h ~ name)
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

{% macro listed_decisions(h) %}
    select environment, subject_key, rule_id, field_name, kind, decided_at, decided_by, comment, expires_at,
        quality_run_id, {{ dq.series_sql("d") }} as series
    from {{ h }}quality_decision as d
{% endmacro %}

{#- What each route was last told of each rule in each named series of a table, and whether the rule has passed
    since. What it was told of rows that were held back stands apart. -#}
{% macro last_notifications(h) %}
    {% set last %}
        select * from (
            select *, {{ dq.series_sql("n") }} as series_name, row_number() over (
                partition by environment, route, subject_key, rule_id, field_name, table_key, {{ dq.series_sql("n") }},
                    {{ dq.is_held_back("n") }}
                order by notified_at desc) as position
            from {{ h }}quality_notification as n
        ) as notifications
        where position = 1
    {% endset %}
    select told.*, unended.notified_at is null as has_passed_since,
        {{ dq.current_coverage_sql("told") }} as current_coverage
    from ({{ dq.with_publication(h, last, "notified_at") }}) as told
    left join ({{ dq.without_later_pass(h, last, "notified_at") }}) as unended
        on unended.notified_at = told.notified_at and unended.notification_seq = told.notification_seq
{% endmacro %}

{#- By subject, the `table_key`, `rows_key` and `build` that history gives to the results of a report, and the
    `rows_keys` of the rules whose own filter has a variable. -#}
{% macro result_evidence(place, report) %}
    {% set found = {} %}
    {% for subject in dq.keyed_subjects(place, report) %}
        {% set own = found.setdefault(subject.key, {
            "table_key": subject.table_key, "rows_key": subject.rows_key, "build": subject.get("build"),
            "rows_keys": {},
        }) %}
        {% for result in subject.results if result.get("variable_filter") %}
            {% do own.rows_keys.update({result.rule_id: dq.rows_judged(result, subject).rows_key}) %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- The rules about values that could not be read, for which these subjects have a finding open or announced. Such a
    rule is there only while a file has such values, so `mended_casts` gives it the pass that ends the finding. -#}
{% macro open_cast_findings(place, subjects) %}
    {% set chosen = {"environment": dq.one_of([place.environment]), "subject_key": dq.one_of(subjects)} %}
    {% set of_rows = dq.one_of(dq.whole_row_rules().values() | map("first") | list) %}
    {% set is_cast = "(rule_id " ~ of_rows ~ " or rule_id = field_name || '_type')" %}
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
    {% set tables, h = dq.current_tables(place) %}
    {{ return(
        found + dq.query_rows(
            dq.with_queries(tables) ~ "select subject_key, rule_id, field_name, current_coverage as coverage from ("
            ~ dq.last_notifications(h) ~ ") as told" ~ own ~ " and status <> 'pass' and not has_passed_since"
        )
    ) }}
{% endmacro %}

{#- The acknowledgements in force, and those that a pass on other rows has ended while they still cover an open
    finding. -#}
{% macro revocable_acknowledgements(h) %}
    {{ dq.with_sound_rules(h) }}
    select a.environment, a.subject_key, a.rule_id, a.field_name, a.comment, a.decided_by as acknowledged_by,
        a.decided_at as acknowledged_at, a.expires_at, a.severity, a.excess, a.coverage, a.finding_keys,
        a.quality_run_id, nullif(a.series, '') as series, a.table_key, a.rows_key,
        in_force.subject_key is not null as is_in_force
    from ({{ dq.last_acknowledgements(h) }}) as a
    left join ({{ dq.quality_acknowledgements(h) }}) as in_force
        on {{ dq.same_rule("in_force", "a") }} and in_force.acknowledged_at = a.decided_at
    left join (
        select distinct environment, subject_key, rule_id, field_name, acknowledged_at
        from ({{ dq.current_results(h) }}) as results
    ) as covering on {{ dq.same_rule("covering", "a") }} and covering.acknowledged_at = a.decided_at
    where in_force.subject_key is not null or covering.subject_key is not null
{% endmacro %}

{#- Each subject with each table that it has been run on, and whether it has been retired there since. -#}
{% macro subject_tables(place) %}
    {% set tables, h = dq.current_tables(place) %}
    {% set query %}
        {{ dq.with_queries(tables) }}
        select runs.subject_key, runs.table_key, count(retired.decided_at) > 0 as is_retired
        from (
            select d.environment, s.subject_key, s.table_key, max(d.started_at) as started_at
            from {{ h }}quality_subject_detail as s
            join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            where d.environment = {{ dq.literal(place.environment) }}
            group by 1, 2, 3
        ) as runs
        left join {{ h }}quality_decision as retired on {{ dq.same_subject("retired", "runs") }}
            and retired.kind = 'retire' and retired.decided_at > runs.started_at
            and (retired.table_key is null or retired.table_key = runs.table_key)
        group by 1, 2
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}

{% macro append_history(place, table, rows) %}
    {% call dq.writing_history(place) %}
        {% do dq.append_rows(place, {table: rows}, table ~ " " ~ tojson(rows)) %}
    {% endcall %}
{% endmacro %}
