{#- The numbers by which the monitor decides. benchmarks/monitor.py shows what a change to one of them does. -#}
{% macro monitor_constants() %}
    {% set memory = dq.memory() %}
    {% if "monitor_constants" in memory %}
        {{ return(memory.monitor_constants) }}
    {% endif %}
    {% set c = {} %}

    {#- Forecasts. A point is forecast from `alike_points` that are like it, such as Mondays, and moved by as much as
        the last `trend_points` lay off theirs; or else from the last `plain_points`. A series needs `fewest_points`
        before its newest. -#}
    {% do c.update(alike_points=8, trend_points=10, plain_points=14, fewest_points=5) %}

    {#- The usual miss. For a normal distribution, half of the misses are within `half_within` deviations, and the share
        `tail` of them within `tail_within`. A long tail reaches further than has been seen, by up to `long_tail`.
        `share_noise` is the noise of a share of one row, on the scale of `share_on_scale`. -#}
    {% do c.update(half_within=0.6745, tail=0.95, tail_within=1.96, long_tail=1.8, share_noise=0.6) %}

    {#- The scores that make a signal, in usual misses. Each of a table's columns is a chance for a false alarm, so
        theirs is high, and rises beyond `usual_columns`. A load that lost much or repeated rows is the commonest
        incident, so that takes less. Hours are judged 24 times as often as days. -#}
    {% do c.update(
        column_score=4.8, usual_columns=30, score_for_more_columns=0.25, volume_score=3.6, loss_score=2.6,
        repeat_score=3, early_end_score=3.5, thinning_score=2.4, swap_score=2.5, score_for_hours=0.9,
    ) %}

    {#- The changes that matter. Those of the volume, a level and a spread are logarithms, so 0.35 is a fall of 30%.
        `slight` of such a change is enough at twice the score. -#}
    {% do c.update(
        volume_change=0.35, exact_volume_change=0.04, large_loss=0.5, early_end_change=0.3, share_change=0.05,
        constant_share_change=0.03, firm_share_change=0.01, level_change=0.25, spread_change=0.69, length_change=0.1,
        category_ratio=0.5, category_change=0.15, least_category=0.02, slight=1 / 3,
    ) %}

    {#- What has never happened in `rows_for_never` rows needs no score. A measure repeats by chance, so a column that
        is not declared a key must repeat `fewest_repeats` times, and usually in no more than the share
        `repeats_of_a_key`. A share of all rows must have a chance below `chance_of_all`, and hardly any bucket above
        `nearly_all`. A category is missed if its mean, squared, is `steadiness_to_miss` times its variance. -#}
    {% do c.update(
        rows_for_never=20, fewest_repeats=5, repeats_of_a_key=0.02, chance_of_all=0.002, nearly_all=0.85,
        steadiness_to_miss=12,
    ) %}

    {#- A change of unit moves the logarithm of the values by `unit_change`, to `unit_margin` beyond what was seen. -#}
    {% do c.update(unit_change=3.6, unit_margin=1.3) %}

    {#- A level has drifted if it held to within `steady_level`, or half of that in buckets of a few rows, and has
        since moved by `drift`. One that has moved by `gross_drift` need not have held so well.
        An incident lasts while `lasting` of its change does. -#}
    {% do c.update(steady_level=0.11, drift=0.5, gross_drift=2.3, lasting=0.5) %}

    {#- A column has categories if `most_categories` values cover `category_cover` of its rows, with `rows_a_category`
        for each. One that has fewer than `rows_to_name` in a bucket could be one person's, and is not named.
        Such a column has a signal if it comes to have `variety` times as many values. -#}
    {% do c.update(most_categories=200, category_cover=0.9, rows_a_category=3, rows_to_name=5, variety=4) %}

    {#- By `sensitivity`: what the scores and the changes are multiplied by, and the fewest missed rows that make an
        empty bucket a finding where there have been others. -#}
    {% do c.update(sensitivities={
        "low": {"score": 1.2, "change": 2, "missed_rows": 14},
        "normal": {"score": 1, "change": 1, "missed_rows": 8},
        "high": {"score": 0.8, "change": 0.4, "missed_rows": 5},
    }) %}
    {% do memory.update(monitor_constants=c) %}
    {{ return(c) }}
{% endmacro %}
