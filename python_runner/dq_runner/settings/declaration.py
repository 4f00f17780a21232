"""What can be said of a setting, and the fields that say it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Any

import click

from dq_runner.connections import Connections


@dataclass(frozen=True, slots=True)
class Setting:
    help: str
    commands: str | None = None
    """The commands that take it, separated by spaces. None stands for all those that take its class."""
    metavar: str | None = None
    """The word for its value in `--help`. With an equals sign in it, the value may also be a mapping."""
    name: str = ""
    """By default that of its field."""
    kind: Callable[[Any], Any] = str
    """Makes a value of text, or says in an exception why it cannot."""
    default: Any = None
    heading: str = "Common options"
    aliases: tuple[str, ...] = ()
    """Other spellings on the command line, such as -o."""
    dbt_var: str | None = None
    """The var of a dbt project that stands in when it is not given."""
    is_repeatable: bool = False
    is_required: bool = False
    is_hidden: bool = False
    is_local: bool = False
    """Whether it must be given for its command by name, as in DQ_HISTORY_PRUNE_YES, and never for all commands."""
    is_never_empty: bool = False
    """Whether an empty value is an error. Scripts make one of a variable that they lack, and the run may pass without it."""
    gives_way_to: tuple[str, ...] = ()
    """Other settings that answer the same question, and that replace this one if they come from a stronger place."""
    adds_up: bool = False
    """Whether the values from all places count, and not only those from the first."""

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def is_flag(self) -> bool:
        return self.kind is click.BOOL

    @property
    def opposite(self) -> str:
        """The option that turns a flag off."""
        return self.option.replace("--no-", "--") if self.name.startswith("no_") else f"--no-{self.option[2:]}"

    def variables(self, command: str) -> list[str]:
        """The variable for this command, and then the one for all commands."""
        return [f"DQ_{command}_{self.name}".upper(), *([] if self.is_local else [f"DQ_{self.name}".upper()])]


def made_from(build: Callable[..., Any], *settings: Setting, default: Any = None) -> Any:
    """A field that holds what `build` makes of the settings. It gets those that were given, as keywords.

    A value may be a secret, so it stays out of the options' `repr`.
    """
    return field(default_factory=lambda: default, repr=False, metadata={"settings": settings, "build": build})


def _as_it_is(value: Any) -> Any:
    return value


def taking(declared: Setting, then: Callable[[Any], Any] = _as_it_is) -> Any:
    """A field that holds one setting, or what `then` makes of it."""
    default = then(() if declared.is_repeatable and declared.default is None else declared.default)
    return made_from(lambda **given: then(*given.values()), declared, default=default)


def setting(
    help: str,
    commands: str | None = None,
    metavar: str | None = None,
    then: Callable[[Any], Any] = _as_it_is,
    **more: Any,
) -> Any:
    return taking(Setting(help, commands, metavar, **more), then)


def repeatable(help: str, commands: str | None = None, metavar: str | None = None, **more: Any) -> Any:
    return setting(help, commands, metavar, is_repeatable=True, **more)


def flag(help: str, commands: str | None = None, default: bool | None = False, **more: Any) -> Any:
    return setting(help, commands, kind=click.BOOL, default=default, **more)


@cache
def _declared(one: Field[Any]) -> list[Setting]:
    return [replace(declared, name=declared.name or one.name) for declared in one.metadata.get("settings", ())]


def _is_group(one: Field[Any]) -> bool:
    return not one.metadata and is_dataclass(one.default_factory)


def declared_in(options: Any) -> Iterator[Setting]:
    """The settings of a class of options, and of the classes that its fields hold."""
    for one in fields(options):
        yield from declared_in(one.default_factory) if _is_group(one) else _declared(one)


def filled(options: Any, values: Sequence[tuple[Setting, Any]], *, keeps_stated: bool = False) -> Any:
    """The options with these settings' values. With `keeps_stated`, only defaults give way."""
    changes = {}
    for one in fields(options):
        current, own = getattr(options, one.name), _declared(one)
        if _is_group(one):
            if (inner := filled(current, values, keeps_stated=keeps_stated)) is not current:
                changes[one.name] = inner
        elif given := {declared.name: value for declared, value in values if declared in own}:
            built = one.metadata["build"](**given)
            if current == one.default_factory():  # type: ignore[misc]
                changes[one.name] = built
            else:
                changes[one.name] = _combined(*((built, current) if keeps_stated else (current, built)), own[0])
    return replace(options, **changes) if changes else options


def _combined(weaker: Any, stronger: Any, declared: Setting) -> Any:
    """A field may hold several settings, and one that is given must not wipe the others."""
    if isinstance(stronger, Connections):
        return stronger.over(weaker)
    if isinstance(stronger, Mapping):
        return {**weaker, **stronger}
    return (*weaker, *stronger) if declared.adds_up else stronger
