"""A finding's failing rows, for its page and as a file."""

import csv
import io
import re
from functools import partial
from typing import Any

from flask import Blueprint, Response, request
from werkzeug.utils import secure_filename

from dq_runner.console.access import Role, needs
from dq_runner.console.jobs import apart
from dq_runner.console.offers import obstacle_to
from dq_runner.console.pages.asked_rule import asked_past
from dq_runner.console.shared import Kept, is_reload, paged, workspace
from dq_runner.errors import DqError
from dq_runner.history.one_rule import RulePast
from dq_runner.history.subject import StoredResult
from dq_runner.workflows.reruns import plans
from dq_runner.workflows.steps.failing_rows import LONGEST_VALUE, FailingRows, failing_rows

pages = Blueprint("rows", __name__)
_read: Kept[tuple[str, FailingRows]] = Kept(8)
"""Failing rows with their query, so that their pages and their download are all of one reading."""


def _reading(result: StoredResult) -> tuple[str, FailingRows]:
    """The rows that the argument `rows` names or, if the page is being reloaded, a new reading; and its name."""
    rerun = plans.to_read_rows(workspace(), result)
    name, query = request.args.get("rows", ""), result.row["failed_rows_sql"]
    if (kept := _read.get(name)) and kept[0] == query and not is_reload():
        return name, kept[1]
    rows = apart(partial(failing_rows, rerun.rules, rerun.options, result.row))
    return _read.add((query, rows)), rows


def section(past: RulePast) -> dict[str, Any]:
    """What the rule's page shows of them. An incident's rows are those of its bucket, so they outlast it."""
    rule = past.result.row
    has_rows = rule["failed_rows_sql"] and (rule["status"] in ("fail", "warn") or rule["rows_failed"])
    if not has_rows or rule["is_held_back"] or not (past.is_current or past.incidents):
        return {}
    shown: dict[str, Any] = {"has_rows": True}
    shown["rows_obstacle"] = obstacle_to(partial(plans.to_read_rows, workspace(), past.result))
    if request.args.get("rows") and not shown["rows_obstacle"]:
        try:
            name, rows = _reading(past.result)
        except DqError as error:
            return shown | {"row_problems": error.problems}
        is_guarded = any(_inert(value) != value for row in (rows.columns, *rows.rows) for value in row)
        shown |= {"reading": name, "rows": rows, "page": paged(rows.rows), "is_guarded": is_guarded}
    return shown | {"longest_value": LONGEST_VALUE}


def _inert(text: str | None) -> str | None:
    """A spreadsheet would run a text that starts like a formula."""
    is_formula = text and re.match(r"[=+@\t\r-]", text) and not re.fullmatch(r"[+-][\d.]+(e[+-]?\d+)?", text)
    return f"'{text}" if is_formula else text


@pages.get("/result/rows.csv")
@needs(Role.ANALYST)
def download() -> Response:
    """The name of a file that lacks rows says so."""
    result = asked_past().result
    _, rows = _reading(result)
    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in (rows.columns, *rows.rows))
    name = secure_filename(f"{result.row['subject_key'].rpartition('/')[2]}-{result.row['rule_id']}")[:150] or "rows"
    name += "" if rows.total == len(rows.rows) else f"-first-{len(rows.rows)}-of-{rows.total or 'more'}"
    headers = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response("\ufeff" + text.getvalue(), mimetype="text/csv", headers=headers)
