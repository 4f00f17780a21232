"""The command `split`."""

import re
from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.command import Command
from dq_runner.cli.measuring import conclude, judged_options, measure_options, notifying
from dq_runner.cli.options import Words, option
from dq_runner.cli.output import progress_bar, show_report
from dq_runner.errors import DqError
from dq_runner.files import refuse_existing
from dq_runner.loads.destinations import FORMATS
from dq_runner.loads.plans import CHOICES
from dq_runner.model.verdict import DISPOSITIONS
from dq_runner.settings.options import SplitOptions
from dq_runner.workflows.split import LoadFailed


def _share(given: str | None) -> float | None:
    """A bare 5 could be rows or percent, and so is refused."""
    if given is None:
        return None
    found = re.fullmatch(r"(\d*[.,]?\d+) *(%?)", given.strip())
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else 2
    if share > 1:
        raise DqError(f"--max-quarantined takes a share such as 5% or 0.05, not '{given}'. Correct it.")
    return share


@click.command(cls=Command)
@click.argument("rules", nargs=-1, required=True)
@option("--good", metavar="PLACE", help="For the good rows: a file, a folder or table:SCHEMA.NAME.")
@option("--quarantine", metavar="PLACE", help="For the others.  [default: the contract's, or beside a --good table]")
@option("--good-format", type=click.Choice(FORMATS), help="[default: by the file's name, else parquet]")
@option("--quarantine-format", type=click.Choice(FORMATS), help="[default: by the file's name, else parquet]")
@option(
    "--write-mode",
    type=click.Choice(CHOICES["write_mode"]),
    help="For the good rows. A merge goes by --key.  [default: the contract's, else append]",
)
@option(
    "--quarantine-mode", type=click.Choice(CHOICES["quarantine_mode"]), help="[default: the contract's, else append]"
)
@option("--into", metavar="NAME|URL", help="The database of the tables to write.  [default: the subject's]")
@option("--max-quarantined", metavar="SHARE", help="Close the gate above this share of bad rows, such as 5%.")
@option("--csv-for-people", is_flag=True, help="Keep spreadsheets from running formulas in the good rows' CSV too.")
@option(
    "--disposition",
    type=Words(DISPOSITIONS),
    default="FAIL_ON_BLOCKING",
    show_default=True,
    help="Which broken rules about the whole table stop the split.",
)
@option(
    "--on-drift",
    type=click.Choice(CHOICES["on_drift"]),
    help="What to do about a new, missing or renamed column.  [default: stop]",
)
@option(
    "--on-existing-key",
    type=click.Choice(CHOICES["on_existing_key"]),
    help="What to do with a row whose key is among the good rows already.  [default: quarantine]",
)
@option(
    "--on-resent",
    type=click.Choice(CHOICES["on_resent"]),
    help="What to do with rows that an earlier load brought too.  [default: stop an append]",
)
@option("--allow-empty", is_flag=True, help="Let an overwrite go on when no row is good.")
@option("--allow-unsalted", is_flag=True, help="Let a mask hash without LAKELOGIC_PII_SALT.")
@option(
    "--also-writes", multiple=True, metavar="TABLE", help="A table that a trigger, foreign key or view may change too."
)
@option("--provenance", is_flag=True, help="Give the good rows their load's id and their file, in two more columns.")
@option("--release", is_flag=True, help="Read the quarantine, and move the rows that now pass to the good rows.")
@judged_options
def split(rules: tuple[str, ...], **given: Any) -> int:
    """Write the good rows to one place, and the others with their reasons to another.

    Only blocking row rules quarantine. Exit status: 0 the rows were written, 1 a limit, a rule or the contract closed the
    gate, 2 there is no trustworthy verdict.

    \b
    dq-run split orders.odcs.yaml --data orders.csv --good good.parquet --quarantine bad.csv
    """
    options = measure_options(given)
    names: tuple[str, ...] = (
        "good",
        "quarantine",
        "good_format",
        "quarantine_format",
        "write_mode",
        "quarantine_mode",
        "into",
    )
    names += ("disposition", "on_drift", "on_existing_key", "on_resent", "provenance", "release")
    names += ("allow_empty", "allow_unsalted", "also_writes")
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
            try:
                run = api.split(rules, places, options, progress)
            except LoadFailed as failure:
                notifier.include(failure.notifications)
                raise
        show_report(run.report, given)
    outcome = run.report.subjects[0].split
    if outcome and (given["output"] or given["format"] != "text"):
        click.echo(outcome.summary, err=True)
    strict = run.is_strict if given["strict_notifications"] is None else given["strict_notifications"]
    status = 2 if outcome is None else 1 if outcome.closed_by else 0
    conclude(run, notifier, given | {"strict_notifications": strict}, status)
    if outcome is None:
        raise DqError(f"No verdict, so nothing was written: {run.report.doubt}.")
    return status
