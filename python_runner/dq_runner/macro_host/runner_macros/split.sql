{#- `split_rows` for a request as `measure` takes it. Beside the two queries it gives `totals`, a query for the number of input
    rows and a hash of them, the ids of the `row_rules`, and the names of the input's, the good rows' and dq's own columns.
    `run` is made by split/queries.py. -#}
{% macro plan_split(request, run) %}
    {% set table, pipeline = dq.open_request(dict(request, reopen=false)), request.pipeline %}
    {% set input = dq.reopened(table, carries=true) %}
    {% set is_quarantine = "_dq_quarantined_at" in table.columns %}
    {% set had_provenance = is_quarantine and "_dq_load_id" in table.columns %}
    {% set run = dict(
        run,
        provenance=dict({"_dq_load_id": "load", "_dq_source_file": "file"} if had_provenance or run.wants_provenance else {}, **run.provenance),
        has_origin="_dq_source_file" in table.columns if is_quarantine else run.file is not none,
        has_load_id=had_provenance or run.wants_provenance,
        file=none if is_quarantine else run.file,
    ) %}
    {% set input = dq.without_carried(input) if pipeline and dq.compares_whole_rows(pipeline.steps) else input %}
    {% set rules = dq.read_rules(request.rules + (pipeline.screens if pipeline else [])) %}
    {% set split = dq.split_rows(dq.open_pipeline(input, pipeline), rules, dict(pipeline, screens=[]) if pipeline else none, run) %}
    {% if split.problems %}
        {{ return(split) }}
    {% endif %}
    {% set good, values = split.good_rows, dq.good_values(split.good_rows, run) %}
    {% set items = [] %}
    {% for name, value in dict(values, **(dq.marks_for_taken_keys(good, values, run) if run.taken_key else {})).items() %}
        {% do items.append(value ~ " as " ~ dq.identifier(name)) %}
    {% endfor %}
    {{ return({
        "problems": [],
        "good": "select " ~ items | join(", ") ~ " from " ~ good["from"] ~ dq.in_file_order(good),
        "quarantine": split.quarantine,
        "totals": dq.input_totals(table, run.once_floats),
        "row_rules": split.row_rules,
        "input_columns": dq.data_columns(input) | map(attribute="name") | list,
        "good_columns": values | list,
        "added_columns": run.provenance | list + dq.quarantine_marks(good, [], [], run) | list,
    }) }}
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
    {% set kept = subject.columns.values() | rejectattr("name", "in", dq.carried_columns(subject)) | join(", ", attribute="sql") %}
    {{ return(dict(dq.derived(subject, "select " ~ kept ~ " from " ~ subject["from"], "The rows cannot be read"), uncast=subject.uncast)) }}
{% endmacro %}

{#- The hash ignores the rows' order. It takes in a quarantine's own columns, so that a release is never taken for the load that
    set the same rows aside. A second hash has the columns `once_floats` as floats. -#}
{% macro input_totals(subject, once_floats) %}
    {% set sql, exact, rounded = subject.dialect, [], [] %}
    {% for column in subject.columns.values() if column.name not in dq.carried_columns(subject) %}
        {% set value = dq.as_text(subject, column) if sql.hashes_texts else column.sql %}
        {% do exact.append(value) %}
        {% do rounded.append(sql.as_double % (sql.as_text % column.sql) if column.name in once_floats and column.kind == "decimal" else value) %}
    {% endfor %}
    {{ return("select count(*) as n, coalesce(sum(" ~ sql.row_hash % exact | join(", ") ~ "), 0) as digest, coalesce(sum("
        ~ sql.row_hash % rounded | join(", ") ~ "), 0) as other_digest from " ~ subject["from"]) }}
{% endmacro %}

{#- The good rows' columns as {name: SQL}. -#}
{% macro good_values(subject, run) %}
    {% set sql, values = subject.dialect, {} %}
    {% for column in dq.data_columns(subject) if run.declared is none or column.name | lower in run.declared or column.name in run.derived %}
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

{#- Whether a key is taken is known only under the destination's lock. So each good row brings along what it would have in
    the quarantine, in the columns that differ from its own. -#}
{% macro marks_for_taken_keys(subject, values, run) %}
    {% set words = "its key (" ~ run.taken_key.fields | join(", ") ~ ") is already in " ~ run.taken_key.place %}
    {% set reason = dq.literal(run.wording.format(id="key_is_new", problem=words, test=words, phase="post")) %}
    {% set own, marks = dq.quarantine_marks(subject, [reason], [dq.literal("uniqueness")], run), {} %}
    {% for column in dq.data_columns(subject) %}
        {% do own.setdefault(column.name, dq.as_written(subject, column, run.as_written.quarantine)) %}
    {% endfor %}
    {% for name, value in own.items() if value != values.get(name) %}
        {% do marks.update({run.taken_key.mark ~ name: value}) %}
    {% endfor %}
    {{ return(marks) }}
{% endmacro %}
