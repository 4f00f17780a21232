"""The command `serve`."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from dq_runner import api
from dq_runner.cli import dbt_options, selecting
from dq_runner.cli import options as shared
from dq_runner.cli.options import option
from dq_runner.errors import DqError, missing_extra
from dq_runner.outputs.text import plain

_MAY = {"EDITOR": "also edits and runs", "ANALYST": "also sees rules, results and rows", "VIEWER": "sees statuses"}


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="0 takes any free port.")
@option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@option("--allow-host", multiple=True, metavar="NAME", help="Another name by which browsers reach the console.")
@option("--exclude", multiple=True, metavar="COLUMN", help="Show no value of this column; * is any text.")
@selecting.contract_options
@dbt_options.all_tests_option
@dbt_options.program_options
@shared.connection_options
@shared.history_options
@shared.variable_options
def serve(folder: Path, port: int, host: str, allow_host: tuple[str, ...], **given: Any) -> int:
    """Open the console on DIR, and print a link for each role.

    DIR is a Hop project or catalog, a dbt project, a folder of rule files, or one such file. The tokens are new at each
    start, unless DQ_EDITOR_TOKEN, DQ_ANALYST_TOKEN and DQ_VIEWER_TOKEN give them.
    """
    if not all(map(find_spec, ("flask", "flask_wtf", "matplotlib", "waitress"))):
        raise missing_extra("The console", "console")
    from dq_runner.console import server
    from dq_runner.console.access import LOOPBACK, Access
    from dq_runner.workflows.workspace import Workspace

    is_any = host in ("0.0.0.0", "::", "")
    access = Access.of(os.environ, allow_host if is_any else (host, *allow_host))
    workspace = Workspace(folder, _options(given))

    def announce() -> None:
        name = (allow_host or ("localhost",))[0] if is_any else host
        address = f"http://{f'[{name}]' if ':' in name else name}:{listening.getsockname()[1]}"
        for role, token in access.tokens.items():
            click.echo(f"{role.name.lower():8} {address}/?token={quote(token, safe='')}  ({_MAY[role.name]})")
        if host not in LOOPBACK:
            click.echo(
                "Note: Other machines can reach this, and it has no TLS. Put a proxy that has in front.", err=True
            )
        click.echo("The console is open. Ctrl-C closes it.", err=True)

    with server.listen(host, port) as listening:
        try:
            if not workspace.standing().subjects:
                click.echo(plain(f"Note: No run is stored yet in {workspace.history}."), err=True)
        except DqError as error:
            click.echo(plain(f"Note: History cannot be read yet: {error}"), err=True)
        with suppress(DqError):  # the pages say what is wrong with the rule files
            workspace.subjects()
        server.serve(workspace, access, listening, announce)
    return 0


def _options(given: dict[str, Any]) -> api.MeasureOptions:
    read = api.ReadOptions(
        shared.variables(given),
        implied=given["implied"],
        server=given["server"],
        table_names=shared.pairs("--map-table", given["map_table"]),
    )
    history = api.HistoryOptions(
        connection=given["history"], schema=given["history_schema"], environment=given["environment"]
    )
    dbt, profile = dbt_options.read_dbt_options(given | {"exclude": ()}), api.ProfileOptions(exclude=given["exclude"])
    return api.MeasureOptions(read, shared.connections(given), history=history, dbt=dbt, profile=profile)
