{#- Buckets in history: a row of `quality_bucket` for each bucket and column. The row of the field "" has the bucket's
    own numbers and, if a run judged it, the verdict and the `judgement`: see judge.sql. -#}

{% macro most_stored_buckets() %}
    {{ return(520) }}
{% endmacro %}

{#- What history holds for a rule. What is of the subject's own place lies over what that place started from: see
    history/places.sql.

        buckets      {number: bucket}
        verdicts     {number: passed, flagged, waiting, accept or restart}
        judgements   {number: its last judgement}; `latest` is that of the newest bucket, with the table's state.
                     Another place has another table, so that must be of the subject's own
        accepted     [(number, an incident that was accepted there)] -#}
{% macro stored_buckets(rule) %}
    {% set by_place, times = {}, {} %}
    {% set stored = {"buckets": {}, "verdicts": {}, "judgements": {}, "latest": none, "accepted": []} %}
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
            {% do stored.buckets.update({number: bucket}) %}
        {% endfor %}
        {% for number, verdict, at, judgement, field in own.verdicts if at < limit %}
            {% do dq.note_verdict(stored, number, verdict, judgement, field) %}
        {% endfor %}
        {% do stored.update(latest=none) if place != (rule.past.get("place_key") or "") else none %}
    {% endfor %}
    {{ return(stored) }}
{% endmacro %}

{#- A decision is about the incidents in its field, but a restart is about all. -#}
{% macro note_verdict(stored, number, verdict, judgement, field) %}
    {% if stored.verdicts.get(number) not in ("accept", "restart") or verdict == "restart" %}
        {% do stored.verdicts.update({number: verdict}) %}
    {% endif %}
    {% if judgement and verdict in ("accept", "restart") %}
        {% for incident in judgement.incidents
                if verdict == "restart" or (incident.signals[0].field or "") == (field or "") %}
            {% do stored.accepted.append((number, incident)) %}
        {% endfor %}
    {% elif judgement %}
        {% do stored.judgements.update({number: judgement}) %}
        {% do stored.update(latest=dict(judgement, number=number))
            if "state" in judgement and (not stored.latest or number >= stored.latest.number) else none %}
    {% endif %}
{% endmacro %}

{% macro unaccepted(stored, incidents) %}
    {% set accepted, kept = [], [] %}
    {% for number, incident in (stored.accepted if incidents else []) %}
        {% do accepted.append([incident.signals[0].key, incident.opened, incident.excess]) %}
    {% endfor %}
    {% for incident in incidents if [incident.signals[0].key, incident.opened, incident.excess] not in accepted %}
        {% do kept.append(incident) %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}

{#- What the judgements before the bucket `first` leave for it, as {incidents, flagged, accepted}: see `open_watch`.
    `left_out` are the buckets that version 0.2 flagged, without saying for which series. -#}
{% macro known_incidents(stored, first) %}
    {% set known = {"incidents": [], "flagged": {}, "accepted": {}, "left_out": []} %}
    {% for number, verdict in stored.verdicts | dictsort if number < first %}
        {% set judgement = stored.judgements.get(number) %}
        {% do known.left_out.append(number) if verdict == "flagged" and not judgement else none %}
        {% do known.update(incidents=[]) %}
        {% for incident in dq.unaccepted(stored, judgement.incidents if judgement else [])
                if not dq.is_of_table(incident.signals[0]) %}
            {% do known.incidents.append(incident) %}
        {% endfor %}
        {% do dq.flag_series(known.flagged, known.incidents) if known.incidents else none %}
    {% endfor %}
    {% for number, incident in stored.accepted %}
        {% for signal in incident.signals %}
            {% do known.accepted.setdefault(signal.key, []).append((number, signal)) %}
        {% endfor %}
    {% endfor %}
    {{ return(known) }}
{% endmacro %}

{#- The table's `state` in the last run, and the `incidents` of the table as a whole that are open. A table whose time
    field has gone has no run with its present calendar, so the columns of a run with another calendar serve. -#}
{% macro last_judgement(rule, stored) %}
    {% set incidents, others = [], [] %}
    {% for incident in dq.unaccepted(stored, stored.latest.incidents if stored.latest else [])
            if dq.is_of_table(incident.signals[0]) %}
        {% do incidents.append(incident) %}
    {% endfor %}
    {% set digest = dq.rows_digest(rule) %}
    {% for own in (rule.past.get("buckets", {}).values() if not stored.latest else []) %}
        {% for number, verdict, at, judgement, field in own.verdicts
                if judgement and judgement.get("state", {}).get("rows") == digest %}
            {% do others.append({"at": at, "state": {"columns": judgement.state.columns}}) %}
        {% endfor %}
    {% endfor %}
    {% set last = stored.latest or (others | sort(attribute="at") | last if others else {"state": none}) %}
    {{ return({"state": last.state, "incidents": incidents}) }}
{% endmacro %}

{#- Tells one rule's rows in one place from others, whatever the calendar. -#}
{% macro rows_digest(rule) %}
    {% set rows = dq.metric_key(rule.subject, dict(rule, metric="monitor"), rule.past) %}
    {{ return(dq.hashed([rule.id, rule.past.get("place_key") or "", rows] | join(" "))) }}
{% endmacro %}

{#- The first bucket that history lacks, or has with other columns or metrics than are watched now. The last
    `look_back` that were judged are read again, as rows may have come late. -#}
{% macro first_bucket_to_read(rule, stored) %}
    {% set calendar, layout = rule.calendar, dq.layout_digest(rule) %}
    {% if not calendar.field %}
        {{ return(calendar.newest) }}
    {% endif %}
    {% set first = dq.buckets_to_judge(rule, stored)[0] %}
    {% set oldest = [first - calendar.window, calendar.newest - dq.most_stored_buckets() + 8] | max %}
    {% set again = [first - [rule.parameters.look_back, 1] | max, oldest] | max %}
    {% for number in range(oldest, again)
            if number not in stored.buckets
                or (stored.buckets[number][""].rows and stored.buckets[number][""].get("layout") != layout) %}
        {{ return(number) }}
    {% endfor %}
    {{ return(again) }}
{% endmacro %}

{#- `measured` buckets as rows for history, with the `judgements` of those that have one. -#}
{% macro buckets_to_store(calendar, measured, judgements) %}
    {% set rows = [] %}
    {% for number, bucket in measured.items() %}
        {% for name, metrics in bucket.items() %}
            {% set judgement = judgements.get(number) if not name else none %}
            {% do rows.append({
                "bucket": number,
                "field_name": name,
                "metrics_json": tojson(
                    dict(metrics, judgement=judgement, expected_rows=judgement.get("expected_rows"))
                    if judgement and "incidents" in judgement else metrics
                ),
                "bucket_start": dq.bucket_start(calendar, number).strftime("%Y-%m-%d %H:%M:%S")
                    if calendar.field else none,
                "verdict": judgement.verdict if judgement else none,
            }) %}
        {% endfor %}
    {% endfor %}
    {{ return(rows) }}
{% endmacro %}

{#- Adds `buckets` to each subject's part of what `read_past` gives. Under the `placed_key` of each rule and metric, it
    has {buckets: {number: bucket}, known_at: {number: when it was measured}, verdicts: [(number, verdict, when,
    judgement, the field that a decision is about)]}. -#}
{% macro read_stored_buckets(past, place) %}
    {% set most, found = dq.most_stored_buckets(), {} %}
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
            {{ dq.seconds_since_1970("r.measured_at") }}, d.kind, {{ dq.seconds_since_1970(dq.decision_time()) }},
            r.metrics_json, d.field_name
        from ({{ recent }}) as r
        left join ({{ dq.acceptances(place) }}) as d
            on d.quality_run_id = r.quality_run_id and d.subject_key = r.subject_key and d.rule_id = r.rule_id
        where r.verdict is not null
        order by r.measured_at, d.kind desc
    {% endset %}
    {% for row in (dq.read_recent(place, query) if found else []) %}
        {% set key, rule, metric_key, place_key, number, verdict, at, decision, decided_at, metrics, field = row %}
        {% set verdicts = found.get((key, rule, metric_key, place_key), {"verdicts": []}).verdicts %}
        {% set judgement = fromjson(metrics).get("judgement") %}
        {% do verdicts.append((number, verdict, at | float, judgement, none)) %}
        {% do verdicts.append((number, decision, decided_at | float, judgement, field)) if decision else none %}
    {% endfor %}
    {% for (key, rule, metric_key, place_key), own in found.items() %}
        {% do dq.past_part(past, key, "buckets").update({dq.placed_key(rule ~ " " ~ metric_key, place_key): own}) %}
    {% endfor %}
{% endmacro %}
