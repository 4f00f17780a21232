"""A dbt project as the schema gate uses it: its sources, its database, and the lineage in its compiled models."""

import csv
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from dq_runner.connections import Connection
from dq_runner.dbt.manifest import Manifest, Node, is_ephemeral, meta
from dq_runner.dbt.parser import fresh_manifest, manifest_of_tables
from dq_runner.dbt.project import Project, target_of
from dq_runner.errors import DqError
from dq_runner.lineage.graph import DERIVED_VIA_SQL, EXPOSURE, TABLE_LEVEL, Column, Graph, Input, Shape, Table
from dq_runner.schema.records import fold

if TYPE_CHECKING:
    from dq_runner.lineage.sql import Query

_LAYERS = {"model": "MODEL", "snapshot": "SNAPSHOT", "seed": "SEED"}
_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql"}
_COMPILE = (
    "compile",
    "--no-populate-cache",
    "--indirect-selection",
    "empty",
    "--select",
    "resource_type:model resource_type:snapshot",
)


class DbtModels:
    def __init__(self, project: Project) -> None:
        self.project, self.home = project, project.folder

    def connection(self, name: str | None) -> Connection:
        """What `--connect` gives for that name or by default, and otherwise the project's own target."""
        connections = self.project.connections
        if {fold(key) if key else None for key in connections.given} & {None, name and fold(name)}:
            return connections.resolve(name)
        return target_of(self.project)

    @cached_property
    def manifest(self) -> Manifest:
        return manifest_of_tables(self.project)

    @cached_property
    def _compiled(self) -> tuple[Manifest, str | None]:
        """The manifest with compiled SQL, or the plain one and the reason."""
        try:
            return self.manifest if self.project.options.manifest else fresh_manifest(self.project, *_COMPILE), None
        except DqError as error:
            return self.manifest, str(error)

    def add_models(self, graph: Graph, source_keys: Mapping[str, str]) -> None:
        """`source_keys` gives the graph's table for those of dbt's sources that are under contract."""
        manifest, failure = self._compiled
        if failure:
            graph.notices.append(f"Lineage is by table, as the models could not be compiled. {failure}")
        nodes = {key: node for key, node in manifest.nodes.items() if node["resource_type"] in _LAYERS}
        nodes = {key: node for key, node in nodes.items() if node.get("package_name") != "dq"}  # history's own models
        lineage = _Lineage(graph, manifest.sources | nodes, source_keys, manifest.metadata, not failure)
        for key, source in manifest.sources.items():
            if key not in source_keys:
                name = f"{source['source_name']}.{source['name']}"
                graph.tables[key] = Table(key, "SOURCE", name, (), partial(_declared, source))
        for key, node in nodes.items():
            name = f"{node['name']}_v{node['version']}" if node.get("version") else node["name"]
            shape = partial(self._seed, node) if node["resource_type"] == "seed" else partial(lineage.shape, node)
            reads = [source_keys.get(parent, parent) for parent in lineage.parents(node)]
            graph.tables[key] = Table(key, _LAYERS[node["resource_type"]], name, reads, shape)
            if node["resource_type"] != "seed":
                graph.queries[key] = partial(lineage.query, node)
        for key, node in manifest.exposures.items():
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
                if is_ephemeral(self.nodes[key]):
                    yield from self.parents(self.nodes[key])

    def _inputs(self, node: Node) -> dict[str, Table]:
        return {key: self.graph.tables[self.source_keys.get(key, key)] for key in self.parents(node)}

    def query(self, node: Node) -> tuple["Query", Callable[[tuple[str, ...]], Table | None]]:
        from dq_runner.lineage.sql import Query

        tables = self._inputs(node)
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
        return Query.parse(sql or "", self.dialect), by_name.get

    def shape(self, node: Node) -> Shape:
        tables, (query, find) = self._inputs(node), self.query(node)
        shape = query.shape(find, lambda key: DERIVED_VIA_SQL)
        if shape is None:
            if self.notify:
                self.graph.notices.append(
                    f"{node['name']} has no SQL that can be resolved, so its lineage is by table."
                )
            return replace(_declared(node), uses=tuple(Input(t.key, None, TABLE_LEVEL) for t in tables.values()))
        seen = {table.key for name in query.table_names() if (table := find(name))}
        inlined = {key for key in tables if is_ephemeral(self.nodes[key])}
        unseen = [
            Input(t.key, None, TABLE_LEVEL) for key, t in tables.items() if t.key not in seen and key not in inlined
        ]
        is_partial = shape.is_partial or node["resource_type"] == "snapshot"  # dbt adds columns of its own to one
        return replace(shape, uses=(*shape.uses, *unseen), is_partial=is_partial)


def _external(node: Node) -> bool:
    return bool(meta(node).get("external_location"))
