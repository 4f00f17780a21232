"""One rule of a subject in history: a result of it, standing or past, with its values, decisions and incidents."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from dq_runner.history.monitors import Incident, incidents
from dq_runner.history.store import HistoryStore
from dq_runner.history.subject import (
    LAST_RUNS,
    RuleKey,
    StoredResult,
    by_rule,
    rule_key,
    standing_results,
    stored_result,
)
from dq_runner.macros.calls import Row


@dataclass(frozen=True, slots=True)
class RulePast:
    result: StoredResult
    """If it `is_current`, its row also has what a row of `SubjectPast.rules` has."""
    is_current: bool
    has_current: bool
    """Whether any result of this rule and field stands now."""
    points: list[Row]
    """From `quality_trends`, oldest first."""
    decisions: list[Row]
    incidents: list[Incident]
    """A monitor's. Without a field, these and the decisions are those of all fields."""


def current_results(history: HistoryStore, key: str, rule: RuleKey) -> list[Row]:
    """The rows that `SubjectPast.rules` has of one rule."""
    with history.open_existing() as opened:
        return [row for row in standing_results(opened, key, True, rule_id=[rule[0]]) if rule_key(row) == rule]


def rule_past(
    history: HistoryStore, key: str, rule: RuleKey, choose: Callable[[list[Row]], Row | None], run_id: str | None = None
) -> RulePast | None:
    """`choose` picks one of the rule's results that stand now. Without one, it is the result of that run, or the last."""
    with history.open_existing() as opened:
        of_all_fields = standing_results(opened, key, True, rule_id=[rule[0]])
        standing = [row for row in of_all_fields if rule_key(row) == rule]
        current = choose([row for row in standing if run_id in (None, row["quality_run_id"])])
        if not (stored := stored_result(opened, key, rule, current["quality_run_id"] if current else run_id)):
            return None
        is_monitor, runs = stored.row["rule_type"] == "MONITOR", opened.macros.newest_runs(LAST_RUNS, 0, key)
        own = {"environment": history.environment, "subject_key": key, "rule_id": rule[0]}
        decided = opened.select("decisions", own, "decided_at desc")
        points = opened.view(
            "quality_trends", subject_key=[key], rule_id=[rule[0]], quality_run_id=[r["quality_run_id"] for r in runs]
        )
        found = incidents(opened, key, of_all_fields) if is_monitor else []
    row = stored.row | (current or {"acknowledgement": None, "finding": None, "series": stored.row["series"] or None})
    return RulePast(
        replace(stored, row=row),
        current is not None,
        bool(standing),
        [point for point in by_rule(points).get(rule, ()) if point["series"] == row["series"]],
        [one for one in decided if rule_key(one) == rule or (is_monitor and not rule[1])],
        [one for one in found if one.last["rule_id"] == rule[0] and rule[1] in ("", one.last["field_name"])],
    )
