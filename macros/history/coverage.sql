{#- A series is the rows that are measured again and again: the whole table, each day's rows, or each new file. A
    result's `coverage` names its series. Acknowledgements, alerts and baselines stay within one. Which rows of it a
    result judged is in its `rows_key`: see evidence.sql.

    The runner tells of its --table, --data, --where and --series in `past.instead`. -#}
{% macro rows_instead(past) %}
    {{ return(dict({"table": none, "files": none, "where": none, "series": none}, **(past.get("instead") or {}))) }}
{% endmacro %}

{#- A filter or a table's name without the dates and numbers in it, which move on with each load. -#}
{% macro normalised_filter(text) %}
    {{ return(modules.re.sub("('[^'\\d]*')|'[^']*'|\\b\\d[\\d.]*|(?<=_)\\d{4,}|[\\s()]", "\\1", text or "") | lower) }}
{% endmacro %}

{#- For example `whole`, `increment`, `rows of a file`, `rows where day=` or `rows in series north`. -#}
{% macro coverage(rule, past) %}
    {% set instead = dq.rows_instead(past) %}
    {% set rows = rule.scope or ("rows" if instead.values() | select | list else "whole") %}
    {% if instead.series %}
        {{ return(
            rows ~ (" of another table" if instead.table else " of a file" if instead.files else "") ~ " in series "
            ~ instead.series
        ) }}
    {% endif %}
    {{ return(
        rows
        ~ (" of " ~ dq.normalised_filter(instead.table) if instead.table else " of a file" if instead.files else "")
        ~ (" where " ~ dq.normalised_filter(instead.where) if instead.where else "")
    ) }}
{% endmacro %}

{#- The name that a user gave the series of a coverage, or an empty text. -#}
{% macro series_name(coverage) %}
    {{ return(((coverage or "").split(" in series ") + [""])[1]) }}
{% endmacro %}

{#- Values are compared only with those of the same metric in the same series. Without a name for the series, a filter
    counts without its dates and numbers, so that one which moves on with each load, such as day = '2024-01-31', keeps
    its baseline. `by_file_name` gives the key as format 1 of history had it. -#}
{% macro metric_key(subject, rule, past, by_file_name=false) %}
    {% set instead = dq.rows_instead(past) %}
    {#- A monitor asks for its key while it is planned, before its subject has a `scope`. -#}
    {% set filter = subject.table_filter if rule.type == "MONITOR" else subject.scope %}
    {% if instead.series %}
        {% set rows = dq.normalised_filter(rule.where) ~ "|series " ~ instead.series %}
    {% else %}
        {% set source = instead.table or (by_file_name and instead.files) or "" %}
        {% set rows = dq.normalised_filter([rule.where or "", filter or "", source] | join("|"))
            ~ ("a file" if instead.files and not (instead.table or by_file_name) else "") %}
    {% endif %}
    {% set p = rule.parameters %}
    {% if rule.shape == "metric" %}
        {% set rows = rows ~ [p.get("time_field"), p.get("bucket"), p.get("group_by")] | select | join %}
    {% endif %}
    {% set described = [rule.metric, p.get("percentile") or "", p.get("expression") or "", rows] %}
    {% do described.append(tojson(p.only)) if p.get("only") else none %}
    {{ return(local_md5(described | join("|"))[:16]) }}
{% endmacro %}
