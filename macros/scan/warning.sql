{#- `warn` gives a rule a second set of limits: {type: not_null, field: email, tolerance: 5%, warn: {tolerance: 1%}}.
    A rule that holds is judged once more, with those parameters in place of its own, and warns if it is then broken.
    Both verdicts come from the same scan. -#}

{#- The entry with what `warn` states in place of its own parameters, read as a rule. It must judge the same thing,
    so it can change no SQL, pattern or grouping. -#}
{% macro read_warning(rule, entry, types) %}
    {% set type, own, changed = types[rule.type], {}, [] %}
    {% for key in rule.parameters.warn %}
        {% set name, kind = type.spellings.get(dq.bare_key(key), (none, none)) %}
        {% if kind in ("text", "exact", "relation", "mapping") or name in ("group_by", "statistic", "metric")
                or key in dq.entry_labels() %}
            {% do rule.problems.append(
                "`warn` holds limits, and cannot change `" ~ key ~ "`. Write a second rule with the severity WARNING."
            ) %}
        {% endif %}
        {% do changed.extend(["tolerance", "mustbe"] if name in ("tolerance", "must_be") else [dq.bare_key(key)]) %}
    {% endfor %}
    {% for key, value in entry.items() if dq.bare_key(key) not in changed + ["warn", "byengine"] %}
        {% do own.update({key: value}) %}
    {% endfor %}
    {% do own.update(rule.parameters.warn) %}
    {% set warning = dq.read_rule(own, types, "WARNING") if not rule.problems else none %}
    {% for problem in (warning.problems if warning else []) %}
        {% do rule.problems.append("In `warn`: " ~ problem) %}
    {% endfor %}
    {{ return(warning.parameters if warning else none) }}
{% endmacro %}

{#- Plans the second verdict of a rule that is planned itself, and has its numbers measured with the rule's. -#}
{% macro plan_warning(subject, rule) %}
    {% set warning = dq.plan(subject, dict(
        rule, parameters=dict(rule.warning_parameters), warning_parameters=none, warning=none, problems=[],
        severity="INFO" if rule.severity == "INFO" else "WARNING",
    )) %}
    {% for problem in warning.problems %}
        {% do rule.problems.append("In `warn`: " ~ problem) %}
    {% endfor %}
    {% if rule.calendar or (rule.segment and not warning.problems and warning.queries != rule.queries) %}
        {% do rule.problems.append(
            "This rule cannot have `warn` together with `group_by` or `time_field`. "
            ~ "Write a second rule with the severity WARNING."
        ) %}
    {% endif %}
    {% for name, sql in warning.numbers.items() if sql not in rule.numbers.values() | list %}
        {% do rule.numbers.update({"warning_" ~ name: sql}) %}
    {% endfor %}
    {% for names, sql in warning.queries.items() if sql not in rule.queries.values() | list %}
        {% do rule.queries.update({"warning_" ~ names.split() | join(" warning_"): sql}) %}
    {% endfor %}
    {% do rule.update(warning=warning) %}
{% endmacro %}

{#- Stands among the `finding_keys` of such a warning. Its value is in order for the rule, so later runs are compared
    with it. Otherwise a warning would change what the rule's own limits are held against. -#}
{% macro warning_mark() %}
    {{ return("warning") }}
{% endmacro %}

{#- The result of a rule that is not broken: its warning, if there is one. -#}
{% macro with_warning(result, subject, rule, past) %}
    {% set warning = dict(rule.warning) %}
    {% for key in ("id", "subject", "scope", "scope_words", "watermark", "is_released", "segment_failures") %}
        {% do warning.update({key: rule[key]}) %}
    {% endfor %}
    {% set second = dq.judge(subject, dict(warning, is_warning=true), past) %}
    {% do second.update(buckets=result.buckets) if "buckets" in result else none %}
    {{ return(
        second if second.status == "warn" else dict(second, severity=rule.severity) if second.status == "error"
        else result
    ) }}
{% endmacro %}
