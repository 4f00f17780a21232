"""One subject, one of its rules, and what people decide about a finding."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import get_args

from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console import charts
from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.shared import Kept, tell, workspace
from dq_runner.errors import DqError
from dq_runner.history import subject as stored
from dq_runner.history.decisions import Finding, Kind, decide
from dq_runner.history.store import NoHistory, Row
from dq_runner.run.failing_rows import failing_rows

pages = Blueprint("subject", __name__)
_series: Kept[Sequence[Row]] = Kept(1000)
"""What each chart of a page shows, so that drawing it takes no further query."""
_DONE = {
    "ack": "Acknowledged {}.",
    "revoke": "Revoked the acknowledgement of {}.",
    "accept": "The value of {} is now part of its baseline.",
    "restart": "The value of {} starts its baseline anew.",
}


def _chart(points: Sequence[Row]) -> str | None:
    has_values = any(point["value"] is not None for point in points)
    return url_for("subject.chart", name=_series.add(points)) if has_values else None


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
    drawn = {own: _chart(past.trends.get(own, ())) for own in map(stored.rule_key, past.rules)} if past else {}
    return render_template("subject.html", key=key, status=status, past=past, charts=drawn)


@pages.get("/chart/<name>.svg")
@needs(Role.ANALYST)
def chart(name: str) -> Response:
    points = _series.get(name) or abort(404, "This chart is out of date. Reload its page.")
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
    return Response(charts.draw(points), mimetype="image/svg+xml", headers=policy)


@pages.get("/result")
@needs(Role.ANALYST)
def result() -> str:
    key, own = request.args.get("key", ""), (request.args.get("rule", ""), request.args.get("field", ""))
    past = stored.subject_past(workspace().history, key)
    rule = next((row for row in past.rules if stored.rule_key(row) == own), None)
    if rule is None:
        abort(404, "This subject has no such rule now.")
    rows, problems = None, tuple[str, ...]()
    if request.args.get("rows"):
        try:
            rows = apart(partial(failing_rows, workspace().rules, workspace().options, rule))
        except DqError as error:
            problems = error.problems
    points = past.trends.get(own, [])
    return render_template(
        "result.html", key=key, rule=rule, points=points, chart=_chart(points), rows=rows, row_problems=problems
    )


@pages.post("/result/decide")
def decision() -> ResponseReturnValue:
    form, history = request.form, workspace().history
    key, rule, field = form["key"], form["rule"], form["field"]
    kind = next((kind for kind in get_args(Kind) if kind == form["kind"]), None) or abort(400)
    current = next(iter(stored.current_results(history, key, (rule, field))), None)
    if kind != "revoke" and (not current or current["quality_run_id"] != form["run"]):
        abort(409, "A newer run has come in since you opened this finding, so nothing was done. Look at it again.")
    days = form.get("days", 0, type=int)
    expires = datetime.now(UTC) + timedelta(days=min(days, 3650)) if days else None
    decide(history, kind, Finding(rule, key, field), form.get("comment", ""), expires, form.get("by", "").strip())
    tell(_DONE[kind].format(rule))
    return redirect(url_for("subject.result", key=key, rule=rule, field=field or None))
