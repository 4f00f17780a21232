"""An Open Data Contract Standard file as a catalog."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.errors import DqError
from dq_runner.formats import entries
from dq_runner.formats.documents import read_mapping
from dq_runner.formats.edits import yaml_text
from dq_runner.formats.entries import Entry
from dq_runner.formats.odcs.elements import Element, read_element
from dq_runner.formats.odcs.servers import choose_server, file_address, with_variables
from dq_runner.formats.odcs.standard import Standard
from dq_runner.schema.catalogs.base import Amend
from dq_runner.schema.catalogs.dbt_models import DbtModels
from dq_runner.schema.catalogs.declared import Declared, declared_field, file_parts, refreshed_columns
from dq_runner.schema.catalogs.one_file import OneFileCatalog
from dq_runner.schema.records import ACKNOWLEDGEMENTS, Field, Layout, Record, Records, fold
from dq_runner.schema.types import ColumnType, logical_type

PROPERTY = "dqAcknowledgements"
_LOGICAL = {name.lower(): name for name in ("String", "Integer", "Number", "Boolean", "Date", "Timestamp")}
_AS_SQL = {"time": "time", "array": "array", "vector": "array", "object": "object", "map": "object"}
"""The logical types that Hop's classes cannot tell from others."""


def _spelt(item: Declared, key: str) -> str:
    """The key as this mapping spells it, so that an edit adds no second spelling."""
    return next((own for own in item if entries.bare_key(own) == entries.bare_key(key)), key)


def _get(item: Declared, key: str) -> Any:
    return item.get(_spelt(item, key))


def _name(item: Declared) -> str:
    return entries.as_text(_get(item, "physicalName") or _get(item, "name"))


def _is_stored(column: Declared) -> bool:
    return entries.bare_key(str(_get(column, "semanticType"))) != "measure"


