{#- {declared type: the engine's own name for it}. A type that the engine does not know is a problem of the rule. -#}
{% macro declared_types(subject, rule, names) %}
    {% set others = {
        "string": "varchar", "double": "double precision", "datetime": "timestamp",
        "smallserial": "smallint", "serial": "integer", "bigserial": "bigint",
    } if adapter.type() in ("postgres", "duckdb") else {} %}
    {% set casts = {} %}
    {% for name in names %}
        {% if modules.re.fullmatch('(?:[\\w\\s,.()\\[\\]<>]|"[^"]*")+', name) and name.count("(") == name.count(")") %}
            {% do casts.update({name: "cast(null as " ~ others.get(name | trim | lower, name) ~ ") as c" ~ loop.index}) %}
        {% else %}
            {% do rule.problems.append("The data_type '" ~ name ~ "' is not the name of a type. Correct it.") %}
        {% endif %}
    {% endfor %}
    {% if rule.problems or not casts %}
        {{ return({}) }}
    {% endif %}
    {% set query = "select " ~ casts.values() | join(", ") %}
    {% set answer = dq.attempt({"prefix": ""}, "select 1 as n from (" ~ query ~ ") as dq_types") %}
    {% if "error" in answer %}
        {% do rule.problems.append("A data_type of " ~ subject.name ~ " cannot be used: " ~ answer.error ~ ". Correct it.") %}
        {{ return({}) }}
    {% endif %}
    {{ return(dict(zip(casts, dq.column_types(query).values()))) }}
{% endmacro %}

{#- Both types are in the engine's own words. Without `sized`, the wanted type holds for any length or scale. -#}
{% macro is_same_type(wanted, found, sized) %}
    {% set names = [] %}
    {% for type in (wanted, found) %}
        {% set type = type if sized else modules.re.sub("\\([\\d, ]+\\)", "", type) %}
        {% do names.append(modules.re.sub("^text\\b", "character varying", type)) %}
    {% endfor %}
    {{ return(names[0] == names[1]) }}
{% endmacro %}

{#- The columns of a query as {name: type}, with lengths and scales. -#}
{% macro column_types(query) %}
    {{ return(adapter.dispatch("column_types", "dq")(query)) }}
{% endmacro %}

{% macro default__column_types(query) %}
    {% set types = {} %}
    {% for column in dq.describe(query) %}
        {% do types.update({column.name: column.type}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{#- From the result's description, not the catalog, so that an ephemeral model has types too. -#}
{% macro postgres__column_types(query) %}
    {% set columns = dq.cursor(query ~ " limit 0").description %}
    {% set names = dict(dq.cursor("select oid::bigint, format_type(oid, null) from pg_type where oid in ("
        ~ columns | map(attribute="type_code") | unique | join(", ") ~ ")").fetchall()) %}
    {% set types = {} %}
    {% for column in columns %}
        {% set name = names[column.type_code] %}
        {% if name == "numeric" and column.precision not in (none, 65535) %}
            {% set name = "numeric(" ~ column.precision ~ "," ~ column.scale ~ ")" %}
        {% elif name in ("character", "character varying") and (column.internal_size or 0) > 0 %}
            {% set name = name ~ "(" ~ column.internal_size ~ ")" %}
        {% endif %}
        {% do types.update({column.name: name}) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}
