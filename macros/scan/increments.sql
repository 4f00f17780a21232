{#- The rows that are new since the last stored run. -#}

{% macro no_increment(error=none) %}
    {{ return({"rows": none, "filter": none, "words": none, "watermark": none, "error": error}) }}
{% endmacro %}

{#- The keys of `no_increment`. `rows` is none while there is no watermark. A watermark belongs to one list of
    rules and one table or file, so a change of either reads the whole once. Rows without a value are in every
    increment, and neither times in the future nor stray numbers set a watermark: they would otherwise let rows go
    unjudged. -#}
{% macro open_increment(subject, rules, scan_scope, past) %}
    {% set check, sql = dq.blank_rule(), subject.dialect %}
    {% set field = dq.find_field(subject, scan_scope.incremental | string, check) %}
    {% set is_time = field and field.kind in ("date", "timestamp", "timestamptz") %}
    {% set back = dq.read_parameter(check, "look_back", scan_scope.look_back, "duration" if is_time else "count")
        if field and scan_scope.look_back else 0 %}
    {% if field and not is_time and field.kind not in ("integer", "decimal") %}
        {% do check.problems.append(
            "An increment needs a date, timestamp or exact number, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Name another field."
        ) %}
    {% endif %}
    {% if field and rules and dq.names_matching([field.name], rules[0].hidden) %}
        {% do check.problems.append(
            "The watermark would be a value of " ~ field.name ~ ", which is hidden. Name another field."
        ) %}
    {% endif %}
    {% if check.problems %}
        {{ return(dq.no_increment(check.problems | join(" "))) }}
    {% endif %}
    {% set value = sql.in_utc % ("max(" ~ field.sql ~ ")") if field.kind == "timestamptz"
        else "max(" ~ field.sql ~ ")" %}
    {% set now = sql.now if field.kind == "timestamptz" else sql.in_utc % sql.now %}
    {% set described = [field.name, subject.source] + ([scan_scope.file] if scan_scope.file else []) %}
    {% for rule in rules %}
        {% do described.append(
            [rule.id, rule.type, rule.fields, rule.where, rule.severity, rule.parameters, not rule.skip] | string
        ) %}
    {% endfor %}
    {% set key = local_md5(described | join("|"))[:16] %}
    {% set mark, rows_at_mark = past.get("watermarks", {}).get(key, (none, none)) %}
    {% set latest = dq.attempt(subject, "select " ~ sql.as_text % value ~ " as n from " ~ subject["from"]
        ~ (" where " ~ field.sql ~ " <= " ~ now if is_time else "")) %}
    {% set latest = latest if is_time or "error" in latest else dq.below_strays(subject, field, latest) %}
    {% if "error" in latest %}
        {{ return(dq.no_increment("The watermark cannot be read: " ~ latest.error ~ ".")) }}
    {% endif %}
    {% set newest = latest.rows[0][0] %}
    {% set rows_at_newest = dq.rows_at(subject, field, newest) %}
    {% set increment = dict(
        dq.no_increment(), watermark={"watermark_key": key, "watermark": newest, "watermark_rows": rows_at_newest},
    ) %}
    {#- A table that has been loaded afresh with lower values must not hide behind the old watermark, nor its first real
        rows behind a placeholder that was all it had. -#}
    {% set rows_now = rows_at_newest if mark == newest else dq.rows_at(subject, field, mark) %}
    {% if not rows_now or (not is_time and (dq.compare(mark, newest or 0) or 0) > 0) %}
        {{ return(increment) }}
    {% endif %}
    {% set last = dq.typed_literal(subject, field, mark) %}
    {% set start = last ~ " - " ~ (sql.seconds % (back | int) if is_time else back) if back else last %}
    {#- More rows may come with the watermark's own value. The last date is always read again. -#}
    {% set again = field.kind == "date" or rows_now != rows_at_mark %}
    {% set has_no_value = field.sql
        ~ " is null" ~ (" or " ~ field.sql ~ " = " ~ sql.zero_date if is_time and sql.zero_date else "") %}
    {% set filter = "(" ~ field.sql ~ (" >= " if again else " > ") ~ start ~ " or " ~ has_no_value ~ ")" %}
    {{ return(dict(
        increment,
        filter=filter,
        rows=dq.derived(subject, dq.rows_where(subject, filter), "The increment cannot be read"),
        words="the rows with " ~ field.name ~ (" from" if again else " past")
            ~ " the watermark" ~ (", less " ~ scan_scope.look_back if back else ""),
    )) }}
{% endmacro %}

{#- The answer to a query for the highest number, lowered past any placeholders such as 999999999: those among the
    highest hundred that lie beyond a leap of more than 1,000 to more than double. A watermark that is too low costs
    only time. -#}
{% macro below_strays(subject, field, latest) %}
    {% set top = latest.rows[0][0] %}
    {% set next = {"rows": []} %}
    {% if top is not none %}
        {% set query -%}
            select {{ subject.dialect.as_text % field.sql }} as {{ dq.unused_name(subject, "dq_next") }}
            from {{ subject["from"] }}
            where {{ field.sql }} < {{ dq.typed_literal(subject, field, top) or dq.literal(top) }}
            order by {{ field.sql }} desc{{ dq.limit(100) }}
        {%- endset %}
        {% set next = dq.attempt(subject, query) %}
    {% endif %}
    {% set found = namespace(mark=top, above=dq.number(top)) %}
    {% for row in next.rows or [] %}
        {% set number = dq.number(row[0]) %}
        {% if found.above is none or (number is not none and found.above - number > [1000, number] | max) %}
            {% set found.mark = row[0] %}
        {% endif %}
        {% set found.above = number %}
    {% endfor %}
    {{ return(next if "error" in next else {"rows": [[found.mark]]}) }}
{% endmacro %}

{#- How many rows have this value in a field; none if that is not known. -#}
{% macro rows_at(subject, field, value) %}
    {% set answer = {"rows": none} if value is none
        else dq.attempt(
            subject,
            "select count(*) as n from " ~ subject["from"]
                ~ " where " ~ field.sql ~ " = " ~ dq.typed_literal(subject, field, value),
        ) %}
    {{ return(answer.rows[0][0] if answer.rows else none) }}
{% endmacro %}
