{#- Works out what must be measured for a rule, and adds it to the rule:
      numbers  {name: aggregate}, all of which share the table's one scan
      queries  {name: statement}, for what needs its own grouping or join; each gives one value
    Whatever stands in the way goes to `rule.problems`; nothing here raises. -#}
{% macro plan(subject, rule) %}
    {% do rule.update(sql=subject.sql, columns=[], filter=rule.good_rows or none, faults=[], numbers={}, queries={}, failing=none) %}
    {% if rule.skip or rule.problems %}
        {{ return(rule) }}
    {% elif subject.error %}
        {% do rule.problems.append(subject.error) %}
        {{ return(rule) }}
    {% endif %}
    {% for name in rule.fields %}
        {% do rule.columns.append(dq.find_field(subject, name, rule)) %}
    {% endfor %}
    {% if rule.where %}
        {% do rule.update(filter=(rule.filter ~ " and " if rule.filter else "") ~ dq.condition(subject, rule, rule.where, "where")) %}
    {% endif %}
    {% do dq.plan_segments(subject, rule) if rule.p.group_by else none %}
    {% if not rule.problems %}
        {% do rule.update(field=rule.columns | join(", ", attribute="name") or none) %}
        {% do rule.update(dq["plan_" ~ rule.type | lower](subject, rule) or {}) %}
    {% endif %}
    {% if not rule.problems %}
        {% if rule.shape == "row" %}
            {% do dq.plan_rows(subject, rule) %}
        {% endif %}
        {% if rule.segment and rule.queries and rule.shape != "row" %}
            {% do rule.problems.append(rule.type ~ " cannot have both `where` and `group_by`. Move the filter into its aggregates.") %}
        {% endif %}
        {% do rule.numbers.update(in_segment=dq.count_where(rule)) if rule.segment else none %}
        {% for fault in rule.faults %}
            {% do rule.numbers.update({"fault " ~ loop.index: "count(case when " ~ fault ~ " then 1 end)"}) %}
        {% endfor %}
    {% endif %}
    {{ return(rule) }}
{% endmacro %}

{#- A row rule's type gives `passes`, SQL that is true or false for a row whose fields are not null, and `broken`,
    the words for a row that fails. Its counts, its failing rows and the quarantine all come from those here.
    It may add `alone` when `passes` needs a join, `windowed` when it holds a window function, `tally` for a
    faster query that counts the same rows, and `sees_nulls` when `passes` judges rows with nulls itself. -#}
{% macro plan_rows(subject, rule) %}
    {% set names = rule.columns | map(attribute="sql") | list %}
    {% set present = names | join(" is not null and ") ~ " is not null" if names else none %}
    {% set guard = none if rule.sees_nulls else present %}
    {% set bad = (guard ~ " and " if guard else "") ~ "not (" ~ rule.passes ~ ")" if rule.passes else none %}
    {% do rule.update(nulls=("seen" if not guard else "ignored" if rule.p.null_allowed else "fail")) %}

    {% set reasons = ([bad] if bad else []) + (["not (" ~ present ~ ")"] if rule.nulls == "fail" else []) %}
    {% set fails = reasons | join(" or ") %}
    {% do rule.update(fails="case when " ~ rule.filter ~ " then " ~ fails ~ " else false end" if rule.filter else fails) %}
    {% do rule.update(failing=dq.rows_where(subject, rule.fails, rule.windowed)) %}

    {% do rule.numbers.update(rows=dq.count_where(rule)) %}
    {% if present %}
        {% do rule.numbers.update(present="count(" ~ names[0] ~ ")" if names | length == 1 and not rule.filter
            and rule.columns[0].kind != "other" else dq.count_where(rule, present)) %}
    {% endif %}
    {% if rule.tally %}
        {% do rule.queries.update(bad=rule.tally) %}
    {% elif rule.windowed %}
        {% do rule.queries.update(bad="select count(*) as n from (" ~ rule.failing ~ ") as dq_failing") %}
    {% elif rule.alone %}
        {% do rule.queries.update(bad="select count(*) as n from " ~ dq.filtered(subject, rule) ~ " where " ~ bad) %}
    {% elif bad %}
        {% do rule.numbers.update(bad=dq.count_where(rule, bad)) %}
        {% do rule.update(by_value=bad) if rule.of_value and not rule.filter and not rule.columns[0].nested else none %}
    {% endif %}
{% endmacro %}

{#- Counts the rule's rows that meet a condition. The nesting keeps the condition from rows outside the filter. -#}
{% macro count_where(rule, condition=none) %}
    {% set counted = "case when " ~ rule.filter ~ " then " ~ condition ~ " end" if rule.filter and condition else rule.filter or condition %}
    {{ return(rule.sql.count_if % counted if counted else "count(*)") }}
{% endmacro %}

{#- A value that is null on rows outside the rule's filter, for an aggregate to take. -#}
{% macro in_filter(rule, value) %}
    {{ return("case when " ~ rule.filter ~ " then " ~ value ~ " end" if rule.filter else value) }}
{% endmacro %}

{#- What follows `from` in a query of the rule's own. -#}
{% macro filtered(subject, rule) %}
    {{ return("(select * from " ~ subject["from"] ~ " where " ~ rule.filter ~ ") as " ~ subject.alias
        if rule.filter else subject["from"]) }}
{% endmacro %}

{% macro rows_where(subject, condition, windowed=false) %}
    {% if not windowed %}
        {{ return("select * from " ~ subject["from"] ~ " where " ~ condition) }}
    {% endif %}
    {{ return("select " ~ subject.columns.values() | join(", ", attribute="sql") ~ " from (select *, " ~ condition
        ~ " as dq_fails from " ~ subject["from"] ~ ") as dq_rows where dq_fails") }}
{% endmacro %}
