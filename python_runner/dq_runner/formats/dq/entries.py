"""The entries of `dq.rules` as rules. The macros say what an entry may hold, as they do under dbt."""

import json
import re
from array import array
from collections.abc import Collection, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any
from uuid import UUID

from dq_runner.engines import ENGINES
from dq_runner.errors import DqError
from dq_runner.formats.documents import MAX_DEPTH, Spelt
from dq_runner.formats.entries import bare_key, nearest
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
    if isinstance(value, Spelt | Decimal | UUID):
        return str(value)
    if value is None or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain_value(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range | Set | ValuesView):
        items = [plain_value(item, place, depth + 1) for item in value]
        return sorted(items, key=repr) if isinstance(value, Set) else items
    if isinstance(value, date | time) and str(value) != "NaT":
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f} seconds"
    if isinstance(value, re.Pattern) and value.flags == re.UNICODE:
        return value.pattern
    if type(value).__module__ == "numpy" and not value.shape:  # its text is exact, and its item() may not be
        return value.item() if value.dtype.kind in "iub" else str(value)
    if (cells := _items_of_column(value)) is not None:
        return plain_value(cells, place, depth + 1)
    raise DqError(f"{place}: holds a {type(value).__name__}. Write it as text, a number, a date or a list.")


def _items_of_column(column: Any) -> list[Any] | None:
    """The values of a column of NumPy, pandas, Polars or Arrow, with None for each that pandas calls missing."""
    kind = str(getattr(column, "dtype", None) or getattr(column, "type", "")).lower()
    if type(column).__module__ == "numpy":
        items = list(column)
    elif method := next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name)), None):
        items = list(getattr(column, method)())
    else:
        return None
    if hasattr(column, "isna"):
        items = [None if is_missing else item for item, is_missing in zip(items, column.isna(), strict=True)]
    return [item and _as_printed(item) for item in items] if kind in ("float32", "float") else items


def _as_printed(single: float) -> float:
    """A float of single precision stands for the shortest decimal that gives it."""
    shorter = (float(f"{single:.{digits}g}") for digits in range(1, 10))
    return next((one for one in shorter if array("f", [one])[0] == single), single)


def as_rules(entries: Sequence[Mapping[str, Any]]) -> list[Rule]:
    """Each entry has its `PLACE`. One that is wrong becomes a rule in error, and hides no other."""
    return list(_rules_in(json.dumps(entries)))


@lru_cache(maxsize=16)
def _rules_in(text: str) -> list[Rule]:
    """A program that checks batch after batch gives the same entries each time."""
    macros, entries = without_database(), json.loads(text)
    read = macros.read_rules([_for_macros(entry) for entry in entries])
    rules, types = list[Rule](), macros.known_types()
    for entry, found in zip(entries, read, strict=True):
        problems = _problems(entry, found["problems"], types.get(found["type"], {}).get("spellings", {}))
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


def _problems(entry: Mapping[str, Any], found: list[str], parameters: Collection[str]) -> list[str]:
    """What the macros `found`, and the slips that they would pass over."""
    problems = list(found)
    if isinstance(by_engine := entry.get("by_engine"), Mapping) and by_engine:
        versions = [_for_macros(entry) | own for own in by_engine.values() if isinstance(own, dict)]
        problems = [problem for version in without_database().read_rules(versions) for problem in version["problems"]]
        for engine in (name.strip() for names in by_engine for name in names.split(",")):
            if engine not in ENGINES and (near := nearest(engine, ENGINES)):
                problems.append(f"`by_engine` names the engine {engine}. Did you mean '{near}'?")
    elif by_engine:
        problems.append("`by_engine` must be a mapping of engines to what differs on each.")
    if not isinstance(entry.get("where"), str | None):
        problems.append("`where` must be a SQL condition. Put it in quotes.")
    if len(named := [key for key in ("field", "fields", "column_name") if entry.get(key)]) > 1:
        problems.append(f"`{named[0]}` and `{named[1]}` both name its columns. Keep one of them.")
    for key in (key for key, value in entry.items() if value is None and key not in (*_LABELS, *_LABELS_OF_DQ)):
        if bare_key(key) not in parameters:  # YAML reads {min: 1,000} as a `min` of 1 and a key 000
            problems.append(
                f"`{key}` is no key of this rule. If it belongs to the value before its comma, put that in quotes."
            )
        elif ", line " in entry[PLACE]:  # in Python, None means that it is not given
            problems.append(f"`{key}` has no value. Give it one, or remove it.")
    return problems


def _for_macros(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("by_engine", PLACE, VARIES)}


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
