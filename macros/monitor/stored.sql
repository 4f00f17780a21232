{#- Buckets in history: a row of `quality_bucket` for each bucket and column. -#}

{#- What history holds for a rule, as {buckets: {number: bucket}, verdicts: {number: passed, flagged, accept or
    restart}}. Those of the subject's own place lie over those that the place started from: see history/places.sql. -#}
{% macro stored_buckets(rule) %}
    {% set by_place, times, buckets, verdicts = {}, {}, {}, {} %}
    {% for place in dq.known_places(rule.past) %}
        {% set own = rule.past.get("buckets", {}).get(dq.placed_key(rule.id ~ " " ~ rule.metric_key, place)) %}
        {% if own %}
            {% do by_place.update({place: own}) %}
            {% do times.update({place: own.known_at.values() | list}) %}
        {% endif %}
    {% endfor %}
    {% for place, limit in dq.lineage_of_places(rule.past, times) | reverse if place in by_place %}
        {% set own = by_place[place] %}
        {% for number, bucket in own.buckets.items() if own.known_at[number] < limit %}
            {% do buckets.update({number: bucket}) %}
        {% endfor %}
        {% for number, verdict, at in own.verdicts
                if at < limit and verdicts.get(number) not in ("accept", "restart") %}
            {% do verdicts.update({number: verdict}) %}
        {% endfor %}
    {% endfor %}
    {{ return({"buckets": buckets, "verdicts": verdicts}) }}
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

{#- Adds `buckets` to each subject's part of what `read_past` gives. Under the `placed_key` of each rule and metric, it
    has {buckets: {number: bucket}, known_at: {number: when it was measured}, verdicts: [(number, verdict, when)]}. -#}
{% macro read_stored_buckets(past, place) %}
    {% set most, found = 520, {} %}
    {% set recent, series = dq.recent_rows(place, "buckets", most), "subject_key, rule_id, metric_key, place_key" %}
    {% set query %}
        select {{ series }}, bucket, field_name, metrics_json, {{ dq.seconds_since_1970("measured_at") }}
        from (
            select *,
                row_number() over (partition by {{ series }}, bucket, field_name order by measured_at desc) as position,
                dense_rank() over (partition by {{ series }} order by bucket desc) as age
            from ({{ recent }}) as recent
        ) as ranked
        where position = 1 and age <= {{ most }}
        order by measured_at
    {% endset %}
    {% for key, rule, metric_key, place_key, number, name, metrics, at in dq.read_recent(place, query) %}
        {% set own = found.setdefault(
            (key, rule, metric_key, place_key), {"buckets": {}, "known_at": {}, "verdicts": []},
        ) %}
        {% do own.buckets.setdefault(number, {}).update({name: fromjson(metrics)}) %}
        {% do own.known_at.update({number: at | float}) %}
    {% endfor %}
    {% set query %}
        select r.subject_key, r.rule_id, r.metric_key, r.place_key, r.bucket, r.verdict,
            {{ dq.seconds_since_1970("r.measured_at") }}, d.kind, {{ dq.seconds_since_1970(dq.decision_time()) }}
        from ({{ recent }}) as r
        left join ({{ dq.acceptances(place) }}) as d
            on d.quality_run_id = r.quality_run_id and d.subject_key = r.subject_key and d.rule_id = r.rule_id
        where r.verdict is not null
        order by r.measured_at, d.kind desc
    {% endset %}
    {% for row in (dq.read_recent(place, query) if found else []) %}
        {% set key, rule, metric_key, place_key, number, verdict, at, decision, decided_at = row %}
        {% set verdicts = found.get((key, rule, metric_key, place_key), {"verdicts": []}).verdicts %}
        {% do verdicts.append((number, verdict, at | float)) %}
        {% do verdicts.append((number, decision, decided_at | float)) if decision else none %}
    {% endfor %}
    {% for (key, rule, metric_key, place_key), own in found.items() %}
        {% do dq.past_part(past, key, "buckets").update({dq.placed_key(rule ~ " " ~ metric_key, place_key): own}) %}
    {% endfor %}
{% endmacro %}
