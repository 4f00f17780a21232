"""Loads PostgreSQL tables. Locks, settings and staged rows all end with the transaction, so a pooler may be between."""

import io
import json
import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dq_runner.engines.column_types import SqlType, read_type
from dq_runner.engines.quoting import one_file, parquet_rows, quoted, text
from dq_runner.engines.writer import LOADS_TABLE, Column, UnstorableText, Writer, has_nul, staged_name
from dq_runner.errors import DqError
from dq_runner.model.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.duckdb.scratch import Scratch

_TABLES = "pg_class as c join pg_namespace as n on n.oid = c.relnamespace"
_EXACT_TEXT = "set local DateStyle = 'ISO'; set local extra_float_digits = 1; set local IntervalStyle = 'postgres'"
"""Under these settings a value's text says all of it, and reads the same on another server."""
_SHARED_KINDS = ("boolean", "date", "timestamp", "timestamptz")
"""The kinds that both PostgreSQL and the scratch database have, under these names."""
_OWN_TYPES = {"integer": "bigint", "float": "double precision", "json": "json"}
_WIDER = {
    "tinyint": "smallint",
    "utinyint": "smallint",
    "usmallint": "integer",
    "uinteger": "bigint",
    "ubigint": "numeric",
    "hugeint": "numeric",
    "uhugeint": "numeric",
}


