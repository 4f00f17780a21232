"""One subject: how it stands, its rules with their charts, and retiring it."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console import charts
from dq_runner.console.access import Role, needs
from dq_runner.console.pages.overview import state_of
from dq_runner.console.shared import Kept, decider, tell, workspace
from dq_runner.console.words import unit_of, unit_of_metric
from dq_runner.dbt.outline import Outline
from dq_runner.history import subject as stored
from dq_runner.history.decisions import retire
from dq_runner.history.monitors import Metric
from dq_runner.history.past_runs import subject_build
from dq_runner.history.store import NoHistory
from dq_runner.macros.calls import Row
from dq_runner.model.report import SubjectReport
from dq_runner.outputs.builds import troubled

pages = Blueprint("subject", __name__)
_series: Kept[tuple[Sequence[Row], str]] = Kept(1000)
"""What each chart of a page shows, and in which unit, so that drawing it takes no further query."""


def chart_address(points: Sequence[Row], unit: str) -> str | None:
    has_values = any(point["value"] is not None for point in points)
    return url_for("subject.chart", name=_series.add((points, unit))) if has_values else None


def drawn_points(points: Sequence[Row], rule: Row) -> list[Row]:
    """Those of the result's series. Rows that were held back are left out, unless the result is of such rows."""
    return [
        one
        for one in points
        if one["series"] == rule["series"] and (rule.get("is_held_back") or not one["is_held_back"])
    ]


def metric_charts(metrics: Sequence[Metric]) -> list[tuple[Metric, str]]:
    return [(one, address) for one in metrics if (address := chart_address(one.points, unit_of_metric(one)))]


@pages.get("/subject")
@needs(Role.VIEWER)
def show(problems: Sequence[str] = ()) -> str:
    key, past = request.values.get("key", ""), None
    try:
        if g.role >= Role.ANALYST:
            past = stored.subject_past(workspace().history, key)
        status = past.status if past else stored.subject_status(workspace().history, key)
    except NoHistory:
        status = None
    outline = workspace().outline()
    in_project = isinstance(outline, Outline) and outline.has(key)
    if not (status or (past and past.runs) or in_project or key in workspace().subjects()):
        abort(404, "Neither history nor the rule files have such a subject.")
    status = status and workspace().statuses([status])[0][0]
    shown: dict[str, Any] = {"status": status, "state": status and state_of(status), "past": past, "problems": problems}
    if g.role >= Role.ANALYST:
        shown |= {
            "owners": workspace().owners(key),
            "builds": _last_builds(key, past),
            **(_charts(past) if past else {}),
        }
        shown |= _in_project(outline, key) if isinstance(outline, Outline) and in_project else {}
        shown["is_record"] = (
            workspace().is_hop and not (status or {}).get("is_unreadable") and key in workspace().files.subjects()
        )
    return render_template("subject.html", key=key, **shown)


def _charts(past: stored.SubjectPast) -> dict[str, Any]:
    """Each is (its rule, its address, a monitor's metric). Those that never moved are listed apart."""
    charts: dict[str, list[tuple[Row, str, Metric | None]]] = {"moving": [], "flat": []}
    for rule in _charted(past.rules):
        if rule["rule_type"] == "MONITOR":
            metrics = past.metrics.get((stored.rule_key(rule), rule["quality_run_id"]), [])
            charts["moving"] += [(rule, address, metric) for metric, address in metric_charts(metrics)]
            continue
        points = drawn_points(past.trends.get(stored.rule_key(rule), ()), rule)
        if address := chart_address(points, unit_of(rule)):
            is_flat = all((point["value"], point["status"]) == (points[0]["value"], "pass") for point in points)
            charts["flat" if is_flat else "moving"].append((rule, address, None))
    return charts


def _in_project(outline: Outline, key: str) -> dict[str, Any]:
    """The tables that it is built from and that are not in order or have no test, the nearest first."""
    upstream, statuses = outline.upstream(key), {row["subject_key"]: row for row in workspace().standing().subjects}
    subjects: dict[str, list[str]] = {}
    for subject, table in outline.checked.items():
        subjects.setdefault(table, []).append(subject)
    rows = [statuses[own] for table in upstream for own in subjects.get(table, [table]) if own in statuses]
    return {
        "broken_upstream": [
            row | {"state": state_of(row)}
            for row in rows
            if row["trust"] in ("broken", "stale") or row["status"] == "warn"
        ],
        "untested_upstream": [table for table in upstream if table in outline.untested_models],
        "untested": outline.untested_models,
        "has_test": key in outline.checked,
    }


def _charted(rules: Sequence[Row]) -> list[Row]:
    """A rule with a finding that was held back has one chart for that and for the published rows."""
    held_back = {stored.rule_key(rule) for rule in rules if rule.get("is_held_back")}
    return [rule for rule in rules if rule.get("is_held_back") or stored.rule_key(rule) not in held_back]


def _last_builds(key: str, past: stored.SubjectPast | None) -> list[SubjectReport]:
    """What became of the builds whose findings are still open: one that is published, and one that was held back since."""
    found = [
        rule for rule in (past.rules if past else ()) if rule["status"] in ("fail", "error") or rule.get("is_held_back")
    ]
    runs = {
        bool(rule.get("is_held_back")): rule["quality_run_id"] for rule in sorted(found, key=itemgetter("measured_at"))
    }
    return troubled(build for run_id in runs.values() for build in subject_build(workspace().history, run_id, key))


@pages.get("/chart/<name>.svg")
@needs(Role.ANALYST)
def chart(name: str) -> Response:
    points, unit = _series.get(name) or abort(404, "This chart is out of date. Reload its page.")
    return Response(charts.draw(points, unit), mimetype="image/svg+xml", headers=charts.POLICY)


@pages.post("/subject/retire")
def retirement() -> ResponseReturnValue:
    history, key = workspace().history, request.form["key"]
    status = stored.subject_status(history, key)
    if not status or status["trust"] == "retired":
        return show(["This table has been retired since you opened it, so nothing was done."]), 409
    if status["last_run_at"].isoformat() != request.form["version"]:
        return show(["This table has been measured since you opened it, so it was not retired."]), 409
    retire(history, key, request.form.get("comment", ""), decider())
    tell(f"Retired {key}.")
    return redirect(url_for("subject.show", key=key))
