"""Tells each route of a run, and keeps in history what it has been told."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.source import Notification
from dq_runner.history.store import HistoryStore
from dq_runner.macros.host import without_database
from dq_runner.model.report import Report
from dq_runner.outputs.alerts.delivery import deliver, services
from dq_runner.outputs.alerts.messages import Entry, Message, compose, recoveries
from dq_runner.outputs.alerts.routes import Route, from_notification
from dq_runner.outputs.disclosure import Audience, disclosed, disclosed_problems

_OF_ANY_TABLE = (None, "other file", "unread table")
"""The table keys of notifications that a pass on any of their subject's tables may answer."""


@dataclass(slots=True)
class Delivery:
    """How a run's alerts fared. A finding is known by its subject, rule and field."""

    failures: list[str] = field(default_factory=list)
    meant: set[tuple[str, str, str | None]] = field(default_factory=set)
    heard: set[tuple[str, str, str | None]] = field(default_factory=set)

    def note(self, entries: Iterable[Entry], failures: Sequence[str], *, was_heard: bool) -> None:
        findings = {(key, one.rule_id, one.field) for key, one in entries if one.is_finding and not one.acknowledged}
        self.failures += failures
        self.meant |= findings
        self.heard |= findings if was_heard else set()

    @property
    def has_lost_findings(self) -> bool:
        """Whether someone was to be told of a finding, and no one was."""
        return bool(self.meant - self.heard)


class Notifier:
    """Its methods give a sentence for each thing that could not be done, and raise nothing."""

    def __init__(self, routes: Sequence[Route], mail_server: str | None = None, values: bool | None = None) -> None:
        for route in routes:
            services(route)
        self._routes, self._mail_server, self._values = routes, mail_server, values

    def include(self, notifications: Sequence[Notification]) -> None:
        """Has a rule file's own routes hear of a failure too."""
        usable = [own for own in notifications if own.addresses or (own.emails and self._mail_server)]
        for route in (from_notification(own, self._mail_server or "") for own in usable):
            with suppress(DqError):
                services(route)
                self._routes = [*self._routes, route]

    def tell_of_failure(self, error: DqError) -> list[str]:
        problems = disclosed_problems(error, Audience.RECORD, self._values)
        message = Message("dq: the run failed", tuple((problem, None) for problem in problems), "failure")
        listening = [route for route in self._routes if {"failure", "completion"} & set(route.when)]
        return [failure for route in listening for failure in deliver(route, message)[0]]

    def tell(
        self,
        report: Report,
        history: HistoryStore | DqError,
        notifications: Sequence[Notification] = (),
        *,
        is_stored: bool = False,
    ) -> Delivery:
        """If history cannot be read, nothing is held back: a repeat is better than silence.

        When the run `is_stored`, a route that says nothing of `hold_unchanged` hears of a monitor's finding once.
        """
        routes = [
            *self._routes,
            *(from_notification(own, self._mail_server or "") for own in notifications if own.emails or own.addresses),
        ]
        report = disclosed(report, Audience.RECORD, self._values) if routes else report
        if not (is_stored and any(result.type == "MONITOR" for result in report.results)):
            routes = [replace(route, hold_unchanged=bool(route.hold_unchanged)) for route in routes]
        remembering = [route.key for route in routes if route.hold_unchanged is not False or route.announce_recovery]
        told = _told(history, remembering, report) if remembering and isinstance(history, HistoryStore) else []
        delivery, rows = Delivery(), list[dict[str, Any]]()
        for unsent in notifications:
            if unsent.problem:
                delivery.note(report.entries() if unsent.on_findings else (), [unsent.problem], was_heard=False)
        for route in routes:
            own: dict[tuple[str, str, str | None], list[dict[str, Any]]] = {}
            for row in (row for row in told if row["route"] == route.key):
                own.setdefault((row["subject_key"], row["rule_id"], row["field_name"]), []).append(row)
            if not route.announce_recovery:  # noted all the same, so that a finding which comes back is news
                rows += _notes(route, recoveries(route, report, own))
            if not (message := compose(route, report, own)):
                continue
            try:
                if route.to[0].startswith("?to="):
                    raise DqError(
                        f"The mail for {route.name} was not sent. Pass --mail-server mailto://HOST?from=ADDRESS."
                    )
                failed, named = deliver(route, message)
                was_heard = len(failed) < len(route.to)
            except DqError as error:
                failed, named, was_heard = list(error.problems), [], False
            delivery.note([entry for _, entry in message.lines if entry], failed, was_heard=was_heard)
            rows += _notes(route, [entry for entry in named if route.announce_recovery or route.holds(entry[1])])
        delivery.failures += _remember(history, report, rows) if rows else []
        return delivery


def _notes(route: Route, entries: Sequence[Entry]) -> list[dict[str, Any]]:
    series_name = without_database().series_name
    return [
        {"route": route.key, "subject_key": key, "field_name": result.field, "series": series_name(result.coverage)}
        | {
            name: getattr(result, name)
            for name in ("rule_id", "status", "severity", "excess", "coverage", "finding_keys")
        }
        for key, result in entries
    ]


def _told(history: HistoryStore, routes: list[str], report: Report) -> list[dict[str, Any]]:
    """What the routes last heard of the report's tables, each with `is_of_these_rows` if that was under the same filter."""
    with suppress(DqError), history.open_existing() as opened:
        now = opened.host.macros.result_evidence(opened.place, report.document())
        rows = opened.select("last_notifications", {"environment": history.environment, "route": routes}, "notified_at")
        return [
            row
            | {"is_of_these_rows": row["table_key"] is None or row["rows_key"] == _evidence_of(row, own)["rows_key"]}
            for row in rows
            if (own := now.get(row["subject_key"])) and row["table_key"] in (own["table_key"], *_OF_ANY_TABLE)
            if _can_answer(own["build"], row)
        ]
    return []


def _can_answer(build: str | None, row: dict[str, Any]) -> bool:
    """A test of the version that stayed published says nothing of a finding that holds a newer one back."""
    return bool(not row["is_held_back"] or row["published_at"] or build in ("built", "held back"))


def _evidence_of(row: dict[str, Any], of_subject: dict[str, Any]) -> dict[str, Any]:
    """The table and the rows that this run judged by the rule of a notification."""
    rows_key = of_subject["rows_keys"].get(row["rule_id"], of_subject["rows_key"])
    return {
        "table_key": of_subject["table_key"],
        "rows_key": rows_key,
        "is_held_back": of_subject["build"] == "held back",
    }


def _remember(history: HistoryStore | DqError, report: Report, rows: list[dict[str, Any]]) -> list[str]:
    try:
        if isinstance(history, DqError):
            raise history
        with history.open(writable=True) as opened:
            stamp = {
                "quality_run_id": report.run_id,
                "environment": history.environment,
                "notified_at": opened.host.macros.utc_now(),
            }
            version = opened.macros.inspect_history()["version"]
            evidence = opened.host.macros.result_evidence({**opened.place, "version": version}, report.document())
            opened.macros.append_history(
                "quality_notification",
                [
                    row | stamp | _evidence_of(row, evidence[row["subject_key"]]) | {"notification_seq": n}
                    for n, row in enumerate(rows)
                ],
            )
    except DqError as error:
        return [
            f"The alerts were sent but not noted in history, so they will be sent again: {' '.join(str(error).split())}"
        ]
    return []
