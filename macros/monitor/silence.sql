{#- Whether a bucket without rows is a finding. `counts` is {bucket: its rows}, for those that have any.

    Gives none, or {last: the last bucket with rows, since: the first that should have had some, missed: the rows that
    usually come by now}. It is a finding if no such bucket was empty before. If a few were, it is one where the counts
    are never low, as chance does not empty those. If many were, the silence must be longer than any before.
    `reported` are the first buckets of earlier silences that were findings, and so are not usual. -#}
{% macro silence(calendar, counts, number, sensitivity="normal", reported=[]) %}
    {% set c, before = dq.monitor_constants(), counts | select("lt", number) | sort | list %}
    {% if not before %}
        {{ return(none) }}
    {% endif %}
    {% set last = before[-1] %}
    {% set filled, end = before | select("ge", last - calendar.window) | list, [number, last + calendar.window] | min %}
    {% set excused = dq.excused_buckets(calendar, range(filled[0], end + 1)) %}
    {% set season = dq.season_of(calendar, last - filled[0]) %}
    {% set usual = dq.usual_counts(counts, filled, season, excused, [calendar.seasons[0], 3] | max) %}
    {% set gaps, ratios = [], [] %}
    {% for start, stop in zip(filled, filled[1:] + [end + 1]) %}
        {% set expected = usual.get(start % season) %}
        {% do ratios.append(counts[start] / expected) if expected and start not in excused else none %}
        {% set gap = {"last": last, "since": none, "missed": 0} %}
        {% for empty in range(start + 1, stop) if empty not in excused and usual.get(empty % season) %}
            {% do gap.update(since=gap.since or empty, missed=gap.missed + usual[empty % season]) %}
        {% endfor %}
        {% do gaps.append(gap) if loop.last or (gap.missed and gap.since not in reported) else none %}
    {% endfor %}
    {% set now, earlier = gaps[-1], gaps[:-1] | map(attribute="missed") | list %}
    {% set low = (ratios | sort | list)[(ratios | length) // 10] if ratios else 0 %}
    {% set is_many = now.missed >= c.sensitivities[sensitivity].missed_rows %}
    {% set is_rare = earlier | length <= 0.1 * filled | length %}
    {% set is_unusual = (filled | length >= c.fewest_points and (not earlier or (is_rare and low >= 0.9)))
        or (is_many and ((is_rare and low >= 1 / 3) or now.missed > 1.5 * (earlier + [0]) | max)) %}
    {{ return(now if now.missed and is_unusual else none) }}
{% endmacro %}

{#- {slot: the rows that a bucket usually has}, where buckets that are alike share a slot. A gap of `outage` buckets or
    more tells nothing of that. -#}
{% macro usual_counts(counts, filled, season, excused, outage) %}
    {% set alike, usual = {}, {} %}
    {% for start, stop in zip(filled, filled[1:] + [filled[-1] + 1]) %}
        {% for number in range(start, stop if stop - start <= outage else start + 1) if number not in excused %}
            {% do alike.setdefault(number % season, []).append(counts.get(number, 0)) %}
        {% endfor %}
    {% endfor %}
    {% for slot, own in alike.items() %}
        {% do usual.update({slot: dq.median(own)}) %}
    {% endfor %}
    {{ return(usual) }}
{% endmacro %}

{#- An empty bucket's signal. A table that has never been seen with rows has one unless the rule has `allow_empty`. A
    silence that was accepted has one again when it has doubled. -#}
{% macro silence_signal(rule, buckets, counts, number, known) %}
    {% set calendar, key = rule.calendar, dq.signal_key(none, "freshness") %}
    {% set before, reported = counts | select("lt", number) | list, known.flagged.get(key, {}) %}
    {% set bare = {"last": before | max if before else none, "since": number, "missed": 0} %}
    {% if not before %}
        {% set silence = none if rule.parameters.get("allow_empty") else bare %}
    {% elif calendar.field %}
        {% set silence = dq.silence(calendar, counts, number, rule.parameters.sensitivity, reported)
            or (bare if bare.last < number - calendar.window else none) %}
    {% else %}
        {% set silence = none if dq.is_often_empty(calendar, buckets, number, reported) else bare %}
    {% endif %}
    {% for at, accepted in (known.accepted.get(key, []) if silence else [])
            if accepted.silence.last == silence.last and silence.missed <= 2 * accepted.silence.missed %}
        {{ return([]) }}
    {% endfor %}
    {% set open = known.incidents | selectattr("signals.0.key", "eq", key) | list %}
    {% set late = (open[0].opening.seen if open else []) | map("first") | select("in", counts) | list %}
    {{ return(
        [dq.table_signal(rule, none, "freshness", {
            "value": 0, "since": silence.since, "silence": silence, "settled": late | max if late else none,
        })]
        if silence else []
    ) }}
{% endmacro %}

{#- Whether a table without a time field has been empty in a recent run that was no finding, as a queue is. Runs before
    its first rows count only if it has never had many. -#}
{% macro is_often_empty(calendar, buckets, number, reported) %}
    {% set sizes = [] %}
    {% for run in dq.last_items(buckets | select("lt", number) | sort | list, calendar.window) %}
        {% set spans = reported.items() | selectattr(0, "le", run) | selectattr(1, "ge", run) | list %}
        {% do sizes.append(buckets[run][""].rows) if not spans else none %}
    {% endfor %}
    {% for earlier, later in zip(sizes, sizes[1:]) if earlier and not later %}
        {{ return(true) }}
    {% endfor %}
    {{ return(0 in sizes and sizes | max < dq.monitor_constants().rows_for_never) }}
{% endmacro %}

{% macro show_silence(calendar, number, silence) %}
    {% if silence.last is none %}
        {{ return(
            "no row has its " ~ calendar.field.name ~ " in the " ~ dq.show_count(calendar.window + 1, calendar.size)
            ~ " that end " ~ dq.show_bucket(calendar, number) ~ dq.advice_on_ended_data()
        ) }}
    {% endif %}
    {{ return(
        "the table has no rows " ~ dq.show_bucket(calendar, number) ~ (
            "; its data ended " ~ dq.show_bucket(calendar, silence.last) ~ dq.advice_on_ended_data()
            if number - silence.last > calendar.window
            else "; its last ones came " ~ dq.show_bucket(calendar, silence.last) ~ ", and it usually has about "
                ~ [silence.missed | round | int, 1] | max ~ " more by now"
        )
    ) }}
{% endmacro %}

{% macro advice_on_ended_data() %}
    {{ return("; to check an earlier time, set --as-of or dq_as_of") }}
{% endmacro %}
