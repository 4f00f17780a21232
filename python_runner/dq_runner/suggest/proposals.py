"""Which rules a profile supports. Each carries its evidence as its description, and room for ordinary change."""

import math
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from dq_runner.report import SubjectReport
from dq_runner.rules import Rule

MOST_CATEGORIES = 20
_ENOUGH = 10
"""Fewer values than this are no evidence of a key, a range or a fixed length."""
Field = Mapping[str, Any]


def propose(subject: SubjectReport) -> list[Rule]:
    rows = subject.row_count or 0
    if not rows:
        return []
    rules = [Rule("not-empty", "MIN_ROW_COUNT", parameters={"min": 1}, description=f"The table has {rows} rows.")]
    for field in subject.profile:
        rules += [*_completeness(field, rows), *(_values(field) if field["values"] else ())]
    if rows >= _ENOUGH and not any(rule.type == "UNIQUE" for rule in rules) and len(subject.profile) > 1:
        names = tuple(field["field"] for field in subject.profile)
        evidence = f"No two of the {rows} rows are alike in all of these fields."
        rules.append(Rule("no-duplicate-rows", "UNIQUE", names, {"nulls_equal": True}, "WARNING", description=evidence))
    return rules


def _rule(field: Field, label: str, kind: str, evidence: str, severity: str = "BLOCKING", **parameters: Any) -> Rule:
    return Rule(f"{field['field']}-{label}", kind, (field["field"],), parameters, severity, description=f"{evidence}.")


def _completeness(field: Field, rows: int) -> Iterator[Rule]:
    share = field["nulls"] / rows
    # Three standard errors, and at least half as many again.
    limit = math.ceil(100 * (share + max(3 * math.sqrt(share * (1 - share) / rows), min(share / 2, 0.1), 0.01))) / 100
    if not share:
        yield _rule(field, "present", "NOT_NULL", f"None of {rows} rows is null")
    elif limit < 1:
        yield _rule(
            field,
            "mostly-present",
            "NULL_RATIO_MAX",
            f"{field['nulls']} of {rows} rows are null",
            "WARNING",
            max_ratio=limit,
        )


def _values(field: Field) -> Iterator[Rule]:
    count, distinct, kind = field["values"], field.get("distinct"), field["kind"]
    is_key = count >= _ENOUGH and distinct == count and kind in ("integer", "text", "other")
    if is_key:
        yield _rule(field, "unique", "UNIQUE", f"All {count} values differ")
    if kind in ("integer", "decimal", "float") and count >= _ENOUGH and field.get("min") is not None:
        yield from _numbers(field, is_key)
    if kind in ("text", "other") and _is_category(field):
        values = sorted(value for value, _ in field["top_values"])
        yield _rule(field, "known", "ALLOWED_VALUES", f"The {count} values are of {distinct} kinds", values=values)
    elif kind == "text" and count >= _ENOUGH and field.get("min_length") is not None:
        shortest, longest = field["min_length"], field["max_length"]
        lengths = f"The {count} values have {shortest} to {longest} characters"
        if shortest == longest > 0:
            yield _rule(field, "min-length", "MIN_LENGTH", lengths, "WARNING", min=shortest)
        elif shortest:
            yield _rule(field, "not-empty", "NOT_EMPTY_STRING", lengths, "WARNING")
        yield _rule(
            field, "max-length", "MAX_LENGTH", lengths, "WARNING", max=longest if shortest == longest else 2 * longest
        )
    if kind in ("date", "timestamp", "timestamptz") and count >= _ENOUGH and str(field.get("min"))[:4].isdigit():
        first = f"{field['min'][:4]}-01-01"
        yield _rule(field, "range", "RANGE", f"The earliest value is {field['min']}", "WARNING", min=first)


def _is_category(field: Field) -> bool:
    """Few values, each seen often enough that there are unlikely to be others."""
    top = field.get("top_values") or ()
    is_whole = 0 < len(top) <= MOST_CATEGORIES and len(top) == field.get("distinct")
    is_whole = is_whole and all(len(value) <= 100 for value, _ in top)
    return is_whole and field["values"] >= max(_ENOUGH, 3 * len(top))


def _numbers(field: Field, is_key: bool) -> Iterator[Rule]:
    low, high = Decimal(field["min"]), Decimal(field["max"])
    seen = f"The {field['values']} values lie from {field['min']} to {field['max']}"
    if is_key and high - low < 10 * field["values"]:  # a counter, which goes on rising
        yield _rule(field, "range", "RANGE", seen, min=_outward(min(low, Decimal(0)), high - low, ROUND_FLOOR))
        return
    is_scale = field["kind"] == "integer" and high - low + 1 == field.get("distinct", 0) <= field["values"] / 10
    room = Decimal(0) if is_scale else (high - low) / 5 or abs(high) / 5
    bottom = max(low - room, Decimal(0)) if low >= 0 else low - room
    yield _rule(
        field,
        "range",
        "RANGE",
        seen,
        min=_outward(bottom, room, ROUND_FLOOR),
        max=_outward(high + room, room, ROUND_CEILING),
    )
    if field.get("stddev") and field.get("mean") is not None:
        mean, deviation = Decimal(repr(field["mean"])), Decimal(repr(field["stddev"]))
        reach = deviation * Decimal(max(0.5, 5 / math.sqrt(field["values"])))
        bounds = {
            "min": _outward(mean - reach, reach, ROUND_FLOOR),
            "max": _outward(mean + reach, reach, ROUND_CEILING),
        }
        evidence = f"The mean is {field['mean']:.6g}, with a standard deviation of {field['stddev']:.3g}"
        yield _rule(field, "mean", "STATISTIC", evidence, "WARNING", statistic="mean", **bounds)


def _outward(value: Decimal, room: Decimal, rounding: str) -> int | float:
    """The value rounded away from the data, to about a tenth of the room that was added."""
    if room:
        value = value.quantize(Decimal(1).scaleb(room.adjusted() - 1), rounding, Context(prec=400))
    return int(value) if value == value.to_integral_value() else float(value)
