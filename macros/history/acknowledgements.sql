{#- Adds `acks` to each subject's part of what `read_past` gives. -#}
{% macro read_acknowledgements(past, place) %}
    {% set h, environment = dq.history_prefix(place), "environment = " ~ dq.literal(place.environment) %}
    {% for ack in dq.query_rows(
        "select * from (" ~ dq.quality_acknowledgements(h) ~ ") as acks where " ~ environment
    ) %}
        {% do past.setdefault(ack.subject_key, {"points": {}, "acks": {}}).acks.update({
            (ack.rule_id, ack.field_name or "", ack.series or ""): ack,
        }) %}
    {% endfor %}
{% endmacro %}
