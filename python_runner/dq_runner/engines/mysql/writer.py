"""Reads rows out of MySQL for a split. They travel as text, and get a type only if it holds each of them exactly."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dq_runner.engines.column_types import read_type
from dq_runner.engines.mysql.catalog import usual_spelling
from dq_runner.engines.quoting import one_file, quoted
from dq_runner.engines.writer import Column, Writer
from dq_runner.errors import DqError
from dq_runner.model.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.duckdb.scratch import Scratch

_TIMES = ("date", "time", "timestamp", "timestamptz")


class MySqlWriter(Writer):
    takes_rows = False

    def resolve(self, table: TableName) -> TableName:
        if table.database:
            raise DqError(f"{table}: a name has at most two parts on MySQL. Leave out the first.")
        schema = table.schema or self.engine.connection.default_schema or self.engine.rows("select database()")[0][0]
        return TableName(None, schema, table.name)

    def columns(self, query: str) -> list[Column]:
        described = self.engine.add_query(f"select * from ({query}) as dq_rows limit 0")[1].described_columns()
        # A tinyint(1) may hold any small number, so it stays one.
        types = [one["type"].replace("tinyint(1)", "tinyint") for one in described]
        return [
            Column(one["name"], kind, read_type(usual_spelling(kind)))
            for one, kind in zip(described, types, strict=True)
        ]

    def table_columns(self, table: TableName) -> list[Column] | None:
        found = {one.name for one in self.engine.describe_tables(table.schema, [table.name])}
        if not found:
            return None
        table = table if table.name in found else replace(table, name=min(found))
        return self.columns(f"select * from {self.name(table)}")

    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        raise NotImplementedError("Only a destination stages rows.")

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        from dq_runner.engines.mysql.driver import with_room_to_sort

        columns, dump = self.columns(query), scratch.new_file()
        texts = f"select {', '.join(map(self._as_text, columns))} from ({query}) as dq_rows"
        longest_line = with_room_to_sort(self.engine.connect(), lambda: self._dump(texts, dump))
        cells = {f"c{number}": "varchar" for number in range(len(columns))}
        source = (
            f"read_json({one_file(dump)}, format = 'newline_delimited', records = true, columns = {cells}, "
            f"maximum_object_size = {max(longest_line + 1, 2**24)})"
        )
        values = [
            f"{_typed(column, cell, source, scratch)} as {quoted(column.name)}"
            for cell, column in zip(cells, columns, strict=True)
        ]
        scratch.writer().export(f"select {', '.join(values)} from {source}", path, scratch)
        dump.unlink()

    def _as_text(self, column: Column) -> str:
        value = self.engine.quote(column.name)
        if column.spelling in ("blob", "geometry"):
            return f"hex({value})"
        if column.spelling == "bit":
            value = f"cast({value} as unsigned)"
        elif column.type.kind == "float":
            value = f"cast({value} as double)"  # the server prints only six digits of a float
        return f"cast({value} as char character set utf8mb4)"

    def _dump(self, query: str, dump: Path) -> int:
        """Writes a line of JSON for each row, without holding the rows in memory. Gives the length of the longest."""
        from pymysql.cursors import SSCursor

        from dq_runner.engines.mysql.driver import raise_warnings

        handle, longest = self.engine.connect(), 0
        with self.engine.cancellable(), handle.cursor(SSCursor) as cursor, dump.open("w", encoding="ascii") as file:
            cursor.execute(query)
            names = [f"c{number}" for number in range(len(cursor.description))]
            for row in cursor:
                longest = max(longest, file.write(json.dumps(dict(zip(names, row, strict=True))) + "\n"))
        raise_warnings(handle)
        return longest


def _typed(column: Column, cell: str, source: str, scratch: "Scratch") -> str:
    """SQL in the scratch database for a column's value, from its text. A column with a value such as 0000-00-00 stays text."""
    kind = column.type
    if column.is_named_like_reasons:
        is_list = f"json_valid({cell}) and starts_with({cell}, '[')"
        if not scratch.row(f"select 1 from {source} where not ({is_list}) limit 1"):
            return f"list_filter({cell}::json::varchar[], lambda reason: reason is not null)"
    if column.spelling in ("blob", "geometry"):
        return f"unhex({cell})"
    if column.spelling == "bit" or kind.name == "ubigint":
        return f"{cell}::decimal(20, 0)"
    if kind.kind == "integer":
        return f"{cell}::bigint"
    if kind.kind == "float":
        return f"{cell}::double::{kind.name}"
    if kind.kind == "decimal" and (kind.scale or 0) <= 38:
        spelling = f"decimal({min(kind.size or 38, 38)}, {kind.scale or 0})"
    elif kind.kind in _TIMES:
        spelling = kind.name
    else:
        return f"{cell}::json" if kind.kind == "json" else cell
    is_unfit = f"try_cast({cell} as {spelling}) is null and {cell} is not null"
    if kind.kind in _TIMES:  # these would be read as a day before Christ, and as a time of day
        is_unfit += f" or regexp_matches({cell}, '^(0000|-|2[4-9]:|[3-9][0-9]:|[0-9]{{3}}:)')"
    return cell if scratch.row(f"select 1 from {source} where {is_unfit} limit 1") else f"{cell}::{spelling}"
