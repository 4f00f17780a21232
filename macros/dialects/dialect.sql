{#- What differs between engines. `dialect` gives the fragments that are plain text, with %s for their
    operands; the three macros after it need logic. Only what standard SQL settles has a default. -#}
{% macro dialect() %}
    {% set memory = dq.memory() %}
    {% if "dialect" not in memory %}
        {% do memory.update(dialect=dict({
            "escapes": {}, "instant": "timestamp with time zone '%s'", "moment": "timestamp '%s'", "from_zone": "(%s at time zone %s)",
            "days_between": "(%s - %s)", "renames_first_column": true, "catches_errors": false,
        }, **adapter.dispatch("dialect", "dq")())) %}
    {% endif %}
    {{ return(memory.dialect) }}
{% endmacro %}

{% macro default__dialect() %}
    {% set engine = adapter.type() %}
    {% do exceptions.raise_compiler_error(
        "dq has no dialect for " ~ engine ~ ". Define " ~ engine ~ "__dialect, " ~ engine ~ "__matches, "
        ~ engine ~ "__describe and " ~ engine ~ "__fetch in your project, after the model of dq's "
        ~ "macros/dialects/duckdb.sql, and put your project first in the dispatch order for dq."
    ) %}
{% endmacro %}

{#- SQL that is true when the text `value` matches `pattern`, which is in RE2's syntax. -#}
{% macro matches(value, pattern, whole, case_sensitive) %}
    {{ return(adapter.dispatch("matches", "dq")(value, pattern, whole, case_sensitive)) }}
{% endmacro %}

{#- A pattern as (its leading flags, its pieces): escapes, bracketed classes, runs of plain text and single marks. A named group
    comes as one that captures nothing, which every engine spells alike. -#}
{% macro pattern_tokens(pattern) %}
    {% set flags = modules.re.match("\\(\\?([ims]+)\\)", pattern) %}
    {% set tokens = [] %}
    {% for token in modules.re.findall(
        "(?s)\\\\x[0-9a-fA-F]{2}|\\\\.|\\[\\^?\\]?(?:\\[:\\w+:\\]|\\\\.|[^\\]])*\\]|\\(\\?P?<\\w+>|[^\\\\\\[(.$]+|.", pattern[flags.end():] if flags else pattern
    ) %}
        {% do tokens.append("(?:" if token.startswith("(?") else token) %}
    {% endfor %}
    {{ return((flags.group(1) if flags else "", tokens)) }}
{% endmacro %}

{#- The columns of a query as [{name, kind, type}]. The kinds are text, integer, decimal, float, boolean,
    date, time, timestamp, timestamptz, json and other. -#}
{% macro describe(query) %}
    {{ return(adapter.dispatch("describe", "dq")(query)) }}
{% endmacro %}

{#- Runs a query that only reads. Gives {rows}, or {error, cause} for a failure that the engine lets a macro
    survive, where cause is statement, data or timeout. -#}
{% macro fetch(query, timeout) %}
    {{ return(adapter.dispatch("fetch", "dq")(query, timeout)) }}
{% endmacro %}

{#- The cursor of a statement, without a transaction of dbt's and without the cost of an agate table. -#}
{% macro cursor(statement) %}
    {{ return(adapter.add_query(statement, auto_begin=false)[1]) }}
{% endmacro %}

{#- Every text value reaches SQL through this macro. -#}
{% macro literal(text) %}
    {% set sql = dq.dialect() %}
    {% if text is none %}
        {{ return(sql.as_text % "null") }}
    {% endif %}
    {% set text = text | string %}
    {% set has_backslash = "\\" in text and sql.backslash_text %}
    {% set text = (text.replace("\\", "\\\\") if has_backslash else text).replace("'", sql.apostrophe) %}
    {% set escaped = namespace(text=text) if sql.escapes else none %}
    {% for plain, escape in sql.escapes.items() %}
        {% set escaped.text = escaped.text.replace(plain, escape) %}
    {% endfor %}
    {{ return((sql.backslash_text if has_backslash else "'%s'") % (escaped.text if escaped else text)) }}
{% endmacro %}

{#- Every name reaches SQL through this macro. dbt's own quoting lets a quote mark in a name through. -#}
{% macro identifier(name) %}
    {% set mark = dq.dialect().name_mark %}
    {{ return(mark ~ (name | string).replace(mark, mark ~ mark) ~ mark) }}
{% endmacro %}
