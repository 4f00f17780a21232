{#- The newest value is at most `max_age` old. The age is taken at present, at `--as-of`, or at the time `now`, and
    is reported in seconds. A value without a zone is in `timezone`. A table without any value fails.

    A date ages by whole days, so yesterday's is one day old all of today. `date_as` makes it the `start` or the
    `end` of its day instead.

    Values more than a day ahead, such as 9999-12-31, are ignored, since they would keep a dead table fresh for
    ever. So are placeholders before 1700, such as -infinity.

    Example: {type: freshness, field: loaded_at, max_age: 12h} -#}
{% test freshness(model, column_name=none) %}
    {{ dq.run_rule(model, "FRESHNESS", column_name, kwargs) }}
{% endtest %}

{% macro type_freshness() %}
    {{ return({
        "shape": "metric", "dimension": "timeliness", "fields": "one", "needs": ["max_age"],
        "parameters": {"max_age": "duration", "timezone": ("text", "UTC")},
        "optional": {"date_as": (["day", "start", "end"], "day"), "strict_max": ("boolean", false), "now": "scalar"},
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
    {% set given, date_as = rule.parameters.get("now"), rule.parameters.get("date_as", "day") %}
    {% set instant = dq.typed_literal(subject, {"kind": "timestamptz", "type": "timestamptz"}, given) if given
        else dq.present_instant(subject, rule) %}
    {% if not instant %}
        {% do rule.problems.append("`now` is " ~ given ~ ", but must be a time such as 2024-01-31 08:30:00.") %}
    {% endif %}
    {% set now = instant if field.kind == "timestamptz" else dq.fill(sql.in_zone, {"value": instant, "zone": zone}) %}
    {% set newest = "max(" ~ dq.in_filter(
        rule,
        "case when " ~ field.sql ~ " between " ~ dq.typed_literal(subject, field, "1700-01-01")
            ~ " and " ~ now ~ " + " ~ sql.seconds % 86400 ~ " then " ~ field.sql ~ " end",
    ) ~ ")" %}
    {% if field.kind == "date" and date_as == "day" %}
        {% set age = "86400.0 * " ~ sql.days_between % ("cast(" ~ now ~ " as date)", newest) %}
    {% else %}
        {% set clock = "cast(" ~ newest ~ " as " ~ sql.types.timestamp ~ ")" if field.kind == "date" else newest %}
        {% set age = sql.epoch % instant ~ " - " ~ sql.epoch % (
            newest if field.kind == "timestamptz" else dq.fill(sql.from_zone, {"value": clock, "zone": zone})
        ) ~ (" - 86399" if (field.kind, date_as) == ("date", "end") else "") %}
    {% endif %}
    {{ return({
        "numbers": {
            "present": "count(" ~ dq.in_filter(rule, field.sql) ~ ")", "age": sql.as_integer % ("ceil(" ~ age ~ ")"),
        },
    }) }}
{% endmacro %}

{% macro judge_freshness(rule, n) %}
    {% set limits = {"less_than" if rule.parameters.get("strict_max") else "at_most": rule.parameters.max_age} %}
    {% set expected = (limits | first).replace("_", " ") ~ " " ~ dq.show_duration(rule.parameters.max_age) %}
    {% set passed = n.age is not none and dq.meets(n.age, limits) %}
    {#- A stale table gets older by itself, which does not make the finding a worse one. -#}
    {{ return({
        "excess": none if passed else 2 if n.age is none else 1,
        "passed": passed,
        "value": n.age,
        "evaluated_rows": n.present,
        "expected": expected,
        "limits": limits,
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
