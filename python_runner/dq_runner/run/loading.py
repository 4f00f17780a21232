"""The part of a run that splits a subject's rows, once it has been measured."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dq_runner.datafiles.staging import Located
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.readers.source import Notification
from dq_runner.report import Report
from dq_runner.rules import Pipeline
from dq_runner.run.locating import Work
from dq_runner.run.options import MeasureOptions, ScanOptions
from dq_runner.split import planning, splitting
from dq_runner.split.destinations import Files
from dq_runner.split.planning import Plan, SplitOptions


class LoadFailed(DqError):
    """Rows that were measured could not be written. `report` says so too, and is stored like any other."""

    def __init__(self, error: DqError, report: Report, notifications: tuple[Notification, ...]) -> None:
        super().__init__(*error.problems)
        self.report, self.notifications = report, notifications


def refuse_several(work: Work) -> None:
    if work.project_folders or len(work.located) > 1:
        raise DqError("split takes one subject of a rule file. Pick it with --subject; in dbt, use dq.accepted.")


def reading_the_quarantine(work: Work, into: SplitOptions, options: MeasureOptions) -> MeasureOptions:
    """The options of a release: those that name the quarantine as the subject's rows."""
    if options.table or any("=" not in item for item in options.data):
        raise DqError("--release reads the quarantine, so it takes no --data or --table. Leave that out.")
    if not work.located:
        return options
    places, database = planning.choose_places(*work.located[0], into, options.connections)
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
    plan = planning.plan(subject, source, into, given.connections, scan.key)
    with splitting.holding_input(plan) as plan:
        yield plan


def split_rows(report: Report, work: Work, located: Located, plan: Plan, given_run_id: str | None) -> Report:
    """The report with its split. Nothing is written if the report allows no verdict."""
    (subject, source), (measured,) = located, report.subjects
    if source is None or report.doubt:
        return report
    try:
        return splitting.split(subject, source, report, plan, report.load_id or given_run_id)
    except DqError as error:
        # What follows the cause may quote a row's value, which history is not to hold.
        cause = re.split(r" \(| the value '| the key ", str(error), maxsplit=1)[0].rstrip(".")
        failed = splitting.load_result(
            "load_written", "error", f"The load failed: {cause}{'.' if str(error) == cause + '.' else ' [...]'}"
        )
        report = replace(report, subjects=(replace(measured, results=(*measured.results, failed)),))
        raise LoadFailed(error, report, work.notifications) from error
