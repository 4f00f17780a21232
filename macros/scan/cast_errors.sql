{#- The plugin keeps what it could not read in columns of its own. Gives them in the form of a subject's `uncast`:
    {column: (the field, its type)}, where a column about the whole row has no field, and dq_place no type either.
    Nor has a column dq_written:FIELD, which is the file's own text of a field that was read as a number or a date. -#}
{% macro file_cast_errors(subject) %}
    {% set found = {} %}
    {% for name in subject.columns if name.startswith("dq_misfit:") %}
        {% set column = subject.columns.get(name[10:]) %}
        {% set type = {"other": column.type, "timestamptz": "timestamp"}.get(column.kind, column.kind)
            if column else "row" %}
        {% do found.update({name: (column.name if column else none, type)}) %}
    {% endfor %}
    {% for name in subject.columns if name.startswith("dq_written:") %}
        {% do found.update({name: (none, none)}) %}
        {% do subject.columns.get(name[11:], {}).update(written=dq.identifier(name)) %}
    {% endfor %}
    {{ return(dict(found, dq_place=(none, none)) if found else {}) }}
{% endmacro %}

{#- The subject's columns without those that hold cast errors. -#}
{% macro own_columns(subject) %}
    {{ return(subject.columns.values() | rejectattr("name", "in", subject.uncast or {}) | list) }}
{% endmacro %}

{#- The id and the wording of each rule about a whole row, by the type of its mark. -#}
{% macro whole_row_rules() %}
    {{ return({
        "row": ("row_format", "malformed"),
        "earlier": ("row_repaired", "not yet repaired; fill in the fields that _dq_unread names"),
        "repeat": (
            "row_repeated", "still marked as " ~ dq.repeat_words() ~ "; once its key is new, empty its list of errors",
        ),
        "unjudged": (
            "row_unjudged",
            "set aside by a rule that this release does not run; run that rule too, or empty the list of errors",
        ),
    }) }}
{% endmacro %}

{#- A blocking rule for each way in which something was lost in reading or casting. -#}
{% macro cast_rules(subject) %}
    {% set rules = [] %}
    {% for name, (field, type) in (subject.uncast or {}).items() if type %}
        {% set id, wording = (field ~ "_type", "not a valid " ~ type) if field else dq.whole_row_rules()[type] %}
        {% set entry = {
            "id": id, "type": "ROW_CONDITION", "field": field, "dimension": "schema",
            "condition": dq.identifier(name) ~ " is null",
        } %}
        {% do rules.append(dict(dq.read_rules([entry])[0], wording=wording, cast_error=name)) %}
    {% endfor %}
    {{ return(rules) }}
{% endmacro %}

{#- A transformation may drop the columns that hold cast errors, so their rows are set aside ahead of it. Gives the
    other rows, whose `set_aside` is (the subject, its planned rules). -#}
{% macro without_cast_errors(subject) %}
    {% set rules = dq.cast_rules(subject) %}
    {% do dq.plan_stages(subject, rules) %}
    {{ return(dict(dq.good_rows(subject, rules), set_aside=(subject, rules))) }}
{% endmacro %}

{% macro judge_set_aside(subject, request) %}
    {% set results = [] %}
    {% for rows, rules in [subject.set_aside] | select %}
        {% do dq.scan(rows, rules) %}
        {% for rule in rules %}
            {% do rule.update(hidden=request.profile.exclude | list) %}
            {% do results.append(dq.with_rows(dq.judge(rows, rule), rule, request)) %}
        {% endfor %}
    {% endfor %}
    {{ return(results) }}
{% endmacro %}

{#- SQL for where in its file a cast error stands. What follows the colon in a row's fault is its values. -#}
{% macro cast_error_place(rule) %}
    {% if not (rule.cast_error or "").startswith("dq_misfit:") %}
        {{ return(none) }}
    {% endif %}
    {{ return(
        "dq_place" if rule.fields
        else dq.concatenated(["dq_place", "': '", "split_part(" ~ dq.identifier(rule.cast_error) ~ ", ':', 1)"])
    ) }}
{% endmacro %}

{#- A result with the first places of its cast errors and, if the request has `show_rows`, that many failing rows: their
    key and the rule's fields, as text. The key is the request's, or else the first column. -#}
{% macro with_rows(result, rule, request={}) %}
    {% if not result.failed_rows or not rule.failing %}
        {{ return(result) }}
    {% endif %}
    {% set subject, place = rule.subject, dq.cast_error_place(rule) %}
    {% set failing = " from (" ~ rule.failing ~ ") as dq_failing" %}
    {% if place %}
        {% set places = dq.attempt(subject, "select " ~ place ~ failing ~ dq.limit(5)).rows or [] %}
        {% do dq.extend_message(
            result,
            after=" (" ~ places | map(attribute=0) | join("; ") ~ ("; ..." if result.failed_rows > 5 else "") ~ ")",
        ) %}
    {% endif %}
    {% if not request.get("show_rows") %}
        {{ return(result) }}
    {% endif %}
    {% set check, shown, order = dq.blank_rule(), {}, [] %}
    {% set is_own = rule.shape == "row" %}
    {% set rows = subject if is_own else dq.open_subject("(" ~ rule.failing ~ ")", subject.name, subject.prefix) %}
    {% set key = [] %}
    {% for name in request.get("key") or [] %}
        {% do key.append(dq.find_field(rows, name, check)) %}
    {% endfor %}
    {% set key = key | select | list or dq.own_columns(rows)[:1] %}
    {#- A query may give a hidden column under any name. -#}
    {% set hidden = dq.hidden_columns(subject, rule) %}
    {% set is_all_hidden = hidden and not is_own and dq.mentions(rule.failing, hidden) %}
    {#- A field with many values is shown by the column that holds them. -#}
    {% set fields = [] %}
    {% for field in rule.columns if is_own %}
        {% do fields.append(subject.columns[field.column] if field.get("arrays") else field) %}
    {% endfor %}
    {% for column in key + fields if column.name not in shown %}
        {% set is_cast_error = rule.cast_error and column.name in rule.fields %}
        {% set is_hidden = is_all_hidden or dq.column_of(column) in hidden
            or hidden and not is_own and column.name not in subject.columns %}
        {% do shown.update({column.name: dq.literal(dq.hidden_mark()) if is_hidden
            else dq.identifier(rule.cast_error) if is_cast_error else dq.as_text(rows, column)}) %}
        {% do order.append(dq.as_key(rows, column)) %}
    {% endfor %}
    {% set items = [] %}
    {% for sql in shown.values() %}
        {% do items.append("substring(" ~ sql ~ ", 1, 200) as " ~ dq.unused_name(rows, "dq_shown_" ~ loop.index)) %}
    {% endfor %}
    {% set answer = dq.attempt(
        subject,
        "select " ~ items | join(", ") ~ failing
            ~ " order by " ~ order | join(", ") ~ dq.limit(request.show_rows | int),
    ) %}
    {% set listed = [] %}
    {% for row in answer.rows or [] %}
        {% do listed.append(dict(zip(shown, row))) %}
    {% endfor %}
    {% set trouble = answer.get("error") or (check.problems | join(" ") if is_own else none) %}
    {% do result.update(failing_rows=listed) %}
    {% do dq.extend_message(result, after=" (while showing its rows: " ~ trouble ~ ")") if trouble else none %}
    {{ return(result) }}
{% endmacro %}
