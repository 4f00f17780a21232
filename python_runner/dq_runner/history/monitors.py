"""A monitor in history: its incidents, the metrics that moved in them, and how to run it again."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import dropwhile
from typing import Any

from dq_runner.history.store import HistoryStore, Opened
from dq_runner.macros.calls import Row

_VOLUME = {"key": "|volume|", "metric": "volume", "field": None, "segment": None}
_MOST_RESULTS, _MOST_METRICS = 2000, 4
_SHOWN = {"hour": 168, "day": 56, "week": 26, "month": 36, "run": 50}
"""How many buckets of each size a metric is given for."""
_SIZES = ((3600, "hour"), (86400, "day"), (7 * 86400, "week"), (31 * 86400, "month"))


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    """As a result's `metric`, such as null_share."""
    field: str | None
    size: str
    """Of a bucket: hour, day, week, month or run."""
    points: list[Row]
    """Oldest first, shaped like rows of `quality_trends`. The limits are the usual band, and an incident's buckets warn."""
    behind: timedelta
    """How long before the result's newest bucket it was last unusual. A run also judges the buckets since the run before."""


@dataclass(frozen=True, slots=True)
class Incident:
    """A monitor's finding on one field, over the runs in a row that had it."""

    first_seen: datetime
    last: Row
    """The last of its results."""
    ended_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class OwnMonitor:
    """One that `dq-run monitor` made from its options. In a dbt project it has no `table` and no `database`."""

    key: str
    is_beside_history: bool
    """Whether its table is in the history's own database, wherever that is now."""
    parameters: Mapping[str, Any]
    table: str | None = None
    database: str | None = None
    """The address of its connection."""

    @classmethod
    def of(cls, detail: Row) -> "OwnMonitor | None":
        """From a row of `quality_subject_detail`."""
        if not detail["monitor_json"]:
            return None
        is_beside_history = (detail["table_key"] or "").startswith("here/")
        return cls(detail["subject_key"], is_beside_history, **json.loads(detail["monitor_json"]))


def own_monitors(history: HistoryStore, key: str | None = None) -> list[OwnMonitor]:
    """The last that each subject, or this one, had on its whole table."""
    with history.open_existing() as opened:
        return list(filter(None, map(OwnMonitor.of, opened.macros.last_own_monitors(key))))


def incidents(opened: Opened, key: str) -> list[Incident]:
    """The open ones and then those that have ended, each the newest first."""
    wanted = {"environment": opened.place["environment"], "subject_key": key, "rule_type": "MONITOR"}
    runs: dict[tuple[object, ...], list[Row]] = {}
    for row in reversed(opened.select("quality_result", wanted, "measured_at desc", _MOST_RESULTS)):
        if row["status"] in ("pass", "warn", "fail") and not row["is_held_back"]:
            monitor = (row["rule_id"], row["series"] or "", row["place_key"])
            runs.setdefault((monitor, row["quality_run_id"]), []).append(row)
    ended: list[Incident] = []
    lasting: dict[object, dict[str | None, Incident]] = {}
    for (series, _), results in runs.items():
        before, now = lasting.get(series, {}), {row["field_name"]: row for row in results if row["status"] != "pass"}
        ended += [
            Incident(one.first_seen, one.last, results[0]["measured_at"])
            for field, one in before.items()
            if field not in now
        ]
        lasting[series] = {
            field: Incident(before[field].first_seen if field in before else row["measured_at"], row)
            for field, row in now.items()
        }
    still_open = [one for own in lasting.values() for one in own.values()]
    return sorted([*still_open, *ended], key=lambda one: (not one.ended_at, one.first_seen), reverse=True)


def metrics_of(opened: Opened, result: Row) -> list[Metric]:
    """What moved in a monitor's row of `quality_result`, the newest incident first; or else the rows in each bucket."""
    own = {name: result[name] for name in ("quality_run_id", "subject_key", "rule_id")}
    measured = opened.select("quality_bucket", own | {"field_name": ""}, "bucket desc") if result["metric_key"] else []
    if not measured:
        return []
    leads = [incident["signals"][0] for row in measured for incident in _incidents_in(row)]
    moved = {
        lead["key"]: lead
        for lead in reversed(leads)
        if lead["field"] == result["field_name"] and not opened.host.macros.is_of_table(lead)
    }
    signals = list(reversed(moved.values()))[:_MOST_METRICS] or [_VOLUME]
    return [_metric(opened, result, signal, measured[0]) for signal in signals]


def _incidents_in(bucket: Row) -> list[Row]:
    judgement = json.loads(bucket["metrics_json"]).get("judgement") or {}
    return list(judgement.get("incidents", ()))


def _metric(opened: Opened, result: Row, signal: Row, newest: Row) -> Metric:
    """It goes on for some buckets after the result's `newest`, to show how an incident ended."""
    size = _size_of(newest)
    rows = opened.macros.buckets_of_result(result, signal["field"], newest["bucket"] + _SHOWN[size] // 4)
    buckets: dict[int, Row] = {}
    for row in rows:
        buckets.setdefault(row["bucket"], {})[row["field_name"]] = json.loads(row["metrics_json"])
    starts = {row["bucket"]: row["bucket_start"] or row["measured_at"] for row in rows}
    flagged = _flagged(rows, signal)
    since_first_rows = list(dropwhile(lambda item: not item[1][""]["rows"], buckets.items()))
    points = opened.host.macros.metric_with_band(since_first_rows, signal, flagged, size, _SHOWN[size])
    for point in points:
        point.update(as_of=starts[point["bucket"]], status="warn" if point["bucket"] in flagged else "pass")
    last = max((number for number in flagged if number <= newest["bucket"]), default=newest["bucket"])
    behind = starts[newest["bucket"]] - starts[last] if result["status"] != "pass" else timedelta()
    name = "volume" if signal["metric"] == "freshness" else signal["metric"]
    return Metric(name, signal["field"], size, points, behind)


def _flagged(rows: Sequence[Row], signal: Row) -> set[int]:
    """The buckets in which that metric was part of an incident. A silence is one of the volume."""
    of_volume = {"|volume|", "|freshness|"}
    keys = of_volume if signal["key"] in of_volume else {signal["key"]}
    spans = {
        (own["since"], incident["number"])
        for row in rows
        if row["verdict"] == "flagged"
        for incident in _incidents_in(row)
        for own in incident["signals"]
        if own["key"] in keys
    }
    return {row["bucket"] for row in rows if any(since <= row["bucket"] <= until for since, until in spans)}


def _size_of(bucket: Row) -> str:
    """Buckets are numbered from 1970, so a bucket's start tells how long each is."""
    if not bucket["bucket_start"]:
        return "run"
    seconds = (bucket["bucket_start"] - datetime(1970, 1, 1)).total_seconds() / (bucket["bucket"] or 1)
    return str(min(_SIZES, key=lambda size: abs(size[0] - seconds))[1])