class _Dump(io.BufferedWriter):
    """COPY writes one row at a time, and the scratch database must be told how long a row can be."""

    longest_row = 0

    def write(self, row: Any) -> int:
        self.longest_row = max(self.longest_row, len(row))
        return super().write(row)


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
            raise DqError(
                f"{table}: the connection is to the database {database}. Connect to the other one, with --connect or --into."
            )
        place = (
            f"n.nspname in ({literal(schema)}, {literal(schema.lower())})" if schema else "pg_table_is_visible(c.oid)"
        )
        found = self.engine.rows(
            f"select n.nspname, c.relname from {_TABLES} where {place} and c.relname in ({literal(table.name)}, "
            f"{literal(table.name.lower())}) order by c.relname <> {literal(table.name)}, n.nspname <> {literal(schema or '')}"
        )
        return TableName(None, *(found[0] if found else (schema or current or "public", table.name)))

    def identity(self, table: TableName) -> Hashable:
        return self._server(), self.resolve(table)

    def _server(self) -> Hashable:
        """A server has many addresses, but one moment at which it started."""
        return self.engine.rows("select extract(epoch from pg_postmaster_start_time()), current_database()")[0]

    def tables_behind(self, table: TableName) -> set[Hashable]:
        table = self.resolve(table)
        plans = (
            self.engine.rows(f"explain (verbose, format json) select from {self.name(table)}")
            if self.table_columns(table)
            else []
        )
        names = re.findall(r'"Relation Name": ("(?:[^"\\]|\\.)*"), "Schema": ("(?:[^"\\]|\\.)*")', json.dumps(plans))
        scanned = {TableName(None, json.loads(schema), json.loads(name)) for name, schema in names}
        server = self._server()
        return {(server, one) for one in {table, *scanned}}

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
                filled = self.engine.rows(
                    "select attname from pg_attribute join pg_type as t on t.oid = atttypid "
                    f"where (atthasdef or attidentity <> '' or t.typdefault is not null) and attrelid = ({self._oid(table)})"
                )
                return [Column(name, own, read_type(base), (name,) in filled) for name, base, own in found.columns]
        return None

    def _oid(self, table: TableName) -> str:
        """From the catalog itself, since what a connection has cached of it is stale after waiting for a lock."""
        names = ", ".join(map(self.engine.literal, (table.schema or "", table.name)))
        return f"select c.oid from {_TABLES} where (n.nspname, c.relname) = ({names})"

    def spelling(self, kind: SqlType) -> str | None:
        if kind.name in ("numeric", "money", "jsonb", "time", "timestamptz"):
            return str(kind)
        return _WIDER.get(kind.name) or super().spelling(kind)

    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        """The parts of one statement share a snapshot."""
        names = {key: staged_name() for key in queries}
        for key, query in queries.items():
            self.engine.execute(f"create temporary table {names[key]} on commit drop as {query} with no data")
        inserts = [f"{name}_filled as (insert into {name} {queries[key]})" for key, name in names.items()]
        self.engine.execute(f"with {', '.join(inserts)} select; {_EXACT_TEXT}")
        return {key: f"select * from {name}" for key, name in names.items()}

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        columns, dump = self.columns(query), scratch.new_file()
        items = [f"to_json({quoted(one.name)})" if _is_reasons(one) else quoted(one.name) for one in columns]
        self.engine.execute(_EXACT_TEXT)
        with _Dump(io.FileIO(dump, "wb")) as file, self.engine.cancellable():
            # The first column keeps a row of one null from being an empty line.
            rows = f"select 0, {', '.join(items)} from ({query}) as dq_rows"
            self.engine.connect().cursor().copy_expert(
                f"copy ({rows}) to stdout (format csv, header, encoding 'utf8')", file
            )
        cells = {f"c{n}": "varchar" for n in range(len(columns) + 1)}
        source = (
            f"read_csv({one_file(dump)}, auto_detect = false, header = true, delim = ',', quote = '\"', escape = '\"', "
            f"columns = {cells}, allow_quoted_nulls = false, new_line = '\\n', max_line_size = {max(file.longest_row + 2, 2**23)})"
        )
        kinds = _exported_types(columns, source, scratch)
        typed = [f"c{n}::{kinds[n]} as {quoted(one.name)}" for n, one in enumerate(columns, 1)]
        scratch.writer().export(f"select {', '.join(typed)} from {source}", path, scratch)
        dump.unlink()

    def receive(self, path: Path, scratch: "Scratch") -> str:
        table, dump, rows = staged_name(), scratch.new_file(), parquet_rows(path)
        columns = {quoted(one.name): _received(one, rows, scratch) for one in scratch.writer().columns(rows)}
        values = ", ".join(value for _, value in columns.values())
        scratch.execute(
            f"copy (select {values} from ({rows})) to {text(dump)} (format csv, header false, force_quote *)"
        )
        definitions = ", ".join(f"{name} {spelling}" for name, (spelling, _) in columns.items())
        self.engine.execute(f"create temporary table {table} ({definitions}) on commit drop; {_EXACT_TEXT}")
        try:
            with dump.open("rb") as file, self.engine.cancellable():
                self.engine.connect().cursor().copy_expert(
                    f"copy {table} from stdin (format csv, encoding 'utf8')", file
                )
        except Exception:
            for column in scratch.writer().columns(rows):
                if scratch.row(f"select 1 from ({rows}) where {has_nul(column)} limit 1"):
                    raise UnstorableText(column.name) from None
            raise
        dump.unlink()
        return f"select * from {table}"

    def without_collation(self, text: str) -> str:
        return f'{text} collate "default"'

    def row_hash(self, values: Sequence[str]) -> str:
        return f"hashtextextended(cast(row({', '.join(values)}) as text), 0)"

    def _with_children(self, tables: Sequence[TableName]) -> str:
        """A query for the oids of these tables, and of their partitions and other children."""
        return (
            f"with recursive dq_tree (oid) as ({' union '.join(map(self._oid, tables))} "
            "union select inhrelid from pg_inherits join dq_tree on inhparent = dq_tree.oid) select oid from dq_tree"
        )

    def may_interfere(self, table: TableName) -> bool:
        return bool(
            self.engine.rows(
                f"select from pg_class as c where c.oid in ({self._with_children([table])}) and (c.relkind not in ('r', 'p') "
                "or c.relhasrules or c.relrowsecurity or exists "
                "(select from pg_trigger as t where t.tgrelid = c.oid and (not t.tgisinternal or t.tgconstrrelid = c.oid)))"
            )
        )

    def may_be_written(self, table: TableName) -> str:
        """A view or a foreign table does not say which transaction wrote a row."""
        is_stored = self.engine.rows(f"{self._oid(table)} and c.relkind in ('r', 'p')")
        return "age(dq_there.xmin) <= 0" if is_stored else "true"

    def run_deferred_triggers(self) -> None:
        self.engine.execute("set constraints all immediate; set constraints all deferred")

    def other_tables_written(self, tables: Mapping[TableName, Collection[str]]) -> list[TableName]:
        """Whatever writes to a table, be it a foreign key, a trigger, a rule or a view, holds a lock on it until the commit.
        What lies behind a foreign table cannot be seen, so it never counts as one of these. A child table that is no partition
        may be an archive, so it is the load's own only to add to."""
        own = self._with_children([*tables, *(replace(table, name=LOADS_TABLE) for table in tables)])
        if emptied := [table for table, statements in tables.items() if "delete" in statements]:
            children = f"select oid from pg_class where not relispartition and oid in ({self._with_children(emptied)})"
            own = f"({own}) except ({children} except ({' union '.join(map(self._oid, tables))}))"
        found = self.engine.rows(
            f"select distinct n.nspname, c.relname from {_TABLES} join pg_locks as l on l.relation = c.oid "
            "where l.pid = pg_backend_pid() and l.mode not in ('AccessShareLock', 'RowShareLock') "
            "and c.relpersistence <> 't' and n.nspname <> 'pg_catalog' "
            f"and (c.relkind = 'f' or c.relkind in ('r', 'p', 'm') and c.oid not in ({own})) order by 1, 2"
        )
        return [TableName(None, *row) for row in found]

    def row_addresses(self, table: TableName) -> str:
        """A row that is changed gets another address."""
        return f"select tableoid as dq_table, ctid as dq_row from {self.name(table)}"

    def remove(self, table: TableName, addresses: str) -> int:
        deletion = f"delete from {self.name(table)} where (tableoid, ctid) in ({addresses}) returning 1"
        return int(self.engine.rows(f"with dq_removed as ({deletion}) select count(*) from dq_removed")[0][0])

    def lock(self, table: TableName) -> None:
        """It also waits here for whatever else writes to the table, and keeps that out until the load has been read back.
        A login that may only insert cannot take that lock, so beside other writers its load may have to be run again."""
        self._lock_name(table)
        for (may_change,) in self.engine.rows(
            f"select has_table_privilege(c.oid, 'update, delete, truncate') from pg_class as c "
            f"where c.oid = ({self._oid(table)}) and c.relkind in ('r', 'p')"
        ):
            self.engine.execute(f"lock table {self.name(table)} in {'share ' * may_change}row exclusive mode")

    def _lock_name(self, table: TableName) -> None:
        """The table need not exist."""
        self.engine.execute(
            f"select pg_advisory_xact_lock(hashtextextended({self.engine.literal(f'dq {self.name(table)}')}, 0))"
        )

    def create_schema(self, table: TableName) -> None:
        """`if not exists` fails beside another creation, and without the right to create."""
        self._lock_name(replace(table, name=""))
        if not self.engine.rows(f"select from pg_namespace where nspname = {self.engine.literal(table.schema or '')}"):
            super().create_schema(table)


