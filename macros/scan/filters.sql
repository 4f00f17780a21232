{#- A rule's filter in SQL. It stands in each aggregate, so that rules with different filters share a scan. It also
    stands in the `where` of every statement on the table, since a warehouse bills the partitions that it cannot skip,
    and may refuse a statement without one. -#}

{#- SQL that is true for the rows that a planned rule evaluates. -#}
{% macro is_evaluated(rule) %}
    {{ return([rule.filter or "1 = 1", rule.judged] | select | join(" and ")) }}
{% endmacro %}

{#- Counts the rule's rows that meet a condition. The nesting keeps the condition from rows outside the filter. -#}
{% macro count_where(rule, condition=none) %}
    {% set counted = "case when " ~ rule.filter ~ " then " ~ condition ~ " end" if rule.filter and condition
        else rule.filter or condition %}
    {{ return(rule.dialect.count_if % counted if counted else "count(*)") }}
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

{#- The `where` of a statement that serves rules with these filters. It is empty if one of them has none. -#}
{% macro where_any(filters) %}
    {% if not filters or none in filters %}
        {{ return("") }}
    {% endif %}
    {{ return(" where " ~ filters | unique(case_sensitive=true) | join(" or ")) }}
{% endmacro %}

{#- The filter that a statement for a planned rule may have in its `where`. A rule's `faults` are looked for in all
    rows. -#}
{% macro read_filter(rule) %}
    {{ return(none if rule.faults else rule.filter) }}
{% endmacro %}

{#- A later stage's filter: the good rows, and of those the ones that meet the rule's `where`. An engine may test the
    sides of an `and` in any order, so a cast, a call or a division is kept from the rows that a lower stage
    took out. -#}
{% macro staged_filter(good_rows, where) %}
    {% set without_keywords = modules.re.sub("\\b(and|or|not|in)\\b", ",", where | lower) %}
    {% set may_raise = modules.re.search("::|[/%]|\\w\\s*\\(", without_keywords) %}
    {{ return("case when " ~ good_rows ~ " then " ~ where ~ " else false end" if may_raise
        else good_rows ~ " and " ~ where) }}
{% endmacro %}

{#- SQL for the rows that one of these rules, or entries, may need. It goes by their `where` alone, so it can be had
    before the table is opened. None if one of them needs every row, or has SQL that is refused. Only with the
    opened `subject` does it choose exactly the rows that the rules do: see `strictly_typed`. -#}
{% macro needed_rows(entries, subject=none) %}
    {% set filters = [] %}
    {% for entry in entries if entry is mapping and not (entry.get("skip") or entry.get("problems")) %}
        {% set where = (dq.on_this_engine(entry) if entry.get("by_engine") is mapping else entry).get("where") %}
        {% set check = dq.blank_rule() if where and "${schemaTable}" not in where | string else none %}
        {% do filters.append("(" ~ dq.user_sql(check, where, "where", subject).text ~ ")") if check else none %}
        {% if not check or check.problems %}
            {{ return(none) }}
        {% endif %}
    {% endfor %}
    {{ return("(" ~ filters | unique(case_sensitive=true) | join(" or ") ~ ")" if filters else none) }}
{% endmacro %}

{#- A query for the rows that meet a condition. With a `filter`, the condition must be false outside it, and none of
    its windows may reach across it. -#}
{% macro rows_where(subject, condition, windowed=false, filter=none) %}
    {% if not windowed %}
        {{ return("select * from " ~ subject["from"] ~ " where " ~ (filter ~ " and " if filter else "") ~ condition) }}
    {% endif %}
    {% set flag = dq.unused_name(subject, "dq_fails") %}
    {{ return(
        "select " ~ subject.columns.values() | join(", ", attribute="sql")
        ~ " from (select *, " ~ condition ~ " as " ~ flag
        ~ " from " ~ subject["from"] ~ dq.where_any([filter]) ~ ") as dq_rows where " ~ flag
    ) }}
{% endmacro %}
