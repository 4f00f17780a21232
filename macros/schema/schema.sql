{#- The table has the listed `columns`. The dbt test needs no list, as it takes the columns that the YAML declares.
    No row is read. The value is the number of differences.

    A column may have a `position` from 1, may be `optional`, and may have a `data_type` or a `kind`, or a list of
    either. The engine says which spellings are one type, and a type without a size allows any size. The kinds are
    `text`, `integer`, `fractional`, `number`, `boolean`, `date`, `time`, `timestamp`, `date_or_timestamp`, `bytes`
    and `nested`.

    `missing_columns: allow` makes every column optional, and `extra_columns: fail` allows no others. With
    `ordered`, they must stand in the listed order. `forbidden` lists names that must not be there, in which `*`
    stands for any text.

    Example: {type: schema, columns: [{name: id, kind: integer}], forbidden: ['*_password']} -#}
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
        "optional": {
            "forbidden": "list", "ordered": ("boolean", false), "min_columns": "count", "max_columns": "count",
            "case_sensitive": ("boolean", false),
        },
    }) }}
{% endmacro %}

{% macro plan_schema(subject, rule) %}
    {% set p = rule.parameters %}
    {#- All that a rule holds is in the keys of its stored findings, and those of version 0.2 lack these two. -#}
    {% for key in ("columns", "missing_columns") if p.get(key) is none %}
        {% do p.pop(key, none) %}
    {% endfor %}
    {% set declared = p.get("columns") or rule.declared_columns %}
    {% if not (declared or p.get("forbidden") or "min_columns" in p or "max_columns" in p) %}
        {% do rule.problems.append(
            subject.name ~ " declares no columns. List them under `columns`, each with its `data_type`."
        ) %}
        {{ return(none) }}
    {% endif %}
    {% set data_types = [] %}
    {% for column in declared %}
        {% do data_types.extend(dq.as_list(column.get("data_type") or none) | map("string") | list) %}
        {% do rule.problems.extend(dq.problems_of_listed_column(column)) if "columns" in p else none %}
    {% endfor %}
    {% set wanted = dq.declared_types(subject, rule, data_types | unique(case_sensitive=true) | list)
        if not rule.problems else {} %}
    {% if rule.problems %}
        {{ return(none) }}
    {% endif %}

    {% set names = dq.own_columns(subject) | map(attribute="name") | list %}
    {% set found, changes = dq.paired_columns(subject, names, declared, p.get("case_sensitive")), [] %}
    {% for column in declared %}
        {% set name, own = dq.declared_name(column), found.get(column.name) %}
        {% if own %}
            {% do changes.extend(dq.type_differences(subject, name, subject.columns[own], column, wanted)) %}
            {% set position = names.index(own) + 1 %}
            {% do changes.append(name ~ " is column " ~ position ~ ", not " ~ column.position)
                if column.get("position", position) | int != position else none %}
        {% elif p.get("missing_columns") != "allow" and not column.get("optional") %}
            {% do changes.append(name ~ " is missing") %}
        {% endif %}
    {% endfor %}
    {% do changes.extend(dq.layout_differences(names, declared, found, p)) %}
    {{ return({"changes": changes, "declared": declared | length}) }}
{% endmacro %}

{% macro declared_name(column) %}
    {{ return(column.name.strip().strip('"`')) }}
{% endmacro %}

{#- {declared name: the table's own}. Exact names pair first, so that `id` and `ID` in one table each find their own.
    Where the engine keeps unquoted names in upper case, ID is `id` even if case counts. -#}
{% macro paired_columns(subject, names, declared, case_sensitive) %}
    {% set left, found = names | list, {} %}
    {% for exact in (true, false) if exact or not case_sensitive or subject.dialect.fold == "upper" %}
        {% for column in declared if column.name not in found %}
            {% set name = dq.declared_name(column) %}
            {% for own in left | list if column.name not in found
                    and (own == name if exact else own == name | upper if case_sensitive
                        else own | lower == name | lower) %}
                {% do found.update({column.name: own}) %}
                {% do left.remove(own) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- What is wrong with the table's columns as a whole: which others there are, their order and their number. -#}
{% macro layout_differences(names, declared, found, p) %}
    {% set changes, patterns, paired = [], [], found.values() | list %}
    {% for pattern in p.get("forbidden") or [] %}
        {% do patterns.append(modules.re.escape(pattern | string).replace("\\*", ".*")) %}
    {% endfor %}
    {% for name in names %}
        {% if patterns and dq.match_whole("(?is)" ~ patterns | join("|"), name) %}
            {% do changes.append(name ~ " is forbidden") %}
        {% elif p.extra_columns == "fail" and name not in paired %}
            {% do changes.append(name ~ " is not declared") %}
        {% endif %}
    {% endfor %}
    {% set order = [] %}
    {% for column in declared if p.get("ordered") and column.name in found %}
        {% do order.append(found[column.name]) %}
    {% endfor %}
    {% for own, wanted in zip(names | select("in", order) | list, order) if own != wanted %}
        {% do changes.append(own ~ " stands before " ~ wanted) if loop.first else none %}
    {% endfor %}
    {% for key, operator in (("min_columns", "at_least"), ("max_columns", "at_most"))
            if key in p and not dq.meets(names | length, {operator: p[key]}) %}
        {% do changes.append(
            "it has " ~ dq.show_count(names | length, "column") ~ ", not " ~ dq.show_limits({operator: p[key]})
        ) %}
    {% endfor %}
    {{ return(changes) }}
{% endmacro %}

{% macro judge_schema(rule, n) %}
    {{ return({
        "passed": not rule.changes,
        "value": rule.changes | length,
        "expected": "the declared columns and types",
        "message": dq.show_count(rule.changes | length, "difference") ~ " from the "
            ~ (dq.show_count(rule.declared, "declared column") if rule.declared else "expected columns")
            ~ (": " ~ dq.show_list(rule.changes, 30) if rule.changes else ""),
    }) }}
{% endmacro %}
