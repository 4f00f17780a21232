{#- Measures the dq tests of one table of a dbt project in one scan, without dbt.
    `request` is {table, prefix, tests, also, past, profile, show_rows, key, dry_run}; `also` lists further aggregates
    for the scan. Gives {tests, numbers, statements}, with what dbt would say of each test: {status, failures, message,
    sql, record}. -#}
{% macro measure_tests(request, nodes) %}
    {% set first = request.tests[0] %}
    {% set subject = dq.open_tested_table(
        request.table, first.tested.unique_id, request.prefix,
        dq.needed_rows(dq.node_entries(first.node, first.type, first.arguments, first.where, first.sets)),
    ) %}
    {% set tests = [] %}
    {% set on_whole_table = [] %}
    {% for given in request.tests %}
        {% set test = dq.open_test(
            given.node, given.tested, subject, given.type, given.arguments, given.where, given.sets,
            request.profile.exclude,
        ) %}
        {% set past = dict(request.past, **request.past.subjects.get(test.record.subject, {})) %}
        {% do dq.plan_test(test, dq.with_forerunners(past, test, nodes)) %}
        {% do tests.append(test) %}
        {% do on_whole_table.extend(test.groups[0][1]) %}
    {% endfor %}
    {% set scans = [] if subject.error
        else [(subject, on_whole_table, request.also + dq.plan_profile(subject, request.profile))] %}
    {% for test in tests if not subject.error %}
        {% for rows, own in test.groups[1:] %}
            {% do scans.append((rows, own, [])) %}
        {% endfor %}
    {% endfor %}
    {{ return(
        dq.planned_tests(subject, tests, scans, request) if request.dry_run
        else dq.measured_tests(subject, tests, scans, request)
    ) }}
{% endmacro %}

{% macro measured_tests(subject, tests, scans, request) %}
    {% for rows, own, also in scans %}
        {% do dq.scan(rows, own, also) %}
        {% do dq.complete_profile(rows, request.profile) if loop.first else none %}
    {% endfor %}
    {% set outcomes, judged = [], [] %}
    {% for test in tests %}
        {% for rule in test.rules %}
            {% do dq.read_queries(rule.subject, rule) %}
            {% do dq.judge_test_rule(test, loop.index0, request) %}
            {% do judged.append((rule, test.record.results[loop.index0])) %}
        {% endfor %}
        {% for result in test.record.further %}
            {% do judged.append((test.rules | selectattr("id", "eq", result.rule_id) | first, result)) %}
        {% endfor %}
        {% do test.record.update(finished=true) %}
        {% do dq.record_table(test.record, subject, request.profile) %}
        {% do outcomes.append(dict(dq.as_dbt_would_say(test), record=test.record)) %}
    {% endfor %}
    {% do dq.explain_results(judged) if request.explain else none %}
    {{ return({
        "tests": outcomes, "numbers": subject.numbers, "hides_rows": subject.partial | length > 0, "statements": [],
    }) }}
{% endmacro %}

{% macro as_dbt_would_say(test) %}
    {% set outcome, config = dq.test_outcome(test), test.node.config %}
    {% set failures = outcome.failures if config.fail_calc.startswith(dq.failures_column())
        else outcome.broken | length %}
    {% set reached = {"error": outcome.errors | join("\n")} if outcome.errors
        else dq.status_by_thresholds(config, failures, outcome.blocking > 0) %}
    {% if "error" in reached %}
        {% do dq.add_node_result(test, "error", reached.error) if not outcome.errors else none %}
        {{ return({"status": "error", "message": reached.error}) }}
    {% elif reached.status == "fail" and not test.record.results | selectattr("status", "eq", "fail") | list %}
        {% do dq.add_node_result(
            test, "fail", dq.show_count(failures, "rule") ~ " broken" ~ dq.show_thresholds(config),
        ) %}
    {% endif %}
    {{ return({"status": reached.status, "failures": failures}) }}
{% endmacro %}

{#- A list's thresholds may fail the test when none of its rules fails. The report must not be kinder than dbt. -#}
{% macro add_node_result(test, status, message) %}
    {% set result = dq.other_result(test.node.name, "DBT_TEST", test.node, status) %}
    {% do test.record.results.append(dict(result, message=message, excess=1, finding_keys="thresholds")) %}
{% endmacro %}

{% macro planned_tests(subject, tests, scans, request) %}
    {% set rules, outcomes = [], [] %}
    {% for test in tests %}
        {% for rule, result in zip(test.rules, test.record.results) %}
            {% do result.update(
                status="error" if rule.problems else "skip",
                message=rule.problems | unique | join(" ") or "It shares its table's scan.",
            ) %}
        {% endfor %}
        {% do rules.extend(test.rules) %}
        {% do outcomes.append({"status": "skip", "record": test.record}) %}
    {% endfor %}
    {{ return({
        "tests": outcomes,
        "numbers": {},
        "hides_rows": false,
        "statements": dq.planned_statements(subject, rules, scans, request.profile),
    }) }}
{% endmacro %}

{% macro relation_columns(table) %}
    {{ return(dq.open_relation(table, "dq_table").columns | list) }}
{% endmacro %}

{#- By the engine's estimate. `table` is a relation's name as dbt writes it. -#}
{% macro is_large_table(table) %}
    {{ return(dq.may_group(dq.name_parts(table))) }}
{% endmacro %}

{#- Whether counting distinct values would take more from a scan of this table than a query of its own costs. -#}
{% macro sorting_slows_scan(table) %}
    {{ return(not dq.dialect().sorts_in_scan and dq.is_large_table(table)) }}
{% endmacro %}

{#- The scan of other tests than dq's, as [{sql, aggregates}]. `formulas` is {its SQL: the formula, as by_value.sql has
    it, or none if the table is not to be grouped}. Each has up to three aggregates, and a select list takes 1,664. -#}
{% macro plan_formulas(table, formulas, tail) %}
    {% set parts = formulas.values() | select | sum(start=[]) | select("mapping") | unique(true, "sql") | list %}
    {% set subject = dq.open_relation(table, "dq_table") if parts else dict(dq.blank_subject(), dialect=dq.dialect()) %}
    {% set keys, statements, grouped = dq.columns_to_group(subject, parts), [], {} %}
    {% do subject.update({"from": table ~ " as dq_table", "alias": "dq_table", "parts": none}) %}
    {% for sql, formula in formulas.items() if keys and dq.fits_grouped_scan(formula, keys) %}
        {% do grouped.update({sql: formula}) %}
    {% endfor %}
    {% for some in grouped.items() | batch(400) %}
        {% set query = dq.grouped_scan(subject, keys, dict(some).values(), tail) %}
        {% do statements.append({"sql": query, "aggregates": dict(some) | list}) %}
    {% endfor %}
    {% for some in formulas | reject("in", grouped) | batch(400) %}
        {% do statements.append(dq.plain_statement(subject, some, tail)) %}
    {% endfor %}
    {{ return(statements) }}
{% endmacro %}
