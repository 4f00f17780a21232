"""What dbt sources and contracts share: columns declared in YAML, with SQL types."""

from collections.abc import Callable
from typing import Any

from dq_runner.data.addresses import format_of
from dq_runner.schema.records import Field, Layout, pair
from dq_runner.schema.types import ColumnType, from_sql, hop_field

Declared = dict[str, Any]


def declared_field(name: str, sql_type: object, fallback: ColumnType | None = None) -> Declared:
    """A field of a record. `fallback` says what is known without a SQL type."""
    kind = from_sql(str(sql_type)) if sql_type else fallback or ColumnType()
    return {"name": name, **hop_field(str(sql_type or ""), kind)}


def file_parts(path: str, stated_format: object, fields: list[Declared], delimiter: object = None) -> dict[str, Any]:
    """The parts of a record for a source in a file, or in the files that a pattern matches."""
    kind = str(stated_format or format_of(path) or "FILE").upper()
    source = {"sourceType": kind, "fields": fields, "csvFormat": {"delimiter": delimiter}}
    return {"physicalFile": {"folder": path}, "dvSource": source}


def refreshed_columns(
    columns: list[Declared],
    name_of: Callable[[Declared], str],
    layout: Layout,
    changed: set[str],
    typed: Callable[[Field, Declared], Declared],
    named: Callable[[str], Declared],
) -> list[Declared]:
    """Columns that the source still has keep their place and all but their type; new ones follow."""
    by_name = {name_of(column): column for column in columns}
    found = []
    for old, new in pair([Field(name, ColumnType()) for name in by_name], layout.fields):
        if old and new:
            found.append(by_name[old.name] | (typed(new, by_name[old.name]) if old.name in changed else {}))
        elif new:
            found.append(named(new.name) | typed(new, {}))
    return found
