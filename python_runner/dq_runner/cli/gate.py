"""`dq-run gate`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def gate(rules: tuple[str, ...], options: MeasureOptions) -> int:
    """Check data against rules, and fail if it is bad.

    \b
    dq-run gate --connect postgresql://me@localhost/shop
    dq-run gate orders.odcs.yaml --data orders.csv --show-rows 5

    RULES is by default the current folder's dq.yml. It may also be a dbt project, a Hop project, an ODCS or LakeLogic
    contract, a file of Soda, Great Expectations or Dataplex, or a folder of such files.

    Exit status: 0 the load may go on, 1 the data is bad, 2 dq could not tell.
    """
    return exit_status(dq_runner.gate(rules, options=options), options)
