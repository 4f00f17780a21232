"""One rule of a subject: how it stands or stood, where its finding comes from, and what people decide about that."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, get_args

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.offers import obstacle_to
from dq_runner.console.pages import failing_rows
from dq_runner.console.pages.asked_rule import asked, asked_past, chosen
from dq_runner.console.pages.subject import chart_address, drawn_points, metric_charts
from dq_runner.console.shared import decider, tell, workspace
from dq_runner.console.words import moment, unit_of
from dq_runner.errors import DqError
from dq_runner.history import subject as stored
from dq_runner.history.decisions import Finding, Kind, decide
from dq_runner.history.one_rule import current_results
from dq_runner.macros.calls import Row
from dq_runner.outputs.explanations import explanation_lines
from dq_runner.workflows.reruns import plans
from dq_runner.workflows.reruns.rerun import result_of

pages = Blueprint("result", __name__)
_DECIDING = threading.Lock()
_DONE = {
    "ack": "Acknowledged {}.",
    "revoke": "Revoked the acknowledgement of {}.",
    "accept": "Accepted this value of {}. The next run learns from it.",
    "restart": "Accepted this value of {}. The next run learns from it alone.",
}


def _explanation(result: stored.StoredResult) -> list[str]:
    """Measures the subject again, without storing the run."""
    found = apart(partial(result_of, plans.to_explain(workspace(), result), *asked()))
    if found and found.status == "error":
        raise DqError(found.message)
    if not (found and found.is_finding):
        return ["Measured again just now, this is no finding.", *([f"{found.message}."] if found else [])]
    has_changed = result.row["message"] not in (found.message, found.wording)
    now = [f"{'Measured again just now: ' * has_changed}{found.wording}."] if has_changed or found.detail else []
    no_cause = [] if (found.explanation or {}).get("segments") else ["dq finds no cause in the rows."]
    return [*now, *no_cause, *explanation_lines(found)]


def _version(rule: Row) -> str:
    """Changes with each run that judges the finding, and with each decision on its acknowledgement."""
    ack = rule["acknowledgement"]
    return f"{rule['quality_run_id']} {ack['acknowledged_at'].isoformat() if ack else ''}"


@pages.get("/result")
@needs(Role.ANALYST)
def show(problems: Sequence[str] = ()) -> str:
    past = asked_past()
    rule, key = past.result.row, asked()[0]
    shown: dict[str, Any] = {"key": key, "rule": rule, "past": past, "problems": problems, "unit": unit_of(rule)}
    if rule["status"] in ("fail", "warn") and (past.is_current or past.incidents):
        shown["may_explain"] = rule["rule_type"] != "DBT_BUILD"
        shown["explanation_obstacle"] = obstacle_to(partial(plans.to_explain, workspace(), past.result))
    if request.args.get("explain") and shown.get("may_explain"):
        try:
            shown["explanation"] = _explanation(past.result)
        except DqError as error:
            shown["explanation_problems"] = error.problems
    return render_template(
        "result.html",
        version=_version(rule),
        is_edited=past.is_current and plans.has_been_edited(workspace(), past.result),
        owners=workspace().owners(key, rule["field_name"]),
        metrics=metric_charts(past.result.metrics),
        chart=None if rule["rule_type"] == "MONITOR" else chart_address(drawn_points(past.points, rule), unit_of(rule)),
        accepted=[
            row
            for row in past.decisions
            if row["kind"] in ("accept", "restart") and row["series"] == (rule["series"] or "")
        ],
        **failing_rows.section(past),
        **shown,
    )


def _change_since(seen: str, current: Row | None, kind: Kind) -> str | None:
    """What has happened since the form was drawn that bears on this decision."""
    if current is None:
        return "This finding has ended since you opened it"
    (run, ack), (run_now, ack_now) = seen.rpartition(" ")[::2], _version(current).rpartition(" ")[::2]
    if kind != "revoke" and run != run_now:
        return "A newer run has come in since you opened this finding"
    if kind in ("ack", "revoke") and ack != ack_now:
        now = current["acknowledgement"]
        if not now:
            return "The acknowledgement that you saw has ended"
        return f"{now['acknowledged_by']} acknowledged this finding at {moment(now['acknowledged_at'])}"
    return None


@pages.post("/result/decide")
def decision() -> ResponseReturnValue:
    form, history, (key, (rule, field)) = request.form, workspace().history, asked()
    kind = next((kind for kind in get_args(Kind) if kind == form["kind"]), None) or abort(400)
    days = form.get("days", 0, type=int)
    expires = datetime.now(UTC) + timedelta(days=min(days, 3650)) if days else None
    with _DECIDING:
        current = chosen(current_results(history, key, (rule, field)))
        if (change := _change_since(form["version"], current, kind)) or current is None:
            return show([f"{change}, so nothing was done. This is how it stands now."]), 409
        ack = current["acknowledgement"] if kind == "revoke" else None
        finding = Finding(
            rule, key, field, current["quality_run_id"], current["series"] or "", ack and ack["table_key"]
        )
        try:
            decide(history, kind, finding, form.get("comment", ""), expires, decider())
        except DqError as error:
            return show(error.problems), 422
    tell(_DONE[kind].format(rule))
    shown = {"field": field or None, "series": current["series"], "part": stored.part_of(current)}
    return redirect(url_for("result.show", key=key, rule=rule, **shown))
