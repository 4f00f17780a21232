"""The command `demo`."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.output import output_options, progress_bar, show_report
from dq_runner.outputs import text
from dq_runner.workflows.demo import write_past, write_shop
from dq_runner.workflows.demo.payments import monitor_payments


@click.command()
@click.argument("folder", metavar="[DIR]", default="dq-demo", type=click.Path(file_okay=False, path_type=Path))
@click.option("--days", type=click.IntRange(0, 60), default=21, show_default=True, help="The days of history to make.")
@output_options
def demo(folder: Path, days: int, **given: Any) -> int:
    """Write a small shop with flawed data, measure some weeks of it, and gate today's on DuckDB."""
    write_shop(folder)
    with progress_bar() as progress:
        report = write_past(folder, days, progress)
    show_report(report, given)
    monitored = text.render(monitor_payments(folder))
    click.echo(f"\nThe table payments has no rules. The monitor finds this in it:\n\n{monitored}", err=True, nl=False)
    verdict, name = api.gate(report), shlex.quote(str(folder))
    command = "dq-run" if shutil.which("dq-run") or sys.argv[0].endswith(".py") else shlex.quote(sys.argv[0])
    extra = "" if find_spec("flask") else ", once the extra `console` is installed"
    click.echo(
        f"\n{verdict.summary}.\n\nThe shop's rules are in {folder / 'catalog'}. Try:\n"
        f"  {command} gate {name}                    exits {verdict.exit_status}, which would stop a load\n"
        f"  {command} measure {name} --format json   has the query for each rule's failing rows\n\n"
        f"To open the console on its {days + 1} day{'s' * (days > 0)} of history{extra}:\n"
        f"  {command} serve {name}",
        err=True,
    )
    return 2 if report.doubt else 0
