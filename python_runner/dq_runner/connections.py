"""Where a connection name points: `--connect`, then a dbt target, then the rule files' own settings."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.engines import MEMORY
from dq_runner.engines.addresses import from_target, from_url, is_address
from dq_runner.engines.connection import Connection
from dq_runner.errors import DqError

__all__ = ["MEMORY", "Connection", "Connections", "from_url", "is_address", "read_target"]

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
    ) -> "Connections":
        """From `[NAME=]URL` and `[NAME=]VARIABLE` items."""
        pairs = [_split(item) for item in connect]
        for name, variable in map(_split, connection_env):
            if not os.environ.get(variable):
                raise DqError(
                    f"--connection-env for {name or 'the default'}: its variable is not set. Export it first."
                )
            pairs.append((name, os.environ[variable]))
        names = [name for name, _ in pairs]
        for name in names:
            if names.count(name) > 1:
                raise DqError(f"Connection {name or 'default'} is given twice. Give each once, as NAME=URL.")
        return cls({name: from_url(name or "default", url) for name, url in pairs}, profiles_dir, target)

    def resolve(self, name: str | None, fallbacks: Sequence[Callable[[str], Connection | None]] = ()) -> Connection:
        """The connection for a name in a rule file; `fallbacks` are that file's own definitions."""
        named = {key.lower(): connection for key, connection in self.given.items() if key}
        if name and name.lower() in named:
            return named[name.lower()]
        if None in self.given:
            return self.given[None]
        if name is None and len(named) == 1:
            return next(iter(named.values()))
        if name and (found := self._dbt_target(name)):
            return found
        if self.target:
            if found := self._dbt_target(self.target):
                return found
            raise DqError(f"--target {self.target}: no profiles.yml has that target. Check it and --profiles-dir.")
        for fallback in fallbacks if name else ():
            if found := fallback(name or ""):
                return found
        if name is None and self.profiles_dir and (found := self._dbt_target(None)):
            return found
        if name is None:
            raise DqError("No database is named. Pass --connect URL, or --target with a dbt target.")
        raise DqError(f"Connection {name} is not defined. Pass --connect {name}=URL, or add a dbt target of that name.")

    def _dbt_target(self, name: str | None) -> Connection | None:
        """The target of that name, or the default target, of the one profile that has it."""
        folders = [self.profiles_dir or os.environ.get("DBT_PROFILES_DIR") or Path()]
        if folders == [Path()] and not self.profiles_dir:
            folders.append(Path.home() / ".dbt")
        path = next((file for folder in folders if (file := Path(folder) / "profiles.yml").is_file()), None)
        if path is None:
            if self.profiles_dir:
                raise DqError(f"--profiles-dir {self.profiles_dir}: it holds no profiles.yml. Check the path.")
            return None
        return read_target(path, name)


def _split(item: str) -> tuple[str | None, str]:
    named = _NAMED.fullmatch(item)
    return (named[1].strip(), named[2]) if named else (None, item)


def read_target(
    path: Path, name: str | None, profile_name: str | None = None, fill_in: Callable[[Any], dict[str, Any]] = dict
) -> Connection | None:
    """`fill_in` may render some of a target's Jinja. dbt renders the rest."""
    import yaml

    try:
        profiles = yaml.safe_load(path.read_bytes()) or {}
        candidates = {
            profile: (target, settings)
            for profile, body in profiles.items()
            for target, settings in (body.get("outputs") or {}).items()
            if target.lower()
            == (name or _rendered(path, fill_in({"target": body.get("target", "default")}))["target"]).lower()
        }
    except (yaml.YAMLError, AttributeError, OSError):
        raise DqError(f"{path}: is not a valid dbt profiles file. Run `dbt debug` to see why.") from None
    if chosen := profile_name or os.environ.get("DBT_PROFILE"):
        candidates = {profile: found for profile, found in candidates.items() if profile == chosen}
    if len(candidates) > 1:
        raise DqError(f"{path}: the profiles {', '.join(candidates)} all fit. Set DBT_PROFILE to the one to use.")
    for target, raw in candidates.values():
        return from_target(target, _rendered(path, fill_in(raw)), path)
    return None


def _rendered(path: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """A target with `env_var` and the like filled in by dbt, which is imported only if it is needed."""
    if "{{" not in str(settings) and "{%" not in str(settings):
        return dict(settings)
    from dbt.config.renderer import ProfileRenderer
    from dbt_common.context import set_invocation_context
    from dbt_common.exceptions import DbtRuntimeError

    set_invocation_context(os.environ)
    try:
        return dict(ProfileRenderer({}).render_data(settings))
    except DbtRuntimeError as error:
        raise DqError(f"{path}: {' '.join(str(error.msg).split())}. Set it, or correct the target.") from None
