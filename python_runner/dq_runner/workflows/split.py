"""`split`: one subject is measured, and its good rows go to one place and the others to another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.data.frames.base import SessionFrame
from dq_runner.data.scratch_tables import staged
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError
from dq_runner.formats.contracts import joined
from dq_runner.formats.reading import refuse_unmatched
from dq_runner.formats.selection import refuse_misspelt
from dq_runner.loads import plans
from dq_runner.loads.destinations import Files
from dq_runner.loads.frames import Parts, refuse_earlier_marks
from dq_runner.loads.split import holding_input, load_result
from dq_runner.loads.split import split as split_rows
from dq_runner.model.report import Report, Split
from dq_runner.model.rules import Pipeline, Subject
from dq_runner.model.verdict import Verdict
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.command import Rules, command, given_or_own
from dq_runner.workflows.steps.conclusions import conclude, notifying, present
from dq_runner.workflows.steps.measurement import add_measured, measure_subjects, refuse_nothing_selected
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.subjects import read_sources
from dq_runner.workflows.steps.work import Work, work_on


@dataclass(frozen=True, slots=True)
class Load(Verdict):
    """A split's gate is open if it wrote the rows, however many of them were bad."""

    parts: Parts | None = field(default=None, compare=False, repr=False)

    @property
    def good(self) -> Any:
        """The rows of a frame that may go on. If the gate is closed, none may, and this raises."""
        self.raise_if_closed()
        return self._parts().good

    @property
    def quarantined(self) -> Any:
        """The other rows of a frame."""
        return self._parts().quarantined

    @property
    def quarantined_with_reasons(self) -> Any:
        """The same, with the rules that each row breaks in the column _dq_errors."""
        return self._parts().with_reasons

    def _parts(self) -> Parts:
        rows = self.rows
        if self.parts is None:
            raise DqError("Rows come back as frames only if `data` is one. These are in the places that `rows` names.")
        if self.parts.counts != (rows.good_rows, rows.quarantined_rows):
            raise DqError(
                f"What {rows.good} holds kept more rows back. Read both sides from the places that `rows` names."
            )
        return self.parts

    @property
    def rows(self) -> Split:
        """Their numbers and places."""
        assert self.report.subjects[0].split
        return self.report.subjects[0].split

    @property
    def exit_status(self) -> int:
        return 1 if self.rows.closed_by else 0

    @property
    def summary(self) -> str:
        return self.rows.summary.removesuffix(".")


@command
def split(rules: Rules = (), *, options: MeasureOptions) -> Load:
    """Writes the good rows to `good`, and the others with their reasons to `quarantine`. Those of a frame also come
    back as frames, and need no place."""
    with notifying(options, options.read.variables) as notifier:
        work = find_load(rules, options)
        run = load(work, on_failure=lambda: notifier.include(work.notifications))
        report = present(run.report, options)
    alerts, rows = options.alerts, report.subjects[0].split
    if alerts.strict_notifications is None and (pipeline := work.subjects[0].pipeline):
        alerts = replace(alerts, strict_notifications=pipeline.quarantine.strict_notifications)
    conclude(run, notifier, replace(options, alerts=alerts), is_open=bool(rows and not rows.closed_by))
    if rows is None:
        errors = [] if options.caller.is_command_line else report.errors
        raise DqError(f"No verdict, so nothing was written: {report.doubt}.", *errors)
    return Load(report, options.gate.disposition, parts=run.parts)


def find_load(rules: Rules, options: MeasureOptions) -> Work:
    given = given_or_own(rules, options)
    sources, projects = read_sources(given, options)
    sources = joined(sources, lambda one: (one.connection, one.database, one.schema, one.table))
    if options.split.release:
        options = _without_own_input(options)
    work = work_on(sources, options)
    if projects or len(work.located) > 1:
        raise DqError("split takes one subject of a rule file. Pick it with --subject; in dbt, use dq.accepted.")
    refuse_unmatched(options.read, [key for source in sources for key in source.keys])
    if not work.located:
        refuse_nothing_selected(replace(work, addresses=given))
    refuse_misspelt(sources, options.read.filters, ())
    if options.split.release:
        work = work_on(sources, _reading_the_quarantine(work))
    return _allowing_missing_columns(work)


