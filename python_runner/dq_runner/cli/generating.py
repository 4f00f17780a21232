"""The command `generate`."""

from pathlib import Path
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.measuring import measure_options, rule_options
from dq_runner.cli.options import option


@click.command()
@click.argument("rules", nargs=-1, required=True)
@option("--into", required=True, type=click.Path(file_okay=False, path_type=Path), help="The dbt project to add to.")
@rule_options
def generate(rules: tuple[str, ...], into: Path, **given: Any) -> int:
    """Write RULES into a dbt project as tests.

    Adds the selectors dq_measure, dq_gate, dq_pre_update and dq_post_update. Your own selectors and YAML are kept.
    """
    for line in api.generate(rules, into, measure_options(given)):
        click.echo(line)
    return 0
