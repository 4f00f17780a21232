{#- What the nodes of one dbt invocation share. `graph` is the only object that they all see; it outlives an
    invocation when a program reuses a manifest, hence the key. No other file touches it for storage. -#}
{% macro memory() %}
    {% set invocations = graph.setdefault("dq", {}) %}
    {{ return(invocations.get(invocation_id) or invocations.setdefault(invocation_id, {"claims": {}, "sources": {}, "nodes": {}})) }}
{% endmacro %}

{#- Runs the caller's block in the first node that asks for `key`. Later nodes wait until that node has finished
    the block or has died, which Jinja cannot catch but which shows in its connection: dbt closes it, or hands it
    to the next node. Either way the caller must check afterwards that what it needs is there. -#}
{% macro once(key) %}
    {% set claims = dq.memory().claims %}
    {% if not dq.dialect().pause or dq.is_dbt_2() %}
        {#- With no way to wait, or to see that the first node has died, the later nodes go on at once. -#}
        {% set mine = {} %}
        {% do caller() if claims.setdefault(key, mine) is sameas mine else none %}
    {% elif key not in claims or not claims[key].done %}
        {% set connection = dq.node_connection() %}
        {% set mine = {"connection": connection, "node": connection.name, "done": false} %}
        {% set owner = claims.setdefault(key, mine) %}
        {% if owner is sameas mine %}
            {% do caller() %}
            {% do mine.update(done=true, connection=none) %}
        {% else %}
            {% for turn in range(100000) %}
                {% set held = owner.connection %}
                {% if not held or held.state != "open" or held.name != owner.node or owner.node == mine.node %}
                    {% break %}
                {% endif %}
                {% do dq.run_statement(dq.dialect().pause % ([0.01 * (turn + 1), 0.25] | min)) %}
            {% endfor %}
        {% endif %}
    {% endif %}
{% endmacro %}
