"""A user's dbt project: where it is, what is asked of it, and the database that its profile names."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, Connections, read_target
from dq_runner.errors import DqError
from dq_runner.files import read_text
from dq_runner.settings.options import DbtOptions


@dataclass(frozen=True, slots=True)
class Project:
    folder: Path
    connections: Connections = field(default_factory=Connections)
    variables: Mapping[str, Any] = field(default_factory=dict)
    """The vars of the command line."""
    threads: int | None = None
    options: DbtOptions = field(default_factory=DbtOptions)

    def declared_variables(self) -> Mapping[str, Any]:
        """The vars of dbt_project.yml or, since dbt 1.12, of vars.yml."""
        documents = (read_yaml(self.folder / name) for name in ("dbt_project.yml", "vars.yml"))
        return next((document["vars"] for document in documents if document.get("vars")), {})


def dbt_variable(name: str) -> str | None:
    """One of dbt's environment variables, which since 1.11 may also start with DBT_ENGINE_."""
    return os.environ.get(f"DBT_ENGINE_{name.upper()}") or os.environ.get(f"DBT_{name.upper()}")


def profiles_file(project: Project) -> Path | None:
    given = project.connections.profiles_dir or dbt_variable("profiles_dir")
    folders = [Path(given)] if given else [project.folder, Path.home() / ".dbt"]
    return next((file for folder in folders if (file := folder / "profiles.yml").is_file()), None)


def target_of(project: Project) -> Connection:
    """The database that the project's tests run on."""
    if path := profiles_file(project):
        name = project.connections.target or dbt_variable("target")
        profile = dbt_variable("profile") or read_yaml(project.folder / "dbt_project.yml").get("profile")
        profile = _filled_in(project, {"profile": profile})["profile"]
        if found := read_target(path, name, profile, lambda settings: _filled_in(project, settings)):
            return found.seen_from(project.folder)
    raise DqError(f"{project.folder}: its target is in no profiles.yml. Check --profiles-dir and --target.")


def _filled_in(project: Project, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Configuration with `env_var` and `var` filled in, which spares importing dbt. Any other Jinja is left for dbt's renderer."""
    if "{{" not in str(settings) and "{%" not in str(settings):
        return dict(settings)
    from jinja2 import TemplateError

    from dq_runner.dbt.templates import NeedsDbt, render_value

    def env_var(name: str, default: Any = None) -> Any:
        if name not in os.environ and is_in_dotenv(project, name):
            raise DqError(f"{project.folder}: its profile takes {name} from .env, which only dbt reads. Export it.")
        return os.environ[name] if default is None else os.environ.get(name, default)

    def var(name: str, *default: Any) -> Any:
        return project.variables[name] if name in project.variables else default[0]

    def filled(value: Any) -> Any:
        if isinstance(value, str):
            with suppress(LookupError, ValueError, SyntaxError, TemplateError, NeedsDbt):
                return render_value(value, {"env_var": env_var, "var": var})
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items()}
        return [filled(item) for item in value] if isinstance(value, list) else value

    return {key: filled(value) for key, value in settings.items()}


def is_in_dotenv(project: Project, name: str) -> bool:
    """dbt 1.12 and 2 take variables from the project's .env file."""
    path = project.folder / ".env"
    return path.is_file() and name in read_text(path)


def read_yaml(path: Path) -> dict[str, Any]:
    """One of a dbt project's files; empty if it is not there."""
    import yaml

    try:
        document = yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) if path.is_file() else None
    except yaml.YAMLError as error:
        raise DqError(f"{path}: is not valid YAML ({' '.join(str(error).split())}). Correct it first.") from None
    return document if isinstance(document, dict) else {}
