"""One subject in history: its rules now, its last runs, each rule's values over those, and its profile."""

import json
from dataclasses import dataclass
from typing import Any

from dq_runner.history.standing import measured_rules, worst_first
from dq_runner.history.store import HistoryStore, Opened, Row

LAST_RUNS = 50
RuleKey = tuple[str, str]
"""A rule's id and its field, which is empty if it has none."""


@dataclass(frozen=True, slots=True)
class SubjectPast:
    status: Row | None
    """From `quality_subject_status`, with the `rule_keys` of `measured_rules`."""
    rules: list[Row]
    """From `quality_rule_status`, worst first. Each has its `finding` from `quality_open_findings`, if it is one, and its
    `acknowledgement`, if one is in force."""
    runs: list[Row]
    """Newest first, each with this subject's own status, score and `row_count`."""
    trends: dict[RuleKey, list[Row]]
    """From `quality_trends`, oldest first."""
    profile: list[Row]


def rule_key(row: Row) -> RuleKey:
    return row["rule_id"], row["field_name"] or ""


def _view(opened: Opened, view: str, key: str, level: str | None = None, **more: list[str]) -> list[Row]:
    wanted = {"subject_key": [key], "environment": [opened.place["environment"]], **more}
    rows: list[Row] = opened.call("select_narrowed", view, wanted, level)
    return rows


def _status(opened: Opened, key: str) -> Row | None:
    keys, rows = measured_rules(opened, key), _view(opened, "quality_subject_status", key)
    return rows[0] | {"rule_keys": keys.get(key)} if rows else None


def subject_status(history: HistoryStore, key: str) -> Row | None:
    with history.open_existing() as opened:
        return _status(opened, key)


def current_result(history: HistoryStore, key: str, rule: RuleKey) -> Row | None:
    with history.open_existing() as opened:
        rows = _view(opened, "quality_rule_status", key, rule_id=[rule[0]])
    return next((row for row in rows if rule_key(row) == rule), None)


def subject_past(history: HistoryStore, key: str) -> SubjectPast:
    with history.open_existing() as opened:
        rules = sorted(_view(opened, "quality_rule_status", key), key=worst_first)
        status = _status(opened, key)
        findings = {rule_key(row): row for row in _view(opened, "quality_open_findings", key)}
        acknowledgements = {rule_key(row): row for row in _view(opened, "quality_acknowledgements", key)}
        sizes = {row["quality_run_id"]: row["row_count"] for row in opened.call("newest_runs", LAST_RUNS, 0, key)}
        runs = _view(opened, "listed_runs", key, quality_run_id=list(sizes))
        points = _view(opened, "quality_trends", key, quality_run_id=list(sizes))
        profile = opened.call("latest_profile", key, list(sizes))
    for row in rules:
        row.update(finding=findings.get(rule_key(row)), acknowledgement=acknowledgements.get(rule_key(row)))
    trends: dict[RuleKey, list[Row]] = {}
    for point in sorted(points, key=lambda point: (point["as_of"], point["measured_at"])):
        trends.setdefault(rule_key(point), []).append(point)
    # Without results of this subject, a run's status would be that of its other subjects.
    runs = [
        run | {"row_count": sizes[run["quality_run_id"]]} | ({} if run["rules"] else {"status": None}) for run in runs
    ]
    runs.sort(key=lambda run: run["measured_at"], reverse=True)
    return SubjectPast(status, rules, runs, trends, [row | {"top_values": _top_values(row)} for row in profile])


def _top_values(row: Row) -> dict[str, Any]:
    try:
        top = json.loads(row["top_values_json"] or "{}")
    except ValueError:  # Hop cuts long JSON off
        return {}
    return top if isinstance(top, dict) else {}
