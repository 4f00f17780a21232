"""dq.yml, which holds settings for all commands or for one. Its `tables` are read as a rule file, by formats/dq.

connect: ${WAREHOUSE_URL}
split: {good: "table:clean.orders"}
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.settings.caller import Source
from dq_runner.settings.commands import COMMANDS, meant_setting, settings_of
from dq_runner.settings.declaration import Setting

DEFAULT_NAME = "dq.yml"
RULE_KEYS = ("tables", "rule_sets")


@dataclass(frozen=True, slots=True)
class ConfigFile:
    name: str
    document: Any
    """A mapping that knows its lines."""
    is_rules: bool = False
    """Whether it was given as RULES. Its settings then win over those of the current folder."""

    @property
    def has_settings(self) -> bool:
        return not self.document or any(key not in RULE_KEYS for key in self.document)

    def entries(self, command: str, key: str) -> Iterator[tuple[Any, str, Source]]:
        """The key's value for this command and then for all, each with its place."""
        section = self.document.get(command)
        own, top = (
            (Source.SECTION_OF_RULES, Source.TOP_OF_RULES) if self.is_rules else (Source.SECTION, Source.TOP_OF_FILE)
        )
        mappings: list[Any] = [section, self.document] if isinstance(section, Mapping) else [self.document]
        for mapping in mappings:
            if key in mapping and not (mapping is self.document and is_section(key, mapping[key])):
                yield mapping[key], f"{self.name}, line {mapping.lines[key]}", top if mapping is self.document else own


def read_config(address: str | None, *, checks_keys: bool = True) -> ConfigFile | None:
    """The file that is named, or else the current folder's. All of its keys are checked, whichever command runs."""
    if not (address or Path(DEFAULT_NAME).exists()):
        if Path("dq.yaml").exists():
            raise DqError(
                f"dq.yaml: rename it to {DEFAULT_NAME} if it holds settings, and to any other name if it does not."
            )
        return None
    from dq_runner.files import local_copy
    from dq_runner.formats.documents import Map, read_documents

    name = address or DEFAULT_NAME
    document, *others = read_documents(local_copy(name)) or [Map()]
    if others or not isinstance(document, Map):
        raise DqError(f"{name}: must hold one mapping of settings, such as `persist: true`. Correct it.")
    if checks_keys and (problems := wrong_keys(name, document)):
        raise DqError(*problems)
    return ConfigFile(name, document)


def config_among_rules(addresses: Sequence[str], usual: ConfigFile | None, *, checks_keys: bool) -> ConfigFile | None:
    """The file among RULES that has settings of its own, unless that is the `usual` one."""
    if not addresses:
        return None
    from dq_runner.formats.detection import file_in_own_format

    names = {os.path.realpath(name): name for name in map(file_in_own_format, addresses) if name}
    names.pop(os.path.realpath(usual.name) if usual else "", None)
    files = [read_config(name, checks_keys=checks_keys) for name in names.values()]
    having = [replace(file, is_rules=True) for file in files if file and file.has_settings]
    if len(having) > 1:
        raise DqError(f"{having[0].name} and {having[1].name} both have settings. Run each file by itself.")
    return next(iter(having), None)


def wrong_keys(name: str, document: Any) -> list[str]:
    return [f"{name}, line {line}: {problem}" for line, problem in _wrong_keys(document)]


def is_section(key: str, value: Any) -> bool:
    """`profile` is both a command and a flag."""
    return key in COMMANDS and (value is None or isinstance(value, Mapping))


def settings_in_file(command: str) -> dict[str, Setting]:
    return {name: one for name, one in settings_of(command).items() if name != "config"}


def shared_settings() -> dict[str, Setting]:
    """`dry_run` is not among them: at the top, it would seem to keep every command from writing."""
    every = (item for command in COMMANDS for item in settings_in_file(command).items())
    return {name: one for name, one in every if not one.is_local and name != "dry_run"}


def _wrong_keys(document: Any) -> Iterator[tuple[int, str]]:
    shared = shared_settings()
    for key, value in document.items():
        line, takers = document.lines[key], [command for command in COMMANDS if key in settings_in_file(command)]
        inner_commands = [f"{command}:" for command in COMMANDS if command.startswith(f"{key}_")]
        if is_section(key, value):
            own = settings_in_file(key)
            for unknown in (name for name in value or () if name not in own):
                is_of_gate = key == "schedule" and unknown in settings_of("gate")
                advice = "Its runs take theirs from `gate:`." if is_of_gate else meant_setting(unknown, own)
                yield value.lines[unknown], f"{key} has no setting `{unknown}`. {advice}"
        elif inner_commands and isinstance(value, Mapping):
            yield line, f"`{key}` is not a command. Put its settings under one of {' '.join(inner_commands)}"
        elif key in shared or key in RULE_KEYS:
            continue
        elif key in ("rules", "columns", "owners"):
            yield line, f"`{key}` belongs to a table. Put it under `tables:`, and there under the table's name."
        elif key in COMMANDS:
            yield line, f"`{key}` is a command, so it takes a mapping of settings. Indent them under it."
        elif takers:
            yield line, f"`{key}` is set for one command at a time. Put it under `{takers[0]}:`."
        else:
            yield line, f"there is no setting `{key}`. {meant_setting(key, shared, [*COMMANDS, *RULE_KEYS])}"


def with_variables(value: Any, place: str, variables: Mapping[str, str] = os.environ) -> Any:
    """The value with each ${NAME} taken from the environment. $${NAME} stands for that text itself."""

    def value_of(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if not re.fullmatch(r"\w+", found[2]):
            raise DqError(f"{place}: {found[0]} is not understood. Write the variable's name alone, as ${{NAME}}.")
        if not variables.get(found[2]):
            advice = "Export it." if variables is os.environ else f"Export it, or pass --var {found[2]}=VALUE."
            raise DqError(f"{place}: the variable {found[2]} is not set, or is empty. {advice}")
        return variables[found[2]]

    if isinstance(value, Mapping):
        return {key: with_variables(item, place, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [with_variables(item, place, variables) for item in value]
    return re.sub(r"(\$?)\$\{([^}]*)\}", value_of, value) if isinstance(value, str) else value
