{#- The newest rows of history, at a cost that does not grow with the older ones.

    A sequence is the rows of one subject that follow one another in time, such as one rule's values in one place.
    PostgreSQL has an index for each kind. A query steps through it from one sequence to the next, and reads only the
    end of each. The other engines keep history by column and have no such indexes, so they read all of the rows. -#}

{#- {kind: {table, rows, key, time}}. `key` tells a subject's sequences apart, and is hashed where it could be too long
    for an index. These are part of history's format, as the indexes are made from them. -#}
{% macro sequence_kinds() %}
    {% set place, results = "coalesce(place_key, '')", "quality_result" %}
    {{ return({
        "places": {"table": results, "rows": "measured_at is not null", "key": place, "time": "measured_at"},
        "values": {
            "table": results, "rows": "metric_key is not null and value is not null", "time": "as_of",
            "key": "md5(rule_id || ' ' || coalesce(field_name, '') || ' ' || metric_key || " ~ place ~ ")",
        },
        "watermarks": {
            "table": results, "rows": "watermark_state is not null", "key": "watermark_key", "time": "measured_at",
        },
        "findings": {
            "table": results, "rows": "status in ('fail', 'warn') and severity <> 'INFO' and not acknowledged",
            "time": "measured_at",
            "key": "md5(rule_id || ' ' || coalesce(table_key, '') || ' ' "
                ~ "|| case when scope = 'increment' then coalesce(watermark_key, '') else '' end)",
        },
        "buckets": {
            "table": "quality_bucket", "rows": "bucket is not null", "time": "bucket",
            "key": "md5(rule_id || ' ' || metric_key || " ~ place ~ ")",
        },
    }) }}
{% endmacro %}

{% macro sequence_indexes() %}
    {% set statements = [] %}
    {% for kind in dq.sequence_kinds().values() %}
        {% do statements.append(
            "create index on %s" ~ kind.table ~ " (environment, subject_key, (" ~ kind.key ~ "), " ~ kind.time
            ~ ") where " ~ kind.rows
        ) %}
    {% endfor %}
    {{ return(statements) }}
{% endmacro %}

{#- SQL for the rows of a place's environment and of its `subjects`, which are all if that is none. -#}
{% macro of_subjects(place) %}
    {{ return(
        "environment = " ~ dq.literal(place.environment)
        ~ (" and subject_key " ~ dq.one_of(place.subjects) if place.subjects else "")
    ) }}
{% endmacro %}

{% macro can_walk(place) %}
    {{ return(dq.dialect().walks_indexes and place.version >= 3) }}
{% endmacro %}

{#- The rows of a query that is built on those below. The planner cannot tell how few rows such a query reads, and would
    spend a second compiling it. -#}
{% macro read_recent(place, query) %}
    {{ return(dq.statement_rows(("set local jit = off; " if dq.can_walk(place) else "") ~ query)) }}
{% endmacro %}

{#- A query for (subject_key, sequence_key, first_time) of each sequence of a kind. -#}
{% macro sequence_starts(place, name) %}
    {% set kind = dq.sequence_kinds()[name] %}
    {% set keys = "select subject_key, " ~ kind.key ~ " as sequence_key, " %}
    {% set rows = " from " ~ dq.stored_table(place, kind.table) ~ " as r where " ~ kind.rows ~ " and " %}
    {% if not dq.can_walk(place) %}
        {{ return(keys ~ "min(" ~ kind.time ~ ") as first_time" ~ rows ~ dq.of_subjects(place) ~ " group by 1, 2") }}
    {% endif %}
    {% set next = keys ~ kind.time ~ " as first_time" ~ rows ~ "environment = " ~ dq.literal(place.environment) %}
    {% set first, literals = " order by 1, 2, 3 limit 1", [] %}
    {% for key in dict.fromkeys(place.subjects or []) %}
        {% do literals.append(dq.literal(key)) %}
    {% endfor %}
    {% set query -%}
        with recursive starts as (
            {% if place.subjects %}
                select found.*
                from unnest(array[{{ literals | join(", ") }}]) as wanted,
                    lateral ({{ next }} and subject_key = wanted{{ first }}) as found
                union all
                select found.* from starts, lateral (
                    {{ next }} and subject_key = starts.subject_key and {{ kind.key }} > starts.sequence_key{{ first }}
                ) as found
            {% else %}
                ({{ next }}{{ first }})
                union all
                select found.* from starts, lateral (
                    {{ next }} and (subject_key, {{ kind.key }}) > (starts.subject_key, starts.sequence_key){{ first }}
                ) as found
            {% endif %}
        )
        select * from starts
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- A query for the rows of a kind that meet `condition`. It may leave out those of a sequence that come before its
    newest `count` times, so what reads it must still choose among them. A time counts only if it has a row `r` that
    meets `counted`. -#}
{% macro recent_rows(place, name, count, condition="1 = 1", counted="1 = 1") %}
    {% set kind = dq.sequence_kinds()[name] %}
    {% set rows = " from " ~ dq.stored_table(place, kind.table) ~ " as r where " ~ kind.rows ~ " and " ~ condition %}
    {% if not dq.can_walk(place) %}
        {{ return("select *" ~ rows ~ " and " ~ dq.of_subjects(place)) }}
    {% endif %}
    {% set own = rows ~ " and environment = " ~ dq.literal(place.environment)
        ~ " and subject_key = starts.subject_key and " ~ kind.key ~ " = starts.sequence_key" %}
    {#- The last `order by` keeps the planner to the index, and from joining in any other order. -#}
    {% set query -%}
        select found.*
        from ({{ dq.sequence_starts(place, name) }}) as starts,
            lateral (
                select *{{ own }} and {{ kind.time }} >= coalesce((
                    select distinct {{ kind.time }}{{ own }} and {{ counted }}
                    order by 1 desc limit 1 offset {{ count - 1 }}
                ), starts.first_time)
                order by {{ kind.time }}
            ) as found
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- A query for the rows `r` of the query `rows`, each with `is_spoilt`: whether its run has a result for the same
    subject that meets `condition`. -#}
{% macro with_spoilt(place, rows, condition) %}
    {% if dq.can_walk(place) %}
        {{ return("select r.*, " ~ dq.is_spoilt(place, condition) ~ " as is_spoilt from (" ~ rows ~ ") as r") }}
    {% endif %}
    {% set query -%}
        select r.*, other.subject_key is not null as is_spoilt
        from ({{ rows }}) as r
        left join (
            select distinct quality_run_id, subject_key from {{ dq.history_prefix(place) }}quality_result
            where {{ dq.of_subjects(place) }} and {{ condition }}
        ) as other on other.quality_run_id = r.quality_run_id and other.subject_key = r.subject_key
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{#- The same of one row `r`, looked up in an index. Without `offset 0`, the planner may hash all results first. -#}
{% macro is_spoilt(place, condition) -%}
    exists (
        select 1 from {{ dq.history_prefix(place) }}quality_result
        where subject_key = r.subject_key and measured_at = r.measured_at and quality_run_id = r.quality_run_id
            and {{ condition }}
        offset 0
    )
{%- endmacro %}
