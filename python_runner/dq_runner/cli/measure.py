"""`dq-run measure`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.errors import DqError
from dq_runner.settings.options import MeasureOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def measure(rules: tuple[str, ...], options: MeasureOptions) -> None:
    """Measure RULES and report what was found.

    RULES is a dq.yml, a Hop project or catalog folder, a dbt project, or a file of ODCS, LakeLogic, Dataplex,
    Soda or Great Expectations. By default it is the current folder's dq.yml. Findings leave the exit status at 0;
    it is 2 when a rule could not be evaluated.

    \b
    dq-run measure orders.odcs.yaml --data orders.csv --format html --output report.html
    """
    report = dq_runner.measure(rules, options=options)
    if report.doubt and not options.dry_run:
        raise DqError(f"No verdict: {report.doubt}.")
