{#- Runs a query about a subject, and gives {rows, hides_rows} or, with no rows, {error, cause, detail}. `error` holds
    no row's value; `detail` has the engine's own words where those may. The runner injects `dq_try`, which also
    survives what the engine cannot catch, such as a lost connection (cause: connection), and `dq_time_left`. -#}
{% macro attempt(subject, query, timeout=none, reads_rows=true) %}
    {% set limits = [timeout, dq.time_left()] | reject("none") | list %}
    {% set timeout = limits | min if limits else none %}
    {% if limits and timeout <= 0 %}
        {{ return({
            "rows": none,
            "error": "the run's time budget was used up. Raise it, or select fewer rules",
            "cause": "timeout",
            "detail": none,
        }) }}
    {% endif %}
    {% set whole = subject.prefix ~ query %}
    {% set answer = dq_try(dq.fetch, whole, timeout) if dq_try is defined else dq.fetch(whole, timeout) %}
    {% if "error" in answer %}
        {% set text = (
            modules.re.split("\\n+LINE \\d+:| SQLSTATE: ", answer.error)[0].split() | join(" ")
        ).rstrip(".!") %}
        {% if answer.cause == "timeout" and timeout %}
            {% set text = "it was cancelled at the time limit of " ~ dq.show_number(timeout | round(2))
                ~ " s. Make it faster, or raise the limit" %}
        {% elif reads_rows and answer.cause in ("data", "statement") %}
            {#- An error that comes without a row being read cannot quote one. -#}
            {% set without_rows = modules.re.sub(" limit \\d+$", "", query) ~ dq.limit(0) %}
            {% set rowless = dq.attempt(subject, without_rows, timeout, false)
                if answer.cause == "statement" and not query.endswith(dq.limit(0)) else dict(answer, error=text) %}
            {% do answer.update(detail=text) if rowless.cause != "statement" else none %}
            {% set text = rowless.error if rowless.cause == "statement" else dq.error_without_values(text) %}
        {% endif %}
        {% do answer.update(error=text) %}
    {% endif %}
    {{ return(dict({"rows": none, "cause": none, "detail": none, "hides_rows": false}, **answer)) }}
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
