{#- From judgements to the rule's verdict. Each incident is a finding, and so is one that came and went since the last
    run. History follows a rule's findings by their field, so those in one field are told together, the newest
    first. -#}
{% macro monitor_verdict(rule, judgements, buckets, labels) %}
    {% set calendar, by_field, latest, findings = rule.calendar, {}, {}, [] %}
    {% for number, judgement in judgements | dictsort | reverse %}
        {% for incident in judgement.incidents %}
            {% do latest.setdefault(incident.signals[0].key ~ incident.since, incident) %}
        {% endfor %}
    {% endfor %}
    {% for incident in latest.values() | sort(attribute="opened", reverse=true) %}
        {% do by_field.setdefault(incident.signals[0].field or "", []).append(incident) %}
    {% endfor %}
    {% for incidents in by_field.values() %}
        {% do findings.append(dq.finding_of(rule, incidents, buckets, labels)) %}
    {% endfor %}
    {% if findings %}
        {{ return(dict(findings[0], further=findings[1:])) }}
    {% endif %}
    {% set newest, rows = judgements[calendar.newest], buckets[calendar.newest][""].rows %}
    {% set when, measured = dq.show_bucket(calendar, calendar.newest), {"value": rows, "evaluated_rows": rows} %}
    {% if newest.verdict == "waiting" %}
        {{ return(dict(
            measured,
            status="skip",
            awaits_history=true,
            message="the table has " ~ dq.show_count(rows, "row") ~ " " ~ when ~ "; the monitor needs "
                ~ dq.show_count(calendar.fewest, "earlier " ~ calendar.size) ~ " to learn from, and has "
                ~ (newest.earlier if newest.earlier < calendar.fewest else "too few with rows")
                ~ (
                    "" if calendar.field or rule.past.get("is_kept")
                    else ". This run is not stored, so it does not count; turn history on, with --persist or dq_history"
                ),
        )) }}
    {% endif %}
    {% set words = "the table has " ~ dq.show_count(rows, "row") ~ " " ~ when ~ ", which is "
            ~ ("an hour in which the clocks change" if dq.changes_clocks(calendar, calendar.newest) else "a holiday")
        if newest.is_excused
        else "the table has no rows " ~ when ~ ", which is usual for it or was accepted" if not rows
        else "the " ~ dq.show_count(rows, "row") ~ " " ~ when ~ (" looks" if rows == 1 else " look")
            ~ " like those of the " ~ dq.show_count(newest.earlier, "earlier " ~ calendar.size) %}
    {% set others = judgements | length - 1 %}
    {{ return(dict(
        measured,
        passed=true,
        message=words ~ (
            ". Nothing is unusual in the " ~ dq.show_count(others, calendar.size) ~ " before it either"
            if others else ""
        ),
    )) }}
{% endmacro %}

{#- The first of the `incidents` gives the finding its numbers. -#}
{% macro finding_of(rule, incidents, buckets, labels) %}
    {% set calendar, incident = rule.calendar, incidents[0] %}
    {% set cause, named, unnamed = incident.signals[0], [], [] %}
    {% set identities = [] %}
    {% for lead in incidents | map(attribute="signals.0") %}
        {% if lead.segment is not none and lead.segment not in labels and rule.parameters["values"] != "none" %}
            {% do labels.update(dq.earlier_labels(rule, buckets, lead)) %}
        {% endif %}
        {% do identities.append({
            "is_low": lead.get("change", 0) < 0 and lead.metric != "swap",
            "words": dq.reported_metric(calendar, lead) ~ (dq.shown_value(rule, lead, labels) or lead.segment or ""),
        }) %}
    {% endfor %}
    {% for one in incidents[:4] %}
        {% do named.append(dq.show_incident(rule, one, labels)) %}
        {% do unnamed.append(dq.show_incident(rule, one, {})) %}
    {% endfor %}
    {% set more = ". And " ~ dq.show_count(incidents | length - 4, "earlier incident") if incidents[4:] else "" %}
    {% set named, unnamed = named | join(". Apart from that, ") ~ more, unnamed | join(". Apart from that, ") ~ more %}
    {% set message = named if rule.parameters["values"] == "history" else unnamed %}
    {% set since = dq.bucket_start(calendar, incident.since) if calendar.field
        else dq.clock_time(incident.since // 1000000) %}
    {% set is_silent = incidents | selectattr("number", "eq", calendar.newest)
        | selectattr("signals.0.metric", "eq", "freshness") | list %}
    {% set suspects = dq.suspect_rows(rule, cause, incident.number) %}
    {% do rule.suspects.update({cause.field: suspects}) if suspects else none %}
    {{ return({
        "passed": false,
        "field": cause.field,
        "metric": dq.reported_metric(calendar, cause),
        "segment": dq.shown_value(rule, cause, labels),
        "since": since.strftime("%Y-%m-%dT%H:%M:%S" if calendar.size in ("hour", "run") else "%Y-%m-%d"),
        "expected": dq.expected_of_silence() if is_silent else none,
        "evaluated_rows": buckets.get(incident.number, buckets[calendar.newest])[""].rows,
        "failed_rows_sql": rule.subject.prefix ~ dq.rows_where(rule.subject, suspects.fails) if suspects else none,
        "value": cause.value,
        "baseline": cause.expected,
        "excess": incidents | map(attribute="excess") | max,
        "identities": identities,
        "message": message,
        "detail": named if named != message else none,
    }) }}
{% endmacro %}

{#- What a finding's `expected` is if the table has had no rows. History's views tell by it that the table is stale. -#}
{% macro expected_of_silence() %}
    {{ return("new rows") }}
{% endmacro %}

{% macro reported_metric(calendar, signal) %}
    {% if signal.metric == "column" %}
        {{ return("new_column" if not signal.before else "missing_column" if not signal.now else "column_type") }}
    {% endif %}
    {{ return(
        "volume" if signal.metric == "freshness" and not calendar.field
        else "repeated_keys" if signal.metric == "repeated_values" else signal.metric
    ) }}
{% endmacro %}

{#- {fails, judged}: SQL for the rows that a signal is about, and for those that they are among; or none if they cannot
    be picked out. -#}
{% macro suspect_rows(rule, signal, number) %}
    {% set subject, column, all = rule.subject, rule.subject.columns.get(signal.field), rule.filter or "1 = 1" %}
    {% set column = (rule.watched | selectattr("name", "eq", signal.field) | list + [column])[0] %}
    {% if signal.metric in ("no_time", "future_time") %}
        {% set odd = dq.has_no_time(subject, column) if signal.metric == "no_time"
            else dq.lies_in_future(rule, rule.calendar) %}
        {{ return({"fails": all ~ " and " ~ odd, "judged": all}) }}
    {% elif not column or signal.segment is not none %}
        {{ return(none) }}
    {% elif signal.metric == "level" and signal.bound is not none and column.kind in dq.number_kinds() %}
        {% set odd = dq.logarithm(subject, column) ~ (" > " if signal.change > 0 else " < ") ~ "%.6f" % signal.bound %}
    {% elif signal.metric.endswith("_share") %}
        {% set counted = dq.is_null(subject, column) if signal.metric == "null_share"
            else dq.share_conditions(subject, column).get(signal.metric[:-6]) %}
        {% set odd = counted if signal.change > 0 or not counted else "not (" ~ counted ~ ")" %}
    {% else %}
        {% set odd = none %}
    {% endif %}
    {% set judged = dq.rows_of_buckets(subject, rule, number, number).filter %}
    {{ return({"fails": judged ~ " and " ~ odd, "judged": judged} if odd else none) }}
{% endmacro %}

{#- {hash: value} for a column in the last bucket that had a signal's category. History has only hashes unless it was
    asked to keep values, so they are looked up in the table. -#}
{% macro earlier_labels(rule, buckets, signal) %}
    {% set subject, labels = rule.subject, {} %}
    {% for number, bucket in buckets | dictsort | reverse
            if signal.segment in bucket.get(signal.field, {}).get("categories", {}) %}
        {% if "labels" in bucket[signal.field] or not rule.calendar.field or signal.field not in subject.columns %}
            {{ return(bucket[signal.field].get("labels", {})) }}
        {% endif %}
        {% set rows = dq.rows_of_buckets(subject, rule, number, number) %}
        {% set value = subject.dialect.binary_order % dq.as_text(subject, subject.columns[signal.field]) %}
        {% set query -%}
            select {{ value }} as n from {{ rows["from"] }} group by 1 order by count(*) desc{{ dq.limit(1000) }}
        {%- endset %}
        {% for row in dq.attempt(subject, query).rows or [] %}
            {% do labels.update({dq.hashed(row[0]): row[0]}) if row[0] is not none else none %}
        {% endfor %}
        {{ return(labels) }}
    {% endfor %}
    {{ return(labels) }}
{% endmacro %}

{#- A category's value, unless the rule keeps values out or so few rows have it that it could be one person's. -#}
{% macro shown_value(rule, signal, labels) %}
    {% set is_common = signal.segment is not none and signal.may_be_named %}
    {{ return(
        labels[signal.segment][:100]
        if is_common and rule.parameters["values"] != "none" and signal.segment in labels else none
    ) }}
{% endmacro %}
