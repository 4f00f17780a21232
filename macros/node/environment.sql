{#- The environment under which a dbt target's runs are kept: the target's name, unless history has that name for the
    same models in another schema. That happens when developers use production's target name with schemas of their own.
    Theirs is then "name:schema", and the schema that came first keeps the name.

    `project` has the `nodes` and `sources` of dbt's graph, and `own` is the target's {database, schema}. The database
    counts only if it is given, since a database that holds its own history may well be copied under another name. -#}
{% macro target_environment(place, project, own) %}
    {% set version = dq.inspect_history(place).version %}
    {% if not version %}
        {{ return(place.environment) }}
    {% endif %}
    {% set h, usual = dq.history_prefix(place), {} %}
    {% set query -%}
        select s.subject_key, s.table_name, count(*) as runs
        from {{ dq.stored_table(dict(place, version=version), "quality_subject_detail") }} as s
        join {{ h }}quality_run_detail as r on r.quality_run_id = s.quality_run_id
        where s.table_name is not null and r.environment = {{ dq.literal(place.environment) }}
            and coalesce(s.read_from, 'table') <> 'other table'
        group by 1, 2
        order by 3, 2
    {%- endset %}
    {% for key, table, runs in dq.statement_rows(query) %}
        {% do usual.update({key: dq.name_parts(table)}) %}
    {% endfor %}
    {% set agreements = {"models": [], "sources": []} %}
    {% for key, parts in usual.items() if parts and parts | length > 1 %}
        {% set node = project.nodes.get(key) or project.sources.get(key) %}
        {#- A table in a fixed schema is the same one for everybody, so it tells nothing. -#}
        {% if node and own.schema | lower in node.schema | lower %}
            {% set is_elsewhere = own.database and parts | length == 3
                and parts[0] | lower != (node.database or "") | lower %}
            {% do agreements["sources" if key in project.sources else "models"].append(
                parts[-2] | lower == node.schema | lower and not is_elsewhere
            ) %}
        {% endif %}
    {% endfor %}
    {% set votes = agreements.models or agreements.sources %}
    {% if 2 * (votes | select | list | length) >= votes | length %}
        {{ return(place.environment) }}
    {% endif %}
    {{ return(place.environment ~ ":" ~ [own.database, own.schema] | select | join(".")) }}
{% endmacro %}
