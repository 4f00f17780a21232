"""`dq-run serve`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("folder", metavar="[DIR]", default=".")
def serve(folder: str, options: CommandOptions) -> None:
    """Open the console on DIR, and print a link for each role.

    DIR is a Hop project or catalog, a dbt project, a folder of rule files, or one such file, and by default the current
    folder. The tokens are new at each start, unless DQ_EDITOR_TOKEN, DQ_ANALYST_TOKEN and DQ_VIEWER_TOKEN give them.
    """
    dq_runner.serve(folder, options=options)
