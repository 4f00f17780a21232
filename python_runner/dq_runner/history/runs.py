"""History's part in a run: what it knows beforehand, and storing the run afterwards. Neither ends the run if it fails."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NotRequired, TypedDict

from dq_runner.connections import Connection
from dq_runner.dbt.project import Project, target_of
from dq_runner.errors import DqError
from dq_runner.history.store import HistoryStore, Opened
from dq_runner.macros.host import open_host
from dq_runner.model.report import Location, Report, Result, score, worst
from dq_runner.model.rules import Subject
from dq_runner.model.verdict import Verdict
from dq_runner.outputs.disclosure import Audience, gets_values
from dq_runner.settings.options import HistoryOptions


class Past(TypedDict):
    """What the macros judge by beside the rows themselves. `macros/node/past.sql` reads the same under dbt."""

    subjects: dict[str, dict[str, Any]]
    """By key, each subject's baselines, watermarks and acknowledgements."""
    now: float
    """The time that the data stands for, in seconds since 1970."""
    as_of: str | None
    is_kept: bool
    """Whether this run will be stored."""
    home: NotRequired[Location]
    """Where history itself is, from which it tells where the subjects' tables are."""
    error: NotRequired[str]
    """Why history could not be read."""
    instead: NotRequired[dict[str, str | None]]
    """The table, files, filter and series that were given in place of the subjects' own rows."""
    dbt_stores: NotRequired[bool]
    """Whether a project's history is in a warehouse for which only its own dbt has the adapter, and so is left to that."""


def _cause(error: DqError) -> str:
    return " ".join(str(error).split()).rstrip(".")


def recall(
    history: HistoryStore | DqError,
    options: HistoryOptions,
    report: Report,
    subjects: Sequence[Subject] | None,
    cast_subjects: Sequence[str] = (),
) -> tuple[Past, tuple[str, ...]]:
    """The past that the macros judge by, and any notices. With `subjects` None, all that is known of any.

    `cast_subjects` are the keys of those whose values are cast to their types, as a file's are.

    If it cannot be read, no finding counts as acknowledged and the rules that need it are in error.
    """
    as_of = report.as_of or report.started_at or ""
    past: Past = {
        "subjects": {},
        "now": datetime.fromisoformat(as_of).timestamp(),
        "as_of": report.as_of,
        "is_kept": options.persist,
    }
    if not options.is_named and (isinstance(history, DqError) or subjects == []):
        return past, ()
    try:
        if isinstance(history, DqError):
            raise history
        if not history.is_unwritten_file:
            with history.open() as opened:
                types = {subject.key: list({rule.type for rule in subject.rules}) for subject in subjects or ()}
                learners = None if subjects is None else opened.host.macros.learners(types)
                past["subjects"] = opened.macros.read_past(as_of, learners)
                past["home"] = opened.macros.history_home()
                _recall_cast_findings(opened, [] if report.filters else cast_subjects, past["subjects"])
    except DqError as error:
        past["error"] = f"{_cause(error)}."
        return past, (
            f"History cannot be read, so no finding counts as acknowledged: {past['error']}",
        ) * options.is_named
    return past, ()


def _recall_cast_findings(opened: Opened, keys: Sequence[str], known: dict[str, Any]) -> None:
    if keys and (version := opened.macros.inspect_history()["version"]):
        for row in opened.host.macros.open_cast_findings({**opened.place, "version": version}, keys):
            known.setdefault(row["subject_key"], {}).setdefault("cast_findings", []).append(row)


