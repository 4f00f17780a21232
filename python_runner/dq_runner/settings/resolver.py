"""Settles a command's options. The first of these wins: argument or keyword, variable, dq.yml, dbt var, default."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import reduce
from operator import add
from typing import Any, TypeVar

from dq_runner.connections import named_item
from dq_runner.errors import DqError
from dq_runner.settings.caller import Caller, Source
from dq_runner.settings.commands import COMMANDS, meant_setting, settings_of
from dq_runner.settings.config_file import ConfigFile, config_among_rules, read_config
from dq_runner.settings.declaration import Setting, declared_in, filled
from dq_runner.settings.kinds import Choice
from dq_runner.settings.shared import Options
from dq_runner.settings.values import Given, as_texts, read

SomeOptions = TypeVar("SomeOptions", bound=Options)
Found = dict[str, list[Given]]
"""By a setting's name, the values that count, the strongest first. There are several only if they add up."""


def resolve(
    command: str,
    stated: Mapping[str, Any],
    caller: Caller,
    base: Options | None = None,
    only: Collection[str] = (),
    rules: Sequence[str] = (),
) -> Any:
    """`stated` holds arguments or keywords, with None for those not given.

    A `base` is options that are settled already. Then only `stated` is added, and no variable or file is read.
    With `only`, all other settings are left out, and so are their mistakes. One of the `rules` may be a file with settings.
    """
    settings = {name: one for name, one in settings_of(command).items() if not only or name in (*only, "config")}
    if unknown := [name for name in stated if name not in settings and not only]:
        raise DqError(*(f"{command}() has no setting `{name}`. {meant_setting(name, settings)}" for name in unknown))
    inherited = {} if base is None else _inherited(command, base)
    if base is None:
        checks_keys = not only and command != "lint"  # which names them along with all other problems
        caller, found = _from_all_places(command, settings, stated, caller, rules, checks_keys=checks_keys)
    else:
        given = {name: stated[name] for name in settings if stated.get(name) is not None}
        caller, found = base.caller, {name: [Given(value, Source.CALL, f"`{name}`")] for name, value in given.items()}
    values = {name: [read(settings[name], one) for one in places] for name, places in found.items()}
    hidden = zip(found.get("exclude", ()), values.get("exclude", ()), strict=True)
    caller = replace(
        caller,
        sources={**caller.sources, **{name: places[0].source for name, places in found.items()}},
        spellings={**caller.spellings, **{settings[name].option: places[0].spelling for name, places in found.items()}},
        shared_columns=(
            *caller.shared_columns,
            *(name for one, names in hidden if one.source.is_shared for name in names),
        ),
    )
    try:
        if missing := [one.option for one in settings.values() if one.is_required and one.name not in caller.sources]:
            raise DqError(*(f"{option} is missing. Give it." for option in missing))
        options = COMMANDS[command](**inherited | {"caller": caller})
        return filled(options, [(settings[name], reduce(add, reversed(own))) for name, own in values.items()])
    except DqError as error:
        raise DqError(*map(caller.in_own_words, error.problems)) from None


def with_dbt_vars(options: SomeOptions, value_of: Callable[[str], Any]) -> SomeOptions:
    """The options with a dbt project's vars for the settings that nobody gave."""
    values = [
        (one, read(one, Given(value, Source.DBT_VAR, f"The var {one.dbt_var}")))
        for one in declared_in(options)
        if one.dbt_var and (one.adds_up or one.name not in options.caller.sources)
        if (value := value_of(one.dbt_var)) not in (None, "")
    ]
    completed: SomeOptions = filled(options, values, keeps_stated=True)
    return completed


def as_arguments(command: str, stated: Mapping[str, Any]) -> list[str]:
    """Arguments or keywords as a command line."""
    arguments = []
    for setting in (one for one in settings_of(command).values() if stated.get(one.name) is not None):
        if not (items := as_texts(setting, Given(stated[setting.name], Source.CALL, setting.option))):
            raise DqError(f"{setting.option} is empty. Give it a value, or leave it out.")
        if setting.is_flag:
            arguments.append(setting.option if setting.kind(items[0]) else setting.opposite)
        else:
            arguments += [f"{setting.option}={item}" for item in items]
    return arguments


