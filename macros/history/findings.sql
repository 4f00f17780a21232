{#- When an acknowledgement or an alert may speak for a later finding, and when a pass ends that. -#}

{#- What a finding is, apart from its size: a word for each failing segment, or one for the table. Sizes compare only
    under the same rule, on the same kind of rows, and on the same side of the limits. A monitor gives the `identities`
    of a finding's incidents itself, which this takes out of the result. -#}
{% macro finding_keys(rule, result) %}
    {% set lower = result.get("lower_limit") %}
    {% set is_low = result.value is number and lower is number and result.value < lower %}
    {% set identities, keys = result.pop("identities", []), [] %}
    {% for segment in (result.get("segments") or [{"segment": ""}] if not identities else []) %}
        {% do identities.append({"is_low": is_low, "words": "" ~ segment.segment}) %}
    {% endfor %}
    {% for identity in identities %}
        {% set described = [
            rule.type, rule.parameters | dictsort | rejectattr(0, "in", ("where", "allow_empty")) | list,
            dq.normalised_filter(rule.where), result.coverage, identity.is_low,
            rule.subject.words if rule.scope == "sample" else "",
        ] | string %}
        {% do keys.append(local_md5(described ~ identity.words)[:10]) %}
    {% endfor %}
    {{ return((keys + ([dq.warning_mark()] if rule.is_warning else [])) | join(" ")) }}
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

{#- A query for those of the decisions or notifications in the query `rows` whose rule has not passed since their
    `time`. -#}
{% macro without_later_pass(h, rows, time) %}
    {% set is_later_pass = dq.ends_series("r", "d") ~ " and r.measured_at > d." ~ time %}
    select d.* from ({{ dq.with_publication(h, rows, time) }}) as d
    {% if dq.dialect().correlation == "any" %}
        where not exists (select 1 from {{ h }}quality_result as r where {{ is_later_pass }})
    {% else %}
        left join {{ h }}quality_result as r on {{ is_later_pass }} where r.subject_key is null
    {% endif %}
{% endmacro %}

{#- SQL that is true when the result `r` is a pass on the whole table, or in the series of the decision or notification
    `d`. A monitor's pass names no column, and speaks for all. -#}
{% macro passes_in_series(r, d) -%}
    {{ dq.same_subject(r, d) }} and {{ r }}.rule_id = {{ d }}.rule_id and {{ r }}.status = 'pass'
        and (coalesce({{ r }}.field_name, '') = coalesce({{ d }}.field_name, '') or {{ r }}.rule_type = 'MONITOR')
        and {{ dq.current_coverage_sql(r) }} in ('whole', {{ dq.current_coverage_sql(d) }})
{%- endmacro %}

{#- The same on the table of `d`. Any table will do if that was a file, or if either does not say where it was. `d` is
    a row of `with_publication`. -#}
{% macro ends_series(r, d) -%}
    {{ dq.passes_in_series(r, d) }} and {{ dq.is_of_same_version(r, d) }}
        and (coalesce({{ r }}.table_key = {{ d }}.table_key, true) or {{ d }}.table_key = 'other file')
{%- endmacro %}

{#- SQL that is true for a stored result that could close a gate. -#}
{% macro holds_watermark() -%}
    (status = 'error' or (status in ('fail', 'warn') and severity <> 'INFO' and not acknowledged))
{%- endmacro %}
