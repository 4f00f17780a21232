{#- `dq-run build` rolls a model back if its tests fail, so the results of that run are of rows that no one can read.
    They are stored under the table's key, so that an acknowledgement of one serves the next build, and are marked
    `is_held_back`. They are followed apart from the table's own results, until the next build that is published or
    held back. -#}

{#- SQL that is true for a stored result, decision or notification about rows that were held back. -#}
{% macro is_held_back(row) %}
    {{ return("coalesce(" ~ row ~ ".is_held_back, false)") }}
{% endmacro %}

{#- A test may name another subject than its model. Such a subject has the model's rows, and so shares its fate. -#}
{% macro share_builds(subjects) %}
    {% set builds = {} %}
    {% for subject in subjects if subject.table_key and subject.get("build") in ("built", "held back") %}
        {% do builds.update({(subject.table_key, subject.get("origin")): subject.build}) %}
    {% endfor %}
    {% for subject in subjects if builds and subject.results and not subject.get("build") %}
        {% do subject.update(build=builds.get((subject.table_key, subject.get("origin")))) %}
    {% endfor %}
{% endmacro %}

{#- A subject as it is stored. Rows that were held back leave no profile, watermark or bucket, and say nothing of what
    the table is like. -#}
{% macro without_rejected_state(subject) %}
    {% if subject.get("build") != "held back" %}
        {{ return(subject) }}
    {% endif %}
    {% set results = [] %}
    {% for result in subject.results %}
        {% do results.append(dict(result, buckets=[], watermark=none, watermark_rows=none, watermark_state=none)) %}
    {% endfor %}
    {{ return(dict(subject, results=results, profile=[], table_rows=none, table_version=none)) }}
{% endmacro %}

{#- A query for the decisions or notifications in the query `rows`. One about rows that were held back has in
    `published_at` the time of the first build after its `time` that was published. -#}
{% macro with_publication(h, rows, time) %}
    select d.*, builds.started_at as published_at
    from ({{ rows }}) as d
    left join (
        select run.environment, s.table_key, run.started_at,
            lag(run.started_at) over (partition by run.environment, s.table_key order by run.started_at) as previous_at
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as run on run.quality_run_id = s.quality_run_id
        where s.build = 'built'
    ) as builds on builds.environment = d.environment and builds.table_key = d.table_key and d.is_held_back
        and builds.started_at > d.{{ time }} and coalesce(builds.previous_at, d.{{ time }}) <= d.{{ time }}
{% endmacro %}

{#- SQL that is true when the result `r` is of the rows that such a row `d` is about: those that are held back until a
    build is published, and the table's own from then on. -#}
{% macro is_of_same_version(r, d) -%}
    {{ dq.is_held_back(r) }}
        = ({{ dq.is_held_back(d) }} and coalesce({{ r }}.measured_at < {{ d }}.published_at, true))
{%- endmacro %}
