{#- Hop's `schema_harvest_*` tables, column for column, declared as `history_tables` declares history's. -#}
{% macro harvest_tables() %}
    {% set run = "harvest_run_id* 64, " %}
    {{ return({
        "schema_harvest_run": run ~ "started_at timestamp, finished_at timestamp, resource_group_name 255,
            catalog_connection 255, expected_baseline 128, status 16, subject_count bigint, change_count bigint,
            error_count bigint, subjects_with_changes bigint, workflow_name 255, workflow_execution_id 64,
            scope_summary 2000",
        "schema_harvest_subject": run ~ "subject_key* 512, catalog_connection 255, source_type 32,
            database_meta_name 255, schema_name 255, table_name 255, discovery_status 32, in_sync boolean,
            change_count bigint, message 4000",
        "schema_harvest_field": run ~ "subject_key* 512, field_role* 16, field_name* 255, hop_type 64, field_length 64,
            field_precision 64, primary_key_position bigint, source_data_type 128",
        "schema_harvest_change": run ~ "change_seq* bigint, subject_key 512, change_kind 64, field_name 255,
            expected_detail 2000, actual_detail 2000, severity 16",
        "schema_harvest_fk": run ~ "subject_key* 512, field_role* 16, constraint_name* 255, child_schema 255,
            child_table 255, child_columns 2000, parent_schema 255, parent_table 255, parent_columns 2000",
    }) }}
{% endmacro %}

{#- Stores {table: rows} whole or not at all. `place` is as for history. -#}
{% macro write_harvest(place, rows) %}
    {% do dq.require_harvest_support() %}
    {% set h, tables = dq.history_prefix(place), dq.harvest_tables() %}
    {% call dq.history_transaction() %}
        {% set found = dq.stored_columns(place, "schema_harvest") %}
        {% for table in tables if table not in found and not place.create %}
            {% do exceptions.raise_compiler_error(
                h ~ table ~ " does not exist. Run once without --no-create-history."
            ) %}
        {% endfor %}
        {% if dq.dialect().history == "log" %}
            {% do dq.refuse_foreign_table(place, found, "schema_harvest_run", "schema_harvest_log") %}
            {% do dq.make_log(place, "schema_harvest_log", tables, found) %}
            {% do dq.write_log(h ~ "schema_harvest_log", tables, rows) %}
        {% else %}
            {% do dq.create_history_schema(place) if not found else none %}
            {% for table, declared in tables.items() %}
                {% do dq.create_table(h ~ table, dq.declared_columns(declared)) if table not in found else none %}
                {% do dq.insert_rows(h ~ table, dq.declared_columns(declared), rows.get(table, [])) %}
            {% endfor %}
        {% endif %}
    {% endcall %}
{% endmacro %}

{% macro require_harvest_support() %}
    {% if dq.dialect().history not in ("tables", "log") %}
        {% do exceptions.raise_compiler_error(
            "dq keeps no harvests on " ~ adapter.type() ~ ". Give --history another database."
        ) %}
    {% endif %}
{% endmacro %}

{#- {table: its rows} of the harvest with that id or, without one, of the group's latest. Empty if there are no such
    tables. -#}
{% macro read_harvest(place, group, run_id) %}
    {% do dq.require_harvest_support() %}
    {% set prefix, found = dq.history_prefix(place), dq.stored_columns(place, "schema_harvest") %}
    {% if ["schema_harvest_run", "schema_harvest_subject", "schema_harvest_field"] | reject("in", found) | list %}
        {{ return({}) }}
    {% endif %}
    {% set wanted = "harvest_run_id = " ~ dq.literal(run_id) if run_id
        else "resource_group_name = " ~ dq.literal(group) %}
    {% set runs = dq.query_rows(
        "select * from " ~ prefix ~ "schema_harvest_run where " ~ wanted
        ~ " order by started_at desc nulls last" ~ dq.limit(1)
    ) %}
    {% set rows = {"schema_harvest_run": runs} %}
    {% for table, declared in dq.harvest_tables().items() if runs and table not in rows %}
        {% do rows.update({table: [] if table not in found else dq.query_rows(
            "select " ~ dq.declared_columns(declared) | join(", ", attribute="name") ~ " from " ~ prefix ~ table
            ~ " where harvest_run_id = " ~ dq.literal(runs[0].harvest_run_id) ~ " order by 2, 3, 4")}) %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}
