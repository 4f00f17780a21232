"""A value as somebody gave it, and as its setting reads it."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import click

from dq_runner.errors import DqError
from dq_runner.settings.caller import Source
from dq_runner.settings.commands import COMMANDS
from dq_runner.settings.config_file import read_config, settings_in_file, with_variables, wrong_keys
from dq_runner.settings.declaration import Setting


@dataclass(frozen=True, slots=True)
class Given:
    value: Any
    source: Source
    spelling: str
    """How a message names it: --load-id, `load_id`, DQ_LOAD_ID or `load_id` (dq.yml, line 3)."""


def read(setting: Setting, given: Given) -> Any:
    """The value in the setting's own kind."""
    items = as_texts(setting, given)
    if setting.is_never_empty and not (items and all(item.strip() for item in items)):
        is_set = " set but" if given.source.is_variable else ""
        raise DqError(f"{given.spelling} is{is_set} empty. Give it a value, or leave it out.")
    try:
        values = tuple(map(setting.kind, items))
    except (click.BadParameter, ValueError) as error:
        cause = str(error)
        if given.source.is_file and "${" in str(given.value):  # which may be a secret
            cause = f"the value of {given.value} is not valid for this setting. Correct the variable."
        raise DqError(f"{given.spelling}{' ' if cause.startswith('takes ') else ': '}{cause}") from None
    return values if setting.is_repeatable else values[0]


def as_texts(setting: Setting, given: Given) -> list[str]:
    """A keyword, or a value in a file, as the items that the command line would give."""
    value = with_variables(given.value, given.spelling) if given.source.is_file else given.value
    metavar = setting.metavar or ""
    if isinstance(value, Mapping) and metavar == "YAML":
        return [json.dumps(value, default=str)]
    if isinstance(value, Mapping) and "=" in metavar:
        return [f"{key}={_text(item, given)}" for key, item in value.items()]
    if isinstance(value, timedelta) and metavar == "SECONDS":
        return [str(value.total_seconds())]
    if isinstance(value, timedelta) and metavar in ("SPAN", "TIME"):
        minutes = math.ceil(value.total_seconds() / 60)
        return [f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"]
    if isinstance(value, bool) and not setting.is_flag:
        raise DqError(f"{given.spelling} takes {metavar or 'a word'}, not {_text(value, given)}. Correct it.")
    if not isinstance(value, list | tuple | set):
        return [_text(value, given)]
    if not setting.is_repeatable:
        raise DqError(f"{given.spelling} takes one value, not a list. Correct it.")
    return [_text(item, given) for item in value]


def _text(value: Any, given: Given) -> str:
    if not isinstance(value, str | int | float | date | os.PathLike):
        found = "a mapping" if isinstance(value, Mapping) else "null" if value is None else type(value).__name__
        raise DqError(f"{given.spelling} takes text or a number, not {found}. Correct it.")
    if type(value) is float:
        return f"{Decimal(str(value)):f}"  # and not 1e-05
    return str(value).lower() if isinstance(value, bool) else str(value)


def problems_of_settings(address: str) -> list[str]:
    """What is wrong with the settings of a dq.yml, for any command. A value with a variable is not known yet."""
    file = read_config(address, checks_keys=False)
    assert file
    problems = wrong_keys(file.name, file.document)
    complaints: dict[str, list[str | None]] = {}
    for command in COMMANDS:
        for name, setting in settings_in_file(command).items():
            for value, place, source in file.entries(command, name):
                if value is not None and "${" not in str(value) and not (source.is_shared and setting.is_local):
                    given = Given(value, source, f"{place}: `{name}`")
                    complaints.setdefault(given.spelling, []).append(_complaint(setting, given))
    # A value for all commands need suit only one, as a format does.
    return problems + [str(own[0]) for own in complaints.values() if all(own)]


def _complaint(setting: Setting, given: Given) -> str | None:
    try:
        read(setting, given)
    except DqError as error:
        return str(error)
    return None
