"""What the gate asks of a catalog, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.errors import DqError, choices
from dq_runner.files import read_json
from dq_runner.formats.edits import json_text
from dq_runner.lineage.graph import SOURCE, Column, Graph, Shape, Table
from dq_runner.schema.compare import Strictness
from dq_runner.schema.records import Layout, Record, Records, fold
from dq_runner.schema.types import ColumnType
from dq_runner.schema.versions import VersionStore

Acknowledgements = list[dict[str, Any]]
Amend = Callable[[Acknowledgements], Acknowledgements]


class Catalog(ABC):
    exact = True
    """Its types are SQL types, not Hop's wider classes."""
    detailed = True
    knows_usage = True
    """Without models, every field counts as used."""
    can_remediate = False
    refreshes_key = True

    def __init__(self, home: Path, group: str, versions_folder: Path, connections: Connections) -> None:
        self.home, self.group, self.connections = home, group, connections
        self.store = VersionStore(versions_folder)
        self.notices: list[str] = []
        self._recordless_file = versions_folder / "acknowledgements.json"

    @property
    @abstractmethod
    def working(self) -> Records:
        """The current records in scope, by subject key."""

    def subjects(self, *versions: Records) -> list[str]:
        """The keys to validate when these sets of records are compared."""
        return sorted({key for records in versions for key in records})

    def in_scope(self, records: Records) -> Records:
        """The records of a version, under the keys of the subjects that they stand for."""
        return records

    def strictness(self, record: Record | None, *, live: bool, foreign_keys: bool = False) -> Strictness:
        detailed = self.detailed and not (record and record.source_type == "ICEBERG")
        return Strictness(self.exact, live, detailed, foreign_keys and not self.exact)  # only Hop declares them

    @abstractmethod
    def graph(self, *sides: Records) -> Graph:
        """The lineage. A source has the fields of all sides, with the types of the first side that has each."""

    def sources_graph(self, *sides: Records) -> tuple[Graph, dict[str, list[Record]]]:
        """A graph of the sources alone, and each source's records."""
        records = {key: [side[key] for side in sides if key in side] for key in self.subjects(*sides)}
        return Graph(
            (source_table(key, key.rpartition("/")[2], own) for key, own in records.items()), self.notices
        ), records

    @abstractmethod
    def connection(self, record: Record) -> Connection:
        """The database of a source."""

    def database(self, record: Record) -> str | None:
        """The first of a source's three names, if the catalog gives it."""
        return None

    def has_connection(self, name: str) -> bool:
        return name.lower() in {str(given).lower() for given in self.connections.given}

    def named_connection(self, name: str | None) -> Connection:
        return self.connections.resolve(name)

    def resolve(self, text: str, where: object) -> str:
        """The text with the variables of this kind of catalog filled in."""
        return text

    @abstractmethod
    def refreshed(self, record: Record, text: str, layout: Layout, changed: set[str]) -> str:
        """The text of a record's file, with the fields and keys of a layout. Only the fields in `changed` take its types."""

    def cost_of_removing(self, record: Record, field: str) -> list[str]:
        """What a refresh that takes a field out of its record does beside that."""
        return [
            f"{record.name}.{field} is removed with any comment above it, and any description, tests and rules under it."
        ]

    def cost_of_retyping(self, record: Record, field: str, before: ColumnType, after: ColumnType) -> list[str]:
        """What no longer fits once a refresh has given a field another type."""
        return []

    @abstractmethod
    def _amend_record(self, record: Record, amend: Amend) -> None: ...

    def acknowledgements(self, subject: str) -> Acknowledgements:
        own = self.working[subject].acknowledgements if subject in self.working else []
        return [*own, *self._recordless.get(subject, [])]

    @cached_property
    def _recordless(self) -> dict[str, Acknowledgements]:
        """Acknowledgements on subjects that have no record to hold them."""
        path = self._recordless_file
        found = read_json(path) if path.exists() else {}
        if not all(isinstance(listed, list) and all(isinstance(a, dict) for a in listed) for listed in found.values()):
            raise DqError(f"{path}: must give a list of acknowledgements for each source. Correct it.")
        return found

    def acknowledged_subjects(self) -> list[str]:
        return [subject for subject in {**self.working, **self._recordless} if self.acknowledgements(subject)]

    def amend_acknowledgements(self, subject: str, amend: Amend) -> None:
        if subject not in self.working or self._recordless.get(subject):
            self._amend_recordless(subject, amend)
        if subject in self.working:
            self._amend_record(self.working[subject], amend)

    def _amend_recordless(self, subject: str, amend: Amend) -> None:
        json_text.edit(self._recordless_file, lambda found: found.update({subject: amend(found.get(subject, []))}))


def source_table(key: str, name: str, records: Sequence[Record]) -> Table:
    def shape() -> Shape:
        columns: dict[str, Column] = {}
        for record in records:
            for field in record.layout.fields:
                columns.setdefault(fold(field.name), Column(field.name, (), field.type))
        return Shape(tuple(columns.values()))

    return Table(key, SOURCE, name, (), shape)


def is_named(key: str, name: str) -> bool:
    """Whether a name is a subject's key, or the end of it."""
    return f"/{fold(key)}".replace(".", "/").endswith(f"/{fold(name)}".replace(".", "/"))


def select(keys: Sequence[str], names: Sequence[str]) -> list[str]:
    """The keys that the names stand for, or all of them if there are no names."""
    for name in names:
        if not any(is_named(key, name) for key in keys):
            known = [key.rpartition("/")[2] for key in keys]
            raise DqError(f"There is no source '{name}'. {choices(name, known)}")
    return [key for key in keys if not names or any(is_named(key, name) for name in names)]
