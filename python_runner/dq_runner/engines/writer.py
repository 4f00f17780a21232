"""What an engine offers for loading tables. The defaults here are standard SQL.

    with writer.transaction():
        rows = writer.stage({"good": "select * from orders"}, beside=table)["good"]
        writer.lock(table)
        if load.key not in writer.loads(table):
            writer.append(table, rows, load)

Rows are always given as a query. Between databases they travel as Parquet files.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from dq_runner.engines.base import Engine
from dq_runner.engines.types import SqlType
from dq_runner.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.duckdb.scratch import Scratch

LOADS_TABLE = "dq_split_loads"


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    spelling: str
    """Its type, as a cast in this engine writes it."""
    type: SqlType
    """For a domain, the type beneath it."""


@dataclass(frozen=True, slots=True)
class LoadRecord:
    """What a destination remembers of a load."""

    key: str
    """From the load's id or, without one, from the rows."""
    digest: str
    """From the rows and from how many went to each side."""
    run_id: str


class Writer(ABC):
    keeps_rows_inside = False
    """Whether rows can only be written to tables of the connection that they are read from."""
    text_type, instant_type = "text", "timestamptz"

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def transaction(self) -> AbstractContextManager[None]:
        """Staged rows and locks end with it."""
        return self.engine.transaction()

    @abstractmethod
    def resolve(self, table: TableName) -> TableName:
        """The full name of the table that this name finds, or under which it would be created."""

    def identity(self, table: TableName) -> Hashable:
        """Equal for any two names of one table, over any two connections."""
        return self.engine.connection.address, self.name(self.resolve(table)).lower()

    def name(self, table: TableName) -> str:
        return ".".join(self.engine.quote(part) for part in (table.database, table.schema, table.name) if part)

    @abstractmethod
    def columns(self, query: str) -> list[Column]: ...

    @abstractmethod
    def table_columns(self, table: TableName) -> list[Column] | None:
        """None if there is no such table."""

    def count(self, rows: str) -> int:
        return int(self.engine.rows(f"select count(*) from ({rows}) as dq_rows")[0][0])

    def without(self, value: str, pattern: str) -> str:
        """SQL for a text without any of the matches of a regular expression."""
        return f"regexp_replace({value}, {self.engine.literal(pattern)}, '', 'g')"

    @abstractmethod
    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        """Runs the queries on one state of the database. Gives, under the same keys, queries for the rows that they found."""

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        """Writes a Parquet file. A value that Parquet cannot hold is written as its text."""
        raise NotImplementedError

    def receive(self, path: Path, scratch: "Scratch") -> str:
        """A query for the rows of a Parquet file."""
        raise NotImplementedError

    def lock(self, table: TableName) -> None:  # noqa: B027
        """Waits for other loads into the table. An engine that lets in one writer at a time has nothing to do."""

    def create_schema(self, table: TableName) -> None:
        self.engine.execute(f"create schema if not exists {self.name(replace(table, name=''))}")

    def create(self, table: TableName, like: str) -> None:
        """An empty table with the columns of a query. It has no loads, whatever an earlier one of its name had."""
        self._forget_loads(table)
        self.engine.execute(f"create table {self.name(table)} as select * from ({like}) as dq_rows limit 0")

    def append(self, table: TableName, rows: str, load: LoadRecord) -> None:
        names = ", ".join(self.engine.quote(column.name) for column in self.columns(rows))
        self.engine.execute(f"insert into {self.name(table)} ({names}) {rows}")
        self._note_load(table, load)

    def overwrite(self, table: TableName, rows: str, load: LoadRecord) -> None:
        self._forget_loads(table)
        self.engine.execute(f"delete from {self.name(table)}")
        self.append(table, rows, load)

    def loads(self, table: TableName) -> dict[str, LoadRecord]:
        found = self.engine.rows(f"select load_key, digest, run_id from {self._loads_of(table)}")
        return {row[0]: LoadRecord(*row) for row in found}

    def _note_load(self, table: TableName, load: LoadRecord) -> None:
        values = ", ".join(map(self.engine.literal, (table.name, load.key, load.digest, load.run_id)))
        self.engine.execute(
            f"insert into {self._loads_table(table)} (table_name, load_key, digest, run_id) values ({values})"
        )

    def _forget_loads(self, table: TableName) -> None:
        self.engine.execute(f"delete from {self._loads_of(table)}")

    def _loads_of(self, table: TableName) -> str:
        spelt = "{}" if self.engine.minds_letter_case else "lower({})"
        return f"{self._loads_table(table)} where {spelt.format('table_name')} = {spelt.format(self.engine.literal(table.name))}"

    def _loads_table(self, beside: TableName) -> str:
        """Each schema has one, which is made when it is first needed."""
        table = replace(beside, name=LOADS_TABLE)
        if self.table_columns(table) is None:
            self.create_schema(table)
            self.engine.execute(
                f"create table if not exists {self.name(table)} (table_name text, load_key text, digest text, run_id text, "
                "written_at timestamptz default current_timestamp, primary key (table_name, load_key))"
            )
        return self.name(table)


def staged_name() -> str:
    return f"dq_staged_{uuid4().hex}"
