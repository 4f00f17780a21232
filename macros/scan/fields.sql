{#- The column that a name stands for, as {name, sql, kind, type}: by its exact name, else in any letter case, else as a
    path into a column, which scan/paths.sql describes. If there is none, the rule gets a problem. -#}
{% macro field_at(subject, name, rule) %}
    {% if name in subject.columns %}
        {{ return(subject.columns[name]) }}
    {% endif %}
    {% set steps = dq.path_steps(name | trim) %}
    {% for wanted in (name, steps[0].get("member", name)) %}
        {% set found = [subject.columns[wanted]] if wanted in subject.columns else [] %}
        {% for column in subject.columns.values()
                if wanted not in subject.columns and column.name | lower | trim == wanted | lower | trim %}
            {% do found.append(column) %}
        {% endfor %}
        {% if found | length > 1 %}
            {% do rule.problems.append(
                "The field '" ~ name ~ "' could be " ~ found | join(" or ", attribute="name")
                ~ ". Write it in its exact case."
            ) %}
            {{ return(none) }}
        {% elif found %}
            {% set field = found[0] if loop.first else dq.follow_path(subject.holder or subject, found[0], steps[1:]) %}
            {% do rule.problems.append(subject.name ~ " has no field '" ~ name ~ "': " ~ field.problem.rstrip(".")
                ~ ("" if field.problem.endswith("?") else ".")) if "problem" in field else none %}
            {{ return(none if "problem" in field else field) }}
        {% endif %}
    {% endfor %}
    {% do rule.problems.append(
        subject.name ~ " has no field '" ~ name ~ "'. "
        ~ dq.suggest_name(steps[0].get("member", name), subject.columns | list)
    ) %}
    {{ return(none) }}
{% endmacro %}

{#- The same for a field that must have one value in each of the subject's rows. -#}
{% macro find_field(subject, name, rule) %}
    {% set field = dq.field_at(subject, name, rule) %}
    {% if field and field.nested and field.arrays != subject.arrays[:field.arrays | length] %}
        {% do rule.problems.append(
            "The field '" ~ name ~ "' has a value for each item of an array, and one value is needed here. "
            ~ "Name one item, as in " ~ field.name.replace("[*]", "[0]") ~ ", or another field."
        ) %}
        {{ return(none) }}
    {% endif %}
    {{ return(field) }}
{% endmacro %}

{#- The name of the column that is the field, or holds it. -#}
{% macro column_of(field) %}
    {{ return(field.column if field.nested else field.name) }}
{% endmacro %}

{#- SQL for whether a field has a value. A struct has one even if its members are null. -#}
{% macro has_value(subject, field) %}
    {{ return(subject.dialect.has_members % field.sql if field.kind == "other" else field.sql ~ " is not null") }}
{% endmacro %}

{% macro is_null(subject, field) %}
    {{ return("not (" ~ dq.has_value(subject, field) ~ ")" if field.kind == "other" else field.sql ~ " is null") }}
{% endmacro %}

{#- A field's values as text, spelt the same on every engine. A dialect's `texts` go by a kind or by a type's name. -#}
{% macro as_text(subject, field) %}
    {% set sql = subject.dialect %}
    {% set own = sql.texts and (sql.texts.get(field.kind) or sql.texts.get(field.type.partition("(")[0])) %}
    {{ return(
        dq.fill(own, {"value": field.sql}) if own
        else (sql.float_as_text if field.kind == "float" else sql.as_text) % field.sql
    ) }}
{% endmacro %}

{#- SQL for a number or a time that has been measured, in a form that keeps all its digits. That is a text, unless the
    engine would round it: see `with_numbers_as_texts`. -#}
{% macro measured(subject, kind, value) %}
    {% set sql = subject.dialect %}
    {% if kind == "float" and sql.rounds_floats_in_text %}
        {{ return(value) }}
    {% endif %}
    {% set own = sql.texts.get(kind) if kind not in dq.number_kinds() else none %}
    {{ return(dq.fill(own, {"value": value}) if own else sql.as_text % value) }}
{% endmacro %}

{#- A rule's numbers, with a text for each float or decimal that was fetched as it is. A whole float has no
    decimals, as in the other engines' texts. -#}
{% macro with_numbers_as_texts(rule, numbers) %}
    {% set texts = {} %}
    {% for name, value in numbers.items()
            if rule.dialect.rounds_floats_in_text and value is number and not (value is integer or value is boolean) %}
        {% set text = value | string %}
        {% do texts.update({name: text[:-2] if value is float and text.endswith(".0") else text}) %}
    {% endfor %}
    {{ return(dict(numbers, **texts) if texts else numbers) }}
{% endmacro %}

{#- `as_text` for a rule that judges the text itself. -#}
{% macro judged_text(subject, rule, field) %}
    {% set problem = field.name ~ " holds bytes, and this rule is about text. "
        ~ "Use ROW_CONDITION, or convert the column in a view." %}
    {% do rule.problems.append(problem)
        if field.type | lower in subject.dialect.hexadecimal_types and problem not in rule.problems else none %}
    {{ return(field.get("written") or dq.as_text(subject, field)) }}
{% endmacro %}

{#- A text in the form in which it equals only the same characters, whatever its collation. What it is compared with
    needs only the dialect's `exact_text`. -#}
{% macro exactly(subject, text) %}
    {{ return(subject.dialect.binary_order % (subject.dialect.exact_text % text)) }}
{% endmacro %}

{#- A field's values in a form that can be grouped and joined, by the type's own equality and collation. An engine that
    `trusts_keys` plans by declared keys that it does not enforce, and could answer from those, so it is not shown the
    bare column. -#}
{% macro as_key(subject, field) %}
    {% if field.kind == "json" or (field.kind == "other" and not dq.is_comparable(subject, field)) %}
        {% set own = subject.dialect.nested_key if field.get("shape") in ("array", "struct", "map") else none %}
        {% set text = dq.fill(own, {"value": field.sql}) if own else dq.as_text(subject, field) %}
        {{ return(dq.text_key(subject, text) if subject.dialect.text_key else text) }}
    {% endif %}
    {% set value = "case when " ~ field.sql ~ " is not null then " ~ field.sql ~ " end" if subject.dialect.trusts_keys
        else field.sql %}
    {{ return(dq.text_key(subject, value) if field.kind == "text" else value) }}
{% endmacro %}

{#- SQL for the engine's hash of these columns, whatever their collations. `first` is SQL that goes in before them. -#}
{% macro hash_of(subject, columns, first=[]) %}
    {% set sql, values = subject.dialect, [] %}
    {% for column in columns %}
        {% set value = dq.as_text(subject, column) if sql.hashes_texts else column.sql %}
        {% do values.append(sql.binary_order % value if column.kind == "text" else value) %}
    {% endfor %}
    {{ return(sql.row_hash % (first + values) | join(", ")) }}
{% endmacro %}

{#- Keys that put a subject's rows in one order, in which only rows that are alike can swap places. The JSON of a nested
    value tells more of them apart than its text may. -#}
{% macro row_order(subject) %}
    {% set keys = [] %}
    {% for column in subject.columns.values() %}
        {% set is_spelt = column.get("shape") in ("array", "struct", "map") and not dq.is_comparable(subject, column) %}
        {% set as_json = dict(column, kind="json", shape=none, sql=subject.dialect.as_json % column.sql)
            if is_spelt else none %}
        {% do keys.append(dq.as_key(subject, as_json or column)) %}
    {% endfor %}
    {{ return(keys) }}
{% endmacro %}

{% macro text_key(subject, text) %}
    {% set sql, exact = subject.dialect, subject.dialect.exact_text % text %}
    {{ return(dq.fill(sql.text_key, {"text": exact}) if sql.text_key else exact) }}
{% endmacro %}

{#- `value`, of the field's type, in a form whose text says all of it. -#}
{% macro printable(subject, field, value) %}
    {% set is_single = field.kind == "float" and "double" not in field.type %}
    {% set widened = subject.dialect.printable_float if is_single else none %}
    {{ return(dq.fill(widened, {"value": value}) if widened else value) }}
{% endmacro %}

{#- Whether the engine can group and sort a type that dq knows nothing of, such as an interval, an array or a point. -#}
{% macro is_comparable(subject, field) %}
    {% if subject.dialect.compares_other_types != "try" %}
        {{ return(subject.dialect.compares_other_types) }}
    {% elif "is_comparable" not in field %}
        {% set answer = dq.attempt(
            subject,
            "select 1 as n from " ~ dq.probed(subject) ~ " group by " ~ field.sql ~ " order by " ~ field.sql
                ~ dq.limit(0),
        ) %}
        {% do field.update(is_comparable=answer.cause != "statement") %}
    {% endif %}
    {{ return(field.is_comparable) }}
{% endmacro %}
