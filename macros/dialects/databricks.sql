{#- dbt takes Spark's macros for the rest. A SQL warehouse calls no Java, so a node waits by asking for nothing in
    particular. Its tables are Delta's, which can be appended to, updated and deleted from.

    By its manual, a cast to string keeps a collation, unlike Spark's. Only a runtime that has collations knows the word
    COLLATE, so only such a column's text gets it. Unity Catalog keeps names in lower case. -#}
{% macro databricks__dialect() %}
    {% set spark = dq.spark__dialect() %}
    {{ return(dict(
        spark, instant="timestamp '%s'", pause="select %s", pattern_trial=none,
        texts=dict(spark.texts, **{"collated string": "(%(value)s collate UTF8_BINARY)"}),
        trusts_keys=true, history="log", has_catalog_in_each_database=true, current_database="current_catalog()",
        lists_in_lower_case=true,
    )) }}
{% endmacro %}

{% macro databricks__describe(query) %}
    {% set columns = dq.spark__describe(query) %}
    {% for column in columns if column.kind == "text" and " collate " in column.type %}
        {% do column.update(type="collated string", full_type=column.type) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- Only Unity Catalog has an information schema. The older metastore is the catalog of a target that names none. -#}
{% macro is_in_hive_metastore(place) %}
    {{ return((place.database or dq.remembered_rows("select current_catalog(), current_schema()")[0][0])
        in ("hive_metastore", "spark_catalog")) }}
{% endmacro %}

{% macro databricks__listed_columns(place, prefix) %}
    {% set listing = dq.spark__listed_columns if dq.is_in_hive_metastore(place) else dq.default__listed_columns %}
    {{ return(listing(place, prefix)) }}
{% endmacro %}

{#- What is granted on the schema or the catalog holds for a new view already. -#}
{% macro databricks__grants_on(place, name) %}
    {{ return(
        [] if dq.is_in_hive_metastore(place)
        else dq.listed_readers(place, name, "''", "coalesce(inherited_from, 'NONE') = 'NONE'")
    ) }}
{% endmacro %}
