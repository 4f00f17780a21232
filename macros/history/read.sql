{#- What history knows that bears on a run in this environment, by subject key:

        acks          see acknowledgements.sql
        watermarks    see watermarks.sql
        points        the earlier values of the rules that learn: see baselines.sql
        buckets       see monitor/stored.sql
        first_runs    when the subject was first measured in each place: see places.sql

    All but the first are read only for `learners`, a list of subject keys, or for every subject if that is none. -#}
{% macro read_past(place, as_of, learners) %}
    {% set past, found = {}, dq.inspect_history(place) %}
    {% if not found.version %}
        {{ return(past) }}
    {% endif %}
    {% do dq.read_acknowledgements(past, dict(place, version=found.version)) %}
    {% if learners == [] %}
        {{ return(past) }}
    {% endif %}
    {% set chosen = dict(place, version=found.version, subjects=learners) %}
    {% do dq.read_watermarks(past, chosen) if found.version >= 3 else none %}
    {% do dq.read_stored_buckets(past, chosen) if "quality_bucket" in found.columns else none %}
    {% do dq.read_baselines(past, chosen, as_of) %}
    {% do dq.read_first_runs(past, chosen) %}
    {{ return(past) }}
{% endmacro %}

{#- One of the mappings above, which is added if the subject lacks it. -#}
{% macro past_part(past, subject_key, name) %}
    {{ return(past.setdefault(subject_key, {"points": {}, "acks": {}}).setdefault(name, {})) }}
{% endmacro %}

{#- The keys of the subjects, given as {key: its rule types}, that have a rule which learns from history. -#}
{% macro learners(subjects) %}
    {% set types, keys = dq.known_types(), [] %}
    {% for key, names in subjects.items() %}
        {% for name in names if types.get(name | upper, {}).get("learns") and key not in keys[-1:] %}
            {% do keys.append(key) %}
        {% endfor %}
    {% endfor %}
    {{ return(keys) }}
{% endmacro %}
