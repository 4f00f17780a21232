"""`dq-run lint`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def lint(rules: tuple[str, ...], options: CommandOptions) -> None:
    """Check rule files for mistakes, without a database.

    RULES is by default the current folder's dq.yml. It finds wrong keys, parameters, patterns and SQL, but cannot
    know whether a table has a column. For a dbt project it runs `dbt parse`, which finds a misspelt parameter but no
    wrong value.

    Exit status: 0 nothing is wrong, 2 something is. Each problem is named with its line.
    """
    click.echo(dq_runner.lint(rules, options=options))
