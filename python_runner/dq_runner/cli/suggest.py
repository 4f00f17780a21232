"""`dq-run suggest`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import WithDbtsSelection
from dq_runner.settings.commands import SuggestOptions


@click.command(cls=WithDbtsSelection)
@click.argument("rules", nargs=-1)
def suggest(rules: tuple[str, ...], options: SuggestOptions) -> None:
    """Write a first draft of rules, from the data as it is today.

    \b
    dq-run suggest --data orders.csv --output dq.yml
    dq-run suggest shop --select marts

    For --table or --data it writes a dq.yml, which `gate` runs. For a dbt project it writes tests. A comment gives
    the evidence for each rule.
    """
    found = dq_runner.suggest(rules, options=options)
    if not options.output:
        click.echo(found.text, nl=False)
    for notice in found.notices:
        click.echo(f"Note: {notice}", err=True)
    count = sum(len(subject.rules) for subject in found.subjects)
    click.echo(f"Proposed {count} rules, which all pass on this data.", err=True)
