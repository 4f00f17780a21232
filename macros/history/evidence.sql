{#- What the results of a report are evidence of, in the keys that history stores beside them. -#}

{#- A report's subjects and its `unmeasured` ones, each with `table_key`, `place_key`, `rows_key` and `source_keys`. -#}
{% macro keyed_subjects(place, report) %}
    {% set home, subjects = dq.history_home(place), [] %}
    {% for given in report.subjects | list + (report.get("unmeasured") or []) | list %}
        {% set read_from, source_keys = given.get("read_from") or "table", [] %}
        {% for source in given.get("sources") or [] %}
            {% do source_keys.append(dq.table_keys(source, "table", home).table_key) %}
        {% endfor %}
        {% do subjects.append(dict(
            given, read_from=read_from, is_measured=loop.index <= report.subjects | length, source_keys=source_keys,
            rows_key=dq.filter_key(given, report), **dq.table_keys(given.get("location"), read_from, home)
        )) %}
    {% endfor %}
    {% do dq.place_unreached(place, report, subjects | rejectattr("table_key") | list) %}
    {{ return(subjects) }}
{% endmacro %}

{#- A subject whose database could not be reached is taken to be where it last was. -#}
{% macro place_unreached(place, report, subjects) %}
    {% if not subjects %}
        {{ return(none) }}
    {% endif %}
    {% set h, last_keys = dq.history_prefix(place), {} %}
    {% set query %}
        select s.subject_key, s.table_key, s.place_key, max(d.started_at) as started_at
        from {{ h }}quality_subject_detail as s
        join {{ h }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        where d.environment = {{ dq.literal(report.environment) }} and s.table_key is not null
            and s.read_from = 'table' and s.subject_key {{ dq.one_of(subjects | map(attribute="key") | list) }}
        group by s.subject_key, s.table_key, s.place_key
        order by 4
    {% endset %}
    {% for row in dq.statement_rows(query) %}
        {% do last_keys.update({row[0]: {"table_key": row[1], "place_key": row[2]}}) %}
    {% endfor %}
    {% for subject in subjects if subject.read_from == "table" %}
        {% do subject.update(last_keys.get(subject.key, {})) %}
    {% endfor %}
{% endmacro %}

{#- What tells the rows that a run's `--where` chose from those of another run; none if it had no such filter. That is
    the filter itself, unless the same words choose other rows each day or each time. The files of one series stand for
    one another, so there a filter goes without its dates and numbers. -#}
{% macro filter_key(subject, report) %}
    {% set filter = subject.where if subject.get("is_filtered", true) else none %}
    {% if not filter or (subject.get("read_from") or "").endswith("file") %}
        {{ return(dq.normalised_filter(filter) or none) }}
    {% endif %}
    {% set by_the_clock = "\\b(now|current_time(stamp)?|localtime(stamp)?|\\w+_timestamp|get(utc)?date|sysdate"
        ~ "|rand(om)?|select)\\b" %}
    {% if modules.re.search(by_the_clock, filter | lower) %}
        {{ return(filter ~ " in the run " ~ report.run_id) }}
    {% elif modules.re.search("\\b(current_date|curdate|today|yesterday)\\b", filter | lower) %}
        {{ return(filter ~ " on " ~ dq.utc_text(report.started_at or dq.utc_now())[:10]) }}
    {% endif %}
    {{ return(filter) }}
{% endmacro %}

{#- Which rows of its table a result judged.
      series        the name that was given to them, or an empty text
      rows_key      tells them from the table's other rows; none for all of them
      has_all_rows  whether it speaks for every row. An increment does if it adds up with those before it -#}
{% macro rows_judged(result, subject) %}
    {% set rows_key = "the rows that the login sees" if result.get("hides_rows") else subject.rows_key %}
    {% set scope = result.get("scope", "whole") %}
    {{ return({
        "series": dq.series_name(result.get("coverage")),
        "rows_key": rows_key,
        "has_all_rows": rows_key is none and (scope == "whole" or result.get("adds_up", false)),
    }) }}
{% endmacro %}
