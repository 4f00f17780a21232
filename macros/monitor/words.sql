{#- An incident in words. A category is named only if it is among the `labels`. -#}
{% macro show_incident(rule, incident, labels) %}
    {% set calendar, cause, sentences = rule.calendar, incident.signals[0], [] %}
    {% for signal in incident.signals[1:] if not dq.goes_without_saying(signal, cause) %}
        {% do sentences.append(dq.show_signal(rule, signal, labels, none)) %}
    {% endfor %}
    {% set sentences = sentences | unique | list %}
    {% set has_lasted = incident.since < incident.number and cause.metric != "freshness" %}
    {{ return([
        dq.show_signal(rule, cause, labels, incident.number),
        ("This was first seen " if dq.is_of_table(cause) and not calendar.field else "This began ")
            ~ dq.show_bucket(calendar, incident.since) if has_lasted else none,
        "Also: " ~ sentences[:4] | join(". Also: ") if sentences else none,
        "And " ~ (sentences | length - 4) ~ " more" if sentences[4:] else none,
        dq.show_lag(calendar, incident) if calendar.field and incident.number == calendar.newest else none,
    ] | select | join(". ")) }}
{% endmacro %}

{#- Repeated rows repeat each of their keys, and a fault in a column's values moves all else that is measured of it.
    Only a text's categories add to that, as they show the values. -#}
{% macro goes_without_saying(symptom, cause) %}
    {{ return(
        symptom.metric.startswith("repeated") and cause.metric.startswith("repeated")
        or (symptom.field == cause.field and cause.is_own_fault and cause.field is not none and cause.segment is none
            and cause.metric != "swap" and (symptom.segment is none or cause.metric in ("level", "zero_share")))
    ) }}
{% endmacro %}

{#- Proposes the `lag` that would have spared an incident. History shows that rows were late or changing when an earlier
    bucket of the incident has become ordinary. Until it can, a young incident that looks like it gets a hint. -#}
{% macro show_lag(calendar, incident) %}
    {% set cause, settled = incident.signals[0], incident.signals[0].get("settled") %}
    {% set buckets = incident.number - (incident.since - 1 if settled is none else settled) %}
    {% set hours = (calendar.lag + buckets * (31 * 86400 if calendar.size == "month" else calendar.seconds)) / 3600 %}
    {% set lag = "`lag: " ~ (
        dq.show_count((hours / 24) | int, "day") if hours % 24 == 0 else dq.show_count(-(-hours // 1) | int, "hour")
    ) ~ "`" %}
    {% set is_loss = cause.metric == "freshness" or dq.is_loss(cause) %}
    {% if settled is not none %}
        {{ return(
            "Rows " ~ ("come late" if is_loss else "change after they come") ~ ": the same finding "
            ~ dq.show_bucket(calendar, settled) ~ " has since gone. To wait for them, set " ~ lag
        ) }}
    {% endif %}
    {% set is_passing = (cause.segment is not none and (
        cause.metric == "category_share" or "new_category" in incident.signals | map(attribute="metric") | list
    )) or (cause.metric == "null_share" and cause.change > 0 and (cause.expected > 0.001 or cause.value == 1)) %}
    {{ return(
        "If rows " ~ ("come late" if is_loss else "change after they come") ~ ", set " ~ lag
        if (is_loss or is_passing) and buckets <= 3 and incident.opening.seen | length == 1
            and cause.get("silence", {}).get("missed", 1) else none
    ) }}
{% endmacro %}

{% macro show_share(share) %}
    {{ return(dq.show_rounded(100 * share if share > 0.000001 else 0, 2 if share < 0.995 else 4) ~ "%") }}
{% endmacro %}

{% macro show_rounded(number, digits=3) %}
    {% set is_whole = number | abs >= 10 ** (digits - 1) and number | abs < 10 ** 15 %}
    {{ return(number | round | int if is_whole else dq.significant(number, digits)) }}
{% endmacro %}

{#- The words name the bucket `number`, unless that is none. -#}
{% macro show_signal(rule, signal, labels, number) %}
    {% set when = "" if number is none else " " ~ dq.show_bucket(rule.calendar, number) %}
    {% if signal.metric == "freshness" %}
        {{ return(
            dq.show_silence(rule.calendar, number, signal.silence) if rule.calendar.field
            else "the table is empty" ~ ("" if signal.silence.last is none else "; it had rows in earlier runs")
        ) }}
    {% elif dq.is_of_table(signal) %}
        {{ return(dq.show_table_signal(signal)) }}
    {% elif signal.field is none or signal.metric.startswith("repeated") %}
        {{ return(dq.show_row_signal(rule.calendar, signal, when)) }}
    {% elif signal.segment is none %}
        {{ return(dq.show_column_signal(signal, when)) }}
    {% endif %}
    {% set field, value = signal.field, dq.shown_value(rule, signal, labels) %}
    {% set category = "one value of " ~ field if value is none
        else field ~ " " ~ (value if value and value == value | trim else "'" ~ value ~ "'") %}
    {{ return(
        category ~ " has " ~ (dq.show_share(signal.value) ~ " of the rows" if signal.count else "no rows") ~ when
        ~ ("; it is new" if signal.metric == "new_category" else "; it usually has " ~ dq.show_share(signal.expected))
    ) }}
{% endmacro %}

{% macro show_table_signal(signal) %}
    {% if signal.metric == "column" %}
        {{ return("the column " ~ signal.field ~ (
            " is new" if not signal.before else " is gone" if not signal.now
            else " has changed its type from " ~ signal.before ~ " to " ~ signal.now
        )) }}
    {% elif signal.metric == "vanished_rows" %}
        {{ return(
            dq.show_count(signal.value, "older row") ~ (" has" if signal.value == 1 else " have") ~ " vanished"
        ) }}
    {% endif %}
    {{ return(
        signal.field ~ (" has no value" if signal.metric == "no_time" else " lies in the future") ~ " in "
        ~ dq.show_count(signal.value, "row") ~ ", which the monitor cannot check"
        ~ ("; before, it was " ~ dq.show_count(signal.expected, "row") if signal.expected else "")
    ) }}
{% endmacro %}

{% macro show_row_signal(calendar, signal, when) %}
    {% if signal.metric == "volume" %}
        {{ return(
            "the table has " ~ dq.show_count(signal.value, "row") ~ when ~ "; it usually has about "
            ~ signal.expected | round | int
        ) }}
    {% elif signal.metric == "early_end" %}
        {{ return(
            "the rows" ~ when ~ " end " ~ dq.show_part(calendar, signal.value) ~ "; usually "
            ~ dq.show_part(calendar, signal.expected)
        ) }}
    {% endif %}
    {{ return(
        ("the table has repeated rows" if signal.field is none else "the table has repeated keys in " ~ signal.field)
        ~ when ~ ": " ~ signal.count ~ " of its " ~ dq.show_count(signal.rows, "row") ~ " repeat"
        ~ ("s" if signal.count == 1 else "") ~ " another; usually "
        ~ (dq.show_share(signal.expected) ~ " do" if signal.expected > 0.000001 else "none does")
    ) }}
{% endmacro %}

{#- A time within a bucket, which is given as a share of it. -#}
{% macro show_part(calendar, share) %}
    {% set share = [[share, 0] | max, 0.999] | min %}
    {{ return(
        dq.clock_time(share * 86400).strftime("at about %H:%M") if calendar.size == "day"
        else "after " ~ dq.show_share(share | round(2)) ~ " of the " ~ calendar.size
    ) }}
{% endmacro %}

{% macro show_column_signal(signal, when) %}
    {% set field, metric = signal.field, signal.metric %}
    {% if metric == "level" %}
        {{ return(
            "the values of " ~ field ~ " are " ~ ("larger" if signal.change > 0 else "smaller") ~ " than usual" ~ when
            ~ (
                "" if none in (signal.value, signal.expected)
                else "; their mean is " ~ dq.show_rounded(signal.value) ~ ", and usually about "
                    ~ dq.show_rounded(signal.expected)
            )
        ) }}
    {% elif metric == "many_values" %}
        {{ return(
            field ~ " has " ~ signal.value ~ " different values" ~ when ~ "; it usually has about " ~ signal.expected
        ) }}
    {% elif metric == "swap" %}
        {{ return(
            field ~ " and " ~ signal.other ~ " seem to be swapped" ~ when ~ "; " ~ field ~ " always had the "
            ~ ("smaller" if signal.change > 0 else "larger") ~ " mean"
        ) }}
    {% elif metric == "spread" %}
        {{ return(
            "the values of " ~ field ~ " lie much " ~ ("further apart" if signal.change > 0 else "closer together")
            ~ " than usual" ~ when
        ) }}
    {% elif metric == "length" %}
        {{ return(
            field ~ " has " ~ dq.show_rounded(signal.value) ~ " characters on average" ~ when ~ "; it usually has "
            ~ dq.show_rounded(signal.expected)
        ) }}
    {% endif %}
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
{% endmacro %}

{#- Says so if the last run was too long before the bucket `first` for this one to catch up. -#}
{% macro show_unjudged(rule, stored, first) %}
    {% set judged = stored.verdicts | select("lt", first) | list if rule.calendar.field else [] %}
    {% set left = first - judged | max - 1 if judged else 0 %}
    {{ return(
        "The last run was so long ago that " ~ dq.show_count(left, rule.calendar.size) ~ " after it went unchecked"
        if left else none
    ) }}
{% endmacro %}
