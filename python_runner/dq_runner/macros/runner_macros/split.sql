{#- `split_rows` for a request as `measure` takes it. Beside the two queries it gives `good_lines`, for the good
    rows' places in their file or frame, `totals`, a query for the number
    of input rows and hashes of them, the ids of the `row_rules`, the names of the input's, the good rows' and dq's own
    columns, and `marks`: see `marks_for_held_rows`. `run` is made by loads/queries.py. -#}
{% macro plan_split(request, run) %}
    {% set table, pipeline = dq.open_request(request), request.pipeline %}
    {% for name in dq.carried_columns(table) if run.file is none %}
        {{ return({"problems": [dq.taken_name_problem(table, name)]}) }}
    {% endfor %}
    {% set input = dq.reopened(table, carries=true, rule_ids=run.rule_ids) %}
    {% set is_quarantine = dq.is_quarantine(table) %}
    {% set had_provenance = is_quarantine and "_dq_load_id" in table.columns %}
    {% set run = dict(
        run,
        provenance=dict(
            {"_dq_load_id": "load", "_dq_source_file": "file"} if had_provenance or run.wants_provenance else {},
            **run.provenance
        ),
        has_origin="_dq_source_file" in table.columns if is_quarantine else run.file is not none,
        has_load_id=had_provenance or run.wants_provenance,
        file=none if is_quarantine else run.file,
    ) %}
    {% set input = dq.without_carried(input) if pipeline and dq.compares_whole_rows(pipeline.steps) else input %}
    {% set rules = dq.read_rules(request.rules + (pipeline.screens if pipeline else [])) %}
    {#- One key may have been bad in several loads. Of its repaired rows, the newest is released. -#}
    {% for rule in rules if "dq_carried_run" in input.columns and not (pipeline and pipeline.steps) %}
        {% do rule.update(fields=rule.fields + ["dq_carried_run"])
            if rule.type == "UNIQUE" and rule.fields | map("lower") | sort == run.key else none %}
    {% endfor %}
    {% set split = dq.split_rows(
        dq.open_pipeline(input, pipeline), rules, dict(pipeline, screens=[]) if pipeline else none, run,
    ) %}
    {% if split.problems %}
        {{ return(split) }}
    {% endif %}
    {% if is_quarantine and "dq_carried_run" not in split.good_rows.columns and not run.get("is_oldest") %}
        {{ return(dq.plan_split(request, dict(run, is_oldest=true, **dq.oldest_run(table)))) }}
    {% endif %}
    {% set good, values = split.good_rows, dq.good_values(split.good_rows, run) %}
    {% for name in good.columns
            if run.has_load_id and name | lower in ("_dq_load_id", "_dq_source_file")
                and not dq.earlier_provenance(good) %}
        {{ return({"problems": [dq.taken_name_problem(good, name)]}) }}
    {% endfor %}
    {% set marks, mark_values = dq.marks_for_held_rows(good, values, run) %}
    {% set items = [] %}
    {% for name, value in dict(values, **mark_values).items() %}
        {% do items.append(value ~ " as " ~ dq.identifier(name)) %}
    {% endfor %}
    {{ return({
        "problems": [],
        "good": "select " ~ items | join(", ") ~ " from " ~ good["from"] ~ dq.in_file_order(good),
        "good_lines": "select dq_carried_line from " ~ good["from"],
        "quarantine": split.quarantine,
        "totals": dq.input_totals(table, run),
        "marks": marks,
        "row_rules": split.row_rules,
        "input_columns": dq.data_columns(input) | map(attribute="name") | list,
        "good_columns": values | list,
        "carried_columns": dq.carried_columns(good),
        "added_columns": run.provenance | list + dq.quarantine_marks(good, [], [], run) | list,
    }) }}
{% endmacro %}

{#- Transformations that drop a quarantined row's own run leave it that of the oldest row, so that it undoes no later
    load. -#}
{% macro oldest_run(quarantine) %}
    {% set runs = dq.statement_rows(
        quarantine.prefix ~ "select " ~ quarantine.dialect.as_text % "_dq_run_id" ~ " from " ~ quarantine["from"]
        ~ " where _dq_run_id is not null order by _dq_quarantined_at" ~ dq.limit(1)
    ) %}
    {{ return({"run_id": runs[0][0]} if runs else {}) }}
{% endmacro %}

{#- Whether further columns could change which rows these transformations keep. -#}
{% macro compares_whole_rows(steps) %}
    {% set queries = steps | map(attribute="query") | select | join(" ") %}
    {{ return(modules.re.search("(?i)\\b(distinct|union|except|intersect|all|columns)\\b", queries) is not none) }}
{% endmacro %}

{% macro without_carried(subject) %}
    {% if subject.error or not dq.carried_columns(subject) %}
        {{ return(subject) }}
    {% endif %}
    {% set kept = subject.columns.values() | rejectattr("name", "in", dq.carried_columns(subject))
        | join(", ", attribute="sql") %}
    {{ return(dict(
        dq.derived(subject, "select " ~ kept ~ " from " ~ subject["from"], "The rows cannot be read"),
        uncast=subject.uncast,
    )) }}
{% endmacro %}

{#- The number of rows and three hashes of them, which ignore their order:
      content     of their values as they will be written, with the columns in the order of their names
      the last two   as versions 0.2 and 0.1 noted a load, the latter with the columns `once_floats` as floats
    They take in a quarantine's own columns, so that a release is never taken for the load that set the same rows
    aside. -#}
{% macro input_totals(subject, run) %}
    {% set sql, content, exact, rounded = subject.dialect, [], [], [] %}
    {% set columns = subject.columns.values()
        | rejectattr("name", "in", dq.carried_columns(subject) + ["dq_place"] * (subject.uncast | length > 0)) | list %}
    {% for column in columns | sort(attribute="name") %}
        {% set value = dq.as_written(subject, column, run.as_written.good) %}
        {% set value = dq.as_text(subject, column) if sql.hashes_texts else value %}
        {% do content.append(sql.binary_order % value if column.kind == "text" else value) %}
    {% endfor %}
    {% for column in subject.columns.values() if column.name not in dq.carried_columns(subject) %}
        {% set value = dq.as_text(subject, column) if sql.hashes_texts else column.sql %}
        {% do exact.append(value) %}
        {% do rounded.append(
            sql.as_double % (sql.as_text % column.sql)
            if column.name in run.once_floats and column.kind == "decimal" else value
        ) %}
    {% endfor %}
    {% set sums = [] %}
    {% for values in (content, exact, rounded) %}
        {% do sums.append("coalesce(sum(" ~ sql.row_hash % values | join(", ") ~ "), 0)" if values else "0") %}
    {% endfor %}
    {{ return("select count(*) as n" ~ dq.numbered(sums) ~ " from " ~ subject["from"]) }}
{% endmacro %}

{#- The good rows' columns as {name: SQL}. -#}
{% macro good_values(subject, run) %}
    {% set sql, values = subject.dialect, {} %}
    {% for column in dq.data_columns(subject)
            if run.declared is none or column.name | lower in run.declared or column.name in run.derived %}
        {% set value, mask = dq.as_written(subject, column, run.as_written.good), run.masks.get(column.name | lower) %}
        {% do values.update({column.name: dq.masked(subject, dict(column, sql=value), mask) if mask else value}) %}
    {% endfor %}
    {% set origin = {
        "load": dq.carried(subject, "load", sql.as_text % dq.literal(run.load_id)),
        "file": dq.carried(subject, "file", sql.as_text % dq.literal(run.file)),
        "run": sql.as_text % dq.literal(run.run_id),
        "time": sql.moment % dq.utc_text(run.at),
    } %}
    {% for name, what in run.provenance.items() %}
        {% do values.update({name: origin[what]}) %}
    {% endfor %}
    {{ return(values) }}
{% endmacro %}

{#- Only under the destination's lock is it known whether a row's key is taken, or whether a later load has overtaken
    it. So each good row brings along what it would have in the quarantine, in the columns that differ from its own.
    `run.holds` has the words for each such reason, by its id. Gives {id: {the quarantine's column: the one that it is
    taken from}}, and SQL for the latter. -#}
{% macro marks_for_held_rows(subject, values, run) %}
    {% set marks, names, mark_values = {}, {}, {} %}
    {% for id, words in run.holds.items() %}
        {% set reason = dq.literal(run.wording.format(id=id, problem=words, test=words, phase="post")) %}
        {% set own = dq.quarantine_marks(subject, [reason], [dq.literal("uniqueness")], run) %}
        {% for column in dq.data_columns(subject) %}
            {% do own.setdefault(column.name, dq.as_written(subject, column, run.as_written.quarantine)) %}
        {% endfor %}
        {% do marks.update({id: {}}) %}
        {% for name, value in own.items() if value != values.get(name) %}
            {% do marks[id].update({
                name: names.setdefault(value, dq.unused_name(subject, "dq_mark_" ~ names | length)),
            }) %}
            {% do mark_values.update({names[value]: value}) %}
        {% endfor %}
    {% endfor %}
    {{ return((marks, mark_values)) }}
{% endmacro %}
