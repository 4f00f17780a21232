{#- Runs a query about a subject, and gives {rows, hides_rows} or, with no rows, {error, cause}. The runner injects `dq_try`, which also
    survives what the engine cannot catch, such as a lost connection (cause: connection), and `dq_time_left`. -#}
{% macro attempt(subject, query, timeout=none) %}
    {% set limits = [timeout, dq.time_left()] | reject("none") | list %}
    {% set timeout = limits | min if limits else none %}
    {% if limits and timeout <= 0 %}
        {{ return({"rows": none, "error": "the run's time budget was used up. Raise it, or select fewer rules", "cause": "timeout"}) }}
    {% endif %}
    {% set query = subject.prefix ~ query %}
    {% set answer = dq_try(dq.fetch, query, timeout) if dq_try is defined else dq.fetch(query, timeout) %}
    {% if "error" in answer %}
        {% set text = modules.re.split("\\n+LINE \\d+:| SQLSTATE: ", answer.error)[0].split() | join(" ") %}
        {% if answer.cause == "timeout" and timeout %}
            {% set text = "it was cancelled at the time limit of " ~ dq.show_number(timeout | round(2)) ~ " s. Make it faster, or raise the limit" %}
        {% elif (answer.cause == "data" or not (dq.dialect().tells_causes or query.endswith(dq.limit(0)))) and "regular expression" not in text %}
            {#- Engines quote the value that they stumbled over, and row values stay out of reports. -#}
            {% set text = modules.re.sub("['\"].*['\"]|(?<=value )[-\\d.e+]+|(?<=\\()[^()]*\\d[^()]*(?=\\))", "...", text) %}
        {% endif %}
        {% do answer.update(error=text.rstrip(".!")) %}
    {% endif %}
    {{ return(dict({"rows": none, "cause": none, "hides_rows": false}, **answer)) }}
{% endmacro %}

{#- The seconds that the next query may take, or none. Under dbt the budgets are vars; `dq_deadline` is a Unix time. -#}
{% macro time_left() %}
    {% if dq_time_left is defined %}
        {{ return(dq_time_left()) }}
    {% endif %}
    {% set limits = [var("dq_statement_timeout") | float] if var("dq_statement_timeout", none) else [] %}
    {% if var("dq_deadline", none) %}
        {% do limits.append(var("dq_deadline") | float - modules.datetime.datetime.now().timestamp()) %}
    {% endif %}
    {{ return(limits | min if limits else none) }}
{% endmacro %}
