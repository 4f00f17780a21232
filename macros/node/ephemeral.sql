{#- The CTEs of the ephemeral models that this node reads, as a `with` clause. dbt adds them to a test only after
    compiling it, which is when dq measures, so they are rendered here. Their own ref() calls are allowed for as
    long as that takes: dbt refuses a ref() that is not among the node's dependencies. -#}
{% macro ephemeral_prefix() %}
    {% set order = [] %}
    {% for id in model.depends_on.nodes recursive %}
        {% if id in graph.nodes and graph.nodes[id].config.materialized == "ephemeral" and id not in order %}
            {% do loop(graph.nodes[id].depends_on.nodes) %}
            {% do order.append(id) %}
        {% endif %}
    {% endfor %}
    {% set ctes = [] %}
    {% for id in order %}
        {% set node, allowed = graph.nodes[id], builtins.ref.model.depends_on.nodes %}
        {% do allowed.extend(node.depends_on.nodes) %}
        {% do ctes.append("__dbt__cte__" ~ node.alias ~ " as (\n" ~ render(node.raw_code) ~ "\n)") %}
        {% for parent in node.depends_on.nodes %}
            {% do allowed.pop() %}
        {% endfor %}
    {% endfor %}
    {{ return("with " ~ ctes | join(", ") ~ "\n" if ctes else "") }}
{% endmacro %}
