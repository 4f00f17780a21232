{#- The on-run-end hook: gathers what the dq tests recorded into a report, and stores it if history is on.
    Without dq tests in the run it does nothing. It always gives dbt an empty statement. -#}
{% macro finish_run(results) %}
    {% set outcomes = [] %}
    {% for outcome in results if outcome.node.resource_type == "test" and outcome.status != "skipped" and dq.is_dq_test(outcome.node) %}
        {% do outcomes.append(outcome) %}
    {% endfor %}
    {% if not execute or not outcomes or flags.WHICH not in ("test", "build", "retry") %}
        {{ return("") }}
    {% endif %}
    {% set subjects = dq.gather_subjects(outcomes) %}
    {% do dq.memory().update(subjects=subjects) %}
    {% if not dq.is_on("history") or dq.lent_past() is not none %}
        {{ return("") }}
    {% elif invocation_args_dict.get("empty") or invocation_args_dict.get("sample") %}
        {% do log("dq: under --empty or --sample the tests do not see the data, so this run is not stored in history.", info=true) %}
        {{ return("") }}
    {% endif %}

    {% set place, lifecycles = dq.history_place(), subjects | map(attribute="lifecycle") | unique | list %}
    {% set lifecycle = dq.setting("lifecycle", "") | upper %}
    {% for subject in subjects if lifecycle %}
        {% do subject.update(lifecycle=lifecycle) %}
    {% endfor %}
    {% set report = {
        "run_id": dq.setting("run_id", invocation_id) | string, "environment": place.environment, "started_by": "dbt", "subjects": subjects,
        "lifecycle": lifecycle or (lifecycles[0] if lifecycles | length == 1 else "AD_HOC"),
        "load_id": dq.setting("load_id", env_var("DV_WORKFLOW_EXECUTION_ID", "") or none), "labels": var("dq_labels", {}),
        "started_at": run_started_at, "finished_at": dq.utc_now(), "as_of": dq.setting("as_of"),
    } %}
    {% set findings = subjects | sum(attribute="results", start=[]) | selectattr("status", "in", ("fail", "warn")) | list | length %}
    {% set gates = outcomes | map(attribute="node.config.severity") | map("lower") | select("eq", "error") | list %}
    {% set alert = {
        "mode": "FAIL_ON_BLOCKING" if gates else "ALERT_ONLY", "summary": "dbt " ~ flags.WHICH ~ ": " ~ dq.show_count(findings, "finding"),
        "failed": outcomes | selectattr("status", "in", ("fail", "error")) | list | length > 0,
    } if findings and dq.is_on("ops_table") and (not gates or dq.is_on("alert_on_gate_failure")) else none %}
    {% if not dq.write_run(place, report, alert) %}
        {% do log("dq: the run " ~ report.run_id ~ " is already in history, and was not stored again.", info=true) %}
    {% endif %}
    {% if dq.is_on("publish") %}
        {% do dq.publish_statuses(dq.latest_statuses(place, report)) %}
    {% endif %}
    {{ return("") }}
{% endmacro %}

{% macro is_dq_test(node) %}
    {{ return("dq" in node.tags or (node.test_metadata and node.test_metadata.namespace == "dq")) }}
{% endmacro %}

{#- One entry for each subject. A rule that both a measuring and a gating node hold stands once. -#}
{% macro gather_subjects(outcomes) %}
    {% set subjects, ran = {}, set(outcomes | map(attribute="node.unique_id")) %}
    {#- The tables that have a dq test which did not run. Of a generated pair, either node stands for both. -#}
    {% set ran_twins = set(outcomes | map(attribute="node.name") | map("replace", "dq_measure_", "dq_gate_")) %}
    {% set partly = set([]) %}
    {% for node in graph.nodes.values() if node.resource_type == "test" and node.unique_id not in ran and dq.is_dq_test(node)
        and not (node.name.startswith(("dq_measure_", "dq_gate_")) and node.name.replace("dq_measure_", "dq_gate_") in ran_twins) %}
        {% do partly.update(node.depends_on.nodes) %}
    {% endfor %}
    {% for outcome in outcomes | sort(attribute="node.unique_id") %}
        {% set record = dq.checked_record(outcome) %}
        {% set subject = subjects.setdefault(record.subject, {
            "key": record.subject, "row_count": none, "results": [], "lifecycle": record.lifecycle, "table": none, "where": none,
            "profile": [], "has_all_rules": true,
        }) %}
        {% do subject.results.extend(record.results | reject("in", subject.results) | list) %}
        {% do subject.update(has_all_rules=subject.has_all_rules and record.finished and record.tested not in partly) %}
        {% set table = record.table or {} %}
        {% if table.numbers and subject.row_count is none %}
            {% do subject.update(row_count=table.numbers.get("count(*)"), profile=dq.read_profile(table, dq.profile_settings())) %}
        {% endif %}
        {% do subject.update(table=subject.table or dq.table_name(table)) %}
    {% endfor %}
    {{ return(subjects.values() | sort(attribute="key") | list) }}
{% endmacro %}

{#- A node's record, held against dbt's own status for the node: the worse of the two stands. A node without a record
    died before it made one, or is a test of the user's own with the tag dq. -#}
{% macro checked_record(outcome) %}
    {% set node, status = outcome.node, outcome.status | string %}
    {% set tested = node.attached_node or node.depends_on.nodes | first or node.unique_id %}
    {% set record = dq.memory().nodes.get(node.unique_id) or {"subject": tested, "lifecycle": "AD_HOC", "results": [], "finished": false} %}
    {% set said = (outcome.message or "The test passed.").split() | join(" ") %}
    {#- The engine's words may quote a row's value. -#}
    {% set said = modules.re.sub("['\"].*['\"]", "...", said) if record.results or "Compilation Error" not in said else said %}
    {% for result in record.results if result.status == "error" and not record.finished %}
        {% do result.update(message=result.message ~ " " ~ said) %}
    {% endfor %}
    {% if not record.results or (status in ("error", "fail") and not record.results | selectattr("status", "in", (status, "error")) | list) %}
        {% set rule = dq.read_rules([{"id": node.name, "type": "DBT_TEST", "severity": node.config.severity, "error": said}])[0] %}
        {% do record.results.append(dict(dq.judge({}, rule), status=status, excess=outcome.failures)) %}
    {% endif %}
    {{ return(record) }}
{% endmacro %}
