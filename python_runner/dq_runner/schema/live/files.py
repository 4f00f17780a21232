"""The layout of a source that is made of files."""

from collections.abc import Sequence

from dq_runner.errors import DqError
from dq_runner.model.rules import DataFile
from dq_runner.schema.records import Field, Layout, fold
from dq_runner.schema.types import ColumnType, differences, from_sql

NO_DECLARED_FIELD = "A file has none of the declared fields"
_TIME = r"(\d{1,4}[-/. ]\w{1,9}[-/., ]+\d{1,4}|\d{8}|\d{10,14}|\w{3,9} \d\d?, \d{4})([T ].*)?|\d\d?:\d\d.*"
_SPELLINGS = {  # from the narrowest type to the widest
    "Integer": r"[-+]?\d+",
    "Number": r"(?i)[-+]?((\d{1,3}([,.' ]\d{3})+|\d+)([.]\d*|,\d+)?|[.,]\d+)(e[-+]?\d+)?|nan|-?inf(inity)?",
    "Timestamp": _TIME,
    "Boolean": r"(?i)true|false|[tfyn01]|yes|no",
}


def _inferred(fitting: Sequence[str] | None, expected: ColumnType | None) -> ColumnType:
    """Text has no types of its own, so it is of the expected type for as long as its values can be read as that."""
    if expected and (fitting is None or expected.family not in _SPELLINGS or expected.family in fitting):
        return ColumnType(expected.hop, expected.sql)
    return ColumnType(fitting[0] if fitting else "String")


def describe(data: DataFile, expected: Layout) -> Layout:
    """All files as one layout, which differs from the expected one wherever any of them does."""
    from dq_runner.data.tables import peek

    known = expected.by_name()
    fields: dict[str, Field] = {}
    lacking: set[str] = set()
    for columns in peek(data, [field.name for field in expected.fields], _SPELLINGS):
        absent = known.keys() - {fold(name) for name, _, _ in columns}
        if known and absent == known.keys() and any(not stored for _, stored, _ in columns):  # its names may be a row
            raise DqError(
                f"{NO_DECLARED_FIELD}. If its header is missing, have it sent again. Otherwise edit the record."
            )
        lacking |= absent
        for name, stored, fitting in columns:
            wanted = known[fold(name)].type if fold(name) in known else None
            field = Field(
                name,
                from_sql("real" if stored == "FLOAT" else stored) if stored else _inferred(fitting, wanted),
                stored or "",
            )
            if fold(name) not in fields or (wanted and differences(wanted, field.type, exact=True, live=True)):
                fields[fold(name)] = field
    return Layout(tuple(field for name, field in fields.items() if name not in lacking), None)
