{#- The rows that are new since the last stored run. -#}

{#- rows        the increment as a subject; none if the whole table must be read
    filter      SQL that chooses those rows, and `words`, the same for a message
    watermark   what each result tells history about this run's watermark
    previous    the stored watermark from which the increment starts, as `read_watermarks` gives it
    adds_up     true if the other rows are known to be those that earlier runs judged -#}
{% macro no_increment(error=none) %}
    {{ return({
        "rows": none, "filter": none, "words": none, "watermark": none, "previous": none, "adds_up": false,
        "error": error,
    }) }}
{% endmacro %}

{#- Gives the keys of `no_increment`. An increment starts where the rows behind the stored watermark are still the same:
    see checksums.sql. Rows without a value are in every increment, and neither times in the future nor stray numbers
    set a watermark. -#}
{% macro open_increment(subject, rules, scan_scope, past) %}
    {% set check = dq.blank_rule() %}
    {% set field, back = dq.increment_field(subject, rules, scan_scope, check) %}
    {% if check.problems %}
        {{ return(dq.no_increment(check.problems | join(" "))) }}
    {% endif %}
    {% set needed = dq.needed_rows(
        rules if scan_scope.for_every_rule else dq.rules_that_add_up(rules) or rules, subject,
    ) %}
    {% set latest = dq.newest_value(subject, field, needed) %}
    {#- A filter that is at fault is its own rule's error. -#}
    {% if needed and latest.get("cause") in ("statement", "data") %}
        {% set needed, latest = none, dq.newest_value(subject, field, none) %}
    {% endif %}
    {% if "error" in latest %}
        {{ return(dq.no_increment("The watermark cannot be read: " ~ latest.error ~ ".")) }}
    {% endif %}
    {% set key, newest = dq.watermark_key(subject, field, rules, scan_scope, past), latest.rows[0][0] %}
    {% set previous = past.get("watermarks", {}).get(key) %}
    {% set old = dq.watermark_bounds(subject, field, previous.value if previous else none, back) %}
    {% set new = dq.watermark_bounds(subject, field, newest, back) %}
    {% set is_of_use = (old or past.get("is_kept")) and (scan_scope.for_every_rule or dq.rules_that_add_up(rules)) %}
    {% set found = dq.read_checksums(subject, field, rules, old or new, new, needed) if new and is_of_use else none %}
    {% set increment = dict(dq.no_increment(), watermark={
        "watermark_key": key,
        "watermark": newest,
        "watermark_rows": found.rows_at_mark if found else none,
        "watermark_state": found.new | join(" ") if found else none,
    }) %}
    {% if not (found and old) or (dq.is_full_refresh() and not found.is_proof) %}
        {{ return(increment) }}
    {% endif %}
    {% set stored = previous.state.split() %}
    {#- More rows may come with the watermark's own value. The last date is always read again. -#}
    {% set again = field.kind == "date" or found.old[0] != stored[0] %}
    {% if again and found.old[1] != stored[1] and found.old[2] != stored[2] %}
        {{ return(increment) }}
    {% endif %}
    {% set zero_date = subject.dialect.zero_date if dq.is_time_field(field) else none %}
    {% set filter = "(" ~ field.sql ~ (" >= " if again else " > ") ~ old.start ~ " or " ~ field.sql ~ " is null"
        ~ (" or " ~ field.sql ~ " = " ~ zero_date if zero_date else "") ~ ")" %}
    {{ return(dict(
        increment,
        filter=filter,
        rows=dq.derived(subject, dq.rows_where(subject, filter), "The increment cannot be read"),
        words="the rows with " ~ field.name ~ (" from" if again else " past")
            ~ " the watermark" ~ (", less " ~ scan_scope.look_back if back else ""),
        previous=previous,
        adds_up=found.is_proof,
    )) }}
{% endmacro %}

{#- (the field by which new rows are told, the look-back in seconds or as a number). Problems go to `check`. -#}
{% macro increment_field(subject, rules, scan_scope, check) %}
    {% set field = dq.find_field(subject, scan_scope.incremental | string, check) %}
    {% if not field %}
        {{ return((none, 0)) }}
    {% endif %}
    {% set is_time = dq.is_time_field(field) %}
    {% set back = dq.read_parameter(check, "look_back", scan_scope.look_back, "duration" if is_time else "count")
        if scan_scope.look_back else 0 %}
    {% if not is_time and field.kind not in ("integer", "decimal") %}
        {% do check.problems.append(
            "An increment needs a date, timestamp or exact number, but " ~ field.name ~ " is of type " ~ field.type
            ~ ". Name another field."
        ) %}
    {% endif %}
    {% if rules and dq.names_matching([field.name, dq.column_of(field)], rules[0].hidden) %}
        {% do check.problems.append(
            "The watermark would be a value of " ~ field.name ~ ", which is masked or excluded. Name another field."
        ) %}
    {% endif %}
    {{ return((field, back)) }}
{% endmacro %}

{% macro is_time_field(field) %}
    {{ return(field.kind in ("date", "timestamp", "timestamptz")) }}
{% endmacro %}

{% macro is_full_refresh() %}
    {{ return(invocation_args_dict is defined and invocation_args_dict.get("full_refresh")) }}
{% endmacro %}

{#- A watermark belongs to one list of rules and one physical table or file, so a change of either reads the whole
    once. -#}
{% macro watermark_key(subject, field, rules, scan_scope, past) %}
    {% set location = dq.table_names(past.get("location")).values() | select | join(" ") %}
    {% set described = [field.name, subject.source, scan_scope.file or location] %}
    {% for rule in rules %}
        {% do described.append(
            [rule.id, rule.type, rule.fields, rule.where, rule.severity, rule.parameters, not rule.skip] | string
        ) %}
    {% endfor %}
    {{ return(local_md5(described | join("|"))[:16]) }}
{% endmacro %}

{#- SQL for a watermark's value, as `mark`, and for that less the look-back, as `start`. None without a value. -#}
{% macro watermark_bounds(subject, field, value, back) %}
    {% set mark = none if value is none else dq.typed_literal(subject, field, value) %}
    {% if not mark %}
        {{ return(none) }}
    {% endif %}
    {% set span = subject.dialect.seconds % (back | int) if dq.is_time_field(field) else back %}
    {{ return({"mark": mark, "start": mark ~ " - " ~ span if back else mark}) }}
{% endmacro %}

{#- The answer to a query for the value that becomes the watermark, as text. Only the `needed` rows count. -#}
{% macro newest_value(subject, field, needed) %}
    {% set sql, highest, is_time = subject.dialect, "max(" ~ field.sql ~ ")", dq.is_time_field(field) %}
    {% set value, now = (sql.in_utc % highest, sql.now) if field.kind == "timestamptz"
        else (highest, sql.in_utc % sql.now) %}
    {% set tests = [needed, field.sql ~ " <= " ~ now if is_time else none] | select | join(" and ") %}
    {% set text = dq.measured(subject, field.kind | replace("timestamptz", "timestamp"), value) %}
    {% set latest = dq.attempt(
        subject, "select " ~ text ~ " as n from " ~ subject["from"] ~ dq.where_any([tests or none]),
    ) %}
    {{ return(latest if is_time or "error" in latest else dq.below_strays(subject, field, latest, needed)) }}
{% endmacro %}

{#- The answer to a query for the highest number, lowered past any placeholders such as 999999999: those among the
    highest hundred that lie beyond a leap of more than 1,000 to more than double. A watermark that is too low costs
    only time. -#}
{% macro below_strays(subject, field, latest, needed) %}
    {% set top = latest.rows[0][0] %}
    {% set next = {"rows": []} %}
    {% if top is not none %}
        {% set query -%}
            select {{ subject.dialect.as_text % field.sql }} as {{ dq.unused_name(subject, "dq_next") }}
            from {{ subject["from"] }}
            where {{ field.sql }} < {{ dq.typed_literal(subject, field, top) or dq.literal(top) }}
                {{- " and " ~ needed if needed else "" }}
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
