"""A user's dbt project: its files, what is asked of it, and the database that its profile names."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections
from dq_runner.engines.profiles import Profiles, dbt_variable
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.settings.options import DbtOptions

_FOLDERS = {kind: f"{kind}s" for kind in ("model", "seed", "snapshot", "test", "macro")} | {"analysis": "analyses"}


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path
    connections: Connections = field(default_factory=Connections)
    variables: Mapping[str, Any] = field(default_factory=dict)
    """The vars of the command line."""
    threads: int | None = None
    options: DbtOptions = field(default_factory=DbtOptions)

    @property
    def document(self) -> dict[str, Any]:
        """Its dbt_project.yml, with the Jinja in it as it is written."""
        return read_yaml(self.folder / "dbt_project.yml")

    @property
    def profiles(self) -> Profiles:
        return Profiles(self.connections.profiles_dir, self.folder, self.variables, self.options.flags.get("profile"))

    @property
    def target_name(self) -> str | None:
        """None for the profile's default."""
        return self.connections.target or dbt_variable("target")

    def declared_variables(self) -> Mapping[str, Any]:
        """The vars of dbt_project.yml or, since dbt 1.12, of vars.yml."""
        return self.document.get("vars") or read_yaml(self.folder / "vars.yml").get("vars") or {}

    def folders(self, kind: str) -> list[Path]:
        """Those that hold one kind of file, such as `model` or `test`."""
        return [self.folder / str(name) for name in self.document.get(f"{kind}-paths") or [_FOLDERS[kind]]]

    def files(self, *kinds: str) -> Iterator[Path]:
        """The files of these kinds, or of all."""
        for folder in (folder for kind in kinds or _FOLDERS for folder in self.folders(kind)):
            yield from (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)

    def changed_since(self, moment: float, suffixes: tuple[str, ...] = (".yml", ".yaml", ".sql")) -> Iterator[Path]:
        files = (self.folder / "dbt_project.yml", self.folder / "vars.yml", *self.files())
        return (path for path in files if path.suffix in suffixes and path.exists() and path.stat().st_mtime > moment)


def target_of(project: Project) -> Connection:
    """The database that the project's tests run on. Its relative paths are taken from the project's folder."""
    if found := project.profiles.target(project.target_name, project.document.get("profile")):
        return found.seen_from(project.folder)
    raise DqError(
        f"{project.folder}: no profiles.yml has this project's profile and target. Check --profiles-dir and --target."
    )


def read_yaml(path: Path) -> dict[str, Any]:
    """One of a dbt project's files; empty if it is not there."""
    import yaml

    try:
        document = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if path.is_file() else None
    except yaml.YAMLError as error:
        raise DqError(f"{path}: is not valid YAML ({' '.join(str(error).split())}). Correct it first.") from None
    return document if isinstance(document, dict) else {}
