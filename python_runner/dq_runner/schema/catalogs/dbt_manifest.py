"""A dbt project's manifest, and the lineage in its compiled models. dbt runs as a child process, if at all."""

import csv
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.dbt.command import started
from dq_runner.dbt.project import Project, target_of
from dq_runner.errors import DqError
from dq_runner.files import read_json
from dq_runner.formats.documents import read_mapping
from dq_runner.lineage.graph import DERIVED_VIA_SQL, EXPOSURE, TABLE_LEVEL, Column, Graph, Input, Shape, Table
from dq_runner.schema.catalogs.stale_manifest import refuse_stale
from dq_runner.schema.records import fold
from dq_runner.settings.options import DbtOptions

Node = Mapping[str, Any]
_LAYERS = {"model": "MODEL", "snapshot": "SNAPSHOT", "seed": "SEED"}
_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql"}
_MAX_MANIFEST = 2**31


class DbtProject:
    def __init__(
        self, home: Path, manifest: Path | None, connections: Connections, variables: Mapping[str, str]
    ) -> None:
        self.home, self.manifest_path, self.connections = home.resolve(), manifest, connections
        self.variables = variables

    @cached_property
    def settings(self) -> Node:
        return read_mapping(self.home / "dbt_project.yml")

    def connection(self, name: str | None) -> Connection:
        """What `--connect` gives for that name or by default, and otherwise the project's own target."""
        if {fold(key) if key else None for key in self.connections.given} & {None, name and fold(name)}:
            return self.connections.resolve(name)
        return target_of(Project(self.home, self.connections))

    @cached_property
    def manifest(self) -> Node:
        manifest = read_json(self.manifest_path, _MAX_MANIFEST) if self.manifest_path else self._run("parse")
        if not all(isinstance(manifest.get(key), dict) for key in ("nodes", "sources", "metadata")):
            raise DqError(f"{self.manifest_path}: is not a dbt manifest. Give the manifest.json of `dbt compile`.")
        if self.manifest_path and (self.home / "dbt_project.yml").is_file():
            refuse_stale(self.manifest_path, manifest, self.home)
        return manifest

    @cached_property
    def _compiled(self) -> tuple[Node, str | None]:
        """The manifest with compiled SQL, or the plain one and the reason."""
        try:
            selection = ("--select", "resource_type:model", "resource_type:snapshot", "--indirect-selection", "empty")
            return self.manifest if self.manifest_path else self._run(
                "compile", "--no-populate-cache", *selection
            ), None
        except DqError as error:
            return self.manifest, str(error)

    def _run(self, command: str, *arguments: str) -> Node:
        """Everything that dbt writes goes to a temporary folder, so the project stays as it is."""
        options = DbtOptions(program=os.environ.get("DQ_DBT"))
        with started(Project(self.home, self.connections, self.variables, options=options)) as dbt:
            finished = dbt.run(command, *arguments)
            if finished.status:
                reason = finished.complaint
                raise DqError(f"`dbt {command}` failed in {self.home}: {reason} Correct that, or pass --manifest.")
            return read_json(dbt.artifacts / "manifest.json", _MAX_MANIFEST)

    def add_models(self, graph: Graph, source_keys: Mapping[str, str]) -> None:
        """`source_keys` gives the graph's table for those of dbt's sources that are under contract."""
        manifest, failure = self._compiled
        if failure:
            graph.notices.append(f"Lineage is by table, as the models could not be compiled. {failure}")
        nodes = {key: node for key, node in manifest["nodes"].items() if node["resource_type"] in _LAYERS}
        nodes = {key: node for key, node in nodes.items() if node.get("package_name") != "dq"}  # history's own models
        lineage = _Lineage(graph, {**manifest["sources"], **nodes}, source_keys, manifest["metadata"], not failure)
        for key, source in manifest["sources"].items():
            if key not in source_keys:
                name = f"{source['source_name']}.{source['name']}"
                graph.tables[key] = Table(key, "SOURCE", name, (), partial(_declared, source))
        for key, node in nodes.items():
            name = f"{node['name']}_v{node['version']}" if node.get("version") else node["name"]
            shape = partial(self._seed, node) if node["resource_type"] == "seed" else partial(lineage.shape, node)
            reads = [source_keys.get(parent, parent) for parent in lineage.parents(node)]
            graph.tables[key] = Table(key, _LAYERS[node["resource_type"]], name, reads, shape)
        for key, node in (manifest.get("exposures") or {}).items():
            reads = [source_keys.get(parent, parent) for parent in node["depends_on"]["nodes"]]
            graph.tables[key] = Table(key, EXPOSURE, node["name"], reads, partial(Shape, ()))

    def _seed(self, node: Node) -> Shape:
        try:
            with (self.home / node["original_file_path"]).open(encoding="utf-8-sig") as file:
                header = next(csv.reader(file, delimiter=node["config"].get("delimiter") or ","))
        except (OSError, ValueError, StopIteration):
            return _declared(node)
        return Shape(tuple(map(Column, header)))


