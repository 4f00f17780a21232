{#- The one definition of trust. Each subject is weighed on each of its tables, and a table is trusted only if all of
    its subjects' rules hold on all of its rows. -#}

{#- What goes after `with` ahead of `subject_statuses` or `table_statuses`. A caller that has left old runs out of
    the tables at `h` gives in `whole` the prefix of tables that have them all. -#}
{% macro trust_queries(h, whole) %}
    {{ dq.standing_queries(h) }}, dq_trust as ({{ dq.shared_trust(h, whole) }})
{% endmacro %}

{#- SQL for why a rule's latest result `r` does not vouch for every row, or null. A rule that only warns could not have
    broken the table, so it may be skipped. -#}
{% macro rule_doubt() %}
    {% set rows %}
        case when r.scope = 'sample' then 'a sample'
            when r.rows_key = '{{ dq.visible_rows() }}' then r.rows_key
            when r.rows_key <> '' then {{ dq.concatenated(["'the rows where '", "r.row_filter"]) }}
            else 'the newest rows' end
    {% endset %}
    case when not r.is_latest or r.is_held_back then null
        when r.status = 'skip' then case when r.severity = 'BLOCKING' then {{ dq.of_rule("was skipped") }} end
        when not r.has_all_rows then {{ dq.concatenated([dq.of_rule("last judged only "), rows]) }}
        when r.is_backfill and r.rule_type in ('FRESHNESS', 'MONITOR')
            then {{ dq.of_rule("was last run for an earlier time") }} end
{% endmacro %}

{#- SQL for the words that say which rows the finding `r` is on, if not the whole table. -#}
{% macro failing_rows_words() -%}
    case when r.is_stand_in then ' in a file'
        when r.series <> '' then {{ dq.concatenated(["' in the series '", "r.series"]) }}
        when r.rows_key not in ('', '{{ dq.visible_rows() }}') and coalesce(r.read_from, '') <> 'file'
            then {{ dq.concatenated(["' on the rows where '", "r.rows_key"]) }}
        when r.scope = 'sample' then ' in a sample' else '' end
{%- endmacro %}

{% macro of_rule(words) %}
    {{ return(dq.concatenated(["'the rule '", "r.rule_id", "' " ~ words ~ "'"])) }}
{% endmacro %}

{#- A row for each subject and table, which adds its rules up. A model that dbt has not tested has no rules. `unjudged`
    counts those that the last run left out and that no run has had as they are now. A fingerprint has 21
    characters. Results on rows that were held back count only for the gate, and for `held_back_at`. -#}
{% macro subject_tallies(h) %}
    {% set is_listed, is_older = dq.is_open_finding("r"), dq.is_older_stand_in("r.table_key") %}
    {% set is_published = "not r.is_held_back" %}
    {% set stands = "r.stands and " ~ is_published %}
    {% set is_test = is_published ~ " and not " ~ dq.is_untested_monitor("r") %}
    select coalesce(r.environment, run.environment) as environment,
        coalesce(r.subject_key, run.subject_key) as subject_key, coalesce(r.table_key, run.table_key) as table_key,
        {{ dq.tally_columns("case when " ~ stands ~ " then r.status end") }},
        max(case when {{ stands }} then r.measured_at end) as measured_at,
        min(case when {{ is_test }} then r.last_run_at end) as least_recent_at,
        count(case when {{ stands }} and r.status <> 'skip' and {{ dq.is_untested_monitor("r") }} then 1 end)
            as untested_monitors,
        max(case when r.is_held_back then r.last_run_at end) as held_back_at,
        coalesce(max(r.last_run_at), max(run.started_at)) as last_run_at,
        min(case when {{ is_test }} and r.rule_type <> 'DBT_FRESHNESS' then r.last_run_at end) as rows_judged_at,
        min(case when {{ is_published }} and r.rule_status in ('fail', 'error') then r.trust_changed_at end)
            as failing_since,
        max(case when {{ is_published }} then r.trust_changed_at end) as mended_at,
        count(case when {{ stands }} and r.status = 'pass' and (r.coverage <> 'whole' or r.scope <> 'whole')
            then 1 end) as on_some_rows,
        count(case when r.stands and r.status = 'error' then 1 end) as without_verdict,
        count(case when {{ is_listed }} and r.comment is not null then 1 end) as acknowledged,
        count(case when {{ is_listed }} and r.status = 'fail' and r.comment is null then 1 end) as closing,
        min(case when not ({{ stands }}) then null when r.rule_type = 'DBT_BUILD' then 'its last build failed'
            when r.status = 'fail' then {{ dq.concatenated([dq.of_rule("fails"), dq.failing_rows_words()]) }}
            when r.status = 'error' then {{ dq.of_rule("is in error") }} end) as failure,
        min({{ dq.rule_doubt() }}) as doubt,
        count(case when {{ stands }} and r.rule_type = 'MONITOR' and r.expected = '{{ dq.expected_of_silence() }}'
            then 1 end) > 0 as is_silent,
        floor((coalesce(max(length(run.omitted_rules)), 0) + 1) / 22) - count(distinct
            case when r.is_latest and {{ dq.contains("run.omitted_rules", "r.rule_key") }} then r.rule_key end
        ) as unjudged,
        max(case when {{ dq.contains("run.omitted_rules", dq.literal(dq.freshness_key({})[:11])) }} then 1 else 0 end)
            > count(case when r.rule_type = 'DBT_FRESHNESS' then 1 end) as lacks_freshness,
        max(case when r.is_stand_in or run.read_from = 'other table' or {{ is_older }} then 1 else 0 end) = 1
            as is_stand_in,
        {{ dq.plain_name_sql("max(case when r.table_key = '' or " ~ is_older ~ " then r.table_name end)") }}
            as older_name
        {% for name in ("server_name", "database_name", "qualified_name", "build", "source_tables") -%}
            , max(run.{{ name }}) as {{ name }}
        {% endfor %}
    from dq_standing as r
    full join ({{ dq.last_runs(h) }}) as run on {{ dq.same_subject("run", "r") }} and run.table_key = r.table_key
    where r.subject_key is not null or (run.is_last and not run.is_measured)
    group by 1, 2, 3
{% endmacro %}

{#- For each table that is built from dbt sources whose rules fail, the words for that. A source that is only late makes
    a warning of its freshness check. -#}
{% macro upstream_problems(h) %}
    {% set words = dq.concatenated([
        "'its source '", "coalesce(source.qualified_name, source.table_key)",
        "case when source.is_stale = 1 then ' is stale' when source.is_broken = 1 then ' is broken' "
            ~ "else ' is late' end",
    ]) %}
    select run.environment, run.table_key, max(source.is_stale) = 1 as has_stale_source,
        coalesce(min(case when source.is_stale = 1 then {{ words }} end),
            min(case when source.is_broken = 1 then {{ words }} end), min({{ words }})) as problem,
        count(distinct source.table_key) as sources
    from ({{ dq.last_runs(h) }}) as run
    join (
        select environment, table_key, max(qualified_name) as qualified_name,
            max(case when rule_type = 'DBT_FRESHNESS' and status = 'fail' then 1 else 0 end) as is_stale,
            max(case when status in ('fail', 'error') then 1 else 0 end) as is_broken
        from dq_standing
        where stands and not is_held_back
            and (status in ('fail', 'error') or (status = 'warn' and rule_type = 'DBT_FRESHNESS'))
        group by environment, table_key
    ) as source on source.environment = run.environment
        and {{ dq.contains("run.source_tables", dq.concatenated(["'|'", "source.table_key", "'|'"])) }}
    where run.source_tables is not null
    group by run.environment, run.table_key
{% endmacro %}

{#- Those rows, each with the `weight` of what the subject has against its table and the words for that, and a row
    without a table for each retired subject. The weights are 3 for broken, 2 for stale, 1 for partial and 0 for
    nothing. -#}
{% macro weighed_subjects(h, whole) %}
    {% set sql = dq.dialect() %}
    {% set stale_at = dq.fill(sql.plus_seconds, {"moment": "s.least_recent_at", "seconds": "runs.stale_after"}) %}
    {% set upstream = dq.concatenated(["upstream.problem", dq.and_more("upstream.sources")]) %}
    {% set is_stale = stale_at ~ " < " ~ sql.in_utc % sql.now %}
    {% set was_built = "changes.built_at > s.rows_judged_at" %}
    {% set is_held_back, held_back = "s.held_back_at is not null", "a newer build was held back" %}
    {% set objections = [
        (3, "s.status in ('fail', 'error')", dq.concatenated([
            "s.failure", dq.and_more("s.failed + s.errors"),
            "case when " ~ is_held_back ~ " then '; " ~ held_back ~ "' else '' end",
        ])),
        (2, is_held_back, "'" ~ held_back ~ "'"),
        (2, "upstream.has_stale_source", upstream),
        (2, "s.is_silent", "'its rows have stopped coming'"),
        (2, is_stale, "'its results are too old'"),
        (1, "s.build = 'skipped' and (s.unjudged > 0 or " ~ was_built ~ ")", "'dbt skipped it and its tests'"),
        (1, "s.unjudged = 1 and s.lacks_freshness", "'its freshness has not been checked'"),
        (1, "s.unjudged = 1", "'one of its rules has not been run'"),
        (1, "s.unjudged > 1",
            dq.concatenated([sql.as_text % (sql.as_integer % "s.unjudged"), "' of its rules have not been run'"])),
        (1, "runs.lacks_rules", "'its last run had only some of its rules'"),
        (1, was_built, "'dbt built the table, or tried to, after some of its rules last ran'"),
        (1, "changes.input_built_at > s.rows_judged_at or (s.table_key = '' and s.build = 'input built')",
            "'dbt built a table that it or its tests read after some of its rules last ran'"),
        (1, "changes.loaded_at > s.rows_judged_at",
            "'rows were loaded into the table after some of its rules last ran'"),
        (1, "changes.outdated_at >= s.rows_judged_at", "'the table changed after some of its rules last ran'"),
        (1, "s.doubt is not null", "s.doubt"),
        (0, "s.rules = s.untested_monitors", "'it has no test'"),
        (0, "s.status = 'skip'", "'every rule was skipped'"),
    ] %}
    {% set name = dq.name_with_schema_sql("s.older_name") %}
    select runs.environment, runs.subject_key, runs.last_run_at as subject_run_at, s.server_name, s.database_name,
        coalesce(s.qualified_name, {{ name }}) as table_name,
        case when s.table_key = '' or {{ dq.is_older_stand_in("s.table_key") }}
                then coalesce(namesake.table_key, {{ dq.concatenated(["'here/'", name]) }})
            when {{ dq.contains("s.table_key", "'/'") }} then s.table_key end as table_key,
        s.subject_key is null as is_retired, retired.retired_at, coalesce(s.status, 'skip') as status, s.score,
        {% for name in dq.tallied() + ["on_some_rows", "acknowledged", "unjudged", "untested_monitors"] -%}
            coalesce(s.{{ name }}, 0) as {{ name }},
        {% endfor %}
        coalesce(s.measured_at, runs.last_run_at) as measured_at, s.last_run_at, s.is_stand_in, s.failing_since,
        s.held_back_at as own_held_back_at,
        {{ dq.extreme("greatest", ["runs.sound_since", "s.mended_at"]) }} as sound_since,
        case when s.without_verdict > 0 then 2 when s.closing > 0 then 1 else 0 end as closure,
        {{ stale_at }} as own_stale_at,
        case when {{ is_stale }} or upstream.has_stale_source or s.is_silent or {{ is_held_back }} then 1 else 0 end
            as aged,
        {{ upstream }} as own_upstream,
        case {% for weight, condition, words in objections if weight %}
            when {{ condition }} then {{ weight }}
        {% endfor %} else 0 end as weight,
        case {% for weight, condition, words in objections %}
            when {{ condition }} then {{ words }}
        {% endfor %} end as objection
    from ({{ dq.subject_rhythms(whole) }}) as runs
    left join ({{ dq.subject_tallies(h) }}) as s on {{ dq.same_subject("s", "runs") }}
    left join ({{ dq.table_changes(h) }}) as changes
        on changes.environment = s.environment and changes.table_key = s.table_key
    left join ({{ dq.tables_by_name(h) }}) as namesake
        on namesake.environment = s.environment and namesake.table_name = s.older_name
    left join ({{ dq.upstream_problems(h) }}) as upstream
        on upstream.environment = s.environment and upstream.table_key = s.table_key
    left join ({{ dq.retirements(h) }}) as retired on {{ dq.same_subject("retired", "runs") }}
    where s.subject_key is not null or retired.retired_at > runs.last_run_at
{% endmacro %}

{#- SQL for words that follow the first of so many things. -#}
{% macro and_more(count) -%}
    case when {{ count }} > 1
        then {{ dq.concatenated(["' (and '", dq.dialect().as_text % (count ~ " - 1"), "' more)'"]) }} else '' end
{%- endmacro %}

{#- Those rows, each with how its table stands over all subjects. Rows that are of no table, as a file's, stand
    alone. -#}
{% macro shared_trust(h, whole) %}
    {% set table = "partition by environment, table_key, "
        ~ "case when table_key is null then subject_key end, case when table_key is null then last_run_at end" %}
    {% set objection = dq.concatenated(["subject_key", "': '", "objection"]) %}
    select *,
        case when is_retired then 'retired' when table_weight = 3 then 'broken'
            when held_back_at is not null then 'stale' when judged = 0 then 'unknown'
            when table_weight = 2 then 'stale' when table_weight = 1 then 'partial' else 'trusted' end as trust,
        case when is_retired then null when table_weight > 0 or judged = 0 then first_objection
            else upstream end as reason,
        case when is_retired then retired_at when table_weight = 3 then table_failing_since
            when judged > 0 then table_sound_since end as since
    from (
        select *, max(weight) over ({{ table }}) as table_weight,
            sum(rules - skipped - untested_monitors) over ({{ table }}) as judged,
            first_value({{ objection }}) over ({{ table }}
                order by weight desc, case when own_held_back_at is null then 1 else 0 end, rules desc, subject_key
                rows between unbounded preceding and unbounded following) as first_objection,
            min(failing_since) over ({{ table }}) as table_failing_since,
            max(sound_since) over ({{ table }}) as table_sound_since,
            min(own_stale_at) over ({{ table }}) as stale_at, max(aged) over ({{ table }}) = 1 as is_stale,
            max(own_upstream) over ({{ table }}) as upstream, max(own_held_back_at) over ({{ table }}) as held_back_at
        from ({{ dq.weighed_subjects(h, whole) }}) as subjects
    ) as subjects
{% endmacro %}

{#- A row for each subject that has rules. One that is run on several tables, as in two databases, shows the worst of
    them. Of the tables that were given in place of its own, it counts the last one, and those that have been found
    broken since its own was measured. -#}
{% macro subject_statuses() %}
    {% set subject = "partition by environment, subject_key" %}
    select environment, subject_key, case when not is_retired then trust = 'trusted' end as is_trusted, since, status,
        score, measured_at, {{ dq.tallied() | join(", ") }}, on_some_rows, trust, is_stale, stale_at, is_retired,
        case when not is_retired then {{ dq.gate_word("closure", "rules - skipped") }} end as gate,
        acknowledged, subject_run_at as last_run_at, reason, upstream, table_name, database_name, server_name,
        table_key, held_back_at
    from (
        select *, row_number() over ({{ subject }} order by
            case trust when 'broken' then 0 when 'stale' then 1 when 'unknown' then 2 when 'partial' then 3 else 4 end,
            closure desc, weight desc, case when warned > 0 then 0 else 1 end, last_run_at desc) as position
        from (
            select *, max(last_run_at) over ({{ subject }}) as latest_at,
                max(case when not is_stand_in then last_run_at end) over ({{ subject }}) as own_at
            from dq_trust
            where is_retired or rules + unjudged > 0 or own_held_back_at is not null
        ) as subjects
        where is_retired or not is_stand_in or last_run_at = latest_at
            or (weight = 3 and last_run_at >= coalesce(own_at, last_run_at))
    ) as subjects
    where position = 1
{% endmacro %}

{% macro table_statuses() %}
    select environment, max(table_name) as table_name, max(database_name) as database_name,
        max(server_name) as server_name, trust, trust = 'trusted' as is_trusted, max(reason) as reason,
        max(upstream) as upstream, max(since) as since,
        case when sum(errors) > 0 then 'error' when sum(failed) > 0 then 'fail' when sum(warned) > 0 then 'warn'
            when sum(passed) > 0 then 'pass' else 'skip' end as status,
        {{ dq.score_sql("sum(passed)", "sum(rules - skipped)") }} as score,
        {{ dq.gate_word("max(closure)", "sum(rules - skipped)") }} as gate, count(*) as subjects,
        {% for name in dq.tallied() + ["acknowledged"] -%}
            {{ dq.dialect().as_integer % ("sum(" ~ name ~ ")") }} as {{ name }},
        {% endfor %}
        max(last_run_at) as last_run_at, max(stale_at) as stale_at, table_key, max(held_back_at) as held_back_at
    from dq_trust
    where table_key is not null
    group by environment, table_key, trust
{% endmacro %}

{% macro gate_word(closure, judged) -%}
    case when {{ closure }} = 1 then 'closed' when {{ closure }} = 2 or {{ judged }} = 0 then 'no verdict'
        else 'open' end
{%- endmacro %}
