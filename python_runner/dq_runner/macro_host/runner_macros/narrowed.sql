{#- History's views over a part of its rows, so that a page costs what it shows and not what has piled up. -#}

{#- A stand-in for each table, as items of a `with`. `conditions` is {column: SQL}, and each applies to the tables that
    have its column. A view's macro reads them when it is given the prefix `dq_`. -#}
{% macro narrowed_tables(h, conditions) %}
    {% set items = [] %}
    {% for table, declared in dq.history_tables().items() %}
        {% set columns = modules.re.findall("(?:^|,)\\s*(\\w+)", declared) %}
        {% set own = conditions.items() | selectattr(0, "in", columns) | map("join", " ") | join(" and ") %}
        {% do items.append("dq_" ~ table ~ " as (select * from " ~ h ~ table ~ (" where " ~ own if own else "") ~ ")") %}
    {% endfor %}
    {{ return(items | join(",\n")) }}
{% endmacro %}

{% macro one_of(values) %}
    {% set literals = [] %}
    {% for value in values or [none] %}
        {% do literals.append(dq.literal(value)) %}
    {% endfor %}
    {{ return("in (" ~ literals | join(", ") ~ ")") }}
{% endmacro %}

{#- The rows of a view, if history held only the rows whose columns have one of the `wanted` values. -#}
{% macro select_narrowed(place, view, wanted, level=none) %}
    {% set conditions = {} %}
    {% for column, values in wanted.items() %}
        {% do conditions.update({column: dq.one_of(values)}) %}
    {% endfor %}
    {{ return(dq.query_rows("with " ~ dq.narrowed_tables(dq.history_prefix(place), conditions) ~ " select * from ("
        ~ dq[view]("dq_") ~ ") as narrowed" ~ (" where level = " ~ dq.literal(level) if level else ""))) }}
{% endmacro %}

{#- The ids of the newest runs in the place's environment, and of Hop's, which have none. With `subject`, those that
    measured it, each with its row count. -#}
{% macro newest_runs(place, limit, offset=0, subject=none) %}
    {% set h = dq.history_prefix(place) %}
    {% set query %}
        select run.quality_run_id{{ ", p.row_count" if subject is not none }}
        from {{ h }}quality_run as run
        left join {{ h }}quality_run_detail as d on d.quality_run_id = run.quality_run_id
        {% if subject is not none %}
            join {{ h }}quality_profile_subject as p on p.quality_run_id = run.quality_run_id and p.subject_key = {{ dq.literal(subject) }}
        {% endif %}
        where d.environment is null or d.environment = {{ dq.literal(place.environment) }}
        order by run.measured_at desc, run.quality_run_id limit {{ limit | int }} offset {{ offset | int }}
    {% endset %}
    {{ return(dq.query_rows(query)) }}
{% endmacro %}
