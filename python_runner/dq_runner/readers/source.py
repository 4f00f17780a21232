"""What every reader takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from dq_runner.connections import Connection
from dq_runner.rules import Subject


@dataclass(frozen=True, slots=True)
class ReadOptions:
    variables: Mapping[str, str] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    """Keys, or their last parts."""
    namespaces: tuple[str, ...] = ()
    rule_sets: tuple[str, ...] = ()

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