def with_current_acks(report: Report, history: HistoryStore | DqError | None) -> Report:
    """A saved report, less the acknowledgements that have expired since or, given a history, are no longer in it."""
    if not any(result.acknowledged for result in report.results):
        return report
    standing: set[tuple[str, str, str | None]] = set()
    if isinstance(history, HistoryStore):
        with suppress(DqError), history.open_existing() as opened:
            rows = opened.select("quality_acknowledgements", {"environment": report.environment})
            standing = {
                (row["subject_key"], row["rule_id"], f"{row['acknowledged_at'].isoformat()}+00:00") for row in rows
            }

    def holds(key: str, result: Result) -> bool:
        ack = result.acknowledged or {}
        with suppress(TypeError, ValueError):  # an expiry that cannot be read has passed
            is_live = not (end := ack.get("expires_at")) or datetime.fromisoformat(end) > datetime.now(UTC)
            return is_live and (history is None or (key, result.rule_id, ack.get("at")) in standing)
        return False

    ended = [entry for entry in report.entries() if entry[1].acknowledged and not holds(*entry)]
    subjects = [
        replace(s, results=tuple(replace(r, acknowledged=None) if (s.key, r) in ended else r for r in s.results))
        for s in report.subjects
    ]
    notices = [f"The acknowledgement of {key} [{result.rule_id}] is no longer in force." for key, result in ended]
    return replace(report, subjects=tuple(subjects), notices=(*report.notices, *notices))


def _document(report: Report, options: HistoryOptions) -> dict[str, Any]:
    document = report.document()
    for subject, written in zip(report.subjects, document["subjects"], strict=True):
        written["settings"] = subject.settings.document()
        for result, row in zip(subject.results, written["results"], strict=True):
            row["buckets"] = result.buckets
    return document | {"keeps_values": gets_values(Audience.RECORD, options.keep_values)}


def keep(
    history: HistoryStore | DqError,
    options: HistoryOptions,
    report: Report,
    read_from: Mapping[str, Connection | None],
    projects: Sequence[Project],
    notify: Callable[[str], None] = lambda notice: None,
) -> tuple[str, ...]:
    """Stores and publishes the run as `options` ask, and gives what failed. `read_from` is each subject's database."""
    failures, latest = [], None
    try:
        if options.persist and isinstance(history, DqError):
            raise history
        if options.persist and isinstance(history, HistoryStore):
            with history.open(writable=True) as opened:
                document = _document(report, options)
                if not opened.macros.write_run(document):
                    notify(opened.macros.repeated_run_notice(document))
                latest = opened.macros.latest_statuses(document) if options.publish else None
    except DqError as error:
        failures.append(f"The run was not stored in history: {_cause(error)}.")
    try:
        if options.publish:
            _publish(report, latest, read_from, target_of(projects[0]) if projects else None)
    except DqError as error:
        failures.append(f"The statuses were not published: {_cause(error)}.")
    return tuple(failures)


def _publish(
    report: Report,
    latest: list[dict[str, Any]] | None,
    read_from: Mapping[str, Connection | None],
    default: Connection | None,
) -> None:
    """Without history, only a run that had all of a table's rules and rows can speak for the table."""
    own: list[dict[str, Any]] = [
        {
            "subject_key": s.key,
            "table": s.table,
            "status": worst(s.results),
            "score": score(s.results),
            "skipped": sum(result.status == "skip" for result in s.results),
            "measured_at": report.started_at,
        }
        for s in report.subjects
        if (s.has_all_rules or "dq:all" in (s.rule_keys or ""))
        and s.build != "held back"
        and all(result.coverage == "whole" for result in s.results)
    ]
    batches: dict[Connection, list[dict[str, Any]]] = {}
    for status in own if latest is None else latest:
        if connection := read_from.get(status["subject_key"], default):
            batches.setdefault(connection, []).append(status)
    for connection, statuses in batches.items():
        with open_host(connection, writable=True) as host:
            host.macros.publish_statuses(statuses)


def record_alert(history: HistoryStore | DqError, options: HistoryOptions, verdict: Verdict) -> tuple[str, ...]:
    """The sink ops_table: a row in quality_alert, after the run itself if that is not there yet. Gives what failed."""
    summary = ". ".join([verdict.summary, *filter(None, (one.build_summary for one in verdict.report.subjects))])
    alert = {"mode": verdict.disposition, "failed": not verdict.is_open, "summary": summary}
    try:
        if isinstance(history, DqError):
            raise history
        with history.open(writable=True) as opened:
            opened.macros.write_run(_document(verdict.report, options), alert)
    except DqError as error:
        return (f"The alert was not stored in history: {_cause(error)}.",)
    return ()
