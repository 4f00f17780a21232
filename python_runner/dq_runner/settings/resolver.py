"""Settles a command's options. The first of these wins: argument or keyword, variable, dq.yml, dbt var, default."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from typing import Any, TypeVar

import click

from dq_runner.errors import DqError, choices
from dq_runner.settings.caller import Caller, Source
from dq_runner.settings.commands import COMMANDS, settings_of
from dq_runner.settings.config_file import ConfigFile, read_config, with_variables
from dq_runner.settings.declaration import Setting, declared_in, filled
from dq_runner.settings.kinds import Choice
from dq_runner.settings.shared import Options

SomeOptions = TypeVar("SomeOptions", bound=Options)


@dataclass(frozen=True, slots=True)
class _Given:
    value: Any
    source: Source
    spelling: str
    """How a message names it: --load-id, `load_id`, DQ_LOAD_ID or `load_id` (dq.yml, line 3)."""
    is_for_all_commands: bool = False


def resolve(command: str, stated: Mapping[str, Any], caller: Caller, base: Options | None = None) -> Any:
    """`stated` holds arguments or keywords, with None for those not given.

    A `base` is options that are settled already. Then only `stated` is added, and no variable or file is read.
    """
    settings = settings_of(command)
    if unknown := [name for name in stated if name not in settings]:
        raise DqError(*(f"{command}() has no setting `{name}`. {choices(name, settings)}" for name in unknown))
    if base is None:
        caller = replace(
            caller, sources={}, spellings=caller.spellings if caller.is_command_line else _keywords(settings)
        )
        config = _first(settings["config"], _places(command, settings["config"], stated, caller, None))
        file = read_config(config.value if config else None)
        caller = replace(caller, config=file.name if file else None)
        places = {name: _places(command, one, stated, caller, file) for name, one in settings.items()}
    else:
        caller = base.caller
        places = {name: iter([_Given(value, Source.CALL, f"`{name}`")]) for name, value in stated.items()}
    given = {name: found for name in places if (found := _first(settings[name], places[name]))}
    _drop_outranked_connection(given)
    caller = replace(
        caller,
        sources={**caller.sources, **{name: one.source for name, one in given.items()}},
        spellings={**caller.spellings, **{settings[name].option: one.spelling for name, one in given.items()}},
    )
    inherited = {one.name: getattr(base, one.name) for one in fields(COMMANDS[command]) if hasattr(base, one.name)}
    try:
        options = COMMANDS[command](**inherited | {"caller": caller})
        if missing := [one.option for one in settings.values() if one.is_required and one.name not in caller.sources]:
            raise DqError(*(f"{option} is missing. Give it." for option in missing))
        return filled(options, [(settings[name], one.value) for name, one in given.items()])
    except DqError as error:
        raise DqError(*map(caller.in_own_words, error.problems)) from None


def with_dbt_vars(options: SomeOptions, value_of: Callable[[str], Any]) -> SomeOptions:
    """The options with a dbt project's vars for the settings that nobody gave."""
    values = []
    for one in declared_in(options):
        if one.dbt_var and (one.adds_up or one.name not in options.caller.sources):
            place = _Given(value_of(one.dbt_var), Source.DBT_VAR, f"The var {one.dbt_var}")
            if place.value not in (None, "") and (found := _first(one, iter([place]))):
                values.append((one, found.value))
    completed: SomeOptions = filled(options, values, keeps_stated=True)
    return completed


def as_arguments(command: str, stated: Mapping[str, Any]) -> list[str]:
    """Arguments or keywords as the command line of another process."""
    arguments = []
    for setting, items in _as_texts(command, stated):
        if setting.is_flag:
            arguments.append(setting.option if setting.kind(items[0]) else setting.opposite)
        else:
            arguments += [f"{setting.option}={item}" for item in items]
    return arguments


def as_variables(command: str, stated: Mapping[str, Any]) -> dict[str, str]:
    """The same as the environment of another process."""
    return {setting.variables(command)[0]: "\n".join(items) for setting, items in _as_texts(command, stated)}


def _as_texts(command: str, stated: Mapping[str, Any]) -> Iterator[tuple[Setting, list[str]]]:
    for name, setting in settings_of(command).items():
        if stated.get(name) is not None:
            yield setting, _texts(setting, _Given(stated[name], Source.CALL, name))


def _keywords(settings: Mapping[str, Setting]) -> dict[str, str]:
    opposites = {one.opposite: f"`{one.name}=False`" for one in settings.values() if one.is_flag}
    return opposites | {one.option: f"`{one.name}`" for one in settings.values()}


