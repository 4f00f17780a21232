{#- Adds `watermarks` to each subject's part of what `read_past` gives, as {watermark key: watermark}. A watermark is
    that of the last stored run that left nothing which could close a gate, so that a rerun after a failure sees the
    same rows. Those of formats 1 and 2 have no state, and are not used.

        value, state       the highest value that the run read, and what the rows up to it were like
        unsettled_rules    the ids of the rules that must read the whole table again
        tolerant_rules     the ids of those that passed although some rows failed -#}
{% macro read_watermarks(past, place) %}
    {% set holds, found = dq.holds_watermark(), {} %}
    {% set recent = dq.recent_rows(place, "watermarks", 1, counted="not " ~ dq.is_spoilt(place, holds)) %}
    {% set query %}
        select subject_key, watermark_key, watermark, watermark_state, table_key,
            {{ dq.seconds_since_1970("measured_at") }}, rule_id, status, rows_failed
        from (
            select *, rank() over (
                partition by subject_key, watermark_key order by measured_at desc, quality_run_id) as position
            from ({{ dq.with_spoilt(place, recent, holds) }}) as results
            where not is_spoilt
        ) as ranked
        where position = 1
    {% endset %}
    {% for subject, key, value, state, table, at, rule, status, failed in dq.read_recent(place, query) %}
        {% do found.update({subject: dq.past_part(past, subject, "watermarks")}) %}
        {% set watermark = found[subject].setdefault(key, {
            "value": value, "state": state, "table_key": table, "at": at | float, "unsettled_rules": [],
            "tolerant_rules": [],
        }) %}
        {% do watermark.unsettled_rules.append(rule) if status == "skip" else none %}
        {% do watermark.tolerant_rules.append(rule) if status == "pass" and failed else none %}
    {% endfor %}
    {% set reopened = dq.read_recent(place, dq.reopened_rules_query(place)) if found else [] %}
    {% for subject, rule, table, own_key, at in reopened %}
        {% for key, watermark in found.get(subject, {}).items()
                if at | float > watermark.at and key != own_key and table in (none, watermark.table_key) %}
            {% do watermark.unsettled_rules.append(rule) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}

{#- When each rule last came to have known bad rows that may lie behind a watermark: by a finding that could close a
    gate, or by an acknowledgement that expired or was revoked. A finding on an increment gives the key of the watermark
    that it held back, since that one's next increment has the same rows. -#}
{% macro reopened_rules_query(place) %}
    {% set sql = dq.dialect() %}
    select subject_key, rule_id, table_key, case when scope = 'increment' then watermark_key end as held_key,
        {{ dq.seconds_since_1970("max(measured_at)") }} as reopened_at
    from ({{ dq.recent_rows(place, "findings", 1, "not " ~ dq.is_held_back("r")) }}) as findings
    group by 1, 2, 3, 4
    union all
    select subject_key, rule_id, table_key, {{ sql.as_text % "null" }},
        {{ dq.seconds_since_1970("max(case when kind = 'ack' then expires_at else decided_at end)") }}
    from {{ dq.history_prefix(place) }}quality_decision
    where {{ dq.of_subjects(place) }}
        and (kind = 'revoke' or (kind = 'ack' and expires_at <= {{ sql.in_utc % sql.now }}))
    group by 1, 2, 3
{% endmacro %}
