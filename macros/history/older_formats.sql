{#- Stored rows are never rewritten, so the columns that format 3 added are null in earlier rows. Those rows said which
    rows they judged only in the words of `coverage`, and these macros read that for them. -#}

{#- SQL for the name of the series of a result, decision or notification, or an empty text. -#}
{% macro series_sql(row) -%}
    {% set named = {"text": row ~ ".coverage", "separator": "' in series '", "number": "2"} -%}
    coalesce({{ row }}.series, case when {{ row }}.coverage like '% in series %'
        then {{ dq.fill(dq.dialect().text_part, named) }} else '' end)
{%- endmacro %}

{#- SQL for `rows_key` of the result `r`, given its subject's detail `s` and its run's row of
    `older_stand_ins`. -#}
{% macro rows_key_sql(r, s, stand_in) -%}
    {% set filter = {"text": r ~ ".coverage", "separator": "' where '", "number": "2"} -%}
    case when {{ r }}.has_all_rows is not null then {{ r }}.rows_key
        when {{ r }}.coverage = 'rows' then '{{ dq.visible_rows() }}'
        when {{ r }}.coverage like '% where %' and {{ stand_in }}.table_key = 'other file'
            then {{ dq.fill(dq.dialect().text_part, filter) }}
        when {{ r }}.coverage like '% where %' or {{ r }}.coverage like '% in series %' then {{ s }}.row_filter end
{%- endmacro %}

{#- The runs and subjects for which a file or another table stood in, each with a `table_key` for that. A table has
    its own key once a later run has been given the same name. -#}
{% macro older_stand_ins(h) %}
    {% set kind = namespace(sql=dq.current_coverage_sql("r")) %}
    {% for separator, number in ((" in series ", "1"), (" where ", "1"), (" of ", "2")) %}
        {% set kind.sql = dq.fill(
            dq.dialect().text_part, {"text": kind.sql, "separator": "'" ~ separator ~ "'", "number": number},
        ) %}
    {% endfor %}
    select runs.quality_run_id, runs.subject_key,
        case runs.kind when 'a file' then 'other file' else coalesce(
            located.table_key, {{ dq.concatenated(["'other table '", "coalesce(s.table_name, runs.kind)"]) }}
        ) end as table_key
    from (
        select quality_run_id, subject_key, max({{ kind.sql }}) as kind from {{ h }}quality_result as r
        where has_all_rows is null and coverage <> 'whole' and coverage like '% of %'
        group by quality_run_id, subject_key
    ) as runs
    join {{ h }}quality_subject_detail as s
        on s.quality_run_id = runs.quality_run_id and s.subject_key = runs.subject_key
    left join (
        select subject_key, table_name, {{ dq.nearest_table_key() }} as table_key from {{ h }}quality_subject_detail
        where read_from = 'other table' and qualified_name is not null
        group by subject_key, table_name
    ) as located on located.subject_key = s.subject_key and located.table_name = s.table_name
    where runs.kind <> ''
{% endmacro %}

{#- SQL for one of a group's table keys: one in history's own database, if there is any. -#}
{% macro nearest_table_key() -%}
    coalesce(max(case when table_key like 'here/%' then table_key end), max(table_key))
{%- endmacro %}

{#- A result that does not say where its table is counts for the first table of its subject that a run has located.
    One in history's own database goes first, since the others may be developers'. -#}
{% macro first_tables(h) %}
    select environment, subject_key, table_key from (
        select *, row_number() over (partition by environment, subject_key
            order by case when table_key like 'here/%' then 0 else 1 end, started_at, table_key) as position
        from (
            select d.environment, s.subject_key, s.table_key, min(d.started_at) as started_at
            from {{ h }}quality_subject_detail as s
            join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
            left join {{ h }}quality_decision as gone on gone.environment = d.environment and gone.decided_by = 'dq'
                and gone.subject_key = s.subject_key and gone.table_key = s.table_key and gone.decided_at > d.started_at
            where s.read_from in ('table', 'file') and s.table_key <> '{{ dq.unread_table() }}' and gone.kind is null
            group by d.environment, s.subject_key, s.table_key
        ) as located
    ) as located
    where position = 1
{% endmacro %}

{#- Until then it counts for a table of the same name that another subject has located. This gives those tables by their
    names, with and without their schemas. -#}
{% macro tables_by_name(h) %}
    {% set bare = {"text": "s.qualified_name", "separator": "'.'", "number": "2"} %}
    select environment, table_name, {{ dq.nearest_table_key() }} as table_key
    from (
        select d.environment, s.table_key,
            case when is_bare then {{ dq.fill(dq.dialect().text_part, bare) }} else s.qualified_name end as table_name
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        cross join (select true as is_bare union all select false) as forms
        where s.qualified_name is not null
    ) as named
    group by environment, table_name
{% endmacro %}

{#- SQL for `schema.table` or `table`, from a name as a run quoted it. -#}
{% macro plain_name_sql(name) %}
    {% set sql, parts = dq.dialect(), [] %}
    {% set plain = "replace(replace(" ~ name ~ ", '\"', ''), '`', '')" %}
    {% set plain = plain if sql.minds_case else "lower(" ~ plain ~ ")" %}
    {% for number in "23" %}
        {% do parts.append(dq.fill(sql.text_part, {"text": plain, "separator": "'.'", "number": number})) %}
    {% endfor %}
    case when length({{ name }}) - length(replace({{ name }}, '.', '')) = 2
        then {{ dq.concatenated([parts[0], "'.'", parts[1]]) }} else {{ plain }} end
{% endmacro %}

{#- If there is none, the table is taken to be in history's own database. This is SQL for its name there. -#}
{% macro name_with_schema_sql(name) -%}
    case when {{ dq.contains(name, "'.'") }} then {{ name }}
        else {{ dq.concatenated(["'" ~ dq.dialect().usual_schema ~ ".'", name]) }} end
{%- endmacro %}

{#- Format 1 put a file's name into the coverage. These give a stored coverage as it is written now. -#}
{% macro current_coverage(coverage) %}
    {{ return(
        coverage if dq.series_name(coverage)
        else modules.re.sub(dq.named_file_pattern(), " of a file ", coverage or "") | trim
    ) }}
{% endmacro %}

{% macro current_coverage_sql(row) -%}
    case when {{ row }}.table_key is not null then {{ row }}.coverage
        when {{ row }}.coverage like '% of %' and {{ row }}.coverage not like '% in series %'
            then trim(regexp_replace({{ row }}.coverage, '{{ dq.named_file_pattern() }}', ' of a file '))
        else {{ row }}.coverage end
{%- endmacro %}

{% macro named_file_pattern() %}
    {{ return(
        " of ([^ ]*[*.-])?(csv|tsv|tab|psv|txt|dat|json|jsonl|ndjson|parquet|pq|xlsx|xlsm|xlsb|xls|ods"
        ~ "|sqlite|db|gz)( |$)"
    ) }}
{% endmacro %}

{#- SQL that is true for the key that `older_stand_ins` gives a table which no run has located yet. -#}
{% macro is_older_stand_in(table_key) %}
    {{ return(table_key ~ " like 'other table %'") }}
{% endmacro %}
