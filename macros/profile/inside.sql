{#- The members and items of a profile's columns, each as a field under its path. -#}

{#- How many such fields a table may get, how many steps deep they may lie, and in how many values of a JSON field its
    keys are looked for. An object with more than `keys` different keys is a map, whose keys are not listed. -#}
{% macro inner_limits() %}
    {{ return({"fields": 100, "steps": 5, "values": 10000, "keys": 50}) }}
{% endmacro %}

{#- Those nearest to their column come first, so that the limit cuts off the deepest. -#}
{% macro inner_fields(subject, settings) %}
    {% set limits, found, level = dq.inner_limits(), [], namespace(fields=dq.profiled_columns(subject, settings)) %}
    {% for depth in range(limits.steps + 1) %}
        {% set contents, below = dq.json_contents(subject, level.fields, settings), [] %}
        {% for field in level.fields %}
            {% set content = contents.get(field.get("path") or field.name) %}
            {% do found.append(dq.as_profiled(subject, field, content)) if depth else none %}
            {% set room = limits.fields - found | length - below | length - (loop.revindex0 if depth else 0) %}
            {% do below.extend(dq.fields_in(subject, field, content, settings)[:room])
                if depth < limits.steps and room > 0 else none %}
        {% endfor %}
        {% set level.fields = below %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- {path: how many of the field's values are arrays, objects and so on} for those of the fields that are JSON. A key in
    JSON is part of a row, so JSON is entered only if the profile may show row values. -#}
{% macro json_contents(subject, fields, settings) %}
    {% set sql, wanted, contents = subject.dialect, [], {} %}
    {% for field in fields if dq.is_json(field) and sql.json_keys and settings["values"] %}
        {% do wanted.append(dict(field, arrays=field.get("arrays", []), path=field.get("path") or field.name)) %}
    {% endfor %}
    {% for rows, own in dq.as_tables(subject, wanted) %}
        {% set counts, aggregates = {}, [] %}
        {% for field in own %}
            {% do counts.update({field.path: dq.content_aggregates(subject, field)}) %}
            {% do aggregates.extend(counts[field.path].values()) %}
        {% endfor %}
        {% do dq.scan(rows, [], aggregates) %}
        {% for path, named in counts.items() %}
            {% do contents.update({path: {}}) %}
            {% for name, aggregate in named.items() %}
                {% do contents[path].update({name: rows.numbers.get(aggregate)}) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(contents) }}
{% endmacro %}

{% macro content_aggregates(subject, field) %}
    {% set sql, json = subject.dialect, dq.json_of(subject, field) %}
    {% set counts = {
        "arrays": sql.count_if % dq.is_json_of_type(subject, json, "array"),
        "objects": sql.count_if % dq.is_json_of_type(subject, json, "object"),
    } %}
    {% if field.get("json") %}
        {% set is_bare = "not (" ~ dq.is_json_of_type(subject, json, "string") ~ ") and " %}
        {% do counts.update(
            present="count(" ~ field.sql ~ ")",
            numbers=sql.count_if % (is_bare ~ dq.is_json_number(subject, field)),
            integers=sql.count_if % (is_bare ~ dq.matches(field.sql, "-?[0-9]{1,18}", true, true)),
        ) %}
    {% endif %}
    {{ return(counts) }}
{% endmacro %}

{#- A field in JSON is a number if all its values are. -#}
{% macro as_profiled(subject, field, content) %}
    {% if not (content and content.get("present")) %}
        {{ return(field) }}
    {% elif content.integers == content.present %}
        {{ return(dict(field, kind="integer", type="bigint", sql=subject.dialect.as_integer % field.sql)) }}
    {% elif content.numbers == content.present %}
        {{ return(dq.json_number(subject, field)) }}
    {% endif %}
    {% set json = "case when " ~ field.sql ~ " is not null then " ~ field.json ~ " end" %}
    {{ return(dict(field, kind="json", type="json", sql=json) if content.arrays or content.objects else field) }}
{% endmacro %}

{#- The fields one step inside this one. `content` is what `json_contents` has for it. -#}
{% macro fields_in(subject, field, content, settings) %}
    {% set shape, found, kept = field.get("shape"), [], [] %}
    {% if shape == "struct" and subject.dialect.member %}
        {% do found.extend(dq.struct_members(subject, field).get("columns", [])) %}
    {% elif shape == "array" or (content and content.arrays) %}
        {% do found.append(dq.step_into(subject, field, {"every": true})) %}
    {% endif %}
    {% for key in (dq.json_keys(subject, field) if content and content.objects else []) if key %}
        {% do found.append(dict(dq.step_into(subject, field, {"member": key}), member=key)) %}
    {% endfor %}
    {% for inner in found if "problem" not in inner and inner.path not in subject.columns
            and not dq.names_matching([inner.path, inner.get("member") or inner.path], settings.exclude) %}
        {% do kept.append(inner) %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}

{% macro json_keys(subject, field) %}
    {% set sql, limits, json = subject.dialect, dq.inner_limits(), dq.json_of(subject, field) %}
    {% set objects = "(select " ~ json ~ " as dq_object from "
        ~ dq.item_rows(subject, field.get("arrays", []), subject["from"])
        ~ " where " ~ dq.is_json_of_type(subject, json, "object") ~ dq.limit(limits["values"])
        ~ ") as " ~ subject.alias %}
    {% set keys = {"items": dq.fill(sql.json_keys, {"json": "dq_object"}), "item": "dq_key"} %}
    {% set rows = dq.attempt(
        subject, "select distinct dq_key from " ~ dq.item_rows(subject, [keys], objects) ~ dq.limit(limits["keys"] + 1),
    ).rows or [] %}
    {{ return(rows | map(attribute=0) | sort(case_sensitive=true) | list if rows | length <= limits["keys"] else []) }}
{% endmacro %}

{#- [(a subject, its fields)], with one subject for the fields of each array and one for the rest. There each field is
    a column, so that it is taken out of its value once and not for each figure. -#}
{% macro as_tables(subject, fields) %}
    {% set groups, tables = {}, [] %}
    {% for field in fields %}
        {% do groups.setdefault(dq.item_rows(subject, field.arrays, subject["from"]), []).append(field) %}
    {% endfor %}
    {% for rows, own in groups.items() %}
        {% set items, columns = [], {} %}
        {% for field in own %}
            {% set column = dict(field, name=field.path) %}
            {% for key in ("sql", "json") if field.get(key) %}
                {% do column.update({key: "dq_value" ~ items | length}) %}
                {% do items.append(field[key] ~ " as " ~ column[key]) %}
            {% endfor %}
            {% do columns.update({field.path: column}) %}
        {% endfor %}
        {% set source = "(select " ~ items | join(", ") ~ " from " ~ rows ~ subject.dialect.computes_once ~ ")" %}
        {% set table = dict(
            dq.blank_subject(), source=source, name=subject.name, alias=subject.alias, prefix=subject.prefix,
            dialect=subject.dialect, columns=columns,
        ) %}
        {% do table.update({"from": source ~ " as " ~ subject.alias}) %}
        {% do tables.append((table, columns.values() | list)) %}
    {% endfor %}
    {{ return(tables) }}
{% endmacro %}

{#- Profiles the fields inside the subject's columns as if they were the columns of a table, with two passes for each
    array and two for the rest. `items` is how many values, null or not, a field within an array has. -#}
{% macro profile_inside(subject, settings) %}
    {% set profiles, inner = [], {} %}
    {% for rows, fields in dq.as_tables(subject, dq.inner_fields(subject, settings)) %}
        {% do dq.scan(rows, [], dq.plan_profile(rows, settings)) %}
        {% do dq.count_values(rows, settings) %}
        {% set measured = dq.read_profile(rows, settings) %}
        {% for field in fields %}
            {% set unmeasured = {
                "field": field.path, "kind": field.kind, "type": field.type, "values": none, "nulls": none,
                "error": rows.errors.get("count(*)"),
            } %}
            {% set profile = (measured | selectattr("field", "eq", field.path) | list + [unmeasured])[0] %}
            {% do profile.update(column=field.column, is_in_json=field.json is string) %}
            {% do profile.update(items=rows.numbers.get("count(*)")) if field.arrays else none %}
            {% do profiles.append(profile) %}
        {% endfor %}
    {% endfor %}
    {% for profile in profiles | sort(attribute="field") %}
        {% do inner.setdefault(profile.column, []).append(profile) %}
    {% endfor %}
    {% do subject.update(inner=inner) %}
{% endmacro %}
