{#- A dq test from its arguments to its results, in the steps that dbt's node and the runner share. A `test` is
    {node, type, subject, rules, record}; its record is what `gather_subjects` takes. -#}
{% macro open_test(node, tested_table, subject, type, arguments, where, sets, hidden) %}
    {% set tested = tested_table.unique_id %}
    {% set severity = "WARNING" if node.config.severity | lower == "warn" else "BLOCKING" %}
    {% set rules = dq.read_rules(dq.node_entries(node, type, arguments, where, sets), severity) %}
    {#- The node of a monitor warns unless its config says otherwise, and then so does its rule. -#}
    {% do rules[0].update(severity=severity) if type == "MONITOR" and not arguments.get("rule_severity") else none %}
    {% set rules = rules + (dq.cast_rules(subject) if type == "RULES" else []) %}
    {% set record = {
        "subject": arguments.get("subject") or tested, "tested": tested,
        "lifecycle": dq.node_lifecycle(node, arguments), "results": [], "further": [], "finished": false,
        "table": dq.table_name(subject), "row_count": none, "profile": [],
    } %}
    {% set unsafe = dq.unsafe_config(node.config) %}
    {% for rule in rules %}
        {% do rule.update(hidden=hidden | list) %}
        {% do rule.update(declared_columns=(tested_table.get("columns") or {}).values() | list)
            if rule.type == "SCHEMA" else none %}
        {% do rule.problems.extend([unsafe] if unsafe else []) %}
        {% do record.results.append(dq.judge(subject, dict(rule, problems=["The rule was not evaluated."]))) %}
        {% do record.results[-1].update(dbt_unique_id=node.unique_id) %}
    {% endfor %}
    {% set scope = {
        "incremental": arguments.get("incremental"),
        "look_back": arguments.get("look_back") if type != "MONITOR" else none,
    } %}
    {{ return({"node": node, "type": type, "subject": subject, "rules": rules, "record": record, "scope": scope}) }}
{% endmacro %}

{#- Adds what history knows of the subject, and the rules by the rows that they read, as `plan_scopes` gives them. -#}
{% macro plan_test(test, past) %}
    {% set past = dq.located_past(past, test.subject) %}
    {% do test.update(past=past, groups=dq.plan_scopes(test.subject, test.rules, test.scope, past)) %}
{% endmacro %}

{#- Judges one of a test's rules, once its numbers are measured. `request` may ask for failing rows, as `with_rows`
    takes it. -#}
{% macro judge_test_rule(test, position, request) %}
    {% set rule, result = test.rules[position], test.record.results[position] %}
    {% do result.update(dq.with_rows(dq.judge(rule.subject, rule, test.past), rule, request)) %}
    {% if test.type != "RULES" %}
        {% do dq.apply_thresholds(test.node.config, result) %}
    {% endif %}
    {% for further in result.pop("further", []) %}
        {% do test.record.further.append(dict(further, dbt_unique_id=test.node.unique_id, status=result.status)) %}
    {% endfor %}
{% endmacro %}

{#- Adds the row count and the profile that the scan of the test's table has measured. -#}
{% macro record_table(record, subject, profile) %}
    {% if subject.numbers %}
        {% do record.update(row_count=subject.numbers.get("count(*)"), profile=dq.read_profile(subject, profile)) %}
        {% do record.update(hides_rows=subject.partial | length > 0) %}
    {% endif %}
{% endmacro %}

{#- dbt names a test after its arguments, so editing a limit renames its rule. A rule that learns from history therefore
    takes over the values of its forerunners: rules of its type, named by dbt, that none of the project's tests now
    is. -#}
{% macro with_forerunners(past, test, nodes) %}
    {% set named_by_dbt = "dq_(source_)?" ~ test.type | lower ~ "_" %}
    {% set rule = test.rules[0] %}
    {% if test.type == "RULES" or not past.get("points") or not modules.re.match(named_by_dbt, rule.id) %}
        {{ return(past) }}
    {% endif %}
    {% set series = {} %}
    {% for key, points in past.points.items()
            if key[1] == (rule.field or "") and modules.re.match(named_by_dbt, key[0]) %}
        {% if key[0] == rule.id or not nodes.values() | selectattr("name", "eq", key[0]) | list %}
            {% do series.setdefault(key[2], []).append(points) %}
        {% endif %}
    {% endfor %}
    {% set joined = {} %}
    {% for metric_key, parts in series.items() %}
        {% do joined.update({(rule.id, rule.field or "", metric_key): dq.joined_series(parts)}) %}
    {% endfor %}
    {{ return(dict(past, points=joined)) }}
{% endmacro %}

{#- Several rules' values as one series, oldest first, from the last one at which someone restarted the baseline. -#}
{% macro joined_series(parts) %}
    {% set by_time, later = {}, namespace(runs=0) %}
    {% set by_last_time = [] %}
    {% for points in parts %}
        {% do by_last_time.append({"at": points[-1].at, "points": points}) %}
    {% endfor %}
    {% for part in by_last_time | sort(attribute="at", reverse=true) %}
        {% for point in part.points %}
            {% do by_time.setdefault(point.at, dict(point, runs_ago=point.runs_ago + later.runs)) %}
        {% endfor %}
        {% set later.runs = later.runs + part.points[0].runs_ago %}
    {% endfor %}
    {% set series = [] %}
    {% for point in by_time.values() | sort(attribute="at") %}
        {% do series.clear() if point.get("restarts") else none %}
        {% do series.append(point) %}
    {% endfor %}
    {{ return(dq.last_items(series, dq.longest_baseline())) }}
{% endmacro %}
