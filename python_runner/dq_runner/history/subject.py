"""One subject in history: its rules now, its last runs, each rule's values over those, and its profile."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from dq_runner.history.last_runs import LastRun, last_runs_in
from dq_runner.history.monitors import Incident, Metric, incidents, metrics_of
from dq_runner.history.standing import measured_rules, worst_first
from dq_runner.history.store import HistoryStore, Opened
from dq_runner.macros.calls import Row

LAST_RUNS = 50
_MOST_RESULTS = 500
RuleKey = tuple[str, str]
"""A rule's id and its field, which is empty if it has none."""


@dataclass(frozen=True, slots=True)
class SubjectPast:
    status: Row | None
    """From `quality_subject_status`, with the `rule_keys` of `measured_rules`."""
    rules: list[Row]
    """From `quality_rule_status`, worst first. A rule that has several open findings has a row for each.
    Each has its `finding` from `quality_open_findings`, if it is one, and its `acknowledgement`, if one is in force."""
    runs: list[Row]
    """Newest first, each with this subject's own status, score, `row_count` and `is_held_back`."""
    trends: dict[RuleKey, list[Row]]
    """From `quality_trends`, oldest first."""
    profile: list[Row]
    decisions: list[Row]
    """From `quality_decision`, newest first."""
    incidents: list[Incident]
    """Those of its monitors."""
    metrics: dict[tuple[RuleKey, str], list[Metric]]
    """For each monitor among the `rules`, by its key and its run."""
    last_runs: list[LastRun]


@dataclass(frozen=True, slots=True)
class StoredResult:
    row: Row
    """From `quality_result`, with its subject's `row_filter`, `table_name` and `is_stand_in`."""
    run: LastRun
    metrics: list[Metric]
    """A monitor's, by bucket."""


def rule_key(row: Row) -> RuleKey:
    return row["rule_id"], row["field_name"] or ""


def part_of(row: Row) -> str | None:
    """Tells a finding from its rule's others in the same series, on other tables, under other filters or held back."""
    described = [row.get(name) for name in ("table_key", "rows_key", "scope")]
    described += ["held back"] if row.get("is_held_back") else []
    return hashlib.sha256(repr(described).encode()).hexdigest()[:8] if "is_stand_in" in row else None


def _view(opened: Opened, view: str, key: str, **more: list[str]) -> list[Row]:
    return opened.view(view, subject_key=[key], **more)


def _status(opened: Opened, key: str) -> Row | None:
    keys, rows = measured_rules(opened, key), _view(opened, "quality_subject_status", key)
    return rows[0] | {"rule_keys": keys.get(key)} if rows else None


def subject_status(history: HistoryStore, key: str) -> Row | None:
    with history.open_existing() as opened:
        return _status(opened, key)


def standing_results(opened: Opened, key: str, may_be_held_back: bool, **more: list[str]) -> list[Row]:
    statuses = {rule_key(row): row for row in _view(opened, "quality_rule_status", key, **more)}
    rows = [row | {"finding": None} for row in statuses.values() if row["status"] in ("pass", "skip")]
    broken = sorted({row["rule_id"] for row in statuses.values() if row["status"] not in ("pass", "skip")})
    if broken or may_be_held_back:
        for finding in _view(
            opened, "quality_open_findings", key, **(more if may_be_held_back else {"rule_id": broken})
        ):
            own = {"measured_at": finding["last_seen"], "broken_since": finding["first_seen"], "finding": finding}
            own |= {"status_since": finding["first_seen"]} if finding["is_held_back"] else {}
            rows.append(statuses.get(rule_key(finding), {}) | finding | own)
    acks = _view(opened, "revocable_acknowledgements", key, **more)
    return sorted((row | {"acknowledgement": _acknowledgement(row, acks)} for row in rows), key=worst_first)


