{#- SQL for a column under a mask, which is {method, template, salt}. A null stays null. -#}
{% macro masked(subject, column, mask) %}
    {% set sql, text = subject.dialect, subject.dialect.as_text % column.sql %}
    {% if mask.method == "nullify" %}
        {{ return("case when false then " ~ column.sql ~ " end") }}
    {% elif mask.method == "redact" %}
        {{ return("case when " ~ text ~ " is not null then " ~ sql.as_text % "'***REDACTED***'" ~ " end") }}
    {% elif mask.method == "hash" %}
        {#- What is a hash already is left alone, so that a key joins across layers that each mask it. -#}
        {% set hash = sql.sha256 % dq.concatenated([dq.literal(mask.salt), text]) %}
        {{ return("case when " ~ dq.matches(text, "[0-9a-f]{64}", true, true) ~ " then " ~ text ~ " else " ~ hash ~ " end") }}
    {% endif %}
    {% set shown = dq.by_template(text, mask.template) if mask.template else dq.partly_shown(text) %}
    {{ return("case when " ~ text ~ " = '' then '' when " ~ text ~ " is not null then " ~ shown ~ " end") }}
{% endmacro %}

{#- j***@example.org for an address, ***-***-0123 for what has seven digits or more, and otherwise J****n. -#}
{% macro partly_shown(text) %}
    {% set domain, digits = dq.without(text, "(?s)^.*@"), dq.without(text, "[^0-9]") %}
    {% set length, domain_length = dq.dialect().length % text, dq.dialect().length % domain %}
    {% set sql -%}
        case when {{ length }} - {{ domain_length }} > 2 then left({{ text }}, 1) || '***@' || {{ domain }}
        when {{ length }} > {{ domain_length }} then '***@' || {{ domain }}
        when length({{ digits }}) >= 7 then '***-***-' || right({{ digits }}, 4)
        when {{ length }} > 2 then left({{ text }}, 1) || repeat('*', {{ length }} - 2) || right({{ text }}, 1)
        else repeat('*', {{ length }}) end
    {%- endset %}
    {{ return(sql) }}
{% endmacro %}

{#- {lastN} takes the last N digits, if there are that many, and otherwise the last N characters. -#}
{% macro by_template(text, template) %}
    {% set domain, digits, pieces = dq.without(text, "(?s)^.*@"), dq.without(text, "[^0-9]"), [] %}
    {% for piece in modules.re.split("([{](?:first[1-9]|last[1-9]|domain)[}])", template) %}
        {% if loop.index is odd %}
            {% do pieces.append(dq.literal(piece)) %}
        {% elif piece == "{domain}" %}
            {% do pieces.append("case when " ~ domain ~ " = " ~ text ~ " then '***' else " ~ domain ~ " end") %}
        {% elif piece.startswith("{first") %}
            {% do pieces.append("left(" ~ text ~ ", " ~ piece[-2] ~ ")") %}
        {% else %}
            {% do pieces.append("right(case when length(" ~ digits ~ ") >= " ~ piece[-2] ~ " then " ~ digits ~ " else " ~ text ~ " end, " ~ piece[-2] ~ ")") %}
        {% endif %}
    {% endfor %}
    {{ return(dq.concatenated(pieces)) }}
{% endmacro %}
