"""What an engine offers for loading tables. The defaults here are standard SQL.

    with writer.transaction():
        rows = writer.stage({"good": "select * from orders"}, beside=table)["good"]
        writer.lock(table)
        if load.key not in writer.loads(table):
            writer.append(table, rows, load)

Rows are always given as a query. Between databases they travel as Parquet files.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from dq_runner.engines import read_back
from dq_runner.engines.base import Engine
from dq_runner.engines.column_types import SqlType
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.model.rules import TableName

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
    has_default: bool = False

    @property
    def is_named_like_reasons(self) -> bool:
        """Whether it may be one of the lists that a quarantine adds to each row."""
        return self.name.startswith("_") and self.name.endswith(("_errors", "_categories"))


@dataclass(frozen=True, slots=True)
class LoadRecord:
    """What a destination remembers of a load. Up to version 0.2 that was the digest and, in a table, the run."""

    key: str
    """From the load's id or, without one, from its file's name and its rows."""
    digest: str
    """From the rows and from how many went to each side."""
    run_id: str = ""
    """The run that its quarantined rows name."""
    number: int = 0
    """Its place among the destination's loads, from 1."""
    mode: str = ""
    """append, overwrite, merge or release."""
    source: str = ""
    """A hash of the name of the file or table that it came from."""
    content: str = ""
    """A hash of its columns' names and its rows' values."""
    spelling: str = ""
    """A hash of its file's cells as they were written, whatever types they were given."""
    has_bad_rows: bool = False
    has_no_good_rows: bool = False
    starts_anew: bool = False
    """Whether it found that the rows of the loads before it had been removed."""
    noted_key: str = ""
    """The key's columns, if the keys that it wrote were noted beside the destination."""
    columns: Sequence[str] = ()
    """Those of its good rows, in lower case, if it had bad ones too."""
    replaced: Sequence[str] = ()
    """For an overwrite, the marks of the last loads whose rows it removed."""
    destination: str = ""
    """In a quarantine, a hash of the place that got the good rows."""

    def as_text(self) -> str:
        """The digest, and after it the rest as JSON."""
        details = {one.name: value for one in fields(LoadRecord)[2:] if (value := getattr(self, one.name))}
        return f"{self.digest} {json.dumps(details)}"

    @staticmethod
    def from_text(key: str, text: str, run_id: str = "") -> "LoadRecord":
        digest, _, rest = text.partition(" ")
        known = {one.name for one in fields(LoadRecord)}
        details = {name: value for name, value in json.loads(rest or "{}").items() if name in known}
        return LoadRecord(key, digest, **{"run_id": run_id} | details)


class UnstorableText(DqError):
    """A column has a text with the character NUL, which the engine cannot hold."""

    def __init__(self, column: str) -> None:
        super().__init__(f"the column {column} has a text with the character NUL")
        self.column = column


