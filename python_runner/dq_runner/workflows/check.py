"""The steps of a run, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from dq_runner.data.scratch_tables import staged
from dq_runner.errors import DqError
from dq_runner.formats.source import Notification
from dq_runner.history.location import Places, environment_of
from dq_runner.history.runs import keep, with_current_acks
from dq_runner.history.store import HistoryStore
from dq_runner.limits import time_limits
from dq_runner.model.report import Report
from dq_runner.settings.options import MeasureOptions, Progress, SplitOptions
from dq_runner.workflows import split
from dq_runner.workflows.steps import explanations, project_history, projects, records
from dq_runner.workflows.steps.measurement import measure_subjects, refuse_unknown_columns
from dq_runner.workflows.steps.subjects import find_history, find_work, refuse_nothing_selected


@dataclass(frozen=True, slots=True)
class Run:
    """A report, with what the steps after it need."""

    report: Report
    history: HistoryStore | DqError
    """Where the run's history is, or why that is not known."""
    notifications: tuple[Notification, ...] = ()
    failures: tuple[str, ...] = ()
    """What could not be stored or published. The report's notices say so too."""
    is_strict: bool | None = None
    """Whether a rule file wants an alert that cannot be delivered to be an error, if it says."""


def run(
    rules: Sequence[str], options: MeasureOptions, progress: Progress | None = None, into: SplitOptions | None = None
) -> Run:
    """Finds the tables, recalls what history knows of them, measures, splits if asked to, and records the run."""
    with time_limits(options.timeout, options.statement_timeout):
        return _run(rules, options, progress or (lambda name, total: None), into)


def _run(rules: Sequence[str], options: MeasureOptions, tell: Progress, into: SplitOptions | None) -> Run:
    scan = options.for_scan
    work = find_work(rules, options.for_locating)
    if into:
        split.refuse_several(work)
    if into and into.release:
        options = split.reading_the_quarantine(work, into, options)
        work = find_work(rules, options.for_locating)
    work = split.allowing_missing_columns(work, into) if into else work
    parsed = projects.parse_projects(work.project_folders, options)
    # An --exclude that went to dbt, and names none of its nodes, may be meant for a column.
    columns = (*scan.profile.exclude, *(name for one in parsed for name in one.unmatched_excludes))
    must_exist = columns if scan.show_rows or scan.explain else scan.profile.exclude
    scan = replace(scan, profile=replace(scan.profile, exclude=columns))
    dbt_projects = [one.project for one in parsed]
    environment = environment_of(options.history, options.connections, dbt_projects)
    places = Places(
        options.history, options.connections, options.read.variables, work.sources, dbt_projects, environment
    )
    places = project_history.with_project_history(places, parsed)
    report = records.start_report(options.for_report, work.sources, places.environment)
    report = project_history.with_project_labels(report, parsed, places, options.run_id)
    report, past = records.recall_past(report, work, places, scan.less)

    report = projects.test_projects(report, parsed, work, scan, past, tell)
    refuse_nothing_selected(work, report)
    with (
        split.planned_load(work, into, scan) as load,
        staged(work.located, work.warehouse, for_split=bool(load)) as (opened, notices),
    ):
        measured = measure_subjects(opened, replace(scan, load_rules=load.load_rules if load else None), past, tell)
        report = records.add_measured(report, work, measured, notices)
        refuse_unknown_columns(must_exist, report.subjects)
        try:
            report = (
                split.split_rows(report, work, opened[0], load, options.run_id, scan.profile.exclude)
                if load
                else report
            )
        except split.LoadFailed as failure:
            records.record(failure.report, work, places, is_stored=True)
            raise

    is_stored = not (options.dry_run or past["dbt_stores"])
    manifests = [one.manifest for one in parsed]
    report = explanations.add_owners(report, manifests)
    if options.explain:
        report = explanations.explain(report, manifests, places.find([connection for _, connection in work.located]))
    report, history, failures = records.record(report, work, places, is_stored=is_stored)
    report = report.with_notices(project_history.record_project_alert(report, parsed, places) if is_stored else ())
    notifications = tuple(one for one in work.notifications if load or not one.is_for_loads)
    return Run(report, history, notifications, failures, work.has_strict_notifications)


def saved_run(address: str, options: MeasureOptions) -> Run:
    """A JSON report that an earlier run saved, stored in history if `options` ask for that."""
    from dq_runner.formats.saved_report import read_report

    report = read_report(address)
    history: HistoryStore | DqError
    try:
        history = replace(find_history((), options), environment=report.environment)
    except DqError as error:
        history = error
    report = with_current_acks(report, history if options.history.is_named else None)
    failures = keep(history, replace(options.history, publish=False), report, {}, [])
    return Run(report.with_notices(failures), history, failures=failures)
