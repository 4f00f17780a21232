"""The command `check-engine`."""

from typing import Any

import click

from dq_runner.cli.options import connection_options, connections
from dq_runner.workflows import check_engine as engine_check


@click.command("check-engine")
@connection_options
@click.option(
    "--scratch-schema", metavar="NAME", help="A new schema to work in.  [default: dq_check_ and 8 random digits]"
)
def check_engine(scratch_schema: str | None, **given: Any) -> int:
    """Try dq on your own database, and say what holds there.

    It creates a schema with one table of six rows, runs rules whose results are known, and drops the schema.
    It exits 1 if anything that dq offers on that engine does not hold.

    \b
    Example:
      dq-run check-engine --profiles-dir ~/.dbt --target dev
    """
    connection, failures = connections(given).resolve(None), 0
    for outcome in engine_check.check_engine(connection, scratch_schema):
        failures += bool(outcome.problem) and not outcome.is_absent
        word = "not here" if outcome.is_absent else "FAILED" if outcome.problem else "ok"
        click.echo(f"{word:<9}{outcome.claim}" + (f": {outcome.problem}" if outcome.problem else ""))
    summary = f"{failures} of these do not hold. Do not rely on them" if failures else "All that dq offers holds"
    click.echo(f"\n{summary} on {connection.engine} at {connection.address}.")
    return 1 if failures else 0
