"""What people decide about findings. Each decision is a row that is added, never changed."""

import shlex
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import Literal

from dq_runner.errors import DqError, choices
from dq_runner.history.past_runs import names
from dq_runner.history.store import HistoryStore, Opened
from dq_runner.login import current_user
from dq_runner.macros.calls import Row
from dq_runner.wording import some_of

Kind = Literal["ack", "revoke", "accept", "restart"]
"""`accept` lets a failed value into the baseline; `restart` also drops everything before it."""
_MOST_CHOICES = 8


@dataclass(frozen=True, slots=True)
class Finding:
    rule_id: str
    subject: str | None = None
    field: str | None = None
    """Empty for the finding that has none. None takes any, and all of a monitor's."""
    run_id: str | None = None
    """The run whose value is accepted, if not the latest."""
    series: str | None = None
    """The series' name; empty for the rows that have none. None takes any."""
    table_key: str | None = None
    """The table's key in history, or the start of it that names a database or a schema."""


def decide(
    history: HistoryStore,
    kind: Kind,
    finding: Finding,
    comment: str = "",
    expires_at: datetime | None = None,
    by: str | None = None,
) -> Row:
    """Records the decision, and gives the result or acknowledgement that it is about.

    A monitor's findings on one table are decided together, so that row's key `all` lists each of them.
    """
    now = datetime.now(UTC)
    if kind == "ack" and not comment.strip():
        raise DqError("An acknowledgement needs a comment. Say why the finding may stand, with --comment.")
    if expires_at and expires_at <= now:
        raise DqError("--expires is in the past. Give a later time, or a span such as 7d.")
    with history.open_existing(writable=True) as opened:
        rows = _meant(_candidates(opened, kind, finding), kind, finding, history)
        expiry = expires_at and opened.host.macros.utc_text(expires_at.isoformat())
        _append(opened, [_decision(row, kind) | {"comment": comment, "expires_at": expiry} for row in rows], by)
    return rows[0] | {"all": rows}


def _decision(row: Row, kind: Kind) -> Row:
    """Raises if that cannot be decided about this row. A monitor learns from its bucket, and so needs no value."""
    rule_id, is_monitor = row["rule_id"], row["rule_type"] == "MONITOR"
    if kind in ("accept", "restart") and (row["metric_key"] is None or (row["value"] is None and not is_monitor)):
        raise DqError(f"{rule_id} has no value that it learns from, so there is nothing to accept. Use `history ack`.")
    if kind in ("accept", "restart") and row.get("is_held_back") and is_monitor:
        raise DqError(f"{rule_id} learns nothing from a build that was held back. Use `history ack`.")
    if kind in ("ack", "accept") and row["status"] not in ("fail", "warn"):
        reason = (
            "A rule in error has no verdict. Fix the rule."
            if row["status"] == "error"
            else "There is nothing to decide."
        )
        raise DqError(f"{rule_id} is not a finding: its status is {row['status']}. {reason}")
    if kind == "ack" and not row["finding_keys"]:
        raise DqError(
            f"dq cannot tell which rows {rule_id} fails on, so it cannot be acknowledged. Lower its severity in dbt."
        )
    about = ("environment", "subject_key", "rule_id", "field_name", "quality_run_id", "severity", "excess")
    decision = {key: row[key] for key in (*about, "coverage", "finding_keys", "table_key", "rows_key")}
    return decision | {"series": row["series"] or "", "is_held_back": bool(row.get("is_held_back")), "kind": kind}


def retire(
    history: HistoryStore, subject: str | None, comment: str = "", by: str | None = None, table_key: str | None = None
) -> str:
    """`subject` is a key or the end of one. With `table_key`, only the tables there are retired. Gives what was retired."""
    with history.open_existing(writable=True) as opened:
        tables = opened.macros.subject_tables()
        if subject:
            key = _whole_key(subject, {row["subject_key"] for row in tables}, history)
            tables = [row for row in tables if row["subject_key"] == key]
        chosen = [row for row in tables if table_key is None or is_within(row["table_key"], table_key)]
        if not chosen:
            known = {row["table_key"] for row in tables if row["table_key"]}
            raise DqError(f"History has no table at '{table_key}'. {choices(table_key or '', known)}")
        standing = {(row["subject_key"], table_key and row["table_key"]) for row in chosen if not row["is_retired"]}
        about = {"environment": history.environment, "kind": "retire", "comment": comment}
        _append(opened, [about | {"subject_key": key, "table_key": table} for key, table in sorted(standing)], by)
    if table_key is None:
        return str(chosen[0]["subject_key"])
    found = sorted({row["table_key"] for row in chosen})
    return found[0] if len(found) == 1 else f"{len(found)} tables at {table_key}"


def _whole_key(subject: str, known: set[str], history: HistoryStore) -> str:
    keys = [subject] if subject in known else [key for key in known if names(subject, key)]
    if not keys:
        raise DqError(f"History has no subject '{subject}' in {history.environment}. {choices(subject, known)}")
    if len(keys) > 1:
        raise DqError(f"'{subject}' matches several tables: {some_of(sorted(keys), 8)}. Give one of these in full.")
    return keys[0]


def is_within(key: str | None, given: str) -> bool:
    """`here:crm/sales.orders` is within itself, `here:crm/sales` and `here:crm`."""
    return key is not None and (key == given or key.startswith((f"{given}/", f"{given}.")))


