{#- When one result may speak for another: a pass for an earlier finding, an acknowledgement or alert for a later
    one. -#}

{#- What a finding is, apart from its size: a word for each failing segment, or one for the table. Sizes compare only
    under the same rule, on the same kind of rows, and on the same side of the limits. -#}
{% macro finding_keys(rule, result) %}
    {% set lower = result.get("baseline" if rule.type == "MONITOR" else "lower_limit") %}
    {% set is_low = result.value is number and lower is number and result.value < lower %}
    {% set described = [
        rule.type, rule.parameters | dictsort | rejectattr(0, "eq", "where") | list, dq.normalised_filter(rule.where),
        result.coverage, is_low, rule.subject.words if rule.scope == "sample" else "",
    ] | string %}
    {% set keys = [] %}
    {% for segment in result.get("segments") or [{"segment": ""}] %}
        {% do keys.append(
            local_md5(described ~ segment.segment ~ (result.get("metric") or "") ~ (result.get("segment") or ""))[:10]
        ) %}
    {% endfor %}
    {{ return(keys | join(" ")) }}
{% endmacro %}

{#- Whether a finding is one that was acknowledged or announced before: the same one, no further beyond its limit, and
    no more severe. Both have `finding_keys`, `excess` and `severity`. -#}
{% macro is_known_finding(result, known) %}
    {% set order, keys = ["INFO", "WARNING", "BLOCKING"], (known.finding_keys or "").split() %}
    {{ return(
        (result.excess or 0) <= (known.excess or 0) and order.index(result.severity) <= order.index(known.severity)
        and not (result.finding_keys or "").split() | reject("in", keys) | list
    ) }}
{% endmacro %}

{#- The acknowledgement that covers a finding, or none. Given the rule, one that format 1 of history tied to a file's
    name serves too. -#}
{% macro acknowledgement(result, past, rule=none) %}
    {% set ack = past.get("acks", {}).get((
        result.rule_id, result.field or "", dq.series_name(result.get("coverage")),
    )) %}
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

{#- A query for those of the decisions or notifications in the query `rows` whose rule has not passed since their
    `time`. -#}
{% macro without_later_pass(h, rows, time) %}
    {{ return(dq.without_result(h, rows, [dq.ends_finding("r", "d") ~ " and r.measured_at > d." ~ time])) }}
{% endmacro %}

{#- A query for the rows `d` of the query `rows` for which no result `r` meets any of the conditions. -#}
{% macro without_result(h, rows, conditions) %}
    {% set query = namespace(text=rows) %}
    {% for condition in conditions %}
        {% set query.text = "select d.* from (" ~ query.text ~ ") as d " ~ (
            "where not exists (select 1 from " ~ h ~ "quality_result as r where " ~ condition ~ ")"
            if dq.dialect().correlation == "any"
            else "left join " ~ h ~ "quality_result as r on " ~ condition ~ " where r.subject_key is null"
        ) %}
    {% endfor %}
    {{ return(query.text) }}
{% endmacro %}

{#- SQL that is true when the result `r` is a pass that speaks for `d`. A monitor's pass names no column, and speaks for
    all. -#}
{% macro ends_finding(r, d) -%}
    {{ dq.same_subject(r, d) }} and {{ r }}.rule_id = {{ d }}.rule_id and {{ r }}.status = 'pass'
        and (coalesce({{ r }}.field_name, '') = coalesce({{ d }}.field_name, '') or {{ r }}.rule_type = 'MONITOR')
        and {{ dq.current_coverage_sql(r ~ ".coverage") }} in ('whole', {{ dq.current_coverage_sql(d ~ ".coverage") }})
{%- endmacro %}

{#- SQL that is true for a stored result that could close a gate. -#}
{% macro holds_watermark() -%}
    (status = 'error' or (status in ('fail', 'warn') and severity <> 'INFO' and not acknowledged))
{%- endmacro %}

{#- The results, less each pass or skip that came while a finding on other rows was still open. `ended_at` is when a
    finding was ended by a pass on its own series or on the whole table. A finding that did not hold the watermark back
    is in no later increment, so only the whole table speaks for it. -#}
{% macro telling_results(h) %}
    {% set rule = "partition by environment, subject_key, rule_id, field_name" %}
    {% set never = dq.dialect().moment % "9999-01-01 00:00:00" %}
    {% set is_finding = "status in ('fail', 'warn')" %}
    {#- Of the results of one moment, a finding sees the passes, and a pass sees the findings. -#}
    {% set findings_first = "case when " ~ is_finding ~ " then 0 else 1 end" %}
    {% set so_far = "rows between unbounded preceding and current row" %}
    {% set from_the_end = "order by measured_at desc, " ~ findings_first ~ " desc " ~ so_far %}
    select * from (
        select *, max(case when {{ is_finding }} then coalesce(ended_at, {{ never }}) end)
            over ({{ rule }} order by measured_at, {{ findings_first }} {{ so_far }}) as open_until
        from (
            select *,
                case when {{ is_finding }} then {{ dq.extreme("least", ["whole_pass_at", "own_pass_at"]) }} end
                    as ended_at
            from (
                select environment, subject_key, rule_id, field_name, quality_run_id, result_seq, measured_at, status,
                    coverage, max(measured_at) over ({{ rule }}) as last_run_at,
                    min(case when status in ('pass', 'skip') and coverage = 'whole' then measured_at end)
                        over ({{ rule }} {{ from_the_end }}) as whole_pass_at,
                    case when scope = 'increment' and not {{ dq.holds_watermark() }} then null
                        else min(case when status = 'pass' then measured_at end)
                            over ({{ rule }}, {{ dq.current_coverage_sql("coverage") }} {{ from_the_end }})
                    end as own_pass_at
                from {{ h }}quality_result
            ) as results
        ) as results
    ) as results
    where status not in ('pass', 'skip') or open_until is null or open_until <= measured_at
{% endmacro %}
