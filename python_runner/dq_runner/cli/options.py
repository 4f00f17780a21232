"""Options that several commands share."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from dq_runner.connections import Connections
from dq_runner.errors import DqError

Command = TypeVar("Command", bound=Callable[..., Any])


class _Lines(click.types.StringParamType):
    """A variable holds the values of a repeatable option one to a line, so that a value may have spaces."""

    envvar_list_splitter = "\n"


class Words(click.Choice[str]):
    """A choice that is shown in upper case, and read in any case and with dashes for underscores."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).upper().replace("-", "_")


def _span(value: Any) -> timedelta | None:
    span = re.fullmatch(r"(\d{1,5}) *(m|minutes?|h|hours?|d|days?|w|weeks?)", str(value).strip().lower())
    return timedelta(minutes=int(span[1]) * {"m": 1, "h": 60, "d": 1440, "w": 10080}[span[2][0]]) if span else None


class Moment(click.ParamType):  # type: ignore[type-arg]  # generic only in later versions of click
    """A date or time in ISO 8601, in UTC unless it has an offset; or, with a `direction`, a span such as 7d from now."""

    name = "time"

    def __init__(self, direction: int = 0) -> None:
        self.direction = direction

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        if self.direction and (span := _span(value)) is not None:
            return datetime.now(UTC) + self.direction * span
        try:
            moment = datetime.fromisoformat(str(value).strip().replace("/", "-"))
        except ValueError:
            spans = ", or a span such as 12h or 30d" if self.direction else ""
            self.fail(
                f"'{value}' is not understood. Give the year first, as in 2024-01-31 or 2024-01-31T08:30{spans}.",
                param,
                ctx,
            )
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class Age(click.ParamType):  # type: ignore[type-arg]  # generic only in later versions of click
    """A span such as 36h, or `auto`, which is read as no time at all."""

    name = "span"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        if str(value).strip().lower() == "auto":
            return timedelta()
        return _span(value) or self.fail(
            f"'{value}' is not understood. Give a span such as 36h or 7d, or auto.", param, ctx
        )


_NEVER_EMPTY = {
    "--series",
    *("--connect", "--connection-env", "--profiles-dir", "--target", "--server", "--data", "--table", "--where"),
    *("--rule-set", "--var-file", "--history", "--baseline", "--target-version", "--harvest-run"),
    *("--good", "--quarantine", "--into", "--max-quarantined"),
}
"""Without one of these, a command reads other rows, holds them to less or writes elsewhere, and may well pass."""


class _Stated(click.Option):
    """Refuses an empty value, which is what a script or a CI makes of a variable or secret that it lacks."""

    def consume_value(self, ctx: click.Context, opts: Mapping[str, Any]) -> Any:
        value, source = super().consume_value(ctx, opts)
        if source is ParameterSource.COMMANDLINE:
            if any(not str(item).strip() for item in (value if self.multiple else [value])):
                raise DqError(f"{self.opts[0]} is empty. Give it a value, or leave it out.")
        elif not ctx.resilient_parsing and not os.environ.get(str(self.envvar), "unset").strip():
            raise DqError(f"{self.envvar} is set but empty. Give it a value for {self.opts[0]}, or unset it.")
        return value, source


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that also reads its `DQ_*` variable: `--load-id` reads `DQ_LOAD_ID`."""
    variable = "DQ_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    if settings.get("multiple") and "type" not in settings:
        settings["type"] = _Lines()
    if flag in _NEVER_EMPTY:
        settings["cls"] = _Stated
    return click.option(flag, *names, envvar=variable, **settings)


def bundle(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def pairs(flag: str, items: Iterable[str]) -> dict[str, str]:
    """`KEY=VALUE` items as a mapping."""
    split = [item.partition("=") for item in items]
    if not all(key and separator for key, separator, _ in split):
        raise DqError(f"{flag} takes KEY=VALUE. Put an equals sign after the name.")
    return {key: value for key, _, value in split}


variable_options = bundle(
    option("--var", multiple=True, metavar="K=V", help="A value for ${K} in the rule files."),
    option("--var-file", multiple=True, metavar="FILE", help="A Hop environment file with variables."),
)

connection_options = bundle(
    option("--connect", multiple=True, metavar="[NAME=]URL", help="postgresql://... or a database file."),
    option(
        "--connection-env", multiple=True, metavar="NAME=VARIABLE", help="As --connect, with the URL in a variable."
    ),
    option("--profiles-dir", type=click.Path(file_okay=False, path_type=Path), help="The folder of profiles.yml."),
    option("--target", metavar="NAME", help="The dbt target for connections that are not given otherwise."),
)

data_options = bundle(
    option("--data", multiple=True, metavar="[NAME=]FILE", help="Read the rows from this file, folder or glob."),
    option("--data-option", multiple=True, metavar="K=V", help="How files are written, such as date_order=dmy."),
)

history_options = bundle(
    option("--history", metavar="NAME|URL", help="The connection that holds history."),
    option("--history-schema", metavar="NAME", help="The schema that holds history.  [default: dv_ops]"),
    option("--environment", metavar="NAME", help="Keeps apart the runs of dev and prod.  [default: the dbt target]"),
)


def variables(options: dict[str, Any]) -> dict[str, str]:
    """What `variable_options` gave."""
    from dq_runner.files import local_copy, read_json
    from dq_runner.formats.hop.project import read_variables

    found: dict[str, str] = {}
    for address in options["var_file"]:
        found |= read_variables(read_json(local_copy(address)))
    return found | pairs("--var", options["var"])


def connections(options: dict[str, Any]) -> Connections:
    """What `connection_options` gave."""
    return Connections.parse(options["connect"], options["connection_env"], options["profiles_dir"], options["target"])
