"""The commands under `history`."""

import json
from datetime import datetime
from typing import Any

import click

from dq_runner import api
from dq_runner.cli import options as shared
from dq_runner.cli.options import bundle, option
from dq_runner.cli.output import output_options, show_report
from dq_runner.history import past_runs
from dq_runner.history.decisions import Finding, decide, retire
from dq_runner.history.store import HistoryStore
from dq_runner.model.rules import LIFECYCLES
from dq_runner.outputs.text import columns
from dq_runner.settings.options import HistoryOptions, ReadOptions

place_options = bundle(
    click.argument("rules", nargs=-1), shared.history_options, shared.connection_options, shared.variable_options
)
finding_options = bundle(
    click.option("--rule", "--id", "rule", required=True, metavar="ID", help="The rule's id."),
    click.option("--subject", metavar="KEY", help="Its subject, if the id is not enough."),
    click.option("--field", metavar="NAME", help="Its field, if the id and subject are not enough."),
    click.option("--series", metavar="NAME", help="Its series, if the rule is broken in several."),
    click.option("--comment", default="", help="Why."),
    option("--by", metavar="NAME", help="Who decides.  [default: your login]"),
)


def find(given: dict[str, Any]) -> HistoryStore:
    """The history that `place_options` name."""
    named = HistoryOptions(
        connection=given["history"], schema=given["history_schema"], environment=given["environment"]
    )
    options = api.MeasureOptions(ReadOptions(shared.variables(given)), shared.connections(given), history=named)
    return api.find_history(given["rules"], options)


@click.group()
def history() -> None:
    """Past runs and findings.

    Each command finds the history from --history, or from RULES as a run would.
    """


@history.command("list")
@click.option("--subject", metavar="KEY", help="Only the runs that measured this subject.")
@click.option("--load-id", metavar="ID", help="Only the runs of this load.")
@click.option("--lifecycle", type=shared.Words(LIFECYCLES), help="Only the runs of this lifecycle.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most runs to list.")
@click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", show_default=True, help="How the list is printed."
)
@place_options
def list_runs(**given: Any) -> None:
    """List runs, newest first."""
    wanted = {key: given[key] for key in ("subject", "load_id", "lifecycle", "environment") if given[key]}
    runs = past_runs.list_runs(find(given), wanted, given["limit"])
    if given["format"] == "json":
        click.echo(json.dumps(runs, indent=2, default=past_runs.iso))
        return
    shown = {
        "Measured (UTC)": "measured_at",
        "Status": "status",
        "Score": "score",
        "Skipped": "skipped",
        "Findings": "finding_count",
        "Subjects": "subject_count",
        "Lifecycle": "lifecycle",
        "Load": "load_id",
        "Environment": "environment",
        "Run": "quality_run_id",
    }
    click.echo(
        "\n".join(columns(list(shown), [[run[key] for key in shown.values()] for run in runs])) if runs else "No runs."
    )


@history.command()
@click.option(
    "--run", "--run-id", "run", default="latest", show_default=True, metavar="ID", help="A run's id, or its start."
)
@output_options
@place_options
def show(**given: Any) -> None:
    """Show a stored run as a report."""
    show_report(past_runs.show_run(find(given), given["run"]), given)


@history.command()
@finding_options
@click.option("--expires", type=shared.Moment(1), help="When it ends: a time, or a span such as 7d.")
@click.option("--revoke", is_flag=True, help="End the acknowledgement.")
@place_options
def ack(expires: datetime | None, revoke: bool, **given: Any) -> None:
    """Acknowledge a finding: it stays visible, and closes no gate unless it gets worse."""
    finding = Finding(given["rule"], given["subject"], given["field"], series=given["series"])
    row = decide(find(given), "revoke" if revoke else "ack", finding, given["comment"], expires, given["by"])
    until = f", until {expires:%Y-%m-%d %H:%M} UTC" if expires else ""
    said = "Revoked the acknowledgement of {}." if revoke else "Acknowledged {}" + until + "."
    click.echo(said.format(f"{row['subject_key']} [{row['rule_id']}]"))


@history.command()
@finding_options
@click.option("--run", "--run-id", "run", metavar="ID", help="The run whose value is accepted.  [default: the latest]")
@click.option("--restart", is_flag=True, help="Also forget the values before it, after a lasting change.")
@place_options
def accept(restart: bool, **given: Any) -> None:
    """Accept a value that failed against history, so that it joins the baseline."""
    finding = Finding(given["rule"], given["subject"], given["field"], given["run"], given["series"])
    row = decide(find(given), "restart" if restart else "accept", finding, given["comment"], by=given["by"])
    outcome = "starts the baseline anew" if restart else "is now part of the baseline"
    click.echo(f"The value {row['value']:.15g} of {row['subject_key']} [{row['rule_id']}] {outcome}.")


@history.command("retire")
@click.option("--subject", required=True, metavar="KEY", help="Its key, or its name.")
@click.option("--comment", default="", help="Why.")
@option("--by", metavar="NAME", help="Who decides.  [default: your login]")
@place_options
def retire_subject(**given: Any) -> None:
    """Take a subject out of the scores and open findings. Its history stays, and measuring it brings it back."""
    click.echo(f"Retired {retire(find(given), given['subject'], given['comment'], given['by'])}.")


@history.command()
@click.option("--older-than", type=shared.Moment(-1), help="A span such as 90d, or a time.")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the newest N runs of each environment.")
@click.option("--yes", is_flag=True, help="Really remove them. Without it, they are only counted.")
@place_options
def prune(older_than: datetime | None, keep: int | None, yes: bool, **given: Any) -> None:
    """Remove old runs. With both limits, a run goes only if both say so."""
    count = past_runs.prune(find(given), older_than, keep, given["environment"], remove=yes)
    runs = f"{count} run{'s' * (count != 1)}"
    click.echo(f"Removed {runs}." if yes else f"{runs} would be removed. Add --yes to do it.")
