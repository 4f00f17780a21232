{#- Time in buckets of an hour, a day, a week or a month, by the clocks of one zone. A bucket is known by its number,
    counted from 1970. Clock times are datetimes without a zone, or their seconds since 1970. -#}

{% macro calendar_parameters() %}
    {{ return({"lag": "duration", "timezone": "text", "holidays": "list"}) }}
{% endmacro %}

{#- For each size: its `seconds`, and the `offset` at which bucket 0 starts; the `window` of buckets that is learnt
    from, and the `fewest` that will do; the `seasons` after which buckets are alike, the best first; and how many
    that no run has judged a run will `catch_up` on. Weeks start on Monday, and 1970 started on a Thursday. A month's
    seconds only space months out for a trend. -#}
{% macro bucket_sizes() %}
    {{ return({
        "hour": {"seconds": 3600, "offset": 0, "window": 504, "fewest": 48, "seasons": [168, 24], "catch_up": 168},
        "day": {"seconds": 86400, "offset": 0, "window": 56, "fewest": 7, "seasons": [7], "catch_up": 56},
        "week": {"seconds": 604800, "offset": 345600, "window": 26, "fewest": 5, "seasons": [1], "catch_up": 26},
        "month": {"seconds": 2419200, "offset": 0, "window": 36, "fewest": 5, "seasons": [12, 1], "catch_up": 12},
    }) }}
{% endmacro %}

{% macro time_kinds() %}
    {{ return(("date", "timestamp", "timestamptz")) }}
{% endmacro %}

{#- The calendar of a rule's `time_field`. What is wrong with its parameters goes to the rule's problems. -#}
{% macro open_calendar(subject, rule) %}
    {% set name = rule.parameters.get("time_field") %}
    {% for parameter in dq.calendar_parameters() if not name and rule.parameters.get(parameter) %}
        {% do rule.problems.append("`" ~ parameter ~ "` needs a `time_field`. Name a date or timestamp column.") %}
    {% endfor %}
    {{ return(dq.calendar_of(rule, dq.find_field(subject, name, rule) if name else none)) }}
{% endmacro %}

{#- A size's keys, with {field, size, zone, lag, holidays, newest, oldest}. `newest` is the last bucket that has been
    complete for the lag. Without a field each run is a bucket, known by its time in microseconds. -#}
{% macro calendar_of(rule, field) %}
    {% set p, now = rule.parameters, dq.time_of_run(rule) %}
    {% if not field %}
        {{ return({
            "field": none, "size": "run", "newest": (now * 1000000) | int, "window": 56, "fewest": 5, "seasons": [1],
            "zone": none, "lag": 0, "holidays": [],
        }) }}
    {% endif %}
    {% set size, zone = p.get("bucket") or "day", p.get("timezone") %}
    {% if field.kind not in dq.time_kinds() %}
        {% do rule.problems.append(
            "`time_field` must be a date or timestamp, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Name another field, or cast it in a view."
        ) %}
    {% elif field.kind == "date" and size == "hour" %}
        {% do rule.problems.append(field.name ~ " is a date, so it has no hours. Use the bucket day, week or month.") %}
    {% endif %}
    {% set zone = zone if zone and zone != "UTC" and dq.check_time_zone(rule, zone) else none %}
    {% set calendar = dict(dq.bucket_sizes()[size], field=field, size=size, zone=zone, lag=p.get("lag") or 0) %}
    {% set settled = now - calendar.lag %}
    {% set newest = dq.bucket_at(calendar, settled + dq.zone_offset(zone, settled)) - 1 %}
    {% do calendar.update(newest=newest, oldest=newest - calendar.window) %}
    {{ return(dict(calendar, holidays=dq.holiday_dates(rule, calendar))) }}
{% endmacro %}

{% macro check_time_zone(rule, name) %}
    {% set is_known = dq.is_time_zone(name) %}
    {% do rule.problems.append("`timezone` is " ~ name ~ ", but must be a name such as Europe/Paris.")
        if not is_known else none %}
    {{ return(is_known) }}
{% endmacro %}

{#- The rule's `holidays` as ISO dates. The runner looks a country's up, through `dq_holidays`. -#}
{% macro holiday_dates(rule, calendar) %}
    {% set dates, year = [], dq.bucket_start(calendar, calendar.newest).year %}
    {% for given in (rule.parameters.get("holidays") or []) | map("string") | map("trim") %}
        {% set is_country = dq.match_whole("[A-Za-z]{2,3}(-.+)?", given) %}
        {% set found = [given] if dq.is_iso_date(given)
            else dq_holidays(given, [year - 1, year]) if is_country and dq_holidays is defined else none %}
        {% if found is not none %}
            {% do dates.extend(found) %}
        {% elif is_country and dq_holidays is not defined %}
            {% do rule.problems.append(
                "dbt cannot look up the holidays of " ~ given ~ ". List their dates, or run `dq-run monitor`."
            ) %}
        {% else %}
            {% do rule.problems.append(
                "`holidays` has " ~ given ~ ", which is neither a date nor a country that dq knows. "
                ~ "Write a date as 2024-12-25, and a country as US or GB-ENG."
            ) %}
        {% endif %}
    {% endfor %}
    {% if dates and calendar.size not in ("hour", "day") %}
        {% do rule.problems.append(
            "`holidays` cannot be used with `bucket: " ~ calendar.size ~ "`. Remove it, or set `bucket: day`."
        ) %}
    {% endif %}
    {{ return(dates) }}
{% endmacro %}

{% macro is_iso_date(text) %}
    {% set day = "(0[1-9]|1[0-2])-(0[1-9]|[12]\\d)|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31" %}
    {{ return(true if dq.match_whole("\\d{4}-(" ~ day ~ ")", text) else false) }}
{% endmacro %}

{#- The Unix time that the run stands for. -#}
{% macro time_of_run(rule) %}
    {% if "now" in rule.past %}
        {{ return(rule.past.now) }}
    {% endif %}
    {{ return(dq.unix_time(dq.setting("as_of", run_started_at) if run_started_at is defined else dq.utc_now())) }}
{% endmacro %}

{% macro unix_time(moment) %}
    {{ return(modules.datetime.datetime.fromisoformat(dq.utc_text(moment) ~ "+00:00").timestamp()) }}
{% endmacro %}

{#- SQL for the present instant, as a rule sees it: the time that the data stands for, if the run was given one. -#}
{% macro present_instant(subject, rule) %}
    {% set as_of = rule.past.get("as_of") or (dq.setting("as_of") if run_started_at is defined else none) %}
    {{ return(
        dq.typed_literal(subject, {"kind": "timestamptz", "type": "timestamptz"}, dq.utc_text(as_of)) if as_of
        else subject.dialect.now
    ) }}
{% endmacro %}

{% macro clock_time(seconds) %}
    {{ return(
        modules.datetime.datetime(1970, 1, 1)
        + modules.datetime.timedelta((seconds // 86400) | int, (seconds % 86400) | int)
    ) }}
{% endmacro %}

{#- The seconds by which a zone's clocks are ahead of UTC at a Unix time. -#}
{% macro zone_offset(zone, instant) %}
    {% if not zone %}
        {{ return(0) }}
    {% endif %}
    {% set utc = modules.datetime.datetime.fromisoformat(dq.clock_time(instant).strftime("%Y-%m-%dT%H:%M:%S+00:00")) %}
    {% set shown = utc.astimezone(modules.pytz.timezone(zone)).strftime("%Y-%m-%dT%H:%M:%S+00:00") %}
    {{ return((modules.datetime.datetime.fromisoformat(shown).timestamp() - utc.timestamp()) | int) }}
{% endmacro %}

{#- The Unix times at which a zone's clocks show these seconds: none in the hour that they skip, and two in the one that
    they repeat. -#}
{% macro instants_of(zone, seconds) %}
    {% set instants = [] %}
    {% for offset in [dq.zone_offset(zone, seconds - 86400), dq.zone_offset(zone, seconds + 86400)] | unique
            if dq.zone_offset(zone, seconds - offset) == offset %}
        {% do instants.append(seconds - offset) %}
    {% endfor %}
    {{ return(instants) }}
{% endmacro %}

{% macro bucket_at(calendar, seconds) %}
    {% if calendar.size != "month" %}
        {{ return(((seconds - calendar.offset) // calendar.seconds) | int) }}
    {% endif %}
    {% set moment = dq.clock_time(seconds) %}
    {{ return((moment.year - 1970) * 12 + moment.month - 1) }}
{% endmacro %}

{% macro bucket_start(calendar, bucket) %}
    {{ return(dq.clock_time(dq.start_seconds(calendar, bucket))) }}
{% endmacro %}

{% macro start_seconds(calendar, bucket) %}
    {{ return(
        bucket * calendar.seconds + calendar.offset if calendar.size != "month"
        else modules.datetime.datetime.fromisoformat(
            "%04d-%02d-01T00:00:00+00:00" % (1970 + bucket // 12, bucket % 12 + 1)
        ).timestamp() | int
    ) }}
{% endmacro %}

{#- Whether the clocks change within a bucket. -#}
{% macro changes_clocks(calendar, bucket) %}
    {% if not calendar.zone %}
        {{ return(false) }}
    {% endif %}
    {% set start, end = dq.start_seconds(calendar, bucket), dq.start_seconds(calendar, bucket + 1) %}
    {% set before = dq.zone_offset(calendar.zone, start - 86400) %}
    {% if before == dq.zone_offset(calendar.zone, end + 86400) %}
        {{ return(false) }}
    {% endif %}
    {{ return(
        dq.instants_of(calendar.zone, start) | length != 1 if calendar.size == "hour"
        else dq.zone_offset(calendar.zone, start - before - 1) != dq.zone_offset(calendar.zone, end - before - 1)
    ) }}
{% endmacro %}

{#- Those of the buckets that are like no other: holidays, and the hours that the clocks skip or repeat. -#}
{% macro excused_buckets(calendar, numbers) %}
    {% set excused, has_odd_hours = [], calendar.zone and calendar.size == "hour" %}
    {% for number in (numbers if calendar.holidays or has_odd_hours else []) %}
        {% do excused.append(number)
            if dq.bucket_start(calendar, number).strftime("%Y-%m-%d") in calendar.holidays
                or (has_odd_hours and dq.changes_clocks(calendar, number)) else none %}
    {% endfor %}
    {{ return(excused) }}
{% endmacro %}

{#- How many buckets lie between two that are alike, given so many buckets. A season must have come round twice. -#}
{% macro season_of(calendar, buckets) %}
    {{ return(calendar.seasons[0] if buckets >= 2 * calendar.seasons[0] else calendar.seasons[-1]) }}
{% endmacro %}

{#- "on 14 June 2024", for a message. -#}
{% macro show_bucket(calendar, bucket) %}
    {% if not calendar.field %}
        {{ return(
            "in this run" if bucket == calendar.newest
            else dq.clock_time(bucket // 1000000).strftime("in the run of %Y-%m-%d %H:%M UTC")
        ) }}
    {% endif %}
    {% set start = dq.bucket_start(calendar, bucket) %}
    {% set day = start.day ~ start.strftime(" %B %Y") %}
    {{ return({
        "day": "on " ~ day,
        "week": "in the week from " ~ day,
        "month": start.strftime("in %B %Y"),
        "hour": "in the hour from " ~ start.strftime("%H:%M ") ~ (calendar.zone or "UTC") ~ " on " ~ day,
    }[calendar.size]) }}
{% endmacro %}
