{#- From a bucket's signals to findings that a person can act on: one for each cause, with its symptoms. -#}

{% macro judge_buckets(rule, buckets, labels) %}
    {% set calendar, rows = rule.calendar, buckets[-1][1][""].rows %}
    {% set when, earlier = dq.show_bucket(calendar, calendar.newest), buckets | length - 1 %}
    {% set measured = {"value": rows, "evaluated_rows": rows} %}
    {% set noun = calendar.size if calendar.field else "run" %}
    {% if not calendar.field and rule.past.get("error") %}
        {{ return({
            "message": "Without a time field the monitor needs history, which cannot be read: " ~ rule.past.error,
        }) }}
    {% endif %}
    {% set silence = dq.silence(rule, buckets) if not rows else none %}
    {% if silence %}
        {{ return(
            dict(measured, passed=false, metric="freshness" if calendar.field else "volume", message=silence, excess=1)
        ) }}
    {% elif earlier < dq.fewest_buckets(rule) %}
        {{ return(dict(
            measured,
            status="skip",
            awaits_history=true,
            message="the table has " ~ dq.show_count(rows, "row") ~ " " ~ when ~ "; the monitor needs "
                ~ dq.show_count(dq.fewest_buckets(rule), "earlier " ~ noun) ~ " to learn from, and has " ~ earlier
                ~ (
                    "" if calendar.field or rule.past.get("is_kept")
                    else ". This run is not stored, so it adds none; turn history on, with --persist or dq_history"
                ),
        )) }}
    {% endif %}
    {% set findings = [] %}
    {% for cause, symptoms in dq.incidents(dq.find_signals(rule, buckets) if rows else []) %}
        {% if cause.segment is not none and cause.segment not in labels and rule.parameters["values"] != "none" %}
            {% do labels.update(dq.earlier_labels(rule, buckets, cause)) %}
        {% endif %}
        {% set named = dq.show_incident(rule, cause, symptoms, labels, when) %}
        {% set unnamed = dq.show_incident(rule, cause, symptoms, {}, when) %}
        {% set message = named if rule.parameters["values"] == "history" else unnamed %}
        {% set odd, newest = dq.odd_rows(rule, cause), dq.rows_from_bucket(rule.subject, rule, calendar.newest) %}
        {% do rule.suspects.update({cause.field: {"fails": newest.filter ~ " and " ~ odd, "judged": newest.filter}})
            if odd else none %}
        {% set is_level = cause.metric == "level" %}
        {% do findings.append({
            "passed": false,
            "field": cause.field,
            "metric": cause.metric,
            "segment": dq.shown_value(rule, cause, labels),
            "evaluated_rows": rows,
            "failed_rows_sql": rule.subject.prefix ~ dq.rows_where(rule.subject, rule.suspects[cause.field].fails)
                if odd else none,
            "value": cause.mean if is_level else cause.value,
            "baseline": cause.usual_mean if is_level else cause.expected,
            "excess": dq.doublings(cause.size),
            "message": message,
            "detail": named if named != message else none,
        }) %}
    {% endfor %}
    {{ return(
        dict(findings[0], further=findings[1:]) if findings
        else dict(
            measured,
            passed=true,
            message="the " ~ dq.show_count(rows, "row") ~ " " ~ when ~ (" looks" if rows == 1 else " look")
                ~ " like those of the " ~ dq.show_count(earlier, "earlier " ~ noun),
        )
    ) }}
{% endmacro %}

{#- A category is named only if it is among the `labels`. -#}
{% macro show_incident(rule, cause, symptoms, labels, when) %}
    {% set sentences = [] %}
    {% for signal in symptoms[:4] %}
        {% do sentences.append(dq.show_signal(rule, signal, labels, "")) %}
    {% endfor %}
    {{ return(
        dq.show_signal(rule, cause, labels, " " ~ when) ~ (". Also: " ~ sentences | join(". ") if sentences else "")
        ~ (". And " ~ (symptoms | length - 4) ~ " more" if symptoms | length > 4 else "")
    ) }}
{% endmacro %}

{#- A signal's size in steps that double, from 1. A finding counts as worse when it is a step further, and so not with
    each day's noise. -#}
{% macro doublings(size) %}
    {{ return(1 + (dq.ln([size, 1] | max) / dq.ln(2)) | int) }}
{% endmacro %}

{#- SQL for the rows that a signal is about, or none if they cannot be picked out. -#}
{% macro odd_rows(rule, signal) %}
    {% set subject, column = rule.subject, rule.subject.columns.get(signal.field) %}
    {% if signal.metric == "level" %}
        {{ return(dq.logarithm(subject, column) ~ (" > " if signal.value > signal.expected else " < ")
            ~ "%.6f" % (signal.expected + 2.5 * signal.deviation * (1 if signal.value > signal.expected else -1))) }}
    {% elif signal.segment is not none or not signal.metric.endswith("_share") %}
        {{ return(none) }}
    {% endif %}
    {% set counted = dq.is_null(subject, column) if signal.metric == "null_share"
        else dq.share_conditions(subject, column)[signal.metric[:-6]] %}
    {{ return(counted if signal.value > signal.expected else "not (" ~ counted ~ ")") }}
{% endmacro %}

{#- The words for an empty newest bucket, if the rows that it and the empty ones before it should have had are too many
    to be chance. A table that often has a gap must have been silent for longer than that. -#}
{% macro silence(rule, buckets) %}
    {% set calendar, filled = rule.calendar, [] %}
    {% for number, bucket in buckets if bucket[""].rows %}
        {% do filled.append(number) %}
    {% endfor %}
    {% if not calendar.field %}
        {{ return("the table is empty; it had rows in earlier runs" if filled else none) }}
    {% elif not filled %}
        {{ return(
            "no row has its " ~ calendar.field.name
            ~ " in the " ~ dq.show_count(calendar.newest - calendar.oldest + 1, calendar.size) ~ " that end "
            ~ dq.show_bucket(calendar, calendar.newest) ~ "; to judge an earlier time, set --as-of or dq_as_of"
        ) }}
    {% endif %}
    {% set season, alike = [calendar.season, 24 if filled[-1] - filled[0] < 336 else 168] | min, {} %}
    {% for number, bucket in buckets if number <= filled[-1] %}
        {% do alike.setdefault(number % season, []).append(bucket[""].rows) %}
    {% endfor %}
    {% set gaps, gap = [], namespace(rows=0) %}
    {% for number in range(filled[0], calendar.newest + 1) %}
        {% if number in filled %}
            {% do gaps.append(gap.rows) if gap.rows else none %}
        {% endif %}
        {% set gap.rows = 0 if number in filled
            else gap.rows + dq.median(dq.last_items(alike.get(number % season, [0]), 8)) %}
    {% endfor %}
    {% set is_long = gaps | length < 3 or gap.rows > 1.5 * gaps | max %}
    {% set is_too_many = gap.rows >= {"low": 14, "normal": 8, "high": 5}[rule.parameters.sensitivity] %}
    {{ return(
        "the table has no rows " ~ dq.show_bucket(calendar, calendar.newest) ~ "; its last are "
            ~ dq.show_bucket(calendar, filled[-1]) ~ ", and it usually has about " ~ gap.rows | round | int
            ~ " more by now"
        if is_long and is_too_many else none
    ) }}
{% endmacro %}

{#- [(the signal that tells most, its symptoms)], the strongest first. Rows that are lost or doubled change the mix of
    all that is left, so what shifts in other columns is their symptom. Columns that break in the same way at once are
    one incident too. -#}
{% macro incidents(signals) %}
    {% set volume, by_field = signals | selectattr("metric", "eq", "volume") | list, {} %}
    {% for signal in signals | sort(attribute="evidence", reverse=true) if signal.field is not none %}
        {% do by_field.setdefault(signal.field, []).append(signal) %}
    {% endfor %}
    {% set found = [] %}
    {% for own in by_field.values() %}
        {% set cause = dq.most_telling(own, volume) %}
        {% set others = own | reject("eq", cause) | list %}
        {% set leads = [] %}
        {% for lead, symptoms in found
                if (lead.segment is not none and not dq.is_own_fault(cause))
                    or (
                        lead.metric == cause.metric and lead.metric.endswith("_share")
                        and (lead.value - cause.value) | abs < 0.25 * lead.value
                    ) %}
            {% do leads.append(symptoms) %}
        {% endfor %}
        {% do leads[0].append(cause) if leads else found.append((cause, others)) %}
    {% endfor %}
    {% for signal in volume %}
        {% set lead = found[0][0] if found else none %}
        {% if lead and lead.segment is not none and dq.rows_explained(lead, signal) >= 0.6 %}
            {% do found[0][1].insert(0, signal) %}
        {% else %}
            {% set own, symptoms = [], [] %}
            {% for cause, others in found %}
                {% do own.append((cause, others)) if dq.is_own_fault(cause) else symptoms.append(cause) %}
            {% endfor %}
            {{ return((own + [(signal, symptoms)]) | sort(attribute="0.evidence", reverse=true)) }}
        {% endif %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- Whether a signal is more than a change in the mix of rows could bring about. -#}
{% macro is_own_fault(signal) %}
    {{ return(
        signal.metric == "new_category" and signal.value > 0.1
        or (signal.metric == "level" and (signal.value - signal.expected) | abs > 2)
        or (
            signal.segment is none and signal.get("overall") is number
            and (signal.overall < 0.001 or signal.overall > 0.999)
        )
    ) }}
{% endmacro %}

{#- Of one column's signals, strongest first. A change in how values are written, or in their unit, also makes
    categories come and go, so it goes before those. Among categories, it is the one that is gone, or else the one whose
    rows changed most. -#}
{% macro most_telling(signals, volume) %}
    {% for signal in signals if signal.segment is none and dq.is_own_fault(signal) %}
        {{ return(signal) }}
    {% endfor %}
    {% if signals[0].segment is none %}
        {{ return(signals[0]) }}
    {% endif %}
    {% set ranked = [] %}
    {% for signal in signals if signal.segment is not none %}
        {% do ranked.append((
            signal.metric == "missing_category"
                and signal.expected >= (signals[0].value - signals[0].expected) | abs / 2,
            dq.rows_explained(signal, volume[0]) if volume else signal.evidence,
            -loop.index0,
            signal,
        )) %}
    {% endfor %}
    {{ return((ranked | max)[3]) }}
{% endmacro %}

{#- The part of a change in volume that one category's rows account for. -#}
{% macro rows_explained(category, volume) %}
    {{ return((category.count - category.expected * volume.expected) / (volume.value - volume.expected)) }}
{% endmacro %}

{#- A category's value, unless the rule keeps values out or so few rows have it that it could be one person's. -#}
{% macro shown_value(rule, signal, labels) %}
    {% set is_common = signal.segment is not none and [signal.count, signal.expected * signal.rows] | max >= 5 %}
    {{ return(
        labels[signal.segment][:100]
        if is_common and rule.parameters["values"] != "none" and signal.segment in labels else none
    ) }}
{% endmacro %}

{% macro show_share(share) %}
    {{ return(dq.show_rounded(100 * share, 2 if share < 0.995 else 4) ~ "%") }}
{% endmacro %}

{% macro show_rounded(number, digits=3) %}
    {{ return(number | round | int if number | abs >= 10 ** (digits - 1) else dq.significant(number, digits)) }}
{% endmacro %}

{% macro show_signal(rule, signal, labels, when) %}
    {% set field, metric = signal.field, signal.metric %}
    {% if metric == "volume" %}
        {{ return(
            "the table has " ~ dq.show_count(signal.value, "row") ~ when ~ "; it usually has about "
            ~ signal.expected | round | int
        ) }}
    {% elif metric == "level" %}
        {{ return(
            "the values of " ~ field ~ " are " ~ ("larger" if signal.value > signal.expected else "smaller")
            ~ " than usual" ~ when ~ "; their mean is " ~ dq.show_rounded(signal.mean) ~ ", and usually about "
            ~ dq.show_rounded(signal.usual_mean)
        ) }}
    {% elif metric == "spread" %}
        {{ return(
            "the values of " ~ field ~ " lie much "
            ~ ("further apart" if signal.value > signal.expected else "closer together") ~ " than usual" ~ when
        ) }}
    {% elif metric == "length" %}
        {{ return(
            field ~ " has " ~ dq.show_rounded(signal.value) ~ " characters on average" ~ when ~ "; it usually has "
            ~ dq.show_rounded(signal.expected)
        ) }}
    {% elif signal.segment is none %}
        {% set words = {
            "null": "is null", "zero": "is 0", "negative": "is negative", "empty": "is empty",
            "padded": "starts or ends with white space", "lower_case": "has lower-case letters",
            "upper_case": "has upper-case letters", "digits": "has digits",
            "not_finite": "is NaN, infinite or beyond 1e150",
        }[metric[:-6]] %}
        {{ return(
            field ~ " " ~ words ~ " in " ~ dq.show_share(signal.value) ~ " of the rows" ~ when ~ "; usually in "
            ~ dq.show_share(signal.expected)
        ) }}
    {% endif %}
    {% set value = dq.shown_value(rule, signal, labels) %}
    {% set category = "one value of " ~ field if value is none
        else field ~ " " ~ (value if value and value == value | trim else "'" ~ value ~ "'") %}
    {{ return(category ~ " has " ~ (dq.show_share(signal.value) ~ " of the rows" if signal.count else "no rows") ~ when
        ~ ("; it is new" if metric == "new_category" else "; it usually has " ~ dq.show_share(signal.expected))) }}
{% endmacro %}
