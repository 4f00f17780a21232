"""Which rules a profile supports. Each carries its evidence as its description, and room for ordinary change.

A rule blocks only if there is a reason for it beyond today's rows. That all postcodes differ, or that no amount has yet
passed 900, may be chance, so such a rule only warns.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from dq_runner.model.report import SubjectReport
from dq_runner.model.rules import Rule

MOST_CATEGORIES = 20
_ENOUGH = 10
"""Fewer values than this are no evidence of a key, a range or a fixed length."""
_ENOUGH_TO_BLOCK = 30
"""With fewer rows than this, it may well be chance that none is null."""
_ID_WORDS = frozenset(
    {"id", "ids", "key", "uuid", "guid", "pk", "fk", "sk", "hash", "ref", "number", "no", "nr", "sku"}
)
_TEXT_WORDS = frozenset(
    {
        "name",
        "firstname",
        "lastname",
        "surname",
        "username",
        "title",
        "subject",
        "description",
        "desc",
        "summary",
        "text",
    }
    | {"comment", "comments", "note", "notes", "remark", "remarks", "message", "body", "feedback", "review"}
    | {"address", "street", "city", "postcode", "zip", "zipcode", "email", "phone", "url"}
)
_GENERATED_ID = re.compile(r"[0-9a-f-]{16,}|\D{0,12}\d{4,}", re.IGNORECASE)
Field = Mapping[str, Any]


def propose(subject: SubjectReport, table: str) -> list[Rule]:
    rows = subject.row_count or 0
    if not rows:
        return []
    rules = [Rule("not-empty", "MIN_ROW_COUNT", parameters={"min": 1}, description=f"The table has {rows} rows.")]
    columns = [field for field in subject.profile if not _is_nested(field)]
    has_key = False
    for field in subject.profile:
        is_own_id = not _is_nested(field) and _is_own_id(field, table, is_first=field is columns[0])
        # What an object or array holds is left to the rules on its own members and items.
        has_values = field["values"] and not _holds_others(field, subject.profile)
        own = [*_completeness(field, rows, is_own_id), *(_values(field, is_own_id) if has_values else ())]
        has_key |= "items" not in field and any(rule.type == "UNIQUE" for rule in own)
        rules += own
    if rows >= _ENOUGH and not has_key and len(columns) > 1:
        names = tuple(field["field"] for field in columns)
        evidence = f"No two of the {rows} rows are alike in all of these fields."
        rules.append(Rule("no-duplicate-rows", "UNIQUE", names, {"nulls_equal": True}, "WARNING", description=evidence))
    return rules


def _is_nested(field: Field) -> bool:
    """Whether it is a member or an item inside a column."""
    return "column" in field


def _holds_others(field: Field, profile: Sequence[Field]) -> bool:
    starts = (f"{field['field']}.", f"{field['field']}[")
    return any(_is_nested(other) and other["field"].startswith(starts) for other in profile)


def _rule(field: Field, label: str, kind: str, evidence: str, severity: str = "BLOCKING", **parameters: Any) -> Rule:
    return Rule(f"{field['field']}-{label}", kind, (field["field"],), parameters, severity, description=f"{evidence}.")


def _words(name: str) -> list[str]:
    """Of a name in snake case or camel case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)] or [""]


def _is_id(field: Field) -> bool:
    return _words(field["field"])[-1] in _ID_WORDS or field["type"].lower() == "uuid"


def _is_own_id(field: Field, table: str, *, is_first: bool) -> bool:
    """Whether the column is named as the table's key, like `id`, or `order_id` in `stg_orders`, and not as another's."""
    *thing, _ = _words(field["field"])
    names_the_table = bool(thing) and _words(table)[-1].startswith(thing[-1].removesuffix("y"))
    return _is_id(field) and (not thing or names_the_table or is_first)


def _completeness(field: Field, rows: int, is_own_id: bool) -> Iterator[Rule]:
    rows, noun = (field["items"], "items") if "items" in field else (rows, "rows")
    if not rows:
        return
    share = field["nulls"] / rows
    # Three standard errors, and at least half as many again.
    limit = math.ceil(100 * (share + max(3 * math.sqrt(share * (1 - share) / rows), min(share / 2, 0.1), 0.01))) / 100
    if not share:
        yield _rule(
            field,
            "present",
            "NOT_NULL",
            f"None of {rows} {noun} is null",
            _severity(is_own_id or rows >= _ENOUGH_TO_BLOCK),
        )
    elif limit < 1:
        yield _rule(
            field,
            "mostly-present",
            "NULL_RATIO_MAX",
            f"{field['nulls']} of {rows} {noun} are null",
            "WARNING",
            max_ratio=limit,
        )


def _severity(blocks: bool) -> str:
    return "BLOCKING" if blocks else "WARNING"


def _values(field: Field, is_own_id: bool) -> Iterator[Rule]:
    count, distinct, kind = field["values"], field.get("distinct"), field["kind"]
    is_key = count >= _ENOUGH and distinct == count and kind in ("integer", "text", "other")
    if is_key:
        yield _rule(field, "unique", "UNIQUE", f"All {count} values differ", _severity(is_own_id))
    if kind in ("integer", "decimal", "float") and count >= _ENOUGH and field.get("min") is not None:
        yield from _numbers(field, is_key or _is_id(field))
    if kind in ("text", "other") and _is_category(field):
        values = sorted(value for value, _ in field["top_values"])
        evidence = f"The {count} values are " + ("all the same" if distinct == 1 else f"of {distinct} kinds")
        is_settled = len(values) > 1 and min(times for _, times in field["top_values"]) >= _ENOUGH
        yield _rule(field, "known", "ALLOWED_VALUES", evidence, _severity(is_settled), values=values)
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
    """Few values, each seen often enough that there are unlikely to be others. Ids and free text always get more."""
    top = field.get("top_values") or ()
    is_whole = 0 < len(top) <= MOST_CATEGORIES and len(top) == field.get("distinct")
    is_text = _words(field["field"])[-1] in _TEXT_WORDS or any(
        len(value) > 40 or len(value.split()) > 4 for value, _ in top
    )
    is_id = _is_id(field) or all(_GENERATED_ID.fullmatch(value) for value, _ in top)
    return is_whole and not (is_text or is_id) and field["values"] >= max(_ENOUGH, 3 * len(top))


def _numbers(field: Field, is_id: bool) -> Iterator[Rule]:
    low, high = Decimal(field["min"]), Decimal(field["max"])
    seen = f"The {field['values']} values lie from {field['min']} to {field['max']}"
    if is_id and (_is_id(field) or high - low < 10 * field["values"]):  # a counter, which goes on rising
        yield _rule(
            field,
            "range",
            "RANGE",
            seen,
            _severity(low >= 0 and _is_id(field)),
            min=_outward(min(low, Decimal(0)), high - low, ROUND_FLOOR),
        )
        return
    is_scale = field["kind"] == "integer" and high - low + 1 == field.get("distinct", 0) <= field["values"] / 10
    room = Decimal(0) if is_scale else (high - low) / 5 or abs(high) / 5
    bottom = max(low - room, Decimal(0)) if low >= 0 else low - room
    yield _rule(
        field,
        "range",
        "RANGE",
        seen,
        "WARNING",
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