def _places(
    command: str, setting: Setting, stated: Mapping[str, Any], caller: Caller, file: ConfigFile | None
) -> Iterator[_Given]:
    """What each place says of the setting, the strongest first. A weaker one is read only if it is needed."""
    yield _Given(stated.get(setting.name), Source.CALL, caller.in_own_words(setting.option))
    for is_for_all, variable in enumerate(setting.variables(command)):
        value = os.environ.get(variable)
        if value and value.strip():
            lines = [line for line in value.split("\n") if line.strip()]
            yield _Given(lines if setting.is_repeatable else value, Source.VARIABLE, variable, bool(is_for_all))
        elif value is not None and setting.is_never_empty:
            raise DqError(f"{variable} is set but empty. Give it a value, or unset it.")
    for value, place, is_for_all in file.entries(command, setting.name) if file else ():
        if not (is_for_all and setting.is_local):
            value = "" if value is None and setting.is_never_empty else with_variables(value, place)
            yield _Given(value, Source.FILE, f"`{setting.name}` ({place})", is_for_all)


def _first(setting: Setting, places: Iterator[_Given]) -> _Given | None:
    """The first value that is given, in the setting's own kind."""
    for place in places:
        if place.value is None or _is_for_another_command(setting, place):
            continue
        found = replace(place, value=_converted(setting, place))
        if setting.adds_up and (weaker := _first(setting, places)):
            return replace(found, value=weaker.value + found.value)
        return found
    return None


def _is_for_another_command(setting: Setting, place: _Given) -> bool:
    """DQ_FORMAT=junit is left to the commands that have that format."""

    def offers(one: Setting | None) -> bool:
        return bool(one and isinstance(one.kind, Choice) and one.kind.offers(place.value))

    if not (place.is_for_all_commands and isinstance(setting.kind, Choice)) or offers(setting):
        return False
    namesakes = (settings_of(command).get(setting.name) for command in COMMANDS)
    return any(offers(one) for one in namesakes if one and not one.is_local)


def _converted(setting: Setting, given: _Given) -> Any:
    items = _texts(setting, given)
    if setting.is_never_empty and not (items and all(item.strip() for item in items)):
        raise DqError(f"{given.spelling} is empty. Give it a value, or leave it out.")
    try:
        values = tuple(map(setting.kind, items))
    except (click.BadParameter, ValueError) as error:
        raise DqError(f"{given.spelling}{' ' if str(error).startswith('takes ') else ': '}{error}") from None
    return values if setting.is_repeatable else values[0]


def _texts(setting: Setting, given: _Given) -> list[str]:
    """A keyword or a value in a file, as the items that the command line would give."""
    value, metavar = given.value, setting.metavar or ""
    if isinstance(value, Mapping) and metavar == "YAML":
        return [json.dumps(value, default=str)]
    if isinstance(value, Mapping) and "=" in metavar:
        return [f"{key}={_text(item, given)}" for key, item in value.items()]
    if isinstance(value, timedelta) and metavar in ("SPAN", "TIME"):
        minutes = int(value.total_seconds() // 60)
        return [f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"]
    if isinstance(value, bool) and not setting.is_flag:
        raise DqError(f"{given.spelling} takes {metavar or 'a word'}, not {_text(value, given)}. Correct it.")
    if isinstance(value, list | tuple | set) and not setting.is_repeatable:
        raise DqError(f"{given.spelling} takes one value, not a list. Correct it.")
    return [_text(item, given) for item in (value if isinstance(value, list | tuple | set) else [value])]


def _text(value: Any, given: _Given) -> str:
    if not isinstance(value, str | int | float | date | os.PathLike):
        found = "a mapping" if isinstance(value, Mapping) else "null" if value is None else type(value).__name__
        raise DqError(f"{given.spelling} takes text or a number, not {found}. Correct it.")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _drop_outranked_connection(given: dict[str, _Given]) -> None:
    """dq.yml's default database gives way to one that an argument or a variable names in another way."""
    rivals = {name: given[name] for name in ("connect", "connection_env", "target") if name in given}

    def named(items: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(item for item in items if re.match(r"[\w .-]+=", item))

    stronger = [(name, one.value) for name, one in rivals.items() if one.source < Source.FILE]
    if any(name == "target" or named(value) != value for name, value in stronger):
        for name, one in rivals.items():
            if name != "target" and one.source is Source.FILE:
                given[name] = replace(one, value=named(one.value))
