{#- Measures, in one pass over the table, every aggregate of these rules that has not been measured yet. Equal
    aggregates are measured once. When every rule has a filter, only the rows of some filter are read. -#}
{% macro scan(subject, rules, also=[]) %}
    {% set wanted = dict.fromkeys(also) %}
    {% set filters = {none: none} if also else {} %}
    {% for rule in rules if rule.numbers and not rule.problems %}
        {% for aggregate in rule.numbers.values() if aggregate not in subject.numbers and aggregate not in subject.errors %}
            {% do wanted.setdefault(aggregate) %}
            {% do filters.setdefault(none if rule.faults else rule.filter) %}
        {% endfor %}
    {% endfor %}
    {% set tail = "" if none in filters else " where " ~ filters | join(" or ") %}
    {#- PostgreSQL takes 1,664 items in a select list. -#}
    {% for aggregates in wanted | batch(1600) %}
        {% set failure = dq.read_aggregates(subject, aggregates, tail) %}
        {% if failure %}
            {% do dq.narrow(subject, aggregates, failure) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{#- Gives the failure, or none after storing the numbers. With `tail` "limit 0" it only tries the statement. -#}
{% macro read_aggregates(subject, aggregates, tail="") %}
    {% set query -%}
        select count(*) as n{% for aggregate in aggregates %},
  {{ aggregate }} as n{{ loop.index }}{% endfor %}
from {{ subject["from"] }}{{ tail }}
    {%- endset %}
    {% set answer = dq.attempt(subject, query) %}
    {% if "error" in answer %}
        {{ return(answer) }}
    {% elif answer.rows %}
        {% do subject.numbers.update(zip(aggregates, answer.rows[0][1:])) %}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{#- After a failed scan, finds the aggregates at fault so that the others still get their numbers. Those that the
    engine refuses are found without reading a row; only a failure on the data costs further passes. -#}
{% macro narrow(subject, aggregates, failure) %}
    {% if failure.cause in ("timeout", "connection") %}
        {% do subject.errors.update(dict.fromkeys(aggregates, failure.error)) %}
        {{ return(none) }}
    {% endif %}
    {% do dq.halve(subject, aggregates, " limit 0") %}
    {% set accepted = aggregates | reject("in", subject.errors) | list %}
    {% if accepted %}
        {% do dq.halve(subject, accepted, "") %}
    {% endif %}
{% endmacro %}

{% macro halve(subject, aggregates, tail) %}
    {% set pending = [aggregates] %}
    {% for group in pending %}
        {% set failure = dq.read_aggregates(subject, group, tail) %}
        {% if failure and (group | length == 1 or failure.cause in ("timeout", "connection")) %}
            {% do subject.errors.update(dict.fromkeys(group, failure.error)) %}
        {% elif failure %}
            {% do pending.extend([group[:(group | length) // 2], group[(group | length) // 2:]]) %}
        {% endif %}
    {% endfor %}
{% endmacro %}

{#- Runs one of a rule's own queries, unless its value is known. With no row, the value is null. -#}
{% macro read_query(subject, query, timeout=none) %}
    {% if query not in subject.numbers and query not in subject.errors %}
        {% set answer = dq.attempt(subject, query, timeout) %}
        {% if "error" in answer %}
            {% do subject.errors.update({query: answer.error}) %}
        {% else %}
            {% do subject.numbers.update({query: answer.rows[0][0] if answer.rows else none}) %}
        {% endif %}
    {% endif %}
{% endmacro %}
