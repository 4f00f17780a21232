"""Where a table or a column comes from, and where it goes."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner import schema as gate
from dq_runner.console.access import Role, needs
from dq_runner.console.diagrams import Arrow, Spot, lay_out
from dq_runner.console.jobs import apart
from dq_runner.console.shared import Kept, paged, workspace
from dq_runner.errors import DqError
from dq_runner.lineage.graph import LOOKUP, SQL_REFERENCE, TABLE_LEVEL, Graph, Place
from dq_runner.schema.traces import graph_of, outline, trace_in

pages = Blueprint("lineage", __name__)
LOOSE = (TABLE_LEVEL, SQL_REFERENCE, LOOKUP)
"""The steps in which no value is passed on, or none that is known."""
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


def _graph(spec: gate.CatalogSpec) -> Graph:
    """Read once for each state of the folder's files, since a dbt project has to be compiled for it."""
    with _READING:
        name = repr((spec.address, spec.group, workspace().catalog_stamp()))
        return _graphs.get(name) or _graphs.claim(name, graph_of(apart(partial(outline, spec))))


def _spot(place: Place) -> Spot:
    return place.table.layer, place.table.name, place.column


def trace(spec: gate.CatalogSpec, name: str, direction: str) -> tuple[list[Spot], list[Arrow], Sequence[str]]:
    found = trace_in(_graph(spec), name, **{way: direction in (way, "both") for way in ("upstream", "downstream")})
    arrows = [(_spot(step.start), _spot(step.end), step.confidence) for step in (*found.upstream, *found.downstream)]
    return list(map(_spot, found.starts)), arrows, found.notices


def _of_subject(key: str) -> ResponseReturnValue:
    """A subject's key is its table's key in the lineage, or ends in that table's name."""
    names = {key.rpartition("/")[2], ".".join(key.split(".")[2:])}
    origin = (subject := workspace().subjects().get(key)) and subject.origin
    for catalog, spec in sorted(
        workspace().catalogs().items(), key=lambda item: str(item[1].address) not in (origin or "")
    ):
        if table := next((one for one in _graph(spec).tables.values() if one.key == key or one.name in names), None):
            return redirect(url_for("lineage.show", catalog=catalog, name=table.name))
    raise DqError(f"No model reads or builds {key}, so it has no lineage.")


def _columns_like(graph: Graph, words: str) -> list[tuple[str, str, str]]:
    columns = [(one.layer, one.name, column.name) for one in graph.tables.values() for column in one.shape.columns]
    return sorted(
        (spot for spot in columns if words.lower() in spot[2].lower()),
        key=lambda spot: spot[2].lower() != words.lower(),
    )


@pages.get("/lineage")
@needs(Role.ANALYST)
def show() -> ResponseReturnValue:
    catalog, spec, catalogs = chosen_catalog()
    name, direction = request.args.get("name", "").strip(), request.args.get("direction", "both")
    shown: dict[str, Any] = {"catalog": catalog, "catalogs": catalogs, "name": name, "direction": direction}
    try:
        if not name and (key := request.args.get("subject")):
            return _of_subject(key)
        graph = _graph(spec)
        if not name:
            tables = list(dict.fromkeys((table.layer, table.name) for table in graph.tables.values()))
            return render_template("lineage.html", page=paged(tables, 300), **shown)
        try:
            starts, arrows, notices = trace(spec, name, direction)
        except DqError:
            if not (columns := _columns_like(graph, name)):
                raise
            return render_template("lineage.html", columns=paged(columns), **shown)
    except DqError as error:
        return render_template("lineage.html", problems=error.problems, **shown)
    drawn, focus = arrows, starts
    shown["is_table"] = not all(column and name.lower().endswith(f".{column.lower()}") for _, _, column in starts)
    if shown["is_table"]:
        loose_first = sorted(arrows, key=lambda arrow: arrow[2] not in LOOSE)
        how = {(start[:2], end[:2]): how for start, end, how in loose_first}
        drawn = [((*start[:2], None), (*end[:2], None), how[start[:2], end[:2]]) for start, end, _ in arrows]
        focus = [(*start[:2], None) for start in starts]
    return render_template(
        "lineage.html", diagram=lay_out(drawn, focus), starts=starts, page=paged(arrows), notices=notices, **shown
    )
