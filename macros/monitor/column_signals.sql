{#- The signals of a column's shares, and of the length of its texts. -#}

{% macro null_signal(watch, field) %}
    {% set nulls = [] %}
    {% for number, bucket in watch.buckets if field in bucket %}
        {% do nulls.append((number, bucket[""].rows - bucket[field].present, bucket[""].rows)) %}
    {% endfor %}
    {{ return(dq.share_signal(watch, field, "null_share", nulls)) }}
{% endmacro %}

{#- Those of the values that are not null. -#}
{% macro column_signals(watch, field) %}
    {% set signals, filled, now = [], [], watch.buckets[-1][1][field] %}
    {% for number, bucket in watch.buckets if field in bucket and bucket[field].present %}
        {% do filled.append((number, bucket[field])) %}
    {% endfor %}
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
    {% set least_score = dq.needed_score(watch, c.repeat_score) if metric == "repeated_rows" else none %}
    {{ return(dq.signal_if(
        is_new or (dq.is_alarming(watch, found, size, least_score) and not (is_repeat and count / rows < expected)),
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
    every row twice, a value missing from all rows, or all texts written in another way. -#}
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
    {% set is_twice = metric == "repeated_rows" and count >= 3 and 2 * count >= rows
        and found.usual | selectattr(1, "gt", dq.share_on_scale(count / rows - 0.1)) | list | length <= 1 %}
    {{ return(is_first or is_all or is_twice) }}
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
