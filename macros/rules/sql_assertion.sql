{#- The query `sql` gives what you `expect`. In it, `${schemaTable}` stands for the table, after any filter.

    By default it must give no rows (`ZERO_ROWS`). With `ONE_ROW_TRUE`, its first cell must be true, a number other
    than 0, or the text true, t, yes or y. With `SCALAR_EQ`, that cell as text must be exactly `expect_value`, so
    `1.0` is not `1`. With `ROW_COUNT`, the number of its rows must meet `must_be`. With `must_be` alone, its first
    cell must, and more than one row is an error.

    The query is cancelled after `query_timeout_seconds`, which by default is the run's time limit, or else 60. A
    timeout or a SQL error is an error, and no finding.

    Example: {type: sql_assertion, sql: 'select * from ${schemaTable} where total < tax'} -#}
{% test sql_assertion(model, column_name=none) %}
    {{ dq.run_rule(model, "SQL_ASSERTION", column_name, kwargs) }}
{% endtest %}

{% macro type_sql_assertion() %}
    {{ return({
        "shape": "query", "dimension": "consistency", "fields": "any", "needs": ["sql"],
        "parameters": {
            "sql": "text", "expect": (["ZERO_ROWS", "ONE_ROW_TRUE", "SCALAR_EQ", "ROW_COUNT"], none),
            "expect_value": "exact", "must_be": "limits", "query_timeout_seconds": "number",
        },
    }) }}
{% endmacro %}

{% macro plan_sql_assertion(subject, rule) %}
    {% set p = rule.parameters %}
    {% set is_cut = rule.filter or subject.source.startswith("(") %}
    {% set checked = dq.user_sql(
        rule, p.sql.replace("${schemaTable}", "dq_subject" if is_cut else subject.source), "sql", subject,
    ) %}
    {% if not rule.problems and not modules.re.match("[(\\s]*(select|with)\\b", checked.code) %}
        {% do rule.problems.append("The SQL in `sql` was refused: it must be one SELECT or WITH statement.") %}
    {% endif %}
    {% if (p.expect == "SCALAR_EQ") != (p.expect_value is not none)
            and (p.expect == "SCALAR_EQ" or (p.expect_value and not p.expect)) %}
        {% do rule.problems.append("`expect` SCALAR_EQ and `expect_value` go together. Give both.") %}
    {% elif p.expect == "ROW_COUNT" and not p.must_be %}
        {% do rule.problems.append("`expect` ROW_COUNT needs `must_be`, such as {at_most: 5}. Add it.") %}
    {% elif p.expect and p.expect != "ROW_COUNT" and p.must_be %}
        {% do rule.problems.append("`expect` and `must_be` both say what the query must give. Keep one of them.") %}
    {% elif p.query_timeout_seconds is number and p.query_timeout_seconds <= 0 %}
        {% do rule.problems.append(
            "`query_timeout_seconds` is " ~ p.query_timeout_seconds ~ ", but must be above 0."
        ) %}
    {% elif rule.where and "${schemaTable}" not in p.sql %}
        {% do rule.problems.append(
            "The rule has a row filter, but its SQL does not read ${schemaTable}. "
            ~ "Use that in place of the table's name."
        ) %}
    {% endif %}
    {% set expect = p.expect or ("LIMITS" if p.must_be else "ZERO_ROWS") %}
    {% set counts_rows = expect in ("ZERO_ROWS", "ROW_COUNT") %}
    {% set query = checked.text if counts_rows or expect == "LIMITS" else dq.first_in_order(checked) %}
    {% if is_cut %}
        {% set query = "with dq_subject as (select * from " ~ dq.filtered(subject, rule) ~ checked.unmerged
            ~ ") select * from (" ~ query ~ ") as dq_query" %}
    {% endif %}
    {% set cells = dq.first_cells(subject, query) if not counts_rows and not rule.problems else "" %}
    {{ return({
        "expect": expect,
        "gives_a_cell": dq.may_give_a_cell(checked.code),
        "on_error": "The query failed",
        "timeout": p.query_timeout_seconds or (60 if dq.time_left() is none else none),
        "failing": "select * from (" ~ query ~ ") as dq_failing" if counts_rows else none,
        "queries": {"cell": "select count(*) as n from (" ~ query ~ ") as dq_rows"} if counts_rows
            else {"cell": cells ~ dq.limit(1)} if expect != "LIMITS"
            else {"cell cells": "select min(n) as n, count(*) as n1 from (" ~ cells ~ dq.limit(2) ~ ") as dq_cells"},
    }) }}
{% endmacro %}

{#- A query, as `user_sql` gives it, cut to its first row if it has an order. Most engines drop the order of a subquery,
    unless a limit stands beside it. -#}
{% macro first_in_order(checked) %}
    {% if not modules.re.search("\\border\\s+by\\b", checked.code) %}
        {{ return(checked.text) }}
    {% endif %}
    {% set re, own, depth = modules.re, [], namespace(now=0) %}
    {#- `own` is as long as the text, and has only the outermost query's words. -#}
    {% for token in checked.tokens %}
        {% set depth.now = depth.now - (1 if token == ")" else 0) %}
        {% do own.append("?" * token | length if depth.now or token[-1] in "'\"`$" else token) %}
        {% set depth.now = depth.now + (1 if token == "(" else 0) %}
    {% endfor %}
    {% set own = (own | join | trim)[:checked.text | length] %}
    {% if re.match("\\(\\?*\\)$", own) %}
        {{ return(dq.first_in_order(dq.user_sql(dq.blank_rule(), checked.text[1:-1], "sql"))) }}
    {% endif %}
    {% set limit = re.search("(?is)^(.*[\\s)?])limit(?=\\s*[(\\w])(?!.*\\b(from|order\\s+by)\\b)", own) %}
    {% if limit %}
        {% set start = limit.group(1) | length %}
        {% set count = "(?i)^limit(\\s+[1-9]\\d*|\\s*\\(\\s*[1-9]\\d*\\s*\\))(?=$|\\s+offset\\b)" %}
        {{ return(checked.text[:start] ~ re.sub(count, "limit 1", checked.text[start:])) }}
    {% endif %}
    {% set is_limited = re.search(
        "(?is)\\bselect\\s+(distinct\\s+)?top\\s+\\d|\\bfetch\\s+(first|next|\\d)"
            ~ "|[\\s)?]offset(?=\\s*[(\\w])(?!\\s+(asc|desc|nulls)\\b)(?!.*\\b(from|order\\s+by)\\b)",
        own,
    ) %}
    {{ return(checked.text if is_limited else checked.text ~ dq.limit(1)) }}
{% endmacro %}

{#- A query for the first column of another, as text. Where a column without a name cannot be referred to, a union names
    it. -#}
{% macro first_cells(subject, query) %}
    {% if subject.dialect.renames_first_column %}
        {% set name = dq.unused_name(subject, "dq_cell") %}
        {{ return(
            "select " ~ subject.dialect.as_text % name ~ " as n from (" ~ query ~ ") as dq_rows (" ~ name ~ ")"
        ) }}
    {% endif %}
    {% set columns = dq.open_subject("(" ~ query ~ ")", "dq_rows", subject.prefix).columns.values() | list %}
    {% set first = columns[0] if columns else {"sql": "dq_cell", "kind": "text", "type": "text"} %}
    {% if subject.dialect.has_nameless_columns and columns %}
        {% set first = dict(first, sql="dq_cell0") %}
        {% set query = "select null as dq_cell" ~ range(columns | length) | join(", null as dq_cell")
            ~ " from (select 1 as n) as dq_names where false union all select * from (" ~ query ~ ") as dq_given" %}
    {% endif %}
    {% set cell = dq.measured(subject, "float", dq.printable(subject, first, first.sql)) if first.kind == "float"
        else dq.as_text(subject, first) %}
    {{ return("select " ~ cell ~ " as n from (" ~ query ~ ") as dq_rows") }}
{% endmacro %}

{#- A cell that is neither a number nor a boolean may be a row's value, and is not shown. -#}
{% macro judge_sql_assertion(rule, n) %}
    {% if rule.expect in ("ZERO_ROWS", "ROW_COUNT") %}
        {% set limits = rule.parameters.must_be %}
        {{ return({
            "passed": dq.meets(n.cell, limits or {"at_most": 0}),
            "value": n.cell,
            "failed_rows": n.cell,
            "expected": dq.show_limits(limits) if limits else "no rows",
            "limits": limits or {"at_most": 0},
            "message": "the query returns " ~ dq.show_count(n.cell, "row") ~ "; expected "
                ~ (dq.show_limits(limits) if limits else "none"),
        }) }}
    {% endif %}
    {% set number = dq.number(n.cell) %}
    {% set value = {"true": true, "false": false}.get(n.cell, number) %}
    {% if rule.expect == "ONE_ROW_TRUE" %}
        {% set passed = dq.compare(n.cell, 0) != 0 if number is not none
            else n.cell | trim | lower in ("true", "t", "yes", "y") %}
        {% set expected = "true" %}
    {% elif rule.expect == "SCALAR_EQ" %}
        {% set passed = n.cell == rule.parameters.expect_value %}
        {% set expected = "exactly '" ~ rule.parameters.expect_value ~ "'" %}
    {% elif n.cells > 1 %}
        {{ return({
            "message": "The query gives several rows, but its limits are for one number. Aggregate them, "
                ~ "or add LIMIT 1.",
        }) }}
    {% elif value is none and n.cell is not none %}
        {{ return({
            "message": "The query must give a number or a boolean in its first cell. Cast it, "
                ~ "or use SCALAR_EQ for text.",
        }) }}
    {% else %}
        {% set passed = dq.meets(value | int if value is boolean else n.cell, rule.parameters.must_be) %}
        {% set expected = dq.show_limits(rule.parameters.must_be) %}
    {% endif %}
    {% set shown = "null or no row" if n.cell is none else n.cell if value is not none or passed else "another text" %}
    {% set verdict = {
        "passed": passed,
        "value": n.cell if value is none and passed else value,
        "expected": expected,
        "limits": rule.parameters.must_be
            or ({"equal_to": dq.number(rule.parameters.expect_value)} if rule.expect == "SCALAR_EQ" else {}),
        "message": "the query gives " ~ shown ~ "; expected " ~ expected,
    } %}
    {% set message = "the query gives a number that " ~ ("passes" if passed else "fails") ~ "; expected " ~ expected %}
    {{ return(dq.with_cell(verdict, message) if rule.gives_a_cell and number is not none else verdict) }}
{% endmacro %}
