{#- The metrics of the newest bucket that are out of the ordinary. Each is a signal: `surprise`'s keys, with `field`,
    `metric` and, for a category, `segment`. -#}

{#- {score, scale}. Each of a table's metrics is a chance for a false alarm, so the score that it takes grows with their
    number. A change that is slight by `scale` takes twice that score. -#}
{% macro alarm_limits(sensitivity, newest) %}
    {% set chance, scale = {"low": (0.0001, 2), "normal": (0.005, 1), "high": (0.05, 0.4)}[sensitivity] %}
    {% set metrics = namespace(count=1) %}
    {% for own in newest.values() %}
        {% set metrics.count = metrics.count + own | length + own.get("categories", {}) | length %}
    {% endfor %}
    {{ return({"score": (2 * dq.ln(metrics.count / chance)) ** 0.5 - 0.5, "scale": scale}) }}
{% endmacro %}

{#- [the signal] if it is worth an alarm. `size` is the change in units of what matters: a third of that never does. -#}
{% macro if_it_matters(found, size, limits, field, metric, segment=none) %}
    {% set matters = size >= limits.scale or (size >= limits.scale / 3 and found.score >= 2 * limits.score) %}
    {{ return([dict(found, field=field, metric=metric, segment=segment, size=size)] if matters else []) }}
{% endmacro %}

{% macro find_signals(rule, buckets) %}
    {% set season, newest = dq.season_of(rule, buckets), buckets[-1][1] %}
    {% set limits, points, signals, volumes = dq.alarm_limits(rule.parameters.sensitivity, newest), [], [], [] %}
    {% for number, bucket in buckets %}
        {% do volumes.append((number, bucket[""].rows, none)) %}
    {% endfor %}
    {#- The volume is one metric, and is the likeliest to matter, so it has a budget of its own. -#}
    {% set own_limits = dict(limits, score=dq.alarm_limits(rule.parameters.sensitivity, {}).score + 0.7) %}
    {% set found = dq.surprise(volumes, {"name": "count"}, season, own_limits.score) %}
    {% if found %}
        {% set size = dq.ln((found.value + 0.5) / (found.expected + 0.5)) | abs / 0.35 %}
        {% do signals.extend(dq.if_it_matters(found, size, dict(limits, score=limits.score * 1.2), none, "volume")) %}
    {% endif %}
    {% for column in rule.watched if column.name in newest %}
        {% set past = [] %}
        {% for number, bucket in buckets if column.name in bucket %}
            {% do past.append((number, bucket[column.name], bucket[""].rows)) %}
        {% endfor %}
        {% do signals.extend(dq.column_signals(column, past, season, limits))
            if past | length > dq.fewest_buckets(rule) else none %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}

{% macro fewest_buckets(rule) %}
    {{ return({7: 7, 168: 48}.get(rule.calendar.season, 5)) }}
{% endmacro %}

{#- `past` is [(the bucket's number, the column's metrics, the bucket's rows)]. -#}
{% macro column_signals(column, past, season, limits) %}
    {% set signals, counts = [], [] %}
    {% for number, metrics, rows in past %}
        {% do counts.append((number, rows - metrics.present, rows)) %}
    {% endfor %}
    {% do signals.extend(dq.share_signal(counts, season, limits, column.name, "null_share")) %}
    {% set filled, now = past | selectattr("1.present") | list, past[-1][1] %}
    {% if not now.present or filled | length < 5 %}
        {{ return(signals) }}
    {% endif %}
    {% for metric in ("zero", "negative", "not_finite", "empty", "padded", "lower_case", "upper_case", "digits")
            if metric in now %}
        {% set counts = [] %}
        {% for number, metrics, rows in filled if metric in metrics %}
            {% do counts.append((number, metrics[metric], metrics.present)) %}
        {% endfor %}
        {% do signals.extend(dq.share_signal(counts, season, limits, column.name, metric ~ "_share"))
            if counts | length > 4 else none %}
    {% endfor %}
    {% for metric, spread in (("level", "spread"), ("length", "length_spread")) if now.get(metric) is number %}
        {% do signals.extend(dq.mean_signals(filled, metric, spread, season, limits, column.name)) %}
    {% endfor %}
    {{ return(signals + dq.category_signals(filled, season, limits, column.name)) }}
{% endmacro %}

{#- `counts` is [(number, the rows that count, of how many)]. A share that matters is 5 points off, or 1 if it was
    always the same. -#}
{% macro share_signal(counts, season, limits, field, metric) %}
    {% set found = dq.share_surprise(counts, season, limits.score) %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set is_constant = found.overall < 0.001 or found.overall > 0.999 %}
    {{ return(dq.if_it_matters(
        found, (found.value - found.expected) | abs / (0.01 if is_constant else 0.05), limits, field, metric,
    )) }}
{% endmacro %}

{% macro share_surprise(counts, season, least_score) %}
    {% set count, rows, earlier = counts[-1][1], counts[-1][2], counts[:-1] %}
    {% set all_counted, all_rows = earlier | map(attribute=1) | sum, earlier | map(attribute=2) | sum %}
    {% set overall = (all_counted + 0.5) / (all_rows + 1) %}
    {#- Most shares are what they have been on the whole, and need no closer look. -#}
    {% if dq.count_miss(count, overall * rows, rows) | abs < least_score %}
        {{ return(none) }}
    {% endif %}
    {% set series = [] %}
    {% for number, count, rows in counts %}
        {% do series.append((number, count / rows, rows)) %}
    {% endfor %}
    {#- The median of a rare thing is 0, which would make each one a surprise. -#}
    {% set kind = {"name": "share", "least": [overall, 2 / rows] | min, "least_rest": [1 - overall, 2 / rows] | min} %}
    {% set kind = dict(kind, least=[kind.least, 0.5] | min, least_rest=[kind.least_rest, 0.5] | min) %}
    {% set found = dq.surprise(series, kind, season, least_score) %}
    {{ return(
        dict(found, expected=[[found.expected, 0] | max, 1] | min, overall=all_counted / all_rows, rows=rows)
        if found else none
    ) }}
{% endmacro %}

{#- A mean that matters has moved by half the spread of its rows and by a tenth of itself, which for a logarithm is 0.1.
    A spread that matters has doubled or halved. -#}
{% macro mean_signals(filled, metric, spread, season, limits, field) %}
    {% set means, spreads, signals = [], [], [] %}
    {% for number, metrics, rows in filled if metrics.get(metric) is number %}
        {% do means.append((number, metrics[metric], metrics.present)) %}
        {% do spreads.append((number, metrics[spread], metrics.present)) if metrics[spread] is number else none %}
    {% endfor %}
    {% set rises = namespace(count=0) %}
    {% for point in means[1:-1] %}
        {% set rises.count = rises.count + (1 if point[1] > means[loop.index0][1] else 0) %}
    {% endfor %}
    {#- What has risen with every bucket and rises again is a serial number or a running total, which may leap. -#}
    {% if means | length < 5
            or (
                metric == "level" and means | length > 7 and rises.count == means | length - 2
                and means[-1][1] > means[-2][1] and filled[-2][1][spread] is number
                and filled[-2][1][spread] < means[-2][1] - means[-3][1]
            ) %}
        {{ return([]) }}
    {% endif %}
    {% set deviation = [dq.median(spreads[:-1] | map(attribute=1) | list or [0]), 0.001] | max %}
    {% set found = dq.surprise(means, {"name": "mean", "deviation": deviation}, season, limits.score) %}
    {% if found %}
        {% set matters = [deviation * 0.5, 0.1 if metric == "level" else found.expected | abs / 10] | max %}
        {% if metric == "level" %}
            {% do found.update(
                deviation=deviation,
                mean=filled[-1][1].mean,
                usual_mean=dq.median(
                    dq.last_items(filled[:-1], 7) | map(attribute="1.mean") | select("number") | list or [0]
                ),
            ) %}
        {% endif %}
        {% do signals.extend(
            dq.if_it_matters(found, (found.value - found.expected) | abs / matters, limits, field, metric)
        ) %}
    {% endif %}
    {% if metric == "level" and spreads | length > 4 and spreads[-1][0] == means[-1][0] and spreads[-1][2] >= 20 %}
        {% set found = dq.surprise(spreads, {"name": "mean", "deviation": deviation}, season, limits.score) %}
        {% set size = dq.ln((found.value + 0.05) / ([found.expected, 0] | max + 0.05)) | abs / 0.69 if found else 0 %}
        {% do signals.extend(dq.if_it_matters(found, size, limits, field, "spread")) if found else none %}
    {% endif %}
    {{ return(signals) }}
{% endmacro %}

{#- A category matters if it is gone, if its share has about doubled or halved or is 15 points off, or if it is new and
    on one row in fifty. A column whose values keep coming and going, such as a month or a batch number, has no such
    signals. -#}
{% macro category_signals(filled, season, limits, field) %}
    {% set known = filled[:-1] | selectattr("1.categories", "defined") | list %}
    {% if known | length < 0.8 * (filled | length - 1) or known | length < 5 %}
        {{ return([]) }}
    {% endif %}
    {% set totals, turnovers = {}, [] %}
    {% for number, metrics, rows in known %}
        {% set fresh = namespace(rows=0) %}
        {% for value, count in metrics.categories.items() %}
            {% set fresh.rows = fresh.rows + (0 if value in totals else count) %}
            {% do totals.update({value: totals.get(value, 0) + count}) %}
        {% endfor %}
        {% do turnovers.append(fresh.rows / metrics.present) if loop.index > 3 and metrics.present >= 5 else none %}
    {% endfor %}
    {% set now, all_rows, signals = filled[-1], known | map(attribute="1.present") | sum, [] %}
    {% set has, rows = now[1].get("categories"), now[1].present %}
    {% if has is none or ([0] + turnovers) | max > 0.9 %}
        {{ return([]) }}
    {% endif %}
    {% for value in totals | list + has | reject("in", totals) | list %}
        {% set count, usual = has.get(value, 0), totals.get(value, 0) * rows / all_rows %}
        {% if (count - usual) | abs > 3 * (usual * (1 - usual / rows)) ** 0.5 + 2 %}
            {% set counts = [] %}
            {% for number, metrics, all in known + [now] %}
                {% do counts.append((number, metrics.categories.get(value, 0), metrics.present)) %}
            {% endfor %}
            {% set found = dq.share_surprise(counts, season, limits.score) %}
            {% if found %}
                {% set is_new, change = value not in totals, (found.value - found.expected) | abs %}
                {% set size = found.value / ([0.02, 3 * (([0] + turnovers) | max)] | max) if is_new else 3 if not count
                    else [dq.ln(found.value / ([found.expected, 0.001] | max)) | abs / 0.5, change / 0.15] | max %}
                {% set metric = "new_category" if is_new else "category_share" if count else "missing_category" %}
                {% do signals.extend(dq.if_it_matters(dict(found, count=count), size, limits, field, metric, value)) %}
            {% endif %}
        {% endif %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}
