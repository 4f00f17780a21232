{#- The newest complete day, hour or week of a table looks like its earlier ones, in its volume and in every column.
    Without `time_field`, the whole table looks as it did in earlier runs. The macros in monitor/ do the work. -#}
{% test monitor(model, column_name=none) %}
    {{ dq.run_rule(model, "MONITOR", column_name, kwargs) }}
{% endtest %}

{% macro type_monitor() %}
    {{ return({
        "shape": "query",
        "dimension": "consistency",
        "fields": "none",
        "learns": true,
        "severity": "WARNING",
        "parameters": {
            "time_field": "text",
            "bucket": (dq.bucket_sizes() | list, "day"),
            "look_back": ("count", 2),
            "sensitivity": (["low", "normal", "high"], "normal"),
            "exclude": "list",
            "values": (["none", "findings", "history"], "findings"),
        },
        "optional": dict(dq.calendar_parameters(), key="list", allow_empty="boolean"),
    }) }}
{% endmacro %}

{% macro plan_monitor(subject, rule) %}
    {% set calendar = dq.open_calendar(subject, rule) %}
    {#- The runner checks its own --exclude, which need not match in every table. -#}
    {% for name in rule.parameters.exclude or []
            if "*" not in name | string and name not in rule.hidden
                and not dq.names_matching(subject.columns, [name]) %}
        {% do rule.problems.append(
            "`exclude` names " ~ name ~ ", which " ~ subject.name ~ " does not have. "
            ~ dq.suggest_name(name, subject.columns | list)
        ) %}
    {% endfor %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}
    {% set columns = dq.profiled_columns(subject, {"exclude": dq.hidden_columns(subject, rule)}) %}
    {% set columns = columns | rejectattr("name", "eq", calendar.field.name if calendar.field else none) | list %}
    {% do rule.update(
        metric="monitor " ~ (calendar.field.name ~ " " ~ rule.parameters.bucket if calendar.field else "runs"),
        calendar=calendar,
    ) %}
    {% do rule.update(metric_key=dq.metric_key(subject, rule, rule.past)) %}
    {% set rows = dq.rows_from_bucket(subject, rule, dq.first_bucket_to_read(rule, columns)) %}
    {{ return({
        "watched": columns,
        "statements": [dq.bucket_query(subject, rows, columns), dq.category_query(subject, rows, columns)]
            | select | list,
    }) }}
{% endmacro %}

{% macro judge_monitor(rule, n) %}
    {% set measured = dq.read_buckets(rule) %}
    {% if "error" in measured %}
        {{ return(dq.error_verdict("The table could not be monitored", measured)) }}
    {% endif %}
    {% set buckets = dq.learnable_buckets(rule, measured.buckets) %}
    {% do dq.note_expected_rows(rule, buckets) %}
    {% set verdict = dq.judge_buckets(rule, buckets, measured.labels) %}
    {% if measured.hides_rows and verdict.get("passed", true) %}
        {{ return({"message": dq.hidden_rows_message(verdict.message)}) }}
    {% endif %}
    {{ return(
        dict(verdict, metric_key=rule.metric_key, buckets=dq.buckets_to_store(rule, measured.buckets, verdict))
    ) }}
{% endmacro %}
