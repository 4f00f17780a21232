"""`dq-run split`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def split(rules: tuple[str, ...], options: MeasureOptions) -> int:
    """Load the good rows, and put the bad ones in a quarantine.

    \b
    dq-run split orders.odcs.yaml --data orders.csv --good good.parquet --quarantine bad.csv

    A row is bad if it fails a blocking rule. If a rule about the whole table fails, such as a minimum row count,
    nothing is loaded.

    Exit status: 0 the rows were written, even if some were bad, 1 the load was stopped, 2 an error.
    """
    load = dq_runner.split(rules, options=options)
    if options.output or options.format != "text":
        click.echo(load.rows.summary, err=True)
    return load.exit_status
