{#- What history knows that bears on a run, by subject key: {points: {(rule, field, metric): [...]}, acks: {(rule,
    field, series): {...}}, watermarks: {key: (value, the rows that had it)}, buckets: as `stored_buckets` takes them}.
    Watermarks and earlier values are read only for `learners`, a list of subject keys, or for every subject if that is
    none. They come from this environment, from before `as_of`, and from runs in which the value was in order or was
    accepted since. A value is not in order if one of dbt's own tests failed on its table in that run.
    Of several runs with one `as_of`, the last counts. -#}
{% macro read_past(place, as_of, learners) %}
    {% set past, h, sql = {}, dq.history_prefix(place), dq.dialect() %}
    {% set found = dq.inspect_history(place) %}
    {% if not found.version %}
        {{ return(past) }}
    {% endif %}
    {% set environment = "environment = " ~ dq.literal(place.environment) %}
    {% do dq.read_acknowledgements(past, dict(place, version=found.version)) %}
    {% if learners == [] %}
        {{ return(past) }}
    {% endif %}
    {% set chosen = environment ~ (" and subject_key " ~ dq.one_of(learners) if learners else "") %}
    {% for key, watermark_key, watermark, rows in dq.statement_rows(dq.watermarks_query(h, chosen)) %}
        {% do past.setdefault(key, {"points": {}, "acks": {}}).setdefault("watermarks", {}).update({
            watermark_key: (watermark, rows),
        }) %}
    {% endfor %}
    {% do dq.read_stored_buckets(past, h, chosen) if "quality_bucket" in found.columns else none %}
    {% set series = "partition by subject_key, rule_id, field_name, metric_key order by as_of desc, measured_at desc" %}
    {% set query %}
        with measured as (
            select quality_run_id, subject_key, rule_id, field_name, metric_key, as_of, measured_at, status, excess,
                value,
                dense_rank() over (partition by subject_key, rule_id, field_name, metric_key
                    order by as_of desc) as runs_ago
            from {{ h }}quality_result
            where {{ chosen }} and metric_key is not null and value is not null
              and as_of < {{ sql.moment % dq.utc_text(as_of) }}
        ), decided as (
            select r.*, d.kind, row_number() over (
                partition by r.subject_key, r.rule_id, r.field_name, r.metric_key, r.as_of
                order by r.measured_at desc) as rerun,
                max(d.kind) over (partition by r.subject_key, r.rule_id, r.field_name, r.metric_key,
                    r.as_of) as decision
            from measured as r
            left join (
                select quality_run_id, subject_key, rule_id, field_name, max(kind) as kind
                from {{ h }}quality_decision where kind in ('accept', 'restart') group by 1, 2, 3, 4
            ) as d on d.quality_run_id = r.quality_run_id and d.subject_key = r.subject_key and d.rule_id = r.rule_id
                and coalesce(d.field_name, '') = coalesce(r.field_name, '')
            left join (
                select distinct quality_run_id, subject_key from {{ h }}quality_result
                where {{ chosen }} and rule_type = 'DBT_TEST' and status = 'fail' and not acknowledged
            ) as failed on failed.quality_run_id = r.quality_run_id and failed.subject_key = r.subject_key
            where (r.status in ('pass', 'skip') and r.excess is null and failed.subject_key is null)
                or d.kind is not null
        ), ranked as (
            select *, row_number() over ({{ series }}) as position,
                count(case when decision = 'restart' then 1 end)
                    over ({{ series }} rows between unbounded preceding and 1 preceding) as restarts
            from decided where rerun = 1
        )
        select subject_key, rule_id, coalesce(field_name, ''), metric_key,
            {{ dq.seconds_since_1970("as_of") }}, value, runs_ago, decision
        from ranked where position <= {{ dq.longest_baseline() }} and restarts = 0
        order by position desc
    {% endset %}
    {% for key, rule, field, metric, at, value, runs_ago, decision in dq.statement_rows(query) %}
        {% set points = past.setdefault(key, {"points": {}, "acks": {}}).points.setdefault((rule, field, metric), []) %}
        {% do points.append({
            "at": at | float, "value": value | float, "runs_ago": runs_ago, "restarts": decision == "restart",
        }) %}
    {% endfor %}
    {{ return(past) }}
{% endmacro %}

{#- A watermark is that of the last stored run that judged all of its subject's rows and left nothing that could close a
    gate, so that a rerun after a failure sees the same rows. -#}
{% macro watermarks_query(h, chosen) %}
    {% set unheld %}
        from (select * from {{ h }}quality_result where {{ chosen }} and watermark is not null) as r
        left join (select distinct quality_run_id, subject_key from {{ h }}quality_result
            where {{ chosen }} and {{ dq.holds_watermark() }}) as held
            on held.quality_run_id = r.quality_run_id and held.subject_key = r.subject_key
    {% endset %}
    select distinct r.subject_key, r.watermark_key, r.watermark, r.watermark_rows {{ unheld }}
    join (
        select r.subject_key, r.watermark_key, max(r.measured_at) as measured_at {{ unheld }}
        where held.subject_key is null
        group by r.subject_key, r.watermark_key
    ) as latest on latest.subject_key = r.subject_key and latest.watermark_key = r.watermark_key
        and latest.measured_at = r.measured_at
    where held.subject_key is null
{% endmacro %}

{#- The keys of the subjects, given as {key: its rule types}, that have a rule which learns from history. -#}
{% macro learners(subjects) %}
    {% set types, keys = dq.known_types(), [] %}
    {% for key, names in subjects.items() %}
        {% for name in names if types.get(name | upper, {}).get("learns") and key not in keys[-1:] %}
            {% do keys.append(key) %}
        {% endfor %}
    {% endfor %}
    {{ return(keys) }}
{% endmacro %}
