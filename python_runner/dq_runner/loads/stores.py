"""What a split asks of any destination, be it a table, a file, a folder or a Delta table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dq_runner.engines import Scratch
from dq_runner.engines.column_types import SqlType
from dq_runner.engines.quoting import parquet_rows
from dq_runner.engines.writer import Column, LoadRecord, Writer
from dq_runner.loads.destinations import Destination, real_address
from dq_runner.model.rules import TableName

Commit = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Rows:
    """A query, and the database that can run it."""

    writer: Writer
    query: str
    file: Path | None = None
    """A Parquet file with just these rows."""

    @classmethod
    def in_file(cls, file: Path, scratch: Scratch) -> "Rows":
        return cls(scratch.writer(), parquet_rows(file), file)

    @property
    def columns(self) -> list[Column]:
        return self.writer.columns(self.query)

    def count(self) -> int:
        return self.writer.count(self.query)

    def count_where(self, condition: str) -> int:
        """The condition calls a row dq_rows."""
        return self.writer.count(f"select 1 from ({self.query}) as dq_rows where {condition}")

    def derived(self, query: str) -> "Rows":
        return replace(self, query=query, file=None)

    def without(self, names: Sequence[str]) -> "Rows":
        if not names:
            return self
        kept = ", ".join(self.writer.engine.quote(column.name) for column in self.columns if column.name not in names)
        return self.derived(f"select {kept} from ({self.query}) as dq_rows")

    def as_file(self, scratch: Scratch) -> Path:
        if self.file:
            return self.file
        self.writer.export(self.query, file := scratch.new_file(), scratch)
        return file

    def moved_to(self, writer: Writer, scratch: Scratch) -> "Rows":
        if writer.engine is self.writer.engine:
            return self
        file = self.as_file(scratch)
        return Rows(writer, writer.receive(file, scratch), file if writer.engine is scratch else None)


@dataclass(frozen=True, slots=True)
class Change:
    """What is to be written to one destination."""

    rows: Rows
    load: LoadRecord
    mode: str
    """append, overwrite or merge; or release, where the rows take the place of those that were read."""
    key: Sequence[str] = ()
    """The columns by which a merge goes, and whose values must be there once afterwards."""
    declared: Mapping[str, SqlType] | None = None
    """The types of the columns that a table does not have yet."""
    as_text: Sequence[str] = ()
    """A table's columns that are first changed to text."""


class Store(ABC):
    """A destination. Whoever reads or changes it holds its lock."""

    place: Destination
    writer: Writer
    """Where its queries run, and where the rows for it must be."""
    keeps_types = True
    """Whether `rows` gives each value just as it was written."""

    @property
    def address(self) -> str:
        """The same for any two names of the place."""
        return real_address(str(self.place))

    @abstractmethod
    def columns(self) -> list[Column] | None:
        """None if nothing is there yet."""

    @abstractmethod
    def rows(self) -> str | None:
        """A query for the rows that are there. None if nothing is."""

    @abstractmethod
    def loads(self) -> dict[str, LoadRecord]: ...

    def has_forgotten(self, key: str) -> bool:
        """Whether it got a load of this key, of which `loads` knows no more."""
        return False

    @abstractmethod
    def for_keys(self, mode: str) -> "Store":
        """The place beside this one that notes which run last merged each key."""

    def stage(self, query: str) -> str:
        """A query for the rows that this one gives now, whatever is written later."""
        return self.writer.stage({"rows": query}, TableName(None, None, ""))["rows"]

    @abstractmethod
    def prepare(self, change: Change) -> Commit:
        """Does all that may well fail, and gives what is left to do. The rows' new columns are added."""


def in_order(*steps: Commit) -> Commit:
    def commit() -> None:
        for step in steps:
            step()

    return commit


def matching(columns: Sequence[Column], there: Sequence[Column]) -> dict[str, Column]:
    """For each column that has one, the destination's column of its name, in any letter case."""
    known = {one.name.lower(): one for one in there} | {one.name: one for one in there}
    return {one.name: found for one in columns if (found := known.get(one.name) or known.get(one.name.lower()))}
