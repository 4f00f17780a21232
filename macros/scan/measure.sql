{#- The runner's way in: measures one table, given as {table, schema, where, rules}, in one scan. -#}
{% macro measure(request) %}
    {% set subject = dq.open_request(request) %}
    {% set rules = dq.read_rules(request.rules) %}
    {% for rule in rules %}
        {% do dq.plan(subject, rule) %}
    {% endfor %}
    {% if not subject.error %}
        {% do dq.scan(subject, rules, also=["count(*)"]) %}
    {% endif %}
    {% set results = [] %}
    {% for rule in rules %}
        {% for query in rule.queries.values() if not rule.problems %}
            {% do dq.read_query(subject, query, rule.timeout or none) %}
        {% endfor %}
        {% do results.append(dq.judge(subject, rule)) %}
    {% endfor %}
    {{ return({"row_count": subject.numbers.get("count(*)"), "error": subject.error, "results": results}) }}
{% endmacro %}

{#- A request's table, cut down to its `where`. A request with an `error` has no table to open. -#}
{% macro open_request(request) %}
    {% if request.error %}
        {{ return({"error": request.error, "numbers": {}}) }}
    {% endif %}
    {% set table = dq.open_table(([request.schema] if request.schema else []) + [request.table]) %}
    {% if table.error or not request.where %}
        {{ return(table) }}
    {% endif %}
    {% set check = {"problems": [], "faults": []} %}
    {% set condition = dq.condition(table, check, request.where, "where") %}
    {% if check.problems %}
        {{ return(dict(table, error=check.problems | join(" "))) }}
    {% endif %}
    {% set subject = dq.open_subject("(" ~ dq.rows_where(table, condition) ~ ")", table.name) %}
    {% do subject.update(parts=table.parts) %}
    {% if subject.error %}
        {% do subject.update(error="The row filter cannot be applied: " ~ subject.error ~ ". Correct it.") %}
    {% endif %}
    {{ return(subject) }}
{% endmacro %}
