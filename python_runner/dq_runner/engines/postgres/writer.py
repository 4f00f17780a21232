"""Loads PostgreSQL tables. Locks, settings and staged rows all end with the transaction, so a pooler may be between."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dq_runner.engines.quoting import one_file, parquet_rows, quoted, text
from dq_runner.engines.types import read_type
from dq_runner.engines.writer import Column, Writer, staged_name
from dq_runner.errors import DqError
from dq_runner.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.duckdb.scratch import Scratch

_TABLES = "pg_class as c join pg_namespace as n on n.oid = c.relnamespace"
_SHARED_KINDS = ("boolean", "date", "timestamp", "timestamptz")
"""The kinds that both PostgreSQL and the scratch database have, under these names."""
_OWN_TYPES = {"integer": "bigint", "float": "double precision", "json": "json"}
_UNSIGNED = {
    "tinyint": "smallint",
    "utinyint": "smallint",
    "usmallint": "integer",
    "uinteger": "bigint",
    "ubigint": "numeric",
}


class PostgresWriter(Writer):
    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Each statement sees what others have committed, as it must after waiting for a lock."""
        self.engine.end_transaction()
        try:
            yield
            self.engine.execute("commit")
        finally:
            self.engine.end_transaction()

    def resolve(self, table: TableName) -> TableName:
        """A name is taken as it is written or, if only that exists, in lower case."""
        literal, schema = self.engine.literal, table.schema or self.engine.connection.default_schema
        ((database, current),) = self.engine.rows("select current_database(), current_schema()")
        if (table.database or database).lower() != database.lower():
            raise DqError(f"{table}: the connection is to the database {database}. Name the other one with --into.")
        place = (
            f"n.nspname in ({literal(schema)}, {literal(schema.lower())})" if schema else "pg_table_is_visible(c.oid)"
        )
        found = self.engine.rows(
            f"select n.nspname, c.relname from {_TABLES} where {place} and c.relname in ({literal(table.name)}, "
            f"{literal(table.name.lower())}) order by c.relname <> {literal(table.name)}, n.nspname <> {literal(schema or '')}"
        )
        return TableName(None, *(found[0] if found else (schema or current or "public", table.name)))

    def identity(self, table: TableName) -> Hashable:
        """A server has many addresses, but one moment at which it started."""
        return *self.engine.rows(
            "select extract(epoch from pg_postmaster_start_time()), current_database()"
        ), self.resolve(table)

    def columns(self, query: str) -> list[Column]:
        described = self.engine.add_query(f"select * from ({query}) as dq_rows limit 0")[1].description
        oids = ", ".join({str(one.type_code) for one in described})
        names = dict(self.engine.rows(f"select oid, format_type(oid, -1) from pg_type where oid in ({oids})"))
        columns = []
        for one in described:
            spelling = names[one.type_code]
            if spelling == "numeric" and one.precision not in (None, 65535) and one.scale <= 1000:
                spelling = f"numeric({one.precision},{one.scale})"
            columns.append(Column(one.name, spelling, read_type(spelling)))
        return columns

    def table_columns(self, table: TableName) -> list[Column] | None:
        for found in self.engine.describe_tables(table.schema, [table.name]):
            if (found.schema, found.name) == (table.schema, table.name):
                return [Column(name, declared, read_type(base)) for name, base, declared in found.columns]
        return None

    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        """The parts of one statement share a snapshot."""
        names = {key: staged_name() for key in queries}
        for key, query in queries.items():
            self.engine.execute(f"create temporary table {names[key]} on commit drop as {query} with no data")
        inserts = [f"{name}_filled as (insert into {name} {queries[key]})" for key, name in names.items()]
        self.engine.execute(f"with {', '.join(inserts)} select")
        return {key: f"select * from {name}" for key, name in names.items()}

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        columns, dump = self.columns(query), scratch.new_file()
        items = [f"to_json({quoted(one.name)})" if _is_reasons(one) else quoted(one.name) for one in columns]
        self.engine.execute("set local DateStyle = 'ISO'; set local extra_float_digits = 1")
        with dump.open("wb") as file:
            # The first column keeps a row of one null from being an empty line.
            rows = f"select 0, {', '.join(items)} from ({query}) as dq_rows"
            self.engine.connect().cursor().copy_expert(
                f"copy ({rows}) to stdout (format csv, header, encoding 'utf8')", file
            )
        cells = {f"c{n}": "varchar" for n in range(len(columns) + 1)}
        source = (
            f"read_csv({one_file(dump)}, auto_detect = false, header = true, delim = ',', quote = '\"', escape = '\"', "
            f"columns = {cells}, allow_quoted_nulls = false, new_line = '\\n', max_line_size = {2**23})"
        )
        typed = [
            f"c{n}::{_exported_type(one, f'c{n}', source, scratch)} as {quoted(one.name)}"
            for n, one in enumerate(columns, 1)
        ]
        scratch.writer().export(f"select {', '.join(typed)} from {source}", path, scratch)
        dump.unlink()

    def receive(self, path: Path, scratch: "Scratch") -> str:
        table, dump, rows = staged_name(), scratch.new_file(), parquet_rows(path)
        columns = {quoted(one.name): _received(one) for one in scratch.writer().columns(rows)}
        values = ", ".join(value for _, value in columns.values())
        scratch.execute(
            f"copy (select {values} from ({rows})) to {text(dump)} (format csv, header false, force_quote *)"
        )
        definitions = ", ".join(f"{name} {spelling}" for name, (spelling, _) in columns.items())
        self.engine.execute(f"create temporary table {table} ({definitions}) on commit drop")
        with dump.open("rb") as file:
            self.engine.connect().cursor().copy_expert(f"copy {table} from stdin (format csv, encoding 'utf8')", file)
        dump.unlink()
        return f"select * from {table}"

    def lock(self, table: TableName) -> None:
        """A lock on the name, since the table may not exist yet."""
        self.engine.execute(
            f"select pg_advisory_xact_lock(hashtextextended({self.engine.literal(f'dq {self.name(table)}')}, 0))"
        )

    def create_schema(self, table: TableName) -> None:
        """`if not exists` fails beside another creation, and without the right to create."""
        self.lock(replace(table, name=""))
        if not self.engine.rows(f"select from pg_namespace where nspname = {self.engine.literal(table.schema or '')}"):
            super().create_schema(table)


