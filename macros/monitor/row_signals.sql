{#- The signals of a bucket's rows as such: how many there are, when they end, and whether they repeat. -#}
{% macro row_signals(rule, watch) %}
    {% set signals = dq.volume_signal(watch) %}
    {% for metric, stored, field in (
        ("repeated_rows", "distinct_rows", none),
        ("repeated_keys", "distinct_keys", (rule.parameters.get("key") or []) | join(", ")),
    ) if stored in watch.buckets[-1][1][""] %}
        {% set counts = [] %}
        {% for number, bucket in watch.buckets if stored in bucket[""] %}
            {% do counts.append((number, bucket[""].rows - bucket[""][stored], bucket[""].rows)) %}
        {% endfor %}
        {% do signals.extend(dq.share_signal(watch, field, metric, counts)) %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}

{#- The logarithm of the rows of each bucket, with the noise of a count of its usual size. Buckets of a kind that
    usually has no rows, such as a shop's Sundays, are left out. -#}
{% macro volume_series(watch) %}
    {% set numbers, series = watch.buckets | map("first") | list, [] %}
    {% set usual = dq.usual_counts(watch.counts, numbers[:-1], watch.season, [], watch.calendar.seasons[0])
        if watch.calendar.field and numbers | length > 1 else {} %}
    {% for number in numbers %}
        {% set rows = watch.counts[number] %}
        {% set size = usual.get(number % watch.season, rows) %}
        {% do series.append((number, dq.ln(rows + 1), (size + 1) ** -0.5, rows)) if size else none %}
    {% endfor %}
    {{ return(series) }}
{% endmacro %}

{#- The volume's noise is learnt, and may be far below a count's, as when each region sends one row a day. A load that
    ended early is told with the volume, as it is the same loss. -#}
{% macro volume_signal(watch) %}
    {% set c, key, series = dq.monitor_constants(), dq.signal_key(none, "volume"), dq.volume_series(watch) %}
    {% set found = dq.weigh(watch, key, series, 0.05 + 6 / ([series | length - watch.season, 6] | max)) %}
    {% if not found %}
        {% do watch.unjudged.extend([key, dq.signal_key(none, "early_end")])
            if not series or series[-1][0] != watch.number else none %}
        {{ return([]) }}
    {% endif %}
    {% set moved = dq.drifted(watch, found) %}
    {% set found = moved if moved and moved.expected - moved.value >= c.volume_change else found %}
    {% set rows, expected, change = series[-1][3], dq.exp(found.expected) - 1, found.value - found.expected %}
    {% do watch.update(expected_rows=expected | round(1)) %}
    {% set size = dq.ln(rows / ([expected, 0.5] | max)) | abs / c.volume_change %}
    {% set least_score = dq.needed_score(watch, c.loss_score if change < -c.large_loss else c.volume_score) %}
    {#- A whole table grows, and a day on which the clocks change has an hour more or less. -#}
    {% set is_even = watch.calendar.field and not dq.changes_clocks(watch.calendar, watch.number) %}
    {% set is_exact = is_even and found.misses | length >= 6
        and found.misses | select("gt", 0.001) | list | length <= 1 %}
    {% set is_alarming = (is_exact and size * c.volume_change >= c.exact_volume_change * watch.sensitivity.change)
        or (dq.is_alarming(watch, found, size, least_score) and (size >= 1 or is_even or change < 0))
        or (change < -0.3 and found.score >= 1 and size >= watch.sensitivity.change and dq.has_thinned(watch)) %}
    {% set is_alarming = is_alarming and not (change > 0 and watch.calendar.get("grows_in_steps")) %}
    {{ return(
        dq.signal_if(
            is_alarming, watch, dict(found, score=[found.score, 2 * watch.score] | max) if is_exact else found,
            {"field": none, "metric": "volume", "value": rows, "expected": expected, "size": size},
        )
        + dq.early_end_signal(watch, series | map("first") | list, expected)
    ) }}
{% endmacro %}

{#- Whether rows have been lost from within their groups, as lines from orders. A quiet day has fewer orders, and those
    are as long as ever. So this shows a loss that the volume of a noisy table would hide. -#}
{% macro has_thinned(watch) %}
    {% set c = dq.monitor_constants() %}
    {% for name, now in watch.buckets[-1][1].items() if name and now.get("distinct", 0) >= 10 %}
        {% set series = [] %}
        {% for number, bucket in watch.buckets if bucket.get(name, {}).get("distinct") %}
            {% set own = bucket[name] %}
            {% do series.append((number, dq.ln(own.present / own.distinct), own.distinct ** -0.5)) %}
        {% endfor %}
        {% set found = dq.surprise(series, watch.season, 0.3)
            if series | length > 10 and dq.median(series | map(attribute=1) | list) > dq.ln(2) else none %}
        {% if found and found.expected - found.value >= c.volume_change
                and found.score >= dq.needed_score(watch, c.thinning_score) %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}

{#- The last row's time, as a share of its bucket, is much earlier than usual. Few rows say little of that. -#}
{% macro early_end_signal(watch, numbers, usual_rows) %}
    {% set c, key, series, spans = dq.monitor_constants(), dq.signal_key(none, "early_end"), [], [] %}
    {% for number, bucket in (watch.buckets if usual_rows >= 20 else []) if "end" in bucket[""] and number in numbers %}
        {% do series.append((number, bucket[""].end, [0.02, 1 / bucket[""].rows] | max)) %}
        {% do spans.append(bucket[""].end - bucket[""].start) %}
    {% endfor %}
    {% set matters = c.early_end_change * dq.median(spans[:-1] or [0]) %}
    {% set found = dq.weigh(watch, key, series, 1)
        if matters > 0.03 and not dq.is_as_before(watch, key, series | map(attribute=1) | list, matters) else none %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set size = (found.expected - found.value) / matters %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, size, dq.needed_score(watch, c.early_end_score)), watch, found,
        {"field": none, "metric": "early_end", "value": found.value, "expected": found.expected, "size": size},
    )) }}
{% endmacro %}
