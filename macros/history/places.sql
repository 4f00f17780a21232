{#- What a subject learns in one place, which is a database and schema, stays apart from what it learns in another. So a
    developer's database and production's can share a history. A place that is new to a subject starts from what the
    subject had elsewhere until then, so a database can be moved. The rows of formats 1 and 2, which name no place, are
    the place "". -#}

{#- Adds `first_runs`, {place: the Unix time of its first result}, for the subjects that have learnt something. -#}
{% macro read_first_runs(past, place) %}
    {% set learners = [] %}
    {% for key, known in past.items() if known.get("points") or known.get("buckets") %}
        {% do learners.append(key) %}
    {% endfor %}
    {% set query %}
        select subject_key, sequence_key, {{ dq.seconds_since_1970("first_time") }}
        from ({{ dq.sequence_starts(dict(place, subjects=learners), "places") }}) as places
    {% endset %}
    {% for key, place_key, at in (dq.read_recent(place, query) if learners else []) %}
        {% do dq.past_part(past, key, "first_runs").update({place_key: at | float}) %}
    {% endfor %}
{% endmacro %}

{#- The key under which a subject's past has something of one place. -#}
{% macro placed_key(key, place_key) %}
    {{ return(key ~ " in " ~ place_key if place_key else key) }}
{% endmacro %}

{#- The places that the subject has been in, with its present one first. -#}
{% macro known_places(past) %}
    {% set own = past.get("place_key") or "" %}
    {{ return([own] + past.get("first_runs", {}) | reject("eq", own) | list) }}
{% endmacro %}

{#- Where a rule's earlier values come from, as [(place, the Unix time before which they must have been known)]. `times`
    is {place: when each of its values became known}. The first is the subject's present place. The next is the one that
    had the most values when that was new, or the latest of several such, and so on. -#}
{% macro lineage_of_places(past, times) %}
    {% set lineage = [(past.get("place_key") or "", 10.0 ** 12)] %}
    {% for step in times %}
        {% set heir, limit = lineage[-1] %}
        {% set limit, candidates = [limit, past.get("first_runs", {}).get(heir, limit)] | min, [] %}
        {% for place, own in times.items() if place not in lineage | map("first") | list %}
            {% set earlier = own | select("lt", limit) | list %}
            {% do candidates.append((earlier | length, earlier | max, place)) if earlier else none %}
        {% endfor %}
        {% if not candidates %}
            {% break %}
        {% endif %}
        {% do lineage.append(((candidates | sort | last)[2], limit)) %}
    {% endfor %}
    {{ return(lineage) }}
{% endmacro %}

{#- A query for the last decision that accepted each result's value. `restart` is an `accept` and more. -#}
{% macro acceptances(place) %}
    select quality_run_id, subject_key, rule_id, field_name, max(kind) as kind, max(decided_at) as decided_at
    from {{ dq.history_prefix(place) }}quality_decision
    where {{ dq.of_subjects(place) }} and kind in ('accept', 'restart')
    group by 1, 2, 3, 4
{% endmacro %}

{#- SQL for when the decision `d` about the stored row `r` counts as made. One about a row without a place is for the
    place that has gone on from it, however late it comes. -#}
{% macro decision_time() -%}
    case when r.place_key is null or d.kind is null then r.measured_at else d.decided_at end
{%- endmacro %}
