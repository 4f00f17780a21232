{#- A condition on one field that needs no SQL. It is a mapping of one key: `all`, `any` or `one` (of two) to a list
    of predicates, `not` to a predicate, or a test to its argument. Every test but `is: null` and `is: blank` is
    false for a null. The tests on text ignore letter case. -#}
{% macro plan_predicate(subject, rule) %}
    {% if rule.columns | length != 1 or rule.parameters.condition %}
        {% do rule.problems.append("`predicate` needs one field, and no `condition` beside it.") %}
        {{ return(none) }}
    {% endif %}
    {% set sql, words = dq.predicate(subject, rule, rule.parameters.predicate) %}
    {{ return({"passes": sql, "sees_nulls": not rule.parameters.null_allowed, "broken": "in breach of " ~ words}) }}
{% endmacro %}

{#- Gives SQL that is true or false, never unknown, and the predicate in words. -#}
{% macro predicate(subject, rule, node) %}
    {% set name, argument = node.items() | first if node is mapping and node | length == 1 else (none, none) %}
    {% set joints = {"all": (" and ", " and "), "any": (" or ", " or "), "one": (" <> ", " xor ")} %}
    {% if name == "not" %}
        {% set sql, words = dq.predicate(subject, rule, argument) %}
        {{ return(("(not " ~ sql ~ ")", "not " ~ words)) }}
    {% elif name in joints and argument and argument is sequence and argument is not string %}
        {% set parts = [] %}
        {% for item in argument %}
            {% do parts.append(dq.predicate(subject, rule, item)) %}
        {% endfor %}
        {{ return((
            "(" ~ parts | map(attribute=0) | join(joints[name][0]) ~ ")",
            "(" ~ parts | map(attribute=1) | join(joints[name][1]) ~ ")",
        )) }}
    {% endif %}
    {% set field = rule.columns[0] %}
    {% set argument = "null" if argument is none else argument | lower if argument is boolean else argument %}
    {% set sql = dq.text_test(subject, rule, field, name, argument)
        or dq.value_test(subject, rule, field, name, argument) %}
    {% if not sql %}
        {% do rule.problems.append(
            "The predicate " ~ tojson(node) ~ " is unknown, or does not fit " ~ field.name ~ ", which is of type "
            ~ field.type ~ ". Correct it."
        ) %}
    {% endif %}
    {{ return(("coalesce(" ~ sql ~ ", false)", (name | string).replace("_", " ") ~ " " ~ argument)) }}
{% endmacro %}

{% macro text_test(subject, rule, field, name, argument) %}
    {% set sql, text = subject.dialect, dq.judged_text(subject, rule, field) %}
    {% set own = sql.binary_order % text %}
    {% set lower = sql.binary_order % ("lower(" ~ text ~ ")") %}
    {% set upper = sql.binary_order % ("upper(" ~ text ~ ")") %}
    {% if name == "is" %}
        {{ return({
            "null": dq.is_null(subject, field), "empty": sql.length % text ~ " = 0",
            "blank": "coalesce(" ~ sql.trim % own ~ ", '') = ''",
            "true": lower ~ " in ('true', 'yes', '1')", "false": lower ~ " in ('false', 'no', '0')",
            "lower_case": own ~ " = " ~ lower, "upper_case": own ~ " = " ~ upper,
        }.get(argument | string)) }}
    {% elif name == "matches" %}
        {{ return(
            dq.pattern_test(subject, dict(rule, parameters={"pattern": argument | string}), field, false, false)
        ) }}
    {% elif name == "one_of" and argument and argument is sequence and argument is not string %}
        {% if field.kind != "text" %}
            {{ return(dq.is_one_of(subject, rule, field, argument)) }}
        {% endif %}
        {% set items = [] %}
        {% for item in argument %}
            {% do items.append(sql.exact_text % ("lower(" ~ dq.literal(item) ~ ")")) %}
        {% endfor %}
        {{ return(sql.exact_text % lower ~ " in (" ~ items | join(", ") ~ ")") }}
    {% endif %}
    {% set part = "lower(" ~ dq.literal(argument) ~ ")" %}
    {{ return({
        "starts_with": dq.fill(sql.position, {"part": part, "text": lower}) ~ " = 1",
        "ends_with": dq.fill(sql.position, {"part": "reverse(" ~ part ~ ")", "text": "reverse(" ~ lower ~ ")"})
            ~ " = 1",
        "contains": dq.fill(sql.position, {"part": part, "text": lower}) ~ " > 0",
    }.get(name)) }}
{% endmacro %}

{% macro value_test(subject, rule, field, name, argument) %}
    {% set sql, number = subject.dialect, dq.number(argument) %}
    {% set operators = {"equal_to": "=", "greater_than": ">", "at_least": ">=", "less_than": "<", "at_most": "<="} %}
    {% set counts = {
        "min_items": (sql.item_count, " >= "), "max_items": (sql.item_count, " <= "),
        "min_members": (sql.member_count, " >= "), "max_members": (sql.member_count, " <= "),
    } %}
    {% if (name in counts and number is not none) or (name, argument) == ("is", "without_repeats") %}
        {% if not (counts[name][0] if name in counts else sql.distinct_item_count) %}
            {% do rule.problems.append(
                "dq cannot count the items or members of a value in this way on " ~ adapter.type()
                ~ ". Write a `condition`."
            ) %}
            {{ return("false") }}
        {% endif %}
        {% set json = (sql.text_as_json if field.kind == "text" else sql.as_json) % field.sql %}
        {{ return(
            none if field.kind not in ("text", "json", "other")
            else counts[name][0] % json ~ counts[name][1] ~ number if name in counts
            else sql.item_count % json ~ " = " ~ sql.distinct_item_count % json
        ) }}
    {% elif field.kind in ("date", "time", "timestamp", "timestamptz") and name in operators %}
        {% set now = ("%s" if field.kind == "timestamptz" else sql.in_utc) % dq.present_instant(subject, rule) %}
        {{ return(
            field.sql ~ " " ~ operators[name] ~ " " ~ now if argument == "now"
            else dq.compared(subject, field, field.sql, operators[name], argument)
        ) }}
    {% elif field.kind not in ("integer", "decimal", "float", "text") or number is none %}
        {{ return(none) }}
    {% endif %}
    {% set is_number = dq.spells_number(subject, field) %}
    {% if name in operators %}
        {% set test = dq.text_compared(subject, field, operators[name], argument | string) if field.kind == "text"
            else dq.compared(subject, field, field.sql, operators[name], argument | string) %}
    {% elif name in ("multiple_of", "odd_multiple_of") and number > 0 %}
        {% set test = dq.is_multiple(subject, field, argument | string) %}
        {% if name == "odd_multiple_of" %}
            {% set test = test ~ " and not (" ~ dq.is_multiple(subject, field, dq.add(0, argument | string, 2)) ~ ")" %}
        {% endif %}
    {% else %}
        {{ return(none) }}
    {% endif %}
    {{ return(test if field.kind == "integer" else "case when " ~ is_number ~ " then " ~ test ~ " end") }}
{% endmacro %}

{% macro is_multiple(subject, field, step) %}
    {% set sql, plain = subject.dialect, dq.decimal_text(step) %}
    {% set is_exact = field.kind in ("integer", "decimal") %}
    {% if is_exact and dq.can_hold(field, plain) %}
        {{ return("mod(" ~ field.sql ~ ", " ~ dq.typed_literal(subject, field, plain) ~ ") = 0") }}
    {% endif %}
    {% set text = dq.as_text(subject, field) %}
    {% set decimal = sql.as_decimal % (field.sql if is_exact else text) %}
    {#- A value that the cast rounds has more decimals than the step. -#}
    {% set is_whole = "" if sql.as_exact
        else " and " ~ sql.as_double % (sql.as_text % decimal) ~ " = " ~ sql.as_double % text %}
    {{ return("mod(" ~ decimal ~ ", " ~ sql.as_decimal % dq.literal(plain) ~ ") = 0" ~ is_whole) }}
{% endmacro %}
