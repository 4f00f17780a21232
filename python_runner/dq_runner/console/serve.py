"""`serve`: opens the console. It is apart from `server.py`, so that it can say what to install."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from dq_runner.errors import DqError, missing_extra
from dq_runner.outputs.text import plain
from dq_runner.settings.caller import Caller, Display
from dq_runner.settings.commands import CommandOptions
from dq_runner.settings.resolver import resolve
from dq_runner.workflows.command import command
from dq_runner.workflows.workspace import Workspace, file_beside_project

_MAY = {"EDITOR": "also edits and runs", "ANALYST": "also sees rules, results and rows", "VIEWER": "sees statuses"}


@command
def serve(folder: str | Path = ".", *, options: CommandOptions) -> None:
    """Opens the console on a folder or a file of rules, prints a link for each role, and serves until it is interrupted."""
    if not all(map(find_spec, ("flask", "flask_wtf", "matplotlib", "waitress"))):
        raise missing_extra("The console", "console")
    from dq_runner.console import server
    from dq_runner.console.access import LOOPBACK, Access

    if not Path(folder).exists():
        raise DqError(f"{folder}: there is no such file or folder. Check the path.")
    host, display = options.host, options.caller.display
    is_any = host in ("0.0.0.0", "::", "")
    access = Access.of(os.environ, options.allow_host if is_any else (host, *options.allow_host))
    options = replace(options, caller=Caller(options.caller.sources))
    workspace = Workspace(Path(folder), options, _options_beside_project(Path(folder), options))

    def announce() -> None:
        name = (options.allow_host or ("localhost",))[0] if is_any else host
        address = f"http://{f'[{name}]' if ':' in name else name}:{listening.getsockname()[1]}"
        for role, token in access.tokens.items():
            display.write(f"{role.name.lower():8} {address}/?token={quote(token, safe='')}  ({_MAY[role.name]})\n")
        if host not in LOOPBACK:
            display.say("Note: Other machines can reach this, and it has no TLS. Put a proxy that has in front.")
        display.say("The console is open. Ctrl-C closes it.")

    with server.listen(host, options.port) as listening:
        try:
            _read_ahead(workspace, display)
            server.serve(workspace, access, listening, announce)
        finally:
            if workspace.scratch:
                workspace.scratch.cleanup()


def _options_beside_project(folder: Path, options: CommandOptions) -> CommandOptions | None:
    """A project's dq.yml is run in the project's folder, where its paths start. What `serve` was given wins over it."""
    if not file_beside_project(folder) or folder.resolve() == Path.cwd():
        return None
    from dq_runner.console.jobs import apart

    own = apart(partial(_settings_in, folder.resolve()))
    stated = {} if options.caller.is_from_file("connect") else options.connections.given
    connections = replace(options.connections, given={**own.connections.given, **stated})
    return replace(
        options,
        connections=replace(own.connections.over(connections), given=connections.given),
        read=replace(own.read, variables={**own.read.variables, **options.read.variables}),
        profile=replace(own.profile, exclude=(*own.profile.exclude, *options.profile.exclude)),
    )


def _settings_in(folder: Path) -> CommandOptions:
    os.chdir(folder)
    os.environ.pop("DQ_CONFIG", None)
    options: CommandOptions = resolve("serve", {}, Caller())
    return options


def _read_ahead(workspace: Workspace, display: Display) -> None:
    try:
        if workspace.history and workspace.scratch:
            display.say(
                "Note: No database is named, so runs are kept only until the console closes. --history keeps them."
            )
        elif not workspace.standing().subjects:
            display.say(plain(f"Note: No run is stored yet in {workspace.history}."))
    except DqError as error:
        display.say(plain(f"Note: History cannot be read yet: {error}"))
    with suppress(DqError):  # the pages say what is wrong with the rule files
        workspace.subjects()
    workspace.outline()
