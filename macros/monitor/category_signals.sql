{#- A category matters if it is gone, if its share has about doubled or halved or is 15 points off, or if it is new and
    on one row in fifty. A column whose values keep coming and going, such as a month or a batch number, has no such
    signals. `filled` is [(bucket, the column's metrics)]. -#}
{% macro category_signals(watch, field, filled) %}
    {% set known, now = filled[:-1] | selectattr("1.categories", "defined") | list, filled[-1][1] %}
    {% set is_counted = "categories" in now and known | length >= 0.8 * (filled | length - 1) %}
    {% set prefix, open = dq.signal_key(field, "category"), [] %}
    {% for key in watch.open if key.startswith(prefix) %}
        {% do open.append(key[prefix | length:]) if is_counted else watch.unjudged.append(key) %}
    {% endfor %}
    {% if not is_counted %}
        {{ return([]) }}
    {% endif %}
    {% set mix, signals = dq.usual_mix(known), [] %}
    {% for value in ((mix.totals | list + now.categories | list + open) | unique if mix.rows else []) %}
        {% set count, share = now.categories.get(value, 0), mix.totals.get(value, 0) / mix.rows %}
        {% set usual = share * now.present %}
        {% if value in open or (mix.turnover <= 0.9 and (
            (count - usual) | abs > 3 * (usual * (1 - share)) ** 0.5 + 2 or (not count and share >= 0.02)
        )) %}
            {% do signals.extend(dq.category_signal(watch, field, value, known + [filled[-1]], mix)) %}
        {% endif %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}

{#- {totals: {value: its rows}, rows, turnover: the largest share of a bucket's rows that had new values}. The
    turnover is 1 if new values have taken over more than once, however slowly, as an app's versions do. -#}
{% macro usual_mix(known) %}
    {% set totals, turnovers, arrivals, reigns = {}, [0], {}, {} %}
    {% for number, own in known %}
        {% set fresh, is_late = [], loop.index > 3 %}
        {% for value, count in own.categories.items() %}
            {% if value not in totals %}
                {% do fresh.append(count) %}
                {% do arrivals.update({value: number}) if is_late else none %}
            {% elif value in arrivals and 2 * count > own.present %}
                {% do reigns.update({arrivals[value]: reigns.get(arrivals[value], 0) + 1}) %}
            {% endif %}
            {% do totals.update({value: totals.get(value, 0) + count}) %}
        {% endfor %}
        {% do turnovers.append(fresh | sum / own.present) if is_late and own.present >= 5 else none %}
    {% endfor %}
    {% do turnovers.append(1) if reigns.values() | select("ge", 3) | list | length > 1 else none %}
    {{ return({"totals": totals, "rows": known | map(attribute="1.present") | sum, "turnover": turnovers | max}) }}
{% endmacro %}

{#- The usual miss of a rare category. Its own buckets show little, so all the rare ones are taken together. Where rows
    come in clusters, one order from a small country is many rows, and this is far above 1. -#}
{% macro burst_size(known, mix) %}
    {% if "burst" not in mix %}
        {% set c, largest = dq.monitor_constants(), [] %}
        {% for number, own in known %}
            {% set misses = [0] %}
            {% for value, count in own.categories.items() if mix.totals.get(value, 0) < c.least_category * mix.rows %}
                {% set usual = mix.totals.get(value, 0) * own.present / mix.rows %}
                {% do misses.append((count ** 0.5 - usual ** 0.5) / c.share_noise) %}
            {% endfor %}
            {% do largest.append(misses | max) %}
        {% endfor %}
        {% do mix.update(burst=[(largest | sort | list)[(c.tail * (largest | length - 1)) | int] / 2.2, 1] | max) %}
    {% endif %}
    {{ return(mix.burst) }}
{% endmacro %}

{% macro category_signal(watch, field, value, known, mix) %}
    {% set c, key, counts = dq.monitor_constants(), dq.signal_key(field, "category", value), [] %}
    {% for number, own in known %}
        {% do counts.append((number, own.categories.get(value, 0), own.present)) %}
    {% endfor %}
    {% set number, count, rows = counts[-1] %}
    {% set is_common = mix.totals.get(value, 0) >= c.least_category * mix.rows %}
    {% set found = dq.weigh(
        watch, key, dq.share_series(counts), 1 if is_common and not count else dq.burst_size(known[:-1], mix),
    ) %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set found = (dq.drifted(watch, found) if not count else none) or found %}
    {% set share, expected = count / rows, dq.share_from_scale(found.expected) %}
    {% set is_new, change = not found.usual | map(attribute=3) | max, (share - expected) | abs %}
    {% if is_new %}
        {% set size = share / ([c.least_category, 3 * mix.turnover if key not in watch.open else 0] | max) %}
    {% elif not count %}
        {% set size = 3 if expected >= c.least_category / 2 else 0.5 %}
    {% else %}
        {% set ratio = dq.ln(share / ([expected, 0.001] | max)) | abs %}
        {% set size = [[ratio / c.category_ratio, change / c.category_change] | max, change / c.least_category] | min %}
    {% endif %}
    {{ return(dq.signal_if(
        dq.is_alarming(watch, found, size) or (not count and dq.is_never_absent(found.usual, rows)), watch, found,
        {
            "field": field, "metric": "new_category" if is_new else "category_share" if count else "missing_category",
            "segment": value, "value": share, "expected": expected, "size": size, "count": count, "rows": rows,
            "is_own_fault": is_new and share > 0.1,
            "may_be_named": watch.open[key].may_be_named if key in watch.open
                else [count, expected * rows] | max >= c.rows_to_name,
        },
    )) }}
{% endmacro %}

{#- Whether a category is in every bucket, and so steadily that chance would not keep it out of one with these `rows`.
    That holds of a region that sends exactly one row a day. -#}
{% macro is_never_absent(points, rows) %}
    {% set c, counted, squares = dq.monitor_constants(), points | map(attribute=3) | list, [] %}
    {% set share = counted | sum / points | map(attribute=4) | sum %}
    {% for point in points %}
        {% do squares.append((point[3] - share * point[4]) ** 2) %}
    {% endfor %}
    {{ return(
        counted | min > 0 and points | length >= 7 and share >= c.least_category and share * rows >= 0.45
        and share * rows * counted | sum >= c.steadiness_to_miss * squares | sum
    ) }}
{% endmacro %}

{#- A column of few values that has come to have many, as when it is filled with junk. It may then have too many to be
    counted as categories, so only their number can show it. -#}
{% macro variety_signal(watch, field, filled) %}
    {% set c, key, now = dq.monitor_constants(), dq.signal_key(field, "many_values"), filled[-1][1] %}
    {% set earlier, series = filled[:-1] | selectattr("1.distinct", "defined") | list, [] %}
    {% set usual = dq.median(earlier[:(earlier | length) // 2] | map(attribute="1.distinct") | list or [0]) %}
    {% if key not in watch.open and (usual > c.most_categories or now.get("distinct", 0) < c.variety * usual + 20) %}
        {{ return([]) }}
    {% endif %}
    {% for number, own in earlier + [filled[-1]] if "distinct" in own %}
        {% do series.append((number, dq.ln(own.distinct), 0.1, own.distinct, own.present)) %}
    {% endfor %}
    {% set found = dq.weigh(watch, key, series, 1) %}
    {% if not found %}
        {{ return([]) }}
    {% endif %}
    {% set found = dq.drifted(watch, found) or found %}
    {% set usual_rows, size = dq.median(found.usual | map(attribute=4) | list), found.value - found.expected %}
    {% set expected = dq.exp(found.expected) %}
    {% set is_varied = usual_rows >= c.rows_a_category * expected
        and now.distinct >= c.variety * expected * ([now.present / usual_rows, 1] | max) %}
    {{ return(dq.signal_if(
        is_varied and found.score >= watch.score, watch, found,
        {
            "field": field, "metric": "many_values", "value": now.distinct, "expected": expected | round | int,
            "size": size, "is_own_fault": true,
        },
    )) }}
{% endmacro %}
