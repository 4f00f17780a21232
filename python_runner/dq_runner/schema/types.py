"""A column's type as a catalog keeps it, in Hop's terms, and how two of them differ."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from dq_runner.engines.column_types import declared_narrow_name, is_same_name, read_type

UNBOUNDED = 9_999_999
"""The length of large text, which is the number that Hop uses for it."""

HOP_TYPES = {1: "Number", 2: "String", 3: "Date", 4: "Boolean", 5: "Integer", 6: "BigNumber", 8: "Binary"}
HOP_TYPES[9] = "Timestamp"
HOP_CODES = {name: code for code, name in HOP_TYPES.items()}
_KIN = {"BigNumber": "Number", "Date": "Timestamp"}
_ANY_SHAPE = ("json", "jsonb", "variant")
_HOP_TYPE_OF_KIND = {
    "integer": "Integer",
    "decimal": "Number",
    "float": "Number",
    "boolean": "Boolean",
    "binary": "Binary",
}
_HOP_TYPE_OF_KIND |= dict.fromkeys(("date", "time", "timetz"), "Date") | dict.fromkeys(
    ("timestamp", "timestamptz"), "Timestamp"
)
_DIGITS = {"tinyint": 3, "smallint": 4, "integer": 9, "bigint": 18, "hugeint": 38}
_DIGITS |= {"utinyint": 3, "usmallint": 5, "uinteger": 10, "ubigint": 20}


@dataclass(frozen=True, slots=True)
class ColumnType:
    """None stands for what is not stated, or what the engine does not keep."""

    hop: str | None = None
    sql: str | None = None
    length: int | None = None
    scale: int | None = None
    second_digits: int | None = None
    """The digits that a time has after the second."""
    narrow: str | None = field(default=None, compare=False)
    """Its `narrow_name`, which counts only against another."""

    @property
    def family(self) -> str | None:
        return _KIN.get(self.hop or "", self.hop)

    @property
    def is_sized(self) -> bool:
        return self.family in ("String", "Integer", "Number")

    @property
    def is_float(self) -> bool:
        """Known to be a floating-point number, whose digits have no limit."""
        return self.family == "Number" and not self.length and bool(self.sql and read_type(self.sql).kind == "float")

    @property
    def spelling(self) -> str:
        """What a catalog of SQL types declares for it."""
        return self.narrow or self.label(exact=True).lower()

    def shown(self, *, exact: bool) -> str:
        """Its name in a message. An issue's id has the `label`, which is the same on every engine."""
        return self.narrow if exact and self.narrow else self.label(exact=exact or self.is_float)

    def label(self, *, exact: bool = False) -> str:
        """`String(50)`; with `exact`, `varchar(50)`."""
        name = (self.sql if exact else None) or self.hop or "no type"
        if self.length == UNBOUNDED:
            return "text" if name == "varchar" else f"{name}(unbounded)"
        if exact and self.second_digits is not None:
            return f"{name}({self.second_digits})"
        if self.length is None or not self.is_sized or (name == self.sql and self.hop == "Integer"):
            return name
        scale = f",{self.scale}" if self.family == "Number" and self.scale else ""
        return f"{name}({self.length}{scale})"


@lru_cache(maxsize=4096)
def from_sql(text: str) -> ColumnType:
    """A type as SQL writes it. One that is not known here is text to Hop, and keeps its own name."""
    if not text.strip():
        return ColumnType()
    kind = read_type(text)
    hop = _HOP_TYPE_OF_KIND.get(kind.kind, "String")
    if kind.name in _DIGITS:
        return ColumnType(hop, kind.name, _DIGITS[kind.name], 0)
    if kind.name == "text":
        return ColumnType(hop, "varchar", UNBOUNDED)
    if hop in ("Date", "Timestamp"):
        return ColumnType(hop, kind.name, second_digits=kind.size)
    return ColumnType(hop, kind.name, kind.size and min(kind.size, UNBOUNDED), kind.scale)


def size(value: object) -> int | None:
    """A length or scale as Hop stores it: null, "" and "-1" are unset. Raises ValueError on anything else."""
    text = "" if value is None else str(value).strip()
    number = int(text) if text else -1
    return None if number < 0 else min(number, UNBOUNDED)


@lru_cache(maxsize=4096)
def from_hop(code: object, native: str | None, length: object, scale: object) -> ColumnType:
    """A field of a record. `code` is Hop's type, by number or by name."""
    text = str(code or "0").strip()
    hop = HOP_TYPES.get(int(text)) if text.isdecimal() else text.capitalize().replace("Bignumber", "BigNumber")
    native = (native or "").strip()
    own = ColumnType(native) if native in HOP_CODES else from_sql(native)
    if hop in (None, "String") and own.hop:
        hop = own.hop
    stated, stated_scale = size(length) or None, size(scale)
    if own.length == UNBOUNDED and (stated is None or stated >= 65_535):
        stated = UNBOUNDED
    own = replace(own, hop=hop, narrow=declared_narrow_name(native))
    return replace(own, length=stated or own.length, scale=own.scale if stated_scale is None else stated_scale)


def hop_field(native: str, kind: ColumnType) -> dict[str, str | int]:
    """The keys in which a field of a record keeps its type."""
    length, scale = ("" if number is None else str(number) for number in (kind.length or None, kind.scale))
    return {"sourceDataType": native, "length": length, "precision": scale, "hopType": HOP_CODES.get(kind.hop or "", 0)}


