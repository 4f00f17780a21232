"""Schema checks: SodaCL's `schema` with its `when` keys, and a contract's list of columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dq_runner.errors import choices
from dq_runner.formats.checks import Check, Table
from dq_runner.formats.contracts import listed_column
from dq_runner.formats.entries import Entry, as_text
from dq_runner.formats.soda.limits import at_levels
from dq_runner.model.rules import DeclaredColumn, Rule

_REQUIRED, _FORBIDDEN = "when required column missing", "when forbidden column present"
_TYPES, _INDEXES = "when wrong column type", "when wrong column index"
_ALL, _OPTIONAL, _CHANGES = "when mismatching columns", "with optional columns", "when schema changes"
_KINDS_OF_CHANGE = {
    "column add": "added",
    "column delete": "removed",
    "column type change": "retyped",
    "column index change": "moved",
}


def sodacl_rules(entry: Entry, labelled: Rule, table: Table) -> Iterator[Rule]:
    known = (_REQUIRED, _FORBIDDEN, _TYPES, _INDEXES, _ALL, _OPTIONAL, _CHANGES)
    fail, warn = (entry.child(level).only(known) for level in ("fail", "warn"))
    listed = [_listed(fail, table), _listed(warn, replace(table, columns={}))]
    changes = [_changes(fail), _changes(warn)]
    if not any([*listed, *changes]):
        raise entry.problem(f"the schema check checks nothing. Under `fail` or `warn`, add a key such as `{_REQUIRED}`")
    if all(listed):  # what the first level says must not reach the second
        listed[1] = {"columns": None, "forbidden": None, "extra_columns": "allow"} | listed[1]
    if any(listed):
        yield at_levels(Check("SCHEMA", (), {"case_sensitive": not table.is_file}), labelled, *listed)
    if any(changes):
        yield at_levels(Check("SCHEMA_CHANGE", part="changes" if any(listed) else None), labelled, *changes)


def _listed(level: Entry, table: Table) -> dict[str, Any]:
    optional = level.names(_OPTIONAL)
    columns: dict[str, dict[str, Any]] = {name: {"name": name} for name in level.names(_REQUIRED)}
    for key in (_TYPES, _ALL):
        for name, written in _mapping(level, key).items():
            columns[name] = _of_sodacl(name, written and as_text(written).lower(), table, name in optional)
    for name, index in _mapping(level, _INDEXES).items():
        if not isinstance(index, int) or isinstance(index, bool) or index < 0:
            raise level.problem(f"the index of {name} must be a whole number, from 0", _INDEXES)
        columns[name] = columns.get(name, {"name": name}) | {"position": index + 1}
    forbidden = [_forbidden(pattern, level) for pattern in level.names(_FORBIDDEN)]
    stated = {"columns": list(columns.values()), "forbidden": forbidden, "extra_columns": level.get(_ALL) and "fail"}
    return {key: value for key, value in stated.items() if value}


def _forbidden(pattern: str, level: Entry) -> str:
    """Soda takes it for a regular expression, and forbids every name that starts with a match."""
    with_stars = re.sub(r"\.?\*|%", "*", pattern)
    if re.search(r"[][\\.^$|?+(){}]", with_stars):
        raise level.problem(f"dq cannot match the columns {pattern}. List their names, with % for any text", _FORBIDDEN)
    return f"{with_stars.rstrip('*')}*"


def _of_sodacl(name: str, type_name: str | None, table: Table, is_optional: bool) -> dict[str, Any]:
    """To SodaCL, `text` is also a varchar of any length, and `decimal` and `numeric` are also a double."""
    column = typed_column(name, "varchar" if type_name == "text" else type_name, table, is_optional=is_optional)
    if column.get("data_type") in ("decimal", "numeric"):
        return {key: value for key, value in column.items() if key != "data_type"} | {"kind": "fractional"}
    return column


def _mapping(level: Entry, key: str) -> dict[str, Any]:
    """Its keys are names of columns, so `id` and `ID` are two."""
    if not isinstance(given := level.get(key) or {}, dict):
        raise level.problem(f"`{key}` must be a mapping with a key for each column", key)
    return given


def _changes(level: Entry) -> dict[str, Any]:
    names = [name.lower() for name in level.names(_CHANGES)]
    for name in (one for one in names if one not in (*_KINDS_OF_CHANGE, "any")):
        raise level.problem(f"the change '{name}' is unknown. {choices(name, [*_KINDS_OF_CHANGE, 'any'])}", _CHANGES)
    kinds = [own for name, own in _KINDS_OF_CHANGE.items() if name in names or "any" in names]
    return {"changes": kinds} if kinds else {}


def typed_column(name: str, type_name: str | None, table: Table, *, is_optional: bool = False) -> dict[str, Any]:
    """A database's column must be of that very type. A file's need only be of its kind, and text is read in it."""
    column: dict[str, Any] = {"name": name} | ({"optional": True} if is_optional else {})
    if type_name is None:
        return column
    kind = listed_column(name, type_name).get("kind") if table.is_file else None
    if kind and not is_optional:
        table.columns[name] = DeclaredColumn(physical=type_name, is_for_text=True)
    return column | ({"kind": kind} if kind else {"data_type": type_name})


def of_contract(entry: Entry, columns: list[Entry], table: Table) -> Check:
    listed = [_of_contract(column, table) for column in columns]
    if not listed:
        raise entry.problem("the schema check needs the contract's `columns`. List them")
    return Check("SCHEMA", (), {"columns": listed, "case_sensitive": not table.is_file}).adding(
        extra_columns="allow" if entry.flag("allow_extra_columns") else "fail",
        ordered=not entry.flag("allow_other_column_order"),
    )


def _of_contract(column: Entry, table: Table) -> dict[str, Any]:
    name, type_name = column.need("name"), column.text("data_type")
    if column.get("datetime_precision") is not None:
        raise column.problem("dq cannot check `datetime_precision`. Take it out", "datetime_precision")
    length, digits, scale = map(column.number, ("character_maximum_length", "numeric_precision", "numeric_scale"))
    listed = typed_column(name, type_name, table)
    if type_name is None or table.is_file:  # a file keeps no sizes
        return listed
    if length is not None:
        return listed | {"data_type": f"{type_name}({int(length)})"}
    return listed if digits is None and scale is None else listed | {"kind": "number", "size": [digits, scale]}
