{#- Where a rule's failing rows lie: the one or two conditions on other columns that best tell them from the rest.

    One scan fetches a sample of each finding's failing rows and of the table's other rows. Conditions that many failing rows meet
    are tried singly and in pairs, as in MacroBase's DIFF. Only if rows were left out of the samples does a second scan count the
    segments that were chosen. -#}

{#- Adds `explanation` to those of these (rule, result) pairs that are findings with failing rows of their table. -#}
{% macro explain_results(pairs) %}
    {% set tables = {} %}
    {% for rule, result in pairs if result.status in ("fail", "warn") and result.failed_rows and (rule.fails or rule.type == "NULL_RATIO_MAX") %}
        {% set subject, judged = rule.subject, [rule.filter or "1 = 1"] %}
        {% for column in rule.columns if rule.nulls == "ignored" %}
            {% do judged.append(dq.has_value(subject, column)) %}
        {% endfor %}
        {% do tables.setdefault(subject["from"], (subject, []))[1].append({
            "result": result, "fields": rule.columns | map(attribute="name") | list, "judged": judged | join(" and "),
            "fails": rule.fails or judged[0] ~ " and " ~ dq.is_null(subject, rule.columns[0]),
        }) %}
    {% endfor %}
    {% for rule, first in pairs if rule.suspects %}
        {% for result in [first] + first.get("further", []) if result.field in rule.suspects %}
            {% set counted = dq.attempt(rule.subject, "select count(*) as n from " ~ rule.subject["from"] ~ " where " ~ rule.suspects[result.field].fails) %}
            {% if counted.rows and counted.rows[0][0] %}
                {% do result.update(failed_rows=counted.rows[0][0]) %}
                {% set fields = [result.field] + ([rule.calendar.field.name] if rule.calendar.field else []) %}
                {% do tables.setdefault(rule.subject["from"], (rule.subject, []))[1].append(dict(rule.suspects[result.field], result=result, fields=fields)) %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% for subject, findings in tables.values() %}
        {% set columns, flags = dq.telling_columns(subject), [] %}
        {% for finding in findings %}
            {% do flags.extend(["case when " ~ finding.fails ~ " then 1 else 0 end", "case when " ~ finding.judged ~ " then 1 else 0 end"]) %}
        {% endfor %}
        {% set rows = dq.flagged_rows(subject, columns, flags) ~ " where " ~ findings | map(attribute="judged") | unique(true) | join(" or ") %}
        {% do dq.explain_findings(subject, columns, rows, findings) %}
    {% endfor %}
{% endmacro %}

{#- The same for a test of dbt's own, whose failing rows are known only by their query. Gives the explanation, or none. -#}
{% macro explain_query(table, result) %}
    {% set subject, failing = dq.open_relation(table, "dq_table"), dq.open_subject("(" ~ result.failed_rows_sql ~ "\n)", "dq_failing") %}
    {% set columns = dq.telling_columns(subject) %}
    {% if subject.error or failing.error or columns | rejectattr("name", "in", failing.columns) | list %}
        {{ return(none) }}
    {% endif %}
    {% set rows = dq.flagged_rows(failing, columns, ["1", "0"]) ~ " union all " ~ dq.flagged_rows(subject, columns, ["0", "1"]) %}
    {% do dq.explain_findings(subject, columns, rows, [{"result": result, "fields": (result.field or "").split(", ")}]) %}
    {{ return(result.get("explanation")) }}
{% endmacro %}

{% macro telling_columns(subject) %}
    {{ return((dq.own_columns(subject) | rejectattr("kind", "in", ("json", "float")) | list)[:200]) }}
{% endmacro %}

{#- A query for n (a random number), then each column as text, then the flags: n1, n2 and so on. -#}
{% macro flagged_rows(subject, columns, flags) %}
    {% set items = [] %}
    {% for column in columns %}
        {% do items.append(subject.dialect.binary_order % ("substr(" ~ dq.as_text(subject, column) ~ ", 1, 200)")) %}
    {% endfor %}
    {{ return("select " ~ subject.dialect.random ~ " as n" ~ dq.numbered(items + flags) ~ "\nfrom " ~ subject["from"]) }}
{% endmacro %}

{#- `rows` has two flags for each finding: whether the row fails, and whether it was judged. -#}
{% macro explain_findings(subject, columns, rows, findings) %}
    {% set wanted = [] %}
    {% for finding in findings %}
        {% set place, result = columns | length + 2 * loop.index0 + 1, finding.result %}
        {% do finding.update(place=place, failing_share=1000 / result.failed_rows, judged_share=5000 / (result.evaluated_rows or 1)) %}
        {% do wanted.append("(n%d = 1 and n < %.12f) or (n%d = 1 and n < %.12f)" % (place, finding.failing_share, place + 1, finding.judged_share)) %}
    {% endfor %}
    {% set sample = dq.attempt(subject, "select * from (" ~ rows ~ ") as dq_rows where " ~ wanted | join(" or ")).rows or [] %}
    {% set uncounted = [] %}
    {% for finding in findings if sample %}
        {% set failing = sample | selectattr(finding.place, "eq", 1) | selectattr(0, "lt", finding.failing_share) | list %}
        {% set judged = sample | selectattr(finding.place + 1, "eq", 1) | selectattr(0, "lt", finding.judged_share) | list %}
        {% set passing, places = judged | rejectattr(finding.place, "eq", 1) | list, [] %}
        {% for column in columns %}
            {% do places.append(loop.index) if column.name | lower not in finding.fields | map("lower") else none %}
        {% endfor %}
        {% do finding.update(segments=[], since=none) %}
        {% for conditions in dq.best_segments(failing, passing, places) %}
            {% do finding.segments.append({"conditions": conditions, "rows": dq.meeting(judged, conditions) | length, "failed_rows": dq.meeting(failing, conditions) | length}) %}
            {% do uncounted.append((finding, finding.segments[-1])) if [finding.failing_share, finding.judged_share] | min < 1 else none %}
        {% endfor %}
        {% set times = columns | selectattr("kind", "in", ("date", "timestamp", "timestamptz")) | rejectattr("name", "in", finding.fields) | list %}
        {% if times | length == 1 %}
            {% set conditions = finding.segments[0].conditions if finding.segments else [] %}
            {% do finding.update(since=dq.onset(dq.meeting(failing, conditions), dq.meeting(passing, conditions), columns.index(times[0]) + 1)) %}
        {% endif %}
    {% endfor %}
    {% set is_counted = not uncounted or dq.count_segments(subject, rows, uncounted) %}
    {% for finding in findings if sample and is_counted %}
        {% set segments = [] %}
        {% for segment in finding.segments %}
            {% set where = {} %}
            {% for place, text in segment.conditions %}
                {% set column = columns[place - 1] %}
                {% do where.update({column.name: text if text is none else text | int if column.kind == "integer" else text == "true" if column.kind == "boolean" else text}) %}
            {% endfor %}
            {% do segments.append({"where": where, "rows": segment.rows, "failed_rows": segment.failed_rows}) %}
        {% endfor %}
        {% do finding.result.update(explanation={"segments": segments, "since": finding.since}) %}
    {% endfor %}
{% endmacro %}

{#- Puts the exact counts into these (finding, segment) pairs. Gives whether that worked. -#}
{% macro count_segments(subject, rows, segments) %}
    {% set items = [] %}
    {% for finding, segment in segments %}
        {% set tests = [] %}
        {% for place, text in segment.conditions %}
            {% do tests.append("n" ~ place ~ (" is null" if text is none else " = " ~ dq.literal(text))) %}
        {% endfor %}
        {% for flag in (finding.place, finding.place + 1) %}
            {% do items.append(subject.dialect.count_if % ("n" ~ flag ~ " = 1 and " ~ tests | join(" and ")) ~ " as dq_count" ~ items | length) %}
        {% endfor %}
    {% endfor %}
    {% set counts = dq.attempt(subject, "select " ~ items | join(", ") ~ " from (" ~ rows ~ ") as dq_rows").rows %}
    {% for finding, segment in segments if counts %}
        {% do segment.update(failed_rows=counts[0][2 * loop.index0], rows=counts[0][2 * loop.index0 + 1]) %}
    {% endfor %}
    {{ return(counts) }}
{% endmacro %}

{#- The rows that meet every (place, text). -#}
{% macro meeting(rows, conditions) %}
    {{ return(dq.meeting(rows | selectattr(conditions[0][0], "eq", conditions[0][1]) | list, conditions[1:]) if conditions else rows) }}
{% endmacro %}

{#- Up to three segments, each a list of (place, text). Each is the best for the failing rows that those before it leave. -#}
{% macro best_segments(failing, passing, places, most=3) %}
    {% set singles = [] %}
    {% for place in places %}
        {% set counts = {} %}
        {% for text in failing | map(attribute=place) %}
            {% do counts.update({text: counts.get(text, 0) + 1}) %}
        {% endfor %}
        {% for text, count in counts.items() if count >= [0.2 * failing | length, 4] | max %}
            {% set sets = [] %}
            {% for rows in (failing, passing) %}
                {% do sets.append(set(dq.meeting(rows, [(place, text)]) | map(attribute=0))) %}
            {% endfor %}
            {% do singles.append(([(place, text)], sets[0], sets[1])) %}
        {% endfor %}
    {% endfor %}
    {#- Among the thousands of conditions that could be tried, chance reaches a statistic of 26 about once in a hundred tables.
        A second condition must add as much as chance would not among a few dozen. -#}
    {% set best = namespace(score=26, segment=none) %}
    {% for one in singles %}
        {% for other in singles[loop.index0:] if other is sameas one or other[0][0][0] != one[0][0][0] %}
            {% set inside = one[1].intersection(other[1]) %}
            {% if inside | length >= 0.2 * failing | length %}
                {% set beside = one[2].intersection(other[2]) %}
                {% set score = dq.separation(inside | length, failing | length, beside | length, passing | length) - (0 if other is sameas one else 14) %}
                {% if score > best.score %}
                    {% set best.score = score %}
                    {% set best.segment = (one[0] if other is sameas one else one[0] + other[0], inside, beside) %}
                {% endif %}
            {% endif %}
        {% endfor %}
    {% endfor %}
    {% if not best.segment %}
        {{ return([]) }}
    {% endif %}
    {% set conditions, inside, beside = best.segment %}
    {% set left = failing | rejectattr(0, "in", inside) | list %}
    {% set goes_on = most > 1 and left | length >= 0.15 * failing | length %}
    {{ return([conditions] + (dq.best_segments(left, passing | rejectattr(0, "in", beside) | list, places, most - 1) if goes_on else [])) }}
{% endmacro %}

{#- The G statistic of a condition that `inside` of the failing rows meet, and `beside` of the passing ones. It is 0 unless the odds
    of failing are at least three times as high within it. -#}
{% macro separation(inside, failing, beside, passing) %}
    {% if not passing or inside * (passing - beside) <= 3 * beside * (failing - inside) %}
        {{ return(0) }}
    {% endif %}
    {% set share = (inside + beside) / (failing + passing) %}
    {{ return(dq.count_miss(inside, share * failing, failing) ** 2 + dq.count_miss(beside, share * passing, passing) ** 2) }}
{% endmacro %}

{#- The time, at `place` in each row, from which the rows fail far more often than before; none if there is no such time. -#}
{% macro onset(failing, passing, place) %}
    {% set bad, good = failing | map(attribute=place) | select | sort | list, passing | map(attribute=place) | select | sort | list %}
    {% set best, before = namespace(score=20, time=none), namespace(good=0) %}
    {% for time in bad[:(bad | length) // 2 + 1] %}
        {% if loop.first or time != bad[loop.index0 - 1] %}
            {% for earlier in good[before.good:] %}
                {% if earlier >= time %}{% break %}{% endif %}
                {% set before.good = before.good + 1 %}
            {% endfor %}
            {% set score = dq.separation(bad | length - loop.index0, bad | length, good | length - before.good, good | length) %}
            {% if score > best.score %}
                {% set best.score = score %}
                {% set best.time = time %}
            {% endif %}
        {% endif %}
    {% endfor %}
    {{ return(best.time) }}
{% endmacro %}
