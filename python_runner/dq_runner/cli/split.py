"""`dq-run split`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def split(rules: tuple[str, ...], options: MeasureOptions) -> int:
    """Write the good rows to one place, and the others with their reasons to another.

    Only blocking row rules quarantine, and --disposition says which broken rules about the whole table stop the split.
    Exit status: 0 the rows were written, 1 a limit, a rule or the contract closed the gate, 2 there is no trustworthy
    verdict.

    \b
    dq-run split orders.odcs.yaml --data orders.csv --good good.parquet --quarantine bad.csv
    """
    load = dq_runner.split(rules, options=options)
    if options.output or options.format != "text":
        click.echo(load.rows.summary, err=True)
    return load.exit_status
