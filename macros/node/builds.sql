{#- What dbt did with each model, seed and snapshot. A test's result speaks of the table as it was then, so history has
    to know when the table was built again, and when it should have been and was not. -#}

{#- A record for each table that this command was to build, by its unique id. -#}
{% macro build_records(results) %}
    {% set records = {} %}
    {% set builds = {
        "success": "built", "warn": "built", "error": "failed", "partial success": "failed", "skipped": "skipped",
    } %}
    {% for outcome in results if flags.WHICH in ("build", "run", "seed", "snapshot", "retry") %}
        {% set node, build = graph.nodes.get(outcome.node.unique_id), builds.get(outcome.status | string) %}
        {% if node and build and dq.is_built_by_dbt(node) %}
            {% set failures = [dq.failed_build(node, outcome)] if build == "failed" else [] %}
            {% do records.update({node.unique_id: dict(dq.table_record(node, failures), build=build)}) %}
        {% endif %}
    {% endfor %}
    {{ return(records) }}
{% endmacro %}

{#- Whether a node is a table or a view that dbt makes. -#}
{% macro is_built_by_dbt(node) %}
    {{ return(node.resource_type in ("model", "seed", "snapshot") and node.config.get("materialized") != "ephemeral") }}
{% endmacro %}

{% macro failed_build(node, outcome) %}
    {% set detail = (outcome.message or "").split() | join(" ") %}
    {{ return(dict(
        dq.other_result("build", "DBT_BUILD", dict(node, description=none), "error"),
        message=dq.dbt_error_without_values(detail, node, "dbt could not build the " ~ node.resource_type)
            ~ " dbt's log has the whole error. Mend it, then run `dbt build --select " ~ node.name ~ "`.",
        detail=detail if detail and not dq.profile_settings().exclude else none,
    )) }}
{% endmacro %}
