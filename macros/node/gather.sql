{#- What a run in a dbt project found, as {subjects, inventory}. `records` are those of its tests, freshness checks and
    builds, by the unique ids of their nodes. `project` has the `nodes` and `sources` of dbt's graph, and `name` is its
    name. A subject without results is one of the report's `unmeasured`.

    A full run that `is_unselected` also lists the project's own models that have no test. `notes_builds` is true if
    history learns of this project's builds. -#}
{% macro project_report(records, project, name, is_unselected, notes_builds) %}
    {% set checks = dq.project_checks(records, project) %}
    {% set inventory = dq.project_inventory(records, checks, project, name, notes_builds) %}
    {% set listed, tested = dict(records), {} %}
    {% for check in checks.values() %}
        {% do tested.update({check.tested: true}) %}
    {% endfor %}
    {% set has_only_unit_tests = records and not checks.values() | rejectattr("kind", "eq", "DBT_FRESHNESS") | list
        and (records | first).startswith("unit_test.") %}
    {% for id, node in (project.nodes.items() if (inventory or has_only_unit_tests) and is_unselected else []) %}
        {% if id.startswith("model." ~ name ~ ".") and id not in tested and dq.is_built_by_dbt(node) %}
            {% do listed.setdefault(id, dq.table_record(node, [])) %}
        {% endif %}
    {% endfor %}
    {% set subjects = dq.gather_subjects(listed, checks, project) %}
    {% set origin = local_md5("dbt project " ~ name)[:16] %}
    {% for subject in subjects %}
        {% do subject.update(origin=origin) %}
    {% endfor %}
    {{ return({"subjects": subjects, "inventory": dict(inventory, origins=[origin]) if inventory else none}) }}
{% endmacro %}

{#- Each of the project's data tests and freshness checks, by its node's unique id, as {node, tested, kind, has_run}.
    Its kind is dq, DBT_TEST or DBT_FRESHNESS. Of a generated pair, either node stands for both. dbt passes over a test
    whose file is empty. A run that only builds has no use for the checks of other tables, so most are left out. -#}
{% macro project_checks(records, project) %}
    {% set checks, ran_pairs = {}, {} %}
    {% set only_builds = records.values() | selectattr("build", "defined") | list | length == records | length %}
    {% for id in records if id.startswith("test.") and ".dq_" in id %}
        {% do ran_pairs.update({dq.pair_name(project.nodes[id]) or id: true}) %}
    {% endfor %}
    {% for id, node in project.nodes.items()
            if node.resource_type == "test" and node.config.get("enabled") is not false
                and (id in records or node.get("test_metadata") or node.raw_code | trim)
                and not (only_builds and node.get("attached_node") and node.attached_node not in records) %}
        {% do checks.update({id: {
            "node": node,
            "tested": node.get("attached_node") or dq.tested_node(node, project.sources),
            "kind": "dq" if dq.is_rule(node) else "DBT_TEST",
            "has_run": id in records or (".dq_" in id and (dq.pair_name(node) or "") in ran_pairs),
        }}) %}
    {% endfor %}
    {% for id, source in project.sources.items() if id in records or not only_builds %}
        {% set has_run = id in records and "build" not in records[id] %}
        {% do checks.update({id: {"node": source, "tested": id, "kind": "DBT_FRESHNESS", "has_run": has_run}})
            if has_run or dq.freshness_limits(source) else none %}
    {% endfor %}
    {{ return(checks) }}
{% endmacro %}

{#- The subjects of the records. A rule that both a measuring and a gating node hold stands once. -#}
{% macro gather_subjects(records, checks, project) %}
    {% set subjects, seen, repeated = {}, {}, dq.repeated_test_names(project.nodes) %}
    {% for id in records | sort %}
        {% set record = records[id] %}
        {% set subject = subjects.setdefault(record.subject, dq.subject_of_record(record)) %}
        {% set rule_key = dq.check_key(checks[id], repeated) if id in checks else none %}
        {% for result in record.results + record.get("further", []) %}
            {% set earlier = seen.setdefault((record.subject, result.rule_id, result.field), []) %}
            {% if dict(result, dbt_unique_id=none) not in earlier %}
                {% do earlier.append(dict(result, dbt_unique_id=none)) %}
                {% do subject.results.append(dict(result, rule_key=rule_key)) %}
            {% endif %}
        {% endfor %}
        {% if subject.row_count is none and (record.row_count is not none or record.profile) %}
            {% do subject.update(row_count=record.row_count, profile=record.profile) %}
            {% set has_all_rows = record.table and not record.get("hides_rows") %}
            {% do subject.update(table_rows=record.row_count if has_all_rows else none) %}
        {% endif %}
        {% do subject.update(table=subject.table or record.table, build=subject.build or record.get("build")) %}
    {% endfor %}
    {% do dq.add_omitted_rules(subjects, records, checks, project, repeated) %}
    {{ return(subjects.values() | sort(attribute="key") | list) }}
{% endmacro %}

{% macro subject_of_record(record) %}
    {{ return({
        "key": record.subject, "tested": record.tested, "row_count": none, "results": [], "lifecycle": record.lifecycle,
        "table": none, "where": none, "is_filtered": false, "profile": [], "has_all_rules": false, "rule_keys": none,
        "omitted_rules": none, "table_rows": none, "build": none,
    }) }}
{% endmacro %}

{% macro check_key(check, repeated_names) %}
    {{ return(
        dq.freshness_key(check.node) if check.kind == "DBT_FRESHNESS" else dq.test_key(check.node, repeated_names)
    ) }}
{% endmacro %}

{#- Says of each subject which of its rules were not run. A unit test reads no table, so a subject that had only those
    says nothing. A table that was checked may have further subjects, none of whose rules ran; those are added.

    History ends the rules that a run with all of a table's rules no longer has. dbt runs freshness checks apart from
    tests, and `gate` may run only dq's tests, so a subject that lacks some kinds says in `rule_keys` which it has all
    of. -#}
{% macro add_omitted_rules(subjects, records, checks, project, repeated_names) %}
    {% set kinds, subjects_by_table, checked, lacks = ["dq", "DBT_TEST", "DBT_FRESHNESS"], {}, {}, {} %}
    {% for id, record in records.items() if not id.startswith("unit_test.") %}
        {% do subjects[record.subject].update(omitted_rules=[]) %}
        {% do subjects_by_table.setdefault(record.tested, {}).update({record.subject: true}) %}
        {% do checked.update({record.tested: true}) if "build" not in record and id in checks else none %}
        {% do lacks.setdefault(record.subject, []).extend([] if record.finished else kinds) %}
    {% endfor %}
    {% for check in checks.values() if not check.has_run and check.tested in subjects_by_table %}
        {% set stated = dq.subject_of_test(check.node, project.sources) if check.kind == "dq" else check.tested %}
        {% if stated and stated not in lacks and check.tested in checked %}
            {% set node = project.nodes.get(check.tested) or project.sources[check.tested] %}
            {% set record = dict(dq.table_record(node, []), subject=stated) %}
            {% set subject = subjects.setdefault(stated, dq.subject_of_record(record)) %}
            {% do subject.update(omitted_rules=[], table=record.table) %}
            {% do subjects_by_table[check.tested].update({stated: true}) %}
            {% do lacks.update({stated: kinds | list}) %}
        {% endif %}
        {% set rule_key = dq.check_key(check, repeated_names) %}
        {% for key in subjects_by_table[check.tested] %}
            {% do lacks[key].append(check.kind) %}
            {% if stated in (key, none) and rule_key not in subjects[key].omitted_rules %}
                {% do subjects[key].omitted_rules.append(rule_key) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% for key, lacking in lacks.items() %}
        {% set complete = kinds | reject("in", lacking) | list %}
        {% do subjects[key].update(
            has_all_rules=not lacking,
            rule_keys=complete | join(":all ") ~ ":all" if lacking and complete else none,
            omitted_rules=subjects[key].omitted_rules | sort,
        ) %}
    {% endfor %}
{% endmacro %}

{#- What lets a full run retire the subjects that its project has lost: the `prefixes` and `keys` that `retirements_by`
    takes. It is none for any other run. A run is full if it had all of the dq tests or, in a project without any, all
    data tests. A model is not lost for having no test, nor is any other table whose builds history notes. -#}
{% macro project_inventory(records, checks, project, name, notes_builds) %}
    {% set ran = checks.values() | selectattr("has_run") | map(attribute="kind") | unique | list %}
    {% if not ran or records.values() | rejectattr("finished") | list %}
        {{ return(none) }}
    {% endif %}
    {% set keys, prefixes = {}, [] %}
    {% for check in checks.values() if not check.has_run %}
        {% if check.kind == "dq" or (check.kind == "DBT_TEST" and "dq" not in ran) %}
            {{ return(none) }}
        {% endif %}
        {% do keys.update({check.tested: true}) %}
    {% endfor %}
    {% for record in records.values() %}
        {% do keys.update({record.subject: true}) %}
    {% endfor %}
    {% for id, node in project.nodes.items()
            if node.resource_type != "test" and (notes_builds or id.startswith("model." ~ name ~ ".")) %}
        {% do keys.update({id: true}) if dq.is_built_by_dbt(node) else none %}
    {% endfor %}
    {% for kind in ("model", "source", "seed", "snapshot", "test") %}
        {% do prefixes.append(kind ~ "." ~ name ~ ".") %}
    {% endfor %}
    {{ return({"prefixes": prefixes, "keys": keys | list}) }}
{% endmacro %}
