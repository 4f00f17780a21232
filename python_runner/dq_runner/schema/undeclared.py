"""Columns that models read although their source does not declare them, as is usual in a dbt project."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from dq_runner.lineage.graph import TABLE_LEVEL, Graph, Table, Uneven
from dq_runner.schema import advice
from dq_runner.schema.issues import BLOCKING, Axis, Impact, Issue
from dq_runner.schema.live.discovery import Discovery
from dq_runner.schema.records import fold
from dq_runner.wording import counted, some_of

_GraphWith = Callable[[Mapping[str, Sequence[str]]], Graph]
"""Gives the lineage as it would be if sources had these further columns."""


@dataclass(frozen=True, slots=True)
class _Missing:
    """A name that a model reads and that none of its inputs has."""

    model: str
    name: str
    suspects: dict[str, Graph]
    """Each source that would mend the model by having such a column, with a graph in which it has."""


def live_names(discovered: Mapping[str, Discovery]) -> dict[str, list[str]]:
    """The names of the columns of each source that could be read, in their order."""
    return {key: [field.name for field in found.layout.fields] for key, found in discovered.items() if found.layout}


def against_live(
    new_graph: Callable[[], Graph], discovered: Mapping[str, Discovery], compared: str, *, impact: bool
) -> tuple[Graph, list[Issue]]:
    """The lineage with the columns that the sources really have, and an issue for each model that they break."""
    live = live_names(discovered)

    def graph_with(further: Mapping[str, Sequence[str]]) -> Graph:
        graph = new_graph()
        graph.set_source_columns(live, further)
        return graph

    graph, issues = graph_with({}), []
    for group in _by_cause(list(_missing(graph, live, graph_with))):
        (key, *others), name = group[0].suspects, group[0].name
        found = (
            _of_unknown_source(graph, group)
            if others
            else f"{name} is read by a model, but the source has no such column"
        )
        affected = _sure_impact(group) if impact else ()
        issue = Issue("MAPPING_BROKEN", BLOCKING, key, name, "", Axis.SOURCES, compared, found, affected)
        issues.append(replace(issue, advice=advice.BROKEN_MAPPING))
    for model in graph.tables.values():
        for uneven in model.shape.uneven:
            if sources := _starred_sources(graph, model, uneven, live, graph_with):
                issues.append(_of_uneven(graph, model, uneven, sources, compared, impact=impact))
    return graph, issues


def _starred_sources(
    graph: Graph, model: Table, uneven: Uneven, live: Mapping[str, Sequence[str]], graph_with: _GraphWith
) -> list[str]:
    """The sources whose columns reach a branch through `*`, so that one more column would change it."""
    return [
        key
        for key in sorted(filter(live.__contains__, graph.sources_of(model.key)))
        if uneven not in graph_with({key: ["dq further column"]}).tables[model.key].shape.uneven
    ]


def _of_uneven(
    graph: Graph, model: Table, uneven: Uneven, sources: Sequence[str], compared: str, *, impact: bool
) -> Issue:
    """Nothing says whether one source has lost a column or another has gained it. One that lacks it gets the issue."""
    extra = [name for name in uneven.wide if name not in uneven.narrow]
    field = extra[0] if len(extra) == len(uneven.wide) - len(uneven.narrow) else None
    key = min(sources, key=lambda key: field in graph.tables[key].columns)
    found = (
        f"{model.name} cannot run: its {uneven.operation} has a branch with {counted(len(uneven.narrow), 'column')} "
        f"and one with {len(uneven.wide)}{f', and only the wider one has {some_of(extra)}' if field else ''}. "
        f"They select * from {some_of(graph.tables[key].name for key in sources)}"
    )
    affected = (Impact(model.layer, model.name, None, TABLE_LEVEL), *graph.impact(model.key, [None])) if impact else ()
    signature, widths = f"{uneven.operation} in {model.name}", f"{len(uneven.narrow)} and {len(uneven.wide)} columns"
    issue = Issue("MAPPING_BROKEN", BLOCKING, key, field, signature, Axis.SOURCES, compared, found, affected)
    return replace(issue, advice=advice.UNEVEN_BRANCHES, detail=widths)


def _missing(graph: Graph, live: Mapping[str, Sequence[str]], graph_with: _GraphWith) -> Iterator[_Missing]:
    broken = [(table, graph.sources_of(table.key)) for table in graph.tables.values() if table.shape.missing]
    wanted: dict[str, list[str]] = {}
    for model, sources in broken:
        for key in filter(live.__contains__, sources):
            wanted.setdefault(key, []).extend(model.shape.missing)
    mended = {key: graph_with({key: names}) for key, names in sorted(wanted.items())}
    for model, sources in broken:
        for name in model.shape.missing:
            suspects = {
                key: other
                for key, other in mended.items()
                if key in sources and fold(name) not in map(fold, other.tables[model.key].shape.missing)
            }
            if suspects:
                yield _Missing(model.name, name, suspects)


def _by_cause(missing: Sequence[_Missing]) -> list[list[_Missing]]:
    """A group for each issue. Where one model shows which source has lost a name, that accounts for the others too."""
    sure = {(key, fold(one.name)) for one in missing if len(one.suspects) == 1 for key in one.suspects}
    groups: dict[tuple[str, str], list[_Missing]] = {}
    for one in missing:
        if len(one.suspects) == 1 or not any((key, fold(one.name)) in sure for key in one.suspects):
            groups.setdefault((next(iter(one.suspects)), fold(one.name)), []).append(one)
    return list(groups.values())


def _of_unknown_source(graph: Graph, group: Sequence[_Missing]) -> str:
    models = " and ".join(one.model for one in group)
    *sources, last = dict.fromkeys(graph.tables[key].name for one in group for key in one.suspects)
    return (
        f"{group[0].name} is read by {models}, but no input has such a column. "
        f"It may have been in {', '.join(sources)} or {last}"
    )


def _sure_impact(group: Sequence[_Missing]) -> tuple[Impact, ...]:
    """What is affected whichever of the suspects had the column."""
    found: list[Impact] = []
    for one in group:
        first, *others = (graph.impact(key, [one.name]) for key, graph in one.suspects.items())
        found += [entry for entry in first if all(entry in other for other in others)]
    return tuple(dict.fromkeys(found))
