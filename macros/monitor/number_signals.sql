{#- The signals of the size of a column's numbers. `filled` is [(bucket, the column's metrics)]. -#}

{% macro number_signals(watch, field, filled) %}
    {% set means = dq.mean_series(filled, "level", "spread") %}
    {% if dq.is_serial(means.series, filled) and dq.signal_key(field, "level") not in watch.open %}
        {{ return([]) }}
    {% endif %}
    {{ return(
        dq.level_signal(watch, field, filled, means) + dq.unit_signal(watch, field, filled)
        + dq.spread_signal(watch, field, filled, means.deviation)
    ) }}
{% endmacro %}

{#- What has risen with every bucket, by more than its rows differ, is a serial number, which may leap. Its rows then
    stay as near to one another as they were, whereas another unit would move them apart. -#}
{% macro is_serial(series, filled) %}
    {% for earlier, later in zip(series, series[1:]) if later[1] <= earlier[1] %}
        {{ return(false) }}
    {% endfor %}
    {{ return(
        series | length > 7 and filled[-2][1].get("spread") is number
        and filled[-2][1].spread < series[-2][1] - series[-3][1]
        and (series[-1][1] - series[-2][1] < 2 or (filled[-1][1].spread or 0) <= filled[-2][1].spread / 4)
    ) }}
{% endmacro %}

{#- A level that matters has moved by about a quarter, and by half of what rows differ by. -#}
{% macro level_signal(watch, field, filled, means) %}
    {% set c, key = dq.monitor_constants(), dq.signal_key(field, "level") %}
    {% set matters = [means.deviation / 2, c.level_change] | max %}
    {% set found = dq.weigh(watch, key, means.series, 0.4)
        if not dq.is_as_before(watch, key, means.series | map(attribute=1) | list, matters) else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set moved = dq.drifted(watch, found) %}
    {% set drift = (moved.value - moved.expected) | abs if moved and moved.value * moved.expected > 0 else 0 %}
    {% set steady = c.steady_level if filled[-1][1].present >= 20 else c.steady_level / 2 %}
    {% set has_crept = drift >= [c.drift, matters] | max and moved.wobble <= steady %}
    {% set has_leapt = drift >= c.gross_drift and dq.has_another_unit(dq.told_by_means(field, filled, moved)) %}
    {% set found = moved if has_crept or has_leapt else found %}
    {% set change, told = (found.value - found.expected) | abs, dq.told_by_means(field, filled, found) %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, change / matters), watch, found,
        dict(
            told, size=change / matters, is_own_fault=change > 2 and dq.has_another_unit(told),
            bound=found.expected + 2.5 * means.deviation * (1 if found.value > found.expected else -1),
        ),
    )) }}
{% endmacro %}

