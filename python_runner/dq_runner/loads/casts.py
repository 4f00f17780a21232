"""Puts values into columns of other types, and shows by a round trip that none is changed on the way."""

from collections.abc import Collection, Mapping, Sequence

from dq_runner.engines.column_types import read_type
from dq_runner.engines.writer import Column, Writer
from dq_runner.errors import DqError
from dq_runner.limits import check_time
from dq_runner.loads.stores import Rows

_ISO = r"^ *([0-9]{4}-[0-9]{2}-[0-9]{2}[T ]?)?([0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]{1,6}0*)?)?)?"
_OFFSET = r" ?(Z|UTC|[+-][0-9]{2}(:?[0-9]{2})?)?"


_GUESSED = {"integer": "BIGINT", "float": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE", "timestamp": "TIMESTAMP"}


def fitted(writer: Writer, rows: str, targets: Mapping[str, Column], place: object) -> str:
    """A query for the rows with the names and types of `targets`, which has a destination column for each of theirs."""
    quote, items, checks = writer.engine.quote, [], {}
    for column in writer.columns(rows):
        if target := targets.get(column.name):
            stored = stored_value(writer, column, target)
            items.append(f"{stored} as {quote(target.name)}")
            if column.spelling != target.spelling:
                checks[column.name] = (
                    f"{quote(column.name)} is not null and ({_is_changed(writer, column, target, stored)})"
                )
    if checks and writer.engine.rows(f"select 1 from ({rows}) as dq_rows where {' or '.join(checks.values())} limit 1"):
        for name, is_changed in checks.items():
            shown = (
                f"select cast({quote(name)} as {writer.text_type}) from ({rows}) as dq_rows where {is_changed} limit 1"
            )
            for (value,) in writer.engine.rows(shown):
                raise DqError(
                    f"{place}: its column {targets[name].name} is {targets[name].spelling}, which would change a value. "
                    "Nothing was written. Change the column's type, or the field's declared one.",
                    detail=f"the value is '{value[:200]}'",
                )
    return f"select {', '.join(items)} from ({rows}) as dq_rows"


def stored_value(writer: Writer, column: Column, target: Column) -> str:
    """SQL for what the target gets for the column's value."""
    value = writer.engine.quote(column.name)
    if column.spelling == target.spelling:
        return value
    if column.type.kind == "float" and target.type.kind in ("decimal", "float") and target.type.name != "money":
        value = f"cast({value} as {writer.text_type})"  # a direct cast would cut digits off, or make some up
    if target.type.kind == "timestamptz":
        value = _instant(writer, column)
    return f"cast({value} as {target.spelling})"


def _instant(writer: Writer, column: Column) -> str:
    """A time without an offset is in UTC."""
    value = writer.engine.quote(column.name)
    if column.type.kind == "timestamptz":
        return value
    if column.type.kind != "text":
        return writer.as_instant(value)
    has_offset = f"{writer.without(value, _ISO + ' *$')} <> ''"
    return f"case when {has_offset} then cast({value} as {writer.instant_type}) else {writer.as_instant(value)} end"


def _is_changed(writer: Writer, column: Column, target: Column, stored: str) -> str:
    """SQL for whether `stored` says something else than the column's value, which is not null."""
    source, kind, value = column.type, target.type.kind, writer.engine.quote(column.name)

    def as_text(sql: str) -> str:
        return f"cast({sql} as {writer.text_type})"

    def digits(sql: str) -> str:
        """A cast that rounds always changes these, while 1.50 and 15e-1 have the same."""
        return writer.without(writer.without(as_text(sql), "[eE][-+]?[0-9]+ *$|[^0-9]"), "^0+|0+$")

    if source.is_number and target.type.is_number:
        return f"{digits(stored)} <> {digits(value)}"
    if target.type.name == "char":  # to which blanks at the end mean nothing
        return f"rtrim({as_text(stored)}) <> rtrim({as_text(value)})"
    if kind == "text":
        return f"{as_text(stored)} <> {as_text(value)}"
    if source.kind == "timestamptz" and kind != "timestamptz":
        return "true"  # it would come back as another instant in another time zone
    if kind == "json" or (source.kind, kind) == ("text", "boolean"):
        return "false"  # the cast takes the whole value or fails
    if kind == "timestamptz" and source.kind in ("date", "timestamp"):
        return f"{stored} <> {_instant(writer, column)} or {writer.without(as_text(value), '[.][0-9]{7}')} <> {as_text(value)}"
    if source.kind != "text":
        return f"{as_text(f'cast({stored} as {column.spelling})')} <> {as_text(value)}"
    if target.type.is_number:
        is_code = f"{writer.without(value, '^ *[-+]?0[0-9]')} <> {value}"
        return f"{is_code} or {digits(stored)} <> {digits(value)}"
    if target.type.is_date_or_timestamp or kind == "time":
        # Any other spelling would be read by the server's own settings.
        unread = writer.without(value, _ISO + (_OFFSET if kind == "timestamptz" else "") + " *$")
        widest = "time" if kind == "time" else writer.instant_type
        exact = _instant(writer, column) if kind == "timestamptz" else f"cast({value} as {widest})"
        return f"case when {unread} = '' then cast({stored} as {widest}) <> {exact} else true end"
    return " <> ".join(writer.without(f"lower({sql})", "[-\"' {}()]") for sql in (as_text(stored), value))


def outgrown(rows: Rows, there: Sequence[Column], declared: Collection[str]) -> list[str]:
    """The undeclared numbers, dates and booleans among a table's columns that some of the scratch database's rows do not fit."""
    targets, found = {one.name.lower(): one for one in there}, []
    for column in (one for one in rows.columns if one.name.lower() not in declared and not one.name.startswith("_")):
        target = targets.get(column.name.lower())
        kind = target.type.kind if target else "text"
        if target and kind in _GUESSED and kind != column.type.kind:
            try:
                trial = Column(column.name, _GUESSED[kind], read_type(_GUESSED[kind]))
                fitted(rows.writer, rows.query, {column.name: trial}, "")
            except Exception:  # a value that would be changed, or that the engine cannot cast
                check_time()
                found.append(target.name)
    return found
