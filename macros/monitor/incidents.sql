{#- From a bucket's signals to incidents: one for each cause, with its symptoms, for as long as it lasts. An incident is

        signals    the one that tells most, and then its symptoms
        since      its first bucket; `opened` is the first in which it was seen, and `number` the last
        size       that of its first signal when it was last reported as worse, and `excess`, the same in steps
        symptoms   {key: size} of the symptoms that it began with
        opening    that signal's change, score, noise and `strength` of evidence at the start, and `seen`,
                   [(bucket, its point)] for the last buckets

    `open` are the incidents of the bucket before. Those whose key is `unjudged` go on as they were. -#}
{% macro follow_incidents(open, signals, number, unjudged=[]) %}
    {% set left, incidents, losses = {}, [], [] %}
    {% for signal in signals %}
        {% do losses.append(signal) if dq.is_loss(signal) else none %}
        {% do left.update({signal.key: signal}) %}
    {% endfor %}
    {% for incident in open %}
        {% set lead = left.get(incident.signals[0].key) %}
        {% if lead and lead.get("change", 1) * incident.opening.change > 0 %}
            {% do left.pop(lead.key) %}
            {% do incidents.append(dq.continued(incident, lead, number)) %}
        {% elif incident.signals[0].key in unjudged or (dq.is_loss(incident.signals[0]) and losses) %}
            {% do incidents.append(incident) %}
        {% endif %}
    {% endfor %}
    {% for incident in incidents %}
        {% for signal in left.values() | list if dq.is_known_symptom(signal, incident) %}
            {% do left.pop(signal.key) %}
            {% do incident.signals.append(signal) if incident.number == number else none %}
        {% endfor %}
    {% endfor %}
    {% for cause, symptoms in dq.causes(left.values() | list) %}
        {% set sizes = {} %}
        {% for signal in symptoms %}
            {% do sizes.update({signal.key: signal.size}) %}
        {% endfor %}
        {% do incidents.append({
            "signals": [cause] + symptoms, "since": cause.since, "opened": number, "number": number,
            "size": cause.size, "excess": dq.doublings(cause.size), "symptoms": sizes,
            "opening": {
                "change": cause.get("change") or 1, "score": cause.get("score"), "strength": cause.evidence,
                "noise": cause.get("noise"), "seen": [[number, cause.get("point")]],
            },
        }) %}
    {% endfor %}
    {{ return(incidents) }}
{% endmacro %}

{#- An incident counts as worse when it has doubled or has taken all rows, and so not with each day's noise.
    A doubling takes stronger evidence than there was, and for a share more than chance could add. -#}
{% macro continued(incident, lead, number) %}
    {% set twice = 2 * ([incident.size, 1] | max) %}
    {% set strength = incident.opening.strength %}
    {% set has_doubled = lead.size >= twice and lead.evidence >= strength + (3 if "count" in lead else 0) %}
    {% set size = lead.size if has_doubled
        else twice if dq.has_taken_all_rows(lead, incident.signals[0]) else incident.size %}
    {% set seen = dq.last_items(incident.opening.seen | selectattr(0, "lt", number) | list, 6) %}
    {{ return(dict(
        incident,
        signals=[dict(lead, expected=incident.signals[0].expected) if lead.get("anchor") is not none else lead],
        number=number, size=size, excess=dq.doublings(size),
        opening=dict(
            incident.opening, strength=lead.evidence if has_doubled else strength,
            seen=seen + [[number, lead.get("point")]],
        ),
    )) }}
{% endmacro %}

{#- Too few rows and an early end are two signs of one loss. -#}
{% macro is_loss(signal) %}
    {{ return(signal.metric == "early_end" or (signal.metric == "volume" and signal.change < 0)) }}
{% endmacro %}

{#- A size in steps that double, from 1. -#}
{% macro doublings(size) %}
    {{ return(1 + (dq.ln([size, 1] | max) / dq.ln(2)) | int) }}
{% endmacro %}

{#- Whether a signal belongs to an open incident: it was one of its symptoms and has not doubled, or it is no fault in
    itself and the incident would explain it. Any other signal is news. -#}
{% macro is_known_symptom(signal, incident) %}
    {% set lead = incident.signals[0] %}
    {% if signal.key in incident.symptoms %}
        {{ return(signal.size < 2 * ([incident.symptoms[signal.key], 1] | max)) }}
    {% endif %}
    {% if dq.is_loss(signal) and dq.is_loss(lead) %}
        {{ return(signal.metric == "early_end" or signal.size < 2 * ([incident.size, 2] | max)) }}
    {% elif signal.field == lead.field and signal.metric == "level" and lead.metric == "level" %}
        {{ return(true) }}
    {% elif signal.field == lead.field and signal.segment is not none
            and signal.change < 0 and lead.get("change", 0) < 0 %}
        {#- One category's loss explains that the others gain, and not that another is lost too. -#}
        {{ return(not signal.may_be_named) }}
    {% endif %}
    {% set changes_the_mix = not dq.is_of_table(lead) and (lead.field is none or lead.segment is not none) %}
    {{ return(
        signal.field is not none and not signal.is_own_fault
        and (signal.field == lead.field or (changes_the_mix and signal.size < 3))
    ) }}
{% endmacro %}

{#- [(the signal that tells most, its symptoms)], the strongest first. Rows that are lost or repeated change the mix of
    all that is left, so what shifts in other columns is their symptom. -#}
{% macro causes(signals) %}
    {% set ranked, of_rows, of_columns, apart = signals | sort(attribute="evidence", reverse=true), {}, [], [] %}
    {% for signal in ranked %}
        {% do apart.append((signal, [])) if dq.is_of_table(signal) or signal.metric == "freshness"
            else of_rows.update({signal.metric: signal}) if signal.field is none else of_columns.append(signal) %}
    {% endfor %}
    {% set volume = of_rows.get("volume") %}
    {% set has_grown = volume and volume.change > 0 %}
    {% set keys = of_columns | selectattr("metric", "in", ("repeated_keys", "repeated_values")) | list %}
    {% set found = dq.causes_in_columns(of_columns | reject("in", keys) | list, volume) %}
    {% set faults = found | selectattr("0.is_own_fault") | list %}
    {% set repeats = ([of_rows.pop("repeated_rows")] if "repeated_rows" in of_rows else [])
        + keys | sort(attribute="metric") | list %}
    {% if faults and not has_grown %}
        {#- Rows that differed only in a column that has lost its values now repeat. -#}
        {% do faults[0][1].extend(repeats) %}
    {% endif %}
    {% set leads = (repeats if has_grown or not faults else [])
        + [volume, of_rows.get("early_end")] | select | list %}
    {% if not leads %}
        {{ return(apart + found) }}
    {% elif leads[0].metric == "volume" and found and found[0][0].segment is not none
            and dq.rows_explained(found[0][0], volume) >= 0.6 %}
        {{ return(apart + [(found[0][0], leads + found[0][1])] + found[1:]) }}
    {% endif %}
    {% set symptoms = leads[1:] %}
    {% for cause, others in found if not cause.is_own_fault %}
        {% do symptoms.extend([cause] + others) %}
    {% endfor %}
    {{ return(apart + (faults + [(leads[0], symptoms)]) | sort(attribute="0.evidence", reverse=true) | list) }}
{% endmacro %}

{#- The signals of one column have one cause. So have columns that break in the same way at once, two that were swapped,
    and those that shift when a category does. -#}
{% macro causes_in_columns(signals, volume) %}
    {% set by_field, partners, found = {}, {}, [] %}
    {% for signal in signals if signal.metric == "swap" and signal.field not in partners %}
        {% do partners.setdefault(signal.other, signal.field) %}
    {% endfor %}
    {% for signal in signals %}
        {% do by_field.setdefault(partners.get(signal.field, signal.field), []).append(signal) %}
    {% endfor %}
    {% for own in by_field.values() %}
        {% set cause, leads = dq.most_telling(own, volume), [] %}
        {% set others = own | rejectattr("key", "eq", cause.key) | list %}
        {% for lead, symptoms in found
                if (lead.segment is not none and not cause.is_own_fault)
                    or (
                        lead.metric == cause.metric and lead.metric.endswith("_share")
                        and (lead.value - cause.value) | abs < 0.25 * lead.value
                    ) %}
            {% do leads.append(symptoms) %}
        {% endfor %}
        {% do leads[0].extend([cause] + others) if leads else found.append((cause, others)) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- Of one column's signals, strongest first. A change in how values are written, or in their unit, also makes
    categories come and go, so it goes before those, and a length after them. Among categories, it is the one that is
    gone, or else the one whose rows changed most. -#}
{% macro most_telling(signals, volume) %}
    {% for signal in signals | selectattr("metric", "in", ("swap", "null_share", "zero_share")) | list + signals
            if signal.segment is none and signal.is_own_fault %}
        {{ return(signal) }}
    {% endfor %}
    {% set categories, ranked = signals | rejectattr("segment", "none") | list, [] %}
    {% if not categories or (signals[0].segment is none and signals[0].metric != "length") %}
        {{ return(signals[0]) }}
    {% endif %}
    {% for signal in categories %}
        {% do ranked.append([
            1 if signal.metric == "missing_category"
                and signal.expected >= (categories[0].value - categories[0].expected) | abs / 2 else 0,
            dq.rows_explained(signal, volume) if volume else signal.evidence,
            -loop.index0,
            signal,
        ]) %}
    {% endfor %}
    {{ return((ranked | max)[3]) }}
{% endmacro %}

{#- The part of a change in volume that one category's rows account for. -#}
{% macro rows_explained(category, volume) %}
    {{ return((category.count - category.expected * volume.expected) / ((volume.value - volume.expected) or 1)) }}
{% endmacro %}
