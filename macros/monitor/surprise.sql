{#- How surprising the last point of a series is. A series is [(position, value, rows)], oldest first.

    Each point is forecast from those before it alone, and its miss is measured against what chance would do to a bucket
    of its size. The last miss then counts in units of the earlier ones, so a series that is often far off must be much
    further off. -#}

{% macro ln(x) %}
    {{ return((x ** 0.00001 - x ** -0.00001) * 50000) }}
{% endmacro %}

{#- For each point from the place `first` on, what the points before it lead one to expect; none for the very first.
    That is the median of the last four that are alike, such as Mondays, moved by as much as the last seven points lay
    off theirs. So it follows a trend, and one odd point moves nothing. `by_ratio` moves it by a factor, for counts that
    grow. -#}
{% macro forecasts(series, season, first, by_ratio=false) %}
    {% set values, alike, bases, offsets, expected = series | map(attribute=1) | list, {}, [], [], [] %}
    {% for position, value, rows in series %}
        {% set peers = alike.setdefault(position % season, []) %}
        {% if loop.index0 >= first - 7 %}
            {% set earlier = dq.last_items(peers, 4) or values[[loop.index0 - 7, 0] | max:loop.index0] %}
            {% set base = dq.median(earlier) if earlier else none %}
            {% if loop.index0 >= first %}
                {% set offset = dq.median(dq.last_items(offsets, 7)) if peers and offsets | length >= 3
                    else 1 if by_ratio else 0 %}
                {% do expected.append(none if base is none else base * offset if by_ratio else base + offset) %}
            {% endif %}
            {% if peers and (base >= 5 or not by_ratio) %}
                {% do offsets.append(value / base if by_ratio else value - base) %}
            {% endif %}
        {% endif %}
        {% do peers.append(value) %}
    {% endfor %}
    {{ return(expected) }}
{% endmacro %}

{#- How many standard deviations of chance lie between a count and what was expected: the signed root of its
    deviance. -#}
{% macro count_miss(count, expected, rows=none) %}
    {% set deviance = (count * dq.ln(count / expected) if count else 0) + (expected - count if rows is none
        else (rows - count) * dq.ln((rows - count) / (rows - expected)) if rows > count else 0) %}
    {{ return((2 * ([deviance, 0] | max)) ** 0.5 * (1 if count > expected else -1)) }}
{% endmacro %}

{#- The miss of one point. `kind` is {name: count, share or mean; least: the least share that can be expected;
    deviation: of one row}. -#}
{% macro point_miss(kind, point, expected) %}
    {% set position, value, rows = point %}
    {% if kind.name == "count" %}
        {{ return(dq.count_miss(value, [expected, 1] | max)) }}
    {% elif kind.name == "share" %}
        {{ return(dq.count_miss(
            (value * rows) | round, rows * ([[expected, kind.least] | max, 1 - kind.least_rest] | min), rows,
        )) }}
    {% endif %}
    {{ return((value - expected) * rows ** 0.5 / kind.deviation) }}
{% endmacro %}

{#- {score, evidence, value, expected} for the last point, or none if its score is below `least_score`. `evidence` is
    the miss against chance alone, which tells a cause from its echoes in other columns. -#}
{% macro surprise(series, kind, season, least_score) %}
    {% set by_ratio, last = kind.name == "count", series[-1] %}
    {% set expected = dq.forecasts(series, season, series | length - 1, by_ratio)[0] %}
    {% set miss = dq.point_miss(kind, last, expected) %}
    {% if miss | abs < least_score %}
        {{ return(none) }}
    {% endif %}
    {#- The first season has nothing alike to be forecast from, so it counts only while there is little else. -#}
    {% set first, misses = season if series | length > season + 7 else 1, [] %}
    {% for earlier in dq.forecasts(series[:-1], season, first, by_ratio) %}
        {% do misses.append(dq.point_miss(kind, series[first + loop.index0], earlier)) %}
    {% endfor %}
    {% set sizes = misses | map("abs") | sort | list %}
    {#- For a normal distribution, half of the misses are within 0.6745 deviations and nineteen in twenty within 1.96.
        The second passes over one incident in twenty buckets. Where it is the wider, the series has a long tail, which
        reaches further than what has been seen of it. Few misses tell little. -#}
    {% set middle, tail = [dq.median(sizes) / 0.6745, 1.1] | max, sizes[(0.95 * (sizes | length - 1)) | int] / 1.96 %}
    {% set usual = tail * ([tail / middle, 1.8] | min) if tail > middle else middle %}
    {#- What has been there every time, and is now wholly absent, is no outlier of that tail. -#}
    {% set usual = 1.1 if kind.name != "mean" and not last[1] and series[:-1] | map(attribute=1) | min > 0 else usual %}
    {% set score = miss | abs / usual / (1 + 3 / sizes | length) %}
    {{ return(
        {"score": score, "evidence": miss | abs, "value": last[1], "expected": expected}
        if score >= least_score else none
    ) }}
{% endmacro %}
