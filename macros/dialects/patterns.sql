{#- A pattern as (its leading flags, its pieces): escapes, bracketed classes, runs of plain text and single marks. A
    named group comes as one that captures nothing, which every engine spells alike. -#}
{% macro pattern_tokens(pattern) %}
    {% set flags = modules.re.match("\\(\\?([ims]+)\\)", pattern) %}
    {% set tokens = [] %}
    {% for token in modules.re.findall(
        "(?s)\\\\x[0-9a-fA-F]{2}|\\\\.|\\[\\^?\\]?(?:\\[:\\w+:\\]|\\\\.|[^\\]])*\\]|\\(\\?P?<\\w+>|[^\\\\\\[(.$]+|.",
        pattern[flags.end():] if flags else pattern,
    ) %}
        {% do tokens.append("(?:" if token.startswith("(?") else token) %}
    {% endfor %}
    {{ return((flags.group(1) if flags else "", tokens)) }}
{% endmacro %}

{#- A pattern for an engine of Perl's family, where $ matches before a last line break and classes may reach beyond
    ASCII. `flags` are the engine's own. -#}
{% macro perl_pattern(pattern, whole, case_sensitive, flags="") %}
    {% set classes = {
        "\\d": "0-9", "\\w": "0-9A-Za-z_", "\\s": " \\t\\n\\f\\r", "[:digit:]": "0-9", "[:word:]": "0-9A-Za-z_",
        "[:alpha:]": "A-Za-z", "[:alnum:]": "0-9A-Za-z", "[:upper:]": "A-Z", "[:lower:]": "a-z",
        "[:xdigit:]": "0-9A-Fa-f", "[:blank:]": " \\t", "[:space:]": " \\t-\\r", "[:punct:]": "!-/:-@\\[-`{-~",
        "[:graph:]": "!-~", "[:print:]": " -~", "[:cntrl:]": "\\x00-\\x1f\\x7f", "[:ascii:]": "\\x00-\\x7f", "[": "\\[",
        "&": "\\&",
    } %}
    {% set letters, tokens = dq.pattern_tokens(pattern) %}
    {% set parts = [] %}
    {% for token in tokens %}
        {% if token.startswith("[") and token | length > 1 %}
            {% do parts.append("[") %}
            {% for piece in modules.re.findall("(?s)\\[:\\^?\\w+:\\]|\\\\.|.", token[1:]) %}
                {#- A named class that is not known must stay invalid. -#}
                {% do parts.append(classes.get(piece, "\\p{" ~ piece ~ "}" if piece.startswith("[:") else piece)) %}
            {% endfor %}
        {% elif token.startswith("\\") and token | lower in classes %}
            {% do parts.append(("[" if token in classes else "[^") ~ classes[token | lower] ~ "]") %}
        {% else %}
            {% do parts.append("\\z" if token == "$" and "m" not in letters else token) %}
        {% endif %}
    {% endfor %}
    {% set flags = flags ~ letters ~ ("" if case_sensitive else "i") %}
    {{ return(dq.literal(
        ("(?" ~ flags ~ ")" if flags else "") ~ ("\\A(?:" ~ parts | join ~ ")\\z" if whole else parts | join)
    )) }}
{% endmacro %}
