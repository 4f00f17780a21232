"""The last steps of a command: the report is written and shown, judged, and told to those who are to hear of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import click

from dq_runner.errors import DqError
from dq_runner.files import refuse_existing, write_text
from dq_runner.history.runs import record_alert
from dq_runner.limits import TimedOut, is_out_of_time
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.outputs import render
from dq_runner.outputs.alerts.notifier import Delivery, Notifier
from dq_runner.outputs.alerts.routes import read_routes
from dq_runner.outputs.disclosure import Audience, disclosed
from dq_runner.outputs.log_lines import alert_lines
from dq_runner.settings.options import MeasureOptions
from dq_runner.settings.shared import Options
from dq_runner.workflows.steps.projects import NothingChanged
from dq_runner.workflows.steps.records import Run


def judge(measure: Callable[[], Run], options: MeasureOptions) -> Verdict:
    """Has the run made, and ends it as a gate does."""
    wanted = options.gate
    with notifying(options, options.read.variables) as notifier:
        run = measure()
        verdict = Verdict(present(run.report, options), wanted.disposition, wanted.fail_on_skipped)
    if options.dry_run:
        return verdict
    sinks = verdict.sinks(wanted.alert_sinks, wanted.alert_on_gate_failure)
    if "log" in sinks:
        for line in alert_lines(replace(verdict, report=disclosed(run.report, Audience.RECORD, options.values))):
            options.caller.display.say(line)
    unstored = record_alert(run.history, options.history, verdict) if "ops_table" in sinks else None
    conclude(run, notifier, options, is_open=verdict.is_open and not run.problems, unstored=unstored)
    if run.problems:
        _note(notifier.tell_of_failure(error := DqError(*run.problems)), options)
        raise error
    return verdict


def refuse_existing_output(options: Options) -> None:
    if options.output:
        refuse_existing(options.output)


@contextmanager
def notifying(options: Options, variables: Mapping[str, str]) -> Iterator[Notifier]:
    """The routes and the output file are checked before any work is done. The routes hear of a run that fails outright."""
    wanted = options.alerts
    notifier = Notifier(read_routes(wanted.notify, wanted.routes_file, variables), wanted.mail_server, options.values)
    try:
        refuse_existing_output(options)
        yield notifier
    except NothingChanged:
        raise
    except (DqError, KeyboardInterrupt) as error:
        is_trial = isinstance(options, MeasureOptions) and options.dry_run
        if not is_trial and (isinstance(error, DqError) or is_out_of_time()):
            _note(notifier.tell_of_failure(error if isinstance(error, DqError) else TimedOut()), options)
        raise


def present(report: Report, options: MeasureOptions) -> Report:
    """Writes the report to its file and shows it. Gives it as the caller may have it."""
    if options.output and not options.dry_run:
        text = render(disclosed(report, Audience.REPORT, options.values), options.format)
        write_text(options.output, click.unstyle(text), replace=False)
    options.caller.display.show(report, options)
    report = replace(report, as_html=partial(_for_notebook, values=options.values))
    return disclosed(report, Audience.TERMINAL, False) if options.values is False else report


def _for_notebook(report: Report, sentence: str, values: bool | None) -> str:
    """A notebook is saved and passed on, as a report's file is."""
    from dq_runner.outputs.summary import notebook

    return notebook(disclosed(report, Audience.REPORT, values), sentence)


def conclude(
    run: Run, notifier: Notifier, options: MeasureOptions, *, is_open: bool, unstored: Sequence[str] | None = None
) -> None:
    """Sends the alerts. `unstored` is what failed of the sink ops_table, if that was due."""
    delivery = notifier.tell(run.report, run.history, run.notifications, is_stored=run.is_stored)
    has_undelivered = bool(delivery.failures)
    if unstored is not None:
        delivery.note(run.report.entries(), unstored, was_heard=not unstored)
    if options.history.strict and (run.failures or unstored):
        _note(delivery.failures, options)
        raise DqError("No verdict: the run could not be stored, and --strict-history is set.", *run.failures)
    answer_for(delivery, options, is_open=is_open, has_undelivered=has_undelivered)


def answer_for(delivery: Delivery, options: Options, *, is_open: bool, has_undelivered: bool) -> None:
    """Says which alerts were not delivered, and raises if the run must not pass without them."""
    _note(delivery.failures, options)
    is_strict = options.alerts.strict_notifications
    if is_strict and has_undelivered:
        raise DqError("No verdict: an alert could not be delivered, and --strict-notifications is set.")
    if is_open and delivery.has_lost_findings and is_strict is None:
        raise DqError(
            "No one was told of a finding, as its alert could not be delivered. Check its address, or pass --no-strict-notifications."
        )


def _note(failures: Sequence[str], options: Options) -> None:
    for failure in failures:
        options.caller.display.say(f"Note: {options.caller.in_own_words(failure)}")
