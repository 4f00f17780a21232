{#- When one result may speak for another: a pass for an earlier finding, an acknowledgement or alert for a later one. -#}

{#- A filter or a table's name without the dates and numbers in it, which move on with each load. -#}
{% macro normalised_filter(text) %}
    {{ return(modules.re.sub("('[^'\\d]*')|'[^']*'|\\b\\d[\\d.]*|(?<=_)\\d{4,}|[\\s()]", "\\1", text or "") | lower) }}
{% endmacro %}

{#- The rows that a result speaks of. A pass ends a finding only if it is `whole` or has the finding's coverage.
    The runner tells of its --table and --where in `past.instead`. -#}
{% macro coverage(rule, past) %}
    {% set instead = past.get("instead") or {"table": none, "where": none} %}
    {{ return((rule.scope or ("rows" if instead.table or instead.where else "whole"))
        ~ (" of " ~ dq.normalised_filter(instead.table) if instead.table else "")
        ~ (" where " ~ dq.normalised_filter(instead.where) if instead.where else "")) }}
{% endmacro %}

{#- What a finding is, apart from its size: a word for each failing segment, or one for the table. Sizes compare only
    under the same rule, on the same kind of rows, and on the same side of the limits. -#}
{% macro finding_keys(rule, result) %}
    {% set is_low = result.value is number and result.get("lower_limit") is number and result.value < result.lower_limit %}
    {% set described = [
        rule.type, rule.parameters | dictsort | rejectattr(0, "eq", "where") | list, dq.normalised_filter(rule.where), result.coverage, is_low,
        rule.subject.words if rule.scope == "sample" else "",
    ] | string %}
    {% set keys = [] %}
    {% for segment in result.get("segments") or [{"segment": ""}] %}
        {% do keys.append(local_md5(described ~ segment.segment ~ (result.get("metric") or "") ~ (result.get("segment") or ""))[:10]) %}
    {% endfor %}
    {{ return(keys | join(" ")) }}
{% endmacro %}

{#- The acknowledgement that covers a finding, or none: it must be the same one, no further beyond its limit, and no more severe. -#}
{% macro acknowledgement(result, past) %}
    {% set ack = past.get("acks", {}).get((result.rule_id, result.field or "")) %}
    {% set order = ["INFO", "WARNING", "BLOCKING"] %}
    {% if not ack or result.excess > ack.excess or order.index(result.severity) > order.index(ack.severity)
        or not set(result.finding_keys.split()).issubset(ack.finding_keys.split()) %}
        {{ return(none) }}
    {% endif %}
    {{ return({
        "comment": ack.comment, "by": ack.acknowledged_by, "at": ack.acknowledged_at.isoformat() ~ "+00:00",
        "expires_at": ack.expires_at.isoformat() ~ "+00:00" if ack.expires_at else none,
    }) }}
{% endmacro %}

{#- SQL that is true when the rule of the decision or notification `d` has passed since. -#}
{% macro has_recovered(h, d) -%}
    exists (select 1 from {{ h }}quality_result as r where {{ dq.ends_finding("r", d) }} and r.measured_at > {{ d }}.decided_at)
{%- endmacro %}

{% macro ends_finding(r, d) -%}
    {{ dq.same_rule(r, d) }} and {{ r }}.status = 'pass' and {{ r }}.coverage in ('whole', {{ d }}.coverage)
{%- endmacro %}

{#- SQL that is true for a stored result that could close a gate. -#}
{% macro holds_watermark() -%}
    (status = 'error' or (status in ('fail', 'warn') and severity <> 'INFO' and not acknowledged))
{%- endmacro %}

{#- The results, less each pass or skip that came while a finding on other rows was still open. A finding that did not hold
    the watermark back is in no later increment, so only the whole table speaks for it. -#}
{% macro telling_results(h) %}
    {% set rule = "partition by environment, subject_key, rule_id, field_name" %}
    select * from (
        select *,
            max(case when status in ('fail', 'warn')
                then least(coalesce(all_held_at, never), coalesce(case when is_passed_over then null else own_held_at end, never)) end)
                over ({{ rule }} order by measured_at) as open_until
        from (
            select environment, subject_key, rule_id, field_name, quality_run_id, result_seq, measured_at, status,
                scope = 'increment' and not {{ dq.holds_watermark() }} as is_passed_over,
                {{ dq.dialect().moment % "9999-01-01 00:00:00" }} as never, max(measured_at) over ({{ rule }}) as last_run_at,
                min(case when status in ('pass', 'skip') and coverage = 'whole' then measured_at end)
                    over ({{ rule }} order by measured_at desc) as all_held_at,
                min(case when status = 'pass' then measured_at end) over ({{ rule }}, coverage order by measured_at desc) as own_held_at
            from {{ h }}quality_result
        ) as results
    ) as results
    where status not in ('pass', 'skip') or open_until is null or open_until <= measured_at
{% endmacro %}