def _acknowledgement(rule: Row, acks: list[Row]) -> Row | None:
    """That of the rule's own table, or else one that it has taken over from another."""
    is_covered = rule["finding"] and rule["finding"]["is_acknowledged"]
    fitting = [
        ack
        for ack in acks
        if (rule_key(ack), ack["series"]) == (rule_key(rule), rule["series"])
        and (is_covered or (ack["is_in_force"] and ack["table_key"] in (None, rule["table_key"])))
    ]
    return max(fitting, key=lambda ack: (ack["table_key"] == rule["table_key"], ack["acknowledged_at"]), default=None)


def stored_result(opened: Opened, key: str, rule: RuleKey, run_id: str | None) -> StoredResult | None:
    """A rule's result in that run, or else its last."""
    wanted = {"environment": opened.place["environment"], "subject_key": key, "rule_id": rule[0]}
    wanted |= {"field_name": rule[1]} if rule[1] else {}
    wanted |= {"quality_run_id": run_id} if run_id else {}
    rows = opened.select("quality_result", wanted, "measured_at desc, result_seq", _MOST_RESULTS)
    if not (row := next((row for row in rows if rule_key(row) == rule), None)):
        return None
    (detail,) = opened.select("quality_subject_detail", {"quality_run_id": row["quality_run_id"], "subject_key": key})
    is_stand_in = detail["read_from"] in ("other file", "other table")
    row |= {"row_filter": detail["row_filter"], "table_name": detail["table_name"], "is_stand_in": is_stand_in}
    run = LastRun.of(detail | {"measured_at": row["measured_at"]})
    return StoredResult(row, run, metrics_of(opened, row) if row["rule_type"] == "MONITOR" else [])


def by_rule(points: list[Row]) -> dict[RuleKey, list[Row]]:
    trends: dict[RuleKey, list[Row]] = {}
    for point in sorted(points, key=lambda point: (point["as_of"], point["measured_at"])):
        trends.setdefault(rule_key(point), []).append(point)
    return trends


def _metrics(opened: Opened, key: str, rules: list[Row]) -> dict[tuple[RuleKey, str], list[Metric]]:
    monitors = {(rule_key(row), row["quality_run_id"]) for row in rules if row["rule_type"] == "MONITOR"}
    return {own: stored.metrics for own in monitors if (stored := stored_result(opened, key, *own))}


def decisions(history: HistoryStore, limit: int) -> list[Row]:
    """The newest decisions on any subject."""
    with history.open_existing() as opened:
        return opened.select("decisions", {"environment": history.environment}, "decided_at desc", limit)


def subject_past(history: HistoryStore, key: str) -> SubjectPast:
    with history.open_existing() as opened:
        status = _status(opened, key)
        rules = standing_results(opened, key, bool(status and status["held_back_at"]))
        decided = opened.select(
            "decisions", {"environment": history.environment, "subject_key": key}, "decided_at desc"
        )
        sizes = {row["quality_run_id"]: row["row_count"] for row in opened.macros.newest_runs(LAST_RUNS, 0, key)}
        runs = _view(opened, "listed_runs", key, quality_run_id=list(sizes))
        points = _view(opened, "quality_trends", key, quality_run_id=list(sizes))
        profile = opened.macros.latest_profile(key, list(sizes))
        found = incidents(opened, key, rules) if any(row["rule_type"] == "MONITOR" for row in (*rules, *points)) else []
        metrics, ways = _metrics(opened, key, rules), last_runs_in(opened, key)
    # Without results of this subject, a run's status would be that of its other subjects.
    held_back = {point["quality_run_id"] for point in points if point["is_held_back"]}
    runs = [
        run
        | {"row_count": sizes[run["quality_run_id"]], "is_held_back": run["quality_run_id"] in held_back}
        | ({} if run["rules"] else {"status": None})
        for run in runs
    ]
    runs.sort(key=lambda run: run["measured_at"], reverse=True)
    profile = [row | {"top_values": _top_values(row)} for row in profile]
    return SubjectPast(status, rules, runs, by_rule(points), profile, decided, found, metrics, ways)


def _top_values(row: Row) -> dict[str, Any]:
    try:
        top = json.loads(row["top_values_json"] or "{}")
    except ValueError:  # Hop cuts long JSON off
        return {}
    return top if isinstance(top, dict) else {}
