{#- When a rule no longer counts for a subject. -#}

{#- Each subject's runs, with those that differ only in their time as one row. `published_at` is the last build of
    their table, under any subject. -#}
{% macro kinds_of_runs(h) %}
    {% set kind = "d.environment, s.subject_key, s.table_key, s.place_key, s.read_from, s.origin, s.has_all_rules, "
        ~ "s.omitted_rules, s.rule_sets, s.series, s.row_filter, s.build, s.rules_from, p.lifecycle" %}
    {% set complete_kinds = "case when not s.has_all_rules then s.rule_keys end" %}
    select {{ kind }}, {{ complete_kinds }} as complete_kinds, max(d.started_at) as started_at, max(d.as_of) as as_of,
        max(max(case when s.build = 'built' then d.started_at end)) over (partition by d.environment, s.table_key)
            as published_at
    from {{ h }}quality_subject_detail as s
    join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
    left join {{ h }}quality_profile_subject as p
        on p.quality_run_id = s.quality_run_id and p.subject_key = s.subject_key
    group by {{ kind }}, {{ complete_kinds }}
{% endmacro %}

{#- How the `rule_key` starts of a monitor that `dq-run monitor` has run on a dbt project's table, and that is none of
    the project's tests. dbt's runs do not drop it, and it makes a table neither trusted nor outdated. -#}
{% macro untested_monitor_prefix() %}
    {{ return("dq-monitor:") }}
{% endmacro %}

{% macro is_untested_monitor(r) -%}
    coalesce(substring({{ r }}.rule_key, 1, 11), '') = '{{ dq.untested_monitor_prefix() }}'
{%- endmacro %}

{#- SQL that is true when a `later` run shows that the subject no longer has a rule on a table. The rule's result is `c`
    and `r`, and its run's details are `s` and `p`. Either the subject now names another table of the same schema, or
    a run of the same rule file neither had the rule nor left it out. A run in a dbt project names in `rule_keys` the
    kinds of test that it had all of: see `gather_subjects`.

    A broken rule takes more, since a run with fewer rules must not hide it: the same rule sets and, if it is broken
    before or after an update, the same side of a load. A monitor's column, and values that cannot be read, have a
    result only while they have a finding, so there the run must have covered the finding's rows. A failed build takes
    one that succeeds.

    A build that was held back drops only the results of the one that was held back before it. -#}
{% macro drops_rule() %}
    {% set is_unread_value = "r.rule_type = 'ROW_CONDITION' and r.rule_key is null and r.has_all_rows is not null" %}
    {% set holds = "c.status in ('pass', 'skip')" %}
    {% set kind = "case r.rule_type when 'DBT_TEST' then 'DBT_TEST:all' when 'DBT_FRESHNESS' then 'DBT_FRESHNESS:all' "
        ~ "else 'dq:all' end" %}
    {% set is_same_file = "coalesce(later.rules_from = s.rules_from, true)" %}
    case
        when c.is_held_back and coalesce(later.table_key = s.table_key, true)
            then later.build in ('built', 'held back')
        when later.build = 'held back' and not c.is_held_back then false
        when later.table_key <> c.table_key and c.table_key <> ''
            then later.place_key = s.place_key and later.read_from = 'table' and s.read_from = 'table'
                and ({{ holds }} or (later.origin = s.origin and {{ is_same_file }}))
        when r.rule_type = 'DBT_BUILD' then later.build = 'built'
        when not {{ is_same_file }} or ({{ dq.is_untested_monitor("r") }} and later.rules_from is null) then false
        when (later.table_key is null or c.table_key = '') and later.started_at <= c.run_anywhere_at then false
        when not ({{ holds }}) and (
            s.rule_sets <> '' and s.rule_sets <> later.rule_sets
            or p.lifecycle in ('PRE_UPDATE', 'POST_UPDATE') and later.lifecycle <> p.lifecycle
            or c.is_finding and (r.rule_type = 'MONITOR' or {{ is_unread_value }}) and (
                later.as_of < c.as_of
                or later.row_filter <> coalesce(s.row_filter, '') or later.series <> coalesce(s.series, '')
            )
        ) then false
        else later.has_all_rules or {{ dq.contains("later.complete_kinds", kind) }}
            or not {{ dq.contains("later.omitted_rules", "substring(r.rule_key, 1, 11)") }}
    end
{% endmacro %}
