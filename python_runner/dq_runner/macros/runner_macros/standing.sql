{#- How everything stands now, from `quality_rule_status` over the results that can still decide a status. -#}

{#- Changes whenever what `standing` gives may have. -#}
{% macro history_stamp(place) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select * from (
            select count(*) as runs, max(measured_at) as newest, min(measured_at) as oldest from {{ h }}quality_run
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
    runs with all rules, and the last such run on each side of a load. A pass on some of the rows may leave any earlier
    finding open, so a subject that has such a result since is read from its start. -#}
{% macro horizons(h, environment) %}
    {% set start = dq.dialect().moment % "1900-01-01 00:00:00" %}
    {% set horizons = ["coalesce(max(case when has_all_rules and position = 2 then started_at end), " ~ start ~ ")"] %}
    {% for side in ("PRE_UPDATE", "POST_UPDATE") %}
        {% do horizons.append(
            "coalesce(max(case when has_all_rules and lifecycle = '" ~ side
            ~ "' then started_at end), min(case when lifecycle = '" ~ side ~ "' then started_at end))"
        ) %}
    {% endfor %}
    dq_subject_runs as (
        select s.subject_key, d.started_at, s.has_all_rules, p.lifecycle,
            dense_rank() over (partition by s.subject_key, s.has_all_rules order by d.started_at desc) as position,
            s.quality_run_id
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        join {{ h }}quality_profile_subject as p
            on p.quality_run_id = s.quality_run_id and p.subject_key = s.subject_key
        where d.environment = {{ environment }}
    ), dq_recent as (
        select subject_key, {{ dq.extreme("least", horizons) }} as since
        from dq_subject_runs
        group by subject_key
    )
{% endmacro %}

{#- Stand-ins for the tables, as `narrowed_tables` gives them, with each subject's results from its horizon on. The runs
    are looked up first and then named, which lets the database pass over all the others. -#}
{% macro deciding_tables(place) %}
    {% set h, environment = dq.history_prefix(place), dq.literal(place.environment) %}
    {% set runs = dq.one_of(
        dq.query_rows(
            "with " ~ dq.horizons(h, environment) ~ " select distinct s.quality_run_id from dq_subject_runs as s "
            ~ "join dq_recent as z on z.subject_key = s.subject_key and s.started_at >= z.since"
        ) | map(attribute="quality_run_id") | list
    ) %}
    {% set query -%}
        select distinct subject_key from {{ h }}quality_result where coverage <> 'whole' and quality_run_id {{ runs }}
        union all
        select distinct subject_key from {{ dq.stored_table(place, "quality_subject_detail") }} as named
        where series is not null
    {%- endset %}
    {% set partly = dq.query_rows(query) | map(attribute="subject_key") | unique(case_sensitive=true) | list %}
    {% set or_partly = " or subject_key " ~ dq.one_of(partly) if partly else "" %}
    {% for table in ("quality_subject_detail", "quality_profile_subject") -%}
        dq_{{ table }} as (select * from {{ h }}{{ table }} where quality_run_id {{ runs }}{{ or_partly }}),
    {% endfor %}
    dq_quality_decision as (select * from {{ h }}quality_decision),
    dq_quality_run_detail as (select * from {{ h }}quality_run_detail), {{ dq.horizons("dq_", environment) }},
    dq_quality_result as (
        select r.* from {{ h }}quality_result as r join dq_recent as z on z.subject_key = r.subject_key
        where r.environment = {{ environment }}
          and (r.quality_run_id {{ runs }}
              and r.measured_at >= z.since{{ " or r.subject_key " ~ dq.one_of(partly) if partly }})
    )
{% endmacro %}

{#- A pass of any age can have ended an acknowledgement, so these stand-ins keep every result of the subjects that had
    one. -#}
{% macro acknowledged_tables(h) %}
    {% set subjects = dq.query_rows("select distinct subject_key from " ~ h ~ "quality_decision where kind = 'ack'")
        | map(attribute="subject_key") | list %}
    dq_whole_quality_result as (select * from {{ h }}quality_result where subject_key {{ dq.one_of(subjects) }}),
    dq_whole_quality_decision as (select * from {{ h }}quality_decision),
    dq_whole_quality_run_detail as (select * from {{ h }}quality_run_detail)
{% endmacro %}

{#- Rows by `level`: overall, dimension, `earlier` (a subject before its last run), `subject_dimension`, `change` (a
    rule whose status that run changed), and `subject`, which has the columns of `quality_subject_status` but for
    `since`. -#}
{% macro standing(place) %}
    {% set h, environment = dq.history_prefix(place), dq.literal(place.environment) %}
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
    {% set as_text, details = dq.dialect().as_text, dq.stored_table(place, "quality_subject_detail") %}
    {% set query %}
        with {{ dq.deciding_tables(place) }}, {{ dq.acknowledged_tables(h) }},
        dq_statuses as ({{ dq.quality_rule_status("dq_") }}), dq_rules as (
            select subject_key, rule_id, field_name, dimension, status, previous_status, measured_at,
                {{ dq.passed_on_some_rows() }} as on_some_rows,
                measured_at = max(measured_at) over (partition by subject_key) as is_latest
            from dq_statuses
        )
        select 'subject' as level, {{ as_text % "subject_key" }} as subject_key, {{ no_text }} as dimension,
            {{ no_text }} as rule_id, {{ no_text }} as field_name, {{ no_text }} as previous_status, measured_at,
            on_some_rows, status, score, rules, passed, warned, failed, errors, skipped, trust, stale_at, is_stale,
            gate, acknowledged, last_run_at
        from ({{ dq.subject_statuses("dq_", "dq_statuses", "dq_whole_", details) }}) as subjects
        where environment = {{ environment }}
        union all
        select level, {{ keys | join(", ") }}, max(measured_at), count(on_some_rows), {{ dq.tally_columns() }},
            null, null, null, null, null, null
        from (
            select level, measured_at, on_some_rows,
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
    {{ return(dq.query_rows(query)) }}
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
