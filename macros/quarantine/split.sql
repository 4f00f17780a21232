{#- The runner's way in: `split_rows` for a request as `measure` takes it, with `totals`, a query for the number of
    input rows and a hash of them that ignores their order. The hash takes in a quarantine's own columns, so that a
    release is never taken for the load that set the same rows aside, or for an earlier release. -#}
{% macro plan_split(request, run) %}
    {% set input = dq.open_request(request) %}
    {% set pipeline = request.pipeline %}
    {% set rules = dq.read_rules(request.rules + (pipeline.screens if pipeline else [])) %}
    {% set split = dq.split_rows(dq.open_pipeline(input, pipeline), rules, dict(pipeline, screens=[]) if pipeline else none, run) %}
    {% if not split.problems %}
        {% set input = dq.open_request(dict(request, reopen=false)) %}
        {% set hash = input.dialect.row_hash % input.columns.values() | join(", ", attribute="sql") %}
        {% do split.update(totals="select count(*) as n, coalesce(sum(" ~ hash ~ "), 0) as digest from " ~ input["from"]) %}
    {% endif %}
    {{ return(split) }}
{% endmacro %}

{#- Gives {good, quarantine}, two queries that part the subject's rows between them, or {problems}.
    A row is quarantined by the blocking row rules of stages 0 and 1; those of stage 2 speak of the whole table.
    `run` is {run_id, at} and, from the runner, the rules' `categories` and the fields of its `Quarantine`. -#}
{% macro split_rows(subject, rules, pipeline, run) %}
    {% if subject.error %}
        {{ return({"problems": [subject.error]}) }}
    {% endif %}
    {#- A rule of stage 1 has the post steps run, whether or not another follows them. -#}
    {% set last = dq.read_rules([{"type": "NOT_NULL", "stage": 1, "skip": "it marks the end"}] if pipeline and pipeline.steps else []) %}
    {% set rules = rules | selectattr("stage", "lt", 2) | list + dq.cast_rules(subject) + last %}
    {% set problems, parts = [], [subject.set_aside] if subject.set_aside else [] %}
    {% for rows, own in dq.plan_stages(subject, rules, pipeline or {"screens": [], "steps": []}) %}
        {% set screens = own | selectattr("severity", "eq", "BLOCKING") | rejectattr("skip") | selectattr("shape", "eq", "row") | list %}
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
    {% set selects = [] %}
    {% for rows, screens in parts | selectattr(1) | list or parts[:1] %}
        {% do selects.append(dq.quarantine_part(rows, screens, columns, run)) %}
    {% endfor %}
    {{ return({"problems": [], "good": "select * from " ~ good["from"], "quarantine": selects | join("\nunion all\n")}) }}
{% endmacro %}

{#- A condition that raises an error on some row says nothing about that row, so the rows cannot be split by it. -#}
{% macro why_unusable(subject, rule, is_screen) %}
    {% if not rule.problems and not (is_screen and rule.faults) %}
        {{ return([]) }}
    {% endif %}
    {% do dq.scan(subject, [rule]) %}
    {% for query in rule.queries.values() if not rule.problems %}
        {% do dq.read_query(subject, query) %}
    {% endfor %}
    {% set result = dq.judge(subject, rule) %}
    {{ return(["[" ~ rule.id ~ "] " ~ result.message] if result.status == "error" else []) }}
{% endmacro %}

{#- The columns of the quarantine, as {lower-case name: column}: the subject's own, and those of any part that has
    lost one of them to a transformation. One whose type differs between parts has no `type`, and becomes text. -#}
{% macro quarantine_columns(subject, parts) %}
    {% set columns = {} %}
    {% set first = dq.own_columns(subject) | map(attribute="name") | map("lower") | list %}
    {% for rows, screens in [(subject, true)] + parts if screens %}
        {% set is_whole = not first | reject("in", rows.columns | map("lower") | list) | list %}
        {% for column in dq.own_columns(rows) if column.name | lower in first or not is_whole %}
            {% set known = columns.setdefault(column.name | lower, dict(column)) %}
            {% do known.update(type=none) if known.type != column.type else none %}
        {% endfor %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{% macro quarantine_part(subject, rules, columns, run) %}
    {% set sql, own, items = subject.dialect, {}, [] %}
    {% for column in dq.own_columns(subject) %}
        {% do own.update({column.name | lower: column}) %}
    {% endfor %}
    {% for name, column in columns.items() %}
        {% set value = own[name].sql if name in own else "cast(null as " ~ column.type ~ ")" if column.type else "null" %}
        {% do items.append((value if column.type else sql.as_text % value) ~ " as " ~ column.sql) %}
    {% endfor %}
    {% set marks, flags, reasons, categories = ["*"], [], [], [] %}
    {% for rule in rules %}
        {% set flag = dq.unused_name(subject, "dq_fails_" ~ loop.index) %}
        {% set category = "schema" if rule.misfit else run.get("categories", {}).get(rule.id) or "unclassified" %}
        {% do marks.append("coalesce((" ~ rule.fails ~ "), true) as " ~ flag) %}
        {% do flags.append(flag) %}
        {% do reasons.append("case when " ~ flag ~ " then " ~ dq.reason(subject, rule, run) ~ " end") %}
        {% do categories.append("case when " ~ flag ~ " then " ~ dq.literal(category) ~ " end") %}
    {% endfor %}
    {% set none_listed = [dq.literal(none)] %}
    {% for name, listed in ((run.get("errors_column", "_dq_errors"), reasons), (run.get("categories_column"), categories)) if name %}
        {% do items.append(sql.text_list % (listed or none_listed) | join(", ") ~ " as " ~ name) %}
    {% endfor %}
    {% for name, value in run.get("constants", {}).items() %}
        {% do items.append((sql.as_text % dq.literal(value) if value is string else value | lower) ~ " as " ~ name) %}
    {% endfor %}
    {% do items.append(dq.unread_values(subject) ~ " as _dq_unread") %}
    {% do items.append(sql.as_text % dq.literal(run.run_id) ~ " as _dq_run_id") %}
    {% do items.append(sql.moment % dq.utc_text(run.at) ~ " as _dq_quarantined_at") %}
    {{ return("select " ~ items | join(", ") ~ "\nfrom (select " ~ marks | join(",\n  ") ~ "\n  from " ~ subject["from"]
        ~ ") as dq_rows\nwhere " ~ (flags or ["false"]) | join(" or ")) }}
{% endmacro %}

{#- SQL for the words that a row gets for breaking a rule. -#}
{% macro reason(subject, rule, run) %}
    {% set words = "null or " ~ rule.broken if rule.nulls == "fail" and rule.passes else rule.broken %}
    {% set place = dq.misfit_place(subject, rule) %}
    {% set tail = " || ' (' || " ~ place ~ " || ')'" if place else "" %}
    {% set terms = {
        "id": rule.id, "problem": words, "phase": "post" if rule.stage else "pre",
        "test": rule.parameters.condition.split() | join(" ") if rule.parameters.get("condition") and not rule.misfit else words,
    } %}
    {{ return(dq.literal(run.get("wording", "{id}: {problem}").format(**terms)) ~ tail) }}
{% endmacro %}
