"""`test`: a dbt project's tests, as `dbt test` would run them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from dq_runner.engines.profiles import dbt_variable
from dq_runner.model.report import Report
from dq_runner.model.verdict import Verdict
from dq_runner.settings.commands import CommandOptions
from dq_runner.workflows.check import check
from dq_runner.workflows.command import command
from dq_runner.workflows.steps.conclusions import judge
from dq_runner.workflows.steps.projects import NothingChanged
from dq_runner.workflows.steps.records import Run


class _NothingToTest(Verdict):
    """A comparison with an earlier state found no change. Any other run without a result allows no verdict."""

    @property
    def exit_status(self) -> int:
        return 0

    @property
    def summary(self) -> str:
        return f"{self.report.notices[0]} The gate is open"


@command
def test(project: str | Path | None = None, *, options: CommandOptions) -> Verdict:
    """Runs the tests of a dbt project, by default the current folder's, and writes its target/run_results.json."""
    options = replace(options, dbt=replace(options.dbt, writes_artifacts=not options.dry_run))
    return judge_project(check, project, options)


def judge_project(
    make_run: Callable[[str, CommandOptions], Run], project: str | Path | None, options: CommandOptions
) -> Verdict:
    folder = project or options.project_dir or dbt_variable("project_dir") or "."
    options = replace(options, input_format="dbt")
    try:
        return judge(partial(make_run, str(folder), options), options)
    except NothingChanged as outcome:
        return _NothingToTest(Report("", (), notices=outcome.problems), options.gate.disposition)
