{#- Spark 4. Its timestamp is an instant, and timestamp_ntz has no zone. Going between them by microseconds since 1970 keeps the
    session's zone out of it. It has no fragments for history, which needs transactions. -#}
{% macro spark__dialect() %}
    {% set origin = "timestamp_ntz '1970-01-01 00:00:00'" %}
    {{ return({
        "name_mark": "`",
        "apostrophe": "\\'",
        "backslash_text": "'%s'",
        "escapes": {"${": "\\u0024{"},
        "as_text": "cast(%s as string)",
        "as_double": "cast(%s as double)",
        "float_as_text": "regexp_replace(cast(%s as string), '[.]0$', '')",
        "binary_order": "%s",
        "trim": "btrim(%s, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))",
        "is_nan": {"float": "isnan(%s)"},
        "json_member": none,
        "member": "%s[%s]",
        "epoch": "(unix_micros(%s) / 1000000)",
        "days_between": "datediff(%s, %s)",
        "in_zone": "timestampadd(microsecond, unix_micros(from_utc_timestamp(%s, %s)), " ~ origin ~ ")",
        "from_zone": "to_utc_timestamp(timestamp_micros(timestampdiff(microsecond, " ~ origin ~ ", %s)), %s)",
        "instant": "timestamp_ltz '%s'",
        "moment": "timestamp_ntz '%s'",
        "percentile": "percentile(%(value)s, %(share)s)",
        "pause": "select reflect('java.lang.Thread', 'sleep', cast(1000 * %s as bigint))",
        "null_on_error": none,
        "catches_errors": false,
        "renames_first_column": false,
        "pattern_trial": "try_reflect('java.util.regex.Pattern', 'compile', %s)",
        "samples": ["%(source)s tablesample (%(percent)s percent) repeatable (%(seed)s) as %(alias)s"],
        "item_count": "json_array_length(%s)",
        "distinct_item_count": "size(array_distinct(from_json(%s, 'array<string>')))",
        "member_count": "size(map_filter(from_json(%s, 'map<string, string>'), (name, member) -> member is not null))",
        "as_json": "to_json(%s)",
        "text_as_json": "%s",
        "text_list": "array_compact(array(%s))",
        "row_hash": "cast(xxhash64(%s) as decimal(38, 0))",
        "count_if": "count(case when %s then 1 end)",
        "few_values": none,
        "sorts_in_scan": true,
    }) }}
{% endmacro %}

{#- Java lets $ match before a last line break, keeps a dot from more than \n, and has its own spelling of named classes.
    Without a value, this gives the pattern alone, for `pattern_trial`. -#}
{% macro spark__matches(value, pattern, whole, case_sensitive) %}
    {% set letters, tokens = dq.pattern_tokens(pattern) %}
    {% set parts = [] %}
    {% for token in tokens %}
        {% if token.startswith("[") and token | length > 1 %}
            {% do parts.append("[") %}
            {% for piece in modules.re.findall("(?s)\\[:\\w+:\\]|\\\\.|.", token[1:]) %}
                {% do parts.append("\\" ~ piece if piece in ("[", "&") else piece if not piece.startswith("[:") else "\\w" if piece == "[:word:]"
                    else "\\p{" ~ {"xdigit": "XDigit", "ascii": "ASCII"}.get(piece[2:-2], piece[2:-2] | capitalize) ~ "}") %}
            {% endfor %}
        {% else %}
            {% do parts.append("\\z" if token == "$" and "m" not in letters else token) %}
        {% endif %}
    {% endfor %}
    {% set text = "(?du" ~ letters ~ ("" if case_sensitive else "i") ~ ")" ~ ("\\A(?:" ~ parts | join ~ ")\\z" if whole else parts | join) %}
    {{ return(value ~ " rlike " ~ dq.literal(text) if value else dq.literal(text)) }}
{% endmacro %}

{% macro spark__describe(query) %}
    {% set kinds = {
        "string": "text", "varchar": "text", "char": "text", "boolean": "boolean", "float": "float", "double": "float", "decimal": "decimal",
        "tinyint": "integer", "smallint": "integer", "int": "integer", "bigint": "integer", "date": "date",
        "timestamp": "timestamptz", "timestamp_ntz": "timestamp",
    } %}
    {% set columns = [] %}
    {% for name, type in dq.cursor("describe query " ~ query).fetchall() | map("list") | map("batch", 2) | map("first") %}
        {% do columns.append({"name": name, "kind": kinds.get(type.partition("(")[0].split()[0], "other"), "type": type}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- Spark's SQL can neither catch an error nor limit a statement's time. The runner does both. -#}
{% macro spark__fetch(query, timeout) %}
    {{ return({"rows": dq.cursor(query).fetchall()}) }}
{% endmacro %}
