{#- Whether the rows behind a watermark are still those that were judged. Each row has a weight, which changes when the
    row does, and a checksum is the sum of the weights. A watermark's state is the digests of three checksums:

        1. of the rows up to the watermark, with those that have its value
        2. of the rows before it
        3. of the rows before the start of the look-back

    The checksums are taken before the rules read anything. A row that arrives behind the watermark in between is then
    missing from the state, and so the next run reads the whole table. -#}

{#- Reads the table once, for two watermarks as `watermark_bounds` gives them. Gives {old, new, rows_at_mark, is_proof},
    where the first two are states, or none if the engine cannot. `is_proof` is false if the rows were only counted, or
    if the login is shown only some of them. Rows that are not `needed` weigh nothing. -#}
{% macro read_checksums(subject, field, rules, old, new, needed) %}
    {% set rows = subject["from"] ~ dq.where_any([needed]) %}
    {% set weights = [dq.weights_by_version(subject, needed), dq.weights_by_value(subject, field, rules, rows)]
        | select | list or [{"weight": "1", "from": rows, "layout": ""}] %}
    {% for way in weights %}
        {% set answer = dq.attempt(subject, dq.checksums_query(subject, field, way, old, new)) %}
        {% if answer.rows %}
            {% set row, digests = answer.rows[0], [] %}
            {% for checksum in row[2:] %}
                {% do digests.append(local_md5(way.layout ~ " " ~ checksum)[:12]) %}
            {% endfor %}
            {% do subject.numbers.update({"count(*)": row[0]})
                if not (subject.numbers or answer.hides_rows or needed) else none %}
            {{ return({
                "old": digests[:3], "new": digests[3:], "rows_at_mark": row[1],
                "is_proof": way.weight != "1" and not answer.hides_rows,
            }) }}
        {% endif %}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}

{#- Most rows lie far behind both watermarks. They are summed apart, so that each is weighed only once. -#}
{% macro checksums_query(subject, field, way, old, new) %}
    {% set sql, is_far = subject.dialect, "dq_value < " ~ old.start ~ " and dq_value < " ~ new.start %}
    {% set sum = "coalesce(sum(case when %s then dq_weight end), 0)" %}
    {% set items = [sql.count_if % ("dq_value = " ~ new.mark)] %}
    {% for bounds in (old, new) %}
        {% for limit in (" <= " ~ bounds.mark, " < " ~ bounds.mark, " < " ~ bounds.start) %}
            {% set is_near = "not (" ~ is_far ~ ") and dq_value" ~ limit %}
            {% do items.append(sql.as_text % (sum % is_far ~ " + " ~ sum % is_near)) %}
        {% endfor %}
    {% endfor %}
    {{ return(
        "select count(*) as n" ~ dq.numbered(items) ~ "\nfrom (select " ~ field.sql ~ " as dq_value, " ~ way.weight
        ~ " as dq_weight from " ~ way["from"] ~ ") as dq_weights"
    ) }}
{% endmacro %}

{#- A way to weigh rows is {weight, from, layout}. `layout` describes the columns, whose change may touch no row.

    This way goes by the engine's record of which write made each row, and reads no value. It is none unless the engine
    keeps such a record for this table. -#}
{% macro weights_by_version(subject, needed) %}
    {% set sql, table = subject.dialect, subject.table or subject %}
    {% if not sql.row_version or table.source != dq.table_name(table) %}
        {{ return(none) }}
    {% endif %}
    {% set found = dq.attempt(table, dq.fill(sql.versioned_layout, {"name": dq.literal(table.source)})).rows %}
    {{ return({
        "weight": sql.row_version,
        "from": table["from"] ~ dq.where_any([[subject.table_filter, needed] | select | join(" and ") or none]),
        "layout": found[0][0],
    } if found else none) }}
{% endmacro %}

{#- This way hashes the values that the rules read. The leading 1 keeps a row of zeros from weighing nothing. -#}
{% macro weights_by_value(subject, field, rules, rows) %}
    {% if not subject.dialect.row_hash %}
        {{ return(none) }}
    {% endif %}
    {% set columns, types = [field] + dq.columns_read(subject, dq.rules_that_add_up(rules)), [] %}
    {% for column in columns %}
        {% do types.append(column.get("full_type") or column.type) %}
    {% endfor %}
    {{ return({"weight": dq.hash_of(subject, columns, ["1"]), "from": rows, "layout": types | join(" ")}) }}
{% endmacro %}

{#- The columns that these rules may read: those that they name, or all if a condition takes the row as a whole. -#}
{% macro columns_read(subject, rules) %}
    {% set names, conditions, columns = [], [], [] %}
    {% for rule in rules %}
        {% do names.extend(rule.fields | list + (rule.parameters.get("group_by") or []) | list) %}
        {% do names.extend([rule.parameters.get("where_present")] | select) %}
        {% for key in ("predicate", "only") if rule.parameters.get(key) %}
            {% do names.extend(dq.fields_of_predicate(rule.parameters[key])) %}
        {% endfor %}
        {% do conditions.extend([rule.where, rule.parameters.get("condition")] | select) %}
    {% endfor %}
    {% set written = (names + conditions) | join(" ") %}
    {% set whole_row = "(?i)[.(,]\\s*\\*|#\\d|\\b" ~ modules.re.escape(subject.name) ~ "\\b(?![\"`]?\\.)" %}
    {% set reads_all = modules.re.search(whole_row, conditions | join(" ")) %}
    {% for column in subject.columns.values()
            if reads_all or dq.mentions(written, [column.name | trim, column.sql[1:-1]]) %}
        {% do columns.append(column) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}
