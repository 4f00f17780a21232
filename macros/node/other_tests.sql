{#- A test that is not dq's, or a source's freshness, as a result like dq's own. The hook and the runner both use
    these. -#}

{#- `outcome` is {status, failures, message, detail, failed_rows_sql, evaluated_rows, hides_rows}; all but the status
    may be none. `tested` is the node under test, and `repeated_names` are the names that several of the project's tests
    have. -#}
{% macro other_test_record(node, tested, outcome, past, repeated_names) %}
    {% set config = node.config if node.resource_type == "test"
        else {"severity": "error", "warn_if": "!= 0", "error_if": "!= 0"} %}
    {% set metadata = node.get("test_metadata") or {} %}
    {% set kind = ([metadata.get("namespace"), metadata.name] | select | join(".")) if metadata.get("name") else none %}
    {% set result = dq.other_result(
        node.name ~ ("_" ~ node.unique_id.split(".")[-1] if node.name in repeated_names else ""),
        "DBT_TEST" if node.resource_type == "test" else "DBT_UNIT_TEST", node, outcome.status,
    ) %}
    {% do result.update(
        field=dq.tested_field(node), severity="WARNING" if config.severity | lower == "warn" else "BLOCKING",
        dimension=(config.get("meta") or {}).get("dimension") or dq.dimension_by_name(kind or node.name),
    ) %}
    {% if outcome.status in ("error", "skip") %}
        {% set detail = (outcome.detail or "").split() | join(" ") %}
        {% do result.update(message=outcome.message, detail=detail if detail and detail != outcome.message else none) %}
    {% else %}
        {% set failures = outcome.failures or 0 %}
        {% do result.update(
            value=failures,
            failed_rows=failures,
            evaluated_rows=outcome.evaluated_rows,
            failed_rows_sql=outcome.failed_rows_sql,
            message=dq.show_failures(kind, failures, outcome, config),
            excess=failures if outcome.status != "pass" else none,
            expected=dq.show_thresholds(config)[2:-1] or "no failures",
        ) %}
        {% if outcome.hides_rows %}
            {% do result.update(
                coverage="rows", message=result.message ~ ", among the rows that row-level security shows this login",
            ) %}
        {% endif %}
    {% endif %}
    {{ return(dq.other_record(tested, result, [node.unique_id, node.get("raw_code"), config.get("where")], past)) }}
{% endmacro %}

{#- `outcome` is {status, age, message}, with the age of the newest row in seconds. -#}
{% macro freshness_record(source, outcome, past) %}
    {% set result = dq.other_result(
        "source_freshness", "DBT_FRESHNESS", dict(source, description=none), outcome.status,
    ) %}
    {% set limits = [] %}
    {% for key, word in (("warn_after", "warn"), ("error_after", "error")) %}
        {% set limit = (source.get("freshness") or {}).get(key) or {} %}
        {% do limits.append(word ~ " after " ~ dq.show_count(limit["count"], limit.period | string))
            if limit.get("period") else none %}
    {% endfor %}
    {% do result.update(
        field=source.get("loaded_at_field"),
        dimension="timeliness",
        message=outcome.message,
        expected=limits | join(", "),
        severity="WARNING" if outcome.status == "warn" or not (limits and limits[-1].startswith("error"))
            else "BLOCKING",
    ) %}
    {% if outcome.status != "error" %}
        {% do result.update(
            value=outcome.age | round | int,
            excess=none if outcome.status == "pass" else 1,
            message="the newest row is " ~ dq.show_count((outcome.age / 3600) | round(1), "hour")
                ~ " old (" ~ result.expected ~ ")",
        ) %}
    {% endif %}
    {{ return(dq.other_record(source, result, [source.unique_id, result.expected], past)) }}
{% endmacro %}

{% macro other_result(id, type, node, status) %}
    {{ return({
        "rule_id": id, "type": type, "field": none, "severity": "BLOCKING", "dimension": none, "status": status,
        "evaluated_rows": none, "failed_rows": none, "null_rows": none, "value": none, "expected": none, "message": "",
        "failed_rows_sql": none, "name": none, "description": node.get("description") or none, "coverage": "whole",
        "dbt_unique_id": node.unique_id,
    }) }}
{% endmacro %}

{#- `described` tells a finding from one that the same name stood for before the test was edited. -#}
{% macro other_record(tested, result, described, past) %}
    {% if result.status in ("fail", "warn") %}
        {% do result.update(finding_keys=local_md5(described | select | join("|"))[:10]) %}
        {% do result.update(acknowledged=dq.acknowledgement(result, past)) %}
    {% endif %}
    {{ return({
        "subject": tested.unique_id,
        "tested": tested.unique_id,
        "results": [result],
        "finished": true,
        "row_count": none,
        "profile": [],
        "lifecycle": "PRE_UPDATE" if tested.resource_type == "source" else "POST_UPDATE",
        "table": tested.get("relation_name") if tested.resource_type != "test" else none,
    }) }}
{% endmacro %}

{% macro show_failures(kind, failures, outcome, config) %}
    {% set test = kind or "the test" %}
    {% set is_cut = failures and failures == config.get("limit") %}
    {% if outcome.evaluated_rows is not none and not is_cut %}
        {% set said = failures ~ " of " ~ dq.show_count(outcome.evaluated_rows, "row")
            ~ (" fails " if failures == 1 else " fail ") ~ test %}
    {% elif outcome.failures is none %}
        {% set said = test ~ (" passes" if outcome.status == "pass" else " fails") %}
    {% else %}
        {% set said = test ~ " finds " ~ ("at least " if is_cut else "") ~ dq.show_count(failures, "failure")
            ~ (", its limit" if is_cut else "") %}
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

{#- dbt's message on one line. One about the test's own code is kept, but for what it quotes from anywhere else than
    `node`'s SQL. -#}
{% macro dbt_error_without_values(message, node) %}
    {% set said = (message or "").split() | join(" ") %}
    {% set of_the_code = "^Compilation Error|(Binder|Parser|Catalog) Error|syntax error at|does not exist"
        ~ "|is ambiguous|must appear in the GROUP BY|missing FROM-clause" %}
    {% if not said or not modules.re.search(of_the_code, said) or "CONTEXT:" in said %}
        {{ return(
            "dbt could not run the test: " ~ dq.error_without_values(said) ~ "." if said else "dbt gave no reason."
        ) }}
    {% endif %}
    {% set code = [node.get("raw_code"), node.get("compiled_code"), node.get("test_metadata")] | join(" ") | lower %}
    {% set pieces = [] %}
    {% set parts = modules.re.split("(\"[^\"]*\"|'[^']*')", said) %}
    {% for part in parts %}
        {% set is_known = loop.index is odd or part[1:-1] | lower in code
            or parts[loop.index].startswith(" is undefined") %}
        {% do pieces.append(part if is_known else "...") %}
    {% endfor %}
    {{ return(pieces | join) }}
{% endmacro %}