{#- Whether the plain mean bears a leap of the level out. Another mix of small and large values moves it far less. -#}
{% macro has_another_unit(told) %}
    {% set sizes = [told.value or 0, told.expected or 0] | map("abs") | list %}
    {{ return(sizes | max >= 7 * sizes | min or told.value * told.expected < 0) }}
{% endmacro %}

{#- A message gives the plain mean, now and in the usual buckets whose level is nearest to the expected one. It gives
    none where that would be a row's value. -#}
{% macro told_by_means(field, filled, found) %}
    {% if dq.has_one_value(filled[-1][1]) or dq.has_one_value(filled[0][1]) %}
        {{ return({"field": field, "metric": "level", "value": none, "expected": none}) }}
    {% endif %}
    {% set ranked, means = [], dict(zip(filled | map("first") | list, filled | map(attribute="1.mean") | list)) %}
    {% for point in found.usual if means[point[0]] is number %}
        {% do ranked.append([(point[1] - found.expected) | abs, means[point[0]]]) %}
    {% endfor %}
    {{ return({
        "field": field, "metric": "level", "value": filled[-1][1].mean,
        "expected": dq.median((ranked | sort | list)[:7] | map("last") | list or [0]),
    }) }}
{% endmacro %}

{#- The level cannot show a change of unit in values that are far below 1, or mostly 0. Their magnitude can. A few
    values may be near 0 by chance, so it takes five to show that they have become smaller. -#}
{% macro unit_signal(watch, field, filled) %}
    {% set c, key, series = dq.monitor_constants(), dq.signal_key(field, "magnitude"), [] %}
    {% for number, own in filled if own.get("magnitude") is number %}
        {% do series.append((number, own.magnitude, own.present ** -0.5)) %}
    {% endfor %}
    {% set found = dq.weigh(watch, key, series, 0.1)
        if series | length > 10 and not dq.is_as_before(watch, key, series | map(attribute=1) | list, 2 * c.unit_change)
        else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set seen, now = found.usual | map(attribute=1) | sort | list, filled[-1][1] %}
    {% set change = found.value - dq.median(seen) %}
    {% set beyond = found.value - seen[-2] if change > 0
        else seen[1] - found.value if now.present - now.zero >= 5 else 0 %}
    {{ return(dq.signal_if(
        change | abs >= c.unit_change and beyond >= c.unit_margin * watch.sensitivity.change, watch, found,
        dict(dq.told_by_means(field, filled, found), size=change | abs / c.level_change, is_own_fault=true, bound=none),
    )) }}
{% endmacro %}

{#- A spread that matters has doubled or halved. Fewer than twenty rows say little of it. -#}
{% macro spread_signal(watch, field, filled, deviation) %}
    {% set c, key, series = dq.monitor_constants(), dq.signal_key(field, "spread"), [] %}
    {% for number, own in (filled if filled[-1][1].present >= 20 else []) if own.get("spread") is number %}
        {% do series.append((number, own.spread, deviation / own.present ** 0.5)) %}
    {% endfor %}
    {% set found = dq.weigh(watch, key, series, 1)
        if series and not dq.is_as_before(watch, key, series | map(attribute=1) | list, (deviation + 0.05) / 2)
        else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set size = dq.ln((found.value + 0.05) / ([found.expected, 0] | max + 0.05)) | abs / c.spread_change %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, size), watch, found,
        {"field": field, "metric": "spread", "value": found.value, "expected": found.expected, "size": size},
    )) }}
{% endmacro %}

{#- Two columns have been swapped if the one that always had the larger mean now has the smaller, by about as much.
    That shows even where each could have moved so far by itself, as a day's lowest and highest temperature. -#}
{% macro swap_signals(watch, fields) %}
    {% set means, signals = [], [] %}
    {% for name, now in watch.buckets[-1][1].items()
            if name in fields and now.get("mean") is number and watch.buckets | length > 10 %}
        {% set before = watch.buckets[-2][1].get(name, {}).get("mean") %}
        {% do means.append((name, now.mean, before)) if before is number else none %}
    {% endfor %}
    {% for one, now, before in means %}
        {% for other, other_now, other_before in means[loop.index:]
                if (now - other_now) * (before - other_before) < 0
                    or (watch.open and dq.signal_key(one, "swap", other) in watch.open) %}
            {% do signals.extend(dq.swap_signal(watch, one, other)) %}
        {% endfor %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}

{% macro swap_signal(watch, one, other) %}
    {% set key, series = dq.signal_key(one, "swap", other), [] %}
    {% for number, bucket in watch.buckets
            if bucket.get(one, {}).get("mean") is number and bucket.get(other, {}).get("mean") is number %}
        {% do series.append((number, bucket[one].mean - bucket[other].mean, 1, bucket[one].mean, bucket[other].mean)) %}
    {% endfor %}
    {% set gap = series[-1][1] %}
    {% set has_turned = not series[:-1] | selectattr(1, "ge" if gap > 0 else "le", 0) | list %}
    {% set found = dq.weigh(watch, key, series, gap | abs / 1000 or 1) if has_turned or key in watch.open else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set first = dq.median(dq.last_items(found.usual, 3) | map(attribute=3) | list) %}
    {% set second = dq.median(dq.last_items(found.usual, 3) | map(attribute=4) | list) %}
    {% set kept = -gap / (first - second) if first != second else 0 %}
    {% set moves = [series[-1][3] - first, second - series[-1][4]] %}
    {% set have_both_moved = moves[0] * moves[1] > 0 and moves | map("abs") | min >= moves | map("abs") | max / 8 %}
    {% set is_mirrored = (kept - 1) | abs < 0.3 and found.score >= 2 * watch.score %}
    {% set least_score = dq.needed_score(watch, dq.monitor_constants().swap_score) %}
    {{ return(dq.signal_if(
        is_mirrored or (found.score >= least_score and kept >= 1 / 3 and kept <= 3 and have_both_moved), watch, found,
        {
            "field": one, "metric": "swap", "other": other, "value": none, "expected": none, "size": 1,
            "is_own_fault": true,
        },
    )) }}
{% endmacro %}
