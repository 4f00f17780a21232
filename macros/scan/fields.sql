{#- The column that a rule's field names, as {name, sql, kind, type}: by its exact name, else in any letter case,
    else as a dotted path into a struct or JSON column. If there is none, the rule gets a problem. -#}
{% macro find_field(subject, name, rule) %}
    {% if name in subject.columns %}
        {{ return(subject.columns[name]) }}
    {% endif %}
    {% set path = dq.name_parts(name, as_written=true) or name.split(".") %}
    {% for wanted in (name, path[0]) %}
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
            {{ return(
                found[0] if loop.first or path | length == 1 else dq.nested_field(subject, found[0], path[1:], rule)
            ) }}
        {% endif %}
    {% endfor %}
    {% do rule.problems.append(
        subject.name ~ " has no field '" ~ name ~ "'. " ~ dq.suggest_name(name, subject.columns | list)
    ) %}
    {{ return(none) }}
{% endmacro %}

{% macro nested_field(subject, column, path, rule) %}
    {% set sql = subject.dialect %}
    {% set is_json = column.kind == "json" or (column.kind == "other" and not sql.member) %}
    {% if modules.re.search("\\[[-\\d*:]*\\]|(^|\\.)\\*($|\\.)", path | join(".")) %}
        {% do rule.problems.append(
            "The field '" ~ ([column.name] + path) | join(".") ~ "' reaches into an array, which a field cannot. "
            ~ "Use ROW_CONDITION or SQL_ASSERTION."
        ) %}
        {{ return(none) }}
    {% elif is_json and not sql.json_member %}
        {% do rule.problems.append(
            "dq does not reach into " ~ column.name ~ " on " ~ adapter.type()
            ~ ". Use ROW_CONDITION, or select the member in a view."
        ) %}
        {{ return(none) }}
    {% endif %}
    {% set value = dq.member_at(
        column.sql, path, sql.json_member if is_json else sql.member or sql.json_member or "%s[%s]",
    ) %}
    {% set json = value if is_json else none %}
    {% if is_json and sql.quote_json_numbers %}
        {% set exact = dq.member_at(sql.quote_json_numbers % column.sql, path, sql.json_member) %}
        {% set value = dq.fill(
            sql.json_numbers_as_text,
            {"member": value, "member_text": sql.json_text % value, "exact_member_text": sql.json_text % exact},
        ) %}
    {% elif is_json %}
        {% set value = sql.json_text % value %}
    {% endif %}
    {% set name = ([column.name] + path) | join(".") %}
    {% set probe = dq.open_subject(
        "(select " ~ value ~ " as dq_member from " ~ subject["from"] ~ ")", "dq_members", subject.prefix,
    ) %}
    {% if probe.error or column.kind not in ("json", "other") %}
        {% do rule.problems.append(
            subject.name ~ " has no field '" ~ name ~ "': " ~ (probe.error or column.name ~ " has no members")
            ~ ". Correct the path."
        ) %}
        {{ return(none) }}
    {% endif %}
    {{ return(dict(probe.columns.dq_member, name=name, sql=value, nested=true, json=json)) }}
{% endmacro %}

{% macro member_at(value, path, fragment) %}
    {{ return(dq.member_at(fragment % (value, dq.literal(path[0])), path[1:], fragment) if path else value) }}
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

{#- The same for a rule that judges the text itself. -#}
{% macro judged_text(subject, rule, field) %}
    {% set problem = field.name ~ " holds bytes, and this rule is about text. "
        ~ "Use ROW_CONDITION, or convert the column in a view." %}
    {% do rule.problems.append(problem)
        if field.type | lower in subject.dialect.hexadecimal_types and problem not in rule.problems else none %}
    {{ return(dq.as_text(subject, field)) }}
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
        {{ return(
            dq.text_key(subject, dq.as_text(subject, field)) if subject.dialect.text_key else dq.as_text(subject, field)
        ) }}
    {% endif %}
    {% set value = "case when " ~ field.sql ~ " is not null then " ~ field.sql ~ " end" if subject.dialect.trusts_keys
        else field.sql %}
    {{ return(dq.text_key(subject, value) if field.kind == "text" else value) }}
{% endmacro %}

{% macro text_key(subject, text) %}
    {% set sql, exact = subject.dialect, subject.dialect.exact_text % text %}
    {{ return(dq.fill(sql.text_key, {"text": exact}) if sql.text_key else exact) }}
{% endmacro %}

{#- `value`, of the field's type, in a form whose text says all of it. -#}
{% macro printable(subject, field, value) %}
    {% set widened = subject.dialect.printable_float if field.kind == "float" else none %}
    {{ return(dq.fill(widened, {"value": value}) if widened else value) }}
{% endmacro %}

{#- Whether the engine can group and sort a type that dq knows nothing of, such as an interval, an array or a point. -#}
{% macro is_comparable(subject, field) %}
    {% if subject.dialect.compares_other_types != "try" %}
        {{ return(subject.dialect.compares_other_types) }}
    {% elif "is_comparable" not in field %}
        {% set answer = dq.attempt(
            subject,
            "select 1 as n from " ~ subject["from"] ~ " group by " ~ field.sql ~ " order by " ~ field.sql ~ dq.limit(0),
        ) %}
        {% do field.update(is_comparable=answer.cause != "statement") %}
    {% endif %}
    {{ return(field.is_comparable) }}
{% endmacro %}
