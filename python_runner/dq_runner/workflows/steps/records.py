"""A run's report from its start to its place in history."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.source import RuleSource
from dq_runner.history.location import Places, variable
from dq_runner.history.runs import keep, recall
from dq_runner.history.store import HistoryStore
from dq_runner.model.report import Report, SubjectReport
from dq_runner.model.rules import Rule
from dq_runner.settings.options import ReadLess, ReportOptions
from dq_runner.workflows.steps.origins import inventory, origins
from dq_runner.workflows.steps.subjects import Work


def start_report(options: ReportOptions, sources: Sequence[RuleSource], environment: str) -> Report:
    return Report(
        run_id=options.run_id or str(uuid.uuid4()),
        subjects=(),
        lifecycle=options.lifecycle,
        load_id=options.load_id or variable("DV_WORKFLOW_EXECUTION_ID", options.read.variables, sources),
        started_at=_now(),
        labels=dict(options.labels),
        notices=tuple(notice for source in sources for notice in source.notices),
        filters=dict(options.read.filters),
        environment=environment,
        as_of=options.as_of.replace(tzinfo=options.as_of.tzinfo or UTC).isoformat() if options.as_of else None,
        started_by=options.started_by,
        series=options.series,
        stale_after=None if options.stale_after is None else int(options.stale_after.total_seconds()),
        inventory=inventory(sources, options.read),
    )


def recall_past(report: Report, work: Work, places: Places, less: ReadLess) -> tuple[Report, dict[str, Any]]:
    """The baselines, watermarks and acknowledgements that the macros judge by."""
    if places.options.persist and len(report.run_id) > 64:
        raise DqError("--run-id is longer than the 64 characters that history takes. Shorten it.")
    history = places.find([connection for _, connection in work.located])
    needs_all = less.incremental or work.project_folders
    cast = [subject.key for subject in work.subjects if subject.data or subject.pipeline]
    past, notices = recall(history, places.options, report, None if needs_all else work.subjects, cast)
    given = work.options
    files = ", ".join(Path(file).name for file in given.data)
    past["instead"] = {"table": given.table, "files": files, "where": given.where, "series": report.series}
    # A project's history may be in a warehouse for which only the project's own dbt has the adapter.
    past["dbt_stores"] = places.options.is_the_projects and "error" in past
    notices = () if past["dbt_stores"] else notices
    if less.incremental and not places.options.persist:
        notices += ("This run is not stored, so it moves no watermark. Add --persist.",)
    return report.with_notices(notices), past


def add_measured(report: Report, work: Work, measured: Sequence[SubjectReport], notices: Sequence[str]) -> Report:
    """Each subject is marked with the rules that it was measured by, so that history can tell when they change."""
    origin_of = origins(work.sources, work.options.read)
    marked = [
        replace(
            found,
            has_all_rules=bool(found.results) and not report.filters,
            rule_keys=" ".join(map(Rule.fingerprint, subject.rules)),
            origin=origin_of.get(subject.key),
        )
        for subject, found in zip(work.subjects, measured, strict=True)
    ]
    return replace(report.with_notices(dict.fromkeys(notices)), subjects=(*report.subjects, *marked))


def record(
    report: Report, work: Work, places: Places, *, is_stored: bool
) -> tuple[Report, HistoryStore | DqError, tuple[str, ...]]:
    """Ends the report, and stores and publishes it if that was asked for. Gives it, its history, and what failed."""
    report = replace(report, finished_at=_now())
    readable = {subject.key for subject in report.subjects if not subject.error}
    read_from = {
        subject.key: connection
        for subject, connection in work.located
        if subject.key in readable and connection and not connection.is_data_file
    }
    history = places.find([*read_from.values(), *(connection for _, connection in work.located)])
    notices: list[str] = []
    failures = keep(history, places.options, report, read_from, places.projects, notices.append) if is_stored else ()
    return report.with_notices([*notices, *failures]), history, failures


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
