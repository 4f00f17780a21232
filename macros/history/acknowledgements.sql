{#- An acknowledgement is of one rule's finding, in one series of one table. It holds until it is revoked or expires, or
    the rule passes there: a recurrence is a new problem. -#}

{#- Those that have not been revoked, replaced or left to expire. One from an older format names no table, so a decision
    on any table replaces it. -#}
{% macro last_acknowledgements(h) %}
    {% set rule = "partition by environment, subject_key, rule_id, field_name, series" %}
    select * from (
        select *, row_number() over ({{ rule }}, table_key order by decided_at desc) as position,
            max(decided_at) over ({{ rule }}) as last_decided_at
        from (
            select environment, subject_key, rule_id, field_name, kind, comment, decided_by, decided_at, expires_at,
                severity, excess, coverage, finding_keys, quality_run_id, table_key, rows_key, is_held_back,
                {{ dq.series_sql("d") }} as series
            from {{ h }}quality_decision as d
            where kind in ('ack', 'revoke')
        ) as decisions
    ) as decisions
    where position = 1 and kind = 'ack' and (table_key is not null or decided_at = last_decided_at)
        and (expires_at is null or expires_at > {{ dq.dialect().in_utc % dq.dialect().now }})
{% endmacro %}

{#- SQL that is true when the acknowledgement `a` covers an open finding, whose result is `c` and `r`: it did so when
    the finding was made, or it was given for this finding or for one like it that was open too. -#}
{% macro covers_finding() -%}
    (r.acknowledged or a.quality_run_id = c.quality_run_id or (
        a.decided_at > c.measured_at and a.table_key = c.table_key and a.finding_keys = r.finding_keys
        and a.excess >= r.excess and a.severity = r.severity
    ))
{%- endmacro %}

{#- Adds `acks` to each subject's part of what `read_past` gives: {(rule, field, series): {table key: the one in
    force}}, newest first. -#}
{% macro read_acknowledgements(past, place) %}
    {% set tables, h = dq.current_tables(place) %}
    {% set acks = dq.query_rows(
        dq.with_queries(tables) ~ "select * from (" ~ dq.quality_acknowledgements(h) ~ ") as acks where environment = "
        ~ dq.literal(place.environment) ~ " order by acknowledged_at desc"
    ) %}
    {% set not_for = dq.tables_not_served(h, place.environment) if acks | selectattr("table_key") | list else {} %}
    {% for ack in acks %}
        {% set own = past.setdefault(ack.subject_key, {"points": {}, "acks": {}}).acks %}
        {% do own.setdefault((ack.rule_id, ack.field_name or "", ack.series or ""), {}).update({
            ack.table_key or "": dict(ack, not_for=not_for.get((ack.subject_key, ack.acknowledged_at | string), [])),
        }) %}
    {% endfor %}
{% endmacro %}

{#- An acknowledgement also serves a table that is new to history, so that a database can be moved. This gives, for each
    by its subject and time, the keys of the tables that were known when it was given, or that have had a decision of
    their own since. Once the rule has passed anywhere it serves no other table, which "any" stands for. -#}
{% macro tables_not_served(h, environment) %}
    {% set query %}
        with dq_acks as (
            select * from ({{ dq.last_acknowledgements(h) }}) as acks where environment = {{ dq.literal(environment) }}
        )
        select distinct * from (
            select d.subject_key, d.decided_at, s.table_key from dq_acks as d
            join {{ h }}quality_subject_detail as s on s.subject_key = d.subject_key and s.table_key <> d.table_key
            join {{ h }}quality_run_detail as run on run.quality_run_id = s.quality_run_id
                and run.environment = d.environment and run.started_at < d.decided_at
            union all
            select d.subject_key, d.decided_at, later.table_key from dq_acks as d
            join {{ h }}quality_decision as later on {{ dq.same_rule("later", "d") }} and later.series = d.series
                and later.kind in ('ack', 'revoke') and later.decided_at > d.decided_at
            union all
            select d.subject_key, d.decided_at, 'any' from dq_acks as d
            join {{ h }}quality_result as r on {{ dq.passes_in_series("r", "d") }} and r.measured_at > d.decided_at
        ) as not_served
    {% endset %}
    {% set found = {} %}
    {% for subject_key, at, table_key in dq.statement_rows(query) %}
        {% do found.setdefault((subject_key, at | string), []).append(table_key) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- The acknowledgement in force for a result's rule, on the table that `past` is of; or none. -#}
{% macro serving_acknowledgement(result, past) %}
    {% set table_key, series = past.get("table_key"), dq.series_name(result.get("coverage")) %}
    {% for ack in past.get("acks", {}).get((result.rule_id, result.field or "", series), {}).values()
            if ack.table_key == table_key or not (table_key in ack.not_for or "any" in ack.not_for) %}
        {{ return(ack) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}

{#- The acknowledgement that covers a finding, or none. Given the rule, one that format 1 of history tied to a file's
    name serves too. -#}
{% macro acknowledgement(result, past, rule=none) %}
    {% set ack = dq.serving_acknowledgement(result, past) %}
    {% if ack and rule and ack.coverage != result.coverage and dq.current_coverage(ack.coverage) == result.coverage %}
        {% set result = dict(result, finding_keys=dq.finding_keys(rule, dict(result, coverage=ack.coverage))) %}
    {% endif %}
    {% if not ack or not dq.is_known_finding(result, ack) %}
        {{ return(none) }}
    {% endif %}
    {{ return({
        "comment": ack.comment, "by": ack.acknowledged_by, "at": ack.acknowledged_at.isoformat() ~ "+00:00",
        "expires_at": ack.expires_at.isoformat() ~ "+00:00" if ack.expires_at else none,
    }) }}
{% endmacro %}
