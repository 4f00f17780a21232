{#- The commands of one job may all be given the same dq_run_id. -#}

{#- If history has the report's id already, this gives the report the id to be stored under. A command repeats an
    earlier one of the job if it ran the same checks, and both or neither built something. It gets that one's id, so it
    is not stored again. Any other, and every `dbt retry`, gets `own_id` and a label with the job's. -#}
{% macro share_run_id(place, report, own_id) %}
    {% set label = {"dq_run_id": report.run_id} %}
    {% set earlier, own = dq.work_of_job(place, label), {} %}
    {% if not earlier %}
        {{ return(none) }}
    {% endif %}
    {% for subject in report.subjects + report.unmeasured %}
        {% for rule_key in [none] + subject.results | map(attribute="rule_key") | list %}
            {% do dq.note_work(own, subject.key, rule_key, subject.build) %}
        {% endfor %}
    {% endfor %}
    {% set is_retry = "retry" in (invocation_args_dict.get("invocation_command") or "").split() %}
    {% for id, work in earlier.items() if not is_retry and work | sort | list == own | sort | list %}
        {% do report.update(run_id=id) %}
        {{ return(none) }}
    {% endfor %}
    {% do log(
        "dq: History has another command under the run id " ~ report.run_id ~ ", so this one is stored as " ~ own_id
        ~ ".",
        info=true,
    ) %}
    {% do report.update(run_id=own_id, labels=dict(report.labels, **label)) %}
{% endmacro %}

{#- {run id: what it did} for the run that has the job's id and for those that have its label. -#}
{% macro work_of_job(place, label) %}
    {% set place, runs = dict(place, version=dq.inspect_history(place).version), {} %}
    {% if not place.version %}
        {{ return({}) }}
    {% endif %}
    {% set query %}
        select quality_run_id from {{ dq.history_prefix(place) }}quality_run_detail
        where quality_run_id = {{ dq.literal(label.dq_run_id) }}
            or {{ dq.contains("labels_json", dq.literal(tojson(label)[1:-1])) }}
    {% endset %}
    {% set ids = dq.statement_rows(query) | map("first") | list %}
    {% set query %}
        select distinct s.quality_run_id, s.subject_key, r.rule_key, s.build
        from {{ dq.stored_table(place, "quality_subject_detail") }} as s
        left join {{ dq.stored_table(place, "quality_result") }} as r
            on r.quality_run_id = s.quality_run_id and r.subject_key = s.subject_key
        where s.quality_run_id {{ dq.one_of(ids) }}
    {% endset %}
    {% for id, subject_key, rule_key, build in (dq.statement_rows(query) if ids else []) %}
        {% do dq.note_work(runs.setdefault(id, {}), subject_key, rule_key, build) %}
    {% endfor %}
    {{ return(runs) }}
{% endmacro %}

{#- Adds a check, by the part of its `rule_key` that survives an edit, and whether there was a build. -#}
{% macro note_work(work, subject_key, rule_key, build) %}
    {% do work.update({subject_key ~ " " ~ rule_key[:10]: true}) if rule_key else none %}
    {% do work.update({"builds": true}) if build else none %}
{% endmacro %}