def _is_reasons(column: Column) -> bool:
    """A quarantine's own lists. Any other array may have several dimensions or other bounds, and so travels as its text."""
    return (
        column.type.name == "text[]"
        and column.name.startswith("_")
        and column.name.endswith(("_errors", "_categories"))
    )


def _exported_type(column: Column, cell: str, source: str, scratch: "Scratch") -> str:
    """A type that the scratch database lacks stays text, as does a numeric column that none of its decimals holds."""
    kind = column.type.kind
    if column.type.name != "numeric":
        return (
            "json::varchar[]"
            if _is_reasons(column)
            else kind
            if kind in _SHARED_KINDS
            else _OWN_TYPES.get(kind, "varchar")
        )
    whole, scale, is_special = scratch.row(
        f"select max(length(ltrim(split_part({cell}, '.', 1), '-0'))), max(length(split_part({cell}, '.', 2))), "
        f"bool_or(contains(lower({cell}), 'n')) from {source}"
    )
    scale = max(scale or 0, 9) if column.type.scale is None else column.type.scale
    return (
        "varchar" if is_special or (whole or 0) + scale > 38 else f"decimal({min(column.type.size or 38, 38)}, {scale})"
    )


def _received(column: Column) -> tuple[str, str]:
    """PostgreSQL's type for a column of the scratch database, and SQL there for the text that COPY takes."""
    kind, value = column.type, quoted(column.name)
    if kind.name == "varchar[]":
        items = rf"""list_transform({value}, lambda s: coalesce('"' || regexp_replace(s, '(["\\])', '\\\1', 'g') || '"', 'NULL'))"""
        return "text[]", f"'{{' || array_to_string({items}, ',') || '}}'"
    if kind.kind == "binary":
        return "bytea", rf"'\x' || hex({value})"
    if kind.is_nested or kind.kind == "json":
        return "jsonb", f"to_json({value})"
    if kind.kind in ("text", "other") and kind.name != "interval":
        return "text", value
    return _UNSIGNED.get(kind.name, str(kind)), value
