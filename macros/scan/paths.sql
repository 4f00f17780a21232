{#- Fields inside a column, such as `address.city`, `point[0]` and `items[*].price`. Such a field has the keys of a
    column, and these:
      nested     true
      column     the name of the column that holds it
      path       its name in a spelling that leads to it again
      is_item    true if the path has an index or [*]
      json       SQL for it as JSON, if it lies in JSON. Its `sql` is then its text
      exact      the same from JSON whose numbers are in quotes, on an engine that would round them
      arrays     one for each [*], outermost first, as {name, items, item, is_no_array}. `items` is SQL for them, and
                 the field's own SQL calls one `item`. `is_no_array` is true of JSON that is neither an array nor null
    scan/items.sql says how a rule judges the items. -#}

{#- The steps of a path: {member}, {index} or {every}. What cannot be read is {fault}. -#}
{% macro path_steps(name) %}
    {% set quoted = '"(?:[^"]|"")+"|`[^`]+`' %}
    {% set steps = [] %}
    {% for piece in dq.pieces_of("\\.(?:" ~ quoted ~ ")(?![^.\\[])|\\.[^.\\[]*|\\[[^\\]]*\\]?|[^.\\[]+", "." ~ name) %}
        {% set inner = piece[1:-1] %}
        {% do steps.append(
            {"every": true} if piece == "[*]"
            else {"index": inner | int} if dq.match_whole("\\[[0-9]{1,9}\\]", piece)
            else {"fault": piece} if piece in (".", ".*") or not piece.startswith(".")
            else {"member": piece[2:-1].replace('""', '"')} if dq.match_whole(quoted, piece[1:])
            else {"member": piece[1:]}
        ) %}
    {% endfor %}
    {{ return(steps) }}
{% endmacro %}

{% macro spelt_member(name) %}
    {{ return('"' ~ name.replace('"', '""') ~ '"' if modules.re.search('[.\\["`]|^[*]$|^\\s|\\s$', name) else name) }}
{% endmacro %}

{#- The field that these steps lead to from a column, or {problem}. -#}
{% macro follow_path(subject, field, steps) %}
    {% if not steps or "problem" in field %}
        {{ return(field) }}
    {% endif %}
    {% set step = steps[0] %}
    {% if "fault" in step %}
        {{ return({
            "problem": "dq cannot read '" ~ step.fault ~ "'. Write .name for a member, [0] for the first item or [*] "
                ~ "for every item, and put an unusual name in double quotes",
        }) }}
    {% endif %}
    {% set inner = dq.step_into(subject, field, step) %}
    {% if subject.dialect.hides_dimensions and field.get("shape") == "array" and "problem" not in inner
            and inner.kind != "json" and "member" not in step and steps[1:] and "member" not in steps[1] %}
        {% set inner = dq.step_into(subject, dict(field, shape="json"), step) %}
    {% endif %}
    {{ return(dq.follow_path(subject, inner, steps[1:])) }}
{% endmacro %}

{#- Whether steps into the field go by the rules of JSON, which has no declared members. -#}
{% macro is_json(field) %}
    {{ return(field.kind == "json" or field.get("shape") == "json" or field.get("json") is string) }}
{% endmacro %}

{% macro step_into(subject, field, step) %}
    {% set sql, shape = subject.dialect, field.get("shape") %}
    {% set path = field.get("path") or dq.spelt_member(field.name) %}
    {% if dq.is_json(field) and sql.json_member %}
        {{ return(dq.step_into_json(subject, field, step)) }}
    {% elif dq.is_json(field) or (shape and not sql.member) %}
        {{ return({
            "problem": "dq does not reach into " ~ path ~ " on " ~ adapter.type()
                ~ ". Use ROW_CONDITION, or select the member in a view",
        }) }}
    {% elif "member" in step and shape == "struct" %}
        {{ return(dq.struct_member(subject, field, step.member)) }}
    {% elif "member" in step and shape == "map" %}
        {% set value = sql.map_value % (field.sql, dq.literal(step.member)) %}
        {{ return(dq.typed(subject, dq.inner_field(field, step, value))) }}
    {% elif "member" in step and shape == "array" %}
        {{ return({
            "problem": path ~ " is an array. Write " ~ path ~ "[*]." ~ dq.spelt_member(step.member)
                ~ " for every item, or [0] for the first",
        }) }}
    {% elif shape != "array" %}
        {{ return({
            "problem": path ~ (" has no members" if "member" in step else " is not an array") ~ ", as it is of type "
                ~ field.type ~ ". Correct the path",
        }) }}
    {% elif "index" in step %}
        {% set item = dq.fill(sql.array_item, {"array": field.sql, "index": step["index"] | string}) %}
        {{ return(dq.typed(subject, dq.inner_field(field, step, item))) }}
    {% endif %}
    {% set array = dq.array_level(subject, field, sql.array_items % field.sql, none) %}
    {{ return(dq.typed(subject, dq.inner_field(field, step, array.item, array))) }}
{% endmacro %}

{% macro array_level(subject, field, items, is_no_array) %}
    {{ return({
        "name": field.get("path") or field.name, "items": items, "is_no_array": is_no_array,
        "item": dq.unused_name(subject, "dq_item" ~ (field.get("arrays", []) | length + 1)),
    }) }}
{% endmacro %}

{#- The field one step further in, as yet without a type. History knows the members of a column by their names without
    quotes. -#}
{% macro inner_field(field, step, value, array=none) %}
    {% set path = (field.get("path") or dq.spelt_member(field.name))
        ~ ("." ~ dq.spelt_member(step.member) if "member" in step else "[" ~ step.get("index", "*") ~ "]") %}
    {% set is_plain = "member" in step and not field.get("is_item") %}
    {{ return({
        "name": field.name ~ "." ~ step.member if is_plain else path, "path": path, "is_item": not is_plain,
        "column": field.get("column") or field.name, "sql": value, "nested": true, "json": none, "exact": none,
        "arrays": field.get("arrays", []) + ([array] if array else []),
    }) }}
{% endmacro %}

{#- The columns that `selected` gives for a field's value, which it calls dq_member, as {columns} or {problem}. -#}
{% macro described(subject, field, selected) %}
    {% set rows = "(select * from " ~ dq.probed(subject) ~ ") as " ~ subject.alias %}
    {% set query = "(select " ~ selected ~ " from (select " ~ field.sql ~ " as dq_member from "
        ~ dq.item_rows(subject, field.get("arrays", []), rows) ~ ") as dq_value)" %}
    {% if query not in subject.described %}
        {% set probe = dq.open_subject(query, "dq_members", subject.prefix) %}
        {% if probe.error %}
            {{ return({"problem": probe.error ~ ". Correct the path"}) }}
        {% endif %}
        {% do subject.described.update({query: probe.columns.values() | list}) %}
    {% endif %}
    {{ return({"columns": subject.described[query]}) }}
{% endmacro %}

{% macro typed(subject, field) %}
    {% set found = dq.described(subject, field, "dq_member") %}
    {{ return(found if "problem" in found else dict(found.columns[0], **field)) }}
{% endmacro %}

{#- A struct's members as {columns}, each a field, or {problem}. -#}
{% macro struct_members(subject, field) %}
    {% set found, members = dq.described(subject, field, subject.dialect.all_members % "dq_member"), [] %}
    {% for column in found.get("columns", []) %}
        {% set value = dq.fill(
            subject.dialect.member,
            {"struct": field.sql, "name": dq.identifier(column.name), "text": dq.literal(column.name)},
        ) %}
        {% do members.append(
            dict(column, member=column.name, **dq.inner_field(field, {"member": column.name}, value))
        ) %}
    {% endfor %}
    {{ return(found if "problem" in found else {"columns": members}) }}
{% endmacro %}

{#- As a column is, a member is found by its exact name or else in any letter case. -#}
{% macro struct_member(subject, field, name) %}
    {% set found = dq.struct_members(subject, field) %}
    {% set members, alike = found.get("columns", []), [] %}
    {% for member in members if member.member | lower == name | lower %}
        {% do alike.append(member) %}
    {% endfor %}
    {% set alike = alike | selectattr("member", "eq", name) | list or alike %}
    {{ return(
        found if "problem" in found
        else dict(alike[0], name=dq.inner_field(field, {"member": name}, none).name) if alike | length == 1
        else {
            "problem": (field.get("path") or field.name) ~ " has no member '" ~ name ~ "'. "
                ~ dq.suggest_name(name, members | map(attribute="member") | list),
        }
    ) }}
{% endmacro %}

{#- SQL for a field that `is_json`, as JSON. -#}
{% macro json_of(subject, field) %}
    {% set sql = subject.dialect %}
    {{ return(field.get("json") or (field.sql if field.type in sql.json_types else sql.as_json % field.sql)) }}
{% endmacro %}

{#- Where the engine would round numbers, each step is taken twice: in the JSON, and in its `exact` copy. -#}
{% macro step_into_json(subject, field, step) %}
    {% set sql = subject.dialect %}
    {% set outer, values, arrays = [dq.json_of(subject, field)], [], [] %}
    {% do outer.append(field.get("exact") or sql.quote_json_numbers % outer[0]) if sql.quote_json_numbers else none %}
    {% for json in outer %}
        {% do values.append(
            sql.json_member % (json, dq.literal(step.member)) if "member" in step
            else dq.fill(sql.json_item, {"json": json, "index": step["index"] | string}) if "index" in step
            else dq.fill(sql.json_items, {"json": json})
        ) %}
    {% endfor %}
    {% if "every" in step %}
        {% set is_no_array = "case when " ~ dq.is_json_of_type(subject, outer[0], "array") ~ " then false else "
            ~ sql.json_text % outer[0] ~ " is not null end" %}
        {% set items = sql.paired_items[0] % (values[0], values[1]) if values[1:] else values[0] %}
        {% do arrays.append(dq.array_level(subject, field, items, is_no_array)) %}
        {% set item = arrays[0].item %}
        {% set values = [sql.paired_items[1] % item, sql.paired_items[2] % item] if values[1:] else [item] %}
    {% endif %}
    {% set text = sql.json_text % values[0] %}
    {% if values[1:] %}
        {% set text = dq.fill(
            sql.json_numbers_as_text,
            {"member": values[0], "member_text": text, "exact_member_text": sql.json_text % values[1]},
        ) %}
    {% endif %}
    {% set inner = dict(
        dq.inner_field(field, step, text, (arrays + [none])[0]), json=values[0], exact=(values + [none])[1],
    ) %}
    {#- All that lies in JSON is text, so the engine is asked for its type only at the first step. -#}
    {{ return(dict(inner, kind=field.kind, type=field.type) if field.get("json") else dq.typed(subject, inner)) }}
{% endmacro %}

{#- `type` is array, object or string. -#}
{% macro is_json_of_type(subject, json, type) %}
    {{ return(subject.dialect.json_type % json ~ " = '" ~ type ~ "'") }}
{% endmacro %}

{#- SQL that is true if a field in JSON spells a number that `json_number` gives without rounding it. -#}
{% macro is_json_number(subject, field) %}
    {% set sql, is_number = subject.dialect, dq.spells_number(subject, field) %}
    {% set reread = dq.as_text(subject, {"kind": "float", "type": "double", "sql": sql.as_double % field.sql}) %}
    {{ return(
        is_number if sql.as_exact
        else "case when " ~ is_number ~ " then " ~ dq.bare_digits(reread) ~ " = " ~ dq.bare_digits(field.sql)
            ~ " else false end"
    ) }}
{% endmacro %}

{#- A field in JSON as a field of numbers. It is null where its text spells none. -#}
{% macro json_number(subject, field) %}
    {% set sql = subject.dialect %}
    {{ return(dict(
        field,
        kind="decimal" if sql.as_exact else "float",
        type="numeric" if sql.as_exact else "double",
        sql="case when " ~ dq.spells_number(subject, field) ~ " then " ~ (sql.as_exact or sql.as_double) % field.sql
            ~ " end",
    )) }}
{% endmacro %}
