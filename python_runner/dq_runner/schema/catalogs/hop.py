"""A Hop project's file catalog, scoped by a resource definition group."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.errors import DqError, choices
from dq_runner.formats.edits import json_text
from dq_runner.formats.hop import groups, rdbms
from dq_runner.formats.hop.project import VERSIONS_FOLDER, HopProject, record_files
from dq_runner.lineage.graph import Graph
from dq_runner.lineage.hop_files import ModelTable, read_tables
from dq_runner.lineage.hop_tables import HopLineage
from dq_runner.model.rules import Rule
from dq_runner.schema.catalogs.base import Amend, Catalog
from dq_runner.schema.records import ACKNOWLEDGEMENTS, Layout, Record, Records, fold, pair
from dq_runner.schema.types import ColumnType, hop_field, is_decimal_for_float
from dq_runner.settings.options import ReadOptions


class HopCatalog(Catalog):
    exact = False

    def __init__(self, folder: Path, group: str | None, variables: Mapping[str, str], connections: Connections) -> None:
        self.project = project = HopProject.open(folder, variables)
        self._folder = folder
        known = list(project.metadata_files(groups.KIND))
        if group is None and len(known) > 1:
            raise DqError(f"{folder}: has the groups {', '.join(known)}. Choose one with --group.")
        group = project.resolve(group, "--group") if group else next(iter(known), None)
        path, settings = project.metadata(groups.KIND, group) if group else (folder, {})
        self.knows_usage = self.can_remediate = group is not None
        self.detailed = settings.get("detailedDataTypeChecking") is not False
        roots = project.catalogs()
        name = "" if project.is_bare else project.resolve(str(settings.get("dataCatalogConnection") or ""), path)
        if name and name not in roots:
            raise DqError(f"{path}: there is no enabled catalog '{name}'. {choices(name, roots)}")
        if not name and len(roots) > 1:
            raise DqError(f"{folder}: has the catalogs {', '.join(roots)}. Give the folder of the one to use.")
        self.catalog_name = name or next(iter(roots))
        self.root = roots[self.catalog_name]
        home = Path(project.variables["PROJECT_HOME"])
        super().__init__(home, group or self.catalog_name, self.root / VERSIONS_FOLDER, connections)

    @cached_property
    def models(self) -> list[ModelTable]:
        files = groups.model_files(self.project, self.group) if self.knows_usage else []
        return [table for path in files for table in read_tables(self.project, path)]

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return dict(record_files(self.root))

    @cached_property
    def source_keys(self) -> dict[str, str]:
        """The subject key of each source that the models name, whether or not it has a record."""
        names = {name for table in self.models for name in table.sources}
        found = groups.source_keys(self.project, names, self._paths)
        usual = next((key.rpartition("/")[0] for key in found.values() if key), f"hop/{self.home.name}/sources")
        folded = {fold(key): key for key in self._paths} if None in found.values() else {}
        return {name: key or folded.get(fold(f"{usual}/{name}"), f"{usual}/{name}") for name, key in found.items()}

    @cached_property
    def working(self) -> Records:
        keys = self.source_keys.values() if self.knows_usage else self._paths
        records = {key: Record(key, str(self._paths[key])) for key in keys if key in self._paths}
        if self.knows_usage:
            return records
        return {key: r for key, r in records.items() if r.document.get("type") == "DV_SOURCE" or r.section("dvSource")}

    def subjects(self, *versions: Records) -> list[str]:
        return sorted(set(self.source_keys.values())) if self.knows_usage else super().subjects(*versions)

    def in_scope(self, records: Records) -> Records:
        if not self.knows_usage:
            return records
        by_name = {fold(record.name): record for record in records.values()}
        found = {key: records.get(key) or by_name.get(fold(name)) for name, key in self.source_keys.items()}
        return {key: record for key, record in found.items() if record}

    def graph(self, *sides: Records) -> Graph:
        graph, records = self.sources_graph(*sides)
        HopLineage(self.project, self.models, self.source_keys, records, graph).add_tables()
        return graph

    def connection(self, record: Record) -> Connection:
        name = str(record.section("physicalTable").get("databaseMetaName") or "")
        return self.named_connection(self.resolve(name, record.path) or None)

    def has_connection(self, name: str) -> bool:
        return name in self.project.metadata_files("rdbms") or super().has_connection(name)

    def named_connection(self, name: str | None) -> Connection:
        return self.connections.resolve(name, [partial(rdbms.connection, self.project)])

    def resolve(self, text: str, where: object) -> str:
        return self.project.resolve(text, where)

    def _amend_record(self, record: Record, amend: Amend) -> None:
        def change(document: dict[str, Any]) -> None:
            document[ACKNOWLEDGEMENTS] = amend(document.get(ACKNOWLEDGEMENTS) or [])

        json_text.edit(Path(record.path), change)

    def cost_of_removing(self, record: Record, field: str) -> list[str]:
        notices = [
            f"The rule {rule.id} on {record.name}.{field} stays bound, and will be an error. Unbind it."
            for rule in self._bound_rules.get(record.key, ())
            if fold(field) in map(fold, rule.fields)
        ]
        if self._is_read(record, field):
            notices.insert(0, f"A model reads {record.name}.{field}, so its loads will fail. Take it out of the model.")
        return notices

    def cost_of_retyping(self, record: Record, field: str, before: ColumnType, after: ColumnType) -> list[str]:
        if (before.family == after.family and not is_decimal_for_float(before, after)) or not self._is_read(
            record, field
        ):
            return []
        return [
            f"A model reads {record.name}.{field}, which becomes another type. Change its type in the models and "
            "their tables yourself, since remediation only widens."
        ]

    def _is_read(self, record: Record, field: str) -> bool:
        return self.knows_usage and self._working_graph.is_read(record.key, field)

    @cached_property
    def _bound_rules(self) -> dict[str, tuple[Rule, ...]]:
        from dq_runner.formats.hop.catalog import read  # imports Pydantic, which a validation does without

        source = read(self._folder, ReadOptions(variables=self.project.variables))
        return {subject.key: subject.rules for subject in source.subjects}

    @cached_property
    def _working_graph(self) -> Graph:
        return self.graph(self.working)

    def refreshed(self, record: Record, text: str, layout: Layout, changed: set[str]) -> str:
        def change(document: dict[str, Any]) -> None:
            raws = {raw["name"].strip(): dict(raw) for raw in record.raw_fields}
            fields = []
            for old, new in pair(record.layout.fields, layout.fields):
                if new:
                    raw = raws[old.name] if old else {"name": new.name, "description": None}
                    if not old or old.name in changed:
                        hop = new.type.hop or "String"
                        raw |= hop_field(new.type.sql or hop, replace(new.type, hop=hop))
                    fields.append(_keyed(raw, new.name, layout))
            in_table = (document.get("physicalTable") or {}).get("fields") and not record.section("dvSource").get(
                "fields"
            )
            section = "physicalTable" if in_table else "dvSource"
            if fields != record.raw_fields:
                document[section] = (document.get(section) or {}) | {"fields": fields}
                if isinstance(document.get("origin"), dict):
                    document["origin"]["lastDiscoveredAt"] = int(time.time() * 1000)

        return json_text.changed(text, change)


def _keyed(raw: dict[str, Any], name: str, layout: Layout) -> dict[str, Any]:
    """The field with its place in the layout's keys. A key that says the same already is left as it is."""
    if layout.primary_key is None:
        return raw
    link = next((key for key in layout.foreign_keys if name in key.columns), None)
    wanted = {
        "primaryKeyPosition": layout.primary_key.index(name) + 1 if name in layout.primary_key else 0,
        "fkConstraintName": link and link.name,
        "fkPosition": link.columns.index(name) + 1 if link else 0,
        "fkReferencedSchema": link and link.parent_schema,
        "fkReferencedTable": link and link.parent_table,
        "fkReferencedColumn": link and link.parent_columns[link.columns.index(name)],
    }
    return raw | {key: value for key, value in wanted.items() if (raw.get(key) or None) != (value or None)}
