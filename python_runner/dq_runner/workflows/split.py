"""The part of a run that splits a subject's rows, once it has been measured."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from dq_runner.data.scratch_tables import Located
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.formats.source import Notification
from dq_runner.loads import plans, split
from dq_runner.loads.destinations import Files
from dq_runner.loads.plans import Plan
from dq_runner.model.report import Report
from dq_runner.model.rules import Pipeline, Subject
from dq_runner.settings.options import MeasureOptions, ScanOptions, SplitOptions
from dq_runner.workflows.steps.subjects import Work


class LoadFailed(DqError):
    """Rows that were measured could not be written. `report` says so too, and is stored like any other."""

    def __init__(self, error: DqError, report: Report, notifications: tuple[Notification, ...]) -> None:
        super().__init__(*error.problems, detail=error.detail)
        self.report, self.notifications = report, notifications


def refuse_several(work: Work) -> None:
    if work.project_folders or len(work.located) > 1:
        raise DqError("split takes one subject of a rule file. Pick it with --subject; in dbt, use dq.accepted.")


def allowing_missing_columns(work: Work, into: SplitOptions) -> Work:
    """The rule that a contract implies about its columns gives way to what is chosen for a missing one."""

    def allowing(subject: Subject) -> Subject:
        if (into.on_drift or (subject.pipeline or Pipeline()).materialization.on_drift) not in ("ignore", "add"):
            return subject
        rules = [
            replace(rule, parameters={**rule.parameters, "missing_columns": "allow"})
            if rule.type == "SCHEMA" and rule.citation and rule.citation.type == "implied"
            else rule
            for rule in subject.rules
        ]
        return replace(subject, rules=tuple(rules))

    return replace(work, located=[(allowing(subject), connection) for subject, connection in work.located])


def reading_the_quarantine(work: Work, into: SplitOptions, options: MeasureOptions) -> MeasureOptions:
    """The options of a release: those that name the quarantine as the subject's rows."""
    if options.table or any("=" not in item for item in options.data):
        raise DqError("--release reads the quarantine, so it takes no --data or --table. Leave that out.")
    if not work.located:
        return options
    places, database = plans.choose_places(*work.located[0], into, options.connections)
    if isinstance(place := places["quarantine"], Files):
        return replace(options, data=(place.address, *options.data))
    assert database
    table = ".".join(part if part.isidentifier() else quoted(part) for part in place.name.parts)
    connections = replace(
        options.connections, given={**options.connections.given, work.subjects[0].connection: database}
    )
    return replace(options, table=table, connections=connections)


@contextmanager
def planned_load(work: Work, into: SplitOptions | None, scan: ScanOptions) -> Iterator[Plan | None]:
    if into is None or not work.located:
        yield None
        return
    (subject, source), given = work.located[0], work.options
    if scan.less.incremental or scan.less.sample or scan.dry_run or subject.sample:
        raise DqError(
            "split reads every row, so it takes no sample, --incremental or --dry-run. Narrow it with --where."
        )
    if (refusals := (subject.pipeline or Pipeline()).materialization.source_refusals) and not (
        given.data or given.table or given.where
    ):
        raise DqError(*refusals)
    plan = plans.plan(subject, source, into, given.connections, scan.key)
    with split.holding_input(plan) as plan:
        yield plan


def split_rows(
    report: Report, work: Work, located: Located, plan: Plan, given_run_id: str | None, excluded: Sequence[str]
) -> Report:
    """The report with its split. Nothing is written if the report allows no verdict."""
    (subject, source), (measured,) = located, report.subjects
    if source is None or report.doubt:
        return report
    try:
        return split.split(subject, source, report, plan, report.load_id or given_run_id)
    except DqError as error:
        failed = split.load_result("load_written", "error", f"The load failed: {' '.join(error.problems)}")
        detail = None if subject.masked or excluded else error.detail  # which may quote any column
        failed = replace(failed, detail=detail and f"{failed.message} Details: {detail}.")
        report = replace(report, subjects=(replace(measured, results=(*measured.results, failed)),))
        raise LoadFailed(DqError(*error.problems, detail=detail), report, work.notifications) from error
