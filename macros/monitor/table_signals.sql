{#- The signals of a table as a whole, which no one bucket shows. They come from its state, which each run stores:

        columns             {name: its kind}
        timeless, future    how many rows have no time, or one that lies ahead; `total` is how many there are
        rates               by how many rows those two have grown in a bucket
        at, counts, older   the newest bucket, the rows of each bucket of the window up to it, and those before that
        first               the first bucket that has rows

    An open incident is held to the state from before it began, so its signal keeps what it needs of that. -#}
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
        "first": census.counts | min if census.counts else none, "rates": {},
    }) }}
{% endmacro %}

{% macro rows_before(census, number) %}
    {% set older = [] %}
    {% for bucket, rows in census.counts.items() if bucket < number %}
        {% do older.append(rows) %}
    {% endfor %}
    {{ return(older | sum) }}
{% endmacro %}

{#- `before` is the state of the last run, or none. `open` is {key: the signal of an open incident}, and
    `accepted` is as in `open_watch`. -#}
{% macro table_signals(rule, census, now, before, open, accepted) %}
    {% set signals = dq.column_changes(rule, now.columns, before.columns, open) if before else [] %}
    {% if not census %}
        {{ return(signals) }}
    {% endif %}
    {% set before = before if before and "at" in before else none %}
    {% set usual_rows = dq.median(now.counts | select | list or [1]) %}
    {% set known = {"open": open, "accepted": accepted} %}
    {% for metric, kind in (("no_time", "timeless"), ("future_time", "future"))
            if not (kind == "future" and census.looks_ahead and not (before and before.future == 0)) %}
        {% do signals.extend(dq.strays(rule, metric, kind, now, before, known, usual_rows)) %}
    {% endfor %}
    {% set losses = accepted.get(dq.signal_key(none, "vanished_rows"), []) | map("last") | list %}
    {{ return(signals + (dq.vanished_rows(rule, census, before, open, losses, usual_rows) if before else [])) }}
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
    Later they matter if they grow by a twentieth of a bucket, and faster than the table's share of them would have it.
    A `rate` that was accepted may go on, but not come back after a pause. Notes that rate in the state `now`. -#}
{% macro strays(rule, metric, kind, now, before, known, usual_rows) %}
    {% set c, field = dq.monitor_constants(), rule.calendar.field.name %}
    {% set key, change = dq.signal_key(field, metric), c.sensitivities[rule.parameters.sensitivity].change %}
    {% set signal, passed = known.open.get(key), [now.at - before.at, 1] | max if before else 1 %}
    {% set growth = now[kind] - (before[kind] if before else 0) %}
    {% set last_rate = before.rates.get(kind, 0) if before else 0 %}
    {% do now.rates.update({kind: last_rate if before and now.at <= before.at else growth / passed if before else 0}) %}
    {% set rates = known.accepted.get(key, []) | map(attribute="1.rate") | select("le", 3 * last_rate) | list %}
    {% set allowed = signal.allowed if signal
        else (usual_rows / 20 + 2 * (rates + [0]) | max) * passed
            + 3 * before[kind] / ([before.total, 1] | max) * ([now.total - before.total - growth, 0] | max)
        if before else [usual_rows / 3, now.total / 100] | max %}
    {% set usual = signal.expected if signal else now[kind] - growth %}
    {{ return(
        [dq.table_signal(rule, field, metric, {
            "value": now[kind], "expected": usual, "allowed": allowed, "size": growth / passed / allowed,
            "rate": now.rates[kind],
        })]
        if now[kind] - usual > allowed * change * (c.lasting if signal else 1) else []
    ) }}
{% endmacro %}

{#- Old rows have vanished if a bucket has lost nearly all of its rows, or the table more than it has gained, for rows
    whose time is updated only move. The incident lasts until most of them are back.

    The oldest rows may expire: as many buckets as have passed, or twice the rows of a purge that was `accepted`. -#}
{% macro vanished_rows(rule, census, last, open, accepted, usual_rows) %}
    {% set signal, calendar = open.get(dq.signal_key(none, "vanished_rows")), rule.calendar %}
    {% set change = dq.change_in_old_rows(census, last, signal.until if signal else last.at, usual_rows) %}
    {% set passed = [calendar.newest - last.at, 0] | max + (24 if calendar.size == "hour" else 2) %}
    {% set purges = accepted | selectattr("is_purge") | map(attribute="value") | list %}
    {% set has_expired = change.purged <= 2 * (purges + [0]) | max or (
        change.advance <= passed and change.purged <= 3 * (last.counts + [1]) | max * (change.advance + 1)
    ) %}
    {% set lost = change.lost + (0 if has_expired else change.purged) %}
    {% set gained = census.counts.values() | sum - dq.rows_before(census, last.at + 1) %}
    {% set is_new = change.emptied | select("lt", calendar.newest) | list
        or lost > 1.5 * ([gained, usual_rows] | max) %}
    {% set missing = (lost if is_new else 0) + (signal.value - change.regained if signal else 0) %}
    {% set most = [missing, signal.most if signal else 0] | max %}
    {{ return(
        [dq.table_signal(rule, none, "vanished_rows", {
            "value": missing, "size": missing / usual_rows, "most": most,
            "until": last.at if is_new else signal.until, "is_purge": change.purged >= missing / 2,
        })]
        if is_new or (signal and missing >= dq.monitor_constants().lasting * most) else []
    ) }}
{% endmacro %}

{#- What has become of the rows that the `last` state counted. If the first bucket with rows has moved on, by `advance`,
    those up to it were `purged`. Others were `lost`, and `emptied` lists the buckets that lost nearly all. `regained`
    are the rows that have come in the buckets up to `until`. -#}
{% macro change_in_old_rows(census, last, until, usual_rows) %}
    {% set start, first = last.at + 1 - last.counts | length, census.counts | min if census.counts else none %}
    {% set advance = [first - last.first, 0] | max if none not in (first, last.first) else 0 %}
    {% set change = {"advance": advance, "purged": 0, "lost": 0, "regained": 0, "emptied": []} %}
    {% for rows in [last.older] + last.counts %}
        {% set number = start + loop.index0 - 1 %}
        {% set gone = rows - (dq.rows_before(census, start) if loop.first else census.counts.get(number, 0)) %}
        {% set kind = "regained" if gone < 0 else "purged" if advance and (loop.first or number <= first) else "lost" %}
        {% do change.update({kind: change[kind] + gone | abs}) if gone > 0 or number <= until else none %}
        {% do change.emptied.append(number)
            if kind == "lost" and gone >= 0.9 * rows and gone >= usual_rows / 3 else none %}
    {% endfor %}
    {{ return(change) }}
{% endmacro %}

{% macro is_of_table(signal) %}
    {{ return(signal.metric in ("column", "no_time", "future_time", "vanished_rows")) }}
{% endmacro %}
