{#- {declared type: the engine's own name for it}. A type that the engine does not know is a problem of the rule. -#}
{% macro declared_types(subject, rule, names) %}
    {% set others = subject.dialect.type_synonyms %}
    {% set casts = {} %}
    {% for name in names %}
        {% if dq.match_whole('(?:[\\w\\s,.()\\[\\]<>]|"[^"]*")+', name) and name.count("(") == name.count(")") %}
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
