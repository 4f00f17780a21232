{#- The subjects of a report, from the records of the tests that ran, which are given by their unique ids. `project` has
    the `nodes` and `sources` of dbt's graph. A rule that both a measuring and a gating node hold stands once.

    History ends the rules that a run with all of a table's rules no longer has. dbt runs freshness checks apart from
    tests, and `gate` runs only dq's tests, so a subject that lacks some kinds says in `rule_keys` which it has all
    of. -#}
{% macro gather_subjects(records, project) %}
    {% set subjects, seen, missing, unrun = {}, {}, {}, dq.unrun_tests(records, project) %}
    {% for id in records | sort %}
        {% set record = records[id] %}
        {% set lacks = missing.setdefault(record.subject, {}) %}
        {% do lacks.update(
            unrun.get(record.tested, {}) if record.finished else {"dq": true, "DBT_TEST": true, "DBT_FRESHNESS": true}
        ) %}
        {% set subject = subjects.setdefault(record.subject, {
            "key": record.subject, "row_count": none, "results": [], "lifecycle": record.lifecycle, "table": none,
            "where": none, "profile": [], "has_all_rules": true, "rule_keys": none,
        }) %}
        {% for result in record.results + record.get("further", []) %}
            {% set earlier = seen.setdefault((record.subject, result.rule_id, result.field), []) %}
            {% if dict(result, dbt_unique_id=none) not in earlier %}
                {% do earlier.append(dict(result, dbt_unique_id=none)) %}
                {% do subject.results.append(result) %}
            {% endif %}
        {% endfor %}
        {% if subject.row_count is none and (record.row_count is not none or record.profile) %}
            {% do subject.update(row_count=record.row_count, profile=record.profile) %}
        {% endif %}
        {% do subject.update(table=subject.table or record.table) %}
    {% endfor %}
    {% for key, lacks in missing.items() if lacks %}
        {% set complete = ["dq", "DBT_TEST", "DBT_FRESHNESS"] | reject("in", lacks) | list %}
        {% do subjects[key].update(
            has_all_rules=false, rule_keys=complete | join(":all ") ~ ":all" if complete else none,
        ) %}
    {% endfor %}
    {{ return(subjects.values() | sort(attribute="key") | list) }}
{% endmacro %}

{#- For each table, the kinds of test that it has and that did not run: dq, DBT_TEST or DBT_FRESHNESS. -#}
{% macro unrun_tests(records, project) %}
    {% set unrun, ran_pairs = {}, {} %}
    {#- Of a generated pair, either node stands for both. -#}
    {% for id in records if id in project.nodes %}
        {% do ran_pairs.update({project.nodes[id].name.replace("dq_measure_", "dq_gate_"): true}) %}
    {% endfor %}
    {% for id, node in project.nodes.items()
            if node.resource_type == "test" and id not in records and node.config.get("enabled") is not false
                and not (
                    node.name.startswith(("dq_measure_", "dq_gate_"))
                    and node.name.replace("dq_measure_", "dq_gate_") in ran_pairs
                ) %}
        {% do unrun.setdefault(dq.tested_node(node, project.sources), {}).update({
            "dq" if dq.is_rule(node) else "DBT_TEST": true,
        }) %}
    {% endfor %}
    {% for id, source in project.sources.items() if id not in records %}
        {% for limit in (source.get("freshness") or {}).values() if limit is mapping and limit.get("period") %}
            {% do unrun.setdefault(id, {}).update({"DBT_FRESHNESS": true}) %}
        {% endfor %}
    {% endfor %}
    {{ return(unrun) }}
{% endmacro %}

{#- What lets a full run retire the subjects that its project has lost, as `retirements_by` takes it; none for any other
    run. A run is full if it had all of the dq tests or, in a project without any, all data tests. -#}
{% macro project_inventory(records, project, name) %}
    {% set unrun, keys, own_tests, prefixes = dq.unrun_tests(records, project), {}, [], [] %}
    {% for id, record in records.items() %}
        {% do keys.update({record.subject: true}) %}
        {% do own_tests.append(id) if id in project.nodes and dq.is_rule(project.nodes[id]) else none %}
        {% if not record.finished %}
            {{ return(none) }}
        {% endif %}
    {% endfor %}
    {% for key, kinds in unrun.items() %}
        {% if "dq" in kinds or ("DBT_TEST" in kinds and not own_tests) %}
            {{ return(none) }}
        {% endif %}
        {% do keys.update({key: true}) %}
    {% endfor %}
    {% for kind in ("model", "source", "seed", "snapshot", "test") %}
        {% do prefixes.append(kind ~ "." ~ name ~ ".") %}
    {% endfor %}
    {{ return({"origins": [dq.project_origin(name)], "prefixes": prefixes, "keys": keys | list}) }}
{% endmacro %}

{% macro project_origin(name) %}
    {{ return(local_md5("dbt project " ~ name)[:16]) }}
{% endmacro %}
