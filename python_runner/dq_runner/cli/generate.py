"""`dq-run generate`."""

import click

import dq_runner
from dq_runner.cli.command import Command
from dq_runner.settings.commands import CommandOptions


@click.command(cls=Command)
@click.argument("rules", nargs=-1)
def generate(rules: tuple[str, ...], options: CommandOptions) -> None:
    """Write rules into a dbt project as tests.

    \b
    dq-run generate orders.odcs.yaml --into shop

    Each table gets two dq.rules tests, one that warns and one that fails. If the project has the table, they go to
    tests/dq/. Otherwise it becomes a source in models/dq/, whose schema the var dq_schema_<source> can change. A
    project without the dq package gets a copy in dq_package/. Your own files are kept.

    It adds four selectors. dq_measure runs the tests that warn. dq_gate runs those that fail, with your own dq tests,
    and dq_pre_update those of them that are on sources. dq_post_update runs the warning tests and your own on target
    tables.
    """
    for line in dq_runner.generate(rules, options=options):
        click.echo(line)
