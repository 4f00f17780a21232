{#- Reads from a test's SQL what dbt's count of failures is a count of. It goes by the words of the SQL, and knows two
    shapes. It gives none for anything else.

        select * from orders where amount < 0                          {"unit": "row"}
        select id from orders group by id having count(*) > 1          {"unit": "group", "least_rows": 2, "sql": ...}

    A group's `sql` is the test with one more column, dq_rows, which is the number of rows in the group. -#}
{% macro test_shape(sql) %}
    {% set pieces = dq.pieces_of(
        "'(?:[^']|'')*'|\"[^\"]*\"|`[^`]*`|--[^\\n]*|/\\*[\\s\\S]*?\\*/|\\w+|\\s+|[\\s\\S]", sql,
    ) %}
    {% set words, positions = dq.words_of(pieces) %}
    {% set text = modules.re.sub(" is (not )?distinct from ", " is ", " " ~ words | join(" ") ~ " ")
        .replace(" union all ", " union_all ") %}
    {% set merges_rows = " (distinct|limit|top|fetch|offset|qualify|over|union|except|intersect|minus|pivot|semi|anti"
        ~ "|sample|tablesample|rollup|cube|grouping|\\$|\\\\) " %}
    {% set has_other_subquery = modules.re.search(
        " \\( (select|with) ", modules.re.sub(" (from|join|as|not exists|not in)( \\()+ (select|with)\\b", " ", text),
    ) %}
    {% if modules.re.search(merges_rows, text) or has_other_subquery %}
        {{ return(none) }}
    {% elif not (" group by " in text or " having " in text or dq.has_aggregate(text)) %}
        {{ return({"unit": "row"}) }}
    {% endif %}
    {% set least_rows = dq.least_rows_of_groups(text) %}
    {% set last_word = dq.end_of_grouped_list(words) if least_rows else none %}
    {% if not last_word %}
        {{ return(none) }}
    {% endif %}
    {% set end, comma = positions[last_word], "" if words[last_word - 1] == "," else "," %}
    {{ return({
        "unit": "group", "least_rows": least_rows,
        "sql": pieces[:end] | join ~ comma ~ " count(*) as dq_rows " ~ pieces[end:] | join,
    }) }}
{% endmacro %}

{#- The words and signs among the pieces of some SQL, in lower case, and the position of each. A quoted text or name
    becomes one word without its content. An ephemeral model is a table to the test, so its SQL is left out. -#}
{% macro words_of(pieces) %}
    {% set words, positions, model = [], [], namespace(depth=0) %}
    {% for piece in pieces %}
        {% if model.depth %}
            {% set model.depth = model.depth + (1 if piece == "(" else -1 if piece == ")" else 0) %}
        {% elif piece == "(" and words | length > 1 and words[-1] == "as" and words[-2].startswith("__dbt__cte__") %}
            {% set model.depth = 1 %}
        {% elif piece | trim and not piece.startswith(("--", "/*")) %}
            {#- Engines differ on whether a backslash keeps a quote from ending its text. -#}
            {% do words.append("\\" if "\\'" in piece else "quoted" if piece[0] in "'\"`" else piece | lower) %}
            {% do positions.append(loop.index0) %}
        {% endif %}
    {% endfor %}
    {{ return((words, positions)) }}
{% endmacro %}

{% macro has_aggregate(text) %}
    {{ return(modules.re.search(
        " (count\\w*|\\w*sum|\\w*avg|mean|min|max|\\w*agg|bool\\w+|logical_\\w+|bit_?(and|or|xor)|every|any_value"
        ~ "|list|collect_\\w+|group_concat|std\\w*|var(_\\w+|iance\\w*)|median|mode|mad|percentile\\w*|quantile\\w*"
        ~ "|approx\\w+|hll\\w*|corr|covar\\w+|regr\\w+|arg_?m\\w+|m(in|ax)_by|histogram|product|entropy|skew\\w*"
        ~ "|first|last|kurtosis\\w*|arbitrary) \\( ",
        text,
    ) is not none) }}
{% endmacro %}

{#- The number of rows that each failing group has at least. It is none unless the test's rows are the groups of its one
    GROUP BY, chosen only by their keys or for having too many rows. More rows are then always a worse finding. -#}
{% macro least_rows_of_groups(text) %}
    {% set counted = modules.re.sub(" count \\( [*1] \\)", " row_count", text) %}
    {% set halves = counted.split(" group by ") %}
    {% if halves | length != 2 or dq.has_aggregate(counted)
            or modules.re.search(" (union_all|not (in|exists)( \\()+ (select|with)) ", counted) %}
        {{ return(none) }}
    {% endif %}
    {% set before, after = halves[0], modules.re.sub(" \\) as dbt_test $", " ", halves[1]) %}
    {% set ending = dq.match_whole(
        "(.+?)(?: having row_count > (\\d+))?(?: order by [^()]+?)?(?: \\) select \\* from (\\w+)(?: where (.+))?)? ",
        after,
    ) %}
    {% if not ending %}
        {{ return(none) }}
    {% endif %}
    {% set keys, most, source, condition = ending.groups() %}
    {% set named = modules.re.search(" row_count (?:as )?(?!from )(\\w+)", before) %}
    {% set by_count = dq.match_whole(named.group(1) ~ " > (\\d+)", condition or "") if named else none %}
    {% set chooses_by_size = named and " " ~ named.group(1) ~ " " in " " ~ condition ~ " " and not by_count %}
    {% set is_last = not source or (before.split(" as ( select ")[:-1] | join(" ")).endswith(" " ~ source) %}
    {% if modules.re.search(" (select|having|join|row_count) ", " " ~ keys ~ " " ~ condition ~ " ")
            or keys.count("(") != keys.count(")") or chooses_by_size or not is_last or before.count(" row_count") > 1 %}
        {{ return(none) }}
    {% endif %}
    {{ return(1 + [(most or 0) | int, by_count.group(1) | int if by_count else 0] | max) }}
{% endmacro %}

{#- The index of the FROM that ends the select list of the one query that has a GROUP BY. -#}
{% macro end_of_grouped_list(words) %}
    {% set open_queries = [none] %}
    {% for word in words %}
        {% if word == "(" %}
            {% do open_queries.append(none) %}
        {% elif word == ")" %}
            {% do open_queries.pop() %}
        {% elif word == "from" and words[loop.index0 - 1] != "distinct" %}
            {% do open_queries.pop() %}
            {% do open_queries.append(loop.index0) %}
        {% elif word == "group" and words[loop.index] == "by" %}
            {{ return(open_queries[-1]) }}
        {% endif %}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}
