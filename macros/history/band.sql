{#- What earlier points, grouped by weekday, lead one to expect now, as (centre, spread).
    Each point is carried forward along the trend, and the centre is the median of those on this weekday. The spread
    stands in for a standard deviation: it comes from how far each point lies from the median of the others on its
    weekday, over all weekdays or over this one, whichever is wider. Outliers move neither. -#}
{% macro expected_band(groups, weekday, now) %}
    {#- Runs that span less than three days are spaced by their order, as their times are accidents. -#}
    {% set by_time = now - groups.values() | map("first") | map(attribute="at") | min >= 3 * 86400 %}
    {% set series = {} %}
    {% for day, points in groups.items() %}
        {% for point in points %}
            {% do series.setdefault(day, []).append((
                (now - point.at) / 86400 if by_time else point.runs_ago, point.value,
            )) %}
        {% endfor %}
    {% endfor %}
    {% set slope = dq.trend(series.values()) %}
    {% set carried, misses = {}, {} %}
    {% for day, points in series.items() %}
        {% for age, value in points %}
            {% do carried.setdefault(day, []).append(value + slope * age) %}
        {% endfor %}
        {% set values = carried[day] | sort %}
        {% for value in values if values | length > 1 %}
            {% do misses.setdefault(day, []).append(
                (value - dq.median(values[:loop.index0] + values[loop.index:])) | abs
            ) %}
        {% endfor %}
    {% endfor %}
    {% set spreads = [] %}
    {% for sizes in (misses.values() | sum(start=[]) | sort, misses[weekday] | sort) %}
        {#- For a normal distribution, half of the misses are within 0.6745 deviations and four fifths within
            1.2816. -#}
        {% do spreads.extend([dq.median(sizes) / 0.6745, sizes[(0.8 * (sizes | length - 1)) | int] / 1.2816]) %}
    {% endfor %}
    {{ return((dq.median(carried[weekday]), spreads | max)) }}
{% endmacro %}

{#- The median slope between points of one weekday (Theil and Sen), or 0 unless most of those slopes agree in sign
    and the Mann-Kendall test finds that more than chance. -#}
{% macro trend(series) %}
    {% set slopes, variances = [], [] %}
    {% for points in series %}
        {% for older in points %}
            {% for newer in points[loop.index:] if older[0] != newer[0] %}
                {% do slopes.append((newer[1] - older[1]) / (older[0] - newer[0])) %}
            {% endfor %}
        {% endfor %}
        {% set size = points | length %}
        {% do variances.append(size * (size - 1) * (2 * size + 5) / 18) %}
    {% endfor %}
    {% set lead = (slopes | select("gt", 0) | list | length - slopes | select("lt", 0) | list | length) | abs %}
    {{ return(
        dq.median(slopes) if slopes and lead >= 0.6 * slopes | length and lead >= 2.3 * (variances | sum) ** 0.5 else 0
    ) }}
{% endmacro %}

{% macro median(values) %}
    {% set ordered = values | sort %}
    {{ return((ordered[(ordered | length - 1) // 2] + ordered[(ordered | length) // 2]) / 2) }}
{% endmacro %}
