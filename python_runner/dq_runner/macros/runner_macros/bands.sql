{#- One metric of a monitor's stored buckets, with the band in which it usually lies. -#}

{#- The buckets of a stored `result`'s monitor up to the number `last`, oldest first, as far as the `field` and the rows
    as such go. Each is there as it was last measured, and also as it was last judged if that was earlier. What was
    measured in the result's own place goes before what it started from. -#}
{% macro buckets_of_result(place, result, field, last) %}
    {% set is_foreign = "case when place_key = " ~ dq.literal(result.place_key or "") ~ " then 0 else 1 end" %}
    {% set query %}
        select bucket, bucket_start, measured_at, field_name, metrics_json, verdict from (
            select *, {{ is_foreign }} as is_foreign, dense_rank() over (order by bucket desc) as age,
                row_number() over (partition by bucket, field_name, case when verdict is null then 0 else 1 end
                    order by {{ is_foreign }}, measured_at desc) as position
            from {{ dq.stored_table(place, "quality_bucket") }} as b
            where field_name {{ dq.one_of(["", field or ""]) }} and bucket <= {{ last | int }}
            {% for column in ("environment", "subject_key", "rule_id", "metric_key") %}
                and {{ column }} = {{ dq.literal(result[column]) }}
            {% endfor %}
        ) as ranked
        where position = 1 and age <= {{ dq.most_stored_buckets() }}
        order by bucket, is_foreign desc, measured_at
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}

{#- What a signal's metric is in one bucket, as {scale, value, rows}, or none if the bucket does not have it. -#}
{% macro metric_in_bucket(bucket, signal) %}
    {% set metric, whole, own = signal.metric, bucket[""], bucket.get(signal.field) or {} %}
    {% if metric in ("volume", "freshness") %}
        {{ return({"scale": "count", "value": whole.rows}) }}
    {% endif %}
    {% set stored = {"level": "mean", "swap": "mean", "spread": "spread", "length": "length"}.get(metric) %}
    {% if stored or metric in ("many_values", "early_end") %}
        {% set value = whole.get("end") if metric == "early_end" else own.get(stored or "distinct") %}
        {% set scale = "count" if metric == "many_values" else "plain" %}
        {{ return({"scale": scale, "value": value} if value is number else none) }}
    {% endif %}
    {% set holder, name = {
        "repeated_rows": (whole, "distinct_rows"), "repeated_keys": (whole, "distinct_keys"),
        "null_share": (own, "present"), "repeated_values": (own, "distinct"),
    }.get(metric, (own, "categories" if signal.segment is not none else metric[:-6])) %}
    {% set rows = whole.rows if metric in ("repeated_rows", "repeated_keys", "null_share") else own.get("present") %}
    {% if not rows or name not in holder %}
        {{ return(none) }}
    {% endif %}
    {% set count = holder[name].get(signal.segment, 0) if name == "categories"
        else rows - holder[name] if metric == "null_share" or metric.startswith("repeated") else holder[name] %}
    {{ return({"scale": "share", "value": count / rows, "count": count, "rows": rows}) }}
{% endmacro %}

{#- A point of a series, as surprise.sql takes it. -#}
{% macro point_on_scale(number, metric) %}
    {{ return(
        dq.share_series([(number, metric["count"], metric.rows)])[0] if metric.scale == "share"
        else (number, dq.ln(metric.value + 1) if metric.scale == "count" else metric.value, 1)
    ) }}
{% endmacro %}

{% macro value_off_scale(scale, value) %}
    {% if scale == "count" %}
        {{ return((dq.exp(value) - 1) | round(1)) }}
    {% endif %}
    {{ return(dq.share_from_scale(value) | round(6) if scale == "share" else value) }}
{% endmacro %}

{#- [{bucket, value, baseline, lower_limit, upper_limit}] for the last `most` of the `buckets`, which are [(number,
    bucket)]. Each is forecast as the monitor does it, from the earlier ones that are not `flagged`. The band is three
    usual misses to either side. It is no threshold, since a change must also be large enough to matter. -#}
{% macro metric_with_band(buckets, signal, flagged, size, most) %}
    {% set calendar, fewest = dq.bucket_sizes().get(size, {"seasons": [1]}), dq.monitor_constants().fewest_points %}
    {% set series, usual, points = [], [], [] %}
    {% for number, bucket in buckets %}
        {% set metric = dq.metric_in_bucket(bucket, signal) %}
        {% if metric %}
            {% do series.append((dq.point_on_scale(number, metric), metric, usual | length)) %}
            {% do usual.append(series[-1][0]) if number not in flagged else none %}
        {% endif %}
    {% endfor %}
    {% set fit = dq.surprise(usual, dq.season_of(calendar, usual[-1][0] - usual[0][0]), 1)
        if usual | length >= fewest else none %}
    {% set width = 3 * dq.usual_miss(fit.misses, 0.000000001) if fit else 0 %}
    {% for point, metric, earlier in dq.last_items(series, most) %}
        {% set shown = {"bucket": point[0], "value": metric.value} %}
        {% if fit and earlier >= [fewest, fit.season] | max %}
            {% set known = usual[:earlier] + [point] %}
            {% set expected = dq.plain_forecasts(known, earlier)[0] if fit.season == 1
                else dq.seasonal_forecasts(known, fit.season, earlier)[0] %}
            {% for name, side in (("lower_limit", -1), ("baseline", 0), ("upper_limit", 1)) %}
                {% set value = dq.value_off_scale(metric.scale, expected + side * width * point[2]) %}
                {% do shown.update({name: value if signal.metric in ("level", "swap") else [value, 0] | max}) %}
            {% endfor %}
        {% endif %}
        {% do points.append(shown) %}
    {% endfor %}
    {{ return(points) }}
{% endmacro %}
