"""`dq-run lint`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def lint(rules: tuple[str, ...], options: CommandOptions) -> None:
    """Check RULES without a database.

    RULES is by default the current folder's dq.yml. Exit status: 0 nothing is wrong, 2 something is, and each problem is
    named with its line.
    """
    click.echo(dq_runner.lint(rules, options=options))