def _inherited(command: str, base: Options) -> dict[str, Any]:
    """What the command's own class of options takes over from the one that was passed."""
    own = COMMANDS[command]
    if not (isinstance(base, Options) and issubclass(own, type(base))):
        raise DqError(f"{command}() cannot take {type(base).__name__} as `options`. Give its settings as keywords.")
    redeclared = () if type(base) is own else own.__annotations__
    return {one.name: getattr(base, one.name) for one in fields(base) if one.name not in redeclared}


def _from_all_places(
    command: str,
    settings: Mapping[str, Setting],
    stated: Mapping[str, Any],
    caller: Caller,
    rules: Sequence[str],
    *,
    checks_keys: bool,
) -> tuple[Caller, Found]:
    if not caller.is_command_line:
        opposites = {one.opposite: f"`{one.name}=False`" for one in settings.values() if one.is_flag}
        caller = replace(caller, spellings=opposites | {one.option: f"`{one.name}`" for one in settings.values()})
    named = next(_places(command, settings["config"], stated, caller, []), None)
    file = read_config(read(settings["config"], named) if named else None, checks_keys=checks_keys)
    files = [
        one for one in (config_among_rules(rules, file, checks_keys=checks_keys), file) if one and one.has_settings
    ]
    found = {}
    for name, setting in settings.items():
        places = [one for one in _places(command, setting, stated, caller, files) if not _is_for_another(setting, one)]
        if places:
            found[name] = places if setting.adds_up else places[:1]
    counted = {name: kept for name in found if (kept := _unless_outranked(settings[name], found))}
    own_rules = file.name if file and "tables" in file.document else None
    return replace(caller, sources={}, setting_files=tuple(one.name for one in files), own_rules=own_rules), counted


def _places(
    command: str, setting: Setting, stated: Mapping[str, Any], caller: Caller, files: Sequence[ConfigFile]
) -> Iterator[Given]:
    """What each place says of the setting, the strongest first."""
    if stated.get(setting.name) is not None:
        yield Given(stated[setting.name], Source.CALL, caller.in_own_words(setting.option))
    for variable, source in zip(
        setting.variables(command), (Source.OWN_VARIABLE, Source.SHARED_VARIABLE), strict=False
    ):
        if (value := os.environ.get(variable)) is not None and (value.strip() or setting.is_never_empty):
            lines = [line for line in value.split("\n") if line.strip()]
            yield Given(lines if setting.is_repeatable else value, source, variable)
    for value, place, source in (entry for file in files for entry in file.entries(command, setting.name)):
        if not (source.is_shared and setting.is_local) and (value is not None or setting.is_never_empty):
            yield Given("" if value is None else value, source, f"`{setting.name}` ({place})")


def _is_for_another(setting: Setting, given: Given) -> bool:
    """DQ_FORMAT=junit is left to the commands that have that format."""

    def offers(one: Setting) -> bool:
        return isinstance(one.kind, Choice) and one.kind.offers(given.value)

    if not (given.source.is_shared and isinstance(setting.kind, Choice)) or offers(setting):
        return False
    namesakes = (settings_of(command).get(setting.name) for command in COMMANDS)
    return any(offers(one) for one in namesakes if one and not one.is_local)


def _unless_outranked(setting: Setting, found: Found) -> list[Given]:
    """`--target prod` must not lose to the `connect` of dq.yml. Of a variable's items, those with a NAME= stay."""
    own = found[setting.name][0]
    if not any(found[rival][0].source < own.source for rival in setting.gives_way_to if rival in found):
        return found[setting.name]
    named = [item for item in own.value if named_item(item)[0] is not None] if own.source.is_variable else []
    return [replace(own, value=named)] if named else []
