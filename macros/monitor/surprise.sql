{#- How surprising the last point of a series is. A series is [(position, value, noise, ...)], oldest first, where
    `noise` is how far chance alone would move that value. Nothing here knows of tables.

    Each point is forecast from those before it, and its miss is counted in its own noise. The last miss is then
    counted in the usual ones. So a series that is often far off, as when rows come in clusters, must be much further
    off, and one that is always exact need not be far off at all. -#}

{% macro ln(x) %}
    {{ return((x ** 0.00001 - x ** -0.00001) * 50000) }}
{% endmacro %}

{% macro exp(x) %}
    {{ return(2.718281828459045 ** x) }}
{% endmacro %}

{#- A share on a scale from -1 to 1, on which chance moves all shares about equally. -#}
{% macro share_on_scale(share) %}
    {{ return(share ** 0.5 - (1 - share) ** 0.5) }}
{% endmacro %}

{% macro share_from_scale(value) %}
    {% set within = [[value, -1] | max, 1] | min %}
    {{ return((1 + within * (2 - within * within) ** 0.5) / 2) }}
{% endmacro %}

{#- The series of a share, from [(position, the rows that count, of how many)]. Each point keeps those two numbers. -#}
{% macro share_series(counts) %}
    {% set noise, series = dq.monitor_constants().share_noise, [] %}
    {% for position, count, rows in counts %}
        {% do series.append((position, dq.share_on_scale(count / rows), noise / rows ** 0.5, count, rows)) %}
    {% endfor %}
    {{ return(series) }}
{% endmacro %}

{#- For each point from the place `first` on, which is at least 1, the median of the earlier ones that are alike, moved
    by as much as the last points lay off theirs. So it follows a trend, and one odd point moves nothing. -#}
{% macro seasonal_forecasts(series, season, first) %}
    {% set c, values = dq.monitor_constants(), series | map(attribute=1) | list %}
    {% set alike, offsets, expected = {}, [], [] %}
    {% for point in series %}
        {% set peers = alike.setdefault(point[0] % season, []) %}
        {% if loop.index0 and loop.index0 >= first - c.trend_points %}
            {% set base = dq.median(
                peers[[peers | length - c.alike_points, 0] | max:] or values[[loop.index0 - 7, 0] | max:loop.index0]
            ) %}
            {% if loop.index0 >= first %}
                {% do expected.append(
                    base + dq.median(offsets[[offsets | length - c.trend_points, 0] | max:])
                    if peers and offsets | length >= 3 else base
                ) %}
            {% endif %}
            {% do offsets.append(point[1] - base) if peers else none %}
        {% endif %}
        {% do peers.append(point[1]) %}
    {% endfor %}
    {{ return(expected) }}
{% endmacro %}

{% macro plain_forecasts(series, first) %}
    {% set count, values, expected = dq.monitor_constants().plain_points, series | map(attribute=1) | list, [] %}
    {% for place in range(first, values | length) %}
        {% do expected.append(dq.median(values[[place - count, 0] | max:place])) %}
    {% endfor %}
    {{ return(expected) }}
{% endmacro %}

{#- What stands in for the standard deviation of misses of these sizes, and is at least `least`. It passes over one odd
    miss in twenty, allows for a long tail, and is wider where there are few misses to go by. -#}
{% macro usual_miss(sizes, least) %}
    {% set c, ordered = dq.monitor_constants(), sizes | sort | list %}
    {% set middle = [dq.median(ordered) / c.half_within, least] | max %}
    {% set tail = ordered[(c.tail * (ordered | length - 1)) | int] / c.tail_within %}
    {% set usual = tail * ([tail / middle, c.long_tail] | min) if tail > middle else middle %}
    {{ return(usual * (1 + 3 / ordered | length)) }}
{% endmacro %}

{#- {value, expected, score, evidence, since, misses, season} for the last point, by whichever forecast has served the
    earlier points better. `evidence` is the miss against chance alone, which tells a cause from its echoes in other
    columns. `since` is the first of the points at the end that are all off in the same way. `misses` are the sizes of
    the earlier ones, and `season` is 1 if the plain forecast won. -#}
{% macro surprise(series, season, least_miss) %}
    {#- The first season has nothing alike to be forecast from, so it counts only while there is little else. -#}
    {% set first, tried = season if series | length > season + 8 else 1, [] %}
    {% for own, forecasts in (
        (season, dq.seasonal_forecasts(series, season, first)), (1, dq.plain_forecasts(series, first)),
    ) %}
        {% set misses = [] %}
        {% for point, expected in zip(series[first:-1], forecasts) %}
            {% do misses.append((point[1] - expected) | abs / point[2]) %}
        {% endfor %}
        {% set most = (misses | sort | list)[:(0.9 * misses | length) | int + 1] %}
        {% do tried.append([most | sum, loop.index, own, forecasts, misses]) %}
    {% endfor %}
    {% set own, forecasts, misses = (tried | min)[2:] %}
    {% set last = series[-1] %}
    {% set evidence = (last[1] - forecasts[-1]) | abs / last[2] %}
    {{ return({
        "value": last[1], "expected": forecasts[-1], "score": evidence / dq.usual_miss(misses, least_miss),
        "evidence": evidence, "since": dq.start_of_change(series[first:], forecasts), "misses": misses, "season": own,
    }) }}
{% endmacro %}

{#- The first position from which every point is off its forecast by much of what the last one is. -#}
{% macro start_of_change(series, forecasts) %}
    {% set change, lasting = series[-1][1] - forecasts[-1], dq.monitor_constants().lasting %}
    {% for place in range(series | length - 1) | reverse
            if not change or (series[place][1] - forecasts[place]) / change < lasting %}
        {{ return(series[place + 1][0]) }}
    {% endfor %}
    {{ return(series[0][0]) }}
{% endmacro %}

{#- A forecast follows a slow drift, and takes a lasting change for usual after some days. This sets the last three
    points against the first half of the series instead, if that held steady: its points lie no further from their
    middle than from one another. Gives `surprise`'s first five keys and `wobble`, how far those points lay off, or else
    none. -#}
{% macro departure(series, season, least_miss) %}
    {% set early, alike, centres = series[:(series | length) // 2], {}, {} %}
    {% if early | length < 7 %}
        {{ return(none) }}
    {% endif %}
    {% set season = season if early | length >= 3 * season else 1 %}
    {% for point in early %}
        {% do alike.setdefault(point[0] % season, []).append(point[1]) %}
    {% endfor %}
    {% for slot, values in alike.items() %}
        {% do centres.update({slot: dq.median(values)}) %}
    {% endfor %}
    {% set expected, offsets, sizes, steps = [], [], [], [] %}
    {% for point in series %}
        {% do expected.append(centres.get(point[0] % season, point[1])) %}
        {% do offsets.append(point[1] - expected[-1]) %}
    {% endfor %}
    {% for point in early %}
        {% do sizes.append(offsets[loop.index0] | abs / point[2]) %}
        {% do steps.append((offsets[loop.index0] - offsets[loop.index0 - 1]) | abs) if not loop.first else none %}
    {% endfor %}
    {% if offsets[:early | length] | map("abs") | sum / early | length > steps | sum / steps | length + 0.000001 %}
        {{ return(none) }}
    {% endif %}
    {#- A point is one of the few from which its own centre was taken, so it seems nearer to that than a new one. -#}
    {% set usual, scores = dq.usual_miss(sizes, least_miss) * (1.5 if season > 1 else 1), [] %}
    {% for point, offset in zip(dq.last_items(series, 3), dq.last_items(offsets, 3)) %}
        {% do scores.append(offset | abs / point[2] / usual if offset * offsets[-1] > 0 else 0) %}
    {% endfor %}
    {{ return({
        "value": series[-1][1], "expected": expected[-1], "score": scores | min,
        "evidence": offsets[-1] | abs / series[-1][2], "since": dq.start_of_change(series, expected),
        "wobble": usual * dq.median(early | map(attribute=2) | list),
    }) }}
{% endmacro %}
