{#- The runner's way in: measures one table in one scan. Its request is made in macros/requests.py and
    workflows/steps/measurement.py. -#}
{% macro measure(request) %}
    {% set started = modules.datetime.datetime.now() %}
    {% set subject, rules, scans = dq.plan_request(request) %}
    {% set profile = request.profile %}
    {% set statements = dq.planned_statements(subject, rules, scans, profile) if request.dry_run else none %}
    {% for rule in rules if request.dry_run and not rule.problems %}
        {% do rule.update(skip=rule.skip or "This is a dry run.", queries={}) %}
    {% endfor %}
    {% for rows, own, also in scans if not request.dry_run %}
        {% do dq.scan(rows, own, also) %}
        {% do dq.complete_profile(rows, profile) if loop.first else none %}
    {% endfor %}
    {% set results, cast_results, judged = {}, [], [] %}
    {% for rule in rules %}
        {% do dq.read_queries(rule.subject, rule) %}
        {% set result = dq.with_rows(dq.judge(rule.subject, rule, request.past), rule, request) %}
        {% do result.update(scope="sample")
            if request.sample and rule.subject is not sameas request.scan_scope.get("unsampled") else none %}
        {% do judged.append((rule, result)) %}
        {% do cast_results.append(result) if rule.result_key is none else results.update({rule.result_key: result}) %}
    {% endfor %}
    {% do dq.explain_results(judged) if request.get("explain") else none %}
    {% do cast_results.extend(dq.judge_set_aside(subject, request)) %}
    {% do cast_results.extend(dq.mended_casts(subject, request, results.values() | list + cast_results)) %}
    {% set columns = subject.columns | list + (subject.set_aside[0].columns | list if subject.set_aside else []) %}
    {% for rows, own, also in scans[1:] %}
        {% do columns.extend(rows.columns | list) %}
    {% endfor %}
    {% set is_file = request.read_from.endswith("file") %}
    {% set seconds = (modules.datetime.datetime.now() - started).total_seconds() | round(3) %}
    {{ return({
        "row_count": subject.numbers.get("count(*)"),
        "results": results,
        "cast_results": cast_results,
        "seconds": seconds,
        "statements": statements,
        "error": subject.error or subject.errors.get("count(*)"),
        "table": dq.table_name(subject),
        "location": request.past.location,
        "table_rows": none if is_file or request.where or request.sample or request.pipeline
            else subject.numbers.get("count(*)"),
        "table_version": dq.table_version(subject)
            if request.past.get("is_kept") and not (is_file or request.dry_run) else none,
        "columns": columns,
        "profile": [] if subject.error else dq.read_profile(subject, profile),
    }) }}
{% endmacro %}

{#- A pass for each of `open_cast_findings` that these rows, all of which could be read, no longer have. -#}
{% macro mended_casts(subject, request, results) %}
    {% set mended, coverage = {}, dq.coverage(dq.blank_rule(), request.past) %}
    {% set rows = subject.numbers.get("count(*)") %}
    {% for finding in request.past.get("cast_findings", [])
            if not (subject.error or request.dry_run or rows is none)
                and finding.rule_id not in results | map(attribute="rule_id")
                and (coverage == "whole" or finding.coverage in (none, coverage)) %}
        {% do mended.update({
            finding.rule_id: {
                "rule_id": finding.rule_id,
                "type": "ROW_CONDITION",
                "field": finding.field_name,
                "severity": "BLOCKING",
                "dimension": "schema",
                "status": "pass",
                "evaluated_rows": rows,
                "failed_rows": 0,
                "value": 0,
                "coverage": coverage,
                "message": "every " ~ ("value" if finding.field_name else "row") ~ " can be read again",
            },
        }) %}
    {% endfor %}
    {{ return(mended.values() | list) }}
{% endmacro %}

{#- The subject, its planned rules, and its scans as [(rows, their rules, further aggregates)]. The rows are counted
    unless that alone would have the whole table read, as when every rule has a filter or reads buckets of time. -#}
{% macro plan_request(request) %}
    {% set table = dq.open_request(request) %}
    {% do request.update(past=dq.located_past(request.past, table, request.read_from)) %}
    {% set is_released = request.reopen is not none and dq.is_quarantine(table) %}
    {% set subject = dq.open_pipeline(
        dq.reopened(table, rule_ids=request.reopen) if is_released else table, request.pipeline,
    ) %}
    {% set rules = dq.read_rules(request.rules) + dq.cast_rules(subject) %}
    {% for rule in rules %}
        {% do rule.update(hidden=request.profile.exclude | list, is_released=is_released) %}
    {% endfor %}
    {% if request.sample and not subject.error %}
        {% do request.scan_scope.update(unsampled=dq.open_request(dict(request, sample=none))) %}
    {% endif %}
    {% set groups = dq.plan_scopes(subject, rules, request.scan_scope, request.past, request.pipeline) %}
    {% set scans = [] %}
    {% for rows, own in groups if not rows.error %}
        {% do rows.update(scope=request.where) %}
        {% set unfiltered = own | rejectattr("statements") | rejectattr("where") | map(attribute="parameters") | list %}
        {% set reads_part = own and not unfiltered | map(attribute="only", default=false) | reject | list
            and request.reopen is none %}
        {% set counted = ["count(*)"] if (own or not rules | selectattr("scope") | list) and not reads_part else [] %}
        {% do scans.append((rows, own, counted + dq.plan_profile(rows, request.profile) if loop.first else [])) %}
    {% endfor %}
    {{ return((subject, rules, scans)) }}
{% endmacro %}

{#- The statements with which `measure` would read the table. -#}
{% macro planned_statements(subject, rules, scans, profile) %}
    {% set statements = [] %}
    {% for rows, own, also in scans %}
        {% do statements.extend(dq.plan_scan(rows, own, also) | map(attribute="sql")) %}
    {% endfor %}
    {% do statements.extend([dq.values_query(subject, profile)] | select) if not subject.error else none %}
    {% for rule in rules if not rule.problems %}
        {% do statements.extend(rule.queries.values() | reject("eq", dq.nothing_to_count())) %}
        {% do statements.extend(rule.statements) %}
        {% do statements.append(dq.segment_failures_query(rule.subject, rule))
            if rule.segment and rule.queries else none %}
    {% endfor %}
    {{ return(statements | unique(case_sensitive=true) | list) }}
{% endmacro %}

{% macro column_names(request) %}
    {{ return(dq.open_request(request).columns | list) }}
{% endmacro %}

{#- A request's table, cut down to its `where`. A request with an `error` has no table to open. -#}
{% macro open_request(request) %}
    {% if request.error %}
        {{ return(dict(dq.blank_subject(), error=request.error)) }}
    {% endif %}
    {% set table = dq.open_table(
        [request.database, request.schema, request.table] | select | list,
        needed=dq.needed_rows(
            [{"where": request.where}] if request.where
            else [] if request.get("profile", {}).get("full") else request.rules
        ),
    ) %}
    {% set table = dq.open_sample(table, request.sample) if request.sample and not table.error else table %}
    {{ return(dq.narrowed(table, request.where)) }}
{% endmacro %}
