{#- The rule types. The comment that opens a type's file under rules/ is its reference in the manual. It is declared as
      shape       row, metric or query
      dimension   its default
      fields      how many it takes: none, one, some (one or more), or any
      parameters  {name: kind}, or {name: (kind, default)}; see `read_parameter` for the kinds
      optional    {name: kind} for parameters that a rule holds only if it states them. All that a rule holds is in the
                  keys of its stored findings, so a parameter that is added to a released type goes here
      needs       the parameters of which at least one must be given
      of_value    true if a row passes by nothing but its one field's value
      learns      true if it is judged against history
      severity    its default, if that is not BLOCKING
    They are listed because, while dbt parses a test, a macro can only call what it names. -#}
{% macro rule_types() %}
    {{ return({
        "NOT_NULL": dq.type_not_null(),
        "ALLOWED_VALUES": dq.type_allowed_values(),
        "RANGE": dq.type_range(),
        "NOT_EMPTY_STRING": dq.type_not_empty_string(),
        "REGEX": dq.type_regex(),
        "MIN_LENGTH": dq.type_min_length(),
        "MAX_LENGTH": dq.type_max_length(),
        "ROW_CONDITION": dq.type_row_condition(),
        "REFERENCES": dq.type_references(),
        "UNIQUE": dq.type_unique(),
        "MIN_ROW_COUNT": dq.type_min_row_count(),
        "MAX_ROW_COUNT": dq.type_max_row_count(),
        "NULL_RATIO_MAX": dq.type_null_ratio_max(),
        "MIN_DISTINCT": dq.type_min_distinct(),
        "MAX_DISTINCT": dq.type_max_distinct(),
        "STATISTIC": dq.type_statistic(),
        "TABLE_CONDITION": dq.type_table_condition(),
        "FRESHNESS": dq.type_freshness(),
        "ROW_COUNT_DELTA": dq.type_row_count_delta(),
        "DISTINCT_DELTA": dq.type_distinct_delta(),
        "NULL_RATIO_DELTA": dq.type_null_ratio_delta(),
        "CHANGE": dq.type_change(),
        "ANOMALY": dq.type_anomaly(),
        "SQL_ASSERTION": dq.type_sql_assertion(),
        "RECONCILE": dq.type_reconcile(),
        "MONITOR": dq.type_monitor(),
        "SCHEMA": dq.type_schema(),
        "SCHEMA_CHANGE": dq.type_schema_change(),
    }) }}
{% endmacro %}

{#- The types with what all row rules share, their defaults, and their parameters by every accepted spelling:
    Hop's `maxRatio` is `max_ratio`. -#}
{% macro known_types() %}
    {% set memory = dq.memory() %}
    {% if "types" not in memory %}
        {% set types = dq.rule_types() %}
        {% set for_rows = {
            "tolerance": "tolerance", "must_be": "limits", "unit": (["rows", "percent"], "rows"),
            "if_empty": (["fail", "error"], none),
        } %}
        {% for type_name, type in types.items() %}
            {% do type.update(dict(
                {"parameters": {}, "needs": [], "of_value": false, "learns": false, "spellings": {}, "defaults": {}},
                **type
            )) %}
            {% set segmented = {"group_by": "list"} if type.shape != "query" and not type.learns else {} %}
            {% for name, declared in dict(
                dict(type.parameters, **segmented), **(for_rows if type.shape == "row" else {})
            ).items() %}
                {% set kind, default = (declared, none) if declared is string else declared %}
                {% do type.spellings.update({name.replace("_", ""): (name, kind)}) %}
                {% do type.defaults.update({name: default}) %}
            {% endfor %}
            {% set shared = dq.shared_parameters(type) if type_name != "MONITOR" else {} %}
            {% for name, declared in dict(type.get("optional", {}), **shared).items() %}
                {% do type.spellings.update({
                    name.replace("_", ""): (name, declared if declared is string else declared[0]),
                }) %}
            {% endfor %}
        {% endfor %}
        {% do memory.update(types=types) %}
        {{ return(types) }}
    {% endif %}
    {{ return(memory.types) }}
{% endmacro %}

{#- The `optional` parameters that several types have. -#}
{% macro shared_parameters(type) %}
    {% set shared = {"warn": "mapping"} %}
    {% do shared.update(only="mapping") if type.shape != "query" else none %}
    {% do shared.update(round="count") if type.shape == "row" else none %}
    {{ return(shared) }}
{% endmacro %}
