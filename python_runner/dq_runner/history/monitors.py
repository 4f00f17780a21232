"""A monitor in history: its incidents, and the metrics that moved in them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import dropwhile

from dq_runner.history.store import Opened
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
    is_open: bool = False
    ended_at: datetime | None = None
    """The time of the first run that no longer had it. One also ends without that, as when its table is retired."""


def incidents(opened: Opened, key: str, standing: Sequence[Row]) -> list[Incident]:
    """The open ones and then the others, each the newest first. Those are open whose last result is among the `standing`."""
    wanted = {"environment": opened.place["environment"], "subject_key": key, "rule_type": "MONITOR"}
    rows = opened.select("quality_result", wanted, "measured_at desc", _MOST_RESULTS)[::-1]
    first_place = next(filter(None, (row["place_key"] for row in rows)), None)  # which results without one count for
    runs: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        if row["status"] in ("pass", "warn", "fail") and not row["is_held_back"]:
            monitor = (row["rule_id"], row["series"] or "", row["place_key"] or first_place)
            runs.setdefault((monitor, row["quality_run_id"]), []).append(row)
    found: list[Incident] = []
    lasting: dict[object, dict[str | None, Incident]] = {}
    for (series, _), results in runs.items():
        before, now = lasting.get(series, {}), {row["field_name"]: row for row in results if row["status"] != "pass"}
        found += [replace(one, ended_at=results[0]["measured_at"]) for field, one in before.items() if field not in now]
        lasting[series] = {
            field: Incident(before[field].first_seen if field in before else row["measured_at"], row)
            for field, row in now.items()
        }
    found += [one for own in lasting.values() for one in own.values()]
    stands = set(map(_identity, standing))
    found = [replace(one, is_open=True, ended_at=None) if _identity(one.last) in stands else one for one in found]
    return sorted(found, key=lambda one: (one.is_open, one.first_seen), reverse=True)


def _identity(result: Row) -> tuple[str, str, str | None]:
    return result["quality_run_id"], result["rule_id"], result["field_name"]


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
