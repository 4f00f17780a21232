{#- The number, date, time or text lies within `min` and `max`. A bound is inclusive unless `strict_min` or
    `strict_max` is set. A bound that is a time without an offset is in `timezone`, by default UTC.

    NaN fails. If the field is text and the bounds are numbers or ISO dates, a value that is no such thing fails
    too.

    Example: {type: range, field: amount, min: 0, max: 1000} -#}
{% test range(model, column_name=none) %}
    {{ dq.run_rule(model, "RANGE", column_name, kwargs) }}
{% endtest %}

{% macro type_range() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "validity", "fields": "one", "needs": ["min", "max"],
        "parameters": {
            "min": "scalar", "max": "scalar", "strict_min": ("boolean", false), "strict_max": ("boolean", false),
            "timezone": "text", "null_allowed": ("boolean", true),
        },
    }) }}
{% endmacro %}

{% macro plan_range(subject, rule) %}
    {% set field, p = rule.columns[0], rule.parameters %}
    {#- All that a rule holds is in the keys of its stored findings, and those of version 0.2 lack this one. -#}
    {% do p.pop("timezone", none) if p.get("timezone") is none else none %}
    {% set limits, passes, unlike = dq.bounds_as_limits(rule), none, "" %}
    {% if field.kind in ("boolean", "json", "other") %}
        {% do rule.problems.append(
            "RANGE needs a number, date, time or text, but " ~ field.name ~ " is of " ~ field.type
            ~ ". Use ROW_CONDITION."
        ) %}
    {% elif p.get("timezone") and not dq.check_time_zone(rule, p.timezone) %}
        {{ return(none) }}
    {% elif p.get("timezone") and field.kind == "timestamptz"
            and not modules.re.search("Z|UTC|:\\d\\d[.\\d]* ?[+-]", p.min ~ " " ~ p.max) %}
        {% set clock = dq.fill(subject.dialect.in_zone, {"value": field.sql, "zone": dq.literal(p.timezone)}) %}
        {% set passes = dq.within_bounds(
            subject, rule, dict(field, kind="timestamp", type=subject.dialect.types.timestamp), clock,
        ) %}
    {% elif field.kind != "text" %}
        {% set passes = dq.within_bounds(subject, rule, field, field.sql) %}
        {#- Engines sort NaN above every number, so only a range without a top lets it through. -#}
        {% if p.max is none and field.kind in subject.dialect.is_nan %}
            {% set passes = passes ~ " and not " ~ subject.dialect.is_nan[field.kind] % field.sql %}
        {% elif subject.dialect.is_no_date and field.kind in ("date", "timestamp", "timestamptz") %}
            {% set passes = passes ~ " and not (" ~ dq.fill(subject.dialect.is_no_date, {"value": field.sql}) ~ ")" %}
        {% endif %}
    {% elif not dq.are_numbers(limits) %}
        {% set passes = dq.within_bounds(
            subject, rule, field, subject.dialect.binary_order % dq.as_text(subject, field),
        ) %}
        {% set date = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([T ].*)?" %}
        {% if dq.match_whole(date, limits.values() | first | string) %}
            {% set passes = passes ~ " and " ~ dq.matches(dq.as_text(subject, field), date, true, true) %}
            {% set unlike = ", or not a date like 2024-01-31" %}
        {% endif %}
    {% else %}
        {% set unlike = ", or not a number like 1234.5" %}
        {% set is_number = dq.spells_number(subject, field) %}
        {% set within = dq.within_bounds(subject, rule, field, none) %}
        {% set passes = "case when " ~ is_number ~ " then " ~ within ~ " else false end" %}
    {% endif %}
    {% set is_plain = not (p.strict_min or p.strict_max) %}
    {{ return({
        "passes": passes,
        "broken": ("not " ~ dq.show_limits(limits) if not is_plain else "above " ~ p.max if p.min is none
            else "below " ~ p.min if p.max is none else "outside " ~ p.min ~ " to " ~ p.max) ~ unlike,
    }) }}
{% endmacro %}
