{#- While dbt parses a dq test: its tags, and how dbt reads the rows that `outcome_sql` will give it. -#}
{% macro configure_node(type, arguments) %}
    {% set types = dq.rule_types() %}
    {% set tags = ["dq", "dq_" ~ dq.node_lifecycle(arguments) | lower] %}
    {% for entry in dq.node_entries(model, type, arguments, none) if entry is mapping and entry.get("type") %}
        {% set dimension = entry.get("dimension") or types.get(entry.type | string | upper, {}).get("dimension") %}
        {% for label in [entry.type, dimension] if label %}
            {% do tags.append("dq_" ~ modules.re.sub("\\W+", "_", label | string | lower)) %}
        {% endfor %}
    {% endfor %}
    {% do config(tags=tags | unique | list, fail_calc=dq.failures_column()) %}
    {% if type == "RULES" or dq.is_on("history") %}
        {% do config(error_if=dq.blocking_test()) %}
    {% endif %}
    {% if arguments.get("rule_severity") | upper in ("WARNING", "WARN", "INFO") %}
        {% do config(severity="warn") %}
    {% endif %}
{% endmacro %}

{% macro failures_column() %}
    {{ return("coalesce(max(dq_failures), 0)") }}
{% endmacro %}

{#- Why dbt could read a broken rule as a pass under this node's config, or none. dbt's own count(*) is safe while any row
    fails the test; it is what a node is left with when another package's test of the same name hides dq's at parse time. -#}
{% macro unsafe_config() %}
    {% set given = model.config %}
    {% if given.get("limit") == 0 %}
        {{ return("`limit` is 0, so dbt would see no failure. Give 1 or more; it cuts only the stored rows.") }}
    {% elif given.fail_calc != dq.failures_column() and (given.fail_calc, given.warn_if, given.error_if) != ("count(*)", "!= 0", "!= 0") %}
        {{ return("dbt would count this test's failures as " ~ given.fail_calc ~ ", and miss some. Set its config fail_calc to "
            ~ dq.failures_column() ~ ".") }}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{#- The default error_if where a broken rule need not fail its node: it may be a warning in a list, or acknowledged. -#}
{% macro blocking_test() %}
    {{ return("!= 0 and max(dq_blocking) > 0") }}
{% endmacro %}

{#- Unless the test says otherwise, a source is checked before a load and anything else after it. -#}
{% macro node_lifecycle(arguments) %}
    {% set is_source = (model.get("file_key_name") or "sources.").startswith("sources.") %}
    {% set lifecycle = (arguments.get("lifecycle") or ("PRE_UPDATE" if is_source else "POST_UPDATE")) | string | upper %}
    {% if lifecycle not in ("PRE_UPDATE", "POST_UPDATE", "AD_HOC") %}
        {% do exceptions.raise_compiler_error("`lifecycle` is " ~ arguments.lifecycle ~ ". Use PRE_UPDATE, POST_UPDATE or AD_HOC.") %}
    {% endif %}
    {{ return(lifecycle) }}
{% endmacro %}
