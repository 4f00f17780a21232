"""An Open Data Contract Standard file as a catalog."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections, from_url, postgres
from dq_runner.errors import DqError, choices
from dq_runner.readers.documents import read_mapping
from dq_runner.readers.hop.project import VERSIONS_FOLDER
from dq_runner.schema.catalogs.base import Amend, Catalog, source_table
from dq_runner.schema.catalogs.dbt_manifest import DbtProject
from dq_runner.schema.catalogs.declared import Declared, declared_field, file_parts, refreshed_columns
from dq_runner.schema.edits import yaml_text
from dq_runner.schema.lineage.graph import Graph
from dq_runner.schema.records import ACKNOWLEDGEMENTS, Field, Layout, Record, Records, fold
from dq_runner.schema.types import ColumnType

PROPERTY = "dqAcknowledgements"
_LOGICAL = {name.lower(): name for name in ("String", "Integer", "Number", "Boolean", "Date", "Timestamp")}
_LOGICAL["time"] = "Date"


def _name(item: Declared) -> str:
    return str(item.get("physicalName") or item["name"])


def _is_stored(column: Declared) -> bool:
    return column.get("semanticType") != "measure"


class OdcsCatalog(Catalog):
    def __init__(
        self,
        path: Path,
        server: str | None,
        variables: Mapping[str, str],
        connections: Connections,
        project: DbtProject | None,
    ) -> None:
        self.path, self.variables, self.project, self._server_name = path, variables, project, server
        self.contract = read_mapping(path)
        if not isinstance(self.contract.get("schema"), list):
            raise DqError(
                f"{path}: is not an ODCS contract with a `schema` list. The schema gate takes a Hop project or "
                "catalog folder, a dbt project, or an ODCS contract."
            )
        self.knows_usage = project is not None
        name = path.stem.removesuffix(".odcs")
        super().__init__(path.parent, name, path.parent / VERSIONS_FOLDER / name, connections)

    @cached_property
    def _servers(self) -> list[Declared]:
        servers = [server for server in self.contract.get("servers") or () if isinstance(server, dict)]
        if self._server_name is None:
            return servers
        names = {str(server.get("server")): server for server in servers}
        if self._server_name not in names:
            raise DqError(f"{self.path}: has no server '{self._server_name}'. {choices(self._server_name, names)}")
        return [names[self._server_name]]

    @cached_property
    def working(self) -> Records:
        records = {}
        for number, table in enumerate(self.contract["schema"], 1):
            try:
                record = self._record(table)
            except (KeyError, TypeError, AttributeError, ValueError):
                raise DqError(
                    f"{self.path}: item {number} of `schema` and each of its `properties` must be a mapping with a "
                    "`name`, and lengths and key positions must be whole numbers. Correct it."
                ) from None
            if record.key in records:
                raise DqError(f"{self.path}: `schema` has {record.name} twice. Give each its own name.")
            records[record.key] = record
        return records

    def _key(self, table: Declared) -> str:
        return f"odcs/{self.group}/sources/" + re.sub(r"[/\\]", "_", str(table["name"]))

    def _record(self, table: Declared) -> Record:
        columns = list(filter(_is_stored, table.get("properties") or ()))
        keyed = [column for column in columns if column.get("primaryKey")]
        keyed.sort(key=lambda column: int(column.get("primaryKeyPosition") or 0))
        fields = []
        for column in columns:
            hop = _LOGICAL.get(str(column.get("logicalType")).lower())
            position = keyed.index(column) + 1 if column in keyed else 0
            field = declared_field(_name(column), column.get("physicalType"), ColumnType(hop))
            fields.append(field | {"primaryKeyPosition": position})
        server = self._servers[0] if len(self._servers) == 1 else {}
        *qualifiers, name = _name(table).split(".")
        schema = qualifiers[-1] if qualifiers else server.get("schema")
        physical = {"databaseMetaName": server.get("server"), "schemaName": schema, "tableName": name}
        parts: dict[str, Any] = {"physicalTable": physical, "dvSource": {"sourceType": "DATABASE", "fields": fields}}
        if (place := server.get("path") or server.get("location")) and not self.connections.given:
            place = re.sub(r"(?<!\$)\{(model|object|table)\}", lambda _: name, str(place))
            parts = file_parts(place, server.get("format"), fields, server.get("delimiter"))
        own = [item.get("value") for item in table.get("customProperties") or () if item.get("property") == PROPERTY]
        return Record.of(self._key(table), self.path, **parts, **{ACKNOWLEDGEMENTS: own[0] if own else []})

    def resolve(self, text: str, where: object) -> str:
        def value(match: re.Match[str]) -> str:
            found = self.variables.get(match[1], os.environ.get(match[1], match[2]))
            if found is None:
                raise DqError(f"{where}: no value for {match[1]}. Pass --var {match[1]}=VALUE, or export it.")
            return found

        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)

    def graph(self, *sides: Records) -> Graph:
        records = {key: [side[key] for side in sides if key in side] for key in self.subjects(*sides)}
        graph = Graph(source_table(key, key.rpartition("/")[2], found) for key, found in records.items())
        graph.notices = self.notices
        if self.project:
            tables = {key: found[0].section("physicalTable") for key, found in records.items()}
            keys = {fold(table.get("tableName") or key.rpartition("/")[2]): key for key, table in tables.items()}
            sources = self.project.manifest["sources"].items()
            matched = {id_: keys[fold(s["identifier"])] for id_, s in sources if fold(s["identifier"]) in keys}
            if not matched:
                raise DqError(f"No source of {self.project.home} is a table of {self.path}. Check --dbt-project.")
            self.project.add_models(graph, matched)
        return graph

    def connection(self, record: Record) -> Connection:
        return self.named_connection(None)

    def named_connection(self, name: str | None) -> Connection:
        if name is None and len(self._servers) > 1 and not (self.connections.given or self.connections.target):
            raise DqError(f"{self.path}: has several servers. Choose one with --server, or pass --connect URL.")
        own = self._servers[0].get("server") if len(self._servers) == 1 else None
        if self.project and not (name or own):
            return self.project.connection(None)
        return self.connections.resolve(name or (own and str(own)), [self._server_connection])

    def _server_connection(self, name: str) -> Connection | None:
        for stated in self._servers:
            if str(stated.get("server")) == name:
                keys = ("type", "host", "port", "database")
                kind, host, port, database = (self.resolve(str(stated.get(key) or ""), self.path) for key in keys)
                if kind in ("postgres", "postgresql"):
                    return postgres(name, None, host=host, port=port, dbname=database)
                return from_url(name, database, self.home) if kind == "duckdb" else None
        return None

    def _edit(self, record: Record, change: Callable[[Declared], None]) -> None:
        yaml_text.edit(self.path, lambda new: change(next(t for t in new["schema"] if self._key(t) == record.key)))

    def _amend_record(self, record: Record, amend: Amend) -> None:
        def change(table: Declared) -> None:
            listed = table.get("customProperties") or []
            if not (own := next((item for item in listed if item.get("property") == PROPERTY), None)):
                listed.append(own := {"property": PROPERTY})
            own["value"] = amend(own.get("value") or [])
            table["customProperties"] = [item for item in listed if item is not own or own["value"]]
            if not table["customProperties"]:
                del table["customProperties"]

        self._edit(record, change)

    def refresh(self, record: Record, layout: Layout, changed: set[str]) -> None:
        def typed(field: Field) -> Declared:
            logical = {"BigNumber": "number", "Binary": "string"}.get(field.type.hop or "", str(field.type.hop).lower())
            return {"logicalType": logical, "physicalType": field.type.label(exact=True).lower()}

        def change(table: Declared) -> None:
            known = table.get("properties") or []
            kept = refreshed_columns(
                list(filter(_is_stored, known)), _name, layout, changed, typed, lambda n: {"name": n}
            )
            table["properties"] = _in_order(known, kept)
            key = [fold(name) for name in layout.primary_key or ()]
            stated = [fold(name) for name in record.layout.primary_key or ()]
            for column in kept if layout.primary_key is not None and stated and key != stated else ():
                if fold(_name(column)) in key:
                    column |= {"primaryKey": True, "primaryKeyPosition": key.index(fold(_name(column))) + 1}
                elif column.pop("primaryKey", None):
                    column.pop("primaryKeyPosition", None)

        self._edit(record, change)


def _in_order(known: list[Declared], stored: list[Declared]) -> list[Declared]:
    """The stored columns, with the contract's measures where they were."""
    places = {_name(column): place for place, column in enumerate(known)}
    everything = [*stored, *(column for column in known if not _is_stored(column))]
    return sorted(everything, key=lambda column: places.get(_name(column), len(places)))
