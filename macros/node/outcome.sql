{#- What dbt counts for one rule: its failing rows, or 1 if it has none to count; 0 if it holds. -#}
{% macro failure_count(result) %}
    {{ return(0 if result.status not in ("fail", "warn") else result.failed_rows or 1) }}
{% endmacro %}

{#- The status that dbt reaches for this many failures under a test's config, as {status} or {error}. -#}
{% macro status_by_thresholds(config, count, is_blocking=true) %}
    {% set error_if = config.error_if.replace(dq.blocking_test(), "!= 0") %}
    {% set answer = {"rows": [(count != 0, count != 0)]} if config.warn_if == "!= 0" and error_if == "!= 0"
        else dq.attempt(
            {"prefix": ""},
            "select " ~ count ~ " " ~ config.warn_if ~ " as warns, " ~ count ~ " " ~ error_if ~ " as fails",
        ) %}
    {% if "error" in answer %}
        {{ return({"error": "warn_if or error_if cannot be evaluated: " ~ answer.error ~ "."}) }}
    {% endif %}
    {% set warns, fails = answer.rows[0] %}
    {% set can_fail = config.severity | lower == "error" and (is_blocking or config.error_if != dq.blocking_test()) %}
    {{ return({"status": "fail" if fails and can_fail else "warn" if warns else "pass"}) }}
{% endmacro %}

{#- A test's thresholds in words, or nothing if they are dbt's defaults. -#}
{% macro show_thresholds(config) %}
    {% set error_if = config.error_if.replace(dq.blocking_test(), "!= 0") %}
    {{ return(
        "" if config.warn_if == "!= 0" and error_if == "!= 0"
        else " (warn if " ~ config.warn_if
            ~ (", error if " ~ error_if if config.severity | lower == "error" else "") ~ ")"
    ) }}
{% endmacro %}

{#- Gives a hand-written test the status that dbt will reach from `warn_if` and `error_if`, so that the report and
    the history agree with dbt. -#}
{% macro apply_thresholds(config, result) %}
    {% set judged_nothing = result.status == "skip" and result.get("evaluated_rows") == 0
        and not result.get("awaits_history") %}
    {% if (judged_nothing or result.status not in ("error", "skip")) and dq.show_thresholds(config) %}
        {% set count = dq.failure_count(result) %}
        {% set reached = dq.status_by_thresholds(config, count) %}
        {% if "error" in reached %}
            {% do result.update(status="error", message=reached.error, detail=none) %}
        {% elif reached.status != "pass" or not judged_nothing %}
            {% do result.update(dbt_failures=count, status=reached.status) %}
            {% do dq.extend_message(result, after=dq.show_thresholds(config)) %}
        {% endif %}
    {% endif %}
{% endmacro %}

{#- What dbt is to learn of a judged test: {errors, broken: [(rule, result, its count)], failures, blocking}. -#}
{% macro test_outcome(test) %}
    {% set errors, broken, blocking, config = [], [], [], test.node.config %}
    {% for result in test.record.results %}
        {% set count = result.pop("dbt_failures") if "dbt_failures" in result else dq.failure_count(result) %}
        {% set is_acknowledged = result.get("acknowledged") %}
        {% if result.status == "error" %}
            {% do errors.append("dq ERROR " ~ test.record.subject ~ " [" ~ result.rule_id ~ "]: " ~ result.message) %}
        {% elif count
                and not (
                    is_acknowledged and config.error_if != dq.blocking_test() and config.severity | lower == "error"
                ) %}
            {#- An acknowledged finding warns, unless the user's own error_if would turn any count into a failure. -#}
            {% do broken.append((test.rules[loop.index0], result, count)) %}
        {% endif %}
        {% do blocking.append(result) if result.status == "fail" and not is_acknowledged else none %}
    {% endfor %}
    {% set failures = broken | length if test.type == "RULES" or not broken else broken[0][2] %}
    {{ return({"errors": errors, "broken": broken, "failures": failures, "blocking": blocking | length}) }}
{% endmacro %}

{#- The test's SQL: a row for each broken rule or, under store_failures, for each of its failing rows. Every row
    carries the node's whole count in dq_failures, so `limit` cuts the rows and never the count. A rule in error
    fails the node whatever its severity, once the others have been logged. -#}
{% macro outcome_sql(test) %}
    {% set outcome, stores = dq.test_outcome(test), should_store_failures() %}
    {% if outcome.errors %}
        {% do exceptions.raise_compiler_error(outcome.errors | join("\n")) %}
    {% endif %}
    {% set no_rows = "select * from " ~ test.subject["from"] ~ " where false" %}
    {% set selects = [] %}
    {% for rule, result, count in outcome.broken or [(test.rules[0], test.record.results[0], 0)] %}
        {% set rows = rule.failing
            if rule.get("failing") and (test.type != "RULES" or rule.shape != "query") else no_rows %}
        {% set select -%}
select
  {{ outcome.failures }} as dq_failures,
  {{ outcome.blocking }} as dq_blocking,
  {{ dq.literal(result.rule_id) }} as dq_rule_id,
  {{ dq.literal(result.message) }} as dq_message,
  {{ dq.stored_columns_of(test.subject, rows) if stores
      else dq.literal(result.failed_rows_sql) ~ " as dq_failed_rows_sql" }}
  {%- if test.node.config.error_if == dq.blocking_test() %},
  nullif({{ outcome.blocking }}, 0) as blocking_finding
  {%- endif %}
from (select 1 as one) as dq_verdict
{%- if stores %}
left join ({{ rows }}) as dq_failing on true
{%- endif %}
{%- if not count %}
where false
{%- endif %}
        {%- endset %}
        {% do selects.append(select) %}
    {% endfor %}
    {{ return(selects | join("\nunion all\n")) }}
{% endmacro %}

{#- The select items for the failing rows. A column that has the name of one of dq's own gets an underscore at its
    end. -#}
{% macro stored_columns_of(subject, rows) %}
    {% set own, items = ["dq_failures", "dq_blocking", "dq_rule_id", "dq_message", "blocking_finding"], [] %}
    {% set failing = dq.open_subject("(" ~ rows ~ ")", "dq_failing", subject.prefix) %}
    {% for column in failing.columns.values() %}
        {% set name = dq.unused_name(failing, column.name | lower ~ "_") if column.name | lower in own else none %}
        {% do items.append("dq_failing." ~ column.sql ~ (" as " ~ name if name else "")) %}
    {% endfor %}
    {{ return(items | join(", ") if failing.columns | map("lower") | select("in", own) | list else "dq_failing.*") }}
{% endmacro %}
