{#- SQL for a column under a mask, which is {method, template, salt}. A null stays null. -#}
{% macro masked(subject, column, mask) %}
    {% set sql, text = subject.dialect, subject.dialect.as_text % column.sql %}
    {% if mask.method == "nullify" %}
        {{ return("case when false then " ~ column.sql ~ " end") }}
    {% elif mask.method == "redact" %}
        {{ return("case when " ~ text ~ " is not null then " ~ sql.as_text % "'***REDACTED***'" ~ " end") }}
    {% elif mask.method == "hash" %}
        {{ return(
            "case when " ~ text ~ " is not null then "
            ~ sql.sha256 % dq.concatenated([dq.literal(mask.salt), text]) ~ " end"
        ) }}
    {% endif %}
    {% set shown = dq.by_template(text, mask.template) if mask.template else dq.partly_shown(text) %}
    {{ return("case when " ~ text ~ " = '' then '' when " ~ text ~ " is not null then " ~ shown ~ " end") }}
{% endmacro %}

{#- j***@example.org for an email address, ***-***-0123 for what has seven digits or more, and otherwise J****n. -#}
{% macro partly_shown(text) %}
    {% set domain, digits = dq.without(text, "(?s)^.*@"), dq.without(text, "[^0-9]") %}
    {% set length, domain_length = dq.dialect().length % text, dq.dialect().length % domain %}
    {% set sql -%}
        case when {{ dq.is_email(text) }} and {{ length }} - {{ domain_length }} > 2
            then left({{ text }}, 1) || '***@' || {{ domain }}
        when {{ dq.is_email(text) }} then '***@' || {{ domain }}
        when length({{ digits }}) >= 7 then '***-***-' || right({{ digits }}, 4)
        when {{ length }} > 2 then left({{ text }}, 1) || repeat('*', {{ length }} - 2) || right({{ text }}, 1)
        else repeat('*', {{ length }}) end
    {%- endset %}
    {{ return(sql) }}
{% endmacro %}

{#- What follows the @ in any other text, such as a street address, is no domain, and may be the secret itself. -#}
{% macro is_email(text) %}
    {{ return(dq.matches(text, "[^@\\s]+@([A-Za-z0-9-]+\\.)+[A-Za-z]{2,}", true, true)) }}
{% endmacro %}

{#- {lastN} takes the last N digits, if there are that many, and otherwise the last N characters. A value so short that
    the template would show all of it gets only stars. -#}
{% macro by_template(text, template) %}
    {% set domain, digits, pieces = dq.without(text, "(?s)^.*@"), dq.without(text, "[^0-9]"), [] %}
    {% for piece in modules.re.split("([{](?:first[1-9]|last[1-9]|domain)[}])", template) %}
        {% if loop.index is odd %}
            {% do pieces.append(dq.literal(piece)) %}
        {% elif piece == "{domain}" %}
            {% do pieces.append("case when " ~ dq.is_email(text) ~ " then " ~ domain ~ " else '***' end") %}
        {% elif piece.startswith("{first") %}
            {% do pieces.append("left(" ~ text ~ ", " ~ piece[-2] ~ ")") %}
        {% else %}
            {% do pieces.append(
                "right(case when length(" ~ digits ~ ") >= " ~ piece[-2] ~ " then " ~ digits ~ " else " ~ text
                ~ " end, " ~ piece[-2] ~ ")"
            ) %}
        {% endif %}
    {% endfor %}
    {% set shown = modules.re.findall("[{](?:first|last)([1-9])[}]", template) | map("int") | sum %}
    {% set secret = "case when " ~ dq.is_email(text) ~ " then " ~ dq.without(text, "@.*") ~ " else " ~ text ~ " end"
        if "{domain}" in template else text %}
    {{ return(
        "case when " ~ dq.dialect().length % secret ~ " > " ~ shown ~ " then " ~ dq.concatenated(pieces)
        ~ " else '***' end"
    ) }}
{% endmacro %}
