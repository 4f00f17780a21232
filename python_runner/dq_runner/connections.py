"""Where a connection name points: `--connect`, then a dbt target, then the rule files' own settings."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dq_runner.engines import MEMORY
from dq_runner.engines.addresses import from_url, is_address
from dq_runner.engines.connection import Connection
from dq_runner.engines.profiles import Profiles, dbt_variable
from dq_runner.errors import DqError

__all__ = ["MEMORY", "Connection", "Connections", "from_url", "is_address", "named_item"]

_NAMED = re.compile(r"([\w .-]+)=(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Connections:
    """The connections that the user gave. The key None is the default, which serves any name not given."""

    given: Mapping[str | None, Connection] = field(default_factory=dict)
    profiles_dir: Path | None = None
    target: str | None = None

    @classmethod
    def parse(
        cls,
        connect: Iterable[str] = (),
        connection_env: Iterable[str] = (),
        profiles_dir: Path | None = None,
        target: str | None = None,
        connect_to: Callable[[str | None, str], Connection] = lambda name, url: from_url(name or "default", url),
    ) -> "Connections":
        """From `[NAME=]URL` and `[NAME=]VARIABLE` items."""
        pairs = [named_item(item) for item in connect]
        for name, variable in map(named_item, connection_env):
            if not os.environ.get(variable):
                raise DqError(
                    f"--connection-env for {name or 'the default'}: its variable is not set. Export it first."
                )
            pairs.append((name, os.environ[variable]))
        names = [name for name, _ in pairs]
        for name in names:
            if names.count(name) > 1:
                raise DqError(f"Connection {name or 'default'} is given twice. Give each once, as NAME=URL.")
        return cls({name: connect_to(name, address) for name, address in pairs}, profiles_dir, target)

    def over(self, weaker: "Connections") -> "Connections":
        """These, completed by others. A database that these name replaces all of the others'."""
        given = self.given if self.given or self.target else weaker.given
        return Connections(given, self.profiles_dir or weaker.profiles_dir, self.target or weaker.target)

    @property
    def has_dbt_default(self) -> bool:
        """Whether an option or one of dbt's variables says which dbt target to use."""
        return bool(self.target or dbt_variable("target") or Profiles(self.profiles_dir).named_folder)

    def resolve(self, name: str | None, fallbacks: Sequence[Callable[[str], Connection | None]] = ()) -> Connection:
        """The connection for a name in a rule file; `fallbacks` are that file's own definitions."""
        named = {key.lower(): connection for key, connection in self.given.items() if key}
        if name and name.lower() in named:
            return named[name.lower()]
        if None in self.given:
            return self.given[None]
        if name is None and len(named) == 1:
            return next(iter(named.values()))
        profiles = Profiles(self.profiles_dir)
        if name and (found := profiles.target(name)):
            return found
        for fallback in fallbacks if name and not self.target else ():
            if found := fallback(name or ""):
                return found
        if target := self.target or dbt_variable("target"):
            if found := profiles.target(target):
                return found
            raise DqError(f"No profiles.yml has the target {target}. Check --target and --profiles-dir.")
        if name is None and profiles.named_folder and (found := profiles.target(None)):
            return found
        if name is None:
            raise DqError("No database is named. Pass --connect URL, or --target with a dbt target.")
        raise DqError(f"Connection {name} is not defined. Pass --connect {name}=URL, or add a dbt target of that name.")


def named_item(item: str) -> tuple[str | None, str]:
    """The two parts of `[NAME=]VALUE`."""
    named = _NAMED.fullmatch(item)
    return (named[1].strip(), named[2]) if named else (None, item)
