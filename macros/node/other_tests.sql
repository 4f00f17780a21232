{#- A test that is not dq's, or a source's freshness, as a result like dq's own. The hook and the runner both use
    these. -#}

{#- `outcome` is {status, failures, message, detail, failed_rows_sql, evaluated_rows, inspection}. The last is from
    `inspect_test`, and the others but the status may be none. `detail` is what dbt said. An error may also have
    `at_fault`, the place in a compiled file. `tested` is the node under test as `as_read_by` gives it, and
    `repeated_names` are the names that several of the project's tests have. -#}
{% macro other_test_record(node, tested, outcome, past, repeated_names) %}
    {% set config = node.config if node.resource_type == "test"
        else {"severity": "error", "warn_if": "!= 0", "error_if": "!= 0"} %}
    {% set metadata = node.get("test_metadata") or {} %}
    {% set kind = ([metadata.get("namespace"), metadata.name] | select | join(".")) if metadata.get("name") else none %}
    {% set result = dq.other_result(
        dq.test_id(node, repeated_names), "DBT_TEST" if node.resource_type == "test" else "DBT_UNIT_TEST", node,
        outcome.status,
    ) %}
    {% do result.update(
        field=dq.tested_field(node), severity="WARNING" if config.severity | lower == "warn" else "BLOCKING",
        dimension=(config.get("meta") or {}).get("dimension") or dq.dimension_by_name(kind or node.name),
    ) %}
    {% if outcome.status in ("error", "skip") %}
        {% set detail = (outcome.detail or "").split() | join(" ") %}
        {% do result.update(message=outcome.message, detail=detail if detail and detail != outcome.message else none) %}
        {#- A missing table is no fault in the SQL, and a report lists the tests that have one error together. -#}
        {% if outcome.get("at_fault") and not modules.re.search("(?i): (relation|table|schema) ", result.message) %}
            {% do result.update(message=result.message ~ " See " ~ outcome.at_fault ~ ".") %}
        {% endif %}
        {{ return(dq.table_record(tested, [result])) }}
    {% endif %}
    {% set failures, inspection = outcome.failures or 0, outcome.inspection %}
    {% set rows = failures if inspection.rows is none else inspection.rows %}
    {% do result.update(
        value=failures,
        failed_rows=rows,
        evaluated_rows=outcome.evaluated_rows,
        failed_rows_sql=outcome.failed_rows_sql,
        message=dq.show_failures(kind, rows, outcome, config),
        excess=rows if outcome.status != "pass" else none,
        expected=dq.show_thresholds(config)[2:-1] or "no failures",
    ) %}
    {% if inspection.hides_rows %}
        {% do result.update(
            hides_rows=true,
            coverage="rows",
            message=result.message ~ ", among the rows that row-level security shows this login",
        ) %}
    {% endif %}
    {% if node.resource_type != "test" and outcome.status != "pass" and outcome.detail %}
        {% do result.update(detail=result.message ~ ": " ~ dq.unit_test_difference(outcome.detail)) %}
    {% endif %}
    {% set measures = dq.finding_measures(node, failures, inspection) if outcome.status != "pass" else [] %}
    {{ return(dq.other_record(tested, result, measures, past)) }}
{% endmacro %}

{#- dbt's table of actual and expected rows, without its colours and blank lines. -#}
{% macro unit_test_difference(message) %}
    {% set plain = modules.re.sub("\\x1b\\[[\\d;]+m", "", message) %}
    {{ return(modules.re.sub("\\s*\\n", "\n", plain) | trim) }}
{% endmacro %}

{#- `outcome` is {status, age, message}, with the age of the newest row in seconds. -#}
{% macro freshness_record(source, outcome, past) %}
    {% set result = dq.other_result(
        "source_freshness", "DBT_FRESHNESS", dict(source, description=none), outcome.status,
    ) %}
    {% set limits = dq.freshness_limits(source) %}
    {% do result.update(
        field=source.get("loaded_at_field"),
        dimension="timeliness",
        message=outcome.message,
        expected=limits | join(", "),
        severity="WARNING" if outcome.status == "warn" or not (limits and limits[-1].startswith("error"))
            else "BLOCKING",
    ) %}
    {% if outcome.status in ("error", "skip") %}
        {{ return(dq.table_record(source, [result])) }}
    {% endif %}
    {#- dbt takes a source without rows to have been loaded in the year 1. -#}
    {% set age = "no row has a time of loading" if outcome.age > 2000 * 365 * 86400
        else "the newest row is " ~ dq.show_count((outcome.age / 3600) | round(1), "hour") ~ " old" %}
    {% do result.update(value=outcome.age | round | int, message=age ~ " (" ~ result.expected ~ ")") %}
    {% set measure = {"finding_keys": local_md5(source.unique_id ~ "|" ~ result.expected)[:10], "excess": 1} %}
    {{ return(dq.other_record(source, result, [] if outcome.status == "pass" else [measure], past)) }}
{% endmacro %}

{% macro freshness_error(source, message) %}
    {% set code = [source.get("loaded_at_field"), source.get("loaded_at_query"), source.get("relation_name")] %}
    {% if "no 'loaded_at_field' provided" in (message or "") %}
        {{ return("dbt could not check the source: it has limits, but no loaded_at_field or loaded_at_query.") }}
    {% elif "Expected a timestamp value" in (message or "") %}
        {{ return("dbt could not check the source: its time of loading is not a timestamp. Cast it to one.") }}
    {% endif %}
    {{ return(dq.dbt_error_without_values(
        message, {"raw_code": code | select | join(" ")}, "dbt could not check the source",
    )) }}
{% endmacro %}

{#- A source's limits in words, such as "warn after 12 hours". Without any, it has no freshness check. -#}
{% macro freshness_limits(source) %}
    {% set limits = [] %}
    {% for key, word in (("warn_after", "warn"), ("error_after", "error")) %}
        {% set limit = (source.get("freshness") or {}).get(key) or {} %}
        {% do limits.append(word ~ " after " ~ dq.show_count(limit["count"], limit.period | string))
            if limit.get("period") and limit.get("count") is not none else none %}
    {% endfor %}
    {{ return(limits) }}
{% endmacro %}

{% macro other_result(id, type, node, status) %}
    {{ return({
        "rule_id": id, "type": type, "field": none, "severity": "BLOCKING", "dimension": none, "status": status,
        "evaluated_rows": none, "failed_rows": none, "null_rows": none, "value": none, "expected": none, "message": "",
        "failed_rows_sql": none, "name": none, "description": node.get("description") or none, "coverage": "whole",
        "dbt_unique_id": node.unique_id,
    }) }}
{% endmacro %}

{#- `measures` are the ways in which an acknowledgement may know the result, if it is a finding: see `finding_measures`.
    Their keys tell it from a finding that the same name stood for before the test was edited. -#}
{% macro other_record(tested, result, measures, past) %}
    {% set located = dq.with_node_table(past, tested) if measures else none %}
    {% for measure in measures %}
        {% do result.update(measure) if loop.first else none %}
        {% set acknowledged = result.get("acknowledged") or dq.acknowledgement(dict(result, **measure), located) %}
        {% do result.update(acknowledged=acknowledged) %}
    {% endfor %}
    {{ return(dq.table_record(tested, [result])) }}
{% endmacro %}

{#- The record of some results about a node's table, as `gather_subjects` takes it. -#}
{% macro table_record(tested, results) %}
    {{ return({
        "subject": tested.unique_id,
        "tested": tested.unique_id,
        "results": results,
        "finished": true,
        "row_count": none,
        "profile": [],
        "lifecycle": "PRE_UPDATE" if tested.resource_type == "source" else "POST_UPDATE",
        "table": tested.get("relation_name") if tested.resource_type != "test" else none,
    }) }}
{% endmacro %}

{#- `rows` is the number of failing rows or, if that is not known, dbt's count. -#}
{% macro show_failures(kind, rows, outcome, config) %}
    {% set test, failures = kind or "the test", outcome.failures or 0 %}
    {% set is_cut = failures and failures == config.get("limit") %}
    {% set has_rows = outcome.inspection.rows is not none %}
    {% if outcome.evaluated_rows is not none and (has_rows or not is_cut) %}
        {% set said = rows ~ " of " ~ dq.show_count(outcome.evaluated_rows, "row")
            ~ (" fails " if rows == 1 else " fail ") ~ test %}
    {% elif outcome.failures is none %}
        {% set said = test ~ (" passes" if outcome.status == "pass" else " fails") %}
    {% elif rows != failures %}
        {% set said = dq.show_count(rows, "row") ~ (" fails " if rows == 1 else " fail ") ~ test
            ~ ", which dbt counts as " ~ dq.show_count(failures, "failure") %}
    {% else %}
        {% set said = test ~ " finds " ~ ("at least " if is_cut and not has_rows else "")
            ~ dq.show_count(failures, "failure") ~ (", its limit" if is_cut else "") %}
    {% endif %}
    {{ return(said ~ dq.show_thresholds(config)) }}
{% endmacro %}

{#- The column that a test is written under, or those that dbt-utils' and dbt-expectations' tests of several columns
    name. -#}
{% macro tested_field(node) %}
    {% set arguments = (node.get("test_metadata") or {}).get("kwargs") or {} %}
    {% set names = [] %}
    {% for name in dq.as_list(
        node.get("column_name") or arguments.get("column_name") or arguments.get("combination_of_columns")
        or arguments.get("column_list") or arguments.get("field")
    ) %}
        {% do names.append((name | string).strip('"`')) %}
    {% endfor %}
    {{ return(names | join(", ") or none) }}
{% endmacro %}

{#- A guess, which the test's `meta: {dimension: ...}` overrules. -#}
{% macro dimension_by_name(name) %}
    {% for dimension, pattern in (
        ("uniqueness", "unique|duplicate"),
        ("consistency", "relationship|equal_row|equality|other_table|fewer_rows"),
        ("timeliness", "recen|fresh"),
        ("completeness", "not_null|not_be_null|at_least_one|row_count|not_empty|missing"),
        ("accuracy", "_(mean|median|sum|stdev|quantile)_"),
    ) if modules.re.search(pattern, name) %}
        {{ return(dimension) }}
    {% endfor %}
    {{ return("validity") }}
{% endmacro %}

{#- The kind of error that dbt reports, as a sentence. Jinja can read rows, and put them into an error or into the names
    in its SQL. So only known phrases are kept, and a name only if it is written in `node`'s own code. -#}
{% macro dbt_error_without_values(message, node, failure="dbt could not run the test") %}
    {% set said = (message or "").split() | join(" ") %}
    {% if not said %}
        {{ return(failure ~ ", and gave no reason.") }}
    {% endif %}
    {% set name = "(\"[^\"]*\"|[^\\s(]+)" %}
    {% set is_of_jinja = said.startswith("Compilation Error") %}
    {% set phrases = ["()'(\\w+)' (is undefined)"] if is_of_jinja else [
        "\\b(column|relation|table|schema|type|function)(?: with name)? " ~ name
            ~ "(?:\\([^)]*\\))? (does not exist|not found)",
        "(column reference) " ~ name ~ " (is ambiguous)",
        "(column) " ~ name ~ " (must appear in the GROUP BY)",
        "(missing FROM-clause entry for table|syntax error at or near|null value in column) " ~ name ~ "()",
        "(syntax error)(?: line \\d+ at position \\d+)? unexpected '([^']*)'()",
        "(mismatched input) '([^']*)'()",
        "(violates (?:check|foreign key|exclusion) constraint) " ~ name ~ "()",
        "((?:permission denied for|must be owner of) (?:table|view|schema|sequence|function|database)) " ~ name ~ "()",
    ] %}
    {% set code = [
        node.get("raw_code"), (node.get("test_metadata") or {}).get("kwargs"), (node.get("config") or {}).get("where"),
    ] | select | join(" ") %}
    {% for phrase in phrases %}
        {% set found = modules.re.search("(?i)" ~ phrase, said) %}
        {% if found %}
            {% set own = found.group(2).split(".")[-1].strip("\"'`") %}
            {% set is_sign = dq.match_whole("[(),;=<>*]{1,2}", own) and own in code %}
            {% set is_written = dq.match_whole("[^\\W\\d].*", own) and dq.mentions(code, [own]) %}
            {% set shown = '"' ~ own ~ '"' if is_sign or is_written else "..." %}
            {{ return(failure ~ ": " ~ [found.group(1), shown, found.group(3)] | select | join(" ") ~ ".") }}
        {% endif %}
    {% endfor %}
    {{ return(failure ~ ": " ~ (
        dq.error_without_values(said) if not is_of_jinja
        else "its columns differ from its contract" if "has an enforced contract that failed" in said
        else "an error in its Jinja, whose text may quote a row"
    ) ~ ".") }}
{% endmacro %}
