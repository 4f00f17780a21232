{#- A table's whole list as one dbt node: `rules`, then the named `rule_sets` of the var dq_rule_sets. -#}
{% test rules(model, column_name=none) %}
    {{ dq.run_node(model, dict(kwargs, column_name=column_name), "RULES") }}
{% endtest %}
