"""Options that choose rules, say how contracts are read, and bound a run's time."""

from typing import Any

import click

from dq_runner.cli.options import bundle, option, pairs
from dq_runner.errors import DqError
from dq_runner.formats.selection import FILTERS

_SECONDS = click.FloatRange(0, 24 * 86400, min_open=True)

contract_options = bundle(
    option(
        "--implied/--no-implied",
        default=True,
        help="Whether a contract's schema and service levels are rules too.  [default: they are]",
    ),
    option("--server", metavar="NAME", help="The server of an ODCS contract to read from."),
    option("--map-table", multiple=True, metavar="FROM=TO", help="Read project.dataset[.table] as schema[.table]."),
)

options = bundle(
    option("--id", multiple=True, metavar="ID", help="Only the rule with this id."),
    option("--asset", multiple=True, metavar="NAME", help="Only the rules of this table, as its rule file names it."),
    option("--field", multiple=True, metavar="PATH", help="Only the rules on this field. Needs --asset."),
    option("--type", multiple=True, metavar="TYPE", help="Only this type of rule: library, sql, NOT_NULL..."),
    option("--dimension", multiple=True, metavar="NAME", help="Only the rules of this dimension."),
    contract_options,
)

budget_options = bundle(
    option("--timeout", type=_SECONDS, metavar="SECONDS", help="The time for the run; what is left then is in error."),
    option("--statement-timeout", type=_SECONDS, metavar="SECONDS", help="The time for each query."),
)


def read_options(given: dict[str, Any]) -> dict[str, Any]:
    """What `options` gave, as fields of ReadOptions."""
    if given["field"] and not given["asset"]:
        raise DqError("--field needs --asset. Name the table that the field is in.")
    return {
        "implied": given["implied"],
        "server": given["server"],
        "table_names": pairs("--map-table", given["map_table"]),
        "filters": {name: given[name] for name in FILTERS if given[name]},
    }