def load(work: Work, on_failure: Callable[[], None] = lambda: None) -> Run:
    """Nothing is written if the report allows no verdict. A load that fails is stored like any other run."""
    (report, past), parts = begin(work), None
    with _planned(work) as plan, staged(work.located, work.warehouse, for_split=True) as (opened, notices):
        measured = measure_subjects(opened, work.options, past, plan.load_rules)
        report = add_measured(report.with_notices(dict.fromkeys(notices)), work, measured)
        subject, source = opened[0]
        try:
            if source and not report.doubt:
                report, parts = split_rows(subject, source, report, plan, report.load_id or work.options.run_id)
        except DqError as error:
            # The engine's words may quote any column.
            failure = DqError(
                *error.problems, detail=None if subject.masked or work.options.profile.exclude else error.detail
            )
            finish(_with_failure(report, failure), work, past)
            on_failure()
            raise failure from error
    return replace(finish(report, work, past), notifications=work.notifications, parts=parts)


def _allowing_missing_columns(work: Work) -> Work:
    """The rule that a contract implies about its columns gives way to what is chosen for a missing one."""

    def allowing(subject: Subject) -> Subject:
        if (work.options.split.on_drift or (subject.pipeline or Pipeline()).materialization.on_drift) not in (
            "ignore",
            "add",
        ):
            return subject
        rules = [
            replace(rule, parameters={**rule.parameters, "missing_columns": "allow"})
            if rule.type == "SCHEMA" and rule.citation and rule.citation.type == "implied"
            else rule
            for rule in subject.rules
        ]
        return replace(subject, rules=tuple(rules))

    return replace(work, located=[(allowing(subject), connection) for subject, connection in work.located])


def _without_own_input(options: MeasureOptions) -> MeasureOptions:
    """A variable or dq.yml may name the input of the nightly load, which a release does not read."""
    table = None if options.caller.is_ambient("table") else options.table
    data = tuple(item for item in options.data if "=" in item or not options.caller.is_ambient("data"))
    if table or any("=" not in item for item in data):
        raise DqError("--release reads the quarantine, so it takes no --data or --table. Leave that out.")
    return replace(options, table=None, data=data)


def _reading_the_quarantine(work: Work) -> MeasureOptions:
    """The options of a release: those that name the quarantine as the subject's rows."""
    options = work.options
    places, database = plans.choose_places(*work.located[0], options.split, options.connections)
    if isinstance(place := places["quarantine"], Files):
        return replace(options, data=(place.address, *options.data))
    assert database
    table = ".".join(part if part.isidentifier() else quoted(part) for part in place.name.parts)
    connections = replace(
        options.connections, given={**options.connections.given, work.subjects[0].connection: database}
    )
    return replace(options, table=table, connections=connections)


@contextmanager
def _planned(work: Work) -> Iterator[plans.Plan]:
    (subject, source), options = work.located[0], work.options
    if subject.sample:
        raise DqError(
            "split reads every row, so it takes no sample. Remove that from the rules, or narrow them with --where."
        )
    if subject.frame:
        refuse_earlier_marks(subject)
    for frame in (one for one in options.caller.frames.values() if isinstance(one, SessionFrame)):
        frame.fix_rows()  # or the parts, which are computed later, might not be the rows that were judged
    refusals = (subject.pipeline or Pipeline()).materialization.source_refusals
    if refusals and not (options.data or options.table or options.where):
        raise DqError(*refusals)
    with holding_input(plans.plan(subject, source, options)) as plan:
        yield plan


def _with_failure(report: Report, error: DqError) -> Report:
    (measured,) = report.subjects
    failed = load_result("load_written", "error", f"The load failed: {' '.join(error.problems)}")
    failed = replace(failed, detail=error.detail and f"{failed.message} Details: {error.detail}.")
    return replace(report, subjects=(replace(measured, results=(*measured.results, failed)),))
