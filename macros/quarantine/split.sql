{#- Gives {good, quarantine}, two queries that part the subject's rows between them, or {problems}. `good_rows` are the
    good ones as a subject.
    A row is quarantined by the blocking row rules of stages 0 and 1; those of stage 2 speak of the whole table.
    `run` is {run_id, at} and, from the runner, what its macro `plan_split` lists. -#}
{% macro split_rows(subject, rules, pipeline, run) %}
    {% if subject.error %}
        {{ return({"problems": [subject.error]}) }}
    {% endif %}
    {#- A rule of stage 1 has the post steps run, whether or not another follows them. -#}
    {% set last = dq.read_rules(
        [{"type": "NOT_NULL", "stage": 1, "skip": "it marks the end"}] if pipeline and pipeline.steps else []
    ) %}
    {% set rules = rules | selectattr("stage", "lt", 2) | list + dq.cast_rules(subject) + last %}
    {% set problems, parts = [], [subject.set_aside] if subject.set_aside else [] %}
    {% for rows, own in dq.plan_stages(subject, rules, pipeline or {"screens": [], "steps": []}) %}
        {% set screens = own | selectattr("severity", "eq", "BLOCKING") | rejectattr("skip")
            | selectattr("shape", "eq", "row") | list %}
        {% do parts.append((rows, screens)) %}
        {% do problems.append(rows.error) if rows.error else none %}
        {% for rule in own if not rows.error and not rule.skip %}
            {% do problems.extend(dq.why_unusable(rows, rule, rule in screens)) %}
        {% endfor %}
    {% endfor %}
    {% set good = dq.good_rows(*parts[-1]) if not problems else none %}
    {% if problems or good.error %}
        {{ return({"problems": problems | unique | list or [good.error]}) }}
    {% endif %}
    {% set columns = dq.quarantine_columns(subject, parts) %}
    {% set marks = dq.quarantine_marks(subject, [], [], run) | list %}
    {% for column in columns.values()
            if column.name | lower in marks and column.name not in dq.earlier_provenance(subject) %}
        {{ return({"problems": [dq.taken_name_problem(subject, column.name)]}) }}
    {% endfor %}
    {% set selects, filled = [], parts | selectattr(1) | list or parts[:1] %}
    {% for rows, screens in filled %}
        {% do selects.append(
            dq.quarantine_part(rows, screens, columns, run) ~ (dq.in_file_order(rows) if loop.length == 1 else "")
        ) %}
    {% endfor %}
    {{ return({
        "problems": [],
        "good": "select * from " ~ good["from"],
        "good_rows": good,
        "row_rules": (rules + (subject.set_aside[1] if subject.set_aside else [])) | selectattr("shape", "eq", "row")
            | map(attribute="id") | list,
        "quarantine": selects | join("\nunion all\n"),
    }) }}
{% endmacro %}

{#- The columns that an earlier split gave its good rows, which a later one gives anew. -#}
{% macro earlier_provenance(subject) %}
    {% set names = ["_dq_load_id", "_dq_source_file"] %}
    {{ return([] if names | reject("in", subject.columns) | list else names) }}
{% endmacro %}

{% macro taken_name_problem(subject, name) %}
    {{ return(
        subject.name ~ " has a column " ~ name
        ~ ", and dq writes one of that name itself, so its values would be lost. Rename it."
    ) }}
{% endmacro %}

{#- A condition that raises an error on some row says nothing about that row, so the rows cannot be split by it. -#}
{% macro why_unusable(subject, rule, is_screen) %}
    {% if not rule.problems and not (is_screen and rule.faults) %}
        {{ return([]) }}
    {% endif %}
    {% do dq.scan(subject, [rule]) %}
    {% do dq.read_queries(subject, rule) %}
    {% set result = dq.judge(subject, rule) %}
    {{ return(["[" ~ rule.id ~ "] " ~ result.message] if result.status == "error" else []) }}
{% endmacro %}

{#- The columns of the quarantine, as {lower-case name: column}: the subject's own, and those of any part that has
    lost one of them to a transformation. One whose type differs between parts has no `type`, and becomes text. -#}
{% macro quarantine_columns(subject, parts) %}
    {% set columns = {} %}
    {% set first = dq.data_columns(subject) | map(attribute="name") | map("lower") | list %}
    {% for rows, screens in [(subject, true)] + parts if screens %}
        {% set is_whole = not first | reject("in", rows.columns | map("lower") | list) | list %}
        {% for column in dq.data_columns(rows) if column.name | lower in first or not is_whole %}
            {% set known = columns.setdefault(column.name | lower, dict(column)) %}
            {% do known.update(type=none) if known.type != column.type else none %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{% macro quarantine_part(subject, rules, columns, run) %}
    {% set sql, own, values = subject.dialect, {}, {} %}
    {% for column in dq.own_columns(subject) %}
        {% do own.update({
            column.name | lower: dq.as_written(subject, column, run.get("as_written", {}).get("quarantine", {})),
        }) %}
    {% endfor %}
    {% for name, column in columns.items() %}
        {% set value = own[name] if name in own else "cast(null as " ~ column.type ~ ")" if column.type else "null" %}
        {% do values.update({column.name: value if column.type else sql.as_text % value}) %}
    {% endfor %}
    {% set flags, tests = dq.failure_flags(subject, rules) %}
    {% set reasons, categories = [], [] %}
    {% for rule in rules %}
        {% set category = "schema" if rule.cast_error else run.get("categories", {}).get(rule.id) or "unclassified" %}
        {% do reasons.append("case when " ~ tests[loop.index0] ~ " then " ~ dq.reason(subject, rule, run) ~ " end") %}
        {% do categories.append("case when " ~ tests[loop.index0] ~ " then " ~ dq.literal(category) ~ " end") %}
    {% endfor %}
    {% set marks, items = dq.quarantine_marks(subject, reasons, categories, run), [] %}
    {% for name, value in values.items() if name not in marks %}
        {% do items.append(value ~ " as " ~ dq.identifier(name)) %}
    {% endfor %}
    {% for name, value in marks.items() %}
        {% do items.append(value ~ " as " ~ name) %}
    {% endfor %}
    {{ return(
        "select " ~ items | join(", ") ~ "\nfrom (select " ~ (["*"] + flags) | join(",\n  ")
        ~ "\n  from " ~ subject["from"] ~ ") as dq_rows\nwhere " ~ (tests or ["false"]) | join(" or ")
    ) }}
{% endmacro %}

{#- Gives the select items that say which rules a row fails, and for each rule the test that reads its answer there.
    A query may have only so many columns, so on a very wide table several rules share one text of 0s and 1s. -#}
{% macro failure_flags(subject, rules) %}
    {% set room = [1650 - subject.columns | length, 1] | max %}
    {% set flags, tests = [], [] %}
    {% for group in rules | batch((rules | length + room - 1) // room or 1) %}
        {% set flag, digits = dq.unused_name(subject, "dq_fails_" ~ loop.index), [] %}
        {% for rule in group %}
            {% do digits.append("case when coalesce((" ~ rule.fails ~ "), true) then '1' else '0' end") %}
            {% do tests.append(flag if loop.length == 1 else "substring(" ~ flag ~ ", " ~ loop.index ~ ", 1) = '1'") %}
        {% endfor %}
        {% do flags.append(
            ("coalesce((" ~ group[0].fails ~ "), true)" if group | length == 1 else dq.concatenated(digits))
            ~ " as " ~ flag
        ) %}
    {% endfor %}
    {{ return((flags, tests)) }}
{% endmacro %}

{#- The columns that a quarantine adds to a row, as {name: SQL}. One that was there before keeps its first run and
    time. -#}
{% macro quarantine_marks(subject, reasons, categories, run) %}
    {% set sql, marks = subject.dialect, {} %}
    {% set lists = (
        (run.get("errors_column", "_dq_errors"), reasons), (run.get("categories_column"), categories),
    ) %}
    {% for name, listed in lists if name %}
        {% do marks.update({name: sql.text_list % (listed or [dq.literal(none)]) | join(", ")}) %}
    {% endfor %}
    {#- A row that could not be judged again keeps its reasons, by which the next release knows which rules it
        needs. -#}
    {% for name, (field, why) in subject.uncast.items() if why == "unjudged" and run.get("errors_column") %}
        {% do marks.update({
            run.errors_column: "case when " ~ name ~ " is null then " ~ marks[run.errors_column] ~ " else "
                ~ sql.json_as_text_list % name ~ " end",
        }) %}
    {% endfor %}
    {% for name, value in run.get("constants", {}).items() %}
        {% do marks.update({name: sql.as_text % dq.literal(value) if value is string else value | lower}) %}
    {% endfor %}
    {% do marks.update(
        _dq_unread=dq.unread_values(subject),
        _dq_run_id=dq.carried(subject, "run", sql.as_text % dq.literal(run.run_id)),
        _dq_quarantined_at=dq.carried(subject, "time", sql.moment % dq.utc_text(run.at)),
    ) %}
    {% if run.get("has_origin") %}
        {% do marks.update(
            _dq_source_file=dq.carried(subject, "file", sql.as_text % dq.literal(run.file)),
            _dq_source_line=dq.carried(subject, "line", sql.as_integer % "null"),
        ) %}
    {% endif %}
    {% if run.get("has_load_id") %}
        {% do marks.update(_dq_load_id=dq.carried(subject, "load", sql.as_text % dq.literal(run.load_id))) %}
    {% endif %}
    {{ return(marks) }}
{% endmacro %}

{#- SQL for the words that a row gets for breaking a rule. -#}
{% macro reason(subject, rule, run) %}
    {% set words = "null or " ~ rule.broken if rule.nulls == "fail" and rule.passes else rule.broken %}
    {% set place = dq.cast_error_place(rule) %}
    {% set tail = " || ' (' || " ~ place ~ " || ')'" if place else "" %}
    {% set terms = {
        "id": rule.id,
        "problem": words,
        "phase": "post" if rule.stage else "pre",
        "test": rule.parameters.condition.split() | join(" ")
            if rule.parameters.get("condition") and not rule.cast_error else words,
    } %}
    {% set wording, no_array = run.get("wording", "{id}: {problem}"), dq.lacks_array(subject, rule.arrays) %}
    {% set text = dq.literal(wording.format(**terms)) ~ tail %}
    {% if no_array %}
        {% set words = dq.no_array_words(rule.arrays) %}
        {% set other = dq.literal(wording.format(**dict(terms, problem=words, test=words))) %}
        {{ return("case when " ~ no_array ~ " then " ~ other ~ " else " ~ text ~ " end") }}
    {% endif %}
    {{ return(text) }}
{% endmacro %}
