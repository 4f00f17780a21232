{#- The whole value matches `pattern`. With `match_mode: FIND`, or its synonym `PARTIAL`, some part of it must
    match. Messages call a long pattern by its `pattern_name`.

    Example: {type: regex, field: country, pattern: '[A-Z]+'} -#}
{% test regex(model, column_name=none) %}
    {{ dq.run_rule(model, "REGEX", column_name, kwargs) }}
{% endtest %}

{% macro type_regex() %}
    {{ return({
        "shape": "row", "of_value": true, "dimension": "validity", "fields": "one", "needs": ["pattern"],
        "parameters": {
            "pattern": "text", "match_mode": (["FULL", "FIND", "PARTIAL"], "FULL"),
            "case_sensitive": ("boolean", true), "null_allowed": ("boolean", true),
        },
        "optional": {"pattern_name": "text"},
    }) }}
{% endmacro %}

{% macro plan_regex(subject, rule) %}
    {{ return({
        "passes": dq.pattern_test(
            subject, rule, rule.columns[0], rule.parameters.match_mode == "FULL", rule.parameters.case_sensitive,
        ),
        "broken": "not a match for " ~ rule.parameters.get("pattern_name", rule.parameters.pattern),
    }) }}
{% endmacro %}

{#- The engine first tries each pattern on its own, so that an invalid one is an error on an empty table too. -#}
{% macro pattern_test(subject, rule, field, whole, case_sensitive) %}
    {% set known = dq.memory().setdefault("patterns", {}) %}
    {% set pattern = rule.parameters.pattern %}
    {% if pattern not in known %}
        {% set trial = subject.dialect.pattern_trial % dq.matches(none, pattern, false, true)
            if subject.dialect.pattern_trial else dq.matches("''", pattern, false, true) %}
        {% set answer = dq.attempt(
            {"prefix": ""}, "select " ~ (subject.dialect.null_on_error or "%s") % trial ~ " as n", reads_rows=false,
        ) %}
        {% if answer.cause not in ("timeout", "connection") %}
            {% do known.update({
                pattern: answer.error if "error" in answer
                    else "the engine cannot compile it" if answer.rows[0][0] is none else none,
            }) %}
        {% endif %}
    {% endif %}
    {% if known.get(pattern) %}
        {% do rule.problems.append(
            "The pattern " ~ pattern ~ " is invalid: " ~ known[pattern] ~ ". Check its brackets and backslashes."
        ) %}
    {% endif %}
    {{ return(dq.matches(dq.judged_text(subject, rule, field), pattern, whole, case_sensitive)) }}
{% endmacro %}
