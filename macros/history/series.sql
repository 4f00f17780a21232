{#- ANOMALY and the deltas with `time_field` or `group_by`. With a time field, the earlier values are the table's own
    earlier buckets. With `group_by`, each segment is a series of its own; without a time field, its earlier values are
    kept in `quality_bucket`. -#}

{#- The parameters that these types have beside their own. -#}
{% macro series_parameters() %}
    {{ return(dict(
        {"time_field": "text", "bucket": (dq.bucket_sizes() | list, none), "group_by": "list"},
        **dq.calendar_parameters()
    )) }}
{% endmacro %}

{#- Moves a planned rule's numbers into one statement that measures them for each bucket and segment. -#}
{% macro plan_series(subject, rule) %}
    {% if rule.queries %}
        {% do rule.problems.append(
            "With `time_field` or `group_by`, " ~ rule.type ~ " cannot have `where` beside an expression. "
            ~ "Put the filter inside its aggregates, as in sum(case when ... end)."
        ) %}
        {{ return(none) }}
    {% endif %}
    {% set calendar, label = rule.calendar, rule.segment or "''" %}
    {% set rows = dq.rows_of_buckets(subject, rule, calendar.get("oldest"), calendar.newest) %}
    {% set groups = [rows.bucket if calendar.field else none, label if rule.parameters.get("group_by") else none]
        | select | list %}
    {% set query -%}
        select {{ rows.bucket }} as dq_bucket, {{ subject.dialect.as_text % label }} as dq_label,
            count(*) as n{{ dq.numbered(rule.numbers.values()) }}
        from {{ dq.ranked_rows(subject, rule, rows["from"], groups) if rule.ranks else rows["from"] }}
        group by 1, 2{{ dq.limit(dq.most_series_points() + 1) }}
    {%- endset %}
    {% do rule.update(statements=[query], watched=rule.numbers | list, numbers={}, segment=none) %}
{% endmacro %}

{% macro most_series_points() %}
    {{ return(60000) }}
{% endmacro %}

{% macro judge_series(rule) %}
    {% set calendar, answer = rule.calendar, dq.attempt(rule.subject, rule.statements[0]) %}
    {% if "error" in answer %}
        {{ return(dq.error_verdict("The rule could not be evaluated", answer)) }}
    {% endif %}
    {% set series, counts = {} if rule.parameters.get("group_by") else {"": {}}, {} %}
    {% for row in answer.rows %}
        {% do counts.setdefault(row[1], {}).update({row[0]: row[2]}) %}
        {% set numbers = dq.with_numbers_as_texts(rule, dict(zip(rule.watched, row[3:]))) %}
        {% do series.setdefault(row[1], {}).update({row[0]: numbers}) %}
    {% endfor %}
    {% set stored = dq.stored_segments(rule) if not calendar.field else {} %}
    {% if answer.rows | length > dq.most_series_points() or series | length > dq.most_segments() %}
        {{ return({"message": "`group_by` gives too many segments. Group by a field with fewer values."}) }}
    {% endif %}
    {% set verdicts, now, labels = {}, {}, {} %}
    {% for name, segment in stored.items() %}
        {% do labels.update({name: segment.label}) %}
    {% endfor %}
    {% for label in series %}
        {% do labels.update({dq.stored_segment_name(label): label}) %}
    {% endfor %}
    {% for name, known in labels.items() %}
        {% set own = series.get(known, {}) %}
        {% set label = "(a segment that is gone, " ~ name[:7] ~ ")" if known is none else known %}
        {% set points = dq.bucket_points(rule, own) if calendar.field
            else stored[name].points if name in stored else [] %}
        {% set past = dict(rule.past, series_points=points) %}
        {% if calendar.field %}
            {% do past.update(now=calendar.newest * calendar.seconds + calendar.offset, is_kept=true, error=none) %}
        {% endif %}
        {% set verdict = dq["judge_" ~ rule.type | lower](
            dict(rule, past=past), own.get(calendar.newest) or dq.numbers_of_no_rows(rule),
        ) %}
        {% set verdict = dq.by_the_calendar(rule, verdict, counts.get(known, {})) if calendar.field else verdict %}
        {% do verdicts.update({label: verdict}) %}
        {% do now.update({name: {"value": verdict.get("value"), "passed": verdict.get("passed", true)}}) %}
    {% endfor %}
    {% set verdict = dq.verdict_on_series(rule, dict(verdicts | dictsort)) %}
    {% set verdict = dq.by_the_calendar(rule, verdict, {}) if calendar.field and not series else verdict %}
    {% if answer.hides_rows and verdict.get("passed", true) %}
        {{ return({"message": dq.hidden_rows_message(verdict.message)}) }}
    {% endif %}
    {% if calendar.field %}
        {% do dq.extend_message(verdict, dq.show_bucket(calendar, calendar.newest) ~ ", ") %}
        {{ return(verdict) }}
    {% endif %}
    {% set judged = {calendar.newest: {"verdict": "passed" if verdict.passed else "flagged"}}
        if "passed" in verdict else {} %}
    {% set buckets = dq.buckets_to_store(calendar, {calendar.newest: dict({"": {"rows": 1}}, **now)}, judged) %}
    {% for bucket in buckets %}
        {% do bucket.update(label=labels.get(bucket.field_name)) %}
    {% endfor %}
    {{ return(dict(verdict, buckets=buckets)) }}
{% endmacro %}

{#- A series' verdict as its calendar has it. `counts` is {bucket: the series' rows}. A holiday is not judged. To
    ANOMALY a silence is a finding however wide its band has become, unless only a rise would be one. -#}
{% macro by_the_calendar(rule, verdict, counts) %}
    {% set calendar, fewest = rule.calendar, dq.monitor_constants().fewest_points %}
    {% set is_watched = rule.type == "ANOMALY" and rule.parameters.direction != "up"
        and calendar.newest not in counts %}
    {#- Of a series that stopped almost a window ago, only the last few buckets are left. -#}
    {% set has_ended = not counts or (
        counts | max < calendar.oldest + fewest and counts | min == calendar.oldest
        and (not rule.parameters.get("group_by") or counts.values() | min >= fewest)
    ) %}
    {% set silence = is_watched
        and (has_ended or (counts | length >= fewest and dq.silence(calendar, counts, calendar.newest))) %}
    {% set measured = {"value": verdict.get("value"), "evaluated_rows": 0, "metric_key": rule.metric_key} %}
    {% if silence %}
        {{ return(dict(
            measured, passed=false, excess=1, baseline=verdict.get("baseline"),
            message="there are no rows; the last ones came " ~ dq.show_bucket(calendar, counts | max) if counts
                else "there are no rows, nor in the " ~ dq.show_count(calendar.window, calendar.size) ~ " before",
        )) }}
    {% elif dq.excused_buckets(calendar, [calendar.newest]) %}
        {{ return(dict(
            measured, passed=true, evaluated_rows=counts.get(calendar.newest, 0),
            message="not checked, because it is a holiday or the clocks change",
        )) }}
    {% endif %}
    {{ return(verdict) }}
{% endmacro %}

{#- A label is a row's value, so history knows a segment by its hash. The field name "" is the bucket's own row. -#}
{% macro stored_segment_name(label) %}
    {{ return("#" ~ local_md5(label)[:12]) }}
{% endmacro %}

{% macro numbers_of_no_rows(rule) %}
    {% set numbers = {} %}
    {% for name in rule.watched %}
        {% do numbers.update({name: 0 if name in ("rows", "present", "distinct") else none}) %}
    {% endfor %}
    {{ return(numbers) }}
{% endmacro %}

{#- A series' earlier buckets as `baseline` gives points. A count is 0 in a bucket without rows, once the series has
    begun. Holidays are left out. -#}
{% macro bucket_points(rule, buckets) %}
    {% set calendar, points = rule.calendar, [] %}
    {% set numbers = range((buckets | list + [calendar.newest]) | min, calendar.newest) %}
    {% set excused = dq.excused_buckets(calendar, numbers) %}
    {% for number in numbers
            if number not in excused and (number in buckets or rule.metric in ("row_count", "distinct")) %}
        {% set value = dq.metric_value(rule, buckets.get(number) or dq.numbers_of_no_rows(rule)) %}
        {% if value is not none %}
            {% do points.append({
                "at": number * calendar.seconds + calendar.offset, "value": value, "runs_ago": calendar.newest - number,
                "restarts": false,
            }) %}
        {% endif %}
    {% endfor %}
    {{ return(points) }}
{% endmacro %}

{#- {stored name: {label, points}} from earlier runs, without the values that failed and were not accepted. A segment
    that was accepted as gone is forgotten. The label is none unless history was asked to keep values. Version 0.2
    stored it as the name, after an equals sign. -#}
{% macro stored_segments(rule) %}
    {% set stored, series = dq.stored_buckets(rule), {} %}
    {% set numbers = stored.buckets | select("lt", rule.calendar.newest) | sort | list %}
    {% for number in numbers %}
        {% set decision, age = stored.verdicts.get(number), loop.revindex %}
        {% do series.clear() if decision == "restart" else none %}
        {% for field, point in stored.buckets[number].items()
                if field and (point.passed or decision in ("accept", "restart")) %}
            {% set name, label = (dq.stored_segment_name(field[1:]), field[1:]) if field.startswith("=")
                else (field, point.get("label")) %}
            {% if not point.value and not point.passed %}
                {% do series.pop(name, none) %}
            {% elif point.value is number %}
                {% do series.setdefault(name, {"label": none, "points": []}).points.append({
                    "at": number / 1000000, "value": point.value, "runs_ago": age, "restarts": false,
                }) %}
                {% do series[name].update(label=label) if label is not none else none %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(series) }}
{% endmacro %}

{% macro verdict_on_series(rule, verdicts) %}
    {% if not rule.parameters.get("group_by") %}
        {{ return(verdicts[""]) }}
    {% endif %}
    {% set judged, broken = [], [] %}
    {% for label, verdict in verdicts.items() %}
        {% if "passed" not in verdict and verdict.get("status") != "skip" %}
            {{ return(verdict) }}
        {% endif %}
        {% do judged.append(label) if "passed" in verdict else none %}
        {% do broken.append((label, verdict)) if not verdict.get("passed", true) else none %}
    {% endfor %}
    {% if not judged %}
        {{ return({
            "status": "skip", "awaits_history": true, "metric_key": rule.metric_key,
            "message": "no segment has enough earlier values yet",
        }) }}
    {% endif %}
    {% set verdict = dq.verdict_on_segments(rule, {"metric_key": rule.metric_key}, judged | length, broken) %}
    {% set waiting = verdicts | length - judged | length %}
    {% do dq.extend_message(verdict, after=" (" ~ waiting ~ " more awaiting history)") if waiting else none %}
    {{ return(verdict) }}
{% endmacro %}
