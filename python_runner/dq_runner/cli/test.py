"""`dq-run test`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import InDbtsSpelling
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.commands import CommandOptions


@click.command(cls=InDbtsSpelling)
@click.argument("project", required=False)
def test(project: str | None, options: CommandOptions) -> int:
    """Run a dbt project's tests, as `dbt test` would.

    The tests of one table share one scan. PROJECT is the current folder if none is given, and gets
    target/run_results.json. Exit status: 0 the gate is open, 1 a test fails, 2 there is no trustworthy verdict.

    \b
    dq-run test --select orders+ --target prod
    """
    return exit_status(dq_runner.test(project, options=options), options)
