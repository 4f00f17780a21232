{#- What the runner has read from history for the tests that it left to dbt, as {subjects, now, error, dbt_stores}; none
    under plain dbt. It comes as JSON in the variables DQ_PAST_0, DQ_PAST_1 and so on, since one holds only 128 kB. -#}
{% macro injected_history() %}
    {% set memory = dq.memory() %}
    {% if "injected" not in memory %}
        {% set pieces = [] %}
        {% for position in range(env_var("DQ_PAST_PIECES", "0") | int) %}
            {% do pieces.append(env_var("DQ_PAST_" ~ position)) %}
        {% endfor %}
        {% do memory.update(injected=dq.from_plain_json(fromjson(pieces | join)) if pieces else none) %}
    {% endif %}
    {{ return(memory.injected) }}
{% endmacro %}

{#- JSON has no times and no keys of several parts, so the runner writes them as {"$time": ...} and {"$pairs":
    [...]}. -#}
{% macro from_plain_json(value) %}
    {% if value is mapping and "$time" in value %}
        {{ return(modules.datetime.datetime.fromisoformat(value["$time"])) }}
    {% elif value is mapping and "$pairs" in value %}
        {% set mapping = {} %}
        {% for key, item in value["$pairs"] %}
            {% set key = key if key is string or key is number
                else (key[0], key[1]) if key | length == 2 else (key[0], key[1], key[2]) %}
            {% do mapping.update({key: dq.from_plain_json(item)}) %}
        {% endfor %}
        {{ return(mapping) }}
    {% endif %}
    {{ return(value) }}
{% endmacro %}

{#- What history knows of a node's subject. Acknowledgements are read once, and earlier values only for a subject
    that has a rule which learns from them, or an increment. -#}
{% macro node_past(key, rules, is_incremental) %}
    {% set injected = dq.injected_history() %}
    {% if injected is not none and not injected.dbt_stores %}
        {{ return(dict(injected, **injected.subjects.get(key, {}))) }}
    {% elif not dq.is_on("history") %}
        {{ return({}) }}
    {% endif %}
    {% set known = dq.memory().setdefault("past", {}) %}
    {% set learners = (key,) if is_incremental or dq.learners({key: rules | map(attribute="type") | list}) else () %}
    {% set as_of = dq.utc_text(dq.setting("as_of", run_started_at)) %}
    {% if learners not in known %}
        {% call dq.once(("past",) + learners) %}
            {% do known.update({learners: dq.read_past(dq.history_place(), as_of, learners | list)}) %}
        {% endcall %}
    {% endif %}
    {% set read = known[learners] if learners in known else dq.read_past(dq.history_place(), as_of, learners | list) %}
    {{ return(dict(read.get(key, {}), is_kept=true, instead={"series": dq.setting("series")},
        home=dq.history_home(dq.history_location()),
        now=modules.datetime.datetime.fromisoformat(as_of ~ "+00:00").timestamp())) }}
{% endmacro %}

{#- How `read_profile` is to treat columns under dbt. -#}
{% macro profile_settings() %}
    {{ return({
        "full": dq.is_on("profile"),
        "exclude": dq.as_list(var("dq_profile_exclude", [])),
        "values": dq.is_on("profile_values"),
    }) }}
{% endmacro %}
