{#- A series is the rows that are measured again and again: the whole table, each day's rows, or each new file. A
    result's `coverage` names its series. Findings, acknowledgements, alerts and baselines all stay within one.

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

{#- The name that a user gave the series of a coverage, or an empty text. The second macro is the same in SQL. -#}
{% macro series_name(coverage) %}
    {{ return(((coverage or "").split(" in series ") + [""])[1]) }}
{% endmacro %}

{% macro series_name_sql(coverage) -%}
    case when {{ coverage }} like '% in series %'
        then {{ dq.fill(dq.dialect().text_part, {"text": coverage, "separator": "' in series '", "number": "2"}) }}
        else '' end
{%- endmacro %}

{#- Format 1 of history put a file's name into the coverage. These give a stored coverage as it is written now. -#}
{% macro current_coverage(coverage) %}
    {{ return(
        coverage if dq.series_name(coverage)
        else modules.re.sub(dq.named_file_pattern(), " of a file ", coverage or "") | trim
    ) }}
{% endmacro %}

{% macro current_coverage_sql(coverage) -%}
    case when {{ coverage }} like '% of %' and {{ coverage }} not like '% in series %'
        then trim(regexp_replace({{ coverage }}, '{{ dq.named_file_pattern() }}', ' of a file '))
        else {{ coverage }} end
{%- endmacro %}

{% macro named_file_pattern() %}
    {{ return(
        " of ([^ ]*[*.-])?(csv|tsv|tab|psv|txt|dat|json|jsonl|ndjson|parquet|pq|xlsx|xlsm|xlsb|xls|ods"
        ~ "|sqlite|db|gz)( |$)"
    ) }}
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
    {{ return(local_md5(described | join("|"))[:16]) }}
{% endmacro %}
