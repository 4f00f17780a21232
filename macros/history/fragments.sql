{#- Pieces of SQL that history's views share. -#}

{#- Adds up a group of results as the report does: the worst status, the percentage of rules that passed, and the counts
    that `tallied` names. -#}
{% macro tally_columns(status="status") %}
    case max(case {{ status }} when 'error' then 4 when 'fail' then 3 when 'warn' then 2 when 'pass' then 1 else 0 end)
        when 4 then 'error' when 3 then 'fail' when 2 then 'warn' when 1 then 'pass' else 'skip' end as status,
    {{ dq.score_sql(
        "count(case when " ~ status ~ " = 'pass' then 1 end)", "count(case when " ~ status ~ " <> 'skip' then 1 end)",
    ) }} as score,
    count({{ status }}) as rules
    {%- for word, name in zip(("pass", "warn", "fail", "error", "skip"), dq.tallied()[1:]) %},
    count(case when {{ status }} = '{{ word }}' then 1 end) as {{ name }}
    {%- endfor %}
{% endmacro %}

{% macro tallied() %}
    {{ return(["rules", "passed", "warned", "failed", "errors", "skipped"]) }}
{% endmacro %}

{% macro score_sql(passed, judged) -%}
    floor({{ dq.dialect().as_double % ("10000 * " ~ passed) }} / nullif({{ judged }}, 0) + 0.5) / 100
{%- endmacro %}

{#- SQL for the `least` or `greatest` of the values that are not null. Engines differ in what those functions make of a
    null. -#}
{% macro extreme(function, values) %}
    {% set operands = [] %}
    {% for value in values %}
        {% do operands.append("coalesce(" ~ (values[loop.index0:] + values[:loop.index0]) | join(", ") ~ ")") %}
    {% endfor %}
    {{ return(function ~ "(" ~ operands | join(", ") ~ ")") }}
{% endmacro %}

{% macro contains(text, part) -%}
    ({{ dq.fill(dq.dialect().position, {"text": text, "part": part}) }} > 0)
{%- endmacro %}

{% macro same_subject(first, second) -%}
    {{ first }}.environment = {{ second }}.environment and {{ first }}.subject_key = {{ second }}.subject_key
{%- endmacro %}

{% macro same_rule(first, second) -%}
    {{ dq.same_subject(first, second) }}
        and {{ first }}.rule_id = {{ second }}.rule_id
        and coalesce({{ first }}.field_name, '') = coalesce({{ second }}.field_name, '')
{%- endmacro %}
