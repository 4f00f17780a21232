{#- Checks entries, which are mappings as users write them, and gives rules with typed `parameters`.
    What is wrong with an entry goes to its rule's `problems`, so that it hides no other rule. -#}
{% macro read_rules(entries, severity="BLOCKING") %}
    {% set types = dq.known_types() %}
    {% set rules = [] %}
    {% set taken = {} %}
    {% for entry in entries %}
        {% set rule = dq.read_rule(
            entry if entry is mapping else {"error": "A rule must be a mapping with a `type`, not " ~ entry ~ "."},
            types,
            severity,
        ) %}
        {% if not rule.id %}
            {% set id = (rule.fields + [rule.type | lower]) | join("_") %}
            {% do taken.update({id: taken.get(id, 0) + 1}) %}
            {% do rule.update(id=id ~ ("_" ~ taken[id] if taken[id] > 1 else "")) %}
        {% endif %}
        {% do rules.append(rule) %}
    {% endfor %}
    {{ return(rules) }}
{% endmacro %}

{#- `by_engine` holds what differs on an engine, such as translated SQL. A key may name several, with commas. -#}
{% macro on_this_engine(entry) %}
    {% for engines, own in entry.by_engine.items() if adapter.type() in (engines | string).split(",") | map("trim") %}
        {{ return(dict(entry, **(own or {}))) }}
    {% endfor %}
    {{ return(entry) }}
{% endmacro %}

{#- The keys that any entry may have beside its type's parameters. -#}
{% macro entry_labels() %}
    {{ return((
        "id", "type", "field", "fields", "column_name", "severity", "dimension", "name", "description", "where", "skip",
        "error", "stage", "by_engine", "result_key",
    )) }}
{% endmacro %}

{#- Parameters match in any letter case, with or without underscores. -#}
{% macro bare_key(key) %}
    {{ return((key | string).replace("_", "").strip().lower()) }}
{% endmacro %}

{% macro no_such_parameter(name, type, key) %}
    {{ return(
        name ~ " has no parameter '" ~ key ~ "'. "
        ~ dq.suggest_name(key | string, type.spellings.values() | map("first") | list + ["where"])
    ) }}
{% endmacro %}

{% macro read_rule(entry, types, severity) %}
    {% set labels = dq.entry_labels() %}
    {% set entry = dq.on_this_engine(entry) if entry.get("by_engine") is mapping else entry %}
    {% set name = (entry.get("type") or "") | string | trim | upper %}
    {% set type = types.get(name) or {} %}
    {% set fields = entry.get("fields") or entry.get("field") or entry.get("column_name") or [] %}
    {% set fields = (fields if fields is sequence and fields is not string else [fields]) | map("string") | list %}
    {% set given_severity = (entry.get("severity") or type.get("severity") or severity) | string | trim | upper %}
    {% set rule = dq.blank_rule() %}
    {% do rule.update({
        "result_key": entry.get("result_key"),
        "id": (entry.get("id") or "") | string,
        "type": name or "UNKNOWN",
        "shape": type.get("shape"),
        "of_value": type.get("of_value"),
        "fields": fields,
        "field": fields | join(", ") or none,
        "severity": {"ERROR": "BLOCKING", "WARN": "WARNING"}.get(given_severity, given_severity),
        "dimension": (entry.get("dimension") or type.get("dimension") or "") | string | trim | lower or none,
        "name": entry.get("name"),
        "description": entry.get("description"),
        "where": entry.get("where"),
        "skip": entry.get("skip"),
        "parameters": dict(type.get("defaults", {})),
    }) %}
    {% do rule.update(stage=dq.read_parameter(rule, "stage", entry.stage, "count") or 0)
        if entry.get("stage") else none %}
    {% if rule.severity not in ("BLOCKING", "WARNING", "INFO") %}
        {% do rule.problems.append(
            "The severity '" ~ entry.get("severity") ~ "' is unknown. Use BLOCKING, WARNING or INFO."
        ) %}
        {% do rule.update(severity="BLOCKING") %}
    {% endif %}
    {% if entry.get("error") or rule.skip %}
        {% do rule.problems.extend([entry.error] if entry.get("error") else []) %}
        {% do rule.update(skip=none if entry.get("error") else rule.skip | string) %}
        {{ return(rule) }}
    {% elif not type %}
        {% do rule.problems.append(
            ("The rule type '" ~ entry.get("type") ~ "' is unknown. " if name else "The rule has no type. ")
            ~ dq.suggest_name(name, types)
        ) %}
        {{ return(rule) }}
    {% endif %}

    {% if type.fields in ("one", "some") and not fields %}
        {% do rule.problems.append(name ~ " needs a field. Name the column that it checks.") %}
    {% elif type.fields == "one" and fields | length > 1 %}
        {% do rule.problems.append(name ~ " takes one field, not " ~ fields | length ~ ". Write a rule for each.") %}
    {% elif type.fields == "none" %}
        {% do rule.update(fields=[], field=none) %}
    {% endif %}

    {% set stated = [] %}
    {% for key, value in entry.items() if key not in labels %}
        {% set parameter = type.spellings.get(dq.bare_key(key)) %}
        {% if value is none or (value == "" and not (parameter and parameter[1] == "exact")) %}
        {% elif parameter %}
            {% do stated.append(parameter[0]) %}
            {% do rule.parameters.update({parameter[0]: dq.read_parameter(rule, key, value, parameter[1])}) %}
        {% else %}
            {% do rule.problems.append(dq.no_such_parameter(name, type, key)) %}
        {% endif %}
    {% endfor %}
    {% if type.needs and not stated | select("in", type.needs) | list %}
        {% do rule.problems.append(name ~ " needs `" ~ type.needs | join("` or `") ~ "`. Add it to the rule.") %}
    {% endif %}
    {% if "must_be" in stated and "tolerance" in stated and type.shape == "row" %}
        {% do rule.problems.append("`tolerance` and `must_be` both limit the failing rows. Keep one of them.") %}
    {% endif %}
    {% if "warn" in stated and not rule.problems %}
        {% do rule.update(warning_parameters=dq.read_warning(rule, entry, types)) %}
    {% endif %}
    {{ return(rule) }}
{% endmacro %}
