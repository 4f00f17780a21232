{#- What the runner has read from history for this invocation, as {subjects, now, error}; none under plain dbt.
    When it is there, the runner also stores the run. A project's own history goes before one that the user did not ask for. -#}
{% macro lent_past() %}
    {% set lent = graph.get("dq_past") %}
    {{ return(none if lent and lent.is_unasked and dq.is_on("history") else lent) }}
{% endmacro %}

{#- What history knows of a node's subject. Acknowledgements are read once, and earlier values only for a subject
    that has a rule which learns from them, or an increment. -#}
{% macro node_past(key, rules, is_incremental) %}
    {% set lent = dq.lent_past() %}
    {% if lent is not none %}
        {{ return(dict(lent, **lent.subjects.get(key, {}))) }}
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
    {{ return(dict(read.get(key, {}), is_kept=true, now=modules.datetime.datetime.fromisoformat(as_of ~ "+00:00").timestamp())) }}
{% endmacro %}

{#- How `read_profile` is to treat columns under dbt. -#}
{% macro profile_settings() %}
    {{ return({"full": dq.is_on("profile"), "exclude": dq.as_list(var("dq_profile_exclude", [])), "values": dq.is_on("profile_values")}) }}
{% endmacro %}
