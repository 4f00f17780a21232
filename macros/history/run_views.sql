{#- The views of run after run. Each macro takes what goes before a table's name; models/history.yml documents them. -#}

{% macro quality_scores(h) %}
    {% set levels = {
        "overall": [],
        "subject": ["subject_key"],
        "field": ["subject_key", "field_name"],
        "dimension": ["dimension"],
        "subject_dimension": ["subject_key", "dimension"],
    } %}
    {% for level, keys in levels.items() %}
        select environment, quality_run_id, measured_at, '{{ level }}' as level,
            {% for key in ("subject_key", "field_name", "dimension") -%}
                {{ dq.dialect().as_text % (key if key in keys else "null") }} as {{ key }},
            {% endfor %}
            {{ dq.tally_columns() }}
        from {{ h }}quality_result
        {% if keys %}where {{ keys[-1] }} is not null{% endif %}
        group by {{ (["environment", "quality_run_id", "measured_at"] + keys) | join(", ") }}
        {{ "union all" if not loop.last }}
    {% endfor %}
{% endmacro %}

{% macro quality_trends(h) %}
    select environment, subject_key, rule_id, field_name, rule_type, as_of, measured_at, status, value,
        value - lag(value) over (
            partition by environment, subject_key, rule_id, field_name, {{ dq.series_sql("r") }},
                {{ dq.is_held_back("r") }}
            order by as_of, measured_at) as change,
        lower_limit, upper_limit, baseline, rows_evaluated, rows_failed,
        {{ dq.dialect().as_double % "rows_failed" }} / nullif(rows_evaluated, 0) as failed_share, quality_run_id,
        nullif({{ dq.series_sql("r") }}, '') as series, table_key, {{ dq.is_held_back("r") }} as is_held_back
    from {{ h }}quality_result as r
{% endmacro %}

{% macro quality_load_comparison(h) %}
    with scores as (
        select quality_run_id, subject_key, {{ dq.tally_columns() }},
            count(case when is_held_back then 1 end) as held_back
        from {{ h }}quality_result
        group by quality_run_id, subject_key
    ), measured as (
        select d.environment, run.load_id, p.subject_key, p.lifecycle, p.row_count, p.quality_run_id, run.measured_at,
            s.status, s.score,
            row_number() over (partition by d.environment, run.load_id, p.subject_key, p.lifecycle
                order by run.measured_at desc) as position
        from {{ h }}quality_run as run
        join {{ h }}quality_profile_subject as p on p.quality_run_id = run.quality_run_id
        left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
        left join scores as s on s.quality_run_id = p.quality_run_id and s.subject_key = p.subject_key
        where run.load_id is not null and p.lifecycle in ('PRE_UPDATE', 'POST_UPDATE') and coalesce(s.held_back, 0) = 0
    )
    select environment, load_id, subject_key,
        {% for column in ("row_count", "status", "score", "measured_at", "quality_run_id") %}
            {% for side in ("pre", "post") -%}
                max(case when lifecycle = '{{ side | upper }}_UPDATE' then {{ column }} end) as {{ side }}_{{ column }},
            {% endfor %}
        {% endfor %}
        max(case when lifecycle = 'POST_UPDATE' then row_count end)
            - max(case when lifecycle = 'PRE_UPDATE' then row_count end) as rows_added
    from measured
    where position = 1
    group by environment, load_id, subject_key
{% endmacro %}

{#- Dataplex scans one table in a job, so a job here is one subject of a run. Skipped rules have no row. -#}
{% macro quality_dataplex_export(h) %}
    {% set sql = dq.dialect() %}
    {% set no_text, no_number = sql.as_text % "null", "cast(null as bigint)" %}
    {% set holds = "status in ('pass', 'skip')" %}
    {% set mark, dot = dq.literal(sql.name_mark), dq.literal(sql.name_mark ~ "." ~ sql.name_mark) %}
    {% set parts = [] %}
    {% for number in "123" %}
        {% do parts.append(
            "replace(" ~ dq.fill(sql.text_part, {"text": "s.table_name", "separator": dot, "number": number}) ~ ", "
            ~ mark ~ ", '')"
        ) %}
    {% endfor %}
    {% set by_dots = "case length(s.table_name) - length(replace(s.table_name, " ~ dot ~ ", '..')) " %}
    {% set dimension_result = dq.composite("json_object", {"passed": holds, "score": "score"}) %}
    with jobs as (
        select quality_run_id, subject_key, {{ dq.tally_columns() }} from {{ h }}quality_result
        group by quality_run_id, subject_key
    ), dimensions as (
        select quality_run_id, subject_key,
            {{ dq.fill(sql.json_map, {"name": "upper(dimension)", "value": dimension_result}) }} as results
        from (
            select quality_run_id, subject_key, dimension, {{ dq.tally_columns() }}
            from {{ h }}quality_result where dimension is not null and status <> 'skip'
            group by quality_run_id, subject_key, dimension
        ) as scored
        group by quality_run_id, subject_key
    )
    select
        {{ dq.composite("struct", {
            "resource_name": "r.subject_key",
            "project_id": no_text,
            "location": "r.environment",
            "data_scan_id": "r.subject_key",
            "display_name": "r.subject_key",
        }) }} as data_quality_scan,
        {{ dq.composite("struct", {
            "resource_name": "s.table_name",
            "dataplex_entity_project_id": no_text,
            "dataplex_entity_project_number": no_number,
            "dataplex_lake_id": no_text,
            "dataplex_zone_id": no_text,
            "dataplex_entity_id": no_text,
            "table_project_id": by_dots ~ "when 2 then " ~ parts[0] ~ " end",
            "table_project_number": no_number,
            "dataset_id": by_dots ~ "when 2 then " ~ parts[1] ~ " when 1 then " ~ parts[0] ~ " end",
            "table_id": by_dots ~ "when 2 then " ~ parts[2] ~ " when 1 then " ~ parts[1] ~ " else " ~ parts[0] ~ " end",
        }) }} as data_source,
        r.quality_run_id as data_quality_job_id,
        {{ dq.composite("json_object", {
            "trigger": "case when d.started_by = 'schedule' then 'schedule' else 'ondemand' end",
            "incremental": "r.watermark_key is not null",
            "sampling_percent": "coalesce(s.sample_percent, 100)",
            "row_filter": "s.row_filter",
        }) }} as data_quality_job_configuration,
        {{ sql.text_as_json % "case when d.labels_json not like '%[shortened]' then d.labels_json end" }} as job_labels,
        d.started_at as job_start_time,
        d.finished_at as job_end_time,
        {{ dq.composite("struct", {
            "passed": "j." ~ holds, "score": "j.score", "incremental_start": no_text, "incremental_end": "r.watermark",
        }) }} as job_quality_result,
        dimensions.results as job_dimension_result,
        p.row_count as job_rows_scanned,
        r.rule_name,
        r.description as rule_description,
        r.rule_type,
        case when r.rows_passed is not null and r.rule_type <> 'NULL_RATIO_MAX' then 'Per row'
            else 'Aggregate' end as rule_evaluation_type,
        r.field_name as rule_column,
        upper(r.dimension) as rule_dimension,
        case when r.rows_passed is not null and r.lower_limit is null and r.upper_limit < 1
            then 100 - 100 * r.upper_limit end as rule_threshold_percent,
        {{ dq.composite("json_object", {
            "expected": "r.expected", "min": "r.lower_limit", "max": "r.upper_limit",
        }) }} as rule_parameters,
        case when r.status <> 'error' then r.status = 'pass' end as rule_passed,
        r.rows_evaluated as rule_rows_evaluated,
        r.rows_passed as rule_rows_passed,
        100 * {{ sql.as_double % "r.rows_passed" }} / nullif(r.rows_evaluated, 0) as rule_rows_passed_percent,
        r.rows_null as rule_rows_null,
        r.failed_rows_sql as rule_failed_records_query,
        cast(null as {{ sql.types.timestamp }}) as created_on,
        cast(null as {{ sql.types.timestamp }}) as last_updated,
        case when r.rule_type = 'SQL_ASSERTION' then r.rows_failed end as rule_assertion_row_count
    from {{ h }}quality_result as r
    join {{ h }}quality_run_detail as d on d.quality_run_id = r.quality_run_id
    join {{ h }}quality_subject_detail as s on s.quality_run_id = r.quality_run_id and s.subject_key = r.subject_key
    join {{ h }}quality_profile_subject as p on p.quality_run_id = r.quality_run_id and p.subject_key = r.subject_key
    join jobs as j on j.quality_run_id = r.quality_run_id and j.subject_key = r.subject_key
    left join dimensions on dimensions.quality_run_id = r.quality_run_id and dimensions.subject_key = r.subject_key
    where r.status <> 'skip'
{% endmacro %}
