{#- What the results of a report are evidence of, in the keys that history stores beside them. -#}

{#- A report's subjects and its `unmeasured` ones, each with `table_key`, `place_key`, `rows_key`, `source_keys`, the
    `names` of its table, and the key of the `loaded_table` if it was split into one. -#}
{% macro keyed_subjects(place, report) %}
    {% set home, subjects, known = dq.history_home(place), [], {} %}
    {% for given in report.subjects | list + (report.get("unmeasured") or []) | list %}
        {% set read_from, source_keys = dq.read_from(given), [] %}
        {% for source in given.get("sources") or [] %}
            {% set name = source | string %}
            {% do known.update({name: dq.table_keys(source, "table", home).table_key}) if name not in known else none %}
            {% do source_keys.append(known[name]) %}
        {% endfor %}
        {% do subjects.append(dict(
            given, read_from=read_from, is_measured=loop.index <= report.subjects | length, source_keys=source_keys,
            rows_key=dq.filter_key(given, read_from, report), names=dq.table_names(given.get("location")),
            loaded_table=dq.table_keys(given.get("loaded_into"), "table", home).table_key,
            **dq.table_keys(given.get("location"), read_from, home)
        )) %}
    {% endfor %}
    {% do dq.place_unread(place, report, subjects | rejectattr("place_key", "eq", "file") | list) %}
    {% do dq.share_builds(subjects) %}
    {{ return(subjects) }}
{% endmacro %}

{#- A report that an earlier version saved tells only in its results' coverage that a file or table stood in. -#}
{% macro read_from(subject) %}
    {% for result in subject.results
            if subject.get("omitted_rules") is none and subject.get("read_from") != "other table" %}
        {% if modules.re.match("\\w+ of ", result.get("coverage") or "") %}
            {{ return("other file") }}
        {% endif %}
    {% endfor %}
    {{ return(subject.get("read_from") or "table") }}
{% endmacro %}

{#- A subject whose database could not be reached is taken to be where it last was. A table that has never been read,
    as under a misspelt name, gets no key of its own, or it would be listed as broken for ever. -#}
{% macro place_unread(place, report, subjects) %}
    {% set unread = subjects | selectattr("error", "defined") | selectattr("error") | list %}
    {% if not unread %}
        {{ return(none) }}
    {% endif %}
    {% set known = {} %}
    {% set query %}
        select s.subject_key, s.table_key, s.place_key, s.server_name, s.database_name, s.qualified_name, s.read_from,
            max(d.started_at) as started_at
        from {{ dq.stored_table(place, "quality_subject_detail") }} as s
        join {{ dq.history_prefix(place) }}quality_run_detail as d on d.quality_run_id = s.quality_run_id
        where d.environment = {{ dq.literal(report.environment) }} and s.qualified_name is not null
            and s.subject_key {{ dq.one_of(unread | map(attribute="key") | list) }}
        group by 1, 2, 3, 4, 5, 6, 7
        order by 8
    {% endset %}
    {% for row in (dq.query_rows(query) if place.get("version") != 0 else []) %}
        {% do known.update({(row.subject_key, row.table_key): row}) %}
        {% do known.update({(row.subject_key, none): row}) if row.read_from == "table" else none %}
    {% endfor %}
    {% for subject in unread %}
        {% set last = known.get((subject.key, subject.table_key)) if subject.table_key or subject.read_from == "table"
            else none %}
        {% do subject.update(
            table_key=last.table_key if last else dq.unread_table(), place_key=last.place_key if last else none,
            names=dq.table_names(none) if not last
                else {"server": last.server_name, "database": last.database_name, "table": last.qualified_name},
        ) %}
    {% endfor %}
{% endmacro %}

{% macro unread_table() %}
    {{ return("unread table") }}
{% endmacro %}

{% macro table_names(location) %}
    {{ return(
        {"server": location.server, "database": location.database, "table": location.schema ~ "." ~ location.table}
        if location else {"server": none, "database": none, "table": none}
    ) }}
{% endmacro %}

{#- What tells the rows that a run's `--where` chose from those of another run; none if it had no such filter. That is
    the filter itself, unless the same words choose other rows each day or each time. The files of one series stand for
    one another, so there a filter goes without its dates and numbers. -#}
{% macro filter_key(subject, read_from, report) %}
    {% set filter = subject.where if subject.get("is_filtered", true) else none %}
    {% if not filter or read_from.endswith("file") %}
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

{#- Which rows a result judged.
      table_key     their table. A load that could not be written counts as a file does, and not against its source
      series        the name that was given to them, or an empty text
      rows_key      tells them from the table's other rows; none for all of them
      has_all_rows  whether it speaks for every row that its rule is about. An increment does if it adds up with those
                    before it
      is_held_back  whether they were rolled back, and never became the table's -#}
{% macro rows_judged(result, subject) %}
    {% set rows_key = dq.visible_rows() if result.get("hides_rows") else subject.rows_key %}
    {% set own_filter = none if subject.read_from.endswith("file") else result.get("variable_filter") %}
    {% set scope = result.get("scope", "whole") %}
    {{ return({
        "table_key": "other file" if result.type == "LOAD" and result.status == "error" else subject.table_key,
        "series": dq.series_name(result.get("coverage")),
        "rows_key": [rows_key, own_filter] | select | join(" and ") or none,
        "has_all_rows": rows_key is none and (scope == "whole" or result.get("adds_up", false)),
        "is_held_back": subject.get("build") == "held back",
    }) }}
{% endmacro %}

{% macro visible_rows() %}
    {{ return("the rows that the login sees") }}
{% endmacro %}
