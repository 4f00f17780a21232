{#- How numbers, limits and names are worded in messages. -#}
{% macro show_number(value) %}
    {% if value is not float %}
        {{ return(value | string) }}
    {% endif %}
    {{ return(dq.significant(value, 15 if value | abs >= 1000000 else 8)) }}
{% endmacro %}

{% macro show_count(count, noun) %}
    {{ return(dq.show_number(count) ~ " " ~ noun ~ ("" if count == 1 else "s")) }}
{% endmacro %}

{% macro show_limits(limits, unit="", in_full=false) %}
    {% set parts = [] %}
    {% for operator, limit in limits.items() %}
        {% if operator == "outside" %}
            {% do parts.append(
                "not between " ~ dq.show_number(limit[0]) ~ unit ~ " and " ~ dq.show_number(limit[1]) ~ unit
            ) %}
        {% elif operator == "strictly_outside" %}
            {% do parts.append(
                "below " ~ dq.show_number(limit[0]) ~ unit ~ " or above " ~ dq.show_number(limit[1]) ~ unit
            ) %}
        {% else %}
            {% set words = {"equal_to": "", "not_equal_to": "anything but "}.get(
                operator, operator.replace("_", " ") ~ " ",
            ) %}
            {% do parts.append(words ~ (limit if in_full else dq.show_number(limit)) ~ unit) %}
        {% endif %}
    {% endfor %}
    {{ return(parts | join(" and ")) }}
{% endmacro %}

{% macro show_list(items, most=8) %}
    {{ return(
        items[:most] | join(", ") ~ (" and " ~ (items | length - most) ~ " more" if items | length > most else "")
    ) }}
{% endmacro %}

{#- A sentence that points from a wrong name to the known one that shares most of its letter pairs, or lists them. -#}
{% macro suggest_name(given, known) %}
    {% set pairs = set(zip(" " ~ given | lower, given | lower ~ " ")) %}
    {% set ranked = [] %}
    {% for name in known %}
        {% set own = set(zip(" " ~ name | lower, name | lower ~ " ")) %}
        {% do ranked.append((2 * own.intersection(pairs) | length / (own | length + pairs | length), name | string)) %}
    {% endfor %}
    {% if ranked and (ranked | max)[0] >= 0.55 %}
        {{ return("Did you mean '" ~ (ranked | max)[1] ~ "'?") }}
    {% endif %}
    {{ return("Use one of: " ~ dq.show_list(known | list, 30) ~ "." if known else "There are none.") }}
{% endmacro %}
