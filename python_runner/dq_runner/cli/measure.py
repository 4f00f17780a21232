"""`dq-run measure`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.errors import DqError
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def measure(rules: tuple[str, ...], options: MeasureOptions) -> None:
    """Check data as `gate` does, but only report on it.

    \b
    dq-run measure orders.odcs.yaml --data orders.csv --format html --output report.html

    Exit status: 0 whatever it finds, 2 if a rule could not be evaluated.
    """
    report = dq_runner.measure(rules, options=options)
    if report.doubt and not options.dry_run:
        raise DqError(f"No verdict: {report.doubt}.")
