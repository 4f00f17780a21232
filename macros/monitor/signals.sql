{#- A signal is a metric of one bucket that is out of the ordinary. It has these keys, and more for its message:

        key             tells its series from the others
        field, metric   as in a result; `segment` is a category's hash
        value, expected   as a message shows them
        size            the change, in units of what matters
        score, evidence, since   as `surprise` gives them
        point, change   its value on its series' own scale, and how far that is from the forecast; `noise` is its own
        is_own_fault    true if no change in the mix of rows could bring it about
        holds           true if it lasts for as long as much of its change does, though its score is less. A slight
                        signal in a series that wanders does not, and is learnt from
        anchor          if it has drifted, the level that it is held to, as a forecast would follow the drift
        settled         the last bucket of its open incident that has become ordinary since it was judged

    The macros that find signals share a `watch`: see `open_watch`. -#}

{#- What is known when the bucket `number` is judged.
      buckets       [(number, bucket)] for those with rows that are learnt from, and last the judged one
      counts        {number: its rows}, also of buckets that are not learnt from
      season        how many buckets lie between two that are alike
      score         what a column's signal takes; `sensitivity` scales that, and the changes that matter
      flagged       {key: {since: until}}: the buckets in which a series had a signal, which it does not learn from
      open          {key: the signal that leads an open incident}
      accepted      {key: [(bucket, the signal that was accepted there)]}
      unjudged      the keys of open signals of which this bucket tells nothing -#}
{% macro open_watch(rule, buckets, counts, number, known) %}
    {% set c, calendar, open = dq.monitor_constants(), rule.calendar, {} %}
    {% for incident in known.incidents %}
        {% do open.update({incident.signals[0].key: dict(incident.signals[0], **incident.opening)}) %}
    {% endfor %}
    {% set for_columns = c.score_for_more_columns * dq.ln([rule.watched | length / c.usual_columns, 1] | max) %}
    {% set watch = {
        "calendar": calendar, "number": number, "buckets": buckets, "counts": counts,
        "season": dq.season_of(calendar, number - buckets[0][0]),
        "sensitivity": c.sensitivities[rule.parameters.sensitivity],
        "flagged": known.flagged, "open": open, "accepted": known.accepted, "unjudged": [],
    } %}
    {{ return(dict(watch, score=dq.needed_score(watch, c.column_score + for_columns))) }}
{% endmacro %}

{#- One of the constants' scores, as this size of bucket and this sensitivity have it. -#}
{% macro needed_score(watch, score) %}
    {% set for_hours = dq.monitor_constants().score_for_hours if watch.calendar.size == "hour" else 0 %}
    {{ return((score + for_hours) * watch.sensitivity.score) }}
{% endmacro %}

{% macro signal_key(field, metric, segment=none) %}
    {{ return((field or "") ~ "|" ~ metric ~ "|" ~ (segment or "")) }}
{% endmacro %}

{#- Whether the last of a series' values is so near to the earlier and to the latest ones that it needs no closer
    look. Most are. -#}
{% macro is_as_before(watch, key, values, matters) %}
    {% set near = matters * watch.sensitivity.change * dq.monitor_constants().slight %}
    {{ return(
        key not in watch.open
        and (values[-1] - values[[values | length - 1 - watch.season, 0] | max]) | abs < near
        and (values[-1] - dq.median(dq.last_items(values, 8)[:-1] or values)) | abs < near
        and (values[-1] - dq.median(values[:[(values | length) // 2, 1] | max])) | abs < near
    ) }}
{% endmacro %}

{#- What `surprise` gives for the judged bucket, or none if it has no point or too few before it. The earlier points
    that were flagged are left out. The others are added as `usual`, and all as `series`. -#}
{% macro weigh(watch, key, series, least_miss) %}
    {% if not series or series[-1][0] != watch.number %}
        {{ return(none) }}
    {% endif %}
    {% set c, open, kept = dq.monitor_constants(), watch.open.get(key), namespace(points=series[:-1]) %}
    {% for since, until in watch.flagged.get(key, {}).items() %}
        {% set kept.points = kept.points | selectattr(0, "lt", since) | list
            + kept.points | selectattr(0, "gt", until) | list %}
    {% endfor %}
    {% set usual = dq.last_items(kept.points, watch.calendar.window) %}
    {% if usual | length < c.fewest_points %}
        {% do watch.unjudged.append(key)
            if open and (series[-1][1] - open.point) * open.change > -c.lasting * open.change * open.change else none %}
        {{ return(none) }}
    {% endif %}
    {% set found = dq.surprise(usual + [series[-1]], watch.season, least_miss) %}
    {% if open and open.anchor is not none %}
        {% set part = ((found.value - open.anchor) / open.change) | abs %}
        {% do found.update(expected=open.anchor, score=open.score * part) %}
    {% endif %}
    {{ return(dict(
        found, key=key, usual=usual, series=series, least_miss=least_miss, anchor=open.anchor if open else none,
    )) }}
{% endmacro %}

{#- `found`, by its `departure` if that is high enough for a signal; else none. -#}
{% macro drifted(watch, found) %}
    {% set moved = dq.departure(found.usual + [found.series[-1]], found.season, found.least_miss) %}
    {{ return(
        dict(dict(found, **moved), anchor=moved.expected if found.season == 1 else none)
        if moved and moved.score >= watch.score and found.key not in watch.open else none
    ) }}
{% endmacro %}

{#- Whether a change of this size and score is worth an alarm. -#}
{% macro is_alarming(watch, found, size, least_score=none) %}
    {% set needed = watch.sensitivity.change %}
    {{ return(
        found.score >= (least_score or watch.score)
        and (size >= needed or (size >= needed * dq.monitor_constants().slight and found.score >= 2 * watch.score))
    ) }}
{% endmacro %}

{#- [the signal] if it is alarming, or if it leads an open incident that still lasts; else []. `found` is as `weigh`
    gives it. `told` has its field, metric, value, expected and size, and whatever else its message needs. -#}
{% macro signal_if(is_alarming, watch, found, told) %}
    {% set lasting, open = dq.monitor_constants().lasting, watch.open.get(found.key) %}
    {% set change = found.value - found.expected %}
    {% set lasts = open and open.holds and change * open.change >= lasting * open.change * open.change
        and found.score >= lasting * ([open.score, watch.score] | min) %}
    {% if not (is_alarming or lasts) %}
        {% do watch.unjudged.append(found.key) if open and dq.is_too_small_to_end(watch, found, open) else none %}
        {{ return([]) }}
    {% endif %}
    {% for number, accepted in watch.accepted.get(found.key, []) if dq.is_as_accepted(found, told, number, accepted) %}
        {{ return([]) }}
    {% endfor %}
    {% set wanders = found.usual | length >= 14
        and dq.departure(found.usual + [found.series[-1]], found.season, found.least_miss) is none %}
    {{ return([dict(
        {
            "key": found.key, "segment": none, "is_own_fault": false, "score": found.score, "evidence": found.evidence,
            "since": found.since, "point": found.value, "change": change, "noise": found.series[-1][2],
            "anchor": found.anchor,
            "holds": true if lasts or not wanders or told.get("is_own_fault") or found.score >= 2 * watch.score
                else false,
            "settled": dq.last_settled(found.series, open) if open else none,
        },
        **told
    )]) }}
{% endmacro %}

{#- Whether a bucket has so many fewer rows than the first of an incident, as a weekend may, that it would not show
    the change. That holds for a season at most. -#}
{% macro is_too_small_to_end(watch, found, open) %}
    {% set ratio = found.series[-1][2] / open.noise %}
    {{ return(
        ratio >= 1.5 and open.score / ratio < watch.score and watch.number - open.seen[-1][0] <= [watch.season, 3] | max
    ) }}
{% endmacro %}

{#- Whether a change is the one that was accepted in the bucket `number`: it has lasted since, and has gone no further
    than chance would take it, or than matters. -#}
{% macro is_as_accepted(found, told, number, accepted) %}
    {% set lasting, size = dq.monitor_constants().lasting, accepted.change %}
    {% set middle = dq.median(found.series | selectattr(0, "ge", number) | map(attribute=1) | list) %}
    {% set margin = [[1 / ([accepted.size, 1] | max), 4 / ([accepted.score, 1] | max)] | max, lasting] | min %}
    {{ return(
        (found.value - found.expected) * size > 0
        and (middle - accepted.point) * size > -lasting * size * size
        and (found.value - accepted.point) * size <= margin * size * size
        and not dq.has_taken_all_rows(told, accepted)
    ) }}
{% endmacro %}

{#- Whether a share has come to be all of the rows, as when a column has lost its last values. -#}
{% macro has_taken_all_rows(signal, before) %}
    {{ return(
        signal.metric.endswith("_share") and signal.value == 1 and before.value < 1
        and signal.rows >= dq.monitor_constants().rows_for_never
    ) }}
{% endmacro %}

{#- `open.seen` is [(bucket, its point when it was judged)]. A bucket that has since lost much of the change had rows
    that were late, or that were still changing. -#}
{% macro last_settled(series, open) %}
    {% set lasting, now = dq.monitor_constants().lasting, {} %}
    {% for point in dq.last_items(series, 20) %}
        {% do now.update({point[0]: point[1]}) %}
    {% endfor %}
    {% for number, point in open.seen | reverse
            if (now.get(number, point) - point) * open.change < -lasting * open.change * open.change %}
        {{ return(number) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}

{#- A table that grows in steps changes its mix with each, so then only what is a fault in itself counts. -#}
{% macro find_signals(rule, watch) %}
    {% set signals, fields, newest = [], [], watch.buckets[-1][1] %}
    {% for column in rule.watched if column.name in newest %}
        {% do signals.extend(dq.null_signal(watch, column.name)) %}
        {% if not (newest[column.name].present and dq.follows_the_calendar(watch, column.name)) %}
            {% do fields.append(column.name) %}
            {% do signals.extend(dq.column_signals(watch, column.name)) %}
        {% endif %}
    {% endfor %}
    {% do signals.extend(dq.swap_signals(watch, fields)) %}
    {% set has_grown = watch.calendar.get("grows_in_steps") and newest[""].rows > 1.1 * watch.buckets[0][1][""].rows %}
    {{ return(dq.row_signals(rule, watch) + (signals | selectattr("is_own_fault") | list if has_grown else signals)) }}
{% endmacro %}
