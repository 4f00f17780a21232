"""Columns that models read although their source does not declare them, as is usual in a dbt project."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from dq_runner.lineage.graph import SOURCE, Column, Graph, Table
from dq_runner.schema import advice
from dq_runner.schema.issues import BLOCKING, Axis, Issue
from dq_runner.schema.live.discovery import Discovery
from dq_runner.schema.records import fold


def against_live(
    new_graph: Callable[[], Graph], discovered: Mapping[str, Discovery], compared: str, *, impact: bool
) -> tuple[Graph, list[Issue]]:
    """The lineage with the columns that the sources really have, and an issue for each that a model reads in vain."""
    live = {key: [field.name for field in found.layout.fields] for key, found in discovered.items() if found.layout}
    graph, issues = with_live_columns(new_graph(), live), []
    for key, name, mended in missing_columns(graph, live, new_graph):
        found = f"{name} is read by a model, but the source has no such column"
        affected = mended.impact(key, [name]) if impact else ()
        issue = Issue("MAPPING_BROKEN", BLOCKING, key, name, "", Axis.SOURCES, compared, found, affected)
        issues.append(replace(issue, advice=advice.BROKEN_MAPPING))
    return graph, issues


def with_live_columns(graph: Graph, live: Mapping[str, Sequence[str]]) -> Graph:
    """Gives the sources of a graph that has not been walked yet the columns that they really have.

    A source that is not in `live` may have more columns than it declares.
    """
    for key, table in list(graph.tables.items()):
        if table.layer == SOURCE:
            added = tuple(Column(name) for name in live.get(key, ()) if fold(name) not in table.columns)
            shape = replace(table.shape, columns=table.shape.columns + added, is_partial=key not in live)
            graph.tables[key] = Table.of(key, SOURCE, table.name, (), shape)
    return graph


def missing_columns(
    graph: Graph, live: Mapping[str, Sequence[str]], new_graph: Callable[[], Graph]
) -> Iterator[tuple[str, str, Graph]]:
    """Each source and column that a model reads and the source lacks, with a graph in which the source still has it.

    A name that a model cannot find is put down to a source if giving the source such a column would mend the model.
    """
    suspects: dict[str, list[Table]] = {}
    for table in graph.tables.values():
        for key in graph.sources_of(table.key) if table.shape.missing else ():
            suspects.setdefault(key, []).append(table)
    for key, models in ((key, models) for key, models in suspects.items() if key in live):
        names = {fold(name): name for model in models for name in model.shape.missing}
        names = {folded: name for folded, name in names.items() if folded not in graph.tables[key].columns}
        mended = with_live_columns(new_graph(), {**live, key: [*live[key], *names.values()]})
        found = {
            fold(name)
            for model in models
            for name in model.shape.missing
            if fold(name) not in map(fold, mended.tables[model.key].shape.missing)
        }
        yield from ((key, name, mended) for folded, name in names.items() if folded in found)
