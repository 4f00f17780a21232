{#- A subject is retired by `dq-run history retire`, or by a full run that no longer has it. Either adds a decision of
    the kind `retire`. It keeps its history, and the next run that measures it brings it back. -#}

{% macro retirements(h) %}
    select environment, subject_key, max(decided_at) as retired_at from {{ h }}quality_decision where kind = 'retire'
    group by environment, subject_key
{% endmacro %}

{#- The decisions that a report adds. A full run has an `inventory`: the `origins` that it read, which are rule files or
    a project, and the `keys` of all their subjects. It retires the other subjects that last came from one of those
    origins. Format 1 of history stored no origin, so its subjects are told by the `prefixes` of their keys. -#}
{% macro retirements_by(place, report, at) %}
    {% set inventory, decisions = report.get("inventory"), [] %}
    {% if not inventory or not inventory["origins"] %}
        {{ return([]) }}
    {% endif %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select latest.subject_key, latest.origin
        from (
            select environment, subject_key, max(started_at) as measured_at,
                coalesce(max(case when started_at = origin_at then origin end), max(origin)) as origin
            from (
                select d.environment, s.subject_key, d.started_at, s.origin,
                    max(case when s.origin <> '' then d.started_at end) over (partition by s.subject_key) as origin_at
                from {{ h }}quality_subject_detail as s join {{ h }}quality_run_detail as d
                    on d.quality_run_id = s.quality_run_id
                where d.environment = {{ dq.literal(report.environment) }}
                    and s.subject_key not {{ dq.one_of(inventory["keys"]) }}
            ) as runs
            group by environment, subject_key
        ) as latest
        left join ({{ dq.retirements(h) }}) as retired on {{ dq.same_subject("retired", "latest") }}
        where latest.measured_at < {{ dq.dialect().moment % at }}
            and (retired.retired_at is null or retired.retired_at <= latest.measured_at)
    {% endset %}
    {% for key, origin in dq.statement_rows(query) %}
        {% set under = [] %}
        {% for prefix in inventory["prefixes"] if origin is none and key.startswith(prefix) %}
            {% do under.append(prefix) %}
        {% endfor %}
        {% if under or origin in inventory["origins"] %}
            {% do decisions.append({
                "decision_id": local_md5(report.run_id ~ " " ~ key), "decided_at": at, "decided_by": "dq",
                "environment": report.environment, "kind": "retire", "subject_key": key,
                "quality_run_id": report.run_id, "comment": "A full run no longer had it.",
            }) %}
        {% endif %}
    {% endfor %}
    {{ return(decisions) }}
{% endmacro %}