def band(digits: int) -> int:
    """Integer lengths in one band are one SQL type."""
    return sum(digits > limit for limit in (5, 10, 19))


def logical_type(kind: ColumnType) -> str:
    """The class of a type, by its name in ODCS."""
    own = read_type(kind.sql).kind if kind.sql else ""
    if own in ("array", "object", "time", "timetz"):
        return own.removesuffix("tz")
    return {"BigNumber": "number", "Binary": "string"}.get(kind.hop or "", str(kind.hop).lower())


def _shown(number: int | None) -> str:
    return "unset" if number is None else "unbounded" if number == UNBOUNDED else str(number)


def differences(expected: ColumnType, actual: ColumnType, *, exact: bool, live: bool, sizes: bool = True) -> list[str]:
    """How two types differ, in the words of Hop's issue ids.

    `exact` tells SQL types apart that Hop takes as one. With `live`, what either side leaves unstated is no difference.
    """
    if expected == actual or (live and not (expected.hop and actual.hop)):
        return []
    classes = {logical_type(expected), logical_type(actual)} if exact else set()
    if exact and live and expected.sql in ("array", "object") and (len(classes) == 1 or actual.sql in _ANY_SHAPE):
        return []
    if len(classes) > 1 and classes & {"array", "object", "time"} and (actual.sql or not live):
        return [f"type expected {expected.label(exact=True)} → actual {actual.label(exact=True)}"]
    if exact and expected.sql and actual.sql:
        names = {expected.sql, actual.sql}
        lengthless_text = live and names == {"char", "varchar"} and actual.length is None
        either_float = "float" in names and names < {"float", "real", "double precision"}
        digits = [6 if kind.second_digits is None else kind.second_digits for kind in (expected, actual)]
        is_other_precision = sizes and digits[0] != digits[1] and not (live and expected.second_digits is None)
        if is_other_precision or not (is_same_name(expected.sql, actual.sql) or lengthless_text or either_float):
            return [f"type expected {expected.label(exact=True)} → actual {actual.label(exact=True)}"]
    elif expected.family != actual.family:
        if exact and live and (expected.family, actual.family) == ("Number", "Integer"):
            return []
        return [f"type expected {expected.hop or 'unset'} → actual {actual.hop or 'unset'}"]
    if not sizes or not expected.is_sized:
        return []
    if live and not exact and is_decimal_for_float(expected, actual):
        return [f"type expected {expected.label()} → actual {actual.sql}"]
    found = []
    if not _same_length(expected, actual, exact=exact, live=live):
        found.append(f"expected length {_shown(expected.length)} → actual length {_shown(actual.length)}")
    unstated = live and None in (expected.scale, actual.scale)
    if expected.family == "Number" and not unstated and (expected.scale or 0) != (actual.scale or 0):
        found.append(f"expected precision {_shown(expected.scale)} → actual precision {_shown(actual.scale)}")
    return found


def differ_narrowly(expected: ColumnType, actual: ColumnType) -> bool:
    """Whether both have a narrow name, and not the same. A decimal's size is left to `differences`."""
    return len({re.sub(r"(?<=decimal)\(.*\)", "", kind.narrow) for kind in (expected, actual) if kind.narrow}) == 2


def _same_length(expected: ColumnType, actual: ColumnType, *, exact: bool, live: bool) -> bool:
    one, other = expected.length, actual.length
    if one is None or other is None:
        return live or {one, other} <= {None, UNBOUNDED}
    if expected.family == "Integer":
        return band(one) == band(other)
    if expected.family == "Number" and not exact and expected.scale == actual.scale:
        return one - other in (0, expected.scale)
    return one == other


def has_added_scale(declared: ColumnType, column: ColumnType) -> bool:
    """Whether the column is what Hop creates for a decimal: it makes Number(9,2) a numeric(11,2)."""
    if not (declared.family == column.family == "Number" and declared.length and declared.scale):
        return False
    return (column.length, column.scale) == (declared.length + declared.scale, declared.scale)


def is_decimal_for_float(column: ColumnType, needed: ColumnType) -> bool:
    """Whether floating-point values meet a number of limited digits. No length is enough for them."""
    is_limited = column.family == "Number" and column.length not in (None, UNBOUNDED)
    return is_limited and needed.is_float and not (column.sql and read_type(column.sql).kind == "float")


def is_narrower(column: ColumnType, needed: ColumnType) -> bool:
    """Whether a value of type `needed` may not fit in `column`, which is of the same family."""
    if column.family != needed.family or not column.is_sized or column.length is None or needed.length is None:
        return False
    if column.length == UNBOUNDED:
        return False
    if column.family == "Integer":
        return band(column.length) < band(needed.length)
    if column.family == "Number":
        have, need = column.scale or 0, needed.scale or 0
        return have < need or column.length - have < needed.length - need
    return column.length < needed.length


def widest(one: ColumnType, other: ColumnType) -> ColumnType:
    """The smallest type like `one` that holds the values of both."""
    if not is_narrower(one, other) or one.length is None or other.length is None:
        return one
    if one.family != "Number" or other.length == UNBOUNDED:
        return replace(one, length=other.length)
    scale = max(one.scale or 0, other.scale or 0)
    return replace(
        one, length=max(one.length - (one.scale or 0), other.length - (other.scale or 0)) + scale, scale=scale
    )
