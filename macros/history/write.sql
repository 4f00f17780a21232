{#- Stores a report, in the shape of the JSON report, whole and once: a run id that is already there is skipped.
    Row values are left out unless it has `keeps_values`. `alert`, if given, is {mode, failed, summary}. Gives whether
    the run was new.
    Its `unmeasured` subjects have no results: they are the dbt models that were built without a test. A report that has
    only those is no run to Hop's tables, so it needs an id that has never been used. -#}
{% macro write_run(place, report, alert=none) %}
    {% set id, is_new = report.run_id, {} %}
    {% if id | length > 64 %}
        {% do exceptions.raise_compiler_error(
            "The run id is longer than the 64 characters that history takes. Shorten it."
        ) %}
    {% endif %}
    {% call dq.writing_history(place) %}
        {% set rows = dq.run_rows(report, dq.keyed_subjects(dict(place, version=dq.history_version()), report)) %}
        {% do rows.update(quality_decision=dq.retirements_by(place, report, rows.quality_run_detail[0].started_at)) %}
        {% set writes = {"quality_run": rows} %}
        {% do writes.update(quality_alert={"quality_alert": [dq.alert_row(id, alert)]}) if alert else none %}
        {% for table in writes %}
            {% do is_new.update({table: not dq.history_store("is_stored_in")(place, table, id)}) %}
            {% do dq.append_rows(place, writes[table], table ~ " " ~ id) if is_new[table] else none %}
        {% endfor %}
    {% endcall %}
    {{ return(is_new.quality_run) }}
{% endmacro %}

{% macro alert_row(run_id, alert) %}
    {{ return({
        "quality_run_id": run_id, "alerted_at": dq.utc_now(), "disposition_mode": alert.mode,
        "disposition_failed": alert.failed, "summary": alert.summary,
    }) }}
{% endmacro %}

{#- What to say of a run whose id is in history already. -#}
{% macro repeated_run_notice(place, report) %}
    {% set stored, measured = [], [] %}
    {% for row in dq.statement_rows("select subject_key, rule_id, status, rows_failed from " ~ dq.history_prefix(place)
        ~ "quality_result where quality_run_id = " ~ dq.literal(report.run_id)) %}
        {% do stored.append([row[0], row[1], row[2], (row[3] or 0) | int] | join(" ")) %}
    {% endfor %}
    {% for subject in report.subjects %}
        {% for result in subject.results %}
            {% do measured.append([subject.key, result.rule_id, result.status, result.failed_rows or 0] | join(" ")) %}
        {% endfor %}
    {% endfor %}
    {{ return(
        "The run " ~ report.run_id ~ " is already in history, and was not stored again." ~ (
            "" if stored | sort == measured | sort
            else " Its results differ from those that are stored, so history does not show them. "
                ~ "Give each run an id of its own."
        )
    ) }}
{% endmacro %}

{% macro run_rows(report, subjects) %}
    {% set id, at = report.run_id, dq.utc_text(report.started_at) if report.started_at else dq.utc_now() %}
    {% set stamp = {
        "quality_run_id": id, "environment": report.environment, "measured_at": at,
        "as_of": dq.utc_text(report.as_of) if report.as_of else at,
    } %}
    {% set rows = {
        "quality_result": [], "quality_finding": [], "quality_profile_subject": [], "quality_subject_detail": [],
        "quality_profile_field": [], "quality_field_detail": [], "quality_bucket": [],
    } %}
    {% set errors, levels, seen = [], [], {} %}
    {% for reported in subjects %}
        {% set subject = dq.without_rejected_state(reported) %}
        {% if subject.key not in seen and not subject.is_measured %}
            {% do rows.quality_subject_detail.append(dq.subject_detail(report, subject)) %}
        {% elif subject.key not in seen %}
            {% do seen.setdefault(subject.key, none) %}
            {% for table, added in dq.subject_rows(report, subject, at).items() %}
                {% do rows[table].extend(added) %}
            {% endfor %}
        {% endif %}
        {% for given in subject.results %}
            {% set has_values = given.get("detail") or given.get("value_is_cell") or given.get("buckets") %}
            {% set result = dq.result_without_values(given)
                if has_values and not report.get("keeps_values") else given %}
            {% set value, evaluated, failed = result["value"], result["evaluated_rows"], result["failed_rows"] %}
            {% set shared = {
                "quality_run_id": id,
                "subject_key": subject.key,
                "rule_id": result["rule_id"],
                "rule_name": result["name"] or result["rule_id"],
                "rule_type": result["type"],
                "field_name": result["field"],
                "severity": result["severity"],
                "message": result.get("detail") or result["message"],
            } %}
            {% set text = none if value is none else value | lower if value is boolean else value | string %}
            {% do rows.quality_result.append(dict(
                dict(stamp, **shared),
                result_seq=rows.quality_result | length,
                description=result["description"],
                dimension=result["dimension"],
                status=result["status"],
                rows_evaluated=evaluated,
                rows_failed=failed,
                rows_null=result["null_rows"],
                rows_passed=evaluated - failed
                    if none not in (evaluated, failed) and result["type"] != "RECONCILE" else none,
                value=value | float if value is number else none,
                value_text=text,
                expected=result["expected"],
                lower_limit=result.get("lower_limit"),
                upper_limit=result.get("upper_limit"),
                baseline=result.get("baseline"),
                excess=result.get("excess"),
                metric_key=result.get("metric_key"),
                failed_rows_sql=result["failed_rows_sql"],
                scope=result.get("scope", "whole"),
                watermark_key=result.get("watermark_key"),
                watermark=result.get("watermark"),
                watermark_rows=result.get("watermark_rows"),
                coverage=result.get("coverage", "whole"),
                finding_keys=result.get("finding_keys"),
                acknowledged=true if result.get("acknowledged") else false,
                watermark_state=result.get("watermark_state"),
                rule_key=result.get("rule_key"),
                place_key=subject.place_key,
                **dq.rows_judged(result, subject),
            )) %}
            {% for bucket in result.get("buckets") or [] %}
                {% set stored = dict(bucket) %}
                {% set label = stored.pop("label", none) %}
                {% do stored.update(metrics_json=tojson(dict(fromjson(bucket.metrics_json), label=label)))
                    if label is not none else none %}
                {% do rows.quality_bucket.append(dict(
                    stored, quality_run_id=id, bucket_seq=rows.quality_bucket | length, environment=report.environment,
                    measured_at=at, subject_key=subject.key, rule_id=result["rule_id"], metric_key=result["metric_key"],
                    place_key=subject.place_key,
                )) %}
            {% endfor %}
            {% if result["status"] == "error" %}
                {% do errors.append(
                    (subject.key ~ " [" ~ result.rule_id ~ "]: " ~ result.message)
                    | truncate(1000, true, " [shortened]")
                ) %}
            {% elif result["status"] in ("fail", "warn") %}
                {% do levels.append(
                    "blocking" if result.status == "fail" else "info" if result.severity == "INFO" else "warning"
                ) %}
                {% do rows.quality_finding.append(dict(
                    shared,
                    finding_seq=rows.quality_finding | length,
                    actual_summary=text,
                    expected_summary=result.expected,
                    metrics_json=dq.bounded_json({"evaluatedRows": evaluated, "failedRows": failed, "value": value}),
                )) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% do rows.update(
        quality_run=[
            {
                "quality_run_id": id,
                "measured_at": at,
                "lifecycle": report.lifecycle,
                "evaluation_mode": "SQL_PUSHDOWN",
                "load_id": report.load_id,
                "workflow_name": report.labels.get("workflow_name"),
                "workflow_execution_id": report.labels.get("workflow_execution_id"),
                "subject_count": seen | length,
                "finding_count": levels | length,
                "blocking_count": levels.count("blocking"),
                "warning_count": levels.count("warning"),
                "info_count": levels.count("info"),
                "infra_error_count": errors | length,
                "success": not errors,
                "subjects_json": dq.bounded_json(seen | list),
                "infra_errors_json": dq.bounded_json(errors),
            }
        ] if seen or not subjects else [],
        quality_run_detail=[
            {
                "quality_run_id": id,
                "environment": report.environment,
                "started_at": at,
                "as_of": stamp.as_of,
                "started_by": report.started_by,
                "finished_at": dq.utc_text(report.finished_at) if report.finished_at else at,
                "labels_json": tojson(report.labels),
            }
        ],
    ) %}
    {{ return(rows) }}
{% endmacro %}

{% macro subject_rows(report, subject, at) %}
    {% set key = {"quality_run_id": report.run_id, "subject_key": subject.key} %}
    {% set sample = subject.get("sample_percent") %}
    {% set fields, details = [], [] %}
    {% for field in (subject.profile if report.get("keeps_values") else dq.profile_without_values(subject.profile)) %}
        {% set top = field.get("top_values") %}
        {% do fields.append(dict(
            key,
            field_name=field["field"],
            null_count=field["nulls"],
            non_null_count=field["values"],
            empty_string_count=field.get("empty"),
            exact_distinct_count=field.get("distinct"),
            distinct_truncated=false,
            min_value=field.get("min"),
            max_value=field.get("max"),
            min_string_length=field.get("min_length"),
            max_string_length=field.get("max_length"),
            top_values_json=dq.bounded_json(dict(top[:10])) if top else none,
        )) %}
        {% do details.append(dict(
            key, field_name=field["field"], data_type=field["type"], mean=field.get("mean"), stddev=field.get("stddev"),
        )) %}
    {% endfor %}
    {{ return({
        "quality_profile_subject": [
            dict(
                key,
                row_count=subject.row_count,
                row_count_exact=subject.row_count is not none and not sample,
                evaluation_mode="SAMPLE" if sample else "SQL_PUSHDOWN",
                lifecycle=subject.lifecycle or report.lifecycle,
                captured_at=at,
            )
        ],
        "quality_subject_detail": [dq.subject_detail(report, subject)],
        "quality_profile_field": fields,
        "quality_field_detail": details,
    }) }}
{% endmacro %}

{% macro subject_detail(report, subject) %}
    {% set omitted = subject.get("omitted_rules") %}
    {% set has_only_unit_tests = subject.results | map(attribute="type") | unique | list == ["DBT_UNIT_TEST"] %}
    {{ return({
        "quality_run_id": report.run_id,
        "subject_key": subject.key,
        "table_name": subject.table,
        "row_filter": subject.where,
        "sample_percent": subject.get("sample_percent"),
        "has_all_rules": subject.has_all_rules,
        "rule_keys": subject.get("rule_keys"),
        "origin": subject.get("origin") or "",
        "series": report.get("series"),
        "stale_after": report.get("stale_after"),
        "table_key": subject.table_key,
        "place_key": subject.place_key,
        "server_name": subject.names.server,
        "database_name": subject.names.database,
        "qualified_name": subject.names.table,
        "read_from": subject.read_from,
        "rows_key": subject.rows_key,
        "table_rows": subject.get("table_rows"),
        "table_version": subject.get("table_version"),
        "omitted_rules": none if omitted is none else omitted | unique | sort | join(" "),
        "rule_sets": (subject.get("rule_sets") or []) | sort | join(", "),
        "is_measured": subject.is_measured and not has_only_unit_tests,
        "build": subject.get("build"),
        "source_tables": "|" ~ subject.source_keys | join("|") ~ "|" if subject.source_keys else none,
        "rules_from": subject.get("rules_from"),
        "loaded_table": subject.loaded_table,
        "protection": subject.get("protection"),
        "protection_gap": subject.get("protection_gap"),
        "published_rows": subject.get("published_rows"),
        "skipped_models": (subject.get("skipped_models") or []) | join("|") or none,
        "settings_json": tojson(subject.settings) if subject.get("settings") else none,
    }) }}
{% endmacro %}
