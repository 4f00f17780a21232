"""`dq-run generate`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def generate(rules: tuple[str, ...], options: CommandOptions) -> None:
    """Write RULES into a dbt project as tests.

    Adds the selectors dq_measure, dq_gate, dq_pre_update and dq_post_update. Your own selectors and YAML are kept.
    """
    for line in dq_runner.generate(rules, options=options):
        click.echo(line)
