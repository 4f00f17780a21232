{#- History under plain dbt is set by vars. Each can also come from the variable of its name in upper case, which
    spares dbt the full parse that a changed --vars costs. Those are read at run time only. -#}
{% macro setting(name, default=none) %}
    {% set value = var("dq_" ~ name, none) %}
    {{ return(value if value is not none else (execute and env_var("DQ_" ~ name | upper, "")) or default) }}
{% endmacro %}

{#- The var dq_stale_after in seconds: 0 for `auto`, and none if it is not set. -#}
{% macro stale_after_setting() %}
    {% set text = (dq.setting("stale_after") or "") | string | lower | replace(" ", "") %}
    {% if text in ("", "auto") %}
        {{ return(0 if text else none) }}
    {% elif not dq.match_whole("[1-9][0-9]{0,4}(m|minutes?|h|hours?|d|days?|w|weeks?)", text) %}
        {% do exceptions.raise_compiler_error(
            "dq_stale_after is '" ~ text ~ "'. Give a span such as 36h or 7d, or auto."
        ) %}
    {% endif %}
    {% set unit = modules.re.sub("[0-9]", "", text) %}
    {{ return(text.replace(unit, "") | int * {"m": 60, "h": 3600, "d": 86400, "w": 604800}[unit[0]]) }}
{% endmacro %}

{% macro is_on(name) %}
    {{ return(var("dq_" ~ name, false) | string | lower in ("true", "y", "yes", "1")) }}
{% endmacro %}

{#- Where history is, with the environment that this target's runs are kept under. -#}
{% macro history_place() %}
    {% set place, memory = dq.history_location(), dq.memory() %}
    {% if execute and dq.setting("environment") is none %}
        {% if "environment" not in memory %}
            {% set own = {"schema": target.schema, "database": target.database if place.database else none} %}
            {% do memory.update(environment=dq.target_environment(place, graph, own)) %}
        {% endif %}
        {% do place.update(environment=memory.environment) %}
    {% endif %}
    {{ return(place) }}
{% endmacro %}

{% macro history_location() %}
    {{ return({
        "schema": dq.history_schema(),
        "database": var("dq_history_database", none),
        "environment": dq.setting("environment", target.name),
        "create": var("dq_create_history", true) | lower != "false",
    }) }}
{% endmacro %}

{% macro history_schema() %}
    {{ return(var("dq_history_schema", none) or env_var("QUALITY_HISTORY_SCHEMA", "") or "dv_ops") }}
{% endmacro %}

{#- dbt applies a package's macro of this name to that package's nodes alone. History has one schema for all
    targets. -#}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ dq.history_schema() if node.resource_type == "model" else target.schema }}
{%- endmacro %}

{#- The body of each history model. The macros own the tables and views, since the runner has no models. So a model is
    ephemeral and hidden: it is there for `ref()`, costs a build no node, and has the tables made if they are missing.
    dbt 2 runs even an ephemeral model as a node, so there they are off. -#}
{% macro history_model() %}
    {% if not execute %}
        {% do config(
            enabled=dq.is_on("history") and not dq.is_dbt_2(), materialized="ephemeral", tags=["dq_history"],
            docs={"show": false},
        ) %}
        {{ return("") }}
    {% endif %}
    {% set place = dq.history_location() %}
    {% if flags.WHICH in ("run", "build", "retry") %}
        {% call dq.once("history") %}
            {% call dq.writing_history(place) %}{% endcall %}
        {% endcall %}
    {% endif %}
    {{ return("select * from " ~ dq.history_prefix(place) ~ model.name) }}
{% endmacro %}