def _append(opened: Opened, decisions: list[Row], by: str | None) -> None:
    stamp = {"decided_by": by or current_user(), "decided_at": opened.host.macros.utc_now()}
    if decisions:
        rows = [decision | stamp | {"decision_id": str(uuid.uuid4())} for decision in decisions]
        opened.macros.append_history("quality_decision", rows)


def _candidates(opened: Opened, kind: Kind, finding: Finding) -> list[Row]:
    """The results or acknowledgements, of any environment, among which the one that is meant must be."""
    if finding.run_id and kind != "revoke":
        results = opened.select("quality_result", {"quality_run_id": finding.run_id})
        return [row | {"series": opened.host.macros.series_name(row["coverage"])} for row in results]

    view = "revocable_acknowledgements" if kind == "revoke" else "quality_rule_status"
    # A whole key spares the view all other subjects.
    wanted = {"subject_key": [finding.subject or ""], "rule_id": [finding.rule_id]}
    if not (finding.subject and (rows := opened.macros.select_narrowed(view, wanted))):
        wanted, rows = {"rule_id": [finding.rule_id]}, opened.macros.select_narrowed(view, {})
    if kind == "revoke":
        runs = [row["quality_run_id"] for row in rows if row["rule_id"] == finding.rule_id]
        results = opened.select("quality_result", {"quality_run_id": runs, "rule_id": finding.rule_id}) if runs else []
        types = {result["subject_key"]: result["rule_type"] for result in results}
        return [row | {"rule_type": types.get(row["subject_key"])} for row in rows]
    others = [row for row in rows if row["rule_id"] != finding.rule_id or row["status"] in ("pass", "skip")]
    return [*others, *opened.macros.select_narrowed("quality_open_findings", wanted)]


def _meant(rows: list[Row], kind: Kind, finding: Finding, history: HistoryStore) -> list[Row]:
    """One row or, of a monitor on one table, one for each field that it has a finding on."""
    what = "acknowledged rule" if kind == "revoke" else "rule"
    named = [row for row in rows if row["rule_id"] == finding.rule_id]
    if not named:
        known = {row["rule_id"] for row in rows}
        raise DqError(f"History has no {what} '{finding.rule_id}'. {choices(finding.rule_id, known)}")
    fitting = [
        row
        for row in named
        if row["environment"] == history.environment
        and names(finding.subject or row["subject_key"], row["subject_key"])
        and (finding.field is None or finding.field.lower() == (row["field_name"] or "").lower())
        and finding.series in (None, row["series"] or "")
        and (finding.table_key is None or is_within(row["table_key"], finding.table_key))
    ]
    for column, given in (("subject_key", finding.subject), ("field_name", finding.field)):
        fitting = [row for row in fitting if given and row[column] == given] or fitting
    fitting = _pressing(fitting)
    if len({_choice(row, named, with_field=row["rule_type"] != "MONITOR") for row in fitting}) == 1:
        by_field = groupby(sorted(fitting, key=_field), _field)
        return [max(own, key=partial(_urgency, kind)) for _, own in by_field]
    offered = dict.fromkeys(
        _choice(row, named, with_field=row["rule_type"] != "MONITOR" or finding.field is not None)
        for row in fitting or _pressing(named)
    )
    more = f"; or {len(offered) - _MOST_CHOICES} more" if len(offered) > _MOST_CHOICES else ""
    places = "; ".join(f"`{choice}`" for choice in sorted(offered)[:_MOST_CHOICES]) + more
    problem = "is in several places" if fitting else "was not found with these options"
    raise DqError(f"The {what} '{finding.rule_id}' {problem}. Choose one: {places}.")


def _field(row: Row) -> str:
    return row["field_name"] or ""


def _pressing(rows: list[Row]) -> list[Row]:
    """The findings among them, or the acknowledgements that are in force; or else all."""
    rows = [row for row in rows if row.get("status") in ("fail", "warn")] or rows
    return [row for row in rows if row.get("is_in_force")] or rows


def _choice(row: Row, rows: list[Row], *, with_field: bool) -> str:
    """The options that tell a row from the others of its rule, as a shell takes them."""
    own = [other for other in rows if other["subject_key"] == row["subject_key"]]
    options = {"environment": row["environment"], "subject": row["subject_key"]}
    if with_field and any(other["field_name"] for other in own):
        options["field"] = row["field_name"] or ""
    if any(other["series"] for other in own):
        options["series"] = row["series"] or ""
    words = [f"--{name} {shlex.quote(value)}" for name, value in options.items()]
    if row["table_key"] and any(other["table_key"] != row["table_key"] for other in own):
        words.append("--table-key '{}'".format(row["table_key"].replace("'", "'\\''")))
    return " ".join(words)


def _urgency(kind: Kind, row: Row) -> tuple[object, ...]:
    """Of a rule's findings under several filters, the one to decide on: the largest that is not acknowledged, or the last.

    One that holds a build back goes first.
    """
    last_seen, is_held_back = row.get("last_seen") or datetime.min, bool(row.get("is_held_back"))
    if kind == "ack":
        return not row.get("is_acknowledged"), is_held_back, row["excess"] or 0, last_seen
    return (last_seen,)
