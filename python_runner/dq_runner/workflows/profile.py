"""`profile`: what is in each column."""

from dataclasses import replace

from dq_runner.errors import DqError
from dq_runner.model.report import Report
from dq_runner.settings.options import MeasureOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.command import Rules, command, rules_for_a_look
from dq_runner.workflows.steps.conclusions import present, refuse_existing_output


@command
def profile(rules: Rules = (), *, options: MeasureOptions) -> Report:
    """Describes the columns of `table` or `data`, or of the rules' subjects. A profile that is not whole is an error."""
    refuse_existing_output(options)
    every_column = replace(options.profile, full=True, values=options.values is not False)
    given = rules_for_a_look(rules, options)
    run = check(given, replace(options, read=replace(options.read, keep_empty=True), profile=every_column))
    report = present(run.report, options)
    problems = [subject.error for subject in report.subjects if subject.error and not subject.results]
    problems += [subject.profile_problem for subject in report.subjects if subject.profile_problem]
    if report.counts["error"]:
        problems.append(f"{report.doubt}.")
    if problems or (run.failures and options.history.strict):
        raise DqError(*problems or run.failures)
    return report
