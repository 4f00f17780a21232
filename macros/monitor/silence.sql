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

{% macro show_silence(calendar, number, silence, rows="the table") %}
    {% if silence.last is none %}
        {{ return(
            "no row has its " ~ calendar.field.name ~ " in the " ~ dq.show_count(calendar.window + 1, calendar.size)
            ~ " that end " ~ dq.show_bucket(calendar, number) ~ dq.advice_on_ended_data()
        ) }}
    {% endif %}
    {{ return(
        rows ~ " has no rows " ~ dq.show_bucket(calendar, number) ~ (
            "; its data has ended " ~ dq.show_bucket(calendar, silence.last) ~ dq.advice_on_ended_data()
            if number - silence.last > calendar.window
            else "; its last are " ~ dq.show_bucket(calendar, silence.last) ~ ", and it usually has about "
                ~ [silence.missed | round | int, 1] | max ~ " more by now"
        )
    ) }}
{% endmacro %}

{% macro advice_on_ended_data() %}
    {{ return("; to judge an earlier time, set --as-of or dq_as_of") }}
{% endmacro %}
