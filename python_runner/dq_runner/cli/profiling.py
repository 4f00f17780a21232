"""The commands `profile` and `suggest`."""

from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli import dbt_options
from dq_runner.cli import options as shared
from dq_runner.cli.command import Command
from dq_runner.cli.measuring import measure_options, rule_options, run_options, run_rules
from dq_runner.cli.options import option
from dq_runner.cli.output import progress_bar, show_report
from dq_runner.errors import DqError
from dq_runner.files import refuse_existing, write_text


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
@run_options
def profile(rules: tuple[str, ...], **given: Any) -> int:
    """Describe the columns of --table or --data, or of the subjects of RULES.

    Any rules are measured in the same scan. Row values are shown unless --no-values is given, and are stored by
    --persist only with --values.
    """
    options = measure_options(given)
    wanted = api.ProfileOptions(True, given["exclude"], given["values"] is not False)
    run = run_rules(rules, replace(options, read=replace(options.read, keep_empty=True), profile=wanted), given)
    show_report(run.report, given)
    problems = [subject.error for subject in run.report.subjects if subject.error and not subject.results]
    problems += [subject.profile_problem for subject in run.report.subjects if subject.profile_problem]
    if run.report.counts["error"]:
        problems.append(f"{run.report.doubt}.")
    if problems or (run.failures and given["strict_history"]):
        raise DqError(*problems or run.failures)
    return 0


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
@rule_options
@shared.connection_options
@shared.data_options
@dbt_options.selection_options
@option("--exclude", multiple=True, metavar="COLUMN", help="Propose nothing for this column; * is any text.")
@click.option("--format", "--to", "to", type=click.Choice(["dbt", "hop", "odcs"]), default="dbt", show_default=True)
@click.option("--output", "-o", metavar="FILE", help="Write the rules to this new file.")
def suggest(rules: tuple[str, ...], to: str, **given: Any) -> int:
    """Propose rules for --table or --data, or for the subjects of RULES, each with its evidence.

    For a dbt project, it proposes tests for the models, or for what --select names.
    """
    from dq_runner.suggestions.formats import FORMATS

    if given["output"]:
        refuse_existing(given["output"])
    options = replace(measure_options(given), profile=api.ProfileOptions(exclude=given["exclude"]))
    notes: list[str] = []
    with progress_bar() as progress:
        subjects = api.suggest(rules, options, progress, notes.append)
    if any(subject.data and subject.data.options for subject in subjects):
        notes.append("The file was read with options that the rules do not hold. Pass --data-option to `gate` too.")
    if to == "dbt" and any(subject.data for subject in subjects):
        notes.append("These are tests for a dbt project. For a file that `gate` and `split` read, pass --format odcs.")
    text = FORMATS[to](subjects)
    if given["output"]:
        write_text(given["output"], text, replace=False)
    else:
        click.echo(text, nl=False)
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    click.echo(
        f"Proposed {sum(len(subject.rules) for subject in subjects)} rules, which all pass on this data.", err=True
    )
    return 0
