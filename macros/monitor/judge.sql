{#- Judges each bucket since the last run, in order, and then the table as a whole. Each gets a judgement, {verdict,
    incidents}, which history keeps. The newest also has the table's `state`.

    `buckets` is {number: bucket}, stored or measured. Gives {number: judgement}. -#}
{% macro judge_buckets(rule, stored, buckets, census) %}
    {% set calendar, judgements, counts = rule.calendar, {}, dict(census.counts if census else {}) %}
    {% for number, bucket in buckets.items() if bucket[""].rows %}
        {% do counts.update({number: bucket[""].rows}) %}
    {% endfor %}
    {% set first = (dq.loaded_again(stored.buckets, buckets) + dq.buckets_to_judge(rule, stored)) | min %}
    {% set numbers = buckets | select("ge", first) | select("le", calendar.newest) | sort | list %}
    {% set known = dq.known_incidents(stored, numbers[0]) %}
    {% set start = stored.verdicts.items() | selectattr(1, "eq", "restart") | map("first")
        | select("lt", calendar.newest) | list %}
    {% for number in counts | list if start and number < start | max %}
        {% do counts.pop(number) %}
    {% endfor %}
    {% set excused = dq.excused_buckets(calendar, buckets | list) %}
    {% for number in numbers %}
        {% set rows = buckets[number][""].rows %}
        {% do counts.update({number: rows}) if rows else counts.pop(number, none) %}
        {% set judgement = dq.judge_bucket(rule, buckets, counts, number, known, excused) %}
        {% do dq.flag_series(known.flagged, judgement.incidents) %}
        {% do known.update(incidents=judgement.incidents) %}
        {% do judgements.update({number: judgement}) %}
    {% endfor %}
    {% set last, open, state = dq.last_judgement(rule, stored), {}, dq.table_state(rule, census) %}
    {% for incident in last.incidents %}
        {% do open.update({incident.signals[0].key: incident.signals[0]}) %}
    {% endfor %}
    {% set signals = dq.table_signals(rule, census, state, last.state, open, known.accepted) %}
    {% set newest = judgements[calendar.newest] %}
    {% do newest.update(
        state=dict(state, rows=dq.rows_digest(rule)),
        incidents=dq.follow_incidents(last.incidents, signals, calendar.newest) + newest.incidents,
    ) %}
    {% for judgement in judgements.values() if judgement.incidents %}
        {% do judgement.update(verdict="flagged") %}
    {% endfor %}
    {{ return(judgements) }}
{% endmacro %}

{#- The buckets after the last one that a run has judged, or only the newest if none has. -#}
{% macro buckets_to_judge(rule, stored) %}
    {% set calendar = rule.calendar %}
    {% set judged = stored.verdicts | select("lt", calendar.newest) | list %}
    {% if not (calendar.field and judged) %}
        {{ return([calendar.newest]) }}
    {% endif %}
    {{ return(range([judged | max + 1, calendar.newest - calendar.catch_up] | max, calendar.newest + 1) | list) }}
{% endmacro %}

{#- The buckets that have been read again, and have gained rows that mostly repeat others. They are judged again. -#}
{% macro loaded_again(stored, buckets) %}
    {% set numbers = [] %}
    {% for number, bucket in buckets.items() if number in stored and bucket[""].rows > stored[number][""].rows %}
        {% set now, then = bucket[""], stored[number][""] %}
        {% do numbers.append(number) if then.rows and now.layout == then.get("layout") and "distinct_rows" in now
            and now.distinct_rows - then.distinct_rows < (now.rows - then.rows) / 2 else none %}
    {% endfor %}
    {{ return(numbers) }}
{% endmacro %}

{#- The judgement also has `earlier`, how many buckets there were to learn from, and `expected_rows`. -#}
{% macro judge_bucket(rule, buckets, counts, number, known, excused) %}
    {% set calendar, rows, learnt = rule.calendar, buckets[number][""].rows, [] %}
    {% set before = counts | select("lt", number) | sort | list %}
    {% set oldest = dq.oldest_to_learn(calendar, known.flagged, number, before) %}
    {% for earlier in before | select("ge", oldest)
            if earlier in buckets and buckets[earlier][""].rows and earlier not in excused
                and earlier not in known.left_out %}
        {% do learnt.append((earlier, buckets[earlier])) %}
    {% endfor %}
    {% set earlier = 0 if not learnt else [number - learnt[0][0], calendar.window] | min if calendar.field
        else learnt | length %}
    {% set open = known.incidents | map(attribute="signals.0.key") | list %}
    {% set is_ready = earlier >= calendar.fewest and learnt | length >= dq.monitor_constants().fewest_points %}
    {% set judgement = {"verdict": "passed" if is_ready else "waiting", "earlier": earlier} %}
    {% if not rows %}
        {% set signals = dq.silence_signal(rule, buckets, counts, number, known) %}
        {% set unjudged = open | reject("eq", dq.signal_key(none, "freshness")) | list %}
    {% elif is_ready %}
        {% set watch = dq.open_watch(rule, learnt + [(number, buckets[number])], counts, number, known) %}
        {% set signals, unjudged = dq.find_signals(rule, watch), watch.unjudged %}
        {% do judgement.update(expected_rows=watch.get("expected_rows")) %}
    {% else %}
        {% set signals, unjudged = [], open | reject("eq", dq.signal_key(none, "freshness")) | list %}
    {% endif %}
    {% if number in excused and rows %}
        {#- On a holiday any number and any mix of rows may come. -#}
        {% set signals = signals | selectattr("is_own_fault") | list if calendar.holidays else [] %}
        {% set unjudged = unjudged + (open | reject("eq", dq.signal_key(none, "freshness")) | list) %}
    {% endif %}
    {% set incidents = dq.follow_incidents(known.incidents, signals, number, unjudged) %}
    {{ return(dict(judgement, incidents=incidents, is_excused=number in excused)) }}
{% endmacro %}

{#- The window reaches back from the start of the incidents in it, so that there is as much to learn from however long
    they last. `before` are the earlier buckets that have rows. -#}
{% macro oldest_to_learn(calendar, flagged, number, before=[]) %}
    {% set starts = [number] %}
    {% for spans in flagged.values() %}
        {% for since, until in spans.items() if not calendar.field or until >= number - calendar.window %}
            {% do starts.append(since) %}
        {% endfor %}
    {% endfor %}
    {{ return(
        [starts | min - calendar.window, number - dq.most_stored_buckets() + 8] | max if calendar.field
        else (dq.last_items(before | select("lt", starts | min) | list, calendar.window) + [number]) | first
    ) }}
{% endmacro %}

{#- Notes in `flagged` the buckets that the series of these incidents must not learn from. -#}
{% macro flag_series(flagged, incidents) %}
    {% for incident in incidents if not dq.is_of_table(incident.signals[0])
            and incident.signals[0].get("holds", true) %}
        {% for signal in incident.signals %}
            {% set since = incident.since if loop.first or signal.key in incident.symptoms else signal.since %}
            {% do flagged.setdefault(signal.key, {}).update({since: incident.number}) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}