class OdcsCatalog(OneFileCatalog):
    def __init__(
        self,
        path: Path,
        server: str | None,
        variables: Mapping[str, str],
        connections: Connections,
        project: DbtModels | None,
    ) -> None:
        top = Entry(read_mapping(path), path)
        if not isinstance(top.get("schema"), list):
            raise DqError(
                f"{path}: is not an ODCS contract with a `schema` list. The schema gate takes a Hop project or "
                "catalog folder, a dbt project, a dq.yml or an ODCS contract."
            )
        super().__init__(path, path.stem.removesuffix(".odcs"), variables, connections, project)
        self._standard = Standard(Standard.of(top, False).minor, False, self.notices)
        self._server = choose_server(top, self._standard, server, variables)
        self._tables = [read_element(entry) for entry in top.children("schema")]

    @cached_property
    def working(self) -> Records:
        records = {}
        for table in self._tables:
            record = self._record(table)
            if record.key in records:
                raise DqError(f"{self.path}: `schema` has {record.name} twice. Give each its own name.")
            records[record.key] = record
        return records

    def _key(self, name: str) -> str:
        return self.key_of("odcs", name)

    def _field(self, column: Element) -> Declared:
        physical, logical = column.entry.text("physicalType"), (column.entry.text("logicalType") or "").lower()
        if logical and not physical and logical not in _LOGICAL | _AS_SQL:
            self._standard.note(column.entry, "logicalType", f"ODCS has no logical type '{logical}' to compare with")
        return declared_field(column.physical_name, physical or _AS_SQL.get(logical), ColumnType(_LOGICAL.get(logical)))

    def _record(self, table: Element) -> Record:
        columns = [column for column in table.children if not column.obstacle]
        slips = self._standard.layout_slips(table.entry, "SchemaObject")
        slips += [slip for column in columns for slip in self._standard.layout_slips(column.entry, "SchemaProperty")]
        if slips:
            raise DqError(*slips)
        places = {column.path: place for place, column in enumerate(table.primary_key(), 1)}
        fields = [self._field(column) | {"primaryKeyPosition": places.get(column.path, 0)} for column in columns]
        # Variables stay as they are written: a record may be frozen in a version, and their values may be secrets.
        server, stated = self._server, self._server.entry
        *qualifiers, name = table.physical_name.replace('"', "").split(".")
        schema = qualifiers[-1] if qualifiers else server.schema and stated.label("schema", "dataset")
        physical = {"databaseMetaName": server.name, "schemaName": schema, "tableName": name}
        parts: dict[str, Any] = {"physicalTable": physical, "dvSource": {"sourceType": "DATABASE", "fields": fields}}
        if server.files and not self.connections.given:
            place = file_address(stated.need("path", "location"), table)
            parts = file_parts(place, server.text("format"), fields, stated.get("delimiter"))
        custom = table.entry.children("customProperties")
        own = [item.get("value") for item in custom if item.get("property") == PROPERTY]
        return Record.of(self._key(table.name), self.path, **parts, **{ACKNOWLEDGEMENTS: own[0] if own else []})

    def resolve(self, text: str, where: object) -> str:
        return with_variables(text, self.variables, where)

    def connection(self, record: Record) -> Connection:
        return self.named_connection(None)

    def database(self, record: Record) -> str | None:
        names = {self._key(table.name): table.physical_name.replace('"', "").split(".") for table in self._tables}
        return next(iter(names.get(record.key, [])[-3:-2]), self._server.database)

    def named_connection(self, name: str | None) -> Connection:
        server = self._server
        if self.project and not (name or server.name):
            return self.project.connection(None)
        own = None if server.doubt and self.connections.given else server.name
        return self.connections.resolve(name or own, [server.connection] if name in (None, server.name) else [])

    def _in_table(self, record: Record, change: Callable[[Declared], None]) -> Callable[[Declared], None]:
        """A change of the record's schema object, as one of the whole contract."""
        place = [self._key(table.name) for table in self._tables].index(record.key)
        return lambda contract: change(_get(contract, "schema")[place])

    def _amend_record(self, record: Record, amend: Amend) -> None:
        def change(table: Declared) -> None:
            custom = _spelt(table, "customProperties")
            listed = table.get(custom) or []
            if not (own := next((item for item in listed if _get(item, "property") == PROPERTY), None)):
                listed.append(own := {"property": PROPERTY})
            kept = own[_spelt(own, "value")] = amend(_get(own, "value") or [])
            table[custom] = [item for item in listed if item is not own or kept]
            if not table[custom]:
                del table[custom]

        yaml_text.edit(self.path, self._in_table(record, change))

    def cost_of_retyping(self, record: Record, field: str, before: ColumnType, after: ColumnType) -> list[str]:
        table = next(table for table in self._tables if self._key(table.name) == record.key)
        column = next(column for column in table.children if fold(column.physical_name) == fold(field))
        options = column.entry.get("logicalTypeOptions")
        if not (unfit := _unfit_options(options if isinstance(options, dict) else {}, before, after)):
            return []
        return [
            f"{record.name}.{field} becomes {after.spelling}, but its logicalTypeOptions keep {' and '.join(unfit)}. "
            "Change or remove what no longer fits."
        ]

    def refreshed(self, record: Record, text: str, layout: Layout, changed: set[str]) -> str:
        def typed(field: Field, column: Declared) -> Declared:
            values = {"logicalType": logical_type(field.type), "physicalType": field.type.spelling}
            return {_spelt(column, key): value for key, value in values.items()}

        def change(table: Declared) -> None:
            known = _get(table, "properties") or []
            kept = refreshed_columns(
                list(filter(_is_stored, known)), _name, layout, changed, typed, lambda n: {"name": n}
            )
            table[_spelt(table, "properties")] = _in_order(known, kept)
            key = [fold(name) for name in layout.primary_key or ()]
            stated = [fold(name) for name in record.layout.primary_key or ()]
            for column in kept if layout.primary_key is not None and stated and key != stated else ():
                flag, position = _spelt(column, "primaryKey"), _spelt(column, "primaryKeyPosition")
                if fold(_name(column)) in key:
                    column |= {flag: True, position: key.index(fold(_name(column))) + 1}
                elif column.pop(flag, None):
                    column.pop(position, None)

        return yaml_text.changed(self.path, text, self._in_table(record, change))


def _unfit_options(options: Declared, before: ColumnType, after: ColumnType) -> list[str]:
    """Each logical type has options of its own, and some options repeat a size."""
    classes = {logical_type(before), logical_type(after)}
    is_other_class = len(classes) > 1 and classes not in ({"integer", "number"}, {"date", "timestamp"})
    sizes = {"maxlength": after.length, "precision": after.length, "scale": after.scale}
    return [
        f"{name}: {value}"
        for name, value in options.items()
        if is_other_class
        or sizes.get(key := entries.bare_key(name), value) != value
        or (key == "format" and after.family in ("Integer", "Number") and before.sql != after.sql)
    ]


def _in_order(known: list[Declared], stored: list[Declared]) -> list[Declared]:
    """The stored columns, with the contract's measures where they were."""
    places = {_name(column): place for place, column in enumerate(known)}
    everything = [*stored, *(column for column in known if not _is_stored(column))]
    return sorted(everything, key=lambda column: places.get(_name(column), len(places)))
