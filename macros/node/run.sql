{#- The body of every generic test of one rule. -#}
{% macro run_rule(relation, type, column_name, arguments) %}
    {{ return(dq.run_node(relation, dict(arguments, column_name=column_name), type)) }}
{% endmacro %}

{#- Measures a test node's rules while dbt compiles it, and gives the SQL from which dbt reads the outcome. -#}
{% macro run_node(relation, arguments, type) %}
    {% if not execute %}
        {#- dbt parses its own not_null and unique with a package's macros of those names, but runs its own. -#}
        {% set test = model.get("test_metadata") or {} %}
        {% if test.get("namespace") == "dq" or test.get("name") != type | lower %}
            {% do dq.configure_node(type, arguments) %}
        {% endif %}
        {{ return("") }}
    {% elif flags.WHICH not in ("test", "build", "retry") %}
        {{ return("select 1 as dq_failures, 1 as dq_blocking, 'Not measured: dq reads data under dbt test and dbt build only.' as dq_message") }}
    {% endif %}

    {#- dbt compiles a macro in every thread that finds it not yet compiled, so one node goes ahead of the others. -#}
    {% set first = [] %}
    {% call dq.once(("plan",)) %}{% do first.append(dq.plan_node(relation, arguments, type)) %}{% endcall %}
    {{ return(dq.measure_node(type, *(first[0] if first else dq.plan_node(relation, arguments, type)))) }}
{% endmacro %}

{% macro plan_node(relation, arguments, type) %}
    {% set subject, where = dq.node_subject(relation) %}
    {% set severity = "WARNING" if model.config.severity | lower == "warn" else "BLOCKING" %}
    {% set rules = dq.read_rules(dq.node_entries(model, type, arguments, where), severity) + (dq.cast_rules(subject) if type == "RULES" else []) %}
    {% set record = dq.record_node(arguments) %}
    {% do record.update(table=subject) %}
    {% set unsafe = dq.unsafe_config() %}
    {% for rule in rules %}
        {% do rule.problems.extend([unsafe] | select) %}
        {% do record.results.append(dq.judge(subject, dict(rule, problems=["The rule was not evaluated."]))) %}
    {% endfor %}
    {% set scan_scope = {"incremental": arguments.get("incremental"), "look_back": arguments.get("look_back")} %}
    {% set past = dq.node_past(record.subject, rules, scan_scope.incremental) %}
    {{ return((subject, rules, record, past, dq.plan_scopes(subject, rules, scan_scope, past))) }}
{% endmacro %}

{% macro measure_node(type, subject, rules, record, past, groups) %}
    {% set profile = dq.profile_settings() %}
    {% if subject.is_shared and not subject.error and (profile.full or groups[0][1] | selectattr("numbers") | list) %}
        {% call dq.once(subject.source) %}
            {% do dq.scan(subject, groups[0][1] + dq.sibling_rules(subject), also=dq.plan_profile(subject, profile)) %}
            {% do dq.count_values(subject, profile) %}
        {% endcall %}
    {% endif %}
    {% for rows, own in groups %}
        {% do dq.scan(rows, own) %}
    {% endfor %}

    {#- Rules with queries of their own come last: a failure that ends the node then hides the least. -#}
    {% for has_queries in (false, true) %}
        {% for rule in rules %}
            {% if (rule.queries | length > 0 and not rule.problems) == has_queries %}
                {% do dq.node_queries(rule.subject, rule) if has_queries else none %}
                {% set result = record.results[loop.index0] %}
                {% do result.update(dq.with_rows(dq.judge(rule.subject, rule, past), rule)) %}
                {% if type != "RULES" %}
                    {% do dq.apply_thresholds(subject, result) %}
                {% endif %}
                {% do dq.announce(record, result) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% do record.update(finished=true) %}
    {{ return(dq.outcome_sql(subject, rules, record, type == "RULES")) }}
{% endmacro %}

{% macro node_queries(subject, rule) %}
    {% for query in rule.queries.values() %}
        {% if subject.is_shared %}
            {% call dq.once(query) %}
                {% do dq.read_query(subject, query, rule.timeout or none) %}
            {% endcall %}
        {% endif %}
        {% do dq.read_query(subject, query, rule.timeout or none) %}
    {% endfor %}
{% endmacro %}

{#- Opens this node's entry in the invocation's memory, from which `finish_run` gathers the results. -#}
{% macro record_node(arguments) %}
    {% set record = {
        "subject": arguments.get("subject") or dq.tested_node(), "lifecycle": dq.node_lifecycle(arguments),
        "tested": dq.tested_node(), "results": [], "finished": false,
    } %}
    {% do dq.memory().nodes.update({model.unique_id: record}) %}
    {{ return(record) }}
{% endmacro %}

{#- Logs a finding as a sentence, once however many nodes hold the rule. -#}
{% macro announce(record, result) %}
    {% set line = "dq " ~ result.status | upper ~ " " ~ record.subject ~ (" " ~ result.field if result.field else "")
        ~ " [" ~ result.rule_id ~ "]: " ~ result.message ~ (" (acknowledged: " ~ result.acknowledged.comment ~ ")" if result.acknowledged else "") %}
    {% if result.status in ("fail", "warn", "skip") and dq.memory().setdefault("announced", {}).setdefault(line, model.unique_id) == model.unique_id %}
        {% do log(line, info=true) %}
    {% endif %}
{% endmacro %}
