{#- Brings any older format, or none, up to this one. Formats only grow: missing tables and columns are added, and the
    views are replaced. When nothing is missing nothing is created, so a role that may only insert can write. -#}
{% macro migrate_history(place, found) %}
    {% set is_old = found.version < dq.history_version() %}
    {% set missing = dq.history_tables() | reject("in", found.columns) | list %}
    {% if (missing or is_old) and not place.create %}
        {% do exceptions.raise_compiler_error(
            "The history in "
            ~ place.schema ~ (" lacks " ~ missing | join(", ") if missing else " has the older format " ~ found.version)
            ~ ", and dq may not create its tables. Run once without --no-create-history, or with the var "
            ~ "dq_create_history on, as a role that may create and alter tables there."
        ) %}
    {% endif %}
    {% if is_old and dq.dialect().lock_log and "quality_log" in found.columns %}
        {% do dq.run_statement("begin") %}
        {% do dq.run_statement(dq.dialect().lock_log % (dq.history_prefix(place) ~ "quality_log")) %}
        {% do dq.complete_history(place, dq.inspect_history(place)) %}
        {% do dq.run_statement("commit") %}
    {% elif place.create %}
        {% do dq.complete_history(place, found) %}
    {% endif %}
{% endmacro %}

{#- Each step can be repeated, and the format is noted last. So where there is no transaction, the next write finishes a
    migration that died. -#}
{% macro complete_history(place, found) %}
    {% do dq.history_store("create")(place, found) %}
    {% for version, added in dq.added_relations().items() if version > found.version and found.version > 0 %}
        {% for name, model in added.items() if name in dq.history_tables() or name in dq.history_views() %}
            {% do dq.copy_grants_to(place, name, model) %}
        {% endfor %}
    {% endfor %}
    {% if found.version < dq.history_version() %}
        {% set now = dq.utc_now() %}
        {% do dq.append_rows(
            place, {"quality_format": [{"version": dq.history_version(), "applied_at": now}]}, "quality_format " ~ now,
        ) %}
    {% endif %}
{% endmacro %}

{#- {format: {a table or view that it added: the one whose grants it gets}}. -#}
{% macro added_relations() %}
    {{ return({2: {"quality_bucket": "quality_result"}, 3: {"quality_table_status": "quality_subject_status"}}) }}
{% endmacro %}

{% macro copy_grants_to(place, name, model) %}
    {% for grant in dq.grants_on(place, model) %}
        {% do dq.run_statement("grant " ~ grant[0] ~ " on " ~ dq.history_prefix(place) ~ name ~ " to " ~ grant[1]) %}
    {% endfor %}
{% endmacro %}

{#- Makes the views that are missing, and all of them in an older format. `within` goes before the tables' names. -#}
{% macro replace_history_views(place, found, within) %}
    {% for view in dq.history_views() if found.version < dq.history_version() or view not in found.columns %}
        {% do dq.replace_view(place, view, dq[view](within), view in found.columns) %}
    {% endfor %}
{% endmacro %}
