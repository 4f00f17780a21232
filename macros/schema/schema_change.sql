{#- The table's columns are as they were in the last run that passed, or that someone accepted. `changes` lists
    those that count: `added`, `removed`, `retyped` and `moved`, by default all. Each run keeps its columns in
    history. No row is read.

    Example: {type: schema_change, changes: [removed, retyped]} -#}
{% test schema_change(model, column_name=none) %}
    {{ dq.run_rule(model, "SCHEMA_CHANGE", column_name, kwargs) }}
{% endtest %}

{% macro type_schema_change() %}
    {{ return({
        "shape": "query", "dimension": "consistency", "fields": "none", "learns": true,
        "parameters": {"changes": "list"},
    }) }}
{% endmacro %}

{% macro kinds_of_schema_change() %}
    {{ return(["added", "removed", "retyped", "moved"]) }}
{% endmacro %}

{% macro plan_schema_change(subject, rule) %}
    {% for kind in rule.parameters.changes or [] if kind not in dq.kinds_of_schema_change() %}
        {% do rule.problems.append(
            "`changes` has '" ~ kind ~ "', which is unknown. "
            ~ dq.suggest_name(kind | string, dq.kinds_of_schema_change())
        ) %}
    {% endfor %}
    {% set columns = [] %}
    {% for column in dq.own_columns(subject) %}
        {% do columns.append([column.name, dq.full_type(column)]) %}
    {% endfor %}
    {{ return({"metric": "columns", "watched": columns}) }}
{% endmacro %}

{% macro judge_schema_change(rule, n) %}
    {% if rule.past.get("error") %}
        {{ return({"message": "The rule needs history, which cannot be read: " ~ rule.past.error}) }}
    {% endif %}
    {% set calendar, stored = dq.calendar_of(rule, none), dq.stored_buckets(rule) %}
    {% set earlier = [] %}
    {% for number, verdict in stored.verdicts | dictsort if number < calendar.newest and verdict != "flagged" %}
        {% do earlier.append(stored.buckets[number][""].columns) %}
    {% endfor %}
    {% set changes = dq.changed_columns(earlier[-1], rule.watched, rule.parameters.changes) if earlier else [] %}
    {% set verdict = {
        "metric_key": rule.metric_key,
        "value": changes | length,
        "expected": "the columns of the last run",
        "buckets": dq.buckets_to_store(
            calendar,
            {calendar.newest: {"": {"rows": 1, "columns": rule.watched}}},
            {calendar.newest: {"verdict": "flagged" if changes else "passed"}},
        ),
    } %}
    {% if not earlier %}
        {{ return(dict(verdict, status="skip", awaits_history=true, message="awaiting history: the rule needs an "
            ~ "earlier run"
            ~ ("" if rule.past.get("is_kept") else ". This run is not stored, so it does not count"))) }}
    {% endif %}
    {% set identities = [] %}
    {% for change in changes %}
        {% do identities.append({"is_low": false, "words": change}) %}
    {% endfor %}
    {% do verdict.update(identities=identities) if changes else none %}
    {{ return(dict(verdict, passed=not changes, message=dq.show_count(changes | length, "change")
        ~ " of the columns since the last run" ~ (": " ~ dq.show_list(changes, 30) if changes else ""))) }}
{% endmacro %}

{#- `before` and `now` are lists of [name, type]. A column has moved if its number is another. -#}
{% macro changed_columns(before, now, kinds) %}
    {% set kinds, changes = kinds or dq.kinds_of_schema_change(), [] %}
    {% set old, new = before | map("first") | list, now | map("first") | list %}
    {% for name in old if name not in new and "removed" in kinds %}
        {% do changes.append(name ~ " is gone") %}
    {% endfor %}
    {% for name, type in now %}
        {% set was = old.index(name) if name in old else none %}
        {% if was is none %}
            {% do changes.append(name ~ " is new") if "added" in kinds else none %}
        {% elif before[was][1] != type and "retyped" in kinds %}
            {% do changes.append(name ~ " is " ~ type ~ " but was " ~ before[was][1]) %}
        {% elif was != loop.index0 and "moved" in kinds %}
            {% do changes.append(name ~ " is column " ~ loop.index ~ " but was " ~ (was + 1)) %}
        {% endif %}
    {% endfor %}
    {{ return(changes) }}
{% endmacro %}
