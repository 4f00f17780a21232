{#- A user's value as a literal that compares with the field, or none if the field's type cannot hold it. Dates are
    ISO 8601, and a time without an offset is UTC. -#}
{% macro typed_literal(subject, field, value) %}
    {% set text = value | string | trim %}
    {% if field.kind in ("integer", "decimal", "float") %}
        {% if dq.number(value) is none %}
            {{ return(none) }}
        {% endif %}
        {% if field.kind == "float" %}
            {{ return("cast(" ~ dq.literal(text) ~ " as " ~ field.type ~ ")") }}
        {% endif %}
        {#- With an exponent, engines would read it as a float. -#}
        {% set plain = text if text.isdigit() else dq.decimal_text(text) %}
        {{ return(subject.dialect.decimal % plain if "." in plain or plain | length > 18 else plain) }}
    {% elif field.kind == "boolean" %}
        {{ return("true" if text | lower in ("true", "t", "yes", "y", "1")
            else "false" if text | lower in ("false", "f", "no", "n", "0") else none) }}
    {% elif field.kind in ("date", "timestamp", "timestamptz", "time") %}
        {% set clock = "(?:[01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(?:\\.\\d+)?)?" %}
        {#- An engine would round what is finer than the microseconds of its literals. -#}
        {% set is_finer = modules.re.search("\\.\\d{6}0*[1-9]", text) %}
        {% if is_finer and field.type not in subject.dialect.nanosecond_types %}
            {{ return(none) }}
        {% elif field.kind == "time" %}
            {% set found = dq.match_whole(clock, text) %}
            {{ return("time '" ~ text ~ ("'" if found.group(1) else ":00'") if found else none) }}
        {% endif %}
        {% set found = dq.match_whole(
            "(\\d{4})[-/](\\d\\d?)[-/](\\d\\d?)(?:[T ](" ~ clock ~ ") ?(Z|UTC|[+-]\\d\\d(?::?\\d\\d)?)?)?", text) %}
        {% set year, month, day = found.groups()[:3] | map("int") if found else (0, 0, 0) %}
        {% if not (year and month in range(1, 13) and day in range(1, 32))
            or (modules.datetime.date(year, month, 1) + modules.datetime.timedelta(day - 1)).month != month %}
            {{ return(none) }}
        {% endif %}
        {% set date = "%04d-%02d-%02d" % (year, month, day) %}
        {% set moment = date ~ " " ~ (found.group(4) or "00:00") ~ ("" if found.group(5) else ":00") %}
        {% set offset = found.group(6) if found.group(6) not in (none, "Z", "UTC") else "+00" %}
        {% set instant = dq.instant_literal(subject.dialect, moment, offset[:3], offset[3:].lstrip(":") or "00") %}
        {% if is_finer %}
            {{ return("cast('" ~ moment ~ "' as " ~ field.type ~ ")" if offset == "+00" else none) }}
        {% endif %}
        {{ return(instant if field.kind == "timestamptz"
            else subject.dialect.in_utc % instant if offset != "+00"
            else subject.dialect.moment % moment if found.group(4) else "date '" ~ date ~ "'") }}
    {% endif %}
    {{ return(dq.literal(value)) }}
{% endmacro %}

{#- `hours` has the offset's sign. -#}
{% macro instant_literal(sql, moment, hours, minutes) %}
    {% if not sql.instant_at_offset %}
        {{ return(sql.instant % (moment ~ hours ~ ":" ~ minutes)) }}
    {% endif %}
    {{ return(
        dq.fill(sql.instant_at_offset, {"moment": moment, "minutes": hours[0] ~ (hours[1:] | int * 60 + minutes | int)})
    ) }}
{% endmacro %}

{#- SQL that is true when `value`, of the field's type, lies within the rule's min and max. Without a `value`, the field
    is a text that spells a number. -#}
{% macro within_bounds(subject, rule, field, value) %}
    {% set tests = [] %}
    {% for name, operator in (("min", ">"), ("max", "<")) if rule.parameters[name] is not none %}
        {% set operator = operator if rule.parameters["strict_" ~ name] else operator ~ "=" %}
        {% set test = dq.compared(subject, field, value, operator, rule.parameters[name]) if value
            else dq.text_compared(subject, field, operator, rule.parameters[name]) %}
        {% if test is none %}
            {% set example = {"time": "a time such as 08:30:00", "date": "a date such as 2024-01-31"}.get(field.kind)
                or (
                    "a date or time such as 2024-01-31 08:30:00" if field.kind.startswith("timestamp")
                    else "a number, with a point for decimals"
                ) %}
            {% do rule.problems.append(
                "`" ~ name ~ "` is " ~ rule.parameters[name] ~ ", but " ~ field.name ~ " is of type " ~ field.type
                ~ ". Give " ~ example ~ "."
            ) %}
        {% endif %}
        {% do tests.append(test) %}
    {% endfor %}
    {{ return(tests | join(" and ")) }}
{% endmacro %}

{#- The rule's min and max as limits; numbers where they spell one. -#}
{% macro bounds_as_limits(rule) %}
    {% set limits = {} %}
    {% for name, operators in (("min", ("at_least", "greater_than")), ("max", ("at_most", "less_than")))
            if rule.parameters[name] is not none %}
        {% set number = dq.exact_number(rule.parameters[name]) %}
        {% do limits.update({
            operators[1 if rule.parameters["strict_" ~ name] else 0]: rule.parameters[name]
                if number is none else number,
        }) %}
    {% endfor %}
    {% if limits | length == 2 and (dq.compare(*limits.values()) or 0) > 0 %}
        {% do rule.problems.append(
            "`min` is " ~ rule.parameters.min ~ ", which is above `max`, " ~ rule.parameters.max ~ ". Swap them."
        ) %}
    {% endif %}
    {{ return(limits) }}
{% endmacro %}

{% macro are_numbers(limits) %}
    {% for limit in limits.values() if limit is string and dq.number(limit) is none %}
        {{ return(false) }}
    {% endfor %}
    {{ return(true) }}
{% endmacro %}
