"""The sources of a dbt project as a catalog."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection
from dq_runner.dbt.manifest import Node, meta
from dq_runner.engines import engine_of
from dq_runner.errors import DqError
from dq_runner.formats.edits import yaml_text
from dq_runner.formats.hop.project import VERSIONS_FOLDER
from dq_runner.lineage.graph import Graph
from dq_runner.schema.catalogs.base import Amend, Catalog
from dq_runner.schema.catalogs.dbt_models import DbtModels
from dq_runner.schema.catalogs.declared import declared_field, file_parts, refreshed_columns
from dq_runner.schema.records import ACKNOWLEDGEMENTS, Layout, Record, Records

META_KEY = "dq_acknowledgements"
_BRACE = '{{ "{" }}'
"""dbt renders its YAML files as templates, so a brace that would open one is written as this."""


class DbtCatalog(Catalog):
    def __init__(self, models: DbtModels) -> None:
        self.models, project = models, models.project
        super().__init__(
            models.home, str(project.document.get("name")), models.home / VERSIONS_FOLDER, project.connections
        )

    @cached_property
    def _sources(self) -> dict[str, Node]:
        sources = self.models.manifest.sources.values()
        return {f"dbt/{self.group}/sources/{s['source_name']}.{s['name']}": s for s in sources}

    @cached_property
    def working(self) -> Records:
        return {key: self._record(key, source) for key, source in self._sources.items()}

    def _record(self, key: str, source: Node) -> Record:
        columns = (source.get("columns") or {}).items()
        fields = [declared_field(name.strip('"`'), column.get("data_type")) for name, column in columns]
        table = {
            "databaseMetaName": source["source_name"],
            "schemaName": source["schema"],
            "tableName": source["identifier"],
        }
        parts: dict[str, Any] = {"physicalTable": table, "dvSource": {"sourceType": "DATABASE", "fields": fields}}
        if location := meta(source).get("external_location"):
            names = {"name": source["name"], "identifier": source["identifier"], "schema": source["schema"]}
            location = re.sub(r"\{(name|identifier|schema)\}", lambda match: names[match[1]], str(location))
            quoted = re.search(r"'([^']+)'", location)
            parts = file_parts(quoted[1] if quoted else location, None, fields)
        acknowledged = meta(source).get(META_KEY) or []
        parts[ACKNOWLEDGEMENTS] = _texts(acknowledged, _unescaped) if isinstance(acknowledged, list) else acknowledged
        return Record.of(key, self.home / source["original_file_path"], **parts)

    def graph(self, *sides: Records) -> Graph:
        graph, _ = self.sources_graph(self.working, *sides)
        self.models.add_models(graph, {source["unique_id"]: key for key, source in self._sources.items()})
        return graph

    def connection(self, record: Record) -> Connection:
        name = record.section("physicalTable").get("databaseMetaName")
        found, database = self.models.connection(name), self.database(record)
        if self.connections.given or not database:
            return found
        return engine_of(found).in_database(database)

    def database(self, record: Record) -> str | None:
        return self._sources.get(record.key, {}).get("database") or None

    def named_connection(self, name: str | None) -> Connection:
        return self.connections.resolve(name) if name else self.models.connection(None)

    def _in_table(self, record: Record, change: Callable[[dict[str, Any]], None]) -> Callable[[dict[str, Any]], None]:
        """A change of the source's table, as one of its whole file."""
        source = self._sources[record.key]

        def within(document: dict[str, Any]) -> None:
            groups = [group for group in document.get("sources") or () if group.get("name") == source["source_name"]]
            tables = [t for group in groups for t in group.get("tables") or () if t.get("name") == source["name"]]
            if not tables:
                raise DqError(f"{record.path}: does not name {record.name} in plain text. Edit it by hand.")
            change(tables[0])

        if source["package_name"] != self.group:
            raise DqError(f"{record.name} belongs to the package {source['package_name']}. Change it there.")
        return within

    def _amend_record(self, record: Record, amend: Amend) -> None:
        def change(table: dict[str, Any]) -> None:
            # dbt refuses `meta` in both places, so one that is at the top level stays there.
            owner = table if "meta" in table else dict(table.get("config") or {})
            own = dict(owner.get("meta") or {})
            own[META_KEY] = _texts(amend(_texts(own.get(META_KEY) or [], _unescaped)), _escaped)
            _put(owner, "meta", {key: value for key, value in own.items() if value or key != META_KEY})
            if owner is not table:
                _put(table, "config", owner)

        yaml_text.edit(Path(record.path), self._in_table(record, change))

    def refreshed(self, record: Record, text: str, layout: Layout, changed: set[str]) -> str:
        def change(table: dict[str, Any]) -> None:
            table["columns"] = refreshed_columns(
                table.get("columns") or [],
                lambda column: str(column["name"]).strip('"`'),
                layout,
                changed,
                lambda field, _: {"data_type": field.type.spelling},
                lambda name: (
                    {"name": _escaped(name)} | ({} if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else {"quote": True})
                ),
            )

        return yaml_text.changed(Path(record.path), text, self._in_table(record, change))


def _put(mapping: dict[str, Any], key: str, value: dict[str, Any]) -> None:
    if value:
        mapping[key] = value
    else:
        mapping.pop(key, None)


def _escaped(text: str) -> str:
    return re.sub(r"\{(?=[{%#])", _BRACE, text)


def _unescaped(text: str) -> str:
    return text.replace(_BRACE, "{")


def _texts(entries: list[Any], convert: Callable[[str], str]) -> list[Any]:
    return [
        {key: convert(v) if isinstance(v, str) else v for key, v in entry.items()} if isinstance(entry, dict) else entry
        for entry in entries
    ]
