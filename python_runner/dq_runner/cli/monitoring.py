"""The command `monitor`."""

from dataclasses import replace
from typing import Any

import click

from dq_runner import api
from dq_runner.cli.command import Command
from dq_runner.cli.measuring import gate, judge, measure_options, show_dry_run
from dq_runner.cli.options import option

_SHARED_WITH_GATE = {
    *("connect", "connection_env", "profiles_dir", "target", "data", "data_option", "where", "as_of", "exclude", "values"),
    *("threads", "timeout", "statement_timeout", "load_id", "run_id", "label", "started_by", "lifecycle", "explain"),
    *("persist", "history", "history_schema", "environment", "no_create_history", "strict_history", "publish"),
    *("series", "stale_after"),
    *("format", "output", "notify", "alerts", "strict_notifications", "disposition"),
}  # fmt: skip


@click.command(cls=Command, params=[one for one in gate.params if one.name in _SHARED_WITH_GATE])
@option("--table", "tables", multiple=True, metavar="[DB.]SCHEMA.TABLE", help="A table to monitor.")
@option("--schema", metavar="NAME", help="Monitor every table and view in this schema.")
@option("--time-field", metavar="COLUMN", help="What dates a row.  [default: the table's only date or timestamp]")
@click.option(
    "--bucket",
    type=click.Choice(["hour", "day", "week"]),
    default="day",
    show_default=True,
    help="The span that is judged.",
)
@click.option(
    "--sensitivity",
    type=click.Choice(["low", "normal", "high"]),
    default="normal",
    show_default=True,
    help="How small a change is a finding.",
)
@click.option(
    "--look-back", type=click.IntRange(1), default=2, show_default=True, help="How many stored buckets are read again."
)
@click.option("--dry-run", is_flag=True, help="Print the SQL, and measure nothing.")
def monitor(tables: tuple[str, ...], schema: str | None, dry_run: bool, **given: Any) -> int:
    """Find what is unusual in a table, without any rules.

    Compares the newest complete day, hour or week with those before it, in its volume and in every column. Findings are
    warnings, so they close the gate only under --disposition FAIL_ON_WARNINGS.

    \b
    dq-run monitor --connect shop.duckdb --table sales.orders --time-field ordered_at
    """
    own = {name: given.pop(name) for name in ("time_field", "bucket", "sensitivity", "look_back")}
    values = {None: "findings", True: "history", False: "none"}[given["values"]]
    wanted = api.MonitorOptions(tables, schema, exclude=given["exclude"], values=values, **own)
    defaults = gate.make_context("gate", [], resilient_parsing=True).params
    options = replace(measure_options(defaults | given), monitor=wanted)
    return show_dry_run((), options) if dry_run else judge((), options, defaults | given)
