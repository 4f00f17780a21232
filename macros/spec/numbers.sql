{#- Numbers, compared without a float on the way. An exact number is an integer, a text of digits, a fraction as
    (numerator, denominator), or a float, which stands for the decimal that it prints as. -#}

{#- The finite number that a value spells, as the nearest integer or float; or none. -#}
{% macro number(value) %}
    {% set found = dq.match_whole(
        "\\s*[+-]?(?:([0-9]+)|(?:[0-9]+\\.?[0-9]*|\\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)\\s*", value | string,
    ) %}
    {% set number = none if not found
        else value | string | int if found.group(1) and not (dq.is_dbt_2() and found.group(1) | length > 38)
        else value | string | float %}
    {{ return(number if number is not none and number - number == 0 else none) }}
{% endmacro %}

{#- As `number`, but one with more digits than a float keeps stays text. -#}
{% macro exact_number(value) %}
    {% set number, text = dq.number(value), value | string | trim %}
    {{ return(text if number is float and text != number | string and dq.compare(text, number) != 0 else number) }}
{% endmacro %}

{#- An exact number as a fraction. An infinity has the denominator 0. None for what is no number, NaN included. -#}
{% macro fraction(value) %}
    {% if value is integer %}
        {{ return((value, 1)) }}
    {% elif value is sequence and value is not string %}
        {{ return(value) }}
    {% endif %}
    {% set found = dq.match_whole(
        "([+-]?)(?:(inf(?:inity)?)|([0-9]*)\\.?([0-9]*)(?:e([+-]?[0-9]{1,4}))?)", value | string | trim | lower,
    ) %}
    {% if not found or not (found.group(2) or found.group(3) or found.group(4)) %}
        {{ return(none) }}
    {% elif found.group(2) %}
        {{ return((-1 if found.group(1) == "-" else 1, 0)) }}
    {% endif %}
    {% set decimals = found.group(4).rstrip("0") %}
    {% set digits = (found.group(3) ~ decimals).lstrip("0") or "0" %}
    {% set power = (found.group(5) or 0) | int - decimals | length %}
    {% if dq.is_dbt_2() and (digits | length + [power, 0] | max > 38 or power < -36) %}
        {{ return((value | string | float, 1)) }}
    {% endif %}
    {% set digits = (-1 if found.group(1) == "-" else 1) * digits | int %}
    {{ return((digits * 10 ** power, 1) if power >= 0 else (digits, 10 ** -power)) }}
{% endmacro %}

{#- Below 0, 0 or above 0 as `first` is less than, equal to or greater than `second`; none if either is no number. -#}
{% macro compare(first, second) %}
    {% set a, b = dq.fraction(first), dq.fraction(second) %}
    {% if a and b and (dq.overflows([a[0], b[1]]) or dq.overflows([b[0], a[1]])) %}
        {{ return(dq.compare_by_steps(a, b)) }}
    {% endif %}
    {{ return(a[0] * b[1] - b[0] * a[1] if a and b else none) }}
{% endmacro %}

{#- `first` plus `second` times `factor`, as a fraction; none unless all three are finite. -#}
{% macro add(first, second, factor=1) %}
    {% set a, b, c = dq.fraction(first), dq.fraction(second), dq.fraction(factor) %}
    {% if not (a and b and c and a[1] and b[1] and c[1]) %}
        {{ return(none) }}
    {% elif a[1] == b[1] and c[1] == 1 and not (dq.overflows([a[0]]) or dq.overflows([b[0], c[0]])) %}
        {{ return((a[0] + b[0] * c[0], a[1])) }}
    {% elif dq.overflows([a[0], b[1], c[1]]) or dq.overflows([b[0], c[0], a[1]]) or dq.overflows([a[1], b[1], c[1]]) %}
        {{ return((a[0] / a[1] + b[0] / b[1] * (c[0] / c[1]), 1)) }}
    {% endif %}
    {{ return((a[0] * b[1] * c[1] + b[0] * c[0] * a[1], a[1] * b[1] * c[1])) }}
{% endmacro %}

{% macro absolute(fraction) %}
    {{ return((fraction[0] | abs, fraction[1]) if fraction else none) }}
{% endmacro %}

{#- An exact number as a report holds it: the nearest integer or float. What is no finite number stays as it is. -#}
{% macro nearest(value) %}
    {% if value is sequence and value is not string %}
        {{ return(value[0] if value[1] == 1 else value[0] / value[1]) }}
    {% endif %}
    {% set number = value if value is number else dq.number(value) %}
    {{ return(value if number is none else number) }}
{% endmacro %}

{#- A finite number in plain digits, with at most `scale` decimals. It is rounded down, or up with `up`. -#}
{% macro decimal_text(value, scale=none, up=false) %}
    {% set numerator, denominator = dq.fraction(value) %}
    {% set scale = denominator | string | length if scale is none else scale %}
    {% if dq.is_dbt_2() %}
        {{ return(dq.decimal_text_by_steps(value, 400 if numerator is float and scale == 1 else scale, up)) }}
    {% endif %}
    {% set units = -(-numerator * 10 ** scale // denominator) if up else numerator * 10 ** scale // denominator %}
    {% set digits = "0" * scale ~ units | abs %}
    {% set whole = digits[:digits | length - scale].lstrip("0") %}
    {% set decimals = digits[digits | length - scale:].rstrip("0") %}
    {{ return(("-" if units < 0 else "") ~ (whole or "0") ~ ("." ~ decimals if decimals else "")) }}
{% endmacro %}

{#- Whether an exact number meets every limit. What is no number meets none. -#}
{% macro meets(value, limits) %}
    {% set tests = {
        "equal_to": "eq", "not_equal_to": "ne", "greater_than": "gt", "at_least": "ge", "less_than": "lt",
        "at_most": "le",
    } %}
    {% set value = dq.fraction(value) %}
    {% if not value %}
        {{ return(false) }}
    {% endif %}
    {% for operator, limit in limits.items() %}
        {% if not (dq.compare(value, limit[0]) <= 0 or dq.compare(value, limit[1]) >= 0 if operator == "outside"
            else dq.compare(value, limit[0]) < 0 or dq.compare(value, limit[1]) > 0 if operator == "strictly_outside"
            else [dq.compare(value, limit)] | reject("none") | select(tests[operator], 0) | list) %}
            {{ return(false) }}
        {% endif %}
    {% endfor %}
    {{ return(true) }}
{% endmacro %}
