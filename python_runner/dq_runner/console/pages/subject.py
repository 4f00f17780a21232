"""One subject: how it stands, its rules with their charts, and retiring it."""

from collections.abc import Sequence
from operator import itemgetter

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console import charts
from dq_runner.console.access import Role, needs
from dq_runner.console.pages.overview import state_of
from dq_runner.console.shared import Kept, decider, tell, workspace
from dq_runner.console.words import unit_of
from dq_runner.history import subject as stored
from dq_runner.history.decisions import retire
from dq_runner.history.past_runs import run_builds
from dq_runner.history.store import NoHistory
from dq_runner.macros.calls import Row
from dq_runner.model.report import SubjectReport

pages = Blueprint("subject", __name__)
_series: Kept[tuple[Sequence[Row], str]] = Kept(1000)
"""What each chart of a page shows, and in which unit, so that drawing it takes no further query."""


def points_of(past: stored.SubjectPast, rule: Row) -> list[Row]:
    return [point for point in past.trends.get(stored.rule_key(rule), ()) if point["series"] == rule["series"]]


def chart_address(points: Sequence[Row], rule: Row) -> str | None:
    has_values = any(point["value"] is not None for point in points)
    return url_for("subject.chart", name=_series.add((points, unit_of(rule)))) if has_values else None


@pages.get("/subject")
@needs(Role.VIEWER)
def show() -> str:
    key, past = request.args.get("key", ""), None
    try:
        if g.role >= Role.ANALYST:
            past = stored.subject_past(workspace().history, key)
        status = past.status if past else stored.subject_status(workspace().history, key)
    except NoHistory:
        status = None
    if not (status or (past and past.runs) or key in workspace().subjects()):
        abort(404, "Neither history nor the rule files have such a subject.")
    status = status and workspace().statuses([status])[0][0]
    moving, flat = list[tuple[Row, str]](), list[tuple[Row, str]]()
    for rule in _charted(past.rules) if past else ():
        if past and (address := chart_address(points := points_of(past, rule), rule)):
            is_flat = all((point["value"], point["status"]) == (points[0]["value"], "pass") for point in points)
            (flat if is_flat else moving).append((rule, address))
    state = status and state_of(status)
    shown = {"status": status, "state": state, "past": past, "moving": moving, "flat": flat}
    return render_template("subject.html", key=key, builds=_last_builds(key, past), **shown)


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
    return [build for run_id in runs.values() for build in run_builds(workspace().history, run_id, key)]


@pages.get("/chart/<name>.svg")
@needs(Role.ANALYST)
def chart(name: str) -> Response:
    points, unit = _series.get(name) or abort(404, "This chart is out of date. Reload its page.")
    return Response(charts.draw(points, unit), mimetype="image/svg+xml", headers=charts.POLICY)


@pages.post("/subject/retire")
def retirement() -> ResponseReturnValue:
    key = retire(workspace().history, request.form["key"], request.form.get("comment", ""), decider())
    tell(f"Retired {key}.")
    return redirect(url_for("subject.show", key=key))
