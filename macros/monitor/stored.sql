{#- Buckets in history: a row of `quality_bucket` for each bucket and column. -#}

{#- What history holds for a rule, as {buckets: {number: bucket}, verdicts: {number: passed, flagged, accept or
    restart}}. -#}
{% macro stored_buckets(rule) %}
    {{ return(rule.past.get("buckets", {}).get(rule.id ~ " " ~ rule.metric_key) or {"buckets": {}, "verdicts": {}}) }}
{% endmacro %}

{#- The first bucket that history lacks. The `look_back` buckets before the newest are read
    again, as rows may have come late. A column that is new to the monitor has all of them read again. -#}
{% macro first_bucket_to_read(rule, columns) %}
    {% set calendar, stored = rule.calendar, dq.stored_buckets(rule).buckets %}
    {% if not calendar.field %}
        {{ return(calendar.newest) }}
    {% endif %}
    {% set again = [calendar.newest - [rule.parameters.look_back, 1] | max, calendar.oldest] | max %}
    {% for number in range(calendar.oldest, again) %}
        {% if number not in stored
                or (stored[number][""].rows and columns | rejectattr("name", "in", stored[number]) | list) %}
            {{ return(number) }}
        {% endif %}
    {% endfor %}
    {{ return(again) }}
{% endmacro %}

{#- [(number, bucket)], oldest first and ending in the newest. It leaves out those before the table's first rows or
    before a restart, and those that were flagged and not accepted. -#}
{% macro learnable_buckets(rule, measured) %}
    {% set calendar, stored, kept = rule.calendar, dq.stored_buckets(rule), [] %}
    {% for number in (stored.buckets | list + measured | list) | unique | sort
            if number < calendar.newest and number >= calendar.get("oldest", 0) %}
        {% set bucket, verdict = measured.get(number) or stored.buckets[number], stored.verdicts.get(number) %}
        {% do kept.clear() if verdict == "restart" else none %}
        {% do kept.append((number, bucket)) if verdict != "flagged" and (kept or bucket[""].rows) else none %}
    {% endfor %}
    {{ return((kept if calendar.field else dq.last_items(kept, 56)) + [(calendar.newest, measured[calendar.newest])]) }}
{% endmacro %}

{#- {hash: value} for a column in the last bucket that had a signal's category. History has only hashes unless it was
    asked to keep values, so they are looked up in the table. -#}
{% macro earlier_labels(rule, buckets, signal) %}
    {% set subject, calendar, labels = rule.subject, rule.calendar, {} %}
    {% for number, bucket in buckets | reverse
            if signal.segment in bucket.get(signal.field, {}).get("categories", {}) %}
        {% if "labels" in bucket[signal.field] or not calendar.field %}
            {{ return(bucket[signal.field].get("labels", {})) }}
        {% endif %}
        {% set rows = dq.rows_from_bucket(subject, dict(rule, calendar=dict(calendar, newest=number)), number) %}
        {% set value = subject.dialect.binary_order % dq.as_text(subject, subject.columns[signal.field]) %}
        {% set query -%}
            select {{ value }} as n from {{ rows["from"] }} group by 1 order by count(*) desc{{ dq.limit(1000) }}
        {%- endset %}
        {% for row in dq.attempt(subject, query).rows or [] %}
            {% do labels.update({dq.hashed(row[0]): row[0]}) if row[0] is not none else none %}
        {% endfor %}
        {{ return(labels) }}
    {% endfor %}
    {{ return(labels) }}
{% endmacro %}

{#- Adds to each bucket the rows that those before it led one to expect, which the console draws beside the rows that
    came. -#}
{% macro note_expected_rows(rule, buckets) %}
    {% set volumes = [] %}
    {% for number, bucket in buckets %}
        {% do volumes.append((number, bucket[""].rows, none)) %}
    {% endfor %}
    {% for expected in dq.forecasts(volumes, dq.season_of(rule, buckets), 0, true) %}
        {% do buckets[loop.index0][1][""].update(expected_rows=expected) %}
    {% endfor %}
{% endmacro %}

{% macro buckets_to_store(rule, buckets, verdict) %}
    {% set rows, calendar = [], rule.calendar %}
    {% for number, bucket in buckets.items() %}
        {% for name, metrics in bucket.items() %}
            {% set is_judged = number == calendar.newest and not name and "passed" in verdict %}
            {% do rows.append({
                "bucket": number,
                "field_name": name,
                "metrics_json": tojson(metrics),
                "bucket_start": dq.bucket_start(calendar, number).strftime("%Y-%m-%d %H:%M:%S")
                    if calendar.field else none,
                "verdict": ("passed" if verdict.passed else "flagged") if is_judged else none,
            }) %}
        {% endfor %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}

{#- Adds `buckets` to each subject's part of what `read_past` gives. `chosen` is SQL for the environment and the
    subjects. -#}
{% macro read_stored_buckets(past, h, chosen) %}
    {% set series = "partition by subject_key, rule_id, metric_key" %}
    {% set query %}
        select subject_key, rule_id, metric_key, bucket, field_name, metrics_json from (
            select *, row_number() over ({{ series }}, bucket, field_name order by measured_at desc) as position,
                dense_rank() over ({{ series }} order by bucket desc) as age
            from {{ h }}quality_bucket where {{ chosen }}
        ) as ranked
        where position = 1 and age <= 520
    {% endset %}
    {% set found = {} %}
    {% for key, rule, metric_key, number, name, metrics in dq.statement_rows(query) %}
        {% set own = past.setdefault(key, {"points": {}, "acks": {}}).setdefault("buckets", {}) %}
        {% do found.update({key: own}) %}
        {% set monitor = own.setdefault(rule ~ " " ~ metric_key, {"buckets": {}, "verdicts": {}}) %}
        {% do monitor.buckets.setdefault(number, {}).update({name: fromjson(metrics)}) %}
    {% endfor %}
    {% set query %}
        select b.subject_key, b.rule_id, b.metric_key, b.bucket, coalesce(max(d.kind), max(b.verdict))
        from (select * from {{ h }}quality_bucket where {{ chosen }} and verdict is not null) as b
        left join {{ h }}quality_decision as d on d.quality_run_id = b.quality_run_id and d.subject_key = b.subject_key
            and d.rule_id = b.rule_id and d.kind in ('accept', 'restart')
        group by b.subject_key, b.rule_id, b.metric_key, b.bucket, b.measured_at
        order by b.measured_at
    {% endset %}
    {% for key, rule, metric_key, number, verdict in (dq.statement_rows(query) if found else []) %}
        {% set verdicts = found[key][rule ~ " " ~ metric_key].verdicts %}
        {% do verdicts.update({number: verdict}) if verdicts.get(number) not in ("accept", "restart") else none %}
    {% endfor %}
{% endmacro %}
