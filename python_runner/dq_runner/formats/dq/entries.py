"""The entries of `dq.rules` as rules. The macros say what an entry may hold, as they do under dbt."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.documents import MAX_DEPTH, Spelt
from dq_runner.macros.host import without_database
from dq_runner.model.rules import Rule

PLACE = "dq place"
"""A key that dq adds to each entry, for where it was written."""
VARIES = "dq varies"
"""Another, which is true if a variable stands in the entry's `where`."""
_LABELS = ("id", "type", "field", "fields", "column_name", "severity", "dimension", "name", "description", "where")
_LABELS_OF_DQ = ("skip", "error", "stage", "result_key", PLACE, VARIES)


def plain_value(value: Any, place: str, depth: int = 0) -> Any:
    """A value from YAML or from Python, in the types that the macros read. A number keeps all of its digits."""
    if depth > MAX_DEPTH:
        raise DqError(f"{place}: is nested more than {MAX_DEPTH} deep. Check that it does not hold itself.")
    if isinstance(value, Enum):
        return plain_value(value.value, place, depth)
    if isinstance(value, Spelt | Decimal):
        return str(value)
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain_value(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        items = [plain_value(item, place, depth + 1) for item in value]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f} seconds"
    if isinstance(value, re.Pattern) and value.flags == re.UNICODE:
        return value.pattern
    for method in ("to_pylist", "to_list", "tolist"):  # a column or a number of Arrow, Polars, pandas or NumPy
        if hasattr(value, method):
            return plain_value(getattr(value, method)(), place, depth + 1)
    raise DqError(f"{place}: holds a {type(value).__name__}. Write it as text, a number, a date or a list.")


def as_rules(entries: Sequence[Mapping[str, Any]]) -> list[Rule]:
    """Each entry has its `PLACE`. One that is wrong becomes a rule in error, and hides no other."""
    macros = without_database()
    read = macros.read_rules([_for_macros(entry) for entry in entries])
    rules, types = list[Rule](), macros.known_types()
    for entry, found in zip(entries, read, strict=True):
        problems = found["problems"]
        if isinstance(by_engine := entry.get("by_engine"), Mapping) and by_engine:
            versions = [_for_macros(entry) | own for own in by_engine.values() if isinstance(own, dict)]
            problems = [problem for version in macros.read_rules(versions) for problem in version["problems"]]
        elif by_engine:
            problems = [*problems, "`by_engine` must be a mapping of engines to what differs on each."]
        problems = [*problems, *_cut_at_commas(entry, types.get(found["type"], {}).get("spellings", {}))]
        if not isinstance(entry.get("where"), str | None):
            problems = [*problems, "`where` must be a SQL condition. Put it in quotes."]
        rules.append(
            Rule(
                id=found["id"],
                type=found["type"],
                fields=tuple(found["fields"]),
                parameters={key: value for key, value in entry.items() if key not in (*_LABELS, *_LABELS_OF_DQ)},
                severity=found["severity"],
                dimension=found["dimension"],
                name=_text(found["name"]),
                description=_text(found["description"]),
                where=_text(found["where"]),
                origin=None if problems else entry[PLACE],
                error=f"{entry[PLACE]}: {' '.join(dict.fromkeys(problems))}" if problems else None,
                skip=found["skip"],
                stage=found["stage"],
                has_variable_filter=bool(entry.get(VARIES)),
            )
        )
    return rules


def _cut_at_commas(entry: Mapping[str, Any], known: Collection[str]) -> list[str]:
    """YAML reads {min: 1,000} as a `min` of 1 and a key 000, which the macros would pass over for having no value."""
    return [
        f"`{key}` is no key of this rule. If it belongs to the value before its comma, put that value in quotes."
        for key, value in entry.items()
        if value is None and key not in (*_LABELS, *_LABELS_OF_DQ) and key.replace("_", "").lower() not in known
    ]


def _for_macros(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("by_engine", PLACE, VARIES)}


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
