{#- A table's rows in buckets of an hour, a day or a week, in UTC. A bucket is known by its number, counted from
    1970. -#}

{#- {field, seconds, offset, newest, oldest, season} for a rule's `time_field` and `bucket`. `newest` is the last bucket
    that is complete. `season` is how many buckets lie between two that are alike, such as two Mondays. Without a time
    field each run is a bucket, known by its time in microseconds. -#}
{% macro open_calendar(subject, rule) %}
    {% set name, now = rule.parameters.get("time_field"), dq.time_of_run(rule) %}
    {% set name = dq.only_time_field(subject, rule) if name == "auto" and name not in subject.columns else name %}
    {% set field = dq.find_field(subject, name, rule) if name else none %}
    {% if not field %}
        {{ return({"field": none, "newest": (now * 1000000) | int, "season": 1}) }}
    {% endif %}
    {% set size = rule.parameters.get("bucket") or "day" %}
    {% if field.kind not in ("date", "timestamp", "timestamptz") %}
        {% do rule.problems.append(
            "`time_field` must be a date or timestamp, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Name another field, or cast it in a view."
        ) %}
    {% elif field.kind == "date" and size == "hour" %}
        {% do rule.problems.append(field.name ~ " is a date, so it has no hours. Use the bucket day or week.") %}
    {% endif %}
    {#- Weeks start on Monday, and 1970 started on a Thursday. -#}
    {% set seconds, offset, window, season = {
        "hour": (3600, 0, 504, 168), "day": (86400, 0, 56, 7), "week": (604800, 345600, 26, 1),
    }[size] %}
    {% set newest = ((now - offset) // seconds) | int - 1 %}
    {{ return({
        "field": field, "size": size, "seconds": seconds, "offset": offset, "newest": newest, "oldest": newest - window,
        "season": season,
    }) }}
{% endmacro %}

{#- None if the table has no date or timestamp. -#}
{% macro only_time_field(subject, rule) %}
    {% set times = dq.profiled_columns(subject, {"exclude": rule.parameters.get("exclude")})
        | selectattr("kind", "in", ("date", "timestamp", "timestamptz")) | list %}
    {% if times | length > 1 %}
        {% do rule.problems.append(
            "The time field could be " ~ times | join(" or ", attribute="name")
            ~ ". Name the one that dates a row, with --time-field or `time_field`."
        ) %}
    {% endif %}
    {{ return(times[0].name if times | length == 1 else none) }}
{% endmacro %}

{#- The Unix time that the run stands for. -#}
{% macro time_of_run(rule) %}
    {% if "now" in rule.past %}
        {{ return(rule.past.now) }}
    {% endif %}
    {% set as_of = dq.setting("as_of", run_started_at) if run_started_at is defined else dq.utc_now() %}
    {{ return(modules.datetime.datetime.fromisoformat(dq.utc_text(as_of) ~ "+00:00").timestamp()) }}
{% endmacro %}

{#- SQL for the present instant, as a rule sees it: the time that the data stands for, if the run was given one. -#}
{% macro present_instant(subject, rule) %}
    {% set as_of = rule.past.get("as_of") or (dq.setting("as_of") if run_started_at is defined else none) %}
    {{ return(
        dq.typed_literal(subject, {"kind": "timestamptz", "type": "timestamptz"}, dq.utc_text(as_of)) if as_of
        else subject.dialect.now
    ) }}
{% endmacro %}

{% macro bucket_start(calendar, bucket) %}
    {{ return(
        modules.datetime.datetime(1970, 1, 1)
        + modules.datetime.timedelta(0, bucket * calendar.seconds + calendar.offset)
    ) }}
{% endmacro %}

{#- "on 14 June 2024", for a message. -#}
{% macro show_bucket(calendar, bucket) %}
    {% if not calendar.field %}
        {{ return("in this run") }}
    {% endif %}
    {% set start = dq.bucket_start(calendar, bucket) %}
    {% set day = start.day ~ start.strftime(" %B %Y") %}
    {{ return({
        "day": "on " ~ day,
        "week": "in the week from " ~ day,
        "hour": "in the hour from " ~ start.strftime("%H:%M") ~ " UTC on " ~ day,
    }[calendar.size]) }}
{% endmacro %}

{#- The rule's rows from the bucket `first` to the newest, as {first, bucket: SQL for a row's, filter, from: what
    follows `from`}. The time field stands bare in the filter, so that the engine can skip partitions and use an
    index. -#}
{% macro rows_from_bucket(subject, rule, first) %}
    {% set calendar, sql, tests = rule.calendar, subject.dialect, [rule.filter] | select | list %}
    {% set field = calendar.field %}
    {% for operator, bucket in (((">=", first), ("<", calendar.newest + 1)) if field else ()) %}
        {% set start = dq.bucket_start(calendar, bucket).strftime(
            "%Y-%m-%d" if field.kind == "date" else "%Y-%m-%d %H:%M:%S"
        ) %}
        {% do tests.append(field.sql ~ " " ~ operator ~ " " ~ dq.typed_literal(subject, field, start)) %}
    {% endfor %}
    {% do tests.append("not (" ~ dq.fill(sql.is_no_date, {"value": field.sql}) ~ ")")
        if field and sql.is_no_date else none %}
    {% set rows = {
        "first": first, "bucket": sql.as_integer % calendar.newest, "filter": tests | join(" and ") or "1 = 1",
    } %}
    {% do rows.update({"from": subject["from"] ~ (" where " ~ rows.filter if tests else "")}) %}
    {% if field and field.kind == "date" %}
        {% set seconds = "86400.0 * " ~ sql.days_between % (field.sql, "date '1970-01-01'") %}
    {% elif field %}
        {% set seconds = sql.epoch % (
            field.sql if field.kind == "timestamptz" else dq.fill(sql.from_zone, {"value": field.sql, "zone": "'UTC'"})
        ) %}
    {% endif %}
    {{ return(
        dict(
            rows,
            bucket=sql.as_integer % ("floor((" ~ seconds ~ " - " ~ calendar.offset ~ ") / " ~ calendar.seconds ~ ".0)"),
        )
        if field else rows
    ) }}
{% endmacro %}

{#- How many buckets lie between two that are alike. Until there are two weeks of hours, an hour is like the same hour
    of any day. -#}
{% macro season_of(rule, buckets) %}
    {% set season = rule.calendar.season %}
    {{ return(24 if season > 24 and buckets | length < 2 * season else season) }}
{% endmacro %}

{% macro calendar_parameters() %}
    {{ return({"lag": "duration", "timezone": "text", "holidays": "list"}) }}
{% endmacro %}

{% macro bucket_sizes() %}
    {{ return(["hour", "day", "week", "month"]) }}
{% endmacro %}
