{#- dbt 2 has a Jinja and a `modules.re` of its own. These do the same under every version. -#}

{#- As Python's re.fullmatch. dbt 2's gives no match object, and misses some matches. -#}
{% macro match_whole(pattern, text) %}
    {{ return(modules.re.match(
        pattern[:pattern.index(")") + 1] ~ "(?:" ~ pattern[pattern.index(")") + 1:] ~ ")(?![\\s\\S])"
            if pattern.startswith(("(?s)", "(?is)")) else "(?:" ~ pattern ~ ")(?![\\s\\S])",
        text,
    )) }}
{% endmacro %}

{#- The whole text of each match of a pattern that may have groups. dbt 2 has no re.finditer, and its re.findall takes
    no group. -#}
{% macro pieces_of(pattern, text) %}
    {{ return(
        modules.re.sub(
            "(?s)(" ~ pattern.replace("(?s)", "").replace("\\1", "\\2") ~ ")", "\\1\u0000", text,
        ).split("\u0000")[:-1]
    ) }}
{% endmacro %}

{#- A number to so many significant digits, as Python's "%.8g" writes it. -#}
{% macro significant(value, digits) %}
    {% if not dq.is_dbt_2() %}
        {{ return(("%." ~ digits ~ "g") % value) }}
    {% elif value == 0 or value - value != 0 %}
        {{ return("0" if value == 0 else value | string | lower) }}
    {% endif %}
    {% set power = dq.power_of_ten(value) %}
    {% set is_plain = power >= -4 and power < digits %}
    {% set shown = ("%." ~ (digits - 1 - (power if is_plain else 0)) ~ "f")
        % (value / 10.0 ** (0 if is_plain else power)) %}
    {% set shown = shown.rstrip("0").rstrip(".") if "." in shown else shown %}
    {{ return(
        shown if is_plain else shown ~ ("e-" if power < 0 else "e+") ~ ("0" if power | abs < 10 else "") ~ power | abs
    ) }}
{% endmacro %}

{#- The exponent of a finite number in scientific notation. dbt 2 has neither %g nor %e, and writes every float in plain
    digits. -#}
{% macro power_of_ten(value) %}
    {% if not dq.is_dbt_2() %}
        {{ return(("%e" % value).partition("e")[2] | int) }}
    {% endif %}
    {% set whole, decimals = ((value | abs | float | string) ~ ".").split(".")[:2] %}
    {{ return(
        whole | length - 1 if whole != "0" or not value else decimals.lstrip("0") | length - decimals | length - 1
    ) }}
{% endmacro %}

{% macro is_dbt_2() %}
    {{ return(dbt_version is defined and not dbt_version.startswith("1.")) }}
{% endmacro %}

{#- dbt 2's integers hold 38 digits. A fraction that needs more is kept there as (the nearest float, 1), and the macros
    below stand in for the arithmetic of numbers.sql. Where a float cannot settle a verdict, they refuse. -#}
{% macro overflows(factors) %}
    {% if not dq.is_dbt_2() %}
        {{ return(false) }}
    {% endif %}
    {{ return(
        factors | select("float") | list | length > 0 or factors | map("abs") | map("string") | map("length") | sum > 37
    ) }}
{% endmacro %}

{% macro refuse_long_number(shown) %}
    {% do exceptions.raise_compiler_error("dbt 2 cannot work exactly with " ~ shown
        ~ ", which takes more than 38 digits. Round the rule's limit, or run the test with dq-run.") %}
{% endmacro %}

{#- Compares two fractions by their whole parts, and then by the reciprocals of what is left, so that nothing is
    multiplied. -#}
{% macro compare_by_steps(a, b) %}
    {% if not a[1] or not b[1] %}
        {{ return((0 if a[1] else a[0]) - (0 if b[1] else b[0])) }}
    {% elif a[0] is float or b[0] is float %}
        {% set first, second = a[0] / a[1], b[0] / b[1] %}
        {% if (first - second) | abs <= 0.000000000000001 * first | abs and a != b %}
            {% do dq.refuse_long_number(first) %}
        {% endif %}
        {{ return(0 if first == second else 1 if first > second else -1) }}
    {% endif %}
    {% set now = namespace(a=a, b=b) %}
    {% for step in range(200) %}
        {% set wholes = (now.a[0] // now.a[1], now.b[0] // now.b[1]) %}
        {% set rests = (now.a[0] % now.a[1], now.b[0] % now.b[1]) %}
        {% if wholes[0] != wholes[1] %}
            {{ return(1 if wholes[0] > wholes[1] else -1) }}
        {% elif not rests[0] or not rests[1] %}
            {{ return(1 if rests[0] else -1 if rests[1] else 0) }}
        {% endif %}
        {% set reciprocals = ((now.b[1], rests[1]), (now.a[1], rests[0])) %}
        {% set now.a = reciprocals[0] %}
        {% set now.b = reciprocals[1] %}
    {% endfor %}
{% endmacro %}

{#- As `decimal_text`, by long division. -#}
{% macro decimal_text_by_steps(value, scale, up) %}
    {% set numerator, denominator = dq.fraction(value) %}
    {% if numerator is float %}
        {% set plain = value | string | trim if value is string else numerator | string %}
        {% set whole, decimals = (plain ~ ".").split(".")[:2] %}
        {% do dq.refuse_long_number(plain) if "e" in plain | lower or decimals.rstrip("0") | length > scale else none %}
        {{ return(whole ~ ("." ~ decimals.rstrip("0") if decimals.rstrip("0") else "")) }}
    {% endif %}
    {% set now = namespace(rest=numerator | abs % denominator, digits=(numerator | abs // denominator) | string) %}
    {% for place in range(scale) %}
        {% set now.digits = now.digits ~ now.rest * 10 // denominator %}
        {% set now.rest = now.rest * 10 % denominator %}
    {% endfor %}
    {% set digits = "0" ~ now.digits %}
    {% if now.rest and (up or false) == (numerator > 0) %}
        {% set stem = digits.rstrip("9") %}
        {% set digits = stem[:-1] ~ (stem[-1] | int + 1) ~ "0" * (digits | length - stem | length) %}
    {% endif %}
    {% set whole = digits[:digits | length - scale].lstrip("0") %}
    {% set decimals = digits[digits | length - scale:].rstrip("0") %}
    {{ return(
        ("-" if numerator < 0 and (whole or decimals) else "") ~ (whole or "0") ~ ("." ~ decimals if decimals else "")
    ) }}
{% endmacro %}

{#- dbt 2 has no list of zones, so there a name of the right form is left to the engine. -#}
{% macro is_time_zone(name) %}
    {{ return(
        dq.match_whole("UTC|GMT|[A-Z]\\w+(/[\\w+-]+)+", name | string) if dq.is_dbt_2()
        else name in modules.pytz.all_timezones_set
    ) }}
{% endmacro %}

{#- As items[-count:], which is empty in dbt 2 if there are fewer. -#}
{% macro last_items(items, count) %}
    {{ return(items[[items | length - count, 0] | max:]) }}
{% endmacro %}
