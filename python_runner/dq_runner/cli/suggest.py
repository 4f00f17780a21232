"""`dq-run suggest`."""

import click

import dq_runner
from dq_runner.cli.dbt_spelling import WithDbtsSelection
from dq_runner.settings.commands import SuggestOptions


@click.command(cls=WithDbtsSelection)
@click.argument("rules", nargs=-1)
def suggest(rules: tuple[str, ...], options: SuggestOptions) -> None:
    """Propose rules for --table or --data, or for the subjects of RULES, each with its evidence.

    They come as a dq.yml, which `gate` runs. For a dbt project, it proposes tests for the models, or for what --select names.
    """
    found = dq_runner.suggest(rules, options=options)
    if not options.output:
        click.echo(found.text, nl=False)
    for notice in found.notices:
        click.echo(f"Note: {notice}", err=True)
    count = sum(len(subject.rules) for subject in found.subjects)
    click.echo(f"Proposed {count} rules, which all pass on this data.", err=True)
