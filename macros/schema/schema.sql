{#- The table has the columns that its YAML declares, each of its `data_type`. Names match in any letter case, and the
    engine says which spellings are one type. A type without a size allows any size. No row is read. -#}
{% test schema(model, column_name=none) %}
    {{ dq.run_rule(model, "SCHEMA", column_name, kwargs) }}
{% endtest %}

{% macro type_schema() %}
    {{ return({
        "shape": "query", "dimension": "consistency", "fields": "none",
        "parameters": {"extra_columns": (["allow", "fail"], "allow")},
    }) }}
{% endmacro %}

{% macro plan_schema(subject, rule) %}
    {% set declared = rule.declared_columns %}
    {% if not declared %}
        {% do rule.problems.append(subject.name ~ " declares no columns. List them under `columns`, each with its `data_type`.") %}
        {{ return(none) }}
    {% endif %}
    {% set wanted = dq.declared_types(subject, rule, declared | map(attribute="data_type") | select | unique | list) %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}

    {% set left = dq.column_types(subject.prefix ~ "select * from " ~ subject["from"]) %}
    {% set found = {} %}
    {#- Exact names pair first, so that `id` and `ID` in one table each find their own. -#}
    {% for exact in (true, false) %}
        {% for column in declared if column.name not in found %}
            {% set name = column.name.strip().strip('"`') %}
            {% for own in left | list if column.name not in found and (own == name if exact else own | lower == name | lower) %}
                {% do found.update({column.name: left.pop(own)}) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}

    {% set changes = [] %}
    {% for column in declared %}
        {% set name = column.name.strip().strip('"`') %}
        {% if column.name not in found %}
            {% do changes.append(name ~ " is missing") %}
        {% elif column.data_type and not dq.is_same_type(wanted[column.data_type], found[column.name], "(" in column.data_type
            or column.data_type | trim | lower == "text") %}
            {% do changes.append(name ~ " is declared as " ~ column.data_type ~ " but is " ~ found[column.name]) %}
        {% endif %}
    {% endfor %}
    {% for name in left if rule.parameters.extra_columns == "fail" %}
        {% do changes.append(name ~ " is not declared") %}
    {% endfor %}
    {{ return({"changes": changes, "declared": declared | length}) }}
{% endmacro %}

{% macro judge_schema(rule, n) %}
    {{ return({
        "passed": not rule.changes, "value": rule.changes | length, "expected": "the declared columns and types",
        "message": dq.show_count(rule.changes | length, "difference") ~ " from the " ~ dq.show_count(rule.declared, "declared column")
            ~ (": " ~ dq.show_list(rule.changes, 30) if rule.changes else ""),
    }) }}
{% endmacro %}
