{#- No other row has the same key. A row with a null in its key is not evaluated, unless `nulls_equal` makes null a
    value like any other.

    `count` says what fails. Of the keys a, a, a, b, three rows fail by default, and two with `extra`. With `keys`,
    all three fail, but the tolerance applies to the number of keys that repeat, which is one.

    Example: {type: unique, fields: [order_id, line]} -#}
{% test unique(model, column_name=none) %}
    {{ dq.run_rule(model, "UNIQUE", column_name, kwargs) }}
{% endtest %}

{% macro type_unique() %}
    {{ return({
        "shape": "row",
        "dimension": "uniqueness",
        "fields": "some",
        "parameters": {
            "count": (["all", "extra", "keys"], "all"), "nulls_equal": ("boolean", false),
            "null_allowed": ("boolean", true),
        },
    }) }}
{% endmacro %}

{% macro plan_unique(subject, rule) %}
    {% set keys, window_keys, present = [], [], [] %}
    {% for field in rule.columns %}
        {% do present.append(dq.has_value(subject, field)) %}
        {% do keys.append(dq.as_key(subject, field)) %}
        {% do window_keys.append((field.kind == "float" and subject.dialect.nan_key or "%s") % keys[-1]) %}
    {% endfor %}
    {% set is_extra, counts_keys = rule.parameters["count"] == "extra", rule.parameters["count"] == "keys" %}
    {% if counts_keys and (rule.segment or subject.arrays) %}
        {% do rule.problems.append(
            "`count: keys` cannot be used with `group_by` or on the items of an array. Use all or extra."
        ) %}
    {% endif %}
    {#- Ordered by the whole row, so that every query spares the same one. -#}
    {% set order = [] if not is_extra else [subject.place] if subject.arrays else dq.row_order(subject) %}
    {% set sees_nulls = rule.parameters.nulls_equal and rule.parameters.null_allowed %}
    {% set partition = "partition by "
        ~ (window_keys + (["coalesce(" ~ rule.filter ~ ", false)"] if rule.filter else [])) | join(", ") %}
    {% set tally -%}
        select {{ subject.dialect.as_integer % ("coalesce(sum(dq_size" ~ (" - 1" if is_extra else "") ~ "), 0)") }} as n
            {{- ", count(*) as n1" if counts_keys else "" }}
        from (
            select count(*) as dq_size from {{ dq.filtered(subject, rule) }}
            {%- if not sees_nulls %} where {{ present | join(" and ") }}{% endif %}
            group by {{ keys | join(", ") }} having count(*) > 1
        ) as dq_groups
    {%- endset %}
    {% set is_settled = not sees_nulls and dq.is_enforced_key(subject, rule.columns) %}
    {{ return({
        "passes": (
            "row_number() over (" ~ partition ~ " order by " ~ order | join(", ") ~ ")" if is_extra
            else "count(*) over (" ~ partition ~ ")"
        ) ~ " = 1",
        "windowed": true,
        "sees_nulls": sees_nulls,
        "tally": dq.nothing_to_count() if is_settled else tally,
        "counts_keys": counts_keys and not is_settled,
        "broken": dq.repeat_words() if is_extra else "not unique",
    }) }}
{% endmacro %}

{#- Whether the engine itself keeps some of these fields from repeating in the table, so that there is nothing to
    count. -#}
{% macro is_enforced_key(subject, fields) %}
    {% if not subject.dialect.enforced_keys or subject.source != dq.table_name(subject) %}
        {{ return(false) }}
    {% endif %}
    {% set names = fields | rejectattr("nested") | map(attribute="name") | list %}
    {% for row in dq.attempt(subject, subject.dialect.enforced_keys % dq.literal(subject.source)).rows or [] %}
        {% if not row[0] | reject("in", names) | list %}
            {{ return(true) }}
        {% endif %}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}

{% macro nothing_to_count() %}
    {{ return("select 0 as n") }}
{% endmacro %}

{#- Quarantines hold these words, and a release looks for them, so they must not change. -#}
{% macro repeat_words() %}
    {{ return("repeating an earlier key") }}
{% endmacro %}
