"""Which columns of a file are read from their text, and what the rule file says about each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dq_runner.data.date_patterns import date_patterns
from dq_runner.data.options import Options, read_options
from dq_runner.data.parts import ANY_DIGITS, Part
from dq_runner.data.type_inference import Chooser, Column
from dq_runner.engines import Scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError
from dq_runner.model.rules import DataFile, DeclaredColumn, Notation


def text_columns(
    chooser: Chooser, parts: Sequence[Part], stored: Mapping[str, str], data: DataFile, cleaning: str | None
) -> tuple[list[Column], dict[str, str]]:
    """The columns whose text is to be given a type, and SQL for every column as it stands. `cleaning` is as for `load`."""
    scratch, options, declared = chooser.scratch, read_options(data.options), data.types
    own = {name: kind for part in parts for name, kind in part.types.items()}
    wide = {name for name, kind in own.items() if kind == ANY_DIGITS}
    types = {name: _scratch_type(scratch, name, kind) for name, kind in (own | dict(declared)).items()}
    texts = {name for part in parts for name in (part.names if part.is_typed else part.texts)}
    points = wide | {name for part in parts for name in part.points}
    columns = []
    for name, kind in stored.items():
        notation = data.columns.get(name, DeclaredColumn()).notation
        is_from_text = kind == "VARCHAR" or _is_recast(kind, types.get(name), notation.zone)
        if (
            not is_from_text
            or types.get(name) == "VARCHAR"
            or (name not in types and all(one.is_typed for one in parts))
        ):
            continue
        value = (
            _text_of(name, options)
            if kind == "VARCHAR"
            else f"cast({_without_markers(name, kind, options)} as varchar)"
        )
        column = Column(
            name,
            _without_currency(value, notation.currency) if notation.currency else value,
            types.get(name),
            is_text=name in texts,
            must_fit=name not in types or (name in wide and types[name] == "DOUBLE"),
            is_declared_float=read_type(declared.get(name, "text")).kind == "float",
            is_judged_as_written=kind == "VARCHAR" and data.columns.get(name, DeclaredColumn()).is_judged_as_written,
            options=_with_notation(options, notation, name, kind, chooser, parts),
        )
        if cleaning is not None and not column.must_fit:
            is_plain = not (column.spelling_option or chooser.has_semicolons)
            column.must_fit = is_plain or mentions(cleaning, name)
        if name in points or read_type(kind).is_number or (chooser.is_own_file and notation.decimal):
            commas = f"select 1 from {chooser.rows} where contains({column.sql}, ',') limit 1"
            column.has_points = column.options.decimal != "," or not scratch.row(commas)
        columns.append(column)
    as_text = {name for name, kind in stored.items() if "VARCHAR" in (kind, types.get(name))}
    return columns, {
        name: _text_of(name, options) if name in as_text else _without_markers(name, kind, options)
        for name, kind in stored.items()
    }


def mentions(sql: str, name: str) -> bool:
    return bool(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql))


def _without_currency(value: str, symbol: str) -> str:
    """It may stand before or after the digits."""
    around = rf"^([^\d]*){re.escape(symbol)}\s*(.*\d.*)$|^(.*\d)\s*{re.escape(symbol)}([^\d]*)$"
    return rf"regexp_replace({value}, {text(around)}, '\1\2\3\4')"


def _with_notation(
    options: Options, notation: Notation, name: str, stored: str, chooser: Chooser, parts: Sequence[Part]
) -> Options:
    """What a rule file says of one column wins over the options for the whole file."""
    pattern, zone = notation.pattern or options.date_format, notation.zone
    try:
        patterns = date_patterns(pattern) if pattern else []
        if zone and not chooser.scratch.row(
            f"select 1 from pg_timezone_names() where lower(name) = lower({text(zone)})"
        ):
            raise DqError(f"the time zone {zone} is unknown, and must be a name such as Europe/Paris")
        if notation.decimal not in (None, ".", ","):
            raise DqError(f"its decimal mark must be a point or a comma, not {notation.decimal}")
        # A stored date comes here as year-month-day, which such a pattern would misread.
        is_like_iso = any(one.strptime.startswith("%Y-%d") for one in patterns)
        if is_like_iso and any(part.has_typed_cells for part in parts):
            raise DqError(f"in the format {pattern}, a workbook's dates cannot be told from its texts")
    except DqError as error:
        raise DqError(
            f"{parts[0].file}: its column {name} cannot be read as declared: {error}. Correct that."
        ) from None
    is_stored = read_type(stored).is_date_or_timestamp or (is_like_iso and chooser.is_own_file)
    return replace(
        options, date_format=None if is_stored else pattern, timezone=zone, decimal=notation.decimal or options.decimal
    )


def _scratch_type(scratch: Scratch, name: str, kind: str) -> str:
    """A number without a size, or with one past any decimal's, is a double unless that would round it."""
    declared = read_type(kind)
    is_unsized = declared.name == "float" or (declared.name == "numeric" and (declared.size or 39) > 38)
    return "DOUBLE" if is_unsized else scratch.own_spelling(name, kind)


def _is_recast(stored: str, declared: str | None, zone: str | None) -> bool:
    """A stored type stands unless the declared one is of another family, may have no room for it, or is in a zone."""
    found, wanted = read_type(stored), read_type(declared or stored)
    if found.is_nested or found.kind == "json":
        return False
    if found.is_number and wanted.is_number:
        return (wanted.kind == "integer" and found.kind != "integer") or (wanted.kind == "decimal" and found != wanted)
    if found.is_date_or_timestamp and wanted.is_date_or_timestamp:
        return bool(zone) and found.kind != wanted.kind
    return found != wanted


def _text_of(name: str, options: Options) -> str:
    value = f"cast({quoted(name)} as varchar)"
    nulls = ", ".join(map(text, options.null_values))
    return f"case when trim({value}) not in ({nulls}) then {value} end" if nulls else value


def _without_markers(name: str, stored: str, options: Options) -> str:
    """A marker such as -999 or 9999-12-31 stands for null among stored numbers and dates too."""
    kind = read_type(stored)
    if not options.null_values or not (kind.is_number or kind.is_date_or_timestamp):
        return quoted(name)
    is_whole = kind.kind == "integer"
    wide = "hugeint" if is_whole else "double" if kind.kind == "decimal" else stored
    fitting = [one for one in options.null_values if not is_whole or re.fullmatch(r"[-+]?\d+(\.0*)?", one)]
    markers = ", ".join(f"try_cast({text(marker)} as {wide})" for marker in fitting) or "null"
    return f"case when not coalesce(cast({quoted(name)} as {wide}) in ({markers}), false) then {quoted(name)} end"
