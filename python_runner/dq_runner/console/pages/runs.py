"""Stored runs."""

from flask import Blueprint, abort, g, render_template, request

from dq_runner.console.access import Role, needs
from dq_runner.console.shared import Page, page_number, paged, workspace
from dq_runner.dbt.outline import Outline
from dq_runner.history import past_runs
from dq_runner.history.standing import worst_first
from dq_runner.history.store import NoHistory
from dq_runner.model.report import STATUSES
from dq_runner.outputs.builds import fates

pages = Blueprint("runs", __name__)
_RUNS_ON_A_PAGE = 20
_MOST_FINDINGS = 100


@pages.get("/runs")
@needs(Role.ANALYST)
def listing() -> str:
    number = page_number()
    try:
        runs = past_runs.newest_runs(workspace().history, _RUNS_ON_A_PAGE + 1, (number - 1) * _RUNS_ON_A_PAGE)
    except NoHistory:
        runs = []
    runs = [run | {"keys": past_runs.subject_keys(run)} for run in runs]
    return render_template("runs.html", page=Page(runs[:_RUNS_ON_A_PAGE], number, len(runs) > _RUNS_ON_A_PAGE))


@pages.get("/run")
@needs(Role.ANALYST)
def show() -> str:
    key = request.args.get("key")
    found = past_runs.run_summary(workspace().history, request.args.get("id", ""), key, _MOST_FINDINGS)
    if found is None:
        abort(404, "History has no such run. It may have been pruned.")
    run, subjects, builds = found.run, found.scores, fates(found.builds)
    if run["environment"] not in (
        None,
        workspace().history.environment,
    ):  # its links lead to the tables that it measured
        g.environment = run["environment"]
    results = sorted(found.results, key=lambda result: STATUSES.index(result.status))
    outline = workspace().outline() if builds else None
    shown = {
        "builds": builds,
        "outcomes": {own: outcome for own, outcome, _ in builds if outcome != "published"},
        "with_pages": {row["subject_key"] for row in subjects}.union(
            outline.tables if isinstance(outline, Outline) else ()
        ),
        "troubled_tables": sum(row["status"] in ("error", "fail", "warn") for row in subjects),
    }
    page = paged(sorted(subjects, key=worst_first))
    return render_template("run.html", run=run, key=key, page=page, results=results, findings=found.findings, **shown)
