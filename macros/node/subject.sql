{#- The unique id of the model, source, seed or snapshot under test. -#}
{% macro tested_node() %}
    {% if model.get("attached_node") %}
        {{ return(model.attached_node) }}
    {% endif %}
    {% set written = (model.get("test_metadata") or {}).get("kwargs", {}).get("model", "") %}
    {% for id in model.depends_on.nodes if id in graph.sources
        and "source('" ~ graph.sources[id].source_name ~ "', '" ~ graph.sources[id].name ~ "')" in written %}
        {{ return(id) }}
    {% endfor %}
    {{ return(model.depends_on.nodes[0]) }}
{% endmacro %}

{#- The node's subject, and the row filter that dbt has wrapped around it for the config `where`.
    Nodes that depend on the table alone share one subject, and with it every number measured. A node with another
    parent does not: under `dbt build`, that parent may not have been built when the shared numbers were taken. -#}
{% macro node_subject(relation) %}
    {% set wrapped = modules.re.fullmatch("(?s)\\s*\\(select \\* from (.+?) where (.*)\\) dbt_subquery\\s*", relation | string) %}
    {% set source, where = wrapped.groups() if wrapped and dq.name_parts(wrapped.group(1)) else (relation | string, none) %}
    {% set is_shared = model.depends_on.nodes | unique | list | length == 1 %}
    {% set known = dq.memory().sources %}
    {% if is_shared and source in known %}
        {{ return((known[source], where)) }}
    {% endif %}
    {% set name = dq.tested_node().split(".")[-1] %}
    {% set subject = dq.open_relation(source, name, dq.ephemeral_prefix()) %}
    {% if subject.name.startswith("__dbt__cte__") and not subject.dialect.alias_hides_column %}
        {% set alias = dq.identifier(subject.name[12:]) %}
        {% do subject.update({"name": subject.name[12:], "alias": alias, "from": subject.source ~ " as " ~ alias}) %}
    {% endif %}
    {% do subject.update(is_shared=is_shared) %}
    {{ return((known.setdefault(source, subject) if is_shared else subject, where)) }}
{% endmacro %}

{#- The planned rules of the other selected dq tests on this node's table, for the shared scan to take along.
    `graph` holds their arguments unrendered, so only literal ones can be read. Each node still plans its own rules
    and finds its numbers by their SQL, so a sibling that is misread here costs a scan but never a wrong result. -#}
{% macro sibling_rules(subject) %}
    {% set memory = dq.memory() %}
    {% if "tests" not in memory %}
        {% set tests = {} %}
        {% for id in selected_resources if id in graph.nodes %}
            {% set node = graph.nodes[id] %}
            {% if (node.get("test_metadata") or {}).get("namespace") == "dq" and node.depends_on.nodes | unique | list | length == 1 %}
                {% do tests.setdefault(node.depends_on.nodes[0], []).append(node) %}
            {% endif %}
        {% endfor %}
        {% do memory.update(tests=tests) %}
    {% endif %}
    {% set rules = [] %}
    {% for node in memory.tests.get(model.depends_on.nodes[0], []) if node.unique_id != model.unique_id %}
        {% set arguments = dict(node.test_metadata.kwargs, model=none) %}
        {% if not arguments.get("incremental") and not modules.re.search("\\{[{%#]|['\"]\\s*(env_var|ref|var|source|doc)\\s*\\(", arguments | string) %}
            {% for rule in dq.read_rules(dq.node_entries(node, node.test_metadata.name | upper, arguments, node.config.get("where"))) %}
                {#- Where an error cannot be caught, a sibling's must not end this node. Only DuckDB can try a statement first. -#}
                {% if subject.dialect.catches_errors or subject.dialect.null_on_error or not (rule.parameters.get("to") or rule.shape == "query") %}
                    {% do dq.plan(subject, rule) %}
                    {% do rules.append(rule) if subject.dialect.catches_errors or not rule.may_raise else none %}
                {% endif %}
            {% endfor %}
        {% endif %}
    {% endfor %}
    {{ return(rules) }}
{% endmacro %}
