{#- dbt takes Spark's macros for the rest. A SQL warehouse calls no Java, so a node waits by asking for nothing in
    particular. Its tables are Delta's, which can be appended to, updated and deleted from. -#}
{% macro databricks__dialect() %}
    {{ return(dict(
        dq.spark__dialect(), instant="timestamp '%s'", pause="select %s", pattern_trial=none, tells_causes=false,
        trusts_keys=true, history="log", has_catalog_in_each_database=true, current_database="current_catalog()",
    )) }}
{% endmacro %}

{#- Unity Catalog keeps the names of schemas in lower case. -#}
{% macro databricks__listed_columns(place, prefix) %}
    {{ return(dq.default__listed_columns(dict(place, schema=place.schema | lower), prefix)) }}
{% endmacro %}

{#- What is granted on the schema or the catalog holds for a new view already. -#}
{% macro databricks__grants_on(place, name) %}
    {{ return(dq.listed_readers(
        dict(place, schema=place.schema | lower), name, "''", "coalesce(inherited_from, 'NONE') = 'NONE'",
    )) }}
{% endmacro %}
