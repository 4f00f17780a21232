"""Source records in Hop's shape, which every kind of catalog is read into."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic_core import from_json

from dq_runner.errors import DqError
from dq_runner.files import read_json
from dq_runner.schema.types import ColumnType, from_hop

ACKNOWLEDGEMENTS = "validationAcknowledgements"


def fold(name: str) -> str:
    """Names match whatever their letter case and the space around them."""
    return name.strip().lower()


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: ColumnType
    native: str = ""
    """The type as its own system writes it."""


@dataclass(frozen=True, slots=True)
class ForeignKey:
    name: str
    columns: tuple[str, ...]
    parent_schema: str
    parent_table: str
    parent_columns: tuple[str, ...]

    def __str__(self) -> str:
        return f"({', '.join(self.columns)}) -> {self.parent_table}({', '.join(self.parent_columns)})"


@dataclass(frozen=True, slots=True)
class Layout:
    fields: tuple[Field, ...]
    primary_key: tuple[str, ...] | None = ()
    """None for what cannot have keys, such as a view or a file."""
    foreign_keys: tuple[ForeignKey, ...] = ()

    def by_name(self) -> dict[str, Field]:
        return {fold(field.name): field for field in self.fields}

    def is_guessed(self, kind: ColumnType) -> bool:
        """Whether a live field's type was worked out from a file's texts, which failed to be the declared one."""
        return self.primary_key is None and kind.sql is None


def pair(expected: Iterable[Field], actual: Iterable[Field]) -> list[tuple[Field | None, Field | None]]:
    """Fields side by side: first those spelt alike, so that `id` and `ID` in one table each find their own."""
    expected, left = list(expected), list(actual)
    spelt = {field.name: field for field in left}
    partners = [spelt.pop(field.name, None) for field in expected]
    taken = {id(field) for field in partners}
    folded = {fold(field.name): field for field in reversed(left) if id(field) not in taken}
    partners = [found or folded.pop(fold(field.name), None) for field, found in zip(expected, partners, strict=True)]
    taken = {id(field) for field in partners}
    return [*zip(expected, partners, strict=True), *((None, field) for field in left if id(field) not in taken)]


class Record:
    """One record, read and parsed no further than is asked for: most are only found to be unchanged."""

    def __init__(self, key: str, path: str) -> None:
        self.key, self.path = key, path

    @cached_property
    def data(self) -> bytes:
        try:
            with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123  a Path costs as much as the read
                return file.read()
        except OSError as error:
            raise DqError(f"{self.path}: cannot be read ({error.strerror}). Check its permissions.") from None

    @classmethod
    def of(cls, key: str, path: Path, **parts: Any) -> "Record":
        """A record for a source that is declared in another format."""
        namespace, _, name = key.rpartition("/")
        document = {"namespace": namespace, "name": name, "type": "DV_SOURCE", **parts}
        record = cls(key, str(path))
        record.data = json.dumps(document, indent=2, default=str).encode() + b"\n"
        return record

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @cached_property
    def document(self) -> dict[str, Any]:
        try:
            document = from_json(self.data)
        except ValueError:  # the slower reader knows other encodings, and says where a fault is
            document = None
        return document if isinstance(document, dict) else read_json(Path(self.path))

    def section(self, key: str) -> dict[str, Any]:
        found = self.document.get(key) or {}
        if not isinstance(found, dict):
            raise DqError(f"{self.path}: `{key}` must be an object, in braces. Correct it.")
        return found

    @property
    def source_type(self) -> str:
        implied = "CSV" if self.section("physicalFile") else "DATABASE"
        return str(self.section("dvSource").get("sourceType") or implied).upper()

    @cached_property
    def raw_fields(self) -> list[dict[str, Any]]:
        fields = self.section("dvSource").get("fields") or self.section("physicalTable").get("fields")
        if fields and not isinstance(fields, list):
            raise DqError(f"{self.path}: `fields` must be a list, in square brackets. Correct it.")
        return fields or self._row_meta()

    def has_fields_of(self, other: "Record") -> bool:
        """`dvSource` ends a record, so when the bytes from there on agree, the other need not be parsed."""
        tail = memoryview(self.data)[max(self.data.find(b'"dvSource"'), 0) :]
        if self.raw_fields and self.section("dvSource").get("fields") and other.data.endswith(tail):
            return True
        return self.raw_fields == other.raw_fields

    def _row_meta(self) -> list[dict[str, Any]]:
        if not (text := self.document.get("rowMetaXml")):
            return []
        try:
            root = ElementTree.fromstring(str(text))
        except ElementTree.ParseError as error:
            raise DqError(f"{self.path}: `rowMetaXml` is not valid XML ({error}). Correct it.") from None
        keys = {"name": "name", "hopType": "type", "length": "length", "precision": "precision"}
        return [{key: meta.findtext(tag) for key, tag in keys.items()} for meta in root.iter("value-meta")]

    @cached_property
    def layout(self) -> Layout:
        fields, keys = [], []
        constraints: dict[str, list[dict[str, Any]]] = {}
        for number, raw in enumerate(self.raw_fields, 1):
            try:
                name, native = raw["name"].strip(), raw.get("sourceDataType")
                kind = from_hop(raw.get("hopType"), native, raw.get("length"), raw.get("precision"))
                if (position := int(raw.get("primaryKeyPosition") or 0)) > 0:
                    keys.append((position, name))
                if raw.get("fkReferencedTable"):
                    constraints.setdefault(str(raw.get("fkConstraintName") or name), []).append(raw)
            except (KeyError, AttributeError, TypeError, ValueError):
                raise DqError(
                    f"{self.path}: field {number} needs a `name`, and whole numbers or nothing as its `length`, "
                    "`precision` and `primaryKeyPosition`. Correct it."
                ) from None
            fields.append(Field(name, kind, native or ""))
        primary_key = tuple(name for _, name in sorted(keys, key=lambda key: key[0]))
        return Layout(tuple(fields), primary_key, tuple(_foreign_key(*item) for item in constraints.items()))

    @property
    def acknowledgements(self) -> list[dict[str, Any]]:
        listed = self.document.get(ACKNOWLEDGEMENTS) or []
        if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
            raise DqError(f"{self.path}: `{ACKNOWLEDGEMENTS}` must be a list of objects. Correct it.")
        return listed


def _foreign_key(name: str, members: list[dict[str, Any]]) -> ForeignKey:
    members = sorted(members, key=lambda raw: str(raw.get("fkPosition") or 0).zfill(4))
    return ForeignKey(
        name,
        tuple(raw["name"].strip() for raw in members),
        str(members[0].get("fkReferencedSchema") or ""),
        str(members[0]["fkReferencedTable"]),
        tuple(str(raw.get("fkReferencedColumn") or "") for raw in members),
    )


Records = Mapping[str, Record]
