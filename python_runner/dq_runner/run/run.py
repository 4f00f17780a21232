"""The steps of a run, in order."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from dq_runner.datafiles.staging import staged
from dq_runner.dbt.project import run_tests
from dq_runner.errors import DqError
from dq_runner.history.places import Places, environment_of, variable
from dq_runner.history.runs import keep, recall, with_current_acks
from dq_runner.history.store import History
from dq_runner.readers.formats import refuse_unmatched
from dq_runner.readers.selection import refuse_empty, select_results, unmatched
from dq_runner.readers.source import Notification, RuleSource
from dq_runner.report import Report, SubjectReport
from dq_runner.rules import Rule
from dq_runner.run.locating import find_history, locate, project_at, read_sources
from dq_runner.run.measuring import Budget, RunOptions, measure_subjects
from dq_runner.run.options import MeasureOptions, Progress
from dq_runner.split import splitting


@dataclass(frozen=True, slots=True)
class Run:
    """A report, with what the steps after it need."""

    report: Report
    history: History | DqError
    """Where the run's history is, or why that is not known."""
    notifications: tuple[Notification, ...] = ()
    failures: tuple[str, ...] = ()
    """What could not be stored or published. The report's notices say so too."""
    is_strict: bool = False
    """Whether a rule file wants an alert that cannot be delivered to be an error."""


def run(
    rules: Sequence[str],
    options: MeasureOptions,
    progress: Progress | None = None,
    into: splitting.SplitOptions | None = None,
) -> Run:
    """Reads, recalls what history knows, measures, splits if asked to, and stores the run if asked to."""
    tell = progress or (lambda name, total: None)
    budget = Budget.starting_now(options.timeout, options.statement_timeout)
    sources, folders = read_sources(rules, options)
    located = locate(sources, options)
    if into and (folders or len(located) > 1):
        raise DqError("split takes one subject of a rule file. Pick it with --subject; in dbt, use dq.accepted.")
    if into and (
        options.less.incremental or options.less.sample or options.dry_run or any(one.sample for one, _ in located)
    ):
        raise DqError(
            "split reads every row, so it takes no sample, --incremental or --dry-run. Narrow it with --where."
        )
    todo = splitting.plan(*located[0], into, options.connections) if into and located else None
    projects = [project_at(folder, options) for folder in folders]
    environment = environment_of(options.history, options.connections, projects)
    report = _blank_report(options, sources, environment)
    places = Places(options.history, options.connections, options.read.variables, sources, projects, environment)
    history = places.find([connection for _, connection in located])
    is_open_ended = options.less.incremental or projects
    past, notices = recall(history, options.history, report, None if is_open_ended else [one for one, _ in located])
    past["instead"] = {
        "table": options.table or ", ".join(Path(file).name for file in options.data),
        "where": options.where,
    }
    if options.less.incremental and not options.history.persist:
        notices += ("This run is not stored, so it moves no watermark. Add --persist.",)

    keys = [key for source in sources for key in source.keys]
    reports: list[SubjectReport] = []
    for project in projects:
        settings = {name: getattr(report, name) for name in ("run_id", "load_id", "as_of", "environment")}
        settings["lifecycle"] = None if report.lifecycle == "AD_HOC" else report.lifecycle
        found = run_tests(
            replace(project, settings=settings, variables={**project.variables, **budget.variables()}),
            lambda name: tell(name, None),
            past,
        )
        keys += [subject.key for subject in found]
        reports += [
            replace(subject, lifecycle=settings["lifecycle"] or subject.lifecycle)
            for subject in found
            if not options.read.is_scoped or options.read.scopes_of(subject.key)
        ]
    refuse_unmatched(options.read, keys)
    reports = select_results(reports, options.read.filters)
    notices += tuple(unmatched(sources, options.read.filters, reports))
    if not reports and not located:
        refuse_empty(sources, options.read.filters)
        raise DqError(f"Nothing was selected: there is no enabled rule in {', '.join(rules)} within the scope given.")
    settings_of_run = RunOptions(
        options.threads or 4,
        lambda key: tell(key, len(located)),
        budget,
        past,
        asdict(options.profile),
        asdict(options.less),
        options.dry_run,
        {"show_rows": options.show_rows, "reopen": bool(todo), **({"key": options.key} if options.key else {})},
    )
    noted: list[str] = []
    with staged(located, noted.append) as opened:
        measured = measure_subjects(opened, settings_of_run)
        if todo and (source := opened[0][1]) and not replace(report, subjects=tuple(measured)).doubt:
            outcome = splitting.split(opened[0][0], source, measured[0], report, todo, report.load_id or options.run_id)
            measured = [replace(measured[0], split=outcome)]
    notices += tuple(noted)
    reports += [
        replace(subject, has_all_rules=bool(subject.results), rule_keys=" ".join(map(Rule.fingerprint, read.rules)))
        for subject, (read, _) in zip(measured, located, strict=True)
    ]
    if options.read.filters:
        reports = [replace(subject, has_all_rules=False) for subject in reports]
    report = replace(report, subjects=tuple(reports), finished_at=_now(), notices=report.notices + notices)

    read_from = {
        subject.key: connection
        for subject, (_, connection) in zip(measured, located, strict=True)
        if not subject.error and connection and connection.engine != "sqlite"
    }
    history = places.find([*read_from.values(), *(connection for _, connection in located)])
    repeated: list[str] = []
    failures = () if options.dry_run else keep(history, options.history, report, read_from, projects, repeated.append)
    notifications = tuple(notification for source in sources for notification in source.notifications)
    is_strict = any(subject.pipeline.quarantine.strict_notifications for subject, _ in located if subject.pipeline)
    return Run(
        replace(report, notices=(*report.notices, *repeated, *failures)), history, notifications, failures, is_strict
    )


def saved_run(address: str, options: MeasureOptions) -> Run:
    """A JSON report that an earlier run saved, stored in history if `options` ask for that."""
    from dq_runner.readers.saved_report import read_report

    report = read_report(address)
    history: History | DqError
    try:
        history = replace(find_history((), options), environment=report.environment)
    except DqError as error:
        history = error
    report = with_current_acks(report, history if options.history.is_named else None)
    failures = keep(history, replace(options.history, publish=False), report, {}, [])
    return Run(replace(report, notices=report.notices + failures), history, failures=failures)


def _blank_report(options: MeasureOptions, sources: Sequence[RuleSource], environment: str) -> Report:
    if options.history.persist and len(options.run_id or "") > 64:
        raise DqError("--run-id is longer than the 64 characters that history takes. Shorten it.")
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
    )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
