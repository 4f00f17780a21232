{#- A parameter's value in its declared kind, from YAML's types or from Hop's strings. The kinds: count, number,
    amount (a number that keeps all its digits), ratio, boolean, text, exact (text that may be empty), scalar, list,
    tolerance, change, limits, duration, relation, mapping, mappings (a list of them), or a list of the words to choose
    from. -#}
{% macro read_parameter(rule, key, value, kind) %}
    {% set value = value | string if value.render is defined else value %}{# a dbt relation #}
    {% set is_scalar = value is string or value is not iterable %}
    {% set text = value | string | trim if is_scalar else none %}
    {% set number = dq.number(value) if kind in ("count", "number", "amount", "ratio", "tolerance") else none %}
    {% if kind is not string %}
        {% for word in kind if is_scalar and word | lower == text | lower %}
            {{ return(word) }}
        {% endfor %}
        {% set wanted = "one of " ~ kind | join(", ") %}
    {% elif kind == "count" %}
        {% if number is not none and number >= 0 and number == number | int %}
            {{ return(number | int) }}
        {% endif %}
        {% set wanted = "a whole number, 0 or more, without separators" %}
    {% elif kind in ("number", "amount") %}
        {% if number is not none %}
            {{ return(dq.exact_number(value) if kind == "amount" else number) }}
        {% endif %}
        {% set wanted = "a number, with a point for decimals" %}
    {% elif kind == "ratio" %}
        {% if number is not none and number >= 0 and number <= 1 %}
            {{ return(dq.exact_number(value)) }}
        {% endif %}
        {% set wanted = "a number from 0 to 1, such as 0.05 for 5%" %}
    {% elif kind == "boolean" %}
        {% if text | lower in ("true", "y", "yes", "false", "n", "no") %}
            {{ return(text | lower in ("true", "y", "yes")) }}
        {% endif %}
        {% set wanted = "true or false" %}
    {% elif kind in ("text", "exact") %}
        {% if is_scalar and (text or kind == "exact") %}
            {{ return(value | lower if value is boolean else value | string) }}
        {% endif %}
        {% set wanted = "text; in YAML, put it in quotes" %}
    {% elif kind == "scalar" %}
        {% if is_scalar and value is not boolean %}
            {{ return(text) }}
        {% endif %}
        {% set wanted = "one number, date or text" %}
    {% elif kind == "relation" %}
        {% if value is string %}
            {{ return(value) }}
        {% endif %}
        {% set wanted = "a table, such as ref('customers') or sales.customers" %}
    {% elif kind == "list" %}
        {% set items = modules.re.split("[,;|]", value) | map("trim") | select | list if value is string
            else [value] if is_scalar else [] if value is mapping else value | list %}
        {% if items and not items | reject("string") | select("iterable") | list %}
            {{ return(items) }}
        {% endif %}
        {% set wanted = "a list of one or more plain values" %}
    {% elif kind == "tolerance" %}
        {% set percent = dq.exact_number(text[:-1] | trim ~ "e-2") if text and text.endswith("%") else none %}
        {% if percent is not none and dq.number(percent) >= 0 and dq.number(percent) <= 1 %}
            {{ return({"share": percent}) }}
        {% endif %}
        {% if number is integer and number >= 0 %}
            {{ return({"rows": number}) }}
        {% endif %}
        {% if number is float and number >= 0 and number < 1 %}
            {{ return({"share": dq.exact_number(value)}) }}
        {% endif %}
        {% set wanted = "a whole number of rows, a share below 1 such as 0.01, or a percentage such as '1%'" %}
    {% elif kind == "change" %}
        {% set is_percent = text and text.endswith("%") %}
        {% set size = dq.number(text[:-1] if is_percent else text) %}
        {% if size is not none and size >= 0 %}
            {{ return({"percent" if is_percent else "absolute": size}) }}
        {% endif %}
        {% set wanted = "a number, 0 or more, or a percentage such as '20%'" %}
    {% elif kind == "duration" %}
        {% set units = {
            "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600,
            "d": 86400, "day": 86400, "w": 604800, "week": 604800,
        } %}
        {% set found = dq.match_whole("(\\d+(?:\\.\\d+)?) *([a-z]+?)(?:(?<=[a-z]{2})s)?", text | lower) %}
        {% if found and found.group(2) in units %}
            {{ return(dq.number(found.group(1)) * units[found.group(2)]) }}
        {% endif %}
        {% set wanted = "a number and a unit, such as '90 minutes', '12h' or '2 days'" %}
    {% elif kind == "mapping" %}
        {% if value is mapping and value %}
            {{ return(value) }}
        {% endif %}
        {% set wanted = "a mapping" %}
    {% elif kind == "mappings" %}
        {% if not is_scalar and value is not mapping and value and not value | reject("mapping") | list %}
            {{ return(value | list) }}
        {% endif %}
        {% set wanted = "a list of mappings" %}
    {% elif kind == "limits" %}
        {% set limits = dq.read_limits(value) %}
        {% if limits %}
            {{ return(limits) }}
        {% endif %}
        {% set wanted = "a mapping of equal_to, not_equal_to, greater_than, at_least, less_than "
            ~ "or at_most to a number, or of outside or strictly_outside to two" %}
    {% endif %}
    {% do rule.problems.append("`" ~ key ~ "` is " ~ value ~ ", but must be " ~ wanted ~ ".") %}
    {{ return(none) }}
{% endmacro %}

{% macro read_limits(value) %}
    {% set limits = {} %}
    {% for operator, limit in (value if value is mapping else {}).items() %}
        {% set is_pair = limit is sequence and limit is not string and limit | length == 2 %}
        {% set numbers = [dq.exact_number(limit[0]), dq.exact_number(limit[1])] if is_pair
            else [dq.exact_number(limit)] %}
        {% set operators = ["outside", "strictly_outside"] if is_pair
            else ["equal_to", "not_equal_to", "greater_than", "at_least", "less_than", "at_most"] %}
        {% if none in numbers or operator not in operators %}
            {{ return(none) }}
        {% endif %}
        {% do limits.update({operator: numbers if is_pair else numbers[0]}) %}
    {% endfor %}
    {{ return(limits) }}
{% endmacro %}
