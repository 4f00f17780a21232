{#- The signals of a table as a whole, which no one bucket shows. They come from its state, which each run stores:

        columns             {name: its kind}
        timeless, future    how many rows have no time, or one that lies ahead; `total` is how many there are
        at, counts, older   the newest bucket, the rows of each bucket of the window up to it, and those before that
        first               the first bucket that has rows

    An open incident is held to the state from before it began, which its signal keeps as `before`. -#}
{% macro table_state(rule, census) %}
    {% set calendar, columns, counts = rule.calendar, {}, [] %}
    {% for column in dq.own_columns(rule.subject) %}
        {% do columns.update({column.name: column.type | lower if column.kind == "other" else column.kind}) %}
    {% endfor %}
    {% if not census %}
        {{ return({"columns": columns}) }}
    {% endif %}
    {% for number in range(calendar.newest - calendar.window, calendar.newest + 1) %}
        {% do counts.append(census.counts.get(number, 0)) %}
    {% endfor %}
    {{ return({
        "columns": columns, "timeless": census.timeless, "future": census.future, "total": census.total,
        "at": calendar.newest, "counts": counts, "older": dq.rows_before(census, calendar.newest - calendar.window),
        "first": census.counts | min if census.counts else none,
    }) }}
{% endmacro %}

{% macro rows_before(census, number) %}
    {% set older = [] %}
    {% for bucket, rows in census.counts.items() if bucket < number %}
        {% do older.append(rows) %}
    {% endfor %}
    {{ return(older | sum) }}
{% endmacro %}

{#- `before` is the state of the last run, or none. `open` is {key: the signal of an open incident}. -#}
{% macro table_signals(rule, census, now, before, open) %}
    {% set signals = dq.column_changes(rule, now.columns, before.columns, open) if before else [] %}
    {% if not census %}
        {{ return(signals) }}
    {% endif %}
    {% set before = before if before and "at" in before else none %}
    {% set usual_rows = dq.median(now.counts | select | list or [1]) %}
    {% for metric, kind in (("no_time", "timeless"), ("future_time", "future"))
            if not (kind == "future" and census.looks_ahead and not (before and before.future == 0)) %}
        {% do signals.extend(dq.strays(rule, metric, kind, now, before, open, usual_rows)) %}
    {% endfor %}
    {{ return(signals + (dq.vanished_rows(rule, census, before, open, usual_rows) if before else [])) }}
{% endmacro %}

{% macro table_signal(rule, field, metric, told) %}
    {{ return(dict(
        {
            "key": dq.signal_key(field, metric), "field": field, "metric": metric, "segment": none, "value": none,
            "expected": none, "size": 1, "since": rule.calendar.newest, "evidence": 10 ** 6, "is_own_fault": true,
        },
        **told
    )) }}
{% endmacro %}

{#- Columns that have come, gone or changed their kind. One that is excluded may do as it likes. -#}
{% macro column_changes(rule, now, before, open) %}
    {% set before, signals = dict(before), [] %}
    {% for signal in open.values() if signal.metric == "column" %}
        {% do before.update({signal.field: signal.before}) %}
    {% endfor %}
    {% set names = (before | list + now | list) | unique(case_sensitive=true) | list %}
    {% set excluded = dq.names_matching(names, rule.hidden + (rule.parameters.get("exclude") or [])) %}
    {% for name in names if before.get(name) != now.get(name) and name not in excluded %}
        {% set kinds = {"before": before.get(name), "now": now.get(name)} %}
        {% do signals.append(dq.table_signal(rule, name, "column", kinds)) %}
    {% endfor %}
    {{ return(signals) }}
{% endmacro %}

{#- Rows that are in no bucket. At first sight they matter if they are a third of a bucket and a hundredth of the table.
    Later they matter if they grow by a twentieth of a bucket, and faster than the table's share of them would have
    it. -#}
{% macro strays(rule, metric, kind, now, before, open, usual_rows) %}
    {% set field = rule.calendar.field.name %}
    {% set lasting, signal = dq.monitor_constants().lasting, open.get(dq.signal_key(field, metric)) %}
    {% set usual = signal.expected if signal else before[kind] if before else 0 %}
    {% set allowed = signal.allowed if signal
        else usual_rows / 20 * ([now.at - before.at, 1] | max)
            + 3 * usual / ([before.total, 1] | max) * ([now.total - before.total - (now[kind] - usual), 0] | max)
        if before else [usual_rows / 3, now.total / 100] | max %}
    {% set change = dq.monitor_constants().sensitivities[rule.parameters.sensitivity].change %}
    {{ return(
        [dq.table_signal(rule, field, metric, {
            "value": now[kind], "expected": usual, "allowed": allowed, "size": (now[kind] - usual) / allowed,
        })]
        if now[kind] - usual > allowed * change * (lasting if signal else 1) else []
    ) }}
{% endmacro %}

{#- Old rows have vanished if a bucket has lost nearly all of its rows, or the table more than it has gained, for rows
    whose time is updated only move. A table that keeps a fixed span drops its oldest buckets as new ones come. -#}
{% macro vanished_rows(rule, census, last, open, usual_rows) %}
    {% set signal = open.get(dq.signal_key(none, "vanished_rows")) %}
    {% set before = signal.before if signal else last %}
    {% set start, first = before.at + 1 - before.counts | length, census.counts | min if census.counts else none %}
    {% set passed = [rule.calendar.newest - before.at, 0] | max + (24 if rule.calendar.size == "hour" else 2) %}
    {% set is_rolling = not signal and none not in (first, before.first) and first > before.first
        and first - before.first <= passed %}
    {% set older = before.older - dq.rows_before(census, start) %}
    {% set is_expired = is_rolling and older <= 3 * (before.counts + [1]) | max * (first - before.first + 1) %}
    {% set lost, emptied = [0 if is_expired else [older, 0] | max], [] %}
    {% for rows in before.counts %}
        {% set number = start + loop.index0 %}
        {% set gone = rows - census.counts.get(number, 0) if not (is_rolling and number <= first) else 0 %}
        {% do lost.append([gone, 0] | max) %}
        {% do emptied.append(number) if gone >= 0.9 * rows and gone >= usual_rows / 3
            and number < rule.calendar.newest else none %}
    {% endfor %}
    {% set gained = census.counts.values() | sum - dq.rows_before(census, before.at + 1) %}
    {% set has_vanished = lost | sum >= dq.monitor_constants().lasting * signal.value if signal
        else emptied or lost | sum > 1.5 * ([gained, usual_rows] | max) %}
    {{ return(
        [dq.table_signal(rule, none, "vanished_rows", {
            "value": lost | sum, "size": lost | sum / usual_rows,
            "before": {"at": before.at, "counts": before.counts, "older": before.older, "first": before.first},
        })]
        if has_vanished else []
    ) }}
{% endmacro %}

{% macro is_of_table(signal) %}
    {{ return(signal.metric in ("column", "no_time", "future_time", "vanished_rows")) }}
{% endmacro %}
