{#- What dbt counts for one rule: its failing rows, or 1 if it has none to count; 0 if it holds. -#}
{% macro failure_count(result) %}
    {{ return(0 if result.status not in ("fail", "warn") else result.failed_rows or 1) }}
{% endmacro %}

{#- Gives a hand-written test the status that dbt will reach from `warn_if` and `error_if`, so that the report and
    the history agree with dbt. -#}
{% macro apply_thresholds(subject, result) %}
    {% set limits = model.config %}
    {% set error_if = limits.error_if.replace(dq.blocking_test(), "!= 0") %}
    {% if result.status in ("error", "skip") or (limits.warn_if == "!= 0" and error_if == "!= 0") %}
        {{ return(none) }}
    {% endif %}
    {% set count = dq.failure_count(result) %}
    {% set answer = dq.attempt({"prefix": ""}, "select " ~ count ~ " " ~ limits.warn_if ~ " as warns, " ~ count ~ " " ~ error_if ~ " as fails") %}
    {% if "error" in answer %}
        {% do result.update(status="error", message="warn_if or error_if cannot be evaluated: " ~ answer.error ~ ".") %}
    {% else %}
        {% set warns, fails = answer.rows[0] %}
        {% set can_fail = limits.severity | lower == "error" %}
        {% do result.update(dbt_failures=count, status="fail" if fails and can_fail else "warn" if warns else "pass",
            message=result.message ~ " (warn if " ~ limits.warn_if ~ (", error if " ~ error_if if can_fail else "") ~ ")") %}
    {% endif %}
{% endmacro %}

{#- The test's SQL: a row for each broken rule or, under store_failures, for each of its failing rows. Every row
    carries the node's whole count in dq_failures, so `limit` cuts the rows and never the count. A rule in error
    fails the node whatever its severity, once the others have been logged. -#}
{% macro outcome_sql(subject, rules, record, is_list) %}
    {% set errors, broken = [], [] %}
    {% for rule, result in zip(rules, record.results) %}
        {% set count = result.pop("dbt_failures", none) or dq.failure_count(result) %}
        {% if result.status == "error" %}
            {% do errors.append("dq ERROR " ~ record.subject ~ " [" ~ result.rule_id ~ "]: " ~ result.message) %}
        {% elif count and not (result.acknowledged and model.config.error_if != dq.blocking_test() and model.config.severity | lower == "error") %}
            {#- An acknowledged finding warns, unless the user's own error_if would turn any count into a failure. -#}
            {% do broken.append((rule, result, count)) %}
        {% endif %}
    {% endfor %}
    {% if errors %}
        {% do exceptions.raise_compiler_error(errors | join("\n")) %}
    {% endif %}

    {% set stores = should_store_failures() %}
    {% set blocking = record.results | selectattr("status", "eq", "fail") | rejectattr("acknowledged") | list | length %}
    {% set no_rows = "select * from " ~ subject["from"] ~ " where false" %}
    {% set selects = [] %}
    {% for rule, result, count in broken or [(rules[0], record.results[0], 0)] %}
        {% set rows = rule.failing if rule.failing and (not is_list or rule.shape != "query") else no_rows %}
        {% set select -%}
select
  {{ broken | length if is_list else count }} as dq_failures,
  {{ blocking }} as dq_blocking,
  {{ dq.literal(result.rule_id) }} as dq_rule_id,
  {{ dq.literal(result.message) }} as dq_message,
  {{ "dq_failing.*" if stores else dq.literal(result.failed_rows_sql) ~ " as dq_failed_rows_sql" }}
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
