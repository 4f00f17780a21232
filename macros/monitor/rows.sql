{#- SQL that puts a table's rows into the buckets of a calendar. A timestamp without a zone is taken to show the
    calendar's own clocks. -#}

{#- A row's clock time, as a date or a timestamp without a zone. -#}
{% macro clock_sql(sql, calendar) %}
    {% set field = calendar.field %}
    {{ return(
        field.sql if field.kind != "timestamptz"
        else dq.fill(sql.in_zone, {"value": field.sql, "zone": dq.literal(calendar.zone)}) if calendar.zone
        else sql.in_utc % field.sql
    ) }}
{% endmacro %}

{% macro clock_seconds_sql(sql, calendar) %}
    {% set field = calendar.field %}
    {{ return(
        "86400.0 * " ~ sql.days_between % (field.sql, "date '1970-01-01'") if field.kind == "date"
        else sql.epoch % field.sql if field.kind == "timestamptz" and not calendar.zone
        else sql.clock_epoch % dq.clock_sql(sql, calendar)
    ) }}
{% endmacro %}

{% macro bucket_sql(sql, calendar) %}
    {% if not calendar.field %}
        {{ return(sql.as_integer % calendar.newest) }}
    {% elif calendar.size == "month" %}
        {% set clock = dq.clock_sql(sql, calendar) %}
        {{ return(
            sql.as_integer % ("(extract(year from " ~ clock ~ ") - 1970) * 12 + extract(month from " ~ clock ~ ") - 1")
        ) }}
    {% endif %}
    {{ return(sql.as_integer % (
        "floor((" ~ dq.clock_seconds_sql(sql, calendar) ~ " - " ~ calendar.offset ~ ") / " ~ calendar.seconds ~ ".0)"
    )) }}
{% endmacro %}

{#- A literal for the time field's value at a clock time. -#}
{% macro time_literal(subject, calendar, seconds) %}
    {% set field, zone = calendar.field, calendar.zone if calendar.field.kind == "timestamptz" else none %}
    {% set instant = (dq.instants_of(zone, seconds) or [seconds - dq.zone_offset(zone, seconds - 86400)]) | min %}
    {{ return(dq.typed_literal(
        subject, field, dq.clock_time(instant).strftime("%Y-%m-%d" if field.kind == "date" else "%Y-%m-%d %H:%M:%S"),
    )) }}
{% endmacro %}

{#- The rule's rows from the bucket `first` to `last`, as {bucket: SQL for a row's, filter, from: what follows `from`}.
    The time field stands bare in the filter, so that the engine can skip partitions and use an index. -#}
{% macro rows_of_buckets(subject, rule, first, last) %}
    {% set calendar, sql, tests = rule.calendar, subject.dialect, [rule.filter] | select | list %}
    {% set field = calendar.field %}
    {% for operator, bucket in (((">=", first), ("<", last + 1)) if field else ()) %}
        {% do tests.append(
            field.sql ~ " " ~ operator ~ " " ~ dq.time_literal(subject, calendar, dq.start_seconds(calendar, bucket))
        ) %}
    {% endfor %}
    {% do tests.append("not (" ~ dq.fill(sql.is_no_date, {"value": field.sql}) ~ ")")
        if field and sql.is_no_date else none %}
    {{ return({
        "bucket": dq.bucket_sql(sql, calendar),
        "filter": tests | join(" and ") or "1 = 1",
        "from": subject["from"] ~ (" where " ~ tests | join(" and ") if tests else ""),
    }) }}
{% endmacro %}
