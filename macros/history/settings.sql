{#- History under plain dbt is set by vars. Each can also come from the variable of its name in upper case, which
    spares dbt the full parse that a changed --vars costs. Those are read at run time only. -#}
{% macro setting(name, default=none) %}
    {% set value = var("dq_" ~ name, none) %}
    {{ return(value if value is not none else (execute and env_var("DQ_" ~ name | upper, "")) or default) }}
{% endmacro %}

{% macro is_on(name) %}
    {{ return(var("dq_" ~ name, false) | string | lower in ("true", "y", "yes", "1")) }}
{% endmacro %}

{% macro history_place() %}
    {% set place = {
        "schema": dq.history_schema(), "database": var("dq_history_database", none),
        "environment": dq.setting("environment", target.name), "create": var("dq_create_history", true) | lower != "false",
    } %}
    {#- The runner's options go before the project's vars. -#}
    {{ return(dict(place, **(graph.get("dq_past") or {}).get("place", {}))) }}
{% endmacro %}

{% macro history_schema() %}
    {{ return(var("dq_history_schema", none) or env_var("QUALITY_HISTORY_SCHEMA", "") or "dv_ops") }}
{% endmacro %}

{#- dbt applies a package's macro of this name to that package's nodes alone. History has one schema for all targets. -#}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ dq.history_schema() if node.resource_type == "model" else target.schema }}
{%- endmacro %}

{#- The body of each history model. The macros own the tables and views, since the runner has no models, so a model
    has them made, tells dbt that they are there, and then adds no rows. -#}
{% macro history_model() %}
    {% set is_derived = model.name in dq.history_views() %}
    {% set is_view = is_derived or dq.history_is_log() %}
    {% if not execute %}
        {% do config(enabled=dq.is_on("history"), database=var("dq_history_database", none), tags=["dq_history"]) %}
        {% do config(materialized="dq_history_view") if is_view else config(materialized="incremental", incremental_strategy="append", full_refresh=false) %}
        {{ return("") }}
    {% endif %}
    {% set place = dq.history_place() %}
    {% if flags.WHICH in ("run", "build", "retry") %}
        {% call dq.once("history") %}
            {% call dq.writing_history(place) %}{% endcall %}
        {% endcall %}
        {% do adapter.cache_added(this.incorporate(type="view" if is_view else "table")) %}
    {% endif %}
    {{ return(dq[model.name](dq.history_prefix(place)) if is_derived else "select * from " ~ this ~ " where false") }}
{% endmacro %}

{#- The model's body has had the view made. dbt's own way drops a view, and with it its grants and the views on top of it,
    which a build of any target would do to the history that all of them share. -#}
{% materialization dq_history_view, default %}
    {% call noop_statement("main", "OK") %}{{ sql }}{% endcall %}
    {{ return({"relations": [this.incorporate(type="view")]}) }}
{% endmaterialization %}
