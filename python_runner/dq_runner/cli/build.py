"""`dq-run build`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import InDbtsSpelling
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.commands import CommandOptions


@click.command(cls=InDbtsSpelling)
@click.argument("project", required=False)
def build(project: str | None, options: CommandOptions) -> int:
    """Build a dbt project, and publish only the models that pass their tests.

    It takes the place of `dbt build`. On PostgreSQL and DuckDB, a model that fails a test is rolled back, and its
    previous version stays. PROJECT is the current folder if none is given. Exit status: 0 the gate is open, 1 a test
    fails, 2 a model could not be built or there is no trustworthy verdict.

    \b
    dq-run build --select orders+ --target prod
    """
    return exit_status(dq_runner.build(project, options=options), options)
