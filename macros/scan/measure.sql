{#- The runner's way in: measures one table, given as {table, schema, where, rules, past, profile}, in one scan. -#}
{% macro measure(request) %}
    {% set started = modules.datetime.datetime.now() %}
    {% set subject = dq.open_pipeline(dq.open_request(request), request.pipeline) %}
    {% set rules = dq.read_rules(request.rules) + dq.cast_rules(subject) %}
    {% set profile = request.profile or {} %}
    {% for rows, own in dq.plan_stages(subject, rules, request.pipeline) if not rows.error %}
        {% do dq.scan(rows, own, also=["count(*)"] + dq.plan_profile(rows, profile) if loop.first else []) %}
        {% do dq.count_values(rows, profile) if loop.first else none %}
        {% do rows.update(scope=request.where) %}
    {% endfor %}
    {% set results = [] %}
    {% for rule in rules %}
        {% for query in rule.queries.values() if not rule.problems %}
            {% do dq.read_query(rule.subject, query, rule.timeout or none) %}
        {% endfor %}
        {% do results.append(dq.judge(rule.subject, rule, request.past or {})) %}
    {% endfor %}
    {% set seconds = (modules.datetime.datetime.now() - started).total_seconds() | round(3) %}
    {{ return({
        "row_count": subject.numbers.get("count(*)"), "results": results, "seconds": seconds,
        "error": subject.error or subject.errors.get("count(*)"), "table": dq.table_name(subject),
        "profile": [] if subject.error else dq.read_profile(subject, profile),
    }) }}
{% endmacro %}

{% macro column_names(request) %}
    {{ return(dq.open_request(request).columns | list) }}
{% endmacro %}

{#- A request's table, cut down to its `where`. A request with an `error` has no table to open. -#}
{% macro open_request(request) %}
    {% if request.error %}
        {{ return({"error": request.error, "numbers": {}}) }}
    {% endif %}
    {% set table = dq.open_table(([request.schema] if request.schema else []) + [request.table]) %}
    {% set table = dq.open_sample(table, request.sample) if request.sample and not table.error else table %}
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
