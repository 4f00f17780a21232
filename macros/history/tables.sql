{#- The version of the history format. Raise it with any change to the tables or views, and see `migrate_history`. -#}
{% macro history_version() %}
    {{ return(3) }}
{% endmacro %}

{#- The history tables, as {name: columns}. A column is "name type", where a number is a varchar of that length, and a
    star marks the primary key. The first five are Hop's, column for column; what dq adds has tables of its own. -#}
{% macro history_tables() %}
    {% set run = "quality_run_id* 64, " %}
    {{ return({
        "quality_run": run ~ "measured_at timestamp, lifecycle 16, evaluation_mode 32, load_id 64, workflow_name 255,
            workflow_execution_id 64, subject_count bigint, finding_count bigint, blocking_count bigint,
            warning_count bigint, info_count bigint, infra_error_count bigint, success boolean, subjects_json 4000,
            infra_errors_json 4000",
        "quality_profile_subject": run ~ "subject_key* 512, row_count bigint, row_count_exact boolean,
            evaluation_mode 32, lifecycle 16, captured_at timestamp",
        "quality_profile_field": run ~ "subject_key* 512, field_name* 255, null_count bigint, empty_string_count bigint,
            non_null_count bigint, exact_distinct_count bigint, distinct_truncated boolean, min_value 500,
            max_value 500, min_string_length bigint, max_string_length bigint, top_values_json 4000",
        "quality_finding": run ~ "finding_seq* bigint, subject_key 512, rule_id 128, rule_name 255, rule_type 64,
            severity 16, field_name 255, message 2000, actual_summary 1000, expected_summary 1000, metrics_json 4000",
        "quality_alert": run ~ "alerted_at timestamp, disposition_mode 32, disposition_failed boolean, summary 2000",

        "quality_run_detail": run ~ "environment text, started_at timestamp, finished_at timestamp, as_of timestamp,
            started_by 16, labels_json text",
        "quality_subject_detail": run ~ "subject_key* 512, table_name text, row_filter text, sample_percent double,
            has_all_rules boolean, rule_keys text, origin 16, series text, stale_after bigint, table_key text,
            place_key text, server_name text, database_name text, qualified_name text, read_from 16, rows_key text,
            table_rows bigint, table_version text, omitted_rules text, rule_sets text, is_measured boolean, build 16,
            source_tables text, rules_from 16, loaded_table text, protection 16, protection_gap text,
            published_rows bigint, skipped_models text, settings_json text",
        "quality_field_detail": run ~ "subject_key* 512, field_name* 255, data_type text, mean double, stddev double",
        "quality_result": run ~ "result_seq* bigint, environment text, measured_at timestamp, as_of timestamp,
            subject_key 512, rule_id text, rule_name text, description text, rule_type 64, field_name text, severity 16,
            dimension text, status 16, rows_evaluated bigint, rows_passed bigint, rows_failed bigint, rows_null bigint,
            value double, value_text text, lower_limit double, upper_limit double, baseline double, excess double,
            metric_key 16, expected text, message text, failed_rows_sql text, acknowledged boolean, scope 16,
            watermark_key 16, watermark text, watermark_rows bigint, coverage text, finding_keys text, table_key text,
            place_key text, series text, rows_key text, has_all_rows boolean, rule_key 32, watermark_state text,
            is_held_back boolean",
        "quality_bucket": run ~ "bucket_seq* bigint, environment text, measured_at timestamp, subject_key 512,
            rule_id text, metric_key 16, bucket bigint, bucket_start timestamp, field_name text, metrics_json text,
            verdict 16, place_key text",
        "quality_decision": "decision_id* 64, decided_at timestamp, decided_by text, environment text, kind 16,
            subject_key 512, rule_id text, field_name text, quality_run_id 64, comment text, expires_at timestamp,
            severity 16, excess double, coverage text, finding_keys text, table_key text, series text, rows_key text,
            is_held_back boolean",
        "quality_notification": "notified_at* timestamp, notification_seq* bigint, quality_run_id 64, route text,
            environment text, subject_key 512, rule_id text, field_name text, status 16, severity 16, excess double,
            coverage text, finding_keys text, table_key text, series text, rows_key text, is_held_back boolean",
        "quality_format": "version* bigint, applied_at timestamp",
    }) }}
{% endmacro %}

{% macro history_columns(table) %}
    {{ return(dq.declared_columns(dq.history_tables()[table])) }}
{% endmacro %}

{#- The columns of such a declaration, as [{name, type, definition, length, is_key}]. -#}
{% macro declared_columns(declaration) %}
    {% set types = dq.dialect().types %}
    {% set columns = [] %}
    {% for declared in declaration.split(",") %}
        {% set name, type = declared.split() %}
        {% set length = type | int if type.isdigit() else none %}
        {% set type = "varchar(" ~ length ~ ")" if length else types.get(type, type) %}
        {% do columns.append({
            "name": name.rstrip("*"), "is_key": name.endswith("*"), "length": length, "type": type,
            "definition": name.rstrip("*") ~ " " ~ type,
        }) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- The views, each defined by the macro of its name. They read tables only, so replacing one drops no other. -#}
{% macro history_views() %}
    {{ return([
        "quality_rule_status", "quality_subject_status", "quality_open_findings", "quality_acknowledgements",
        "quality_scores", "quality_trends", "quality_load_comparison", "quality_dataplex_export",
        "quality_table_status",
    ]) }}
{% endmacro %}
