"""What a pandas column of Python objects holds. Libraries convert such a column by its first values, and change the rest."""

import json
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy
import pandas

_FAMILIES: dict[str, Any] = {
    "booleans": (bool, numpy.bool_),
    "text": str,
    "bytes": (bytes, bytearray),
    "durations": (timedelta, numpy.timedelta64),
    "numbers": Real,
    "decimals": Decimal,
    "timestamps": (datetime, numpy.datetime64),
    "dates": date,
    "times": time,
    "UUIDs": UUID,
    "lists": (list, tuple, numpy.ndarray),
    "mappings": dict,
}
"""The objects that can be of one SQL type. A subclass comes before its parent."""
NESTED = {"lists", "mappings"}


@cache
def _family_of(kind: type) -> str:
    known = (family for family, kinds in _FAMILIES.items() if issubclass(kind, kinds))
    return next(known, f"objects of the class {kind.__name__}")


def _is_null(value: Any) -> bool:
    return value is None or (pandas.api.types.is_scalar(value) and pandas.isna(value))


def families_of(values: list[Any]) -> set[str]:
    """In words, such as "timestamps with a zone". The values are not null."""
    families = set(map(_family_of, set(map(type, values))))
    if families not in ({"timestamps"}, {"times"}):
        return families
    zoned = {getattr(value, "tzinfo", None) is not None for value in values}
    return {f"{family} with{'' if has_zone else 'out'} a zone" for family in families for has_zone in zoned}


def is_unknown(family: str) -> bool:
    return family.startswith("objects")


def what_is_rounded(values: list[Any], family: str) -> str | None:
    """What no SQL type keeps of these values, which are of one family."""
    if family == "times with a zone":
        return "times of day with a zone"
    if family.startswith(("timestamps", "durations")):
        as_pandas = pandas.Timedelta if family == "durations" else pandas.Timestamp
        finer = (as_pandas(value) for value in values if type(value) not in (datetime, timedelta))
        return (
            "nanoseconds"
            if any(getattr(one, "nanosecond", 0) or getattr(one, "nanoseconds", 0) for one in finer)
            else None
        )
    if family == "numbers" and len({issubclass(kind, Integral) for kind in set(map(type, values))}) > 1:
        is_lost = any(isinstance(value, Integral) and abs(int(value)) > 2**53 for value in values)
        return "large whole numbers beside floats" if is_lost else None
    if family == "decimals":
        if not all(value.is_finite() for value in values):
            return "infinite decimals"
        digits = max(0, *(value.adjusted() + 1 for value in values)) - min(
            0, *(value.as_tuple().exponent for value in values)
        )
        return "decimals of more than 38 digits" if digits > 38 else None
    return None


def has_one_type(values: list[Any]) -> bool:
    """Whether these lists or mappings are so alike, at every depth, that one nested SQL type holds them as they are."""
    family, *others = families_of(values) or {""}
    if others or not family or is_unknown(family):
        return False
    if family == "lists":
        return has_one_type([item for value in values for item in value if not _is_null(item)])
    if family != "mappings":
        return not what_is_rounded(values, family)
    names, *other_names = {frozenset(value) for value in values}
    if other_names or not names or len({name.lower() for name in names if isinstance(name, str) and name}) < len(names):
        return False
    members = defaultdict[str, list[Any]](list)
    for name, member in (pair for value in values for pair in value.items() if not _is_null(pair[1])):
        members[name].append(member)
    return all(has_one_type(members[name]) for name in names)


def as_json(value: Any) -> str:
    """A number keeps its digits, and a time is its ISO text, in UTC if it has a zone.
    Raises `TypeError` for what JSON cannot hold."""
    if _is_null(value):
        return "null"
    kind: type = type(value)
    family = _family_of(kind)
    if family == "mappings":
        return "{" + ", ".join(f"{json.dumps(str(name))}: {as_json(item)}" for name, item in value.items()) + "}"
    if family == "lists":
        return "[" + ", ".join(map(as_json, value)) + "]"
    if family in ("numbers", "decimals", "booleans"):
        return json.dumps(str(value)) if "inf" in (text := str(value).lower()) else text
    if family == "bytes" or is_unknown(family):
        raise TypeError(family)
    value = value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value
    return json.dumps(value.isoformat() if hasattr(value, "isoformat") else str(value))
