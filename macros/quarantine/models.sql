{#- The rows of `relation` that break none of the blocking row rules, as a query. `where` picks the rows to judge. -#}
{% macro accepted(relation, rules, where=none) %}
    {{ return(dq.model_rows("good", relation, rules, where)) }}
{% endmacro %}

{#- The other rows, each with its reasons, dbt's invocation id and the time. -#}
{% macro quarantined(relation, rules, where=none) %}
    {{ return(dq.model_rows("quarantine", relation, rules, where)) }}
{% endmacro %}

{% macro model_rows(side, relation, rules, where) %}
    {% if not execute %}
        {{ return("select * from " ~ relation) }}
    {% endif %}
    {% set label = "dq." ~ ("accepted" if side == "good" else "quarantined") ~ " in " ~ model.name ~ ": " %}
    {% if rules is string or rules is mapping or not rules %}
        {% do exceptions.raise_compiler_error(
            label ~ "`rules` must be a list of rules, as dq.rules takes it. Give at least one."
        ) %}
    {% endif %}
    {% set table = dq.open_relation(relation | string, "dq_source", dq.ephemeral_prefix()) %}
    {% if table.error and flags.WHICH not in ("run", "build", "retry", "show") %}
        {{ return("select * from " ~ relation ~ " where dq_cannot_split_before_its_table_is_built") }}
    {% endif %}
    {% set subject = dq.reopened(dq.narrowed(table, where)) %}
    {% set run = {"run_id": invocation_id, "at": run_started_at.isoformat()} %}
    {% set split = dq.split_rows(subject, dq.read_rules(rules), none, run) %}
    {% if split.problems %}
        {% do exceptions.raise_compiler_error(label ~ split.problems | join(" ")) %}
    {% endif %}
    {{ return(split[side]) }}
{% endmacro %}
