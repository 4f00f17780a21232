"""How all subjects stand now, and what their last runs changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from dq_runner.history.store import HistoryStore, Opened, Row
from dq_runner.report import STATUSES


@dataclass(frozen=True, slots=True)
class Standing:
    """Each row has a `status`, a `score` and counts of rules, as `quality_subject_status` has."""

    overall: Row | None = None
    dimensions: list[Row] = field(default_factory=list)
    subjects: list[Row] = field(default_factory=list)
    """Worst first. Each also has `previous_status`, `broken_dimensions`, `rule_keys`, and the numbers of rules that are
    `acknowledged` and that last passed only `on_some_rows`."""
    changes: list[Row] = field(default_factory=list)
    """The rules whose status their subject's last run changed, worst first."""
    environments: list[str] = field(default_factory=list)
    """All that history has runs of."""
    stamp: Any = None


def standing(history: HistoryStore, known: Standing | None = None) -> Standing:
    """`known` is an earlier answer, which is given again if history has not changed since."""
    with history.open_existing() as opened:
        stamp = opened.call("history_stamp")
        if known and known.stamp == stamp:
            return known
        keys, rows = measured_rules(opened), opened.call("standing")
        acknowledgements = opened.select("quality_acknowledgements", {"environment": history.environment})
        environments = opened.call("history_environments")
    levels: dict[str, list[Row]] = {}
    for row in rows:
        levels.setdefault(row["level"], []).append(row)
    earlier = {row["subject_key"]: row["status"] for row in levels.get("earlier", ())}
    acknowledged = Counter(row["subject_key"] for row in acknowledgements)
    broken: dict[str, set[str]] = {}
    for row in levels.get("subject_dimension", ()):
        broken.setdefault(row["subject_key"], set()).add(row["dimension"])
    for row in levels.get("subject", ()):
        key = row["subject_key"]
        row.update(
            previous_status=earlier.get(key),
            broken_dimensions=broken.get(key, set()),
            acknowledged=acknowledged[key],
            rule_keys=keys.get(key),
        )
    return Standing(
        next((row for row in levels["overall"] if row["rules"]), None),
        sorted(levels.get("dimension", ()), key=lambda row: row["dimension"]),
        sorted(levels.get("subject", ()), key=worst_first),
        sorted(levels.get("change", ()), key=worst_first),
        environments,
        stamp,
    )


def measured_rules(opened: Opened, subject: str | None = None) -> dict[str, set[str]]:
    """By subject, the fingerprint that each rule had when it was last run. dbt's own runs store none."""
    latest: dict[str, dict[str, str]] = {}
    unknown = set()
    for row in opened.call("measured_rules", subject):
        if row["rule_keys"] is not None:
            keys = {key.partition(":")[0]: key for key in row["rule_keys"].split()}
            latest.setdefault(row["subject_key"], {}).update(keys)
        elif row["has_all_rules"]:
            unknown.add(row["subject_key"])
    return {key: set(keys.values()) for key, keys in latest.items() if key not in unknown}


def held_to_files(row: Row, declared: Sequence[str] | None) -> Row:
    """A subject's status, given the fingerprints of the rules in its files, or None if those cannot be read. History
    cannot vouch for a rule that it never saw as it is now."""
    missing = max(len(declared or ()) - row["rules"], 0)
    unseen = 0 if row["rule_keys"] is None else len(set(declared or ()) - row["rule_keys"])
    reasons = {"unmeasured": missing, "edited": max(unseen - missing, 0), "is_unreadable": declared is None}
    doubt = {"status": "incomplete", "is_trusted": False, "since": None, "score": None}
    return row | reasons | (doubt if any(reasons.values()) and row["status"] in ("pass", "warn") else {})


def worst_first(row: Row) -> tuple[int, str, str]:
    return STATUSES.index(row["status"]), row.get("subject_key") or "", row.get("rule_id") or ""
