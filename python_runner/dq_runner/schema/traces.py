"""The lineage of one column or table, found by name."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.lineage.graph import Graph, Place, Shape, Step, Table
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.records import fold
from dq_runner.schema.undeclared import with_read_columns
from dq_runner.settings.schema import CatalogSpec


@dataclass(frozen=True, slots=True)
class Lineage:
    starts: tuple[Place, ...]
    """The column that was named, or the table and each of its columns."""
    upstream: tuple[Step, ...]
    downstream: tuple[Step, ...]
    notices: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        def place(at: Place) -> dict[str, Any]:
            return {"layer": at.table.layer, "table": at.table.name, "column": at.column}

        def steps(found: tuple[Step, ...]) -> list[dict[str, Any]]:
            return [{"from": place(s.start), "to": place(s.end), "confidence": s.confidence} for s in found]

        walks = {"upstream": steps(self.upstream), "downstream": steps(self.downstream)}
        return {"format_version": 1, "start": [place(at) for at in self.starts], **walks, "notices": list(self.notices)}


def trace_lineage(spec: CatalogSpec, name: str, *, upstream: bool = True, downstream: bool = True) -> Lineage:
    """`name` is `table.column` or `table`, where a source counts as a table."""
    return trace_in(_graph(spec), name, upstream=upstream, downstream=downstream)


def _graph(spec: CatalogSpec) -> Graph:
    catalog = open_catalog(spec)
    new_graph = partial(catalog.graph, catalog.working)
    return with_read_columns(new_graph) if catalog.exact else new_graph()


def trace_in(graph: Graph, name: str, *, upstream: bool = True, downstream: bool = True) -> Lineage:
    starts, is_table = _places(graph, name)
    ends = dict.fromkeys(Place(at.table, None) for at in starts) if is_table else starts
    up = [step for at in ends for step in graph.upstream(at.table.key, at.column)] if upstream else []
    origins = [at for end in ends for at in graph.places_of(end.table)] if is_table else starts
    down = [step for at in origins for step in graph.downstream(at.table.key, at.column)] if downstream else []
    return Lineage(starts, tuple(dict.fromkeys(up)), tuple(dict.fromkeys(down)), tuple(dict.fromkeys(graph.notices)))


Outline = tuple[list[tuple[str, str, str, tuple[str, ...], Shape]], list[str]]
"""A whole graph as plain values, which can be sent to another process: its tables and its notices."""


def outline(spec: CatalogSpec) -> Outline:
    graph = _graph(spec)
    return [(one.key, one.layer, one.name, one.reads, one.shape) for one in graph.tables.values()], graph.notices


def graph_of(found: Outline) -> Graph:
    return Graph((Table.of(*table) for table in found[0]), found[1])


def _places(graph: Graph, name: str) -> tuple[tuple[Place, ...], bool]:
    """The places that a name stands for, and whether it is a table's."""
    for table_name, column in ((name, ""), name.rpartition(".")[::2]):
        tables = [table for table in graph.tables.values() if fold(table_name) in (fold(table.name), fold(table.key))]
        tables = tables or [t for t in graph.tables.values() if fold(t.name).endswith(f".{fold(table_name)}")]
        if tables and not column:
            return tuple(
                at for t in tables for at in [Place(t, c.name) for c in t.shape.columns] or [Place(t, None)]
            ), True
        if found := [Place(t, t.columns[fold(column)].name) for t in tables if fold(column) in t.columns]:
            return tuple(found), False
        if tables:
            raise DqError(f"{tables[0].name} has no column '{column}'. {choices(column, tables[0].columns)}")
    known = [table.name for table in graph.tables.values()]
    raise DqError(f"There is no source or table '{name}'. {choices(name.rpartition('.')[0] or name, known)}")
