"""Tables, the columns that feed each of their columns, and walks in both directions."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from dq_runner.errors import DqError
from dq_runner.schema.issues import Impact
from dq_runner.schema.records import fold
from dq_runner.schema.types import ColumnType, widest

if TYPE_CHECKING:
    from dq_runner.lineage.sql import Query

SOURCE, EXPOSURE = "SOURCE", "EXPOSURE"
DIRECT, EXPLICIT_MAP, HASH_INPUT = "DIRECT", "EXPLICIT_MAP", "HASH_INPUT"
DERIVED_VIA_BV, DERIVED_VIA_SQL = "DERIVED_VIA_BV", "DERIVED_VIA_SQL"
SQL_REFERENCE, TABLE_LEVEL = "SQL_REFERENCE", "TABLE_LEVEL"
LOOKUP = "LOOKUP"


@dataclass(frozen=True, slots=True)
class Input:
    table: str
    """The key of a table."""
    column: str | None
    """None when it is not known which of its columns are read."""
    confidence: str
    copied: bool = False
    """The value arrives unchanged, so it needs as much room here as it had there."""


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    inputs: tuple[Input, ...] = ()
    type: ColumnType = field(default_factory=ColumnType)
    """What the model states; the rest comes from the inputs."""


@dataclass(frozen=True, slots=True)
class Uneven:
    """A set operation that cannot run, as its two branches surely have different numbers of columns."""

    operation: str
    """union, intersect or except."""
    narrow: tuple[str, ...]
    wide: tuple[str, ...]
    """The names of each branch's columns."""


@dataclass(frozen=True, slots=True)
class Shape:
    columns: tuple[Column, ...]
    uses: tuple[Input, ...] = ()
    """What the table reads without storing it, as in a join or a filter."""
    primary_key: tuple[str, ...] = ()
    references: tuple[tuple[str, str], ...] = ()
    """Foreign keys: a column, and the key of the table whose primary key it holds."""
    is_partial: bool = False
    """The table may have more columns than these."""
    missing: tuple[str, ...] = ()
    """The names that its SQL reads and that none of its inputs has, although all their columns are known."""
    counted: tuple[str, ...] = ()
    """The keys of the tables that its SQL reads without reading any of their columns."""
    is_ordered: bool | None = None
    """Whether the real table has its columns in this order. Unless it is stated, that holds for all but a source."""
    by_position: tuple[str, ...] = ()
    """The keys of the tables whose columns its SQL takes by their position, where that is not known."""
    uneven: tuple[Uneven, ...] = ()


class Table:
    """Its columns are worked out when first asked for, so that a walk costs only what it passes."""

    def __init__(self, key: str, layer: str, name: str, reads: Iterable[str], shape: Callable[[], Shape]) -> None:
        self.key, self.layer, self.name, self.reads, self._shape = key, layer, name, tuple(reads), shape
        self._busy = False

    @classmethod
    def of(cls, key: str, layer: str, name: str, reads: Iterable[str], shape: Shape) -> "Table":
        """A table whose columns are known already."""
        table = cls(key, layer, name, reads, lambda: shape)
        table.shape = shape
        return table

    @cached_property
    def shape(self) -> Shape:
        if self._busy:
            raise DqError(
                f"{self.name} is built from itself, by way of other tables. Remove the cycle from the models."
            )
        self._busy = True
        try:
            return self._shape()
        finally:
            self._busy = False

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {fold(column.name): column for column in self.shape.columns}

    @property
    def is_ordered(self) -> bool:
        """Whether each column's position is known. A catalog may list a source's columns in any order."""
        stated = self.shape.is_ordered
        return not self.shape.is_partial and (self.layer != SOURCE if stated is None else stated)

    @cached_property
    def read_by_table(self) -> frozenset[str]:
        """The keys of the tables that feed it, although it is not known which of its columns."""
        return frozenset(r.table for r in self.shape.uses if r.column is None or r.confidence == TABLE_LEVEL)

    @cached_property
    def reading(self) -> dict[tuple[str, str | None], list[tuple[str | None, Input]]]:
        """By the table and column that is read, the own columns that it feeds. None stands for a table as a whole."""
        found: dict[tuple[str, str | None], list[tuple[str | None, Input]]] = {}
        for column in self.shape.columns:
            for read in column.inputs:
                found.setdefault((read.table, fold(read.column or "")), []).append((column.name, read))
        for read in self.shape.uses:
            fed = found.setdefault((read.table, read.column and fold(read.column)), [])
            if not fed or read.confidence == TABLE_LEVEL:
                fed.append((None, read))
        return found