def _is_reasons(column: Column) -> bool:
    """A quarantine's own lists. Any other array may have several dimensions or other bounds, and so travels as its text."""
    return column.type.name == "text[]" and column.is_named_like_reasons


def _exported_types(columns: Sequence[Column], source: str, scratch: "Scratch") -> dict[int, str]:
    """By the number of its cell. A column stays text if the scratch database lacks its type, or a value such as 44 BC."""
    kinds, questions = {}, {}
    for n, column in enumerate(columns, 1):
        kind = column.type.kind
        kinds[n] = (
            "json::varchar[]"
            if _is_reasons(column)
            else kind
            if kind in _SHARED_KINDS
            else _OWN_TYPES.get(kind, "varchar")
        )
        if column.type.name == "numeric":
            whole, scale = f"length(ltrim(split_part(c{n}, '.', 1), '-0'))", f"length(split_part(c{n}, '.', 2))"
            questions[n] = f"bool_or(contains(lower(c{n}), 'n')), max({whole}), max({scale})"
        elif column.type.is_date_or_timestamp:
            questions[n] = f"bool_or(suffix(c{n}, 'BC') or try_cast(c{n} as {kind}) is null and c{n} is not null), 0, 0"
    answers = (
        scratch.row(f"select {', '.join(f'row({one})' for one in questions.values())} from {source}")
        if questions
        else ()
    )
    for n, (is_odd, whole_digits, found_scale) in zip(questions, answers, strict=True):
        declared = columns[n - 1].type
        digits = max(found_scale or 0, 9) if declared.scale is None else declared.scale
        if is_odd or (whole_digits or 0) + digits > 38:
            kinds[n] = "varchar"
        elif declared.name == "numeric":
            kinds[n] = f"decimal({max(min(declared.size or 38, 38), digits)}, {digits})"
    return kinds


def _received(column: Column, rows: str, scratch: "Scratch") -> tuple[str, str]:
    """PostgreSQL's type for a column of the scratch database, and SQL there for the text that COPY takes."""
    kind, value = column.type, quoted(column.name)
    if kind.name == "varchar[]":
        items = rf"""list_transform({value}, lambda s: coalesce('"' || regexp_replace(s, '(["\\])', '\\\1', 'g') || '"', 'NULL'))"""
        return "text[]", f"'{{' || array_to_string({items}, ',') || '}}'"
    if kind.kind == "binary":
        return "bytea", rf"'\x' || hex({value})"
    if kind.is_nested or kind.kind == "json":
        return "jsonb", f"to_json({value})" if kind.is_nested else value
    if (kind.size or 0) > 6 and not kind.is_number and kind.kind != "text":
        has_nanoseconds = scratch.row(
            f"select 1 from ({rows}) where regexp_matches({value}::varchar, '[.][0-9]{{7}}') limit 1"
        )
        return "text" if has_nanoseconds else kind.name, value
    if kind.kind in ("text", "other") and kind.name != "interval":
        return "text", value
    return _WIDER.get(kind.name, str(kind)), value
