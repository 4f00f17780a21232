"""`dq-run profile`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def profile(rules: tuple[str, ...], options: MeasureOptions) -> None:
    """Describe the columns of --table or --data, or of the subjects of RULES.

    Any rules are measured in the same scan. Row values are shown unless --no-values is given, and are stored by
    --persist only with --values.
    """
    dq_runner.profile(rules, options=options)
