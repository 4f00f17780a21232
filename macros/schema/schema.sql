{#- The table has the columns that its YAML declares, each of its `data_type`. Names match in any letter case, and the
    engine says which spellings are one type. A type without a size allows any size. No row is read.
    In place of those, `columns` may list some of its own, each as {name, kind, size}: see `kinds_of_columns`. -#}
{% test schema(model, column_name=none) %}
    {{ dq.run_rule(model, "SCHEMA", column_name, kwargs) }}
{% endtest %}

{% macro type_schema() %}
    {{ return({
        "shape": "query",
        "dimension": "consistency",
        "fields": "none",
        "parameters": {
            "columns": "mappings",
            "missing_columns": (["fail", "allow"], none),
            "extra_columns": (["allow", "fail"], "allow"),
        },
    }) }}
{% endmacro %}

{% macro plan_schema(subject, rule) %}
    {#- All that a rule holds is in the keys of its stored findings, and those of version 0.2 lack these two. -#}
    {% for key in ("columns", "missing_columns") if rule.parameters.get(key) is none %}
        {% do rule.parameters.pop(key, none) %}
    {% endfor %}
    {% set declared = rule.parameters.get("columns") or rule.declared_columns %}
    {% if not declared %}
        {% do rule.problems.append(
            subject.name ~ " declares no columns. List them under `columns`, each with its `data_type`."
        ) %}
        {{ return(none) }}
    {% endif %}
    {% set data_types = [] %}
    {% for column in declared %}
        {% do data_types.append(column.get("data_type")) %}
        {% do rule.problems.extend(dq.problems_of_listed_column(column)) if "columns" in rule.parameters else none %}
    {% endfor %}
    {% set wanted = dq.declared_types(subject, rule, data_types | select | unique | list)
        if not rule.problems else {} %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}

    {% set left = dict(subject.columns) %}
    {% set found = {} %}
    {#- Exact names pair first, so that `id` and `ID` in one table each find their own. -#}
    {% for exact in (true, false) %}
        {% for column in declared if column.name not in found %}
            {% set name = column.name.strip().strip('"`') %}
            {% for own in left | list
                    if column.name not in found and (own == name if exact else own | lower == name | lower) %}
                {% do found.update({column.name: left.pop(own)}) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}

    {% set changes = [] %}
    {% for column in declared %}
        {% set name = column.name.strip().strip('"`') %}
        {% set own = found.get(column.name) %}
        {% set type = dq.full_type(own) if own else none %}
        {% if not own %}
            {% do changes.append(name ~ " is missing") if rule.parameters.get("missing_columns") != "allow" else none %}
        {% elif column.get("data_type") and not dq.is_same_type(wanted[column.data_type], type, "(" in column.data_type
            or column.data_type | trim | lower == "text") %}
            {% do changes.append(name ~ " is declared as " ~ column.data_type ~ " but is " ~ type) %}
        {% elif column.get("kind") and not dq.is_of_kind(subject, own, type, column) %}
            {% do changes.append(name ~ " is declared as " ~ column.kind.replace("_", " ")
                ~ ("(" ~ column.size | join(",") ~ ")" if column.get("size") else "") ~ " but is " ~ type) %}
        {% endif %}
    {% endfor %}
    {% for name in left if rule.parameters.extra_columns == "fail" and name not in subject.uncast %}
        {% do changes.append(name ~ " is not declared") %}
    {% endfor %}
    {{ return({"changes": changes, "declared": declared | length}) }}
{% endmacro %}

{% macro judge_schema(rule, n) %}
    {{ return({
        "passed": not rule.changes,
        "value": rule.changes | length,
        "expected": "the declared columns and types",
        "message": dq.show_count(rule.changes | length, "difference")
            ~ " from the " ~ dq.show_count(rule.declared, "declared column")
            ~ (": " ~ dq.show_list(rule.changes, 30) if rule.changes else ""),
    }) }}
{% endmacro %}
