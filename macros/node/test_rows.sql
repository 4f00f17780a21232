{#- Which rows a test that is not dq's has judged, and how many of them fail. dbt tells neither. -#}

{#- Gives {hides_rows, rows, least_rows, state} for a test that has a verdict.
      hides_rows   whether row-level security kept rows from it
      rows         for a finding, the number of failing rows, if that can be told. Each of dbt's failures is
                   `least_rows` of them or more
      state        otherwise, and only if it `needs_state`, a digest of the test's SQL and of the tables that it reads
    `outcome` is {status, failures, sql}, and may have `hides_rows` and `rows` if a scan has told those already. Its
    `sql` is none if dbt has not told it. -#}
{% macro inspect_test(node, outcome, project, needs_state) %}
    {% set found = {"hides_rows": outcome.get("hides_rows"), "rows": none, "least_rows": 1, "state": none} %}
    {% if node.resource_type != "test" or outcome.status not in ("pass", "warn", "fail") or dq.is_rule(node) %}
        {{ return(dict(found, hides_rows=found.hides_rows or false)) }}
    {% endif %}
    {% if found.hides_rows is none %}
        {% do found.update(hides_rows=dq.hides_rows_from(node, outcome.sql, project)) %}
    {% endif %}
    {% if outcome.status != "pass" %}
        {% set shape = dq.test_shape(outcome.sql) if outcome.sql else none %}
        {% do found.update(
            rows=dq.count_failing_rows(node.config, outcome, shape), least_rows=shape.get("least_rows", 1),
        ) if shape else none %}
        {% do found.update(state=dq.state_of_tables(dq.tables_read_by(node, project, outcome.sql), outcome.sql or ""))
            if needs_state and found.rows is none else none %}
    {% endif %}
    {{ return(found) }}
{% endmacro %}

{#- dbt 2 tells a hook no test's SQL. This writes it again for those of dbt's own tests that need no Jinja; it is none
    for any other. -#}
{% macro standard_test_sql(node, tested) %}
    {% set metadata, where = node.get("test_metadata") or {}, node.config.get("where") %}
    {% set arguments = dict(metadata.get("kwargs") or {}) %}
    {% do arguments.pop("model", none) %}
    {% set is_stock = modules.re.sub("macro[.](dbt|dq)[.]\\w+", "", node.depends_on.macros | join(" ")) | trim == "" %}
    {% if metadata.get("name") not in ("not_null", "unique", "accepted_values") or metadata.get("namespace")
            or not (is_stock and tested.get("relation_name")) or modules.re.search("[{(]", arguments.values() | join) %}
        {{ return(none) }}
    {% endif %}
    {% set rows = "(select * from " ~ tested.relation_name ~ " where " ~ where ~ ") dbt_subquery" if where
        else tested.relation_name %}
    {{ return(dbt["test_" ~ metadata.name](rows, **arguments) | trim) }}
{% endmacro %}

{#- The state of a test's tables costs a scan of each, and only an acknowledgement has a use for it. -#}
{% macro needs_state(past) %}
    {{ return(true if past.get("is_kept") or past.get("acks") else false) }}
{% endmacro %}

{#- No row is read: the engine knows when it plans a query whether a policy applies. If it refuses the test's SQL here,
    as it does one that calls a temporary function, it is asked of the test's tables. -#}
{% macro hides_rows_from(node, sql, project) %}
    {% set uses_policies = dq.dialect().uses_row_security %}
    {% if not (uses_policies and dq.remembered_rows(uses_policies)[0][0]) %}
        {{ return(false) }}
    {% endif %}
    {% set answer = dq.attempt({"prefix": ""}, "select 1 as n from (\n" ~ sql ~ "\n) as dq_test" ~ dq.limit(0))
        if sql else {"error": "its SQL is not known", "hides_rows": false} %}
    {% for table in dq.tables_read_by(node, project, sql) if "error" in answer %}
        {% if dq.attempt({"prefix": ""}, "select 1 as n from " ~ table ~ dq.limit(0)).hides_rows %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(answer.hides_rows) }}
{% endmacro %}

{#- None if the query fails, or if it finds fewer rows than dbt has just counted. -#}
{% macro count_failing_rows(config, outcome, shape) %}
    {% set failures, is_counted = outcome.failures or 0, dq.counts_results(config) %}
    {% if outcome.get("rows") is not none %}
        {{ return(outcome.rows) }}
    {% elif shape.unit == "row" and is_counted and failures != config.get("limit") %}
        {{ return(failures) }}
    {% endif %}
    {% set row = dq.row_about_test(
        "select " ~ ("count(*)" if shape.unit == "row" else "coalesce(sum(dq_rows), 0)") ~ " as n from (\n"
        ~ shape.get("sql", outcome.sql) ~ "\n) as dq_test"
    ) %}
    {% set rows = row[0] | int if row else none %}
    {{ return(none if rows is none or (is_counted and rows < failures) else rows) }}
{% endmacro %}

{#- Whether dbt's failures are the number of rows that the test gives. -#}
{% macro counts_results(config) %}
    {{ return(config.get("fail_calc", "count(*)").split() | join | lower == "count(*)") }}
{% endmacro %}

{#- None if the engine has no hash of a row, or if one of the tables cannot be read. -#}
{% macro state_of_tables(tables, sql) %}
    {% set dialect, known = dq.dialect(), dq.memory().setdefault("checksums", {}) %}
    {% set checksums = [] %}
    {% for name in tables if dialect.row_hash %}
        {% if name not in known %}
            {% do known.update({name: dq.table_checksum(dq.open_relation(name, "dq_table"))}) %}
        {% endif %}
        {% do checksums.append(known[name]) %}
    {% endfor %}
    {{ return(local_md5(checksums | join(" ") ~ sql.split() | join) if checksums and none not in checksums else none) }}
{% endmacro %}

{% macro table_checksum(table) %}
    {% if table.error or not table.columns %}
        {{ return(none) }}
    {% endif %}
    {% set total = "sum(" ~ dq.hash_of(table, table.columns.values() | list) ~ ")" %}
    {% set row = dq.row_about_test(
        "select count(*) as n, " ~ table.dialect.as_text % total ~ " as checksum from " ~ table["from"]
    ) %}
    {{ return(row | join(" ") if row else none) }}
{% endmacro %}

{#- The one row of a query, or none if it fails. Where dbt cannot survive a time limit there is none, as there was none
    on the test itself: it would end the hook, and the run would not be stored. -#}
{% macro row_about_test(query) %}
    {% set survives = dq_try is defined or dq.dialect().catches_errors %}
    {% set answer = dq.attempt({"prefix": ""}, query) if survives else dq.fetch(query, none) %}
    {{ return(answer.rows[0] if answer.get("rows") else none) }}
{% endmacro %}

{#- The ways in which an acknowledgement may know a finding of such a test, each as {finding_keys, excess}. The first is
    the one that is stored. There is none if dq knows neither its rows nor the state of its tables.

    dq 0.2 stored dbt's count as the excess. Each of those failures was `least_rows` rows or more, so the second way is
    the largest finding that is sure to be no worse than such a one. -#}
{% macro finding_measures(node, failures, inspection) %}
    {% set described = [node.unique_id, node.get("raw_code"), node.config.get("where")] | select | join("|") %}
    {% set key, rows, least = local_md5(described)[:10], inspection.rows, inspection.least_rows %}
    {% if node.resource_type != "test" %}
        {{ return([{"finding_keys": key, "excess": failures}]) }}
    {% elif rows is none %}
        {{ return(
            [{"finding_keys": local_md5(described ~ inspection.state)[:10], "excess": failures}] if inspection.state
            else []
        ) }}
    {% elif not dq.counts_results(node.config) %}
        {% set calculated = "|" ~ node.config.fail_calc ~ ("" if failures == rows else " " ~ failures) %}
        {{ return([{"finding_keys": local_md5(described ~ calculated)[:10], "excess": rows}]) }}
    {% endif %}
    {{ return([
        {"finding_keys": key if least == 1 else local_md5(described ~ "|rows")[:10], "excess": rows},
        {"finding_keys": key, "excess": (rows + least - 1) // least},
    ]) }}
{% endmacro %}
