{#- The on-run-end hook: with history on, it stores every data test, freshness check and build of the run. When the
    runner has started dbt, it prints the tests' records for the runner instead. It always gives dbt an empty
    statement. -#}
{% macro finish_run(results) %}
    {% set injected = dq.injected_history() if execute else none %}
    {% if not execute or (injected is none and not dq.is_on("history")) %}
        {{ return("") }}
    {% endif %}
    {% set builds = dq.build_records(results) %}
    {% set records = dq.records_of(results, builds) %}
    {% if injected is not none %}
        {% do print("dq-records: " ~ tojson(records)) %}
    {% endif %}
    {% if dq.is_on("history") and (injected is none or injected.dbt_stores) %}
        {% if records and dq.partial_build() %}
            {% do log(
                "dq: under --empty or --sample the tests do not see the data, so they are not stored in history.",
                info=true,
            ) %}
        {% endif %}
        {% do dq.store_run({} if dq.partial_build() else records, builds) %}
    {% endif %}
    {{ return("") }}
{% endmacro %}

{#- The record of each data test and freshness check that ran, by its unique id. The runner makes those of the tests
    that it has judged within this dbt. -#}
{% macro records_of(results, builds) %}
    {% set records, repeated = {}, dq.repeated_test_names(graph.nodes) %}
    {% set runner_stores = not (dq.injected_history() or {"dbt_stores": true}).dbt_stores %}
    {% for outcome in results if outcome.status | string != "skipped" and not (
        runner_stores and (outcome.adapter_response or {}).get("_message") == "dq-run"
        and outcome.node.unique_id not in dq.memory().nodes
    ) %}
        {% set id, status = outcome.node.unique_id, outcome.status | string %}
        {% if id.startswith("source.") and flags.WHICH in ("freshness", "source") %}
            {% set checked = {
                "status": {"error": "fail", "runtime error": "error"}.get(status, status),
                "age": outcome.age,
                "message": dq.freshness_error(graph.sources[id], outcome.message),
            } %}
            {% do records.update({id: dq.freshness_record(graph.sources[id], checked, dq.node_past(id, [], false))}) %}
        {% elif id.startswith("test.") and flags.WHICH in ("test", "build", "retry") %}
            {% do records.update({id: dq.test_record(graph.nodes[id], outcome, repeated, builds)}) %}
        {% endif %}
    {% endfor %}
    {{ return(records) }}
{% endmacro %}

{#- A dq test has made its own record, unless it died first. That is held against dbt's status: the worse of the two
    stands. -#}
{% macro test_record(node, outcome, repeated_names, builds) %}
    {% set status = outcome.status | string %}
    {% set own = dq.memory().nodes.get(node.unique_id) %}
    {% set id = dq.tested_node(node, graph.sources) %}
    {% set said = dq.dbt_error_without_values(outcome.message, node) if status in ("error", "fail") else "" %}
    {% if own %}
        {% do dq.record_table(own.record, own.subject, dq.profile_settings()) %}
        {% for result in own.record.results if result.status == "error" and not own.record.finished %}
            {% do dq.extend_message(result, after=" " ~ said) %}
        {% endfor %}
        {% if status not in ("error", "fail")
                or own.record.results | selectattr("status", "in", (status, "error")) | list %}
            {{ return(own.record) }}
        {% endif %}
    {% endif %}
    {% set past, tested = dq.node_past(id, [], false), graph.nodes.get(id) or graph.sources.get(id) or node %}
    {% set reads_own = id in builds or not dq.deferred_name(tested) %}
    {% set sql = (outcome.node.compiled_code or "") | trim
        or (dq.standard_test_sql(node, tested) if dq.is_dbt_2() and status in ("warn", "fail") and reads_own
            else none) %}
    {% set failures = outcome.failures if outcome.failures and status != "error"
        else none if dq.show_thresholds(node.config) else 0 %}
    {% set inspection = dq.inspect_test(
        node, {"status": status, "failures": failures, "sql": sql}, graph, dq.needs_state(past),
    ) %}
    {% set record = dq.other_test_record(
        node,
        tested if reads_own else dq.as_read_by(sql, tested),
        {
            "status": status,
            "message": said,
            "detail": none if dq.profile_settings().exclude else outcome.message,
            "evaluated_rows": none,
            "inspection": inspection,
            "failed_rows_sql": sql,
            "failures": failures,
        },
        past,
        repeated_names,
    ) %}
    {{ return(
        dict(own.record, results=own.record.results + record.results) if own
        else dict(record, finished=not dq.is_rule(node), inspection=inspection)
    ) }}
{% endmacro %}

{#- Whether a test is one of the package's, or a singular test that calls dq.test_rules. -#}
{% macro is_rule(node) %}
    {{ return(
        (node.get("test_metadata") or {}).get("namespace") == "dq"
        or "macro.dq.test_rules" in (node.depends_on.get("macros") or [])
    ) }}
{% endmacro %}

{#- The id in dq_run_id belongs to the first command that tests. Builds without tests are stored under dbt's invocation
    id, and so are those of a command that is a repeat. -#}
{% macro store_run(checks, builds) %}
    {% if not (checks or builds) %}
        {{ return(none) }}
    {% endif %}
    {% set obstacle = none if checks else dq.obstacle_to_builds(dq.history_location()) %}
    {% if obstacle %}
        {#- Not a warning of dbt's, which --warn-error would turn into a failure. -#}
        {% do log("dq: these builds are not stored, because " ~ obstacle, info=true) %}
        {{ return(none) }}
    {% endif %}
    {% set place, own_id = dq.history_place(), invocation_id | string %}
    {% do place.update(create=false) if not checks else none %}
    {% set records = dq.records_to_store(checks, builds) %}
    {% set report = dq.run_report(place, records, dq.setting("run_id", own_id) | string if checks else own_id) %}
    {% do dq.share_run_id(place, report, own_id) if report.run_id != own_id else none %}
    {% set results = [] %}
    {% for subject in report.subjects %}
        {% do results.extend(subject.results) %}
    {% endfor %}
    {% if not dq.write_run(place, report, dq.alert_of(records, results)) %}
        {% do log("dq: " ~ dq.repeated_run_notice(place, report), info=true) %}
        {% do dq.write_run(place, dq.run_report(place, dq.records_to_store({}, builds), own_id)) if builds else none %}
    {% endif %}
    {% do dq.retire_former_tables(place, own_id) %}
    {% if dq.is_on("publish") and checks %}
        {% do dq.publish_statuses(dq.latest_statuses(place, report)) %}
    {% endif %}
{% endmacro %}

{% macro records_to_store(checks, builds) %}
    {% set records = dq.outdated_records(builds, checks, graph) %}
    {% do records.update(builds) %}
    {% do records.update(checks) %}
    {{ return(records) }}
{% endmacro %}

{% macro run_report(place, records, run_id) %}
    {% set has_selection = invocation_args_dict.get("select") or invocation_args_dict.get("exclude")
        or invocation_args_dict.get("selector") %}
    {% set found = dq.project_report(records, graph, project_name, not has_selection, true) %}
    {% set subjects = dq.locate_subjects(found.subjects, graph, true) %}
    {% set measured = subjects | selectattr("results") | list %}
    {% set lifecycles = (measured or subjects) | map(attribute="lifecycle") | unique | list %}
    {% set lifecycle = dq.setting("lifecycle", "") | upper %}
    {#- The console repeats no run without its vars. Their values may be secrets, so only their names are kept. -#}
    {% set variables = (invocation_args_dict.get("vars") or {}) | list | sort %}
    {% for subject in subjects %}
        {% do subject.update(lifecycle=lifecycle) if lifecycle else none %}
        {% do subject.update(settings={"variables": variables}) if variables else none %}
    {% endfor %}
    {{ return({
        "run_id": run_id,
        "environment": place.environment,
        "started_by": "dbt",
        "subjects": measured,
        "unmeasured": subjects | rejectattr("results") | list,
        "lifecycle": lifecycle or (lifecycles[0] if lifecycles | length == 1 else "AD_HOC"),
        "load_id": dq.setting("load_id", env_var("DV_WORKFLOW_EXECUTION_ID", "") or none),
        "labels": var("dq_labels", {}),
        "started_at": run_started_at,
        "finished_at": dq.utc_now(),
        "as_of": dq.setting("as_of"),
        "keeps_values": dq.wants_values(),
        "series": dq.setting("series"),
        "stale_after": dq.stale_after_setting(),
        "inventory": found.inventory,
    }) }}
{% endmacro %}

{#- The row for quality_alert, if the var dq_ops_table asks for one. A run whose tests all only warn gates nothing. -#}
{% macro alert_of(records, results) %}
    {% set findings, gates, stops = results | selectattr("status", "in", ("fail", "warn")) | list | length, [], [] %}
    {% for id, record in records.items() if record.results %}
        {% set can_fail = not id.startswith("test.") or graph.nodes[id].config.severity | lower == "error" %}
        {% do gates.append(id) if can_fail else none %}
        {% for result in record.results
                if result.status == "error"
                    or (can_fail and result.status == "fail" and not result.get("acknowledged")) %}
            {% do stops.append(id) %}
        {% endfor %}
    {% endfor %}
    {{ return({
        "mode": "FAIL_ON_BLOCKING" if gates else "ALERT_ONLY", "failed": stops | length > 0,
        "summary": "dbt " ~ flags.WHICH ~ ": " ~ dq.show_count(findings, "finding"),
    } if findings and dq.is_on("ops_table") and (not gates or dq.is_on("alert_on_gate_failure")) else none) }}
{% endmacro %}
