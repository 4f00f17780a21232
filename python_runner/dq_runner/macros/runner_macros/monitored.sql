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
