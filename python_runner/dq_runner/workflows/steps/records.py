"""A run's report from its start to its place in history."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from dq_runner.errors import DqError
from dq_runner.formats.source import Notification
from dq_runner.history.location import environment_of, find_history, variable
from dq_runner.history.runs import Past, keep, recall, record_alert
from dq_runner.history.store import HistoryStore
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.settings.caller import Caller
from dq_runner.workflows.steps.earlier_settings import with_settings
from dq_runner.workflows.steps.explanations import add_owners, explain
from dq_runner.workflows.steps.frame_rows import FrameRows
from dq_runner.workflows.steps.origins import inventory
from dq_runner.workflows.steps.work import Work

if TYPE_CHECKING:
    from dq_runner.loads.frames import Parts


@dataclass(frozen=True, slots=True)
class Run:
    """A report, with what is needed to tell people of it."""

    report: Report
    history: HistoryStore | DqError
    """Where the run's history is, or why that is not known."""
    notifications: tuple[Notification, ...] = ()
    failures: tuple[str, ...] = ()
    """What could not be stored or published. The report's notices say so too."""
    problems: tuple[str, ...] = ()
    """What went wrong beside the rules, such as a hook of dbt's. The run is told of, and then ends without a verdict."""
    parts: "Parts | None" = None
    """What a split made of a frame."""
    is_stored: bool = False
    """Whether it was to be kept in history."""


def begin(work: Work) -> tuple[Report, Past]:
    """A report without subjects, and the baselines, watermarks and acknowledgements that the macros judge by."""
    options, report = work.options, _empty_report(work)
    if options.history.persist and len(report.run_id) > 64:
        raise DqError("--run-id is longer than the 64 characters that history takes. Shorten it.")
    needs_all = options.less.incremental or work.projects
    cast = [subject.key for subject in work.subjects if subject.data or subject.pipeline]
    past, notices = recall(work.history, options.history, report, None if needs_all else work.subjects, cast)
    files = ", ".join(Path(file).name for file in options.data)
    past["instead"] = {"table": options.table, "files": files, "where": options.where, "series": report.series}
    past["dbt_stores"] = work.has_project_history and "error" in past
    notices = () if past["dbt_stores"] else notices
    if options.less.incremental and not options.history.persist:
        notices += ("This run is not stored, so it moves no watermark. Add --persist.",)
    return report.with_notices(notices), past


def _empty_report(work: Work) -> Report:
    options, history = work.options, work.history
    projects = [one.project for one in work.projects]
    return Report(
        run_id=options.run_id or str(uuid.uuid4()),
        subjects=(),
        lifecycle=options.lifecycle or "AD_HOC",
        load_id=options.load_id or variable("DV_WORKFLOW_EXECUTION_ID", options.read.variables, work.sources),
        started_at=_now(),
        labels=dict(options.labels),
        notices=(*options.caller.notices, *(notice for source in work.sources for notice in source.notices)),
        filters=dict(options.read.filters),
        environment=history.environment if isinstance(history, HistoryStore) else environment_of(options, projects),
        as_of=options.as_of.replace(tzinfo=options.as_of.tzinfo or UTC).isoformat() if options.as_of else None,
        started_by=options.started_by,
        series=options.series,
        stale_after=None if options.stale_after is None else int(options.stale_after.total_seconds()),
        inventory=inventory(work.sources, options.read),
    )


def finish(report: Report, work: Work, past: Past) -> Run:
    """Adds owners and explanations to the report, and stores and publishes it if that was asked for."""
    options, manifests = work.options, [one.manifest for one in work.projects]
    written = [subject for source in work.sources for subject in source.subjects]
    report = with_settings(add_owners(report, manifests), written, options)
    if options.explain:
        report = explain(report, manifests, work.history)
    report, history, failures = (
        replace(report, finished_at=report.finished_at or _now()),
        work.history,
        tuple[str, ...](),
    )
    readable = {subject.key for subject in report.subjects if not subject.error}
    read_from = {
        subject.key: connection
        for subject, connection in work.located
        if subject.key in readable and connection and not connection.is_data_file
    }
    if read_from and not work.projects:  # unless it is named, it is with the first subject that could be read
        found = find_history(options, work.sources, (), [*read_from.values(), *(one for _, one in work.located)])
        history = history if found == history or _has_runs(history) else found
    if not (options.dry_run or past["dbt_stores"]):
        notices, projects = list[str](), [one.project for one in work.projects]
        failures = keep(history, options.history, report, read_from, projects, notices.append)
        report = report.with_notices([*notices, *failures, *_record_project_alert(report, work)])
    report = replace(report, rows_of=FrameRows(work, past)) if options.caller.frames else report
    notifications = tuple(one for one in work.notifications if not one.is_for_loads)
    is_stored = options.history.persist and not past["dbt_stores"]
    return Run(_in_callers_words(report, options.caller), history, notifications, failures, is_stored=is_stored)


def _has_runs(history: HistoryStore | DqError) -> bool:
    """A history that is there must hear that its first subject can no longer be read."""
    if isinstance(history, HistoryStore):
        with suppress(DqError), history.open_existing():
            return True
    return False


def _record_project_alert(report: Report, work: Work) -> tuple[str, ...]:
    """Writes the row of quality_alert that a project's var dq_ops_table asks for. Gives what failed."""
    if not (work.has_project_history and (project := work.projects[0].settings).is_on("dq_ops_table")):
        return ()
    gates = any(result.severity == "BLOCKING" for result in report.results)
    verdict = Verdict(report, "FAIL_ON_BLOCKING" if gates else "ALERT_ONLY")
    is_due = verdict.sinks({"ops_table"}, project.is_on("dq_alert_on_gate_failure"))
    return record_alert(work.history, work.options.history, verdict) if is_due else ()


def _in_callers_words(report: Report, caller: Caller) -> Report:
    """Notices and errors name a setting as the caller wrote it."""
    words = caller.in_own_words
    subjects = [
        replace(
            subject,
            error=subject.error and words(subject.error),
            results=tuple(
                replace(one, message=words(one.message)) if one.status == "error" else one for one in subject.results
            ),
        )
        for subject in report.subjects
    ]
    return replace(report, subjects=tuple(subjects), notices=tuple(map(words, report.notices)))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
