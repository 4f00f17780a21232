"""One rule of a subject: its failing rows, and what people decide about its finding."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, get_args

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.utils import secure_filename

from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.pages.subject import chart_address, points_of
from dq_runner.console.shared import Kept, decider, paged, tell, workspace
from dq_runner.console.words import unit_of
from dq_runner.errors import DqError
from dq_runner.history import subject as stored
from dq_runner.history.decisions import Finding, Kind, decide
from dq_runner.macros.calls import Row
from dq_runner.outputs.explanations import explanation_lines
from dq_runner.workflows.check import check
from dq_runner.workflows.steps.failing_rows import FailingRows, failing_rows

pages = Blueprint("result", __name__)
_read: Kept[tuple[str, FailingRows]] = Kept(8)
"""Failing rows with their query, so that their pages and their download are all of one reading."""
_DONE = {
    "ack": "Acknowledged {}.",
    "revoke": "Revoked the acknowledgement of {}.",
    "accept": "The value of {} is now part of its baseline.",
    "restart": "The value of {} starts its baseline anew.",
}


def _asked() -> tuple[str, stored.RuleKey]:
    return request.values.get("key", ""), (request.values.get("rule", ""), request.values.get("field", ""))


def _chosen(rules: Sequence[Row]) -> Row:
    own = [row for row in rules if stored.rule_key(row) == _asked()[1]] or abort(
        404, "This subject has no such rule now."
    )
    own = [row for row in own if (row["series"] or "") == request.values.get("series", "")] or own
    own = [row for row in own if stored.part_of(row) == request.values.get("part")] or own
    return min(own, key=lambda row: bool(row.get("is_held_back")))


def _failing(rule: Row) -> tuple[str, FailingRows]:
    """The rows that the argument `rows` names, or else a new reading and its name."""
    if rule.get("is_held_back"):
        raise DqError("These rows were held back, so no table has them.")
    name = request.args.get("rows", "")
    if (kept := _read.get(name)) and kept[0] == rule["failed_rows_sql"]:
        return name, kept[1]
    if workspace().home is not workspace():
        raise DqError("The console reads the tables of its own environment only. Run the query below in this one.")
    rows = apart(partial(failing_rows, workspace().rules, workspace().options, rule))
    return _read.add((rule["failed_rows_sql"], rows)), rows


def _explanation(key: str, rule: Row) -> list[str]:
    """Measures the subject again, without storing the run."""
    if not workspace().can_measure or key not in workspace().subjects():
        raise DqError("The console cannot measure this table. Add --explain to the command that does.")
    options = replace(workspace().run_options(key, persist=False), explain=True)
    for result in apart(partial(check, workspace().rules, options)).report.results:
        if (result.rule_id, result.field or "") == stored.rule_key(rule):
            if not result.is_finding:
                return [f"{result.message}."]
            return [f"{result.wording}.", *(explanation_lines(result) or ["No cause stands out."])]
    raise DqError("The rule files no longer have this rule.")


@pages.get("/result")
@needs(Role.ANALYST)
def show(problems: Sequence[str] = ()) -> str:
    key, own = _asked()
    past = stored.subject_past(workspace().history, key)
    rule = _chosen(past.rules)
    shown: dict[str, Any] = {"key": key, "rule": rule, "problems": problems, "unit": unit_of(rule)}
    if request.args.get("rows"):
        try:
            name, rows = _failing(rule)
            shown |= {"reading": name, "rows": rows, "page": paged(rows.rows)}
        except DqError as error:
            shown["row_problems"] = error.problems
    if request.args.get("explain"):
        try:
            shown["explanation"] = _explanation(key, rule)
        except DqError as error:
            shown["explanation_problems"] = error.problems
    if rule["rule_type"] == "MONITOR" and rule["metric_key"]:
        volumes = stored.bucket_volumes(workspace().history, key, rule)
        shown["bucket_chart"] = chart_address(volumes, rule | {"message": "", "expected": ""})
    points, decided = points_of(past, rule), [row for row in past.decisions if stored.rule_key(row) == own]
    accepted = [row["kind"] for row in decided if row["quality_run_id"] == rule["quality_run_id"]]
    return render_template(
        "result.html", points=points, chart=chart_address(points, rule), decisions=decided, done=accepted, **shown
    )


def _inert(text: str | None) -> str | None:
    """A spreadsheet would run a text that starts like a formula."""
    return (
        f"'{text}"
        if text and re.match(r"[=+@\t\r-]", text) and not re.fullmatch(r"[+-][\d.]+(e[+-]?\d+)?", text)
        else text
    )


@pages.get("/result/rows.csv")
@needs(Role.ANALYST)
def download() -> Response:
    key, own = _asked()
    _, rows = _failing(_chosen(stored.current_results(workspace().history, key, own)))
    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in (rows.columns, *rows.rows))
    name = secure_filename(f"{key.rpartition('/')[2]}-{own[0]}")[:150] or "rows"
    return Response(
        "\ufeff" + text.getvalue(),
        mimetype="text/csv",
        headers={"Content-Disposition": f"attachment; filename={name}.csv"},
    )


@pages.post("/result/decide")
def decision() -> ResponseReturnValue:
    form, history, (key, (rule, field)) = request.form, workspace().history, _asked()
    kind = next((kind for kind in get_args(Kind) if kind == form["kind"]), None) or abort(400)
    current = _chosen(stored.current_results(history, key, (rule, field)))
    if kind != "revoke" and current["quality_run_id"] != form["run"]:
        return show(
            ["A newer run has come in since you opened this finding, so nothing was done. This is the new result."]
        ), 409
    days = form.get("days", 0, type=int)
    expires = datetime.now(UTC) + timedelta(days=min(days, 3650)) if days else None
    if kind == "revoke" and not current["acknowledgement"]:
        tell(f"The acknowledgement of {rule} has ended already.")
    else:
        table_key = current["acknowledgement"]["table_key"] if kind == "revoke" else None
        finding = Finding(rule, key, field, current["quality_run_id"], current["series"] or "", table_key)
        try:
            decide(history, kind, finding, form.get("comment", ""), expires, decider())
        except DqError as error:
            return show(error.problems), 422
        tell(_DONE[kind].format(rule))
    shown = {"field": field or None, "series": current["series"], "part": stored.part_of(current)}
    return redirect(url_for("result.show", key=key, rule=rule, **shown))
