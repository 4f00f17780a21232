{#- Plans a list of rules. A rule with a `stage` judges only the good rows: those that pass every blocking row rule
    of a lower stage. That is a filter, so the stages share one scan, unless a pipeline has steps between them or a
    rule needs a window function or a join; the later rules then get a subject of their own.
    Each rule gets its `subject`. Gives [(subject, its rules)]. The pipeline's `screens` are planned but not
    measured. -#}
{% macro plan_stages(subject, rules, pipeline=none) %}
    {% set all = rules + (dq.read_rules(pipeline.screens) if pipeline else []) %}
    {% set groups = [(subject, [])] %}
    {% set state = namespace(screens=[], steps=(pipeline.steps if pipeline else []) | selectattr("stage") | list) %}
    {% for stage in all | map(attribute="stage") | unique | sort %}
        {% set broken = state.screens | selectattr("problems") | map(attribute="id") | list %}
        {% set is_no_filter = state.screens | selectattr("windowed") | list
            or state.screens | selectattr("needs_join") | list %}
        {% set rows = groups[-1][0] %}
        {% if stage and not rows.error and not broken and (state.steps or is_no_filter) %}
            {% do groups.append((dq.apply_steps(dq.good_rows(rows, state.screens), state.steps), [])) %}
            {% set state.screens = [] %}
            {% set state.steps = [] %}
        {% endif %}
        {% set rows, screens = groups[-1][0], state.screens %}
        {% for rule in all %}
            {% if rule.stage == stage %}
                {% if rows.error or rule.skip %}
                {% elif broken %}
                    {% do rule.problems.append(
                        "The rule checks only the rows that pass the earlier stages, so it cannot run while "
                        ~ dq.show_list(broken) ~ " is in error. Fix that first."
                    ) %}
                {% elif screens %}
                    {% do rule.update(good_rows=dq.passes_all(screens)) %}
                {% endif %}
                {% do dq.plan(rows, rule) %}
                {% do rule.update(subject=rows) %}
                {% do groups[-1][1].append(rule) if loop.index <= rules | length else none %}
                {% if rule.severity == "BLOCKING" and not rule.skip and rule.shape in ("row", none) %}
                    {% set state.screens = state.screens + [rule] %}
                {% endif %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {{ return(groups) }}
{% endmacro %}

{#- SQL that is true for a row that none of these planned row rules fails. A rule that needs a join stands as a
    plain conjunct where it can: only then does PostgreSQL join, rather than search the other table for each row.
    It can if a null key must fail, and does so for want of a match. -#}
{% macro passes_all(rules) %}
    {% set tests = [] %}
    {% for rule in rules %}
        {% set is_plain = rule.needs_join and rule.nulls == "fail" and rule.parameters.get("must_exist", true)
            and not (rule.where or rule.parameters.get("only")) %}
        {% do tests.append(rule.passes if is_plain else "not coalesce((" ~ rule.fails ~ "), true)") %}
    {% endfor %}
    {{ return("(" ~ (tests or ["true"]) | join(" and ") ~ ")") }}
{% endmacro %}

{#- The rows that pass these planned row rules, as a subject. -#}
{% macro good_rows(subject, rules) %}
    {% set rows = dq.rows_where(subject, dq.passes_all(rules), rules | selectattr("windowed") | list | length > 0) %}
    {% set own = dq.own_columns(subject) | join(", ", attribute="sql") %}
    {{ return(
        dq.derived(subject, "select " ~ own ~ " from (" ~ rows ~ ") as dq_good", "The good rows cannot be read")
    ) }}
{% endmacro %}
