"""What every reader takes and gives."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from dq_runner.connections import Connection
from dq_runner.formats.entries import bare_key
from dq_runner.model.rules import Subject

Given = str | Mapping[str, Any]
"""One of the RULES: an address, or from a program an entry of `dq.rules`."""


@dataclass(frozen=True, slots=True)
class Format:
    """How a reader's input is recognised. Each reader's package has one, as `FORMAT`."""

    name: str
    title: str
    module: str
    """Its `read(path, options)` reads the format. It is imported only then."""
    keys: tuple[str, ...] = ()
    """A file with one of these top-level keys is of this format."""
    key_start: str | None = None
    """So is one with a top-level key whose `bare_key` starts with this pattern."""
    shared_key_start: str | None = None
    """The same for the keys that count in the run's other files too. Files with one are the readers' `shared_files`."""
    markers: tuple[str, ...] = ()
    """A folder that holds one of these paths is of this format."""
    options: tuple[str, ...] = ()
    """The fields of `ReadOptions` that mean something to this format alone."""

    def has_key(self, bare_keys: Collection[str]) -> bool:
        own = set(map(bare_key, self.keys))
        return any(key in own or (self.key_start and re.match(self.key_start, key)) for key in bare_keys)

    def has_shared_key(self, keys: Collection[str]) -> bool:
        return any(self.shared_key_start and re.match(self.shared_key_start, bare_key(key)) for key in keys)


@dataclass(frozen=True, slots=True)
class Notification:
    """Whom a rule file wants told about a run, and when."""

    subjects: tuple[str, ...]
    """The keys of the subjects that it is about."""
    emails: tuple[str, ...] = ()
    score_below: float | None = None
    on_error: bool = False
    """When the run itself fails, whatever the data is like."""
    on_end: bool = False
    addresses: tuple[str, ...] = field(default=(), repr=False)
    """Those of apprise, which hold secrets."""
    on_findings: bool = False
    is_for_loads: bool = False
    """Whether it is sent by `split` alone."""
    problem: str | None = None
    """Why it cannot be sent."""


@dataclass(frozen=True, slots=True)
class RuleSource:
    """One RULES argument, read."""

    subjects: tuple[Subject, ...]
    connection: Callable[[str], Connection | None] = lambda name: None
    """The source's own definition of a connection name."""
    notices: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """Every subject that the source has, in scope or not, with rules or not."""
    notifications: tuple[Notification, ...] = ()
    variable: Callable[[str], str | None] = lambda name: None
    """The value that the source itself gives a variable."""
    history: tuple[str | None, str | None] | None = None
    """The connection and schema at which the source lists history tables."""
    address: str = ""
    """The RULES argument itself."""