class Writer(ABC):
    keeps_rows_inside = False
    """Whether rows can only be written to tables of the connection that they are read from."""
    takes_rows = True
    """False for an engine that rows are only read from."""
    can_roll_back = True
    """Whether a load can be read back and then undone. If not, whatever can be checked is checked beforehand."""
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

    def tables_behind(self, table: TableName) -> set[Hashable]:
        """The identities of the table and of all those that hold its rows, as behind a view."""
        return {self.identity(table)}

    def name(self, table: TableName) -> str:
        return ".".join(map(self.engine.quote, table.parts))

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

    def as_instant(self, value: str) -> str:
        """SQL for a time without a zone as one in UTC, whatever the server's own zone is."""
        return f"(cast({value} as timestamp) at time zone 'UTC')"

    def without_collation(self, text: str) -> str:
        """SQL for a text that takes the collation of whatever it is compared with."""
        return text

    def spelling(self, kind: SqlType) -> str | None:
        """How a new table's column of this type is declared; None if the engine has no type that surely holds it."""
        if kind.name in ("numeric", "varchar", "char"):
            return (
                str(kind)
                if kind.size and kind.size <= (38 if kind.is_number else 65_535) and (kind.scale or 0) >= 0
                else None
            )
        if kind.kind in ("array", "object", "binary", "other") or kind.name in ("money", "jsonb", "float"):
            return None
        return str(kind) if kind.name == "timestamp" else kind.name

    @abstractmethod
    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        """Runs the queries on one state of the database. Gives, under the same keys, queries for the rows that they found."""

    def export(self, query: str, path: Path, scratch: "Scratch") -> None:
        """Writes a Parquet file. A value that Parquet cannot hold is written as its text."""
        raise DqError(f"dq cannot export rows from {self.engine.name}")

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

    def append(self, table: TableName, rows: str, load: LoadRecord, key: Sequence[str] = ()) -> None:
        """With `key`, each of the rows' keys must be there once afterwards."""
        with read_back.after_adding(self, table, rows, key):
            self._insert(table, rows)
        self._note_load(table, load)

    def _insert(self, table: TableName, rows: str) -> None:
        names = ", ".join(self.engine.quote(column.name) for column in self.columns(rows))
        self.engine.execute(f"insert into {self.name(table)} ({names}) {rows}")

    def overwrite(self, table: TableName, rows: str, load: LoadRecord, key: Sequence[str] = ()) -> None:
        self._forget_loads(table)
        self.engine.execute(f"delete from {self.name(table)}")
        read_back.after_emptying(self, table)
        self.append(table, rows, load, key)

    def merge(self, table: TableName, rows: str, key: Sequence[str], load: LoadRecord) -> None:
        """Rows are updated in place, so they keep their other columns and whatever refers to them."""
        quote, name, same_key = self.engine.quote, self.name(table), read_back.same_key(self, key)
        others = [f"{quote(one.name)} = dq_new.{quote(one.name)}" for one in self.columns(rows) if one.name not in key]
        with read_back.after_merging(self, table, rows, key):
            if others:
                self.engine.execute(
                    f"update {name} as dq_there set {', '.join(others)} from ({rows}) as dq_new where {same_key}"
                )
            is_new = f"not exists (select 1 from {name} as dq_there where {same_key})"
            self._insert(table, f"select * from ({rows}) as dq_new where {is_new}")
        self._note_load(table, load)

    # What reading a load back needs.

    def row_hash(self, values: Sequence[str]) -> str:
        """SQL for a number that stands for these values' texts, whatever their collation."""
        raise NotImplementedError

    def may_interfere(self, table: TableName) -> bool:
        """False if nothing can make the table do more or less than a statement says. Its other rows are then not read."""
        return True

    def may_be_written(self, table: TableName) -> str:
        """SQL that is true at least for the rows of `dq_there` that this transaction has written."""
        return "true"

    def run_deferred_triggers(self) -> None:  # noqa: B027
        """Has done now whatever would otherwise be done at the commit."""

    def other_tables_written(self, tables: Mapping[TableName, Collection[str]]) -> list[TableName]:
        """Those that were written to beside these and dq's own. Each of these has its statements, such as insert and delete."""
        return []

    def row_addresses(self, table: TableName) -> str:
        """A query that is staged with the rows of a release, and by which `remove` knows the rows that were read."""
        return f"select 1 as n from {self.name(table)}"

    def remove(self, table: TableName, addresses: str) -> int:
        """Deletes the rows that were read, and gives how many of them were still there."""
        found = self.count(f"select 1 from {self.name(table)}")
        self.engine.execute(f"delete from {self.name(table)}")
        return found

    def replace_read_rows(self, table: TableName, addresses: str, rows: str, load: LoadRecord) -> None:
        """Ends a release. The table goes on remembering its loads, so that a retry of one brings no row back."""
        if self.remove(table, addresses) != self.count(addresses):
            raise DqError(f"table:{table}: was changed while its rows were being released. Run the release again.")
        self.append(table, rows, load)

    def add_column(self, table: TableName, column: Column) -> None:
        self.engine.execute(
            f"alter table {self.name(table)} add column {self.engine.quote(column.name)} {column.spelling}"
        )

    def change_to_text(self, table: TableName, name: str) -> None:
        self.engine.execute(
            f"alter table {self.name(table)} alter column {self.engine.quote(name)} type {self.text_type}"
        )

    def loads(self, table: TableName) -> dict[str, LoadRecord]:
        found = self.engine.rows(f"select load_key, digest, run_id from {self._loads_of(table)}")
        return {row[0]: LoadRecord.from_text(*row) for row in found}

    def _note_load(self, table: TableName, load: LoadRecord) -> None:
        self.engine.execute(f"delete from {self._loads_of(table)} and load_key = {self.engine.literal(load.key)}")
        values = ", ".join(map(self.engine.literal, (table.name, load.key, load.as_text(), load.run_id)))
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


def has_nul(column: Column) -> str:
    """SQL in the scratch database for whether a value has the character NUL, be it as an escape in JSON."""
    if column.type.is_nested or column.type.kind == "json":
        return rf"regexp_matches(to_json({quoted(column.name)})::varchar, '(^|[^\\])(\\\\)*\\u0000')"
    return f"contains({quoted(column.name)}, chr(0))" if column.type.kind == "text" else "false"
