"""Who runs a command: how they gave its settings, and where they see what it finds."""

import logging
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from dq_runner.model.report import Report

if TYPE_CHECKING:
    from dq_runner.settings.options import MeasureOptions


class Display:
    """What a command shows as it goes. A Python program gets its lines from the logger `dq_runner`."""

    def busy(self) -> AbstractContextManager[object]:
        """Entered for as long as the command works."""
        return nullcontext()

    def progress(self, name: str, total: int | None) -> None:
        """Told the name of what was just finished, and how many there are in all if that is known."""

    def step(self, line: str) -> None:
        """Told of each step of a long command, for someone who reads its log."""
        logging.getLogger("dq_runner").info(line)

    def show(self, report: Report, options: "MeasureOptions") -> None:
        """Given the report before any alert is sent, with the options that say who may see its values."""

    def write(self, text: str) -> None:
        """For stdout."""
        print(text, end="", flush=True)

    def say(self, line: str) -> None:
        """For stderr or a log."""
        logging.getLogger("dq_runner").warning(line)


class Source(IntEnum):
    """Where a value came from. The lowest wins."""

    CALL = 1
    """An argument or a keyword."""
    OWN_VARIABLE = 2
    SHARED_VARIABLE = 3
    SECTION_OF_RULES = 4
    """Of a file like dq.yml that was given as RULES."""
    TOP_OF_RULES = 5
    SECTION = 6
    """Of dq.yml, for one command."""
    TOP_OF_FILE = 7
    DBT_VAR = 8

    @property
    def is_variable(self) -> bool:
        return self in (Source.OWN_VARIABLE, Source.SHARED_VARIABLE)

    @property
    def is_file(self) -> bool:
        return Source.SECTION_OF_RULES <= self <= Source.TOP_OF_FILE

    @property
    def is_shared(self) -> bool:
        """Whether it speaks to all commands."""
        return self in (Source.SHARED_VARIABLE, Source.TOP_OF_RULES, Source.TOP_OF_FILE)


@dataclass(frozen=True, slots=True)
class Caller:
    sources: Mapping[str, Source] = field(default_factory=dict)
    """By name, for each setting that was given."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """What to call an option in a message, where that is not `--load-id` but `DQ_LOAD_ID` or a keyword."""
    shared_columns: tuple[str, ...] = ()
    """The columns that are excluded for all commands, and so may be those of other tables."""
    checks_columns: bool = True
    """Whether an excluded column that no table of the run has is a mistake."""
    setting_files: tuple[str, ...] = ()
    """Those that were read."""
    own_rules: str | None = None
    """dq.yml or the file of --config, if it has `tables`. It stands in when no RULES are given."""
    frames: Mapping[str, Any] = field(default_factory=dict)
    """A program's frames, by the addresses that stand for them in `data`."""
    is_command_line: bool = False
    display: Display = field(default_factory=Display)

    @property
    def notices(self) -> tuple[str, ...]:
        return (f"Settings were read from {' and '.join(self.setting_files)}.",) if self.setting_files else ()

    def is_stated(self, name: str) -> bool:
        return self.sources.get(name) is Source.CALL

    def is_shared(self, name: str) -> bool:
        return self.sources.get(name, Source.CALL).is_shared

    def is_from_file(self, name: str) -> bool:
        return self.sources.get(name, Source.CALL).is_file

    def is_ambient(self, name: str) -> bool:
        """Whether a setting came from a variable or a file, and so may be meant for other calls than this one."""
        return self.sources.get(name, Source.CALL) is not Source.CALL

    def in_own_words(self, message: str) -> str:
        """The message with each option spelt as this caller spells it. A command in backticks stays as it is."""
        return re.sub(
            r"`[^`]*`|(?<![^\s(])--[a-z][a-z-]*+(?![./]\w)",
            lambda found: self.spellings.get(found[0], found[0]),
            message,
        )
