"""Loads DuckDB tables. One process at a time may write to a database file, so no further lock is needed."""

import json
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import parquet_rows, quoted, text
from dq_runner.engines.writer import Column, Writer, staged_name
from dq_runner.model.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.duckdb.scratch import Scratch

_WRITTEN = re.compile(r'\b(?:INTO|UPDATE(?! SET\b)|DELETE FROM|TRUNCATE) +((?:"(?:[^"]|"")+"|\w+|\.)+)')
"""The table that a statement writes to, as DuckDB spells statements."""


class DuckDbWriter(Writer):
    def resolve(self, table: TableName) -> TableName:
        """A name of two parts is in a schema of the current database, unless only a database has that first name."""
        ((database, schema),) = self.engine.rows("select current_database(), current_schema()")
        others = {name.lower() for name in self.engine.databases() if name != database}
        if not table.database and (table.schema or "").lower() in others:
            return TableName(table.schema, "main", table.name)
        return TableName(
            table.database or database, table.schema or self.engine.connection.default_schema or schema, table.name
        )

    def identity(self, table: TableName) -> Hashable:
        table = self.resolve(table)
        files = self.engine.rows(
            f"select path from duckdb_databases() where lower(database_name) = lower({text(table.database)})"
        )
        file = Path(files[0][0]).resolve() if files and files[0][0] else table.database
        return file, f"{table.schema}.{table.name}".lower()

    def tables_behind(self, table: TableName) -> set[Hashable]:
        found = {self.identity(table)}
        if self.table_columns(table := self.resolve(table)):
            plan = self.engine.rows(f"explain (format json) from {self.name(table)}")[0][1]
            for name in re.findall(r'"Table": (".*")', plan):
                found.add(self.identity(TableName.parse(json.loads(name))))
        return found

    def columns(self, query: str) -> list[Column]:
        described = self.engine.rows(f"describe {query}")
        return [Column(name, kind, read_type("real" if kind == "FLOAT" else kind)) for name, kind, *_ in described]

    def table_columns(self, table: TableName) -> list[Column] | None:
        wanted = ", ".join(f"lower({text(part)})" for part in (table.database, table.schema, table.name))
        is_filled = dict(
            self.engine.rows(
                "select column_name, column_default is not null from duckdb_columns() "
                f"where (lower(database_name), lower(schema_name), lower(table_name)) = ({wanted})"
            )
        )
        if not is_filled:
            return None
        return [replace(one, has_default=is_filled.get(one.name, False)) for one in self.columns(self.name(table))]

    def without_collation(self, text: str) -> str:
        return f"decode(encode({text}))"

    def row_hash(self, values: Sequence[str]) -> str:
        return f"hash({', '.join(f'encode(cast({value} as varchar))' for value in values)})"

    def other_tables_written(self, tables: Mapping[TableName, Collection[str]]) -> list[TableName]:
        """Only a trigger can write elsewhere, and it does so in one statement whose text the catalog has."""
        own, found = {self.identity(table): statements for table, statements in tables.items()}, []
        for database, schema, name, event, sql in self.engine.rows(
            "select database_name, schema_name, table_name, lower(event_manipulation), sql from duckdb_triggers()"
        ):
            if event in own.get(self.identity(TableName(database, schema, name)), ()):
                found += [
                    self.resolve(TableName.parse(one)) for one in _WRITTEN.findall(sql.partition(" FOR EACH ")[2])
                ]
        return [replace(table, database=None) for table in found if self.identity(table) not in own]

    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        """A temporary table ends with its connection, and each split has its own."""
        names = {key: staged_name() for key in queries}
        for key, query in queries.items():
            self.engine.execute(f"create temporary table {names[key]} as {query}")
        return {key: f"select * from {name}" for key, name in names.items()}

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        items = [f"{self._exported(query, column, scratch)} as {quoted(column.name)}" for column in self.columns(query)]
        self.engine.execute(f"copy (select {', '.join(items)} from ({query})) to {text(path)} (format parquet)")

    def _exported(self, query: str, column: Column, scratch: "Scratch") -> str:
        """A column whose type Parquet lacks is tried there, and goes as text unless all its values come back the same."""
        name, kind = quoted(column.name), column.type
        is_huge = kind.name.endswith("hugeint")
        if kind.name == "varchar[]" or not (is_huge or kind.is_nested or kind.kind in ("timetz", "other")):
            return name
        value, trial = f"try_cast({name} as decimal(38, 0))" if is_huge else name, scratch.new_file()
        digest = f"select sum(hash(cast({name} as varchar))) from "
        if "INTERVAL" not in column.spelling or not self.count(f"from ({query}) where contains({name}::varchar, '-')"):
            self.engine.execute(f"copy (select {value} as {name} from ({query})) to {text(trial)} (format parquet)")
            if self.engine.rows(f"{digest} ({query})") == self.engine.rows(f"{digest} ({parquet_rows(trial)})"):
                return value
        return f"cast({name} as varchar)"

    def receive(self, path: Path, scratch: "Scratch") -> str:
        return parquet_rows(path)
