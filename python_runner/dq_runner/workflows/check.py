"""`measure` and `gate`: the rules of rule files and of dbt projects, on their tables."""

from dataclasses import replace
from functools import partial

from dq_runner.errors import DqError
from dq_runner.history.location import find_history
from dq_runner.history.runs import keep, with_current_acks
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.settings.commands import settings_of
from dq_runner.settings.options import IN_DBT, ROWS, RULES, MeasureOptions
from dq_runner.workflows.command import Rules, command, given_or_own, listed
from dq_runner.workflows.steps.conclusions import conclude, judge, notifying, present
from dq_runner.workflows.steps.measurement import measure_tables
from dq_runner.workflows.steps.projects import test_projects
from dq_runner.workflows.steps.records import Run, begin, finish
from dq_runner.workflows.steps.work import find_work


def check(rules: Rules, options: MeasureOptions) -> Run:
    """Measures and, if asked to, stores the run. It tells no one."""
    work = find_work(listed(rules), options)
    report, past = begin(work)
    report = test_projects(report, work, past)
    report = measure_tables(report, work, past)
    return finish(report, work, past)


@command
def measure(rules: Rules = (), *, options: MeasureOptions) -> Report:
    """Measures the rules. One that could not be evaluated is a result in error, and no exception."""
    with notifying(options, options.read.variables) as notifier:
        run = check(given_or_own(rules, options), options)
        report = present(run.report, options)
    if not options.dry_run:
        conclude(run, notifier, options, is_open=not report.doubt)
    return report


@partial(command, second="disposition")
def gate(rules: Rules | Report = (), *, options: MeasureOptions) -> Verdict:
    """Decides whether a load may go on, from rules that it measures or from a report. The verdict is true only if so."""
    is_given = isinstance(rules, Report) or bool(listed(rules))
    saved = None if is_given and options.caller.is_ambient("report") else options.gate.report
    if is_given and saved:
        raise DqError("gate takes either RULES to measure or --report FILE. Give one of them.")
    if not saved and not isinstance(rules, Report):
        return judge(lambda: check(given_or_own(rules, options), options), options)
    _refuse_measuring(options)
    if isinstance(rules, Report):
        options = _without_shared_outputs(options)
    # Columns cannot be taken out of a report afterwards, so it shows no value at all.
    options = (
        replace(options, values=False, history=replace(options.history, keep_values=False))
        if options.profile.exclude
        else options
    )
    return judge(partial(saved_run, rules if isinstance(rules, Report) else str(saved), options), options)


def _without_shared_outputs(options: MeasureOptions) -> MeasureOptions:
    """The call that made a report has written and sent it already, as far as settings for all commands ask for that."""
    is_shared, alerts = options.caller.is_shared, options.alerts
    alerts = replace(alerts, notify=()) if is_shared("notify") else alerts
    alerts = replace(alerts, routes_file=None) if is_shared("alerts") else alerts
    return replace(options, alerts=alerts, output=None if is_shared("output") else options.output)


def _refuse_measuring(options: MeasureOptions) -> None:
    """A verdict on the whole report is not the one that was asked for with --where or --subject."""
    if options.profile.exclude and not options.caller.is_ambient("exclude"):
        raise DqError("A saved report has its values already. Pass --exclude when you measure, or --no-values here.")
    stated = [one for one in settings_of("gate").values() if options.caller.is_stated(one.name)]
    if useless := [
        one.option
        for one in stated
        if (one.heading in (RULES, ROWS, IN_DBT) or one.name in ("table", "data")) and one.name != "manifest"
    ]:
        raise DqError(f"A report is judged as it is, so {useless[0]} would do nothing. Give it when you measure.")


def saved_run(report: Report | str, options: MeasureOptions) -> Run:
    """An earlier run's report, or its address. It is stored in history if `options` ask for that."""
    from dq_runner.formats.saved_report import read_document, report_in

    if isinstance(report, str):
        if "/run-results/" in str((document := read_document(report)).get("metadata")):
            from dq_runner.workflows.steps.builds import run_of_artifacts

            return run_of_artifacts(report, document, options)
        report = report_in(document, report)
    history = find_history(replace(options, history=replace(options.history, environment=report.environment)))
    report = with_current_acks(report, history if options.history.is_named else None)
    failures = keep(history, replace(options.history, publish=False), report, {}, [])
    return Run(report.with_notices(failures), history, failures=failures, is_stored=options.history.persist)
