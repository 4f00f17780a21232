{#- What the nodes of one dbt invocation share. `graph` is the only object that they all see; it outlives an
    invocation when a program reuses a manifest, hence the key. No other file touches it for storage. -#}
{% macro memory() %}
    {% set invocations = graph.setdefault("dq", {}) %}
    {{ return(
        invocations.get(invocation_id)
        or invocations.setdefault(invocation_id, {"claims": {}, "sources": {}, "nodes": {}})
    ) }}
{% endmacro %}

{#- Runs the caller's block in the first node that asks for `key`. Later nodes wait until that node has finished
    the block or has died, which Jinja cannot catch. Either way the caller must check afterwards that what it needs is
    there. -#}
{% macro once(key) %}
    {% set claims = dq.memory().claims %}
    {% if not dq.dialect().pause or dq.is_dbt_2() %}
        {#- With no way to wait, or to see that the first node has died, the later nodes go on at once. -#}
        {% set mine = {} %}
        {% do caller() if claims.setdefault(key, mine) is sameas mine else none %}
    {% elif key not in claims or not claims[key].done %}
        {% set mine = {
            "node": dq.once.node,
            "connection": dq.node_connection() if dq.dialect().has_cursor else none,
            "done": false,
        } %}
        {% do mine.update(signs=dq.signs_of_life(mine)) %}
        {% set owner = claims.setdefault(key, mine) %}
        {% if owner is sameas mine %}
            {% do caller() %}
            {% do mine.update(done=true) %}
        {% else %}
            {% for turn in range(100000) %}
                {% if owner.done or dq.signs_of_life(owner) != owner.signs or owner.signs[0] == mine.signs[0] %}
                    {% break %}
                {% endif %}
                {% do dq.run_statement(dq.dialect().pause % ([0.01 * (turn + 1), 0.25] | min)) %}
            {% endfor %}
        {% endif %}
    {% endif %}
{% endmacro %}

{#- What changes when a node ends. dbt closes its connection or hands it to the next node, but some adapters keep it
    open and one shows none. dbt also gives the node another status, except an ephemeral model that is compiled within
    another node. -#}
{% macro signs_of_life(claim) %}
    {% set connection, info = claim.connection, claim.node.node_info %}
    {{ return(
        (connection.name, connection.state, info.node_status) if connection else (info.unique_id, info.node_status)
    ) }}
{% endmacro %}
