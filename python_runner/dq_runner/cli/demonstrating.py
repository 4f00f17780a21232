"""The command `demo`."""

import shlex
from pathlib import Path
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.output import output_options, progress_bar, show_report
from dq_runner.demo import write_shop


@click.command()
@click.argument("folder", metavar="[DIR]", default="dq-demo", type=click.Path(file_okay=False, path_type=Path))
@output_options
def demo(folder: Path, **given: Any) -> int:
    """Write a small shop with flawed data, then measure and gate it on DuckDB."""
    write_shop(folder)
    with progress_bar() as progress:
        report = api.measure([str(folder)], api.MeasureOptions(lifecycle="PRE_UPDATE"), progress)
    show_report(report, given)
    verdict, name = api.gate(report), shlex.quote(str(folder))
    click.echo(
        f"\n{verdict.summary}.\n\nThe shop's rules are in {folder / 'catalog'}. Try:\n"
        f"  dq-run gate {name}                    exits {verdict.exit_status}, which would stop a load\n"
        f"  dq-run measure {name} --format json   has the query for each rule's failing rows",
        err=True,
    )
    return 2 if report.doubt else 0
