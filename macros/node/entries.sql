{#- The rules of a test node as entries, from its arguments. `type` is RULES for dq.rules; `node` gives a
    hand-written test its id and description, `where` is dbt's config of that name, and `sets` the var dq_rule_sets. -#}
{% macro node_entries(node, type, arguments, where, sets) %}
    {% set own = dict(arguments) %}
    {% for key in ("model", "lifecycle", "subject", "incremental", "look_back")
            if (type, key) != ("MONITOR", "look_back") %}
        {% do own.pop(key, none) %}
    {% endfor %}
    {% if type == "RULES" %}
        {% set entries = dq.listed_entries(own, sets) %}
    {% else %}
        {% set severity = own.pop("rule_severity", none) %}
        {% set entries = [
            dict(
                own, type=type, id=own.get("id") or node.name, severity=severity,
                description=node.get("description") or none,
            )
        ] %}
    {% endif %}
    {% for entry in entries if where and entry is mapping %}
        {% do entry.update(where="(" ~ entry.where ~ "\n) and (" ~ where ~ "\n)" if entry.get("where") else where) %}
    {% endfor %}
    {{ return(entries) }}
{% endmacro %}

{#- An entry may be a JSON string, the form for text that dbt must not render. An entry without a field takes the
    column that the test is written under. A rule of the table's own wins over one with the same id in a set.
    `home` says where the `sets` are written. -#}
{% macro listed_entries(arguments, sets, home="The var dq_rule_sets") %}
    {% set entries = [] %}
    {% for entry in dq.as_list(arguments.pop("rules", none)) %}
        {% set entry = fromjson(entry, entry) if entry is string else entry %}
        {% do entries.append(dict(entry) if entry is mapping else entry) %}
    {% endfor %}
    {% set own = entries | select("mapping") | list %}
    {% for use in dq.as_list(arguments.pop("rule_sets", none)) %}
        {% for entry in dq.rule_set_entries(use, sets, home) if not dq.is_overridden(entry, use, own) %}
            {% do entries.append(entry) %}
        {% endfor %}
    {% endfor %}
    {% set column = arguments.pop("column_name", none) %}
    {% for entry in entries if column and entry is mapping and not (entry.get("field") or entry.get("fields")) %}
        {% do entry.update(field=column) %}
    {% endfor %}
    {% for key in arguments %}
        {% do entries.append({
            "id": key, "error": "dq.rules has no argument '" ~ key ~ "'. " ~ dq.suggest_name(key, dq.list_arguments()),
        }) %}
    {% endfor %}
    {{ return(
        entries or [{"id": "rules", "error": "dq.rules has no rules. List them under `rules`, or name `rule_sets`."}]
    ) }}
{% endmacro %}

{#- A set may be used for several fields. A rule that names one of them then wins for that one alone. -#}
{% macro is_overridden(entry, use, own) %}
    {% set field = use.get("field") or use.get("fields") if use is mapping else none %}
    {% for rule in own if rule.get("id") and rule.id == entry.get("id") %}
        {% set own_field = rule.get("field") or rule.get("fields") %}
        {% if not field or not own_field or dq.as_list(own_field) == dq.as_list(field) %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}

{% macro list_arguments() %}
    {{ return(["rules", "rule_sets", "lifecycle", "subject", "incremental", "look_back"]) }}
{% endmacro %}

{#- `use` is a set's name, or a mapping of `name` and of what overrides each of its rules, such as `field`. -#}
{% macro rule_set_entries(use, sets, home) %}
    {% set overrides = dict(use) if use is mapping else {"name": use} %}
    {% set name = overrides.pop("name", "") | string %}
    {% if sets is not mapping or not sets.get(name) %}
        {{ return([
            {
                "id": name,
                "error": home ~ " has no rule set '" ~ name ~ "'. "
                    ~ dq.suggest_name(name, sets if sets is mapping else []),
            }
        ]) }}
    {% endif %}
    {% set entries = [] %}
    {% for entry in dq.as_list(sets[name]) %}
        {% set entry = dict(entry, **overrides) if entry is mapping
            else {"error": "A rule of the set " ~ name ~ " is not a mapping with a `type`."} %}
        {#- dbt renders no var, so a table named with ref() or source() is resolved here. -#}
        {% if render is defined and entry.get("to") is string
                and dq.match_whole("(ref|source)\\([\\w\\s'\",.=-]+\\)", entry.to) %}
            {% do entry.update(to=render("{{ " ~ entry.to ~ " }}")) %}
        {% endif %}
        {% do entries.append(entry) %}
    {% endfor %}
    {{ return(entries) }}
{% endmacro %}

{% macro as_list(value) %}
    {{ return(
        [] if not value else [value] if value is string or value is mapping or value is not iterable else value
    ) }}
{% endmacro %}
