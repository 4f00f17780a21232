{#- What dbt did with each model, seed and snapshot. A test's result speaks of the table as it was then, so history has
    to know when the table was built again, and when it should have been and was not. -#}

{#- A record for each table that this command was to build, by its unique id. -#}
{% macro build_records(results) %}
    {% set records = {} %}
    {% set builds = {
        "success": "built", "warn": "built", "error": "failed", "partial success": "failed", "skipped": "skipped",
    } %}
    {% for outcome in results if flags.WHICH in ("build", "run", "seed", "snapshot", "clone", "retry") %}
        {% set node = graph.nodes.get(outcome.node.unique_id) %}
        {#- A clone succeeds even if it leaves a table as it is, so it mends no failed build. -#}
        {% set build = "cloned" if flags.WHICH == "clone" else builds.get(outcome.status | string) %}
        {% if node and build and dq.is_built_by_dbt(node) %}
            {% do records.update({node.unique_id: dq.build_record(
                node, build, outcome.message, "dbt build", dq.profile_settings().exclude,
            )}) %}
        {% endif %}
    {% endfor %}
    {{ return(records) }}
{% endmacro %}

{#- A record for each other table whose results these `builds` have outdated: a view that reads one of them, and a table
    with a test that reads one of them or such a view and is not among the `checks` that have just run. -#}
{% macro outdated_records(builds, checks, project) %}
    {% set readers, changed, queue, records = {}, {}, [], {} %}
    {% for id, node in project.nodes.items() if builds and node.config.get("enabled") is not false %}
        {% if node.resource_type == "test" or node.config.get("materialized") in ("view", "ephemeral") %}
            {% for parent in node.depends_on.get("nodes") or [] %}
                {% do readers.setdefault(parent, []).append(node) %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {% for id, record in builds.items() if record.build not in ("skipped", "held back") %}
        {% do changed.update({id: true}) %}
        {% do queue.append(id) %}
    {% endfor %}
    {% for position in range(project.nodes | length) %}
        {% if position >= queue | length %}
            {% break %}
        {% endif %}
        {% for node in readers.get(queue[position], []) if node.unique_id not in checks %}
            {% set is_test = node.resource_type == "test" %}
            {% if not is_test and node.unique_id not in changed %}
                {% do changed.update({node.unique_id: true}) %}
                {% do queue.append(node.unique_id) %}
            {% endif %}
            {% set id = dq.tested_node(node, project.sources) if is_test else node.unique_id %}
            {% set table = project.nodes.get(id) or project.sources.get(id) %}
            {% if table and id not in builds and id not in records and (is_test or dq.node_parts(table)) %}
                {% do records.update({id: dict(dq.table_record(table, []), build="input built")}) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(records) }}
{% endmacro %}

{#- No build can mend the table of a model that has become ephemeral, so it is retired. That is only the table in this
    target's own schema, so a developer's run retires nothing of production's. -#}
{% macro retire_former_tables(place, run_id) %}
    {% set models, decisions, at = {}, [], dq.utc_text(run_started_at) %}
    {% for id, node in graph.nodes.items() if node.resource_type == "model" and node.package_name != "dq" %}
        {% do models.update({id: node}) if not dq.is_built_by_dbt(node) else none %}
    {% endfor %}
    {% if not models %}
        {{ return(none) }}
    {% endif %}
    {% set query %}
        select subject_key, table_key from ({{ dq.last_runs(dq.history_prefix(place)) }}) as runs
        where environment = {{ dq.literal(place.environment) }} and table_key <> ''
            and subject_key {{ dq.one_of(models | list) }} and started_at < {{ dq.dialect().moment % at }}
    {% endset %}
    {% for id, table_key in dq.statement_rows(query) %}
        {% set location = dq.table_location(dq.node_parts(dict(models[id], config={}))) %}
        {% if table_key == dq.table_keys(location, "table", dq.history_home(place)).table_key %}
            {% do decisions.append({
                "decision_id": local_md5(run_id ~ " " ~ id ~ " " ~ table_key), "decided_at": at, "decided_by": "dq",
                "environment": place.environment, "kind": "retire", "subject_key": id, "table_key": table_key,
                "comment": "Its model became ephemeral.",
            }) %}
        {% endif %}
    {% endfor %}
    {% if decisions %}
        {% call dq.writing_history(place) %}
            {% do dq.append_rows(place, {"quality_decision": decisions}, "quality_decision " ~ run_id) %}
        {% endcall %}
    {% endif %}
{% endmacro %}

{#- Why a command that only builds does not write history, and what to do about it; none if it does. Such a command may
    run under a role that has no part in history, and a macro cannot outlive a statement that fails. So it creates and
    migrates nothing, and asks first. -#}
{% macro obstacle_to_builds(place) %}
    {% set sql, history = dq.dialect(), "the history in " ~ place.schema %}
    {% if not sql.history %}
        {{ return("dq keeps no history on " ~ adapter.type() ~ ". Turn dq_history off, and use `dq-run --history`.") }}
    {% endif %}
    {% set read = ["quality_format"] %}
    {% set written = [
        "quality_run", "quality_run_detail", "quality_subject_detail", "quality_profile_subject", "quality_result",
        "quality_decision",
    ] %}
    {% if sql.lacks_rights and dq.statement_rows(dq.fill(sql.lacks_rights, {
        "schema": dq.literal(dq.as_stored(place.schema)), "read": dq.one_of(read + written),
        "written": dq.one_of(written),
    })) %}
        {{ return(
            "this role may not write to " ~ history ~ ". A rebuilt table keeps its trust until it is tested. "
            ~ "Grant the role usage of that schema, and select and insert on its tables."
        ) }}
    {% endif %}
    {% set found = dq.inspect_history(place) %}
    {% set advice = ". To fix that, run `dbt test` once with dq_create_history on, under a role that may create "
        ~ "and alter history's tables." %}
    {% if not found.version %}
        {{ return("there is no history in " ~ place.schema ~ " yet" ~ advice) }}
    {% elif found.version < dq.history_version() %}
        {{ return(
            history ~ " has format " ~ found.version ~ ", and this dq writes format " ~ dq.history_version() ~ advice
        ) }}
    {% endif %}
    {% set missing = dq.history_tables() | reject("in", found.columns) | list %}
    {{ return(history ~ " lacks " ~ missing | join(", ") ~ advice if missing else none) }}
{% endmacro %}

{#- Whether a node is a table or a view that dbt makes. -#}
{% macro is_built_by_dbt(node) %}
    {{ return(node.resource_type in ("model", "seed", "snapshot") and node.config.get("materialized") != "ephemeral") }}
{% endmacro %}

{#- `command` is the one that builds the node again. -#}
{% macro build_record(node, build, message, command, hides_columns) %}
    {% set detail = (message or "").split() | join(" ") %}
    {% set failures = [] if build != "failed" else [dict(
        dq.other_result("build", "DBT_BUILD", dict(node, description=none), "error"),
        message=dq.dbt_error_without_values(detail, node, "dbt could not build the " ~ node.resource_type)
            ~ " dbt's log has the whole error. Fix it, then run `" ~ command ~ " --select " ~ node.name ~ "`.",
        detail=detail if detail and not hides_columns else none,
    )] %}
    {{ return(dict(dq.table_record(node, failures), build=build)) }}
{% endmacro %}
