{#- The signals of a column's shares, of the size of its numbers and of the length of its texts. -#}
{% macro column_signals(watch, field) %}
    {% set nulls, filled = [], [] %}
    {% for number, bucket in watch.buckets if field in bucket %}
        {% do nulls.append((number, bucket[""].rows - bucket[field].present, bucket[""].rows)) %}
        {% do filled.append((number, bucket[field])) if bucket[field].present else none %}
    {% endfor %}
    {% set signals, now = dq.share_signal(watch, field, "null_share", nulls), watch.buckets[-1][1][field] %}
    {% if not now.present %}
        {% for key, open in watch.open.items() if open.field == field and open.metric != "null_share" %}
            {% do watch.unjudged.append(key) %}
        {% endfor %}
        {{ return(signals) }}
    {% endif %}
    {% for stored in (
        "zero", "negative", "not_finite", "empty", "padded", "lower_case", "upper_case", "digits", "distinct",
    ) if stored in now %}
        {% set counts = [] %}
        {% for number, own in filled if stored in own %}
            {% do counts.append((
                number, own.present - own["distinct"] if stored == "distinct" else own[stored], own["present"],
            )) %}
        {% endfor %}
        {% do signals.extend(dq.share_signal(
            watch, field, "repeated_values" if stored == "distinct" else stored ~ "_share", counts,
        )) %}
    {% endfor %}
    {% do signals.extend(dq.number_signals(watch, field, filled)) if now.get("level") is number else none %}
    {% do signals.extend(dq.length_signal(watch, field, filled)) if now.get("length") is number else none %}
    {{ return(signals + dq.variety_signal(watch, field, filled) + dq.category_signals(watch, field, filled)) }}
{% endmacro %}

{#- `counts` is [(bucket, the rows that count, of how many)]. Repeats matter only when there are more, and a column's
    `repeated_values` only if it has been a key. -#}
{% macro share_signal(watch, field, metric, counts) %}
    {% set c, key, shares = dq.monitor_constants(), dq.signal_key(field, metric), [] %}
    {% set is_repeat = metric.startswith("repeated") %}
    {% if key not in watch.open and not counts[-1][1] and (is_repeat or not counts | map(attribute=1) | max) %}
        {{ return([]) }}
    {% endif %}
    {% for number, count, rows in counts %}
        {% do shares.append(count / rows) %}
    {% endfor %}
    {% set middle = dq.median(shares[:[(shares | length) // 2, 1] | max]) %}
    {% set is_firm = is_repeat or metric[:-6] in ("null", "not_finite", "empty", "padded") %}
    {% set when_constant = c.firm_share_change if is_firm else c.constant_share_change %}
    {% set matters = when_constant if middle < 0.001 or middle > 0.999 else c.share_change %}
    {% if (metric == "repeated_values" and middle > c.repeats_of_a_key and key not in watch.open)
            or (metric != "repeated_keys" and dq.is_as_before(watch, key, shares, matters)) %}
        {{ return([]) }}
    {% endif %}
    {% set found = dq.weigh(watch, key, dq.share_series(counts), 0.9) %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set lately = dq.last_items(found.usual, c.plain_points) | map(attribute=1) | list %}
    {% if metric == "repeated_values" and dq.share_from_scale(dq.median(lately)) > c.repeats_of_a_key %}
        {{ return([]) }}
    {% endif %}
    {% set moved = dq.drifted(watch, found) if metric != "repeated_values" else none %}
    {% set found = moved if moved and dq.is_lasting_fault(metric, moved) else found %}
    {% set number, count, rows = counts[-1] %}
    {% set expected = dq.share_from_scale(found.expected) %}
    {% set overall = found.usual | map(attribute=3) | sum / found.usual | map(attribute=4) | sum %}
    {% set is_constant = overall < 0.001 or overall > 0.999 or expected < 0.000001 and found.anchor is not none %}
    {% set size = (count / rows - expected) | abs / (when_constant if is_constant else c.share_change) %}
    {% set is_new = dq.is_unheard_of(watch, metric, found, overall, is_firm) %}
    {{ return(dq.signal_if(
        is_new or (dq.is_alarming(watch, found, size) and not (is_repeat and count / rows < expected)),
        watch,
        found,
        {
            "field": field, "metric": metric, "value": count / rows, "expected": expected, "size": size, "count": count,
            "rows": rows, "is_own_fault": is_constant or is_new or count == rows,
        },
    )) }}
{% endmacro %}

{#- Whether a share that moved some time ago is a fault all the same. Fewer nulls than before are none. -#}
{% macro is_lasting_fault(metric, moved) %}
    {{ return(
        moved.expected | abs > 0.999 if metric[:-6] in ("lower_case", "upper_case", "digits")
        else moved.value > moved.expected and dq.share_from_scale(moved.expected) < 0.1
    ) }}
{% endmacro %}

{#- Whether a bucket has what no earlier one had, so that its few rows are evidence enough: the first nulls or repeats,
    a value missing from all rows, or all texts written in another way. -#}
{% macro is_unheard_of(watch, metric, found, overall, is_firm) %}
    {% set c, count, rows = dq.monitor_constants(), found.series[-1][3], found.series[-1][4] %}
    {% if found.usual | map(attribute=4) | sum < c.rows_for_never %}
        {{ return(false) }}
    {% elif metric[:-6] in ("lower_case", "upper_case", "digits") %}
        {{ return((overall == 0 and count == rows) or (overall == 1 and count == 0)) }}
    {% endif %}
    {% set is_first = is_firm and overall == 0 and count >= (c.fewest_repeats if metric == "repeated_values" else 1)
        and (metric == "repeated_keys" or count / rows >= c.firm_share_change * watch.sensitivity.change) %}
    {% set is_all = metric[:-6] in ("null", "zero", "empty") and count == rows and overall ** rows < c.chance_of_all
        and found.usual | selectattr(1, "gt", dq.share_on_scale(c.nearly_all)) | list | length <= 1 %}
    {{ return(is_first or is_all) }}
{% endmacro %}

{#- {series, deviation} of a mean. `deviation` is how far rows usually lie apart within a bucket. A bucket whose own lie
    further apart has more noise, so that one wild row is no signal. -#}
{% macro mean_series(filled, metric, spread) %}
    {% set variances, series = [], [] %}
    {% for number, own in filled[:-1] if own.get(spread) is number %}
        {% do variances.append(own[spread] ** 2) %}
    {% endfor %}
    {% set most = (variances | sort | list)[:-1] or [0] %}
    {% set deviation = [(most | sum / most | length) ** 0.5, 0.001] | max %}
    {% for number, own in filled if own.get(metric) is number %}
        {% do series.append((number, own[metric], ([deviation, own[spread] or 0] | max) / own.present ** 0.5)) %}
    {% endfor %}
    {{ return({"series": series, "deviation": deviation}) }}
{% endmacro %}

{#- A length that matters has moved by a tenth, and by half of what rows differ by. -#}
{% macro length_signal(watch, field, filled) %}
    {% set key, means = dq.signal_key(field, "length"), dq.mean_series(filled, "length", "length_spread") %}
    {% set lengths = means.series | map(attribute=1) | list %}
    {% set matters = [means.deviation / 2, dq.median(lengths) * dq.monitor_constants().length_change] | max %}
    {% set found = dq.weigh(watch, key, means.series, 1)
        if not dq.is_as_before(watch, key, lengths, matters) else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set size = (found.value - found.expected) | abs / matters %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, size), watch, found,
        {"field": field, "metric": "length", "value": found.value, "expected": found.expected, "size": size},
    )) }}
{% endmacro %}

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

{#- What has risen with every bucket, by more than its rows differ, is a serial number, which may leap. -#}
{% macro is_serial(series, filled) %}
    {% for earlier, later in zip(series, series[1:]) if later[1] <= earlier[1] %}
        {{ return(false) }}
    {% endfor %}
    {{ return(
        series | length > 7 and filled[-2][1].get("spread") is number
        and filled[-2][1].spread < series[-2][1] - series[-3][1]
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
    {% set has_crept = drift >= [c.drift, matters] | max and moved.wobble <= c.steady_level %}
    {% set found = moved if has_crept or drift >= c.gross_drift else found %}
    {% set change = (found.value - found.expected) | abs %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, change / matters), watch, found,
        dict(
            dq.told_by_means(field, filled, found), size=change / matters, is_own_fault=change > 2,
            bound=found.expected + 2.5 * means.deviation * (1 if found.value > found.expected else -1),
        ),
    )) }}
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
{% macro swap_signals(watch) %}
    {% set means, signals = [], [] %}
    {% for name, now in watch.buckets[-1][1].items() if now.get("mean") is number and watch.buckets | length > 10 %}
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
    {% set least_score = (dq.monitor_constants().swap_score + watch.for_hours) * watch.sensitivity.score %}
    {{ return(dq.signal_if(
        is_mirrored or (found.score >= least_score and kept >= 1 / 3 and kept <= 3 and have_both_moved), watch, found,
        {
            "field": one, "metric": "swap", "other": other, "value": none, "expected": none, "size": 1,
            "is_own_fault": true,
        },
    )) }}
{% endmacro %}
