"""The lineage of one column or table, found by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.lineage.graph import Graph, Place, Shape, Step, Table
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.kinds import open_catalog
from dq_runner.schema.issues import NothingToCompare
from dq_runner.schema.live.discovery import discover
from dq_runner.schema.records import fold
from dq_runner.schema.undeclared import live_names
from dq_runner.settings.schema import DEFAULT_PARALLEL, CatalogSpec
from dq_runner.wording import some_of


@dataclass(frozen=True, slots=True)
class Lineage:
    starts: tuple[Place, ...]
    """The column that was named, or the table and each of its columns."""
    upstream: tuple[Step, ...]
    downstream: tuple[Step, ...]
    notices: tuple[str, ...]
    is_table: bool = False

    def to_dict(self) -> dict[str, Any]:
        def place(at: Place) -> dict[str, Any]:
            return {"layer": at.table.layer, "table": at.table.name, "column": at.column}

        def steps(found: tuple[Step, ...]) -> list[dict[str, Any]]:
            return [{"from": place(s.start), "to": place(s.end), "confidence": s.confidence} for s in found]

        walks = {"upstream": steps(self.upstream), "downstream": steps(self.downstream)}
        return {"format_version": 1, "start": [place(at) for at in self.starts], **walks, "notices": list(self.notices)}


def trace_lineage(spec: CatalogSpec, name: str, *, upstream: bool = True, downstream: bool = True) -> Lineage:
    """`name` is `table.column` or `table`, where a source counts as a table."""
    return trace_in(_graph(open_catalog(spec)), name, upstream=upstream, downstream=downstream)


def _graph(catalog: Catalog) -> Graph:
    """Where models are SQL, a source has the columns that its database lists, or else those that the models name."""
    graph = catalog.graph(catalog.working)
    if not graph.queries:
        return graph
    from dq_runner.lineage.inference import infer_columns

    live = _live_columns(catalog, graph)
    graph.set_source_columns(live, {})
    inferred = infer_columns(graph, live)
    graph.set_source_columns(live, {key: found.values() for key, found in inferred.columns.items()})
    if inferred.unplaced:
        names_read = some_of(f"{name} in {model}" for model, name in inferred.unplaced)
        graph.notices.append(
            f"More than one table could have these columns, so they are not traced: {names_read}. "
            "Declare each under the `columns` of its source."
        )
    return graph


def _live_columns(catalog: Catalog, graph: Graph) -> dict[str, list[str]]:
    found = discover(catalog, catalog.working, DEFAULT_PARALLEL)
    if unread := [key for key, one in found.items() if not one.layout]:
        graph.notices.append(
            f"{some_of(graph.tables[key].name for key in unread)} could not be read, so only the columns that are "
            f"declared or that models name are known. {found[unread[0]].message.rstrip('.')}."
        )
    return live_names(found)


def trace_in(graph: Graph, name: str, *, upstream: bool = True, downstream: bool = True) -> Lineage:
    starts, is_table = _places(graph, name)
    ends = dict.fromkeys(Place(at.table, None) for at in starts) if is_table else starts
    up = [step for at in ends for step in graph.upstream(at.table.key, at.column)] if upstream else []
    origins = [at for end in ends for at in graph.places_of(end.table)] if is_table else starts
    down = [step for at in origins for step in graph.downstream(at.table.key, at.column)] if downstream else []
    if is_table:
        up = _with_counted_rows(graph, [at.table for at in ends], up, is_upstream=True) if upstream else []
        down = _with_counted_rows(graph, [at.table for at in ends], down, is_upstream=False) if downstream else []
    notices = tuple(dict.fromkeys([*graph.notices, *_unknown_positions([*up, *down])]))
    return Lineage(starts, tuple(dict.fromkeys(up)), tuple(dict.fromkeys(down)), notices, is_table)


def _unknown_positions(steps: Iterable[Step]) -> Iterator[str]:
    for start, end in dict.fromkeys((step.start.table, step.end.table) for step in steps):
        if start.key in end.shape.by_position:
            yield (
                f"{end.name} takes columns of {start.name} by their position, and dq cannot tell which goes where. "
                "That step is by table. Name the columns in place of `*` to have them traced."
            )


def _with_counted_rows(graph: Graph, tables: list[Table], steps: list[Step], *, is_upstream: bool) -> list[Step]:
    """A model that only counts a table's rows reads no column, so a walk over columns stops there. This one goes on."""

    def far_end(step: Step) -> Table:
        return step.start.table if is_upstream else step.end.table

    def walk_from(table: Table) -> list[Step]:
        if is_upstream:
            return graph.upstream(table.key, None)
        return [step for at in graph.places_of(table) for step in graph.downstream(table.key, at.column)]

    found, reached = list(steps), list(dict.fromkeys([*tables, *map(far_end, steps)]))
    for table in reached:
        for bare in (step for step in graph.steps_without_columns(table) if far_end(step) is not table):
            further = [bare, *walk_from(far_end(bare))]
            found += further
            reached += [one for one in dict.fromkeys(map(far_end, further)) if one not in reached]
    return found


def columns_like(graph: Graph, words: str) -> list[Place]:
    """The columns whose names hold these words, those of exactly that name first."""
    found = [Place(table, column.name) for table in graph.tables.values() for column in table.shape.columns]
    return sorted(
        (place for place in found if fold(words) in fold(place.column or "")),
        key=lambda place: fold(place.column or "") != fold(words),
    )


def table_of_subject(graph: Graph, key: str) -> Table | None:
    """For a subject of the graph's own catalog. Its key is its table's key, or ends in that table's name."""
    names = {key.rpartition("/")[2], ".".join(key.split(".")[2:])}
    return graph.tables.get(key) or next((table for table in graph.tables.values() if table.name in names), None)


Outline = tuple[list[tuple[str, str, str, tuple[str, ...], Shape]], list[str]]
"""A whole graph as plain values, which can be sent to another process: its tables and its notices."""


def outline(spec: CatalogSpec) -> Outline:
    try:
        graph = _graph(open_catalog(spec))
    except NothingToCompare:  # a file of rules need declare no columns
        return [], []
    return [(one.key, one.layer, one.name, one.reads, one.shape) for one in graph.tables.values()], graph.notices


def graph_of(found: Outline) -> Graph:
    return Graph((Table.of(*table) for table in found[0]), found[1])


def _readings(name: str) -> Iterator[tuple[str, str]]:
    """A name as a table's, and then as each table and column that it could be, since both may have dots."""
    yield name, ""
    yield from ((name[:at], name[at + 1 :]) for at in reversed(range(len(name))) if name[at] == ".")


def _places(graph: Graph, name: str) -> tuple[tuple[Place, ...], bool]:
    """The places that a name stands for, and whether it is a table's."""
    for table_name, column in _readings(name):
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
    if alike := columns_like(graph, name):
        raise DqError(f"There is no source or table '{name}'. Name one of these columns: {some_of(map(str, alike))}.")
    known = [table.name for table in graph.tables.values()]
    raise DqError(f"There is no source or table '{name}'. {choices(name.rpartition('.')[0] or name, known)}")
