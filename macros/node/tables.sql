{#- The physical tables behind the nodes of a dbt project. -#}

{#- The name parts of a node's table, as the engine stores them; none for an ephemeral model or a test, and where
    `as_read_by` cannot tell. A source that is a file goes by the name that it is declared under. -#}
{% macro node_parts(node) %}
    {% if node.get("is_untold") or (node.resource_type != "source" and not dq.is_built_by_dbt(node)) %}
        {{ return(none) }}
    {% endif %}
    {% set name = node.get("relation_name") or "" %}
    {{ return(
        (dq.stored_parts(name) if not name.startswith("'") else none)
        or [node.get("database"), node.schema, node.get("identifier") or node.alias] | select | list
    ) }}
{% endmacro %}

{#- Under --defer, the name of the table that dbt may read in place of a node's own; otherwise none. -#}
{% macro deferred_name(node) %}
    {% set name = (node.get("defer_relation") or {}).get("relation_name") %}
    {{ return(name if name and name != node.get("relation_name") else none) }}
{% endmacro %}

{#- The node, with the `relation_name` of the table that a test's SQL reads for it. Under --defer that is its own or the
    deferred one. If the SQL names both or neither, or is not known, it has no name and `is_untold`. -#}
{% macro as_read_by(sql, node) %}
    {% if not dq.deferred_name(node) %}
        {{ return(node) }}
    {% endif %}
    {% set named = [] %}
    {% for name in (node.relation_name, dq.deferred_name(node)) if dq.mentions(sql or "", [name]) %}
        {% do named.append(name) %}
    {% endfor %}
    {{ return(dict(node, relation_name=named[0] if named | length == 1 else none, is_untold=named | length != 1)) }}
{% endmacro %}

{#- As `name_parts`, with a part that has no quotes in lower case if that is how the engine reads it. -#}
{% macro stored_parts(name) %}
    {% set parts, is_folded = [], dq.dialect().fold == "lower" and "`" not in name %}
    {% for part in dq.name_parts(name) or [] %}
        {% do parts.append(part | lower if is_folded and '"' ~ part.replace('"', '""') ~ '"' not in name else part) %}
    {% endfor %}
    {{ return(parts) }}
{% endmacro %}

{#- What history knows of a node's subject, with the keys of the node's table. -#}
{% macro with_node_table(past, node) %}
    {{ return(dq.located_past(past, {"parts": dq.node_parts(node)})) }}
{% endmacro %}

{#- Gives each of the subjects from `gather_subjects` its `location` and `sources` in place of its `tested` node. With
    `has_versions`, one whose table has just been read also gets its `table_version`, which costs a query of the
    engine's catalog.

    A deferred table stands in for the subject's own, as one that --table names does. If no test tells which of the two
    was read, the results are kept like those of a file that stood in: they count for no table. -#}
{% macro locate_subjects(subjects, project, has_versions) %}
    {% set upstream, known = dq.upstream_sources(project), {} %}
    {% for subject in subjects %}
        {% set id = subject.pop("tested") %}
        {% set node = project.nodes.get(id) or project.sources.get(id) %}
        {% set is_nodes_own = node and subject.table in (none, node.get("relation_name")) %}
        {% set deferred = dq.deferred_name(node) if node else none %}
        {% set parts = none if deferred and not subject.table
            else dq.node_parts(node) if is_nodes_own else dq.stored_parts(subject.table or "") %}
        {% if deferred and parts != dq.node_parts(node) %}
            {% do subject.update(read_from="other table" if parts else "other file") %}
        {% endif %}
        {% set was_read = subject.results | rejectattr("status", "in", ("error", "skip"))
            | rejectattr("type", "in", ("DBT_UNIT_TEST", "DBT_FRESHNESS")) | list %}
        {% set has_version = has_versions and was_read and not (node and node.config.get("materialized") == "view") %}
        {% set sources = [] %}
        {% for source in upstream.get(id, {}) | sort if source != id %}
            {% if source not in known %}
                {% do known.update({source: dq.table_location(dq.node_parts(project.sources[source]))}) %}
            {% endif %}
            {% do sources.append(known[source]) %}
        {% endfor %}
        {% do subject.update(
            location=dq.table_location(parts),
            sources=sources | select | list,
            table_version=dq.table_version({"error": none, "parts": parts}) if has_version else none,
        ) %}
    {% endfor %}
    {{ return(subjects) }}
{% endmacro %}

{#- For each model and snapshot, the unique ids of the sources that it is built from, through any other models.
    A node is taken once all of its parents are done, so each dependency is followed once. -#}
{% macro upstream_sources(project) %}
    {% set found, children, waits_for, ready = {}, {}, {}, [] %}
    {% for id, node in project.nodes.items() if node.resource_type in ("model", "snapshot") %}
        {% do found.update({id: {}}) %}
    {% endfor %}
    {% for id in found %}
        {% set parents = project.nodes[id].depends_on.get("nodes") or [] %}
        {% do waits_for.update({id: {}}) %}
        {% for parent in parents if parent in found or parent in project.sources %}
            {% do waits_for[id].update({parent: true}) %}
            {% do children.setdefault(parent, {}).update({id: true}) %}
        {% endfor %}
        {% do ready.append(id) if not waits_for[id] else none %}
    {% endfor %}
    {% for id in project.sources if id in children %}
        {% do found.update({id: {id: true}}) %}
        {% do ready.append(id) %}
    {% endfor %}
    {% for position in range(found | length) %}
        {% if position < ready | length %}
            {% for child in children.get(ready[position], {}) %}
                {% do found[child].update(found[ready[position]]) %}
                {% do waits_for[child].pop(ready[position]) %}
                {% do ready.append(child) if not waits_for[child] else none %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- The names of the tables that a test reads, itself or through ephemeral models. It is empty if its `sql` does not
    tell them all. -#}
{% macro tables_read_by(node, project, sql) %}
    {% set names = [] %}
    {% for parent in dq.table_parents(node, project) %}
        {% set read = dq.as_read_by(sql, parent) %}
        {% if read.get("is_untold") %}
            {{ return([]) }}
        {% endif %}
        {% do names.append(read.relation_name) %}
    {% endfor %}
    {{ return(names | unique(case_sensitive=true) | sort) }}
{% endmacro %}

{#- The nodes with tables that a node depends on, itself or through ephemeral models. -#}
{% macro table_parents(node, project) %}
    {% set parents = [] %}
    {% for id in node.depends_on.get("nodes") or [] %}
        {% set parent = project.nodes.get(id) or project.sources.get(id) %}
        {% if parent and parent.config.get("materialized") == "ephemeral" %}
            {% do parents.extend(dq.table_parents(parent, project)) %}
        {% elif parent and parent.get("relation_name") %}
            {% do parents.append(parent) %}
        {% endif %}
    {% endfor %}
    {{ return(parents) }}
{% endmacro %}
