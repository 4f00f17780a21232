{#- The CTEs of the ephemeral models that this node reads, as a `with` clause. dbt adds them to a test only after
    compiling it, which is when dq measures, so they are rendered here. -#}
{% macro ephemeral_prefix() %}
    {% if model.resource_type == "unit_test" %}
        {{ return("" if dq.is_dbt_2() else dq.fixture_prefix()) }}
    {% endif %}
    {% set order = [] %}
    {% do dq.add_ephemeral_parents(model, order) %}
    {% set ctes = [] %}
    {% for id in order %}
        {% do ctes.append(
            "__dbt__cte__" ~ graph.nodes[id].alias ~ " as (\n" ~ dq.ephemeral_sql(graph.nodes[id]) ~ "\n)"
        ) %}
    {% endfor %}
    {{ return("with " ~ ctes | join(", ") ~ "\n" if ctes else "") }}
{% endmacro %}

{#- Each comes after those that it reads. -#}
{% macro add_ephemeral_parents(node, order) %}
    {% for id in node.depends_on.nodes %}
        {% if id in graph.nodes and graph.nodes[id].config.materialized == "ephemeral" and id not in order %}
            {% do dq.add_ephemeral_parents(graph.nodes[id], order) %}
            {% do order.append(id) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{#- dbt refuses a ref() that is not among the running node's dependencies, so the model's are added for as long as it is
    rendered. -#}
{% macro ephemeral_sql(node) %}
    {% if dq.is_dbt_2() %}
        {{ return(render(dq.with_parents_named(node))) }}
    {% endif %}
    {% set allowed = builtins.ref.model.depends_on.nodes %}
    {% do allowed.extend(node.depends_on.nodes) %}
    {% set sql = render(node.raw_code) %}
    {% for parent in node.depends_on.nodes %}
        {% do allowed.pop() %}
    {% endfor %}
    {{ return(sql) }}
{% endmacro %}

{#- dbt 2 has no such list to add to, so each plain ref() and source() in the model's code is replaced by the table's
    name. -#}
{% macro with_parents_named(node) %}
    {% set code = namespace(text=node.raw_code) %}
    {% for id in node.depends_on.nodes %}
        {% set parent = graph.nodes.get(id) or graph.sources[id] %}
        {% set call = "source" if id in graph.sources else "ref" %}
        {% set names = [parent.source_name, parent.name] if call == "source" else [parent.name] %}
        {% set table = "__dbt__cte__" ~ parent.alias if parent.config.get("materialized") == "ephemeral"
            else api.Relation.create(
                parent.database, parent.schema, parent.identifier if call == "source" else parent.alias,
            ) | string %}
        {% set pattern = "\\b" ~ call ~ "\\(\\s*['\"]" ~ names | join("['\"]\\s*,\\s*['\"]") ~ "['\"]\\s*\\)" %}
        {% set code.text = modules.re.split(pattern, code.text) | join(tojson(table)) %}
    {% endfor %}
    {{ return(code.text) }}
{% endmacro %}

{#- In a unit test, each input is a CTE that dbt adds afterwards. Only its columns are needed here, and dbt itself takes
    those from the input's real table, unless the fixture is SQL. -#}
{% macro fixture_prefix() %}
    {% set ctes = [] %}
    {% for id in model.depends_on.nodes if id.startswith("model.") %}
        {% set input = builtins.ref.manifest.nodes[id] %}
        {% set table = api.Relation.create(input.database, input.schema, input.alias) %}
        {% do ctes.append(
            "__dbt__cte__" ~ (input.cte_name or input.alias) ~ " as (\n" ~ (
                "select * from " ~ table ~ " where false" if "get_fixture_sql" in input.raw_code
                else render(input.raw_code)
            ) ~ "\n)"
        ) %}
    {% endfor %}
    {{ return("with " ~ ctes | join(", ") ~ "\n" if ctes else "") }}
{% endmacro %}
