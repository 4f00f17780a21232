"""`dq-run gate`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def gate(rules: tuple[str, ...], options: MeasureOptions) -> int:
    """Decide whether a load may go on.

    Measures RULES, which by default is the current folder's dq.yml, or reads --report. Exit status: 0 the gate is open,
    1 it is closed, 2 there is no trustworthy verdict.

    \b
    dq-run gate --connect postgresql://me@localhost/shop
    dq-run gate orders.odcs.yaml --data orders.csv --show-rows 5
    """
    return exit_status(dq_runner.gate(rules, options=options), options)
