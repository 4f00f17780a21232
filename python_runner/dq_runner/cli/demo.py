"""`dq-run demo`."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import indent

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.model.verdict import Verdict
from dq_runner.outputs import text
from dq_runner.settings.commands import CommandOptions
from dq_runner.wording import counted
from dq_runner.workflows.demo.shipments import RULES


@click.command(cls=Command)
@click.argument("folder", metavar="[DIR]", default="dq-demo", type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path, options: CommandOptions) -> int:
    """Write a small shop with flawed data to DIR, and check it.

    It needs no database server. DIR is by default dq-demo, and gets some weeks of history for `dq-run serve` to show.
    """
    shop = dq_runner.demo(folder, options=options)
    verdict, name = Verdict(shop.today, "FAIL_ON_BLOCKING"), shlex.quote(str(folder))
    command = "dq-run" if shutil.which("dq-run") or sys.argv[0].endswith(".py") else shlex.quote(sys.argv[0])
    extra = "" if find_spec("flask") else ", once the extra `console` is installed"
    click.echo(
        f"{verdict.summary}.\n"
        f"\nThe table payments has no rules. The monitor finds this in it:\n\n{text.render(shop.monitored)}"
        f"\nThe rules of the table shipments are in {folder / 'dq.yml'}:\n\n{indent(RULES, '  ')}"
        f"\n{text.render(shop.shipments)}"
        f"\nThe other tables have theirs in a Hop catalog, {folder / 'catalog'}. Try:\n"
        f"  (cd {name} && {command} gate)            runs dq.yml, which you can edit\n"
        f"  {command} gate {name}                    exits {verdict.exit_status}, which would stop a load\n"
        f"  {command} measure {name} --format json   has the query for each rule's failing rows\n\n"
        f"To open the console on its {counted(options.days + 1, 'day')} of history{extra}:\n"
        f"  {command} serve {name}",
        err=True,
    )
    return 2 if shop.today.doubt else 0
