"""How all subjects stand now, and what their last runs changed. The macro `subject_statuses` decides whom to trust."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

from dq_runner.history.store import HistoryStore, Opened
from dq_runner.macros.calls import Row
from dq_runner.model.report import STATUSES

DAYS = 14
"""How far back the tables are shown day by day."""
TRUST_ORDER = ("broken", "stale", "unknown", "partial", "trusted", "retired")


@dataclass(frozen=True, slots=True)
class Standing:
    """Each row has a `status`, a `score` and counts of rules, as `quality_subject_status` has."""

    overall: Row | None = None
    dimensions: list[Row] = field(default_factory=list)
    subjects: list[Row] = field(default_factory=list)
    """From that view, worst first. Each also has `previous_status`, `broken_dimensions` and `rule_keys`."""
    changes: list[Row] = field(default_factory=list)
    """The rules whose status their subject's last run changed, worst first."""
    environments: list[str] = field(default_factory=list)
    """All that history has runs of."""
    stamp: Any = None
    pasts: dict[str, tuple[object, Row]] = field(default_factory=dict)
    """What `with_past` has read of each subject, and for which state of it."""
    answers: dict[object, list[Row]] = field(default_factory=dict)
    """What else has been read of this state of history."""


def utc_now() -> datetime:
    """As history has its times: in UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def standing(history: HistoryStore, known: Standing | None = None) -> Standing:
    """`known` is an earlier answer, which is given again if history has not changed and no subject has gone stale since."""
    with history.open_existing() as opened:
        stamp, now = opened.macros.history_stamp(), utc_now()
        fresh = [row for row in known.subjects if row["stale_at"] and not row["is_stale"]] if known else []
        if known and known.stamp == stamp and all(row["stale_at"] > now for row in fresh):
            return known
        keys, rows = measured_rules(opened), opened.macros.standing()
        environments = opened.macros.history_environments()
    levels: dict[str, list[Row]] = {}
    for row in rows:
        levels.setdefault(row["level"], []).append(row)
    earlier = {row["subject_key"]: row["status"] for row in levels.get("earlier", ())}
    broken: dict[str, set[str]] = {}
    for row in levels.get("subject_dimension", ()):
        broken.setdefault(row["subject_key"], set()).add(row["dimension"])
    for row in levels.get("subject", ()):
        key = row["subject_key"]
        row.update(previous_status=earlier.get(key), broken_dimensions=broken.get(key, set()), rule_keys=keys.get(key))
    return Standing(
        next(iter(levels.get("overall", ())), None),
        sorted(levels.get("dimension", ()), key=lambda row: row["dimension"]),
        sorted(levels.get("subject", ()), key=worst_first),
        sorted(levels.get("change", ()), key=worst_first),
        environments,
        stamp,
        dict(known.pasts) if known else {},
    )


def last_days(count: int = DAYS) -> list[date]:
    return [utc_now().date() - timedelta(days=ago) for ago in range(count - 1, -1, -1)]


def with_past(history: HistoryStore, known: Standing, rows: Sequence[Row]) -> list[Row]:
    """These subjects, each with the tally of each of its last `days` and, if it is broken, its true `since`.

    That takes more than a subject's last runs, so it is read for these alone, and again only after their next run.
    """
    days, oldest_run = last_days(), known.stamp and known.stamp[2]
    states = {
        row["subject_key"]: (row["last_run_at"], row["trust"], row["since"], days[0], oldest_run)
        for row in known.subjects
    }
    keys = [row["subject_key"] for row in rows if row["subject_key"] in states]
    if unread := [key for key in keys if known.pasts.get(key, (None,))[0] != states[key]]:
        with history.open_existing() as opened:
            broken = [key for key in unread if states[key][1] == "broken"]
            since = opened.macros.broken_since(broken) if broken else {}
            tallies = opened.macros.daily_tallies(days[0].isoformat(), unread)
        read: dict[str, Row] = {key: {"days": {}} | ({"since": since[key]} if key in since else {}) for key in unread}
        for tally in tallies:
            read[tally["subject_key"]]["days"][tally["day"]] = tally
        known.pasts.update({key: (states[key], past) for key, past in read.items()})
    return [{"since": None, "days": {}} | row | known.pasts.get(row["subject_key"], (None, {}))[1] for row in rows]


def daily_scores(history: HistoryStore, known: Standing) -> list[Row]:
    """The tally of each of the last 30 days that had a run, without the retired subjects."""
    first = last_days(30)[0]
    if first not in known.answers:
        retired = [row["subject_key"] for row in known.subjects if row["trust"] == "retired"]
        with history.open_existing() as opened:
            known.answers[first] = opened.macros.daily_tallies(first.isoformat(), None, retired)
    return known.answers[first]


def open_findings(history: HistoryStore, known: Standing) -> list[Row]:
    """From `quality_open_findings`."""
    if "findings" not in known.answers:
        keys = [
            row["subject_key"]
            for row in known.subjects
            if row["status"] in ("error", "fail", "warn") or row["held_back_at"]
        ]
        if not keys:
            return []
        with history.open_existing() as opened:
            known.answers["findings"] = opened.view("quality_open_findings", subject_key=keys)
    return known.answers["findings"]


def measured_rules(opened: Opened, subject: str | None = None) -> dict[str, set[str]]:
    """By subject, the fingerprint that each rule had when it was last run. dbt's own runs store none."""
    latest: dict[str, dict[str, str]] = {}
    unknown = set()
    for row in opened.macros.measured_rules(subject):
        if row["rule_keys"] is not None:
            keys = {key.partition(":")[0]: key for key in row["rule_keys"].split()}
            latest.setdefault(row["subject_key"], {}).update(keys)
        elif row["has_all_rules"]:
            unknown.add(row["subject_key"])
    return {key: set(keys.values()) for key, keys in latest.items() if key not in unknown}


def held_to_files(row: Row, declared: Sequence[str] | None) -> Row:
    """A subject's status, given the fingerprints of the rules in its files, or None if those cannot be read. History
    cannot vouch for a rule that it never saw as it is now."""
    if row["trust"] == "retired":
        return row
    missing = max(len(declared or ()) - row["rules"], 0)
    unseen = 0 if row["rule_keys"] is None else len(set(declared or ()) - row["rule_keys"])
    reasons = {"unmeasured": missing, "edited": max(unseen - missing, 0), "is_unreadable": declared is None}
    doubt = {
        "status": "incomplete",
        "trust": "partial",
        "gate": None,
        "is_trusted": False,
        "since": None,
        "score": None,
    }
    holds = row["status"] in ("pass", "warn") and row["trust"] != "broken" and not row["held_back_at"]
    return row | reasons | (doubt if any(reasons.values()) and holds else {})


def worst_first(row: Row) -> tuple[int, str, str]:
    return STATUSES.index(row["status"]), row.get("subject_key") or "", row.get("rule_id") or ""
