{#- While dbt parses a dq test: its tags, and how dbt reads the rows that `outcome_sql` will give it. -#}
{% macro configure_node(type, arguments) %}
    {% set types, sets = dq.rule_types(), var("dq_rule_sets", {}) %}
    {% set entries = dq.node_entries(model, type, arguments, none, sets) | select("mapping") | list %}
    {% do dq.refuse_misspellings(type, arguments, entries) %}
    {% set tags = ["dq", "dq_" ~ dq.node_lifecycle(model, arguments) | lower] %}
    {% for entry in entries if entry.get("type") %}
        {% set dimension = entry.get("dimension") or types.get(entry.type | string | upper, {}).get("dimension") %}
        {% for label in [entry.type, dimension] if label %}
            {% do tags.append("dq_" ~ modules.re.sub("\\W+", "_", label | string | lower)) %}
        {% endfor %}
    {% endfor %}
    {% do config(tags=tags | unique | list, fail_calc=dq.failures_column() ~ dq.digest_of_vars(arguments, sets)) %}
    {#- An error_if from dbt_project.yml is already here, and stands. One on the test itself is applied after this. -#}
    {% if (dq.is_on("history") or dq.lists_a_warning(type, entries))
            and (model.get("config") or {}).get("error_if") in (none, "!= 0") %}
        {% do config(error_if=dq.blocking_test()) %}
    {% endif %}
    {% if (arguments.get("rule_severity") or types.get(type, {}).get("severity") or "") | upper in (
        "WARNING", "WARN", "INFO",
    ) %}
        {% do config(severity="warn") %}
    {% endif %}
{% endmacro %}

{% macro lists_a_warning(type, entries) %}
    {% for entry in entries if type == "RULES" or entry.get("warn") %}
        {% if entry.get("warn") or entry.get("by_engine")
                or (
                    entry.get("severity")
                    or ("WARNING" if entry.get("type") | string | upper == "MONITOR" else "BLOCKING")
                ) | string | trim | upper not in ("BLOCKING", "ERROR") %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}

{#- `state:modified` sees no var, and only a few of a test's configs. So a test that takes its rules from a var has
    their digest as a comment in its fail_calc. -#}
{% macro digest_of_vars(arguments, sets) %}
    {% set written = (model.get("test_metadata") or {}).get("kwargs") | string %}
    {% if arguments.get("rule_sets") or modules.re.search("\\bvar\\s*\\(", written) %}
        {% set described = [] %}
        {% for entry in dq.node_entries(
            model, "RULES" if "rules" in arguments or "rule_sets" in arguments else "", arguments, none, sets,
        ) %}
            {#- A relation's name differs from one target to the next. -#}
            {% do described.append(dict(entry, to=none) | dictsort | string if entry is mapping else entry | string) %}
        {% endfor %}
        {% for use in dq.as_list(arguments.get("rule_sets")) if sets is mapping %}
            {% do described.append(sets.get((use.get("name") if use is mapping else use) | string) | string) %}
        {% endfor %}
        {{ return(" /* rules " ~ local_md5(described | join("|"))[:12] ~ " */") }}
    {% endif %}
    {{ return("") }}
{% endmacro %}

{#- A misspelt name stops the parse, where it would otherwise be found in the middle of a build. Values are checked only
    at run time, since a macro may give another value while dbt parses. In a list, a rule of an unknown type or set is
    only warned of, and hides no other. What `dq-run generate` wrote keeps its rule file's faults as errors of single
    rules. -#}
{% macro refuse_misspellings(type, arguments, entries) %}
    {% set place = (model.original_file_path ~ ": " if model.get("original_file_path") else "") ~ "the test "
        ~ model.name ~ ": " %}
    {% set types, problems = dq.known_types(), [] %}
    {% for key in arguments if type == "RULES" and key not in dq.list_arguments() + ["model", "column_name"] %}
        {% do problems.append("dq.rules has no argument '" ~ key ~ "'. " ~ dq.suggest_name(key, dq.list_arguments())) %}
    {% endfor %}
    {% for entry in entries
            if not (problems or model.name.startswith(("dq_measure_", "dq_gate_")) or entry.get("skip")) %}
        {% set name = (entry.get("type") or "") | string | trim | upper %}
        {% if entry.get("error") %}
            {% do exceptions.warn(place ~ entry.error) %}
        {% elif name not in types %}
            {% do exceptions.warn(
                place ~ "The rule type '" ~ entry.get("type") ~ "' is unknown. " ~ dq.suggest_name(name, types)
            ) %}
        {% else %}
            {% do problems.extend(dq.unknown_parameters(entry, name, types[name])) %}
        {% endif %}
    {% endfor %}
    {% if problems %}
        {% do exceptions.raise_compiler_error(place ~ problems | join(" ")) %}
    {% endif %}
{% endmacro %}

{% macro unknown_parameters(entry, name, type) %}
    {% set labels, problems = dq.entry_labels(), [] %}
    {% for key, value in entry.items() if key not in labels and value is not none and value != ""
        and dq.bare_key(key) not in type.spellings %}
        {% do problems.append(dq.no_such_parameter(name, type, key)) %}
    {% endfor %}
    {{ return(problems) }}
{% endmacro %}

{% macro failures_column() %}
    {{ return("coalesce(max(dq_failures), 0)") }}
{% endmacro %}

{#- Why dbt could read a broken rule as a pass under a node's config, or none. dbt's own count(*) is safe while any row
    fails the test; it is what a node is left with when another package's test of the same name hides dq's at parse
    time. -#}
{% macro unsafe_config(given) %}
    {% if given.get("limit") == 0 %}
        {{ return("`limit` is 0, so dbt would see no failure. Set it to 1 or more; it limits only the stored rows.") }}
    {% elif given.fail_calc.split(" /* rules ")[0] != dq.failures_column()
            and (given.fail_calc, given.warn_if, given.error_if) != ("count(*)", "!= 0", "!= 0") %}
        {{ return(
            "dbt would count this test's failures as " ~ given.fail_calc
            ~ ", and miss some. Set its config fail_calc to " ~ dq.failures_column() ~ "."
        ) }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{#- The default error_if where a broken rule need not fail its node: it may be a warning in a list, or acknowledged.
    dbt prints it, after "configured to fail if". -#}
{% macro blocking_test() %}
    {{ return("!= 0 and count(blocking_finding) > 0") }}
{% endmacro %}

{#- Unless the test says otherwise, a source is checked before a load and anything else after it. -#}
{% macro node_lifecycle(node, arguments) %}
    {% set is_source = (node.get("file_key_name") or "sources.").startswith("sources.") %}
    {% set lifecycle = (arguments.get("lifecycle") or ("PRE_UPDATE" if is_source else "POST_UPDATE"))
        | string | upper %}
    {% if lifecycle not in ("PRE_UPDATE", "POST_UPDATE", "AD_HOC") %}
        {% do exceptions.raise_compiler_error(
            "`lifecycle` is " ~ arguments.lifecycle ~ ". Use PRE_UPDATE, POST_UPDATE or AD_HOC."
        ) %}
    {% endif %}
    {{ return(lifecycle) }}
{% endmacro %}
