{#- A census counts all of a table's rows by their time, and reads no other column. It shows the rows that are in no
    bucket, those that have gone, and which of several columns dates a row. -#}

{#- The clock time from which a row lies in the future. A day's margin allows for clocks in other zones. A run that
    stands for an earlier time has later rows in its table, so the real time counts if it is later. -#}
{% macro start_of_future(rule) %}
    {{ return((([dq.time_of_run(rule), dq.unix_time(dq.utc_now())] | max) // 86400 + 2) | int * 86400) }}
{% endmacro %}

{#- SQL for the rows that have no time. Values before 1700, such as -infinity, are placeholders. -#}
{% macro has_no_time(subject, field) %}
    {% set sql = subject.dialect %}
    {{ return(
        "(" ~ field.sql ~ " is null or "
        ~ (dq.fill(sql.is_no_date, {"value": field.sql}) ~ " or " if sql.is_no_date else "")
        ~ field.sql ~ " < " ~ dq.typed_literal(subject, field, "1700-01-01") ~ ")"
    ) }}
{% endmacro %}

{% macro lies_in_future(rule, calendar, further_days=0) %}
    {{ return(
        calendar.field.sql ~ " >= "
        ~ dq.time_literal(rule.subject, calendar, dq.start_of_future(rule) + 86400 * further_days)
    ) }}
{% endmacro %}

{#- Rows without a time get the bucket null, and those more than a year ahead share the bucket 999999999. -#}
{% macro census_query(rule, calendar) %}
    {% set subject = rule.subject %}
    {% set query -%}
        select case when {{ dq.has_no_time(subject, calendar.field) }} then null
            when {{ dq.lies_in_future(rule, calendar, 366) }} then 999999999
            else {{ dq.bucket_sql(subject.dialect, calendar) }} end as dq_bucket,
            count(*) as n, {{ subject.dialect.count_if % dq.lies_in_future(rule, calendar) }} as n1
        from {{ subject["from"] }}{{ dq.where_any([rule.filter]) }}
        group by 1
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- {counts: {bucket: its rows} for those that have any, total, timeless, future, looks_ahead}, or {error}. A column
    `looks_ahead` if it has rows in many of the buckets to come, as a booking's date does. -#}
{% macro take_census(rule, calendar) %}
    {% set answer = dq.attempt(rule.subject, dq.census_query(rule, calendar)) %}
    {% if "error" in answer %}
        {{ return(answer) }}
    {% endif %}
    {% set census, ahead = {"counts": {}, "total": answer.rows | map(attribute=1) | sum, "timeless": 0}, [] %}
    {% for number, rows, future in answer.rows %}
        {% do census.update(timeless=rows) if number is none
            else census.counts.update({number: rows - future}) if rows > future else none %}
        {% do ahead.append(future) if future and number is not none else none %}
    {% endfor %}
    {{ return(dict(census, future=ahead | sum, looks_ahead=ahead | length > dq.monitor_constants().fewest_points)) }}
{% endmacro %}

{#- The columns among which `time_field: auto` chooses, the likeliest first. Names tell of some that they do not date
    their row, and of others that they change with it. -#}
{% macro time_fields(subject, rule) %}
    {% set first, last = [], [] %}
    {% for column in dq.profiled_columns(subject, {"exclude": dq.hidden_columns(subject, rule)})
            if column.kind in dq.time_kinds() and (column.kind != "date" or rule.parameters.get("bucket") != "hour")
                and not modules.re.search("birth|(^|_)(dob|born)(_|$)|expir|valid_?(to|until)", column.name | lower) %}
        {% do (last if dq.changes_with_its_row(column) else first).append(column) %}
    {% endfor %}
    {{ return(first + last) }}
{% endmacro %}

{% macro changes_with_its_row(column) %}
    {{ return(true if modules.re.search("updat|modif|chang|edit|(^|_)last|delet", column.name | lower) else false) }}
{% endmacro %}

{#- Whether rows come regularly by a census's column, or did until they ended: on most days, or once a week. -#}
{% macro has_regular_rows(calendar, census) %}
    {% set filled = census.counts | select("le", calendar.newest) | list %}
    {% set fewest, span = dq.monitor_constants().fewest_points, 14 * (24 if calendar.size == "hour" else 1) %}
    {{ return(
        filled | select("ge", calendar.oldest) | list | length >= fewest
        or (filled | length > 0 and filled | select("gt", filled | max - span) | list | length >= 7)
        or (filled | length > 0 and not range(filled | max - 42, filled | max, 7) | reject("in", filled) | list)
    ) }}
{% endmacro %}

{#- How well a column dates the rows, as a list that sorts higher for a better one. It has no future values and no
    nulls, has rows in most of the recent buckets, and does not change later. Of those, the earliest is when a row came
    about, as an order is placed before it is shipped. -#}
{% macro fitness_as_time_field(calendar, census) %}
    {% set recent = census.counts | select("ge", calendar.oldest) | select("le", calendar.newest) | list %}
    {% set dated, times = census.counts.values() | sum, [] %}
    {% for number, rows in census.counts.items() %}
        {% do times.append(number * rows) %}
    {% endfor %}
    {{ return([
        0 if census.looks_ahead else 1,
        1 if census.timeless <= 0.01 * census.total else 0,
        1 if recent else 0,
        0 if dq.changes_with_its_row(calendar.field) else 1,
        (4 * (recent | length) / (calendar.window + 1)) | round,
        -(times | sum) / dated,
    ]) }}
{% endmacro %}

{#- {calendar, census, note} for the best of the columns, or {error}. The calendar has no field if rows come regularly
    by none of them. Such a table `grows_in_steps`, so more rows are no finding. `note` says what was chosen. -#}
{% macro choose_time_field(rule, columns) %}
    {% set regular, monthly = [], [] %}
    {% for column in columns %}
        {% set calendar = dq.calendar_of(rule, column) %}
        {% set census = dq.take_census(rule, calendar) %}
        {% if "error" in census %}
            {{ return(census) }}
        {% endif %}
        {% do regular.append(dq.fitness_as_time_field(calendar, census) + [-loop.index0, calendar, census])
            if dq.has_regular_rows(calendar, census) else none %}
        {% set days = dq.last_items(census.counts | sort | list, 3) if calendar.size == "day" else [] %}
        {% do monthly.append(column) if days[2:] and days[2] - days[1] in range(28, 32) else none %}
    {% endfor %}
    {% if not regular %}
        {{ return({
            "calendar": dict(dq.calendar_of(rule, none), grows_in_steps=true),
            "census": none,
            "note": "Going by " ~ columns | join(" or ", attribute="name") ~ ", too few " ~ rule.parameters.bucket
                ~ "s have rows, so the table is compared as a whole with its earlier runs"
                ~ (". If rows come each month, set `bucket: month`" if monthly else ""),
        }) }}
    {% endif %}
    {% set calendar, census = dq.last_items(regular | max, 2) %}
    {{ return({"calendar": calendar, "census": census, "note": dq.show_choice(calendar.field, columns)}) }}
{% endmacro %}

{% macro show_choice(field, columns) %}
    {% set others = columns | map(attribute="name") | reject("eq", field.name) | list %}
    {{ return("Its time field is " ~ field.name ~ ", chosen over " ~ others | join(" and ") if others else none) }}
{% endmacro %}

{% macro show_unfit_columns(rule) %}
    {% set columns = dq.watched_columns(rule.subject, rule) | selectattr("kind", "in", dq.time_kinds()) | list %}
    {{ return(
        "Rows cannot be grouped into " ~ rule.parameters.bucket ~ "s by " ~ columns | join(" or ", attribute="name")
            ~ ", so the table is compared as a whole with its earlier runs"
        if columns else none
    ) }}
{% endmacro %}
