"""dq.yml, which holds settings for all commands or for one.

connect: ${WAREHOUSE_URL}
split: {good: "table:clean.orders"}
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.settings.commands import COMMANDS, settings_of

DEFAULT_NAME = "dq.yml"


@dataclass(frozen=True, slots=True)
class ConfigFile:
    name: str
    document: Any
    """A mapping that knows its lines."""

    def entries(self, command: str, key: str) -> Iterator[tuple[Any, str, bool]]:
        """The key's value for this command and then for all, each with its place and whether it is for all."""
        section = self.document.get(command)
        mappings: list[Any] = [section, self.document] if isinstance(section, Mapping) else [self.document]
        for mapping in mappings:
            if key in mapping and not (mapping is self.document and _is_section(key, mapping[key])):
                yield mapping[key], f"{self.name}, line {mapping.lines[key]}", mapping is self.document


def read_config(address: str | None) -> ConfigFile | None:
    """The file that is named, or else the current folder's. All of its keys are checked, whichever command runs."""
    if not (address or Path(DEFAULT_NAME).exists()):
        if Path("dq.yaml").exists():
            raise DqError(f"dq.yaml: settings are read from {DEFAULT_NAME}. Rename it, or name it with --config.")
        return None
    from dq_runner.files import local_copy
    from dq_runner.formats.documents import Map, read_documents

    name = address or DEFAULT_NAME
    document, *others = read_documents(local_copy(name)) or [Map()]
    if others or not isinstance(document, Map):
        raise DqError(f"{name}: must hold one mapping of settings, such as `persist: true`. Correct it.")
    if problems := list(_wrong_keys(document)):
        raise DqError(*(f"{name}, line {line}: {problem}" for line, problem in problems))
    return ConfigFile(name, document)


def _is_section(key: str, value: Any) -> bool:
    """`profile` is both a command and a flag."""
    return key in COMMANDS and (value is None or isinstance(value, Mapping))


def _keys_of(command: str) -> list[str]:
    return [name for name in settings_of(command) if name != "config"]


def _wrong_keys(document: Any) -> Iterator[tuple[int, str]]:
    for_all = {name for command in COMMANDS for name in _keys_of(command) if not settings_of(command)[name].is_local}
    for key, value in document.items():
        line, takers = document.lines[key], [command for command in COMMANDS if key in _keys_of(command)]
        inner_commands = [f"{command}:" for command in COMMANDS if command.startswith(f"{key}_")]
        if _is_section(key, value):
            for unknown in (name for name in value or () if name not in _keys_of(key)):
                yield value.lines[unknown], f"{key} has no setting `{unknown}`. {choices(unknown, _keys_of(key))}"
        elif inner_commands and isinstance(value, Mapping):
            yield line, f"`{key}` is not a command. Put its settings under one of {' '.join(inner_commands)}"
        elif key in for_all:
            continue
        elif key in COMMANDS:
            yield line, f"`{key}` is a command, so it takes a mapping of settings. Indent them under it."
        elif takers:
            yield line, f"`{key}` is set for one command at a time. Put it under `{takers[0]}:`."
        else:
            yield line, f"there is no setting `{key}`. {choices(key, {*for_all, *COMMANDS})}"


def with_variables(value: Any, place: str) -> Any:
    """The value with each ${NAME} taken from the environment. $${NAME} stands for that text itself."""

    def value_of(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if not os.environ.get(found[2]):
            raise DqError(f"{place}: the variable {found[2]} is not set, or is empty. Export it.")
        return os.environ[found[2]]

    if isinstance(value, Mapping):
        return {key: with_variables(item, place) for key, item in value.items()}
    if isinstance(value, list):
        return [with_variables(item, place) for item in value]
    return re.sub(r"(\$?)\$\{([^}]*)\}", value_of, value) if isinstance(value, str) else value
