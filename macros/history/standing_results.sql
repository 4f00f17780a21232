{#- The results that still matter, from which all the views of statuses are made. Each macro takes what goes before a
    table's name, and builds on the one before it. A rule is followed apart on each table that it has been run on,
    and on the rows that were held back from it. -#}

{% macro rule_partition() -%}
    partition by environment, subject_key, table_key, rule_id, field_name, is_held_back
{%- endmacro %}

{% macro is_of_whole_table(row="") %}
    {{ return(row ~ "scope = 'whole' and " ~ row ~ "series = '' and " ~ row ~ "rows_key = ''") }}
{% endmacro %}

{#- Every result since its table was last retired, with what it is evidence of. `series` and `rows_key` are empty for
    the whole table. A rule that found no row to judge has seen that a finding's rows are gone, so it `is_verdict` too.
    A unit test reads no table. The rules in `dq_sound` are left out. -#}
{% macro evidence(h) %}
    select r.environment, r.subject_key, coalesce(r.table_key, older.table_key, located.table_key, '') as table_key,
        r.rule_id, r.field_name, r.quality_run_id, r.result_seq, r.measured_at, r.status, r.scope, r.has_all_rows,
        least(r.as_of, r.measured_at) as as_of, {{ dq.series_sql("r") }} as series,
        coalesce({{ dq.rows_key_sql("r", "s", "older") }}, '') as rows_key,
        r.status in ('fail', 'warn') as is_finding,
        r.status in ('pass', 'fail', 'warn')
            or (r.status = 'skip' and coalesce(r.rows_evaluated, 1) = 0 and r.metric_key is null) as is_verdict,
        r.scope = 'increment' and {{ dq.holds_watermark() }} as is_read_again,
        coalesce(r.table_key, older.table_key, '') = 'other file' as is_stand_in,
        {{ dq.is_held_back("r") }} as is_held_back
    from {{ h }}quality_result as r
    {% if dq.spares_sound_rules() %}left join dq_sound as sound on {{ dq.same_rule("sound", "r") }}{% endif %}
    left join (
        select quality_run_id, subject_key, row_filter from {{ h }}quality_subject_detail
        where is_measured is null and row_filter is not null
    ) as s on s.quality_run_id = r.quality_run_id and s.subject_key = r.subject_key
    left join ({{ dq.older_stand_ins(h) }}) as older
        on older.quality_run_id = r.quality_run_id and older.subject_key = r.subject_key
    left join ({{ dq.first_tables(h) }}) as located on {{ dq.same_subject("located", "r") }}
    {{ dq.join_retirement(h, "r", "coalesce(r.table_key, older.table_key, located.table_key)") }}
    where retired.subject_key is null and r.rule_type <> 'DBT_UNIT_TEST'
        {{- " and (sound.subject_key is null or r.is_held_back)" if dq.spares_sound_rules() }}
{% endmacro %}

{#- Joins a result to the decisions, as `retired`, that have retired its subject or its table since. -#}
{% macro join_retirement(h, result, table_key) %}
    left join (
        select environment, subject_key, table_key, decided_at from {{ h }}quality_decision where kind = 'retire'
    ) as retired on {{ dq.same_subject("retired", result) }} and retired.decided_at > {{ result }}.measured_at
        and (retired.table_key is null or retired.table_key = {{ table_key }})
{% endmacro %}

{#- The same rows, with `ended_at` for each finding that a later verdict has covered. That verdict must stand for no
    earlier time, and have judged one of these:
      - the whole table
      - all the rows of the finding's own series and filter
      - all that its rule is about, if the finding is from before the rule's filter had a variable
      - the next increment, if the finding held the watermark back, so that its rows were read again

    `has_passed_since` leaves out the findings that were only followed by others. -#}
{% macro ended_findings(h) %}
    {% set later = "order by measured_at desc, case status when 'fail' then 0 when 'warn' then 1 else 2 end, "
        ~ "result_seq rows between unbounded preceding and 1 preceding" %}
    {% set of_rule = "over (" ~ dq.rule_partition() ~ " " ~ later ~ ")" %}
    {% set of_rows = "over (" ~ dq.rule_partition() ~ ", series, rows_key " ~ later ~ ")" %}
    {% set verdicts = {
        "whole": (dq.is_of_whole_table(), of_rule, "is_finding"),
        "same": ("scope = 'whole'", of_rows, "is_finding"),
        "own": ("scope = 'whole' and series = '' and has_all_rows", of_rule, "is_finding and rows_key = ''"),
        "increment": ("scope = 'increment'", of_rows, "is_finding and is_read_again"),
    } %}
    {% set ends, passes = [], [] %}
    {% for name, (rows, window, is_covered) in verdicts.items() %}
        {% do ends.append("case when " ~ is_covered ~ " and " ~ name ~ "_as_of >= as_of then " ~ name ~ "_at end") %}
        {% do passes.append("case when " ~ is_covered ~ " then " ~ name ~ "_passes else 0 end") %}
    {% endfor %}
    select environment, subject_key, table_key, rule_id, field_name, quality_run_id, result_seq, measured_at, status,
        scope, series, rows_key, has_all_rows, is_finding, is_stand_in, is_held_back,
        {{ dq.extreme("least", ends) }} as ended_at, {{ passes | join(" + ") }} > 0 as has_passed_since,
        later_results = 0 as is_latest, as_of, measured_at_whole
    from (
        select *, count(*) {{ of_rule }} as later_results,
            case when is_verdict and {{ dq.is_of_whole_table() }} then measured_at end as measured_at_whole
            {% for name, (rows, window, is_covered) in verdicts.items() %}
                , min(case when is_verdict and {{ rows }} then measured_at end) {{ window }} as {{ name }}_at
                , max(case when is_verdict and {{ rows }} then as_of end) {{ window }} as {{ name }}_as_of
                , count(case when is_verdict and not is_finding and {{ rows }} then 1 end) {{ window }}
                    as {{ name }}_passes
            {% endfor %}
        from ({{ dq.evidence(h) }}) as results
    ) as results
{% endmacro %}

{#- For each rule, its latest result, its findings that have not passed since, and the result that `may_stand` for it,
    each with the times that the rule's whole history gives. A pass or skip that came while a finding on other rows was
    open tells nothing of the rule's status. -#}
{% macro telling_results(h) %}
    {% set rule, never = dq.rule_partition(), dq.dialect().moment % "9999-01-01 00:00:00" %}
    {% set fails, earlier_fails = "status in ('fail', 'error')", "earlier_status in ('fail', 'error')" %}
    select * from (
        select *, max(measured_at) over ({{ rule }}) as last_run_at, max(as_of) over ({{ rule }}) as newest_as_of,
            max(measured_at_whole) over ({{ rule }}) as whole_at,
            is_telling and ended_at is null and measured_at
                = max(case when is_telling and ended_at is null then measured_at end) over ({{ rule }}) as may_stand,
            max(case when is_telling and coalesce(earlier_status, '') <> status then measured_at end)
                over ({{ rule }}) as status_since,
            max(case when status in ('fail', 'warn', 'error') and coalesce(earlier_status, 'pass') in ('pass', 'skip')
                then measured_at end) over ({{ rule }}) as broken_since,
            max(case when is_telling and ({{ fails }}) <> coalesce({{ earlier_fails }}, false) then measured_at end)
                over ({{ rule }}) as trust_changed_at
        from (
            select *, lag(status) over ({{ rule }}, is_telling
                order by measured_at, case status when 'pass' then 0 else 1 end, result_seq desc) as earlier_status
            from (
                select *, is_held_back or status not in ('pass', 'skip') or measured_at >= coalesce(
                    max(case when is_finding then coalesce(ended_at, {{ never }}) end) over ({{ rule }}
                        order by measured_at, case when is_finding then 0 else 1 end
                        rows between unbounded preceding and current row),
                    measured_at) as is_telling
                from ({{ dq.ended_findings(h) }}) as results
            ) as results
        ) as results
    ) as results
    where may_stand or is_latest or (is_finding and (ended_at is null or not has_passed_since))
{% endmacro %}

{#- Of those, the one result that `stands` for each rule, the one that `is_latest`, and the open finding that
    `is_listed` for each series, filter and scope. A file that was given in place of a table counts only until the table
    is next judged whole, and a table that could never be read only until the rule has run anywhere else. Of the
    builds that were held back, only the last counts. -#}
{% macro chosen_results(h) %}
    {% set subject, rows = "partition by environment, subject_key", dq.rule_partition() ~ ", series, rows_key, scope" %}
    {% set is_open = "is_finding and ended_at is null" %}
    select * from (
        select *,
            1 = row_number() over ({{ dq.rule_partition() }} order by case when may_stand then 0 else 1 end,
                case status when 'error' then 0 when 'fail' then 1 when 'warn' then 2 when 'skip' then 3 else 4 end,
                result_seq) as stands,
            {{ is_open }} and 1 = row_number() over ({{ rows }}
                order by case when {{ is_open }} then 0 else 1 end, measured_at desc, result_seq) as is_listed,
            min(case when is_finding and (ended_at is null or not has_passed_since) then measured_at end)
                over ({{ rows }}) as first_seen,
            max(last_run_at) over ({{ subject }}, rule_id, field_name, is_held_back) as run_anywhere_at,
            max(case when not (is_stand_in or is_held_back) then whole_at end) over ({{ subject }}) as table_judged_at
        from ({{ dq.telling_results(h) }}) as results
    ) as results
    where (stands or is_latest or is_listed) and (measured_at = last_run_at or not is_held_back)
        and not (is_stand_in and coalesce(table_judged_at, last_run_at) > last_run_at)
        and not (table_key in ('', '{{ dq.unread_table() }}') and status = 'error' and run_anywhere_at > last_run_at)
{% endmacro %}

{#- Those of the rules that their subjects still have, with their results' other columns and the acknowledgement that
    covers each finding. `rule_status` is the status of the result that stands. Of a rule that is run on several
    tables, the result on the worst of them, or else on the last, `stands_for_subject`. One on rows that were held back
    never does. -#}
{% macro current_results(h) %}
    {% set rule = dq.rule_partition() %}
    select {{ dq.standing_columns() | join(", ") }},
        stands and not is_held_back
        and 1 = row_number() over (partition by environment, subject_key, rule_id, field_name order by
            case when not stands or is_held_back then 4 when status = 'error' then 0 when status = 'fail' then 1
                when status = 'warn' then 2 else 3 end,
            last_run_at desc) as stands_for_subject
    from (
        select *, max(case when is_dropped then 1 else 0 end) over ({{ rule }}) as dropped,
            max(case when stands then status end) over ({{ rule }}) as rule_status,
            max(case when is_listed and {{ dq.is_of_whole_table() }} and comment is null then 1 else 0 end)
                over ({{ rule }}) = 1 as fails_as_a_whole,
            row_number() over ({{ rule }}, quality_run_id, result_seq
                order by case when acknowledged_table = table_key then 0 else 1 end, acknowledged_at desc) as repeated
        from (
            select {{ dq.stored_with_result() | join(", ") }}, c.table_key, c.series, c.rows_key, c.stands, c.is_latest,
                c.is_listed, c.first_seen, c.last_run_at, c.status_since, c.broken_since, c.trust_changed_at,
                c.earlier_status, c.is_stand_in, c.is_held_back, c.as_of < c.newest_as_of as is_backfill,
                coalesce(c.has_all_rows, c.scope = 'whole' and c.rows_key = '') as has_all_rows,
                later.subject_key is not null as is_dropped, a.comment, a.decided_by as acknowledged_by,
                a.decided_at as acknowledged_at, a.expires_at, a.table_key as acknowledged_table
            from ({{ dq.chosen_results(h) }}) as c
            {{ dq.join_result_and_later_runs(h, "c.stands") }}
            left join ({{ dq.last_acknowledgements(h) }}) as a
                on {{ dq.same_rule("a", "c") }} and a.series = c.series and c.is_listed and {{ dq.covers_finding() }}
        ) as results
    ) as results
    where dropped = 0 and repeated = 1
{% endmacro %}

{#- Joins the row `c` to its result `r`, the details `s` and `p` of its run and, if it meets the `condition`, to the
    `later` runs that drop its rule. Rows that were held back are also dropped once their table is built. -#}
{% macro join_result_and_later_runs(h, condition) %}
    join {{ h }}quality_result as r on r.quality_run_id = c.quality_run_id and r.result_seq = c.result_seq
    join {{ h }}quality_subject_detail as s on s.quality_run_id = c.quality_run_id and s.subject_key = c.subject_key
    join {{ h }}quality_profile_subject as p on p.quality_run_id = c.quality_run_id and p.subject_key = c.subject_key
    left join ({{ dq.kinds_of_runs(h) }}) as later on {{ dq.same_subject("later", "c") }} and {{ condition }}
        and ((later.started_at > c.last_run_at and {{ dq.drops_rule() }})
            or (c.is_held_back and later.table_key = c.table_key and later.published_at > c.last_run_at))
{% endmacro %}

{% macro stored_with_result() %}
    {% set columns = ["s.row_filter", "s.table_name", "s.read_from", "s.qualified_name"] %}
    {% for name in ("environment subject_key rule_id field_name quality_run_id result_seq measured_at status scope
        rule_type severity dimension value rows_evaluated rows_failed expected message failed_rows_sql description
        excess coverage finding_keys acknowledged metric_key rule_key").split() %}
        {% do columns.append("r." ~ name) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- The columns of `dq_standing` but the last, in their order. -#}
{% macro standing_columns() %}
    {% set names = [] %}
    {% for column in dq.stored_with_result() %}
        {% do names.append(column.split(".")[1]) %}
    {% endfor %}
    {{ return(names + dq.of_sound_rule() | list) }}
{% endmacro %}

{#- What goes after `with` ahead of a query on `dq_standing`, which has the results that still matter. -#}
{% macro standing_queries(h) %}
    {% if dq.spares_sound_rules() %}
        dq_sound as ({{ dq.sound_rules(h) }}),
        dq_standing as ({{ dq.current_results(h) }} union all {{ dq.last_passes(h) }})
    {% else %}
        dq_standing as ({{ dq.current_results(h) }})
    {% endif %}
{% endmacro %}
