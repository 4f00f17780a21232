"""`dq-run monitor`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
def monitor(options: MeasureOptions) -> int:
    """Find what is unusual in a table, without any rules.

    Compares the newest complete day, hour or week with those before it, in its volume and in every column. Findings are
    warnings, so they close the gate only under --disposition FAIL_ON_WARNINGS.

    \b
    dq-run monitor --connect shop.duckdb --table sales.orders --time-field ordered_at
    """
    return exit_status(dq_runner.monitor(options=options), options)
