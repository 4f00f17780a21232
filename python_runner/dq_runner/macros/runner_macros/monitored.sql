{#- What `dq-run monitor` asks in order to choose its tables, and to keep their results beside a dbt project's. -#}

{#- As `listed_relations`, each with `is_history` too. A user's table may be called quality_result, so the names count
    only where history has left a table that no one else would make. -#}
{% macro schema_relations(place) %}
    {% set found = dq.listed_relations(place) %}
    {% set own = [] %}
    {% if "quality_run_detail" in found or "quality_profile_subject" in found %}
        {% do own.extend(dq.history_tables() | list + dq.history_views() + ["quality_log"]) %}
    {% endif %}
    {% do own.extend(dq.harvest_tables() | list + ["schema_harvest_log"]) if "schema_harvest_run" in found else none %}
    {% for name, relation in found.items() %}
        {% do relation.update(is_history=modules.re.sub("_before_\\d+$", "", name) in own) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- Where a table is looked for that is named without a schema. -#}
{% macro default_schema() %}
    {{ return(dq.table_location(["dq_no_such_table"]).schema) }}
{% endmacro %}

{#- The location of the table that a rule would read under this name, in whichever letter case it is written. -#}
{% macro opened_location(parts) %}
    {% set table = dq.open_table(parts) %}
    {{ return(dq.table_location(parts if table.error else table.parts)) }}
{% endmacro %}

{#- `monitored` lists (a subject's key, its node, the unique ids of its tests that were run). Gives
    {subjects, test_keys}: the subjects as `project_report` has them, and the `rule_key` of each of those tests. -#}
{% macro monitored_subjects(monitored, project, name) %}
    {% set records, keys, repeated = {}, {}, dq.repeated_test_names(project.nodes) %}
    {% for key, node, tests in monitored %}
        {% for id in tests or ["monitor." ~ key] %}
            {% do records.update({id: dict(dq.table_record(node, []), subject=key)}) %}
        {% endfor %}
        {% for id in tests %}
            {% do keys.update({id: dq.test_key(project.nodes[id], repeated)}) %}
        {% endfor %}
    {% endfor %}
    {{ return({"subjects": dq.project_report(records, project, name, false, false).subjects, "test_keys": keys}) }}
{% endmacro %}

{#- For each subject that `dq-run monitor` has judged whole by a monitor that no file holds, the last such run's
    {subject_key, table_key, monitor_json}. Retiring the subject ends that. -#}
{% macro last_own_monitors(place, subject) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select subject_key, table_key, monitor_json from (
            select s.subject_key, s.table_key, s.monitor_json,
                row_number() over (partition by s.subject_key order by d.started_at desc) as position
            from {{ dq.stored_table(place, "quality_subject_detail") }} as s
            join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            left join ({{ dq.retirements(h) }}) as retired
                on retired.environment = d.environment and retired.subject_key = s.subject_key
            where d.environment = {{ dq.literal(place.environment) }} and s.monitor_json is not null
                and s.row_filter is null and s.series is null and coalesce(retired.retired_at < d.started_at, true)
                {{- " and s.subject_key = " ~ dq.literal(subject) if subject is not none }}
        ) as runs
        where position = 1
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}
