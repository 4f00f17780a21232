"""`dq-run profile`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def profile(rules: tuple[str, ...], options: MeasureOptions) -> None:
    """Describe each column: its nulls, distinct values and range.

    \b
    dq-run profile --data orders.csv
    dq-run profile --connect shop.duckdb --table sales.orders

    With RULES, it describes their tables, and checks the rules in the same scan.
    """
    dq_runner.profile(rules, options=options)
