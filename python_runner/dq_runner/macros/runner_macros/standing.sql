{#- How everything stands now, from `quality_rule_status` over the results that can still decide a status. -#}

{#- Changes whenever what `standing` gives may have. -#}
{% macro history_stamp(place) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select * from (
            select count(*) as runs, max(started_at) as newest, min(started_at) as oldest from {{ h }}quality_run_detail
        ) as runs
        cross join (
            select count(*) as decisions, max(decided_at) as decided,
                count(case when expires_at <= {{ dq.dialect().in_utc % dq.dialect().now }} then 1 end) as expired
            from {{ h }}quality_decision
        ) as decisions
    {% endset %}
    {{ return(dq.query_rows(query)[0].values() | list) }}
{% endmacro %}

{#- For each subject, the time from which its results decide its rules' statuses and their previous ones: its last two
    runs with all rules, and the last such run on each side of a load. `is_read_whole` is true if an earlier finding
    could outlast those runs: one in a named series, a rule set, another rule file or another table, a build that failed
    or was held back, or one that stands for a later time. -#}
{% macro horizons(details, h, environment) %}
    {% set start = dq.dialect().moment % "1900-01-01 00:00:00" %}
    {% set horizons = [
        "coalesce(max(case when has_all_rules and position = 2 then started_at end), "
        ~ "case when count(lifecycle) = 0 then max(started_at) else " ~ start ~ " end)"
    ] %}
    {% for side in ("PRE_UPDATE", "POST_UPDATE") %}
        {% do horizons.append(
            "coalesce(max(case when has_all_rules and lifecycle = '" ~ side
            ~ "' then started_at end), min(case when lifecycle = '" ~ side ~ "' then started_at end))"
        ) %}
    {% endfor %}
    {% set is_full = "s.has_all_rules and coalesce(s.build, '') <> 'held back'" %}
    dq_subject_runs as (
        select s.subject_key, d.started_at, d.as_of, {{ is_full }} as has_all_rules, p.lifecycle, s.quality_run_id,
            s.table_key, s.build, s.rules_from, s.series is not null or s.rule_sets <> '' as is_apart,
            dense_rank() over (partition by s.subject_key, {{ is_full }} order by d.started_at desc) as position
        from {{ details }} as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        left join {{ h }}quality_profile_subject as p
            on p.quality_run_id = s.quality_run_id and p.subject_key = s.subject_key
        where d.environment = {{ environment }}
    ), dq_horizons as (
        select subject_key, {{ dq.extreme("least", horizons) }} as since, max(table_key) as table_key,
            count(case when is_apart then 1 end) > 0 or min(table_key) <> max(table_key)
                or min(rules_from) <> max(rules_from)
                or max(case when build in ('failed', 'held back') then started_at end)
                    > coalesce(max(case when build = 'built' then started_at end), {{ start }})
                or max(as_of) > max(case when has_all_rules and position = 1 then as_of end) as is_read_whole
        from dq_subject_runs
        group by subject_key
    )
{% endmacro %}

{#- The ids of the runs since any subject's horizon, the subjects that must be read from their start, and the tables
    that have several subjects. -#}
{% macro deciding_runs(place) %}
    {% set h, environment = dq.history_prefix(place), dq.literal(place.environment) %}
    {% set as_text, found = dq.dialect().as_text, {"run": [], "subject": [], "table": []} %}
    {% set query %}
        with {{ dq.horizons(dq.stored_table(place, "quality_subject_detail"), h, environment) }}
        select distinct 'run', {{ as_text % "s.quality_run_id" }} from dq_subject_runs as s
        join dq_horizons as z on z.subject_key = s.subject_key and s.started_at >= z.since
        union all
        select 'subject', {{ as_text % "subject_key" }} from dq_horizons where is_read_whole
        union all
        select 'table', table_key from dq_horizons group by table_key having count(table_key) > 1
    {% endset %}
    {% for kind, name in dq.statement_rows(query) %}
        {% do found[kind].append(name) %}
    {% endfor %}
    {#- A pass on some of the rows, and a skip, may leave any earlier finding open. -#}
    {% set query %}
        select distinct subject_key from {{ dq.stored_table(place, "quality_result") }} as r
        where quality_run_id {{ dq.one_of(found.run) }}
            and (coverage <> 'whole' or scope <> 'whole' or rows_key is not null)
        union all
        select distinct r.subject_key from {{ h }}quality_result as r
        join {{ h }}quality_result as earlier on {{ dq.same_rule("earlier", "r") }}
        where r.quality_run_id {{ dq.one_of(found.run) }} and r.status = 'skip'
            and earlier.status in ('fail', 'warn', 'error')
    {% endset %}
    {% do found.subject.extend(dq.statement_rows(query) | map("first")) %}
    {{ return(found) }}
{% endmacro %}

{#- Stand-ins for the tables, as `narrowed_tables` gives them, with each subject's results from its horizon on. The runs
    are looked up first and then named, which lets the database pass over all the others. -#}
{% macro deciding_tables(place) %}
    {% set h, environment = dq.history_prefix(place), dq.literal(place.environment) %}
    {% set found = dq.deciding_runs(place) %}
    {% set runs, subjects = dq.one_of(found.run), dq.one_of(found.subject | unique(case_sensitive=true) | list) %}
    {% set details = dq.stored_table(place, "quality_subject_detail") %}
    dq_whole_quality_subject_detail as (select * from {{ details }} as s),
    dq_whole_quality_result as (select * from {{ dq.stored_table(place, "quality_result") }} as r),
    dq_whole_quality_run_detail as (select * from {{ h }}quality_run_detail where environment = {{ environment }}),
    dq_quality_subject_detail as (
        select * from {{ details }} as s
        where loaded_table is not null or quality_run_id {{ runs }}{{ " or subject_key " ~ subjects if found.subject }}
            {{- " or table_key " ~ dq.one_of(found.table) if found.table }}
    ),
    dq_quality_profile_subject as (
        select * from {{ h }}quality_profile_subject
        where quality_run_id {{ runs }}{{ " or subject_key " ~ subjects if found.subject }}
    ),
    dq_quality_decision as (select * from {{ dq.stored_table(place, "quality_decision") }} as d),
    dq_quality_run_detail as (select * from {{ h }}quality_run_detail where environment = {{ environment }}),
    {{ dq.horizons("dq_quality_subject_detail", "dq_", environment) }},
    dq_quality_result as (
        select r.* from {{ dq.stored_table(place, "quality_result") }} as r
        join dq_horizons as z on z.subject_key = r.subject_key
        where r.environment = {{ environment }} and (r.quality_run_id {{ runs }} and r.measured_at >= z.since
            {{- " or r.subject_key " ~ subjects if found.subject }})
    )
{% endmacro %}

{#- Rows by `level`: overall, dimension, `earlier` (a subject before its last run), `subject_dimension`, `change` (a
    rule whose status that run changed), and `subject`, which has the columns of `quality_subject_status`. Its
    `since` is too late for a table that has been broken for longer than its last runs: see `broken_since`. -#}
{% macro standing(place) %}
    {% set no_text = dq.dialect().as_text % "null" %}
    {% if dq.dialect().for_long_statements %}
        {#- Compiling so long a statement takes longer than running it. The stand-ins have no statistics and no index,
            so the planner does best to join them as written, and not in loops. -#}
        {% do dq.run_statement(dq.dialect().for_long_statements) %}
    {% endif %}
    {#- Each level's rows and keys. One pass serves them all, since a warehouse works out a `with` again wherever it is
        named. -#}
    {% set levels = {
        "overall": ("true", []),
        "dimension": ("dimension is not null", ["dimension"]),
        "subject_dimension": (
            "dimension is not null and status in ('fail', 'warn', 'error')", ["subject_key", "dimension"],
        ),
        "earlier": ("(previous_status is not null or not is_latest)", ["subject_key"]),
        "change": (
            "is_latest and status <> coalesce(previous_status, case when status = 'skip' then status else 'pass' end)",
            ["subject_key", "rule_id", "field_name", "previous_status"],
        ),
    } %}
    {% set keys = ["subject_key", "dimension", "rule_id", "field_name", "previous_status"] %}
    {% set as_text = dq.dialect().as_text %}
    {% set of_subjects = [
        "trust", "stale_at", "is_stale", "gate", "acknowledged", "last_run_at", "reason", "upstream", "since",
        "held_back_at",
    ] %}
    {#- For the reason that `spares_sound_rules` gives, the other engines read all results, in two statements. -#}
    {% set is_narrowed = dq.spares_sound_rules() %}
    {% set start %}
        with {{ dq.deciding_tables(place) if is_narrowed
            else dq.narrowed_tables(place, {"environment": dq.one_of([place.environment])}) }},
        {{ dq.trust_queries("dq_", "dq_whole_" if is_narrowed else "dq_") }}, dq_rules as (
            select subject_key, rule_id, field_name, dimension, status, previous_status, measured_at,
                measured_at = max(measured_at) over (partition by subject_key) as is_latest
            from ({{ dq.rule_statuses() }}) as rules
        )
    {% endset %}
    {% set subjects %}
        select 'subject' as level, {{ as_text % "subject_key" }} as subject_key, {{ no_text }} as dimension,
            {{ no_text }} as rule_id, {{ no_text }} as field_name, {{ no_text }} as previous_status, measured_at,
            status, score, {{ dq.tallied() | join(", ") }}, on_some_rows, {{ of_subjects | join(", ") }}
        from ({{ dq.subject_statuses() }}) as subjects
    {% endset %}
    {% set tallies %}
        select level, {{ keys | join(", ") }}, max(measured_at) as measured_at, {{ dq.tally_columns() }}
            {{- ", null" * (1 + of_subjects | length) if is_narrowed }}
        from (
            select level, measured_at,
                case when level = 'earlier' and is_latest then previous_status else status end as status
                {% for key in keys %}
                    , case {% for level, (rows, own) in levels.items() if key in own %}
                        when level = '{{ level }}' then {{ as_text % key }}
                    {% endfor %} end as {{ key }}
                {% endfor %}
            from dq_rules
            cross join ({% for level in levels %}
                select {{ as_text % dq.literal(level) }} as level{{ " union all" if not loop.last }}
            {% endfor %}) as levels
            where case level {% for level, (rows, own) in levels.items() %}
                when '{{ level }}' then {{ rows }}
            {% endfor %} end
        ) as levelled
        group by level, {{ keys | join(", ") }}
    {% endset %}
    {{ return(
        dq.query_rows(start ~ subjects ~ " union all " ~ tallies) if is_narrowed
        else dq.query_rows(start ~ subjects) + dq.query_rows(start ~ tallies)
    ) }}
{% endmacro %}

{#- {subject key: `since`} for these broken subjects. Only the rules that have ever failed bear on that. -#}
{% macro broken_since(place, keys) %}
    {% set results, subjects = dq.stored_table(place, "quality_result"), dq.one_of(dq.related_subjects(place, keys)) %}
    {% set conditions = {"environment": dq.one_of([place.environment]), "subject_key": subjects} %}
    {% set failing %}
        (select r.* from {{ results }} as r join (
            select distinct subject_key, rule_id from {{ results }} as f
            where subject_key {{ subjects }} and status in ('fail', 'error')
        ) as failed on failed.subject_key = r.subject_key and failed.rule_id = r.rule_id)
    {% endset %}
    {% do dq.run_statement(dq.dialect().for_long_statements) if dq.dialect().for_long_statements else none %}
    {{ return(dict(dq.statement_rows(
        "with " ~ dq.narrowed_tables(place, conditions, {"quality_result": failing})
        ~ " select subject_key, since from (" ~ dq.quality_subject_status("dq_") ~ ") as subjects"
    ))) }}
{% endmacro %}

{#- The fingerprints of the rules in each subject's last run that had them all, and in its runs since; oldest first. -#}
{% macro measured_rules(place, subject=none) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        with runs as (
            select s.subject_key, s.quality_run_id, s.has_all_rules, d.started_at,
                max(case when s.has_all_rules then d.started_at end) over (partition by s.subject_key) as complete_at
            from {{ h }}quality_subject_detail as s
            join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            where d.environment = {{ dq.literal(place.environment) }}
                {{- " and s.subject_key = " ~ dq.literal(subject) if subject is not none }}
        )
        select runs.subject_key, runs.has_all_rules, s.rule_keys
        from runs join {{ h }}quality_subject_detail as s
            on s.quality_run_id = runs.quality_run_id and s.subject_key = runs.subject_key
        where runs.started_at >= coalesce(runs.complete_at, runs.started_at)
        order by runs.started_at
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}

{% macro history_environments(place) %}
    {{ return(
        dq.query_rows("select distinct environment from " ~ dq.history_prefix(place) ~ "quality_run_detail order by 1")
        | map(attribute="environment") | list
    ) }}
{% endmacro %}

{#- What was last measured of each column of a subject: its last full profile, or else what its last run's rules
    measured. -#}
{% macro latest_profile(place, subject, runs) %}
    {% set chosen = {"subject_key": dq.one_of([subject]), "quality_run_id": dq.one_of(runs)} %}
    {% set query %}
        with {{ dq.narrowed_tables(place, chosen) }}, dq_fullest as (
            select f.quality_run_id, run.measured_at
            from dq_quality_profile_field as f join dq_quality_run as run on run.quality_run_id = f.quality_run_id
            group by f.quality_run_id, run.measured_at
            order by case when count(f.exact_distinct_count) = count(*) and count(f.null_count) = count(*) then 0
                else 1 end, run.measured_at desc
            limit 1
        )
        select f.*, d.data_type, d.mean, d.stddev, fullest.measured_at
        from dq_fullest as fullest
        join dq_quality_profile_field as f on f.quality_run_id = fullest.quality_run_id
        left join dq_quality_field_detail as d on d.quality_run_id = f.quality_run_id and d.field_name = f.field_name
        order by f.field_name
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}
