"""All subjects: whether each can be trusted, and how that has gone."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request

from dq_runner.console import charts
from dq_runner.console.access import Role, needs
from dq_runner.console.shared import paged, sorted_as_asked, workspace
from dq_runner.errors import DqError
from dq_runner.history.standing import TRUST_ORDER, daily_scores, last_days, with_past
from dq_runner.macros.calls import Row

pages = Blueprint("overview", __name__)
STATES = ("error", "fail", "held", "stale", "warn", "incomplete", "skip", "unmeasured", "pass", "retired")
_TABLES_ON_A_PAGE = 50
_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "status": lambda row: STATES.index(row["state"]),
    "subject": lambda row: row["subject_key"].lower(),
    "score": lambda row: row.get("score"),
    "trust": lambda row: TRUST_ORDER.index(row["trust"]),
    "since": lambda row: row.get("since"),
    "gate": lambda row: row.get("gate"),
    "measured": lambda row: row.get("last_run_at"),
}


def state_of(row: Row) -> str:
    """A subject's status as the pages show it: a pass is shown as one only if the table is trusted."""
    if row["trust"] == "stale" and row.get("held_back_at"):
        return "held"
    if row["trust"] in ("stale", "retired"):
        return str(row["trust"])
    holds = row["status"] in ("pass", "warn", "skip")
    return str({"partial": "incomplete", "broken": "fail"}.get(row["trust"], row["status"]) if holds else row["status"])


@pages.get("/")
@needs(Role.VIEWER)
def show() -> str:
    standing = workspace().standing()
    subjects, problems = workspace().statuses(standing.subjects)
    subjects = sorted((row | {"state": state_of(row)} for row in subjects), key=_COLUMNS["status"])
    words, status, dimension = (request.args.get(name, "") for name in ("q", "status", "dimension"))
    turned = [row for row in standing.subjects if row["previous_status"] not in (None, row["status"])]
    changes = standing.changes if g.role >= Role.ANALYST else turned
    changed = {row["subject_key"] for row in changes}
    chosen = [
        row
        for row in subjects
        if all(word in row["subject_key"].lower() for word in words.lower().split())
        and (row["state"] == status if status else row["state"] != "retired")
        and (not dimension or dimension in row.get("broken_dimensions", ()))
        and (not request.args.get("changed") or row["subject_key"] in changed)
    ]
    if request.args.get("sort", "").endswith("since"):
        chosen = with_past(workspace().history, standing, chosen)
    page, keys = paged(sorted_as_asked(chosen, _COLUMNS), _TABLES_ON_A_PAGE), {row["subject_key"] for row in chosen}
    return render_template(
        "overview.html",
        standing=standing,
        states=STATES,
        counts=Counter(row["state"] for row in subjects),
        trusted=sum(row["trust"] == "trusted" for row in subjects),
        closed=sum(row.get("gate") in ("closed", "no verdict") for row in subjects),
        page=page,
        rows=with_past(workspace().history, standing, page.items),
        days=last_days(),
        changes=[row for row in changes if row["subject_key"] in keys],
        problems=problems if g.role >= Role.ANALYST else (),
        is_recent=any(row["last_run_at"].date() >= last_days(30)[0] for row in standing.subjects if row["rules"]),
        **_of_project() if g.role >= Role.ANALYST else {},
    )


def _of_project() -> dict[str, Any]:
    outline = workspace().outline()
    if isinstance(outline, DqError):
        return {"notices": ["dbt cannot read the project, so only its history is shown.", *outline.problems]}
    return {"untested": outline.untested_models if outline else []}


@pages.get("/scores.svg")
@needs(Role.VIEWER)
def scores() -> Response:
    days = daily_scores(workspace().history, workspace().standing())
    points = [{"as_of": datetime.combine(row["day"], time()), "value": row["score"], "status": "pass"} for row in days]
    return Response(charts.draw(points or abort(404), "percent"), mimetype="image/svg+xml", headers=charts.POLICY)
