"""Where a table or a column comes from, and where it goes."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner import schema as gate
from dq_runner.console.access import Role, needs
from dq_runner.console.diagrams import Arrow, Spot, lay_out
from dq_runner.console.jobs import apart
from dq_runner.console.shared import Kept, is_reload, paged, workspace
from dq_runner.errors import DqError
from dq_runner.lineage.graph import SOURCE, Graph, Place
from dq_runner.schema.traces import Lineage, columns_like, graph_of, outline, table_of_subject, trace_in

pages = Blueprint("lineage", __name__)
_WAYS = ("upstream", "downstream")
_graphs: Kept[Graph] = Kept(8)
_READING = threading.Lock()


def chosen_catalog() -> tuple[str, gate.CatalogSpec, list[str]]:
    """The catalog that the request names, and the names of all. A request picks among them, and never gives a path."""
    catalogs = workspace().catalogs()
    if not catalogs:
        abort(404, "The schema gate reads a Hop project, a dbt project or an ODCS contract, and this folder has none.")
    name = request.values.get("catalog") or next(iter(catalogs))
    if name not in catalogs:
        abort(404, "This project has no such catalog.")
    return name, catalogs[name], list(catalogs)


def _graph(spec: gate.CatalogSpec, *, anew: bool = False) -> Graph:
    """Read once for each state of the folder's files, since a dbt project has to be compiled for it."""
    with _READING:
        name = repr((spec.address, spec.group, workspace().catalog_stamp()))
        if anew:
            _graphs.forget(name)
        return _graphs.get(name) or _graphs.claim(name, graph_of(apart(partial(outline, spec))))


def _spot(place: Place) -> Spot:
    return place.table.layer, place.table.name, place.column


def _traced(graph: Graph, name: str, direction: str) -> tuple[Lineage, list[Arrow]]:
    found = trace_in(graph, name, **{way: direction in (way, "both") for way in _WAYS})
    return found, [
        (_spot(step.start), _spot(step.end), step.confidence) for step in (*found.upstream, *found.downstream)
    ]


def trace(spec: gate.CatalogSpec, name: str, direction: str) -> tuple[list[Spot], list[Arrow], Sequence[str]]:
    found, arrows = _traced(_graph(spec, anew=is_reload()), name, direction)
    return list(map(_spot, found.starts)), arrows, found.notices


def _catalogs_of(key: str) -> Iterator[tuple[str, gate.CatalogSpec]]:
    """Those that a subject belongs to. A table of the same name in any other need not be the same table."""
    subject = workspace().subjects().get(key)
    is_projects = key.startswith(("hop/", "model.", "source.", "seed.", "snapshot.")) or workspace().bindings(key)
    for name, spec in workspace().catalogs().items():
        is_file = spec.address != workspace().folder or workspace().folder.is_file()
        if (subject and (subject.origin or "").startswith(str(spec.address))) if is_file else is_projects:
            yield name, spec


def _contents(graph: Graph, name: str, direction: str) -> dict[str, Any]:
    """The trace of a name, or else the columns that are named like it, or else all tables."""
    notices = list(dict.fromkeys(graph.notices))
    try:
        if name:
            return _drawn(*_traced(graph, name, direction))
    except DqError as error:
        if columns := columns_like(graph, name):
            return {"columns": paged(list(map(_spot, columns))), "notices": notices}
        notices = [*error.problems, *notices]
    tables = list(dict.fromkeys((table.layer, table.name) for table in graph.tables.values()))
    return {"page": paged(tables, 300), "notices": notices}


def _drawn(found: Lineage, arrows: list[Arrow]) -> dict[str, Any]:
    def box(spot: Spot) -> Spot:
        return (*spot[:2], None) if found.is_table else spot

    starts = list(map(_spot, found.starts))
    diagram = lay_out([(box(start), box(end), how) for start, end, how in arrows], list(map(box, starts)))
    shown = {"diagram": diagram, "starts": starts, "page": paged(arrows)}
    return shown | {"is_table": found.is_table, "notices": found.notices}


@pages.get("/lineage")
@needs(Role.ANALYST)
def show() -> ResponseReturnValue:
    name, direction = request.args.get("name", "").strip(), request.args.get("direction")
    key = None if name else request.args.get("subject")
    if not workspace().catalogs():
        return render_template("lineage.html", key=key)
    catalog, spec, catalogs = chosen_catalog()
    direction = direction if direction in _WAYS else "both"
    shown: dict[str, Any] = {"catalog": catalog, "catalogs": catalogs, "name": name, "direction": direction}
    try:
        for own, own_spec in _catalogs_of(key) if key else ():
            if table := table_of_subject(_graph(own_spec), str(key)):
                return redirect(url_for("lineage.show", catalog=own, name=table.name))
        graph = _graph(spec, anew=is_reload())
    except DqError as error:
        return render_template("lineage.html", problems=error.problems, **shown)
    has_models = any(table.layer != SOURCE for table in graph.tables.values())
    return render_template("lineage.html", key=key, has_models=has_models, **_contents(graph, name, direction), **shown)
