"""`dq-run monitor`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import WithDbtsSelection
from dq_runner.cli.terminal import exit_status
from dq_runner.settings.options import MeasureOptions


@click.command(cls=WithDbtsSelection)
@click.argument("rules", required=False, metavar="[PROJECT|FILE]")
def monitor(rules: str | None, options: MeasureOptions) -> int:
    """Find what is unusual in a table, without any rules.

    \b
    dq-run monitor --connect shop.duckdb --table sales.orders --time-field ordered_at
    dq-run monitor --connect shop.duckdb --schema sales --exclude-table 'tmp_*'
    dq-run monitor shop --select tag:marts

    It compares yesterday's rows with those of earlier days, in their number and in every column. It takes --table,
    --schema or --data, the tables of a dbt PROJECT, or those that have a monitor in dq.yml or in FILE.

    Findings are warnings, so they give exit status 1 only under --disposition FAIL_ON_WARNINGS.
    """
    return exit_status(dq_runner.monitor(rules, options=options), options)
