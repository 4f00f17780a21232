{#- A planned rule's result, from the numbers measured on its subject. A number that is missing is an error. A rule that
    has several findings gives the others in `further`.
    `past` is what history knows of the subject: see `read_past`. -#}
{% macro judge(subject, rule, past={}) %}
    {% set result = {
        "rule_id": rule.id, "type": rule.type, "field": rule.field, "severity": rule.severity,
        "dimension": rule.dimension, "status": "error", "evaluated_rows": none, "failed_rows": none, "value": none,
        "message": rule.problems | unique | join(" "), "failed_rows_sql": none, "null_rows": none, "expected": none,
        "name": rule.name, "description": rule.description,
    } %}
    {% if rule.skip %}
        {{ return(dict(result, status="skip", message=rule.skip)) }}
    {% elif rule.problems %}
        {{ return(result) }}
    {% endif %}

    {% set n, statements = {}, rule.numbers.values() | list + rule.queries.values() | list %}
    {% for sql in statements if sql in subject.errors or sql not in subject.numbers %}
        {% set start, detail = (rule.on_error or "The rule could not be evaluated") ~ ": ", subject.details.get(sql) %}
        {% do result.update(
            message=start ~ subject.errors[sql] ~ "." if sql in subject.errors else "The rule was not evaluated."
        ) %}
        {{ return(dq.concealed(dict(result, detail=start ~ detail ~ "."), subject, rule) if detail else result) }}
    {% endfor %}
    {% for name, sql in rule.numbers.items() %}
        {% do n.update({name: subject.numbers[sql]}) %}
    {% endfor %}
    {% for names, sql in rule.queries.items() %}
        {% do n.update(dict(zip(names.split(), subject.numbers[sql]))) %}
    {% endfor %}
    {% for name, count in n.items() if name.startswith("fault_") and count %}
        {{ return(dict(result, message="The rule could not be evaluated: its SQL raises an error on "
            ~ dq.show_count(count, "row") ~ ". Put its casts and divisions inside a CASE that skips such rows.")) }}
    {% endfor %}
    {% if n.get("no_number") %}
        {{ return(dict(result, message="The rule could not be evaluated: " ~ rule.field ~ " has "
            ~ dq.show_count(n.no_number, "value") ~ " that cannot be read as a number, or not without rounding. "
            ~ "Correct the data, or cast the field in a view.")) }}
    {% endif %}

    {% if rule.metric %}
        {% do rule.update(past=past, metric_key=dq.metric_key(subject, rule, past)) %}
    {% endif %}
    {% set verdict = dq.judge_series(rule) if rule.calendar and rule.shape == "metric" else dq.verdict_on(rule, n) %}
    {% set verdict = dq.judge_segments(subject, rule, verdict) if rule.segment else verdict %}
    {% if subject.partial and verdict.get("passed", verdict.get("status") == "skip")
            and statements | select("in", subject.partial) | list %}
        {{ return(dict(result, message=dq.hidden_rows_message(verdict.message))) }}
    {% endif %}
    {% set verdict = dq.without_verdict(rule, verdict) if dq.has_judged_nothing(subject, rule, verdict) else verdict %}
    {% set further = [] %}
    {% for other in verdict.pop("further", []) %}
        {% do further.append(
            dq.with_verdict(dict(result), subject, rule, dict(other, metric_key=rule.metric_key), past)
        ) %}
    {% endfor %}
    {% set result = dq.with_verdict(result, subject, rule, verdict, past) %}
    {% set result = dq.with_warning(result, subject, rule, past) if rule.warning and result.status in ("pass", "skip")
        else result %}
    {{ return(dict(result, further=further) if further else result) }}
{% endmacro %}

{#- Whether a rule would pass on a table with rows only because it had none of them to judge, as a misspelt JSON member
    or filter makes it. A count of no rows is a verdict, and an increment may well bring nothing for a rule. -#}
{% macro has_judged_nothing(subject, rule, verdict) %}
    {% set judges_values = rule.shape == "row" or rule.type in ("NULL_RATIO_MAX", "MIN_DISTINCT", "MAX_DISTINCT") %}
    {{ return(
        verdict.get("passed") and verdict.get("evaluated_rows") == 0 and judges_values
        and not (rule.scope or rule.is_released) and dq.has_rows(subject)
    ) }}
{% endmacro %}

{#- Where the rows were not counted, the runner looks for one. Under plain dbt a refusal would end the node. -#}
{% macro has_rows(subject) %}
    {% if "count(*)" in subject.numbers %}
        {{ return(subject.numbers["count(*)"] > 0) }}
    {% endif %}
    {{ return(dq_try is not defined or dq.first_row(subject) != []) }}
{% endmacro %}

{% macro without_verdict(rule, verdict) %}
    {% set lack = "has a value in " ~ rule.field
        if rule.field and (rule.nulls == "ignored" or rule.type.endswith("_DISTINCT"))
        else "has an item to check in " ~ rule.arrays[-1].name if rule.arrays else none %}
    {{ return({
        "status": "skip",
        "evaluated_rows": 0,
        "failed_rows": verdict.get("failed_rows"),
        "null_rows": verdict.get("null_rows"),
        "expected": verdict.get("expected"),
        "message": "Nothing was evaluated: no row "
            ~ (["is within the rule's filter" if rule.filter else none, lack] | select | join(" and ")) ~ ".",
    }) }}
{% endmacro %}

{% macro hidden_rows_message(message) %}
    {{ return(
        "This login sees only part of the table, because row-level security hides rows from it. "
        ~ "The rule holds on that part (" ~ message ~ "), which says nothing of the rest. "
        ~ "Use a login that sees every row, or test a view whose owner does."
    ) }}
{% endmacro %}

{#- Completes a result. A verdict without `passed` or a `status` leaves it in error. -#}
{% macro with_verdict(result, subject, rule, verdict, past) %}
    {% if "passed" in verdict %}
        {% set broken = "fail" if rule.severity == "BLOCKING" else "warn" %}
        {% do result.update(status="pass" if verdict.pop("passed") else broken) %}
        {% do result.update(failed_rows_sql=subject.prefix ~ rule.failing if rule.failing else none) %}
    {% endif %}
    {% do result.update(dq.outer_limits(verdict.pop("limits", {}))) %}
    {% do result.update(dict(verdict, coverage=dq.coverage(rule, past), **(rule.watermark or {}))) %}
    {% do dq.mark_scope(rule, result) if rule.scope else none %}
    {% if result.status in ("fail", "warn") %}
        {% do result.setdefault("excess", dq.excess(result)) %}
        {% do result.update(finding_keys=dq.finding_keys(rule, result)) %}
        {% do result.update(acknowledged=dq.acknowledgement(result, past, rule)) %}
    {% endif %}
    {{ return(dq.concealed(result, subject, rule) if rule.hidden else result) }}
{% endmacro %}

{#- A verdict's limits as a result holds them: `lower_limit` and `upper_limit`, where it has such. -#}
{% macro outer_limits(limits) %}
    {% set result = {} %}
    {% for operator, exact in limits.items() if operator not in ("outside", "strictly_outside", "not_equal_to") %}
        {% set limit = dq.nearest(exact) %}
        {% if limit is number %}
            {% do result.update(lower_limit=limit) if operator in ("at_least", "greater_than", "equal_to") else none %}
            {% do result.update(upper_limit=limit) if operator in ("at_most", "less_than", "equal_to") else none %}
        {% endif %}
    {% endfor %}
    {{ return(result) }}
{% endmacro %}

{% macro verdict_on(rule, n) %}
    {% set n = dq.with_numbers_as_texts(rule, n) %}
    {% set verdict = dq.judge_rows(rule, n) if rule.shape == "row" else dq["judge_" ~ rule.type | lower](rule, n) %}
    {% set verdict = dq.verdict_on_items(rule, n, verdict) if rule.arrays and rule.shape != "row" else verdict %}
    {% if rule.parameters.get("if_empty") and n.rows == 0 and not n.get("no_array") %}
        {% do verdict.update(passed=false, value=none, message="there are no rows to take a share of") %}
        {% do verdict.pop("passed") if rule.parameters.if_empty == "error" else none %}
    {% endif %}
    {{ return(verdict) }}
{% endmacro %}

{#- How far a finding lies beyond its limit, which tells whether it has got worse. No value at all is the worst.
    With its limit, it would give a row's value away, so for such a value it is cut to two digits. -#}
{% macro excess(result) %}
    {% set lower, upper = result.get("lower_limit"), result.get("upper_limit") %}
    {% if lower is none and upper is none %}
        {{ return(1) }}
    {% elif result.value is not number %}
        {{ return(10.0 ** 300) }}
    {% endif %}
    {% set beyond = [
        0 if lower is none else lower - result.value, 0 if upper is none else result.value - upper,
    ] | max %}
    {% set step = 10.0 ** (dq.power_of_ten(beyond) - 1)
        if result.get("value_is_cell") and beyond > 0 and beyond - beyond == 0 else none %}
    {{ return([(beyond / step + 0.000001) // 1 * step, beyond] | min if step else beyond) }}
{% endmacro %}

{% macro judge_rows(rule, n) %}
    {% set nulls = n.rows - n.present if "present" in n else n.get("nulls") %}
    {% set evaluated = n.judged if rule.arrays else n.present if rule.nulls == "ignored" else n.rows %}
    {% set failed = n.get("bad", 0) + (nulls if rule.nulls == "fail" and not rule.arrays else 0) %}
    {% set words = "null or " ~ rule.broken if rule.nulls == "fail" and rule.passes else rule.broken %}
    {% set is_one, noun = 1 in (failed, evaluated), "item" if rule.arrays else "row" %}
    {% set message = failed ~ " of " ~ evaluated ~ (" row " if evaluated == 1 else " rows ")
        ~ (("has" if is_one else "have") ~ " an item that is " if rule.arrays else "is " if is_one else "are ") ~ words
        ~ (", counting " ~ n.no_array ~ " where " ~ dq.no_array_words(rule.arrays) if n.get("no_array") else "") %}
    {% set message = message ~ ", in " ~ dq.show_count(n.repeated, "repeated key") if n.get("repeated") else message %}
    {% set counted = failed - n.bad + n.repeated if rule.counts_keys else failed %}
    {% set verdict = {
        "passed": failed == 0,
        "value": counted,
        "evaluated_rows": evaluated,
        "failed_rows": failed,
        "null_rows": nulls,
        "message": message,
        "expected": "every " ~ noun ~ " is " ~ words[4:] if words.startswith("not ")
            else "no " ~ noun ~ " is " ~ words,
        "limits": {"at_most": 0},
    } %}
    {% set tolerance = rule.parameters.tolerance %}
    {% if rule.parameters.must_be %}
        {% set in_percent = rule.parameters.unit == "percent" %}
        {% set exact = ((100 * counted, n.rows) if n.rows else 0) if in_percent else counted %}
        {% set value = 100 * counted / n.rows if in_percent and n.rows else exact %}
        {% if in_percent and n.rows and rule.parameters.get("round") is not none %}
            {% set value = value | round(rule.parameters["round"]) %}
            {% set exact = value %}
        {% endif %}
        {% set expected = dq.show_limits(rule.parameters.must_be, "%" if in_percent else "") %}
        {% do verdict.update(
            passed=dq.meets(exact, rule.parameters.must_be),
            value=value,
            expected=expected,
            limits=rule.parameters.must_be,
            message=message ~ (" (" ~ dq.show_number(value) ~ "% of all rows)" if in_percent else "") ~ "; expected "
                ~ expected,
        ) %}
    {% elif tolerance and "share" in tolerance %}
        {% set value = counted / evaluated if evaluated else 0 %}
        {% set expected = "at most " ~ dq.show_number(100 * dq.number(tolerance.share)) ~ "%" %}
        {% do verdict.update(
            passed=dq.compare((counted, evaluated or 1), tolerance.share) <= 0,
            value=value,
            expected=expected,
            limits={"at_most": tolerance.share},
            message=message ~ " (" ~ dq.show_number(100 * value) ~ "%); expected " ~ expected,
        ) %}
    {% elif tolerance %}
        {% set expected = "at most " ~ tolerance.rows %}
        {% do verdict.update(passed=counted <= tolerance.rows, expected=expected, limits={"at_most": tolerance.rows},
            message=message ~ "; expected " ~ expected) %}
    {% endif %}
    {{ return(verdict) }}
{% endmacro %}

{#- The verdict on one measured number, which is exact as numbers.sql has it: "<what> is <value>; expected
    <limits>". -#}
{% macro judge_number(what, exact, limits, evaluated_rows=none) %}
    {% set passed, value = dq.meets(exact, limits), dq.nearest(exact) %}
    {% set shown, expected = dq.show_number(value), dq.show_limits(limits) %}
    {% if not passed and value is float and shown in expected.split() %}
        {#- Rounded, the value would seem to be at its limit. -#}
        {% set shown, expected = dq.decimal_text(exact, 40), dq.show_limits(limits, in_full=true) %}
    {% endif %}
    {{ return({
        "passed": passed, "value": value, "expected": expected, "limits": limits, "evaluated_rows": evaluated_rows,
        "message": what ~ " is " ~ shown ~ "; expected " ~ expected,
    }) }}
{% endmacro %}
