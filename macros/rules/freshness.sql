{#- The newest value is at most `max_age` old. A date is fresh by whole days. A value without a zone is in `timezone`.
    Values more than a day ahead, such as 9999-12-31, are ignored: they would keep a dead table fresh for ever. Nor do
    placeholders before 1700 count, such as -infinity. -#}
{% test freshness(model, column_name=none) %}
    {{ dq.run_rule(model, "FRESHNESS", column_name, kwargs) }}
{% endtest %}

{% macro type_freshness() %}
    {{ return({
        "shape": "metric", "dimension": "timeliness", "fields": "one", "needs": ["max_age"],
        "parameters": {"max_age": "duration", "timezone": ("text", "UTC")},
    }) }}
{% endmacro %}

{% macro plan_freshness(subject, rule) %}
    {% set field, sql, zone = rule.columns[0], subject.dialect, dq.literal(rule.parameters.timezone) %}
    {% if field.kind not in ("date", "timestamp", "timestamptz") %}
        {% do rule.problems.append(
            "FRESHNESS needs a date or timestamp, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Name another field, or cast it in a view."
        ) %}
    {% else %}
        {% do dq.check_time_zone(rule, rule.parameters.timezone) %}
    {% endif %}
    {% set instant = dq.present_instant(subject, rule) %}
    {% set now = instant if field.kind == "timestamptz" else dq.fill(sql.in_zone, {"value": instant, "zone": zone}) %}
    {% set newest = "max(" ~ dq.in_filter(
        rule,
        "case when " ~ field.sql ~ " between " ~ dq.typed_literal(subject, field, "1700-01-01")
            ~ " and " ~ now ~ " + " ~ sql.seconds % 86400 ~ " then " ~ field.sql ~ " end",
    ) ~ ")" %}
    {% if field.kind == "date" %}
        {% set age = "86400.0 * " ~ sql.days_between % ("cast(" ~ now ~ " as date)", newest) %}
    {% else %}
        {% set age = sql.epoch % instant ~ " - " ~ sql.epoch % (
            newest if field.kind == "timestamptz" else dq.fill(sql.from_zone, {"value": newest, "zone": zone})
        ) %}
    {% endif %}
    {{ return({
        "numbers": {
            "present": "count(" ~ dq.in_filter(rule, field.sql) ~ ")", "age": sql.as_integer % ("ceil(" ~ age ~ ")"),
        },
    }) }}
{% endmacro %}

{% macro judge_freshness(rule, n) %}
    {% set expected = "at most " ~ dq.show_duration(rule.parameters.max_age) %}
    {% set passed = n.age is not none and n.age <= rule.parameters.max_age %}
    {#- A stale table gets older by itself, which does not make the finding a worse one. -#}
    {{ return({
        "excess": none if passed else 2 if n.age is none else 1,
        "passed": passed,
        "value": n.age,
        "evaluated_rows": n.present,
        "expected": expected,
        "limits": {"at_most": rule.parameters.max_age},
        "message": "the newest value is " ~ dq.show_duration([n.age, 0] | max) ~ " old; expected " ~ expected
            if n.age is not none
            else "no timestamp was found" ~ (" that is not in the future or a placeholder" if n.present else "")
                ~ "; expected one " ~ expected ~ " old",
    }) }}
{% endmacro %}

{% macro show_duration(seconds) %}
    {% for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60))
            if seconds >= 3 * size or (seconds and seconds % size == 0) %}
        {{ return(dq.show_count((seconds / size) | round(1), unit)) }}
    {% endfor %}
    {{ return(dq.show_count(seconds, "second")) }}
{% endmacro %}
