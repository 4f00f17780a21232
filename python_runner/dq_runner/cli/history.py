"""The commands under `dq-run history`."""

import json

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.history.past_runs import iso
from dq_runner.macros.calls import Row
from dq_runner.outputs.text import columns
from dq_runner.settings.commands import DecisionOptions, RunListOptions
from dq_runner.wording import counted

_LISTED = {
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


@click.group()
def history() -> None:
    """List past runs, and decide on their findings.

    Each command finds history by --history, or else where a run of RULES would store it. In a dbt project's
    folder, it needs neither.
    """


@history.command("list", cls=Command)
@click.argument("rules", nargs=-1)
def history_list(rules: tuple[str, ...], options: RunListOptions) -> None:
    """List runs, newest first."""
    runs = dq_runner.history_list(rules, options=options)
    if options.format == "json":
        click.echo(json.dumps(runs, indent=2, default=iso))
    elif runs:
        click.echo("\n".join(columns(list(_LISTED), [[run[key] for key in _LISTED.values()] for run in runs])))
    else:
        click.echo("No runs.")


@history.command("show", cls=Command)
@click.argument("rules", nargs=-1)
def history_show(rules: tuple[str, ...], options: DecisionOptions) -> None:
    """Show a stored run as a report. The start of its id is enough."""
    dq_runner.history_show(rules, options=options)


@history.command("ack", cls=Command)
@click.argument("rules", nargs=-1)
def history_ack(rules: tuple[str, ...], options: DecisionOptions) -> None:
    """Acknowledge a finding, so that it stops no load unless it gets worse.

    \b
    dq-run history ack --rule amount_range --comment "Refunds" --expires 7d
    """
    row = dq_runner.history_ack(rules, options=options)
    finding = _findings(row) if len(row["all"]) > 1 else f"{row['subject_key']} [{row['rule_id']}]"
    until = f", until {options.expires:%Y-%m-%d %H:%M} UTC" if options.expires else ""
    click.echo(f"Revoked the acknowledgement of {finding}." if options.revoke else f"Acknowledged {finding}{until}.")


@history.command("accept", cls=Command)
@click.argument("rules", nargs=-1)
def history_accept(rules: tuple[str, ...], options: DecisionOptions) -> None:
    """Accept an unusual value as correct, so that later runs expect it.

    \b
    dq-run history accept --rule monitor --subject sales.orders
    """
    row = dq_runner.history_accept(rules, options=options)
    if row["rule_type"] == "MONITOR" and row["status"] in ("fail", "warn"):
        click.echo(f"Accepted {_findings(row)}.{' The monitor learns afresh from there.' * options.restart}")
        return
    outcome = "starts the baseline anew" if options.restart else "is now part of the baseline"
    value = "bucket" if row["value"] is None else f"value {row['value']:.15g}"
    click.echo(f"The {value} of {row['subject_key']} [{row['rule_id']}] {outcome}.")


def _findings(row: Row) -> str:
    """Those of a monitor that one decision was about."""
    fields = [one["field_name"] or "the table as a whole" for one in row["all"]]
    which = "the finding" if len(fields) == 1 else f"{len(fields)} findings"
    return f"{which} of {row['subject_key']} [{row['rule_id']}] on {', '.join(fields)}"


@history.command("retire", cls=Command)
@click.argument("rules", nargs=-1)
def history_retire(rules: tuple[str, ...], options: DecisionOptions) -> None:
    """Take a table that is no longer checked out of the scores and findings.

    Name it with --subject or --table-key. It keeps its history, and comes back when it is checked again.
    """
    click.echo(f"Retired {dq_runner.history_retire(rules, options=options)}.")


@history.command("prune", cls=Command)
@click.argument("rules", nargs=-1)
def history_prune(rules: tuple[str, ...], options: DecisionOptions) -> None:
    """Remove old runs.

    \b
    dq-run history prune --older-than 90d --keep 100 --yes

    With both limits, a run goes only if both say so. Hop's runs in the same history go too.
    """
    count = dq_runner.history_prune(rules, options=options)
    runs = counted(count, "run")
    click.echo(f"Removed {runs}." if options.yes else f"{runs} would be removed. Add --yes to do it.")
