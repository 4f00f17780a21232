"""The command `split`."""

import re
from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.measuring import conclude, judged_options, measure_options, notifying
from dq_runner.cli.options import option
from dq_runner.cli.output import progress_bar, show_report
from dq_runner.errors import DqError
from dq_runner.files import refuse_existing
from dq_runner.split.destinations import FORMATS
from dq_runner.split.splitting import SplitOptions

_MODES = click.Choice(["append", "overwrite"])


def _share(given: str | None) -> float | None:
    """A bare 5 could be rows or percent, and so is refused."""
    if given is None:
        return None
    found = re.fullmatch(r"(\d*[.,]?\d+) *(%?)", given.strip())
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else 2
    if share > 1:
        raise DqError(f"--max-quarantined takes a share such as 5% or 0.05, not '{given}'. Correct it.")
    return share


@click.command()
@click.argument("rules", nargs=-1, required=True)
@option("--good", metavar="PLACE", help="For the good rows: a file, a folder or table:SCHEMA.NAME.")
@option("--quarantine", metavar="PLACE", help="For the others.  [default: the contract's, or beside a --good table]")
@option("--good-format", type=click.Choice(FORMATS), help="[default: by the file's name, else parquet]")
@option("--quarantine-format", type=click.Choice(FORMATS), help="[default: by the file's name, else parquet]")
@option("--write-mode", type=_MODES, help="For both places.  [default: append]")
@option("--quarantine-mode", type=_MODES, help="For the quarantine alone.")
@option("--into", metavar="NAME|URL", help="The database of the tables to write.  [default: the subject's]")
@option("--max-quarantined", metavar="SHARE", help="Close the gate above this share of bad rows, such as 5%.")
@option("--csv-for-people", is_flag=True, help="Keep spreadsheets from running formulas in the good rows' CSV too.")
@judged_options
def split(rules: tuple[str, ...], **given: Any) -> int:
    """Write the good rows to one place, and the others with their reasons to another.

    Only blocking row rules quarantine. Exit status: 0 the rows were written, 1 the limit or the contract closed the
    gate, 2 there is no trustworthy verdict.
    """
    options = measure_options(given)
    names = ("good", "quarantine", "good_format", "quarantine_format", "write_mode", "quarantine_mode", "into")
    places = replace(
        SplitOptions(**{name: given[name] for name in names}),
        max_share=_share(given["max_quarantined"]),
        csv_for_people=given["csv_for_people"],
        storage=options.data_options,
    )
    if given["output"]:
        refuse_existing(given["output"])
    with notifying(given) as notifier:
        with progress_bar() as progress:
            run = api.split(rules, places, options, progress)
        show_report(run.report, given)
    outcome = run.report.subjects[0].split
    if outcome and (given["output"] or given["format"] != "text"):
        click.echo(outcome.summary, err=True)
    conclude(run, notifier, given | {"strict_notifications": given["strict_notifications"] or run.is_strict})
    if outcome is None:
        raise DqError(f"No verdict, so nothing was written: {run.report.doubt}.")
    return 1 if outcome.closed_by else 0
