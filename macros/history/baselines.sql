{#- The earlier values of the rules that learn from history. -#}

{% macro longest_baseline() %}
    {{ return(200) }}
{% endmacro %}

{#- Adds `points` to each subject's part of what `read_past` gives: {(rule, field, the `placed_key` of its metric): its
    newest values, oldest first}. A value is {at, value, runs_ago, restarts, known_at}.

    They come from before `as_of`, and from runs in which the value was in order or was accepted since. A value is not
    in order if one of dbt's own tests failed on its table in that run, or if its rows were held back. Of several
    runs with one `as_of`, the last counts. -#}
{% macro read_baselines(past, place, as_of) %}
    {% set is_in_order = "((r.status in ('pass', 'skip') and r.excess is null) or r.finding_keys like '% "
        ~ dq.warning_mark() ~ "') and not " ~ dq.is_held_back("r") %}
    {% set failed_test = "rule_type = 'DBT_TEST' and status = 'fail' and not acknowledged" %}
    {% set recent = dq.recent_rows(
        place, "values", dq.longest_baseline(), "as_of < " ~ dq.dialect().moment % dq.utc_text(as_of),
        is_in_order ~ " and not " ~ dq.is_spoilt(place, failed_test),
    ) %}
    {% set series = "partition by r.subject_key, r.rule_id, r.field_name, r.metric_key, r.place_key" %}
    {% set query %}
        with measured as (
            select quality_run_id, subject_key, rule_id, field_name, metric_key, place_key, as_of, measured_at, status,
                excess, finding_keys, value, is_spoilt, is_held_back,
                dense_rank() over ({{ series }} order by as_of desc) as runs_ago
            from ({{ dq.with_spoilt(place, recent, failed_test) }}) as r
        ), decided as (
            select r.*, row_number() over ({{ series }}, r.as_of order by r.measured_at desc) as rerun,
                max(d.kind) over ({{ series }}, r.as_of) as decision,
                max({{ dq.decision_time() }}) over ({{ series }}, r.as_of) as known_at
            from measured as r
            left join ({{ dq.acceptances(place) }}) as d
                on d.quality_run_id = r.quality_run_id and d.subject_key = r.subject_key and d.rule_id = r.rule_id
                and coalesce(d.field_name, '') = coalesce(r.field_name, '')
            where ({{ is_in_order }} and not r.is_spoilt) or d.kind is not null
        ), ranked as (
            select r.*, row_number() over ({{ series }} order by as_of desc) as position
            from decided as r where rerun = 1
        )
        select subject_key, rule_id, coalesce(field_name, ''), metric_key, place_key,
            {{ dq.seconds_since_1970("as_of") }}, value, runs_ago, decision, {{ dq.seconds_since_1970("known_at") }}
        from ranked where position <= {{ dq.longest_baseline() }}
        order by position desc
    {% endset %}
    {% set found = {} %}
    {% for row in dq.read_recent(place, query) %}
        {% set key, rule, field, metric, place_key, at, value, runs_ago, decision, known_at = row %}
        {% do found.setdefault((key, rule, field, metric, place_key), []).append({
            "at": at | float, "value": value | float, "runs_ago": runs_ago, "restarts": decision == "restart",
            "known_at": known_at | float,
        }) %}
    {% endfor %}
    {% for (key, rule, field, metric, place_key), points in found.items() %}
        {% do dq.past_part(past, key, "points").update({(rule, field, dq.placed_key(metric, place_key)): points}) %}
    {% endfor %}
{% endmacro %}

{#- The values that a rule is judged against, oldest first, from the last one at which someone restarted the baseline. A
    series of files goes on from the values that format 1 of history kept under the file's name. A rule with buckets or
    segments brings each series' values itself, as `past.series_points`. -#}
{% macro baseline(rule) %}
    {% if "series_points" in rule.past %}
        {{ return(dq.last_items(rule.past.series_points, dq.longest_baseline())) }}
    {% endif %}
    {% set points, kept = dq.points_of_lineage(rule, rule.metric_key), [] %}
    {% if dq.rows_instead(rule.past).files %}
        {% set old_key = dq.metric_key(rule.subject, rule, rule.past, true) %}
        {% set points = dq.continued_points(dq.points_of_lineage(rule, old_key), points) %}
    {% endif %}
    {% for point in points %}
        {% do kept.clear() if point.restarts else none %}
        {% do kept.append(point) %}
    {% endfor %}
    {{ return(dq.last_items(kept, dq.longest_baseline())) }}
{% endmacro %}

{#- The rule's values in the subject's place, after those that the place started from. -#}
{% macro points_of_lineage(rule, metric_key) %}
    {% set known, by_place, times = rule.past.get("points", {}), {}, {} %}
    {% for place in dq.known_places(rule.past) %}
        {% do by_place.update({place: known.get((rule.id, rule.field or "", dq.placed_key(metric_key, place)), [])}) %}
        {% do times.update({place: by_place[place] | map(attribute="known_at") | list}) %}
    {% endfor %}
    {% set all = namespace(points=[]) %}
    {% for place, limit in dq.lineage_of_places(rule.past, times) %}
        {% set later = by_place[place] | selectattr("known_at", "ge", limit) | list %}
        {% set earlier = by_place[place] | selectattr("known_at", "lt", limit) | list %}
        {% set all.points = dq.continued_points(earlier, all.points, earlier[-1].runs_ago - 1 if later else 0) %}
    {% endfor %}
    {{ return(all.points) }}
{% endmacro %}

{#- Two lists of values as one, in which the later list wins where both have a value for one time. The earlier list's
    `runs_ago` count `ignored_runs` that are no part of it. -#}
{% macro continued_points(earlier, later, ignored_runs=0) %}
    {% if not (later or ignored_runs) %}
        {{ return(earlier) }}
    {% endif %}
    {% set by_time, shift = {}, (later[0].runs_ago if later else 0) - ignored_runs %}
    {% for point in earlier %}
        {% do by_time.update({point.at: dict(point, runs_ago=point.runs_ago + shift)}) %}
    {% endfor %}
    {% for point in later %}
        {% do by_time.update({point.at: point}) %}
    {% endfor %}
    {{ return(by_time.values() | sort(attribute="at") | list) }}
{% endmacro %}
