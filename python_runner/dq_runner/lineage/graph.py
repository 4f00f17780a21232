"""Tables, the columns that feed each of their columns, and walks in both directions."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from dq_runner.errors import DqError
from dq_runner.schema.issues import Impact
from dq_runner.schema.records import fold
from dq_runner.schema.types import ColumnType, widest

SOURCE, EXPOSURE = "SOURCE", "EXPOSURE"
DIRECT, EXPLICIT_MAP, HASH_INPUT = "DIRECT", "EXPLICIT_MAP", "HASH_INPUT"
DERIVED_VIA_BV, DERIVED_VIA_SQL = "DERIVED_VIA_BV", "DERIVED_VIA_SQL"
SQL_REFERENCE, TABLE_LEVEL = "SQL_REFERENCE", "TABLE_LEVEL"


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
class Shape:
    columns: tuple[Column, ...]
    uses: tuple[Input, ...] = ()
    """What the table reads without storing it, as in a join or a filter."""
    primary_key: tuple[str, ...] = ()
    references: tuple[tuple[str, str], ...] = ()
    """Foreign keys: a column, and the key of the table whose primary key it holds."""


class Table:
    """Its columns are worked out when first asked for, so that a walk costs only what it passes."""

    def __init__(self, key: str, layer: str, name: str, reads: Iterable[str], shape: Callable[[], Shape]) -> None:
        self.key, self.layer, self.name, self.reads, self._shape = key, layer, name, tuple(reads), shape
        self._busy = False

    @cached_property
    def shape(self) -> Shape:
        if self._busy:
            raise DqError(f"{self.name} is built from itself, by way of other tables. Break the circle in the models.")
        self._busy = True
        try:
            return self._shape()
        finally:
            self._busy = False

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {fold(column.name): column for column in self.shape.columns}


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


class Graph:
    def __init__(self, tables: Iterable[Table] = ()) -> None:
        self.tables = {table.key: table for table in tables}
        self.notices: list[str] = []

    def clear(self) -> None:
        """Tables refer back to their graph, so only this frees a large one without a run of the collector."""
        self.tables.clear()
        vars(self).pop("_readers", None)

    @cached_property
    def _readers(self) -> dict[str, list[Table]]:
        readers: dict[str, list[Table]] = {}
        for table in self.tables.values():
            for key in dict.fromkeys(table.reads):
                readers.setdefault(key, []).append(table)
        return readers

    def _after(self, place: Place, whole: bool) -> Iterator[Step]:
        """The next steps. With `whole`, nothing is known of the column; without, a bare table ends the walk."""
        key, name = place.table.key, fold(place.column or "")
        for reader in self._readers.get(key, ()):
            if whole or reader.layer == EXPOSURE:
                yield Step(place, Place(reader, None), TABLE_LEVEL)
            elif name:
                steps = [
                    Step(place, Place(reader, column.name), read.confidence, read.copied)
                    for column in reader.shape.columns
                    for read in column.inputs
                    if read.table == key and fold(read.column or "") == name
                ]
                yield from steps
                for read in reader.shape.uses:
                    if read.table == key and (read.column is None or (fold(read.column) == name and not steps)):
                        yield Step(place, Place(reader, None), read.confidence)

    def is_read(self, key: str, column: str) -> bool:
        return key in self.tables and any(self._after(Place(self.tables[key], column), False))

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
        """Every step that leads to a column, or to a whole table, nearest first."""
        found: dict[Step, None] = {}
        queue = deque([Place(self.tables[key], column)])
        seen = set(queue)
        while queue:
            place = queue.popleft()
            if place.column is None:
                reads = [Input(read, None, TABLE_LEVEL) for read in place.table.reads]
            else:
                known = place.table.columns.get(fold(place.column))
                reads = [*(known.inputs if known else ()), *(u for u in place.table.shape.uses if u.column is None)]
            for read in reads:
                if read.table in self.tables:
                    start = Place(self.tables[read.table], read.column)
                    found[Step(start, place, read.confidence, read.copied)] = None
                    if start not in seen:
                        seen.add(start)
                        queue.append(start)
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