def _declared(node: Node) -> Shape:
    return Shape(tuple(Column(name.strip('"`')) for name in node.get("columns") or ()), is_partial=True)


class _Lineage:
    def __init__(self, graph: Graph, nodes: Node, source_keys: Mapping[str, str], metadata: Node, notify: bool) -> None:
        self.graph, self.nodes, self.source_keys, self.notify = graph, nodes, source_keys, notify
        self.dialect = _DIALECTS.get(metadata.get("adapter_type", ""), metadata.get("adapter_type"))

    def parents(self, node: Node) -> Iterator[str]:
        """Compiled SQL holds the text of ephemeral models, so it reads what they read."""
        for key in (node.get("depends_on") or {}).get("nodes") or ():
            if key in self.nodes:
                yield key
                if (self.nodes[key].get("config") or {}).get("materialized") == "ephemeral":
                    yield from self.parents(self.nodes[key])

    def shape(self, node: Node) -> Shape:
        from dq_runner.lineage.sql import Query

        tables = {key: self.graph.tables[self.source_keys.get(key, key)] for key in self.parents(node)}
        by_name: dict[tuple[str, ...], Table] = {}
        for key, table in tables.items():
            parent = self.nodes[key]
            stated = (parent.get("database"), parent.get("schema"), parent.get("identifier") or parent.get("alias"))
            parts = tuple(fold(part).strip('"`') for part in stated if part)
            by_name |= {parts[start:]: table for start in range(len(parts))}
        sql = node.get("compiled_code") if node.get("language", "sql") == "sql" else None
        for key, table in tables.items():  # dbt-duckdb writes a file's address in place of a source's name
            if sql and _external(self.nodes[key]) and (written := self.nodes[key].get("relation_name")):
                sql = sql.replace(written, f'"{key}"')
                by_name[(key.lower(),)] = table
        query = Query.parse(sql or "", self.dialect)
        shape = query.shape(by_name.get, lambda key: DERIVED_VIA_SQL)
        if shape is None:
            if self.notify:
                self.graph.notices.append(
                    f"{node['name']} has no SQL that can be resolved, so its lineage is by table."
                )
            return replace(_declared(node), uses=tuple(Input(t.key, None, TABLE_LEVEL) for t in tables.values()))
        seen = {by_name[name].key for name in query.table_names() if name in by_name}
        inlined = {key for key in tables if self.nodes[key]["config"].get("materialized") == "ephemeral"}
        unseen = [
            Input(t.key, None, TABLE_LEVEL) for key, t in tables.items() if t.key not in seen and key not in inlined
        ]
        is_partial = shape.is_partial or node["resource_type"] == "snapshot"  # dbt adds columns of its own to one
        return replace(shape, uses=(*shape.uses, *unseen), is_partial=is_partial)


def meta(node: Node) -> Node:
    return {**(node.get("source_meta") or {}), **(node.get("meta") or {}), **(node["config"].get("meta") or {})}


def _external(node: Node) -> bool:
    return bool(meta(node).get("external_location"))
