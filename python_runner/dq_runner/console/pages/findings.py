"""The open findings of all subjects, and the latest decisions."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, render_template, request

from dq_runner.console.access import Role, needs
from dq_runner.console.shared import paged, sorted_as_asked, workspace
from dq_runner.history.standing import open_findings
from dq_runner.history.subject import decisions
from dq_runner.macros.calls import Row
from dq_runner.model.report import STATUSES
from dq_runner.model.rules import SEVERITIES

pages = Blueprint("findings", __name__)
_LATEST_DECISIONS = 30
_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "status": lambda row: STATUSES.index(row["status"]),
    "rule": lambda row: row["rule_id"].lower(),
    "subject": lambda row: row["subject_key"].lower(),
    "severity": lambda row: SEVERITIES.index(row["severity"]),
    "age": lambda row: row["first_seen"] and -row["first_seen"].timestamp(),
    "acknowledged": lambda row: row["is_acknowledged"],
}


@pages.get("/findings")
@needs(Role.ANALYST)
def listing() -> str:
    """Those that nobody has acknowledged come first, the worst and then the newest at the top."""
    standing, words = workspace().standing(), request.args.get("q", "").lower().split()
    found = open_findings(workspace().history, standing)
    chosen = [
        row
        for row in found
        if all(
            word in f"{row['subject_key']} {row['rule_id']} {row['field_name'] or ''} {row['series'] or ''}".lower()
            for word in words
        )
        and not (request.args.get("unacknowledged") and row["is_acknowledged"])
    ]
    chosen.sort(key=lambda row: [_COLUMNS[name](row) or 0 for name in ("acknowledged", "status", "severity", "age")])
    decided = decisions(workspace().history, _LATEST_DECISIONS) if standing.subjects else []
    return render_template(
        "findings.html", found=found, page=paged(sorted_as_asked(chosen, _COLUMNS)), decisions=decided
    )
