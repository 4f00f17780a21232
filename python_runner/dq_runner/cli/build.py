"""`dq-run build`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import InDbtsSpelling
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.commands import CommandOptions


@click.command(cls=InDbtsSpelling)
@click.argument("project", required=False)
def build(project: str | None, options: CommandOptions) -> int:
    """Build a dbt project, and publish only models that pass.

    \b
    dq-run build --select orders+ --target prod

    Run it in place of `dbt build`. On PostgreSQL and DuckDB, a model that fails a test is rolled back, and its
    previous version stays. PROJECT is by default the current folder.

    Exit status: 0 all is well, 1 a test fails, 2 a model or a test could not be run.
    """
    return exit_status(dq_runner.build(project, options=options), options)