@dataclass(frozen=True, slots=True)
class Place:
    table: Table
    column: str | None

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column}" if self.column else self.table.name


@dataclass(frozen=True, slots=True)
class Step:
    start: Place
    end: Place
    """Data flows from `start` to `end`, whichever way the walk goes."""
    confidence: str
    copied: bool = False


ReadQuery = Callable[[], tuple["Query", Callable[[tuple[str, ...]], Table | None]]]
"""Parses a model's SQL anew, and gives it with a way to look up the tables that it names."""


class Graph:
    def __init__(self, tables: Iterable[Table], notices: list[str] | None = None) -> None:
        self.tables = {table.key: table for table in tables}
        self.notices = [] if notices is None else notices
        self.queries: dict[str, ReadQuery] = {}
        """By key, the models that may read columns which their sources do not declare."""
        self._is_opaque: dict[str, bool] = {}
        self._is_vague: dict[str, bool] = {}

    def clear(self) -> None:
        """Tables refer back to their graph, so only this frees a large one without a run of the collector."""
        self.tables.clear()
        self.queries.clear()
        vars(self).pop("_readers", None)

    def set_source_columns(self, live: Mapping[str, Sequence[str]], further: Mapping[str, Iterable[str]]) -> None:
        """Gives each source the columns that its database lists, in that order, before the graph is first walked.

        A source keeps those that it only declares, and gains those in `further`, but then its order is not known.
        One that is not in `live` may have any others too.
        """
        for key, table in list(self.tables.items()):
            if table.layer == SOURCE:
                listed = {fold(name): Column(name) for name in live.get(key, ())}
                columns = listed | table.columns
                columns |= {fold(name): Column(name) for name in further.get(key, ()) if fold(name) not in columns}
                is_ordered = key in live and len(columns) == len(listed)
                shape = Shape(tuple(columns.values()), is_partial=key not in live, is_ordered=is_ordered)
                self.tables[key] = Table.of(key, SOURCE, table.name, (), shape)

    @cached_property
    def _readers(self) -> dict[str, list[Table]]:
        readers: dict[str, list[Table]] = {}
        for table in self.tables.values():
            for key in dict.fromkeys(table.reads):
                readers.setdefault(key, []).append(table)
        return readers

    @staticmethod
    def _steps(place: Place, reader: Table, whole: bool) -> list[Step]:
        """The steps from a place into a table that reads it. Both directions of a walk are made of these.

        With `whole`, nothing is known of the column; without, a bare table leads nowhere.
        """
        if whole or reader.layer == EXPOSURE:
            return [Step(place, Place(reader, None), TABLE_LEVEL)]
        key, name = place.table.key, fold(place.column or "")
        reads = [*reader.reading.get((key, name), ()), *reader.reading.get((key, None), ())] if name else []
        return [Step(place, Place(reader, column), read.confidence, read.copied) for column, read in reads]

    def _after(self, place: Place, whole: bool) -> Iterator[Step]:
        for reader in self._readers.get(place.table.key, ()):
            yield from self._steps(place, reader, whole)

    def _into(self, reader: Table) -> Iterator[Step]:
        for table in (self.tables[key] for key in dict.fromkeys(reader.reads) if key in self.tables):
            for place in self.places_of(table):
                yield from self._steps(place, reader, place.column is None)

    def places_of(self, table: Table) -> list[Place]:
        """Its columns, and the table as a whole if they are unknown or it is unknown what feeds them."""
        whole = [Place(table, None)] if self._vague(table) else []
        return [*(Place(table, column.name) for column in table.shape.columns), *whole]

    def _vague(self, table: Table) -> bool:
        if table.key not in self._is_vague:
            self._is_vague[table.key] = False  # ends a circle
            self._is_vague[table.key] = (
                not table.shape.columns
                or bool(table.read_by_table)
                or any(self._vague(self.tables[key]) for key in table.reads if key in self.tables)
            )
        return self._is_vague[table.key]

    def _opaque(self, table: Table) -> bool:
        """Whether it, or a table before it, is built in a way that is known only by table."""
        if table.key not in self._is_opaque:
            self._is_opaque[table.key] = False  # ends a circle
            self._is_opaque[table.key] = bool(table.read_by_table) or any(
                self._opaque(self.tables[key]) for key in table.reads if key in self.tables
            )
        return self._is_opaque[table.key]

    def _may_feed(self, step: Step, column: Column | None) -> bool:
        """Whether a step between tables may lead to this column. That a table's columns are unknown is no reason to think so."""
        start, end = step.start.table, step.end.table
        return (
            column is None
            or start.key in end.read_by_table
            or self._opaque(start)
            or any(read.table == start.key and fold(read.column or "") not in start.columns for read in column.inputs)
        )

    def steps_without_columns(self, table: Table) -> list[Step]:
        """The steps into and out of a table by which no column is read, as when a model only counts rows."""
        pairs = [(self.tables[key], table) for key in dict.fromkeys(table.reads) if key in self.tables]
        return [
            Step(Place(start, None), Place(end, None), TABLE_LEVEL)
            for start, end in [*pairs, *((table, reader) for reader in self._readers.get(table.key, ()))]
            if start.key in end.shape.counted
        ]

    def is_read(self, key: str, column: str) -> bool:
        return key in self.tables and any(self._after(Place(self.tables[key], column), False))

    def sources_of(self, key: str) -> list[str]:
        """The keys of the sources that a table is built from, nearest first."""
        found = [key]
        for own in found:
            found += [
                read for read in dict.fromkeys(self.tables[own].reads) if read in self.tables and read not in found
            ]
        return [own for own in found[1:] if self.tables[own].layer == SOURCE]

    def downstream(self, key: str, column: str | None, *, copies_only: bool = False) -> list[Step]:
        """Every step away from a column, or from a whole table, nearest first."""
        if key not in self.tables:
            return []
        found: dict[Step, None] = {}
        queue = deque([(Place(self.tables[key], column), column is None)])
        seen = set(queue)
        while queue:
            for step in self._after(*queue.popleft()):
                if step.copied or not copies_only:
                    found[step] = None
                    if (following := (step.end, step.confidence == TABLE_LEVEL)) not in seen:
                        seen.add(following)
                        queue.append(following)
        return list(found)

    def upstream(self, key: str, column: str | None) -> list[Step]:
        """Every step that leads to a column, or into a table in any way, nearest first."""
        into: dict[Table, list[Step]] = {}

        def before(place: Place) -> list[Step]:
            if place.table not in into:
                into[place.table] = list(self._into(place.table))
            name = fold(place.column or "")
            return [
                s
                for s in into[place.table]
                if (s.confidence == TABLE_LEVEL and self._may_feed(s, place.table.columns.get(name)))
                or (name and fold(s.end.column or "") == name)
            ]

        table = self.tables[key]
        found = dict.fromkeys(before(Place(table, column)) if column else self._into(table))
        queue = deque(dict.fromkeys(step.start for step in found))
        seen = set(queue)
        while queue:
            for step in before(queue.popleft()):
                found[step] = None
                if step.start not in seen:
                    seen.add(step.start)
                    queue.append(step.start)
        return list(found)

    def impact(self, key: str, columns: Iterable[str | None]) -> tuple[Impact, ...]:
        places: dict[Place, str] = {}
        for column in columns:
            for step in self.downstream(key, column):
                places.setdefault(step.end, step.confidence)
        return tuple(Impact(end.table.layer, end.table.name, end.column, how) for end, how in places.items())

    def type_of(self, key: str, name: str, within: tuple[tuple[str, str], ...] = ()) -> ColumnType:
        """A column's own type, completed by the widest of the columns that are copied into it."""
        column = self.tables[key].columns.get(fold(name)) if key in self.tables else None
        if column is None or (key, name) in within:
            return ColumnType()
        found = column.type
        if found.hop and (found.length or not found.is_sized):
            return found
        for read in column.inputs:
            if read.copied and read.column:
                other = self.type_of(read.table, read.column, (*within, (key, name)))
                if found.hop is None or (found.length is None and found.family == other.family):
                    found = other
                found = widest(found, other)
        return found
