{#- The newest complete `bucket` of rows looks like the earlier ones, in its volume and in every column.
    `time_field` dates the rows, and `auto` has dq choose it. Without it, the whole table must look as it did in
    earlier runs. The severity is WARNING unless you set another.

    A bucket is checked `lag` after its end, by the clocks of `timezone`. `holidays` lists dates, or countries such
    as `US` or `GB-ENG`. A repeat of the `key` within a bucket is a finding. `sensitivity` gives fewer or more
    findings, and `exclude` leaves out columns. With `allow_empty`, a table that has never had rows is no finding.

    With history, `look_back` earlier buckets are read again for late rows. `values` says where a category may be
    named: nowhere, in `findings`, or in `history` too.

    Example: {type: monitor, time_field: ordered_at, lag: 1 day} -#}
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

{#- The data may decide which column dates a row, and which have categories. So the judge makes its own statements, and
    those of the plan are the likeliest, for a dry run to show. -#}
{% macro plan_monitor(subject, rule) %}
    {#- The runner checks its own --exclude, which need not match in every table. -#}
    {% for name in rule.parameters.exclude or []
            if "*" not in name | string and name not in rule.hidden
                and not dq.names_matching(subject.columns, [name]) %}
        {% do rule.problems.append(
            "`exclude` names " ~ name ~ ", which " ~ subject.name ~ " does not have. "
            ~ dq.suggest_name(name, subject.columns | list)
        ) %}
    {% endfor %}
    {% do rule.update(subject=subject) %}
    {% set candidates, statements = dq.time_fields_to_try(rule), [] %}
    {% do dq.use_calendar(
        rule,
        dq.open_calendar(subject, rule) if candidates is none else dq.calendar_of(rule, (candidates + [none])[0]),
    ) %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}
    {% for column in candidates or [rule.calendar.field] if column %}
        {% do statements.append(dq.census_query(rule, dq.calendar_of(rule, column))) %}
    {% endfor %}
    {% set reading = dq.plan_reading(rule, dq.stored_buckets(rule)) %}
    {% do statements.extend(reading.queries | map(attribute="sql") | list) %}
    {% do statements.append(
        dq.category_query(subject, reading.rows, dq.may_be_categories(rule.watched), reading.known)
    ) %}
    {{ return({"statements": statements | select | list}) }}
{% endmacro %}

{#- None unless the time field is `auto`. A column that history has buckets by stays the choice. -#}
{% macro time_fields_to_try(rule) %}
    {% if rule.parameters.time_field != "auto" or "auto" in rule.subject.columns %}
        {{ return(none) }}
    {% endif %}
    {% set columns = dq.time_fields(rule.subject, rule) %}
    {% for column in columns if dq.has_buckets_by(rule, column) %}
        {{ return([column]) }}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{% macro has_buckets_by(rule, column) %}
    {% set tried = dict(rule, metric=dq.monitor_metric(dq.calendar_of(rule, column))) %}
    {{ return(
        dq.stored_buckets(dict(tried, metric_key=dq.metric_key(rule.subject, tried, rule.past))).buckets | length > 0
    ) }}
{% endmacro %}

{% macro monitor_metric(calendar) %}
    {% set words = [calendar.field.name, calendar.size, calendar.zone] if calendar.field else ["runs"] %}
    {{ return("monitor " ~ words | select | join(" ")) }}
{% endmacro %}

{% macro use_calendar(rule, calendar) %}
    {% do rule.update(calendar=calendar, metric=dq.monitor_metric(calendar)) %}
    {% do rule.update(
        metric_key=dq.metric_key(rule.subject, rule, rule.past), watched=dq.watched_columns(rule.subject, rule),
    ) %}
{% endmacro %}

{#- {calendar, census, note} as `choose_time_field` gives them, or {error}. -#}
{% macro settle_time_field(rule) %}
    {% set candidates, calendar = dq.time_fields_to_try(rule), rule.calendar %}
    {% if candidates and not dq.has_buckets_by(rule, candidates[0]) %}
        {{ return(dq.choose_time_field(rule, candidates)) }}
    {% endif %}
    {% set census = dq.take_census(rule, calendar) if calendar.field else none %}
    {{ return(
        census if census and "error" in census
        else {
            "calendar": calendar,
            "census": census,
            "note": dq.show_choice(calendar.field, dq.time_fields(rule.subject, rule)) if candidates
                else dq.show_unfit_columns(rule) if candidates is not none else none,
        }
    ) }}
{% endmacro %}

{% macro judge_monitor(rule, n) %}
    {% set chosen = dq.settle_time_field(rule) %}
    {#- On an engine that keeps no history, a run that stores nothing is like any other first run. -#}
    {% set expects_history = rule.past.get("is_kept") or rule.subject.dialect.history %}
    {% if "error" in chosen %}
        {{ return(dq.error_verdict("The table could not be monitored", chosen)) }}
    {% elif not chosen.calendar.field and rule.past.get("error") and expects_history %}
        {{ return({
            "message": "Without a time field the monitor needs history, which cannot be read: " ~ rule.past.error,
        }) }}
    {% endif %}
    {% do dq.use_calendar(rule, chosen.calendar) %}
    {% set stored = dq.stored_buckets(rule) %}
    {% set measured = dq.read_buckets(rule, dq.plan_reading(rule, stored)) %}
    {% if "error" in measured %}
        {{ return(dq.error_verdict("The table could not be monitored", measured)) }}
    {% endif %}
    {#- A bucket whose rows have been deleted since it was judged is still learnt from. -#}
    {% set first = dq.buckets_to_judge(rule, stored)[0] %}
    {% for number, bucket in measured.buckets.items() | list
            if number < first and not bucket[""].rows and number in stored.buckets %}
        {% do measured.buckets.pop(number) %}
    {% endfor %}
    {% set buckets = dict(stored.buckets.items() | list + measured.buckets.items() | list) %}
    {% set judgements = dq.judge_buckets(rule, stored, buckets, chosen.census) %}
    {% set verdict = dq.monitor_verdict(rule, judgements, buckets, measured.labels) %}
    {% if measured.hides_rows and verdict.get("passed", true) %}
        {{ return({"message": dq.hidden_rows_message(verdict.message)}) }}
    {% endif %}
    {% set lack = (rule.past.get("error") or "").rstrip(".") if not rule.calendar.field else none %}
    {% for note in [chosen.note, lack, dq.show_unjudged(rule, stored, first)] | select %}
        {% do dq.extend_message(verdict, after=". " ~ note) %}
    {% endfor %}
    {{ return(dict(
        verdict,
        metric_key=rule.metric_key,
        time_field=rule.calendar.field.name if rule.calendar.field else none,
        buckets=dq.buckets_to_store(rule.calendar, measured.buckets, judgements),
    )) }}
{% endmacro %}
