"""What every reader takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dq_runner.connections import Connection
from dq_runner.rules import Subject


@dataclass(frozen=True, slots=True)
class Format:
    """How a reader's input is recognised. Each reader's package has one, as `FORMAT`."""

    name: str
    title: str
    module: str
    """Its `read(path, options)` reads the format. It is imported only then."""
    keys: tuple[str, ...] = ()
    """A file with one of these top-level keys is of this format."""
    markers: tuple[str, ...] = ()
    """A folder that holds one of these paths is of this format."""
    options: tuple[str, ...] = ()
    """The fields of `ReadOptions` that mean something to this format alone."""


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
class ReadOptions:
    variables: Mapping[str, str] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """Keys, or their last parts."""
    namespaces: tuple[str, ...] = ()
    rule_sets: tuple[str, ...] = ()
    keep_empty: bool = False
    """Whether a table without rules is a subject too, to be profiled."""
    implied: bool = True
    """Whether what a contract's schema and service levels imply becomes rules too."""
    server: str | None = None
    table_names: Mapping[str, str] = field(default_factory=dict)
    """Dotted table names in the rule files, or their first parts, and what stands for them in the database."""
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values to select, by id, asset, field, type and dimension."""
    drafts: Mapping[str, list[Any]] = field(default_factory=dict)
    """By a Hop record's key, the `qualityRules` to read in place of those in its file."""

    @property
    def is_scoped(self) -> bool:
        return bool(self.groups or self.subjects or self.namespaces)

    def scopes_of(self, key: str) -> set[str]:
        """The `subjects` and `namespaces` that take in a key. A namespace is a prefix of whole path segments."""
        return {name for name in self.subjects if f"/{key}".endswith(f"/{name}") or key.endswith(f".{name}")} | {
            prefix for prefix in self.namespaces if key.startswith((f"{prefix.rstrip('/')}/", f"{prefix}."))
        }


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
