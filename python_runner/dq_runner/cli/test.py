"""`dq-run test`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import InDbtsSpelling
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.commands import CommandOptions


@click.command(cls=InDbtsSpelling)
@click.argument("project", required=False)
def test(project: str | None, options: CommandOptions) -> int:
    """Run a dbt project's tests, with one scan for each table.

    \b
    dq-run test --select orders+ --target prod

    Run it in place of `dbt test`. PROJECT is by default the current folder.

    Exit status: 0 all is well, 1 a test fails, 2 a test could not be run.
    """
    return exit_status(dq_runner.test(project, options=options), options)
