"""`dq-run serve`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("folder", metavar="[DIR]", default=".")
def serve(folder: str, options: CommandOptions) -> None:
    """Show history, rules and schema changes in a browser.

    \b
    dq-run serve dq-demo

    It prints a link for each role. DIR is by default the current folder. It may be a dbt project, a Hop project, a
    folder of rule files, or one such file.

    The links' tokens are new at each start, unless DQ_EDITOR_TOKEN, DQ_ANALYST_TOKEN and DQ_VIEWER_TOKEN give them.
    """
    dq_runner.serve(folder, options=options)
