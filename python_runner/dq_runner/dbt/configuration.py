"""What dbt knows of a project besides its manifest: vars, flags, the dispatch order and the target."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.dbt.project import Project, read_yaml, target_of
from dq_runner.engines.profiles import dbt_variable
from dq_runner.errors import DqError
from dq_runner.macros.templates import BASE_NAMES, NeedsDbt, StandIn, env_var, render_text, render_value, var


class Configuration:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.target: dict[str, Any] = {}
        """What is known of dbt's variable of that name."""
        with suppress(DqError):  # dbt will say what is wrong with the profile
            connection = target_of(project)
            self.target = {key: connection.settings[key] for key in ("type", "schema") if key in connection.settings}
            self.target |= {"name": connection.name, "target_name": connection.name}
        self._document = project.document
        self._variables: dict[str, dict[str, Any]] = {}

    @property
    def target_path(self) -> Path:
        given = self._given_flag("target_path") or self._document.get("target-path") or "target"
        try:
            return self._project.folder / str(self._rendered(given))
        except NeedsDbt:
            return self._project.folder / "target"

    @property
    def defers(self) -> bool:
        return self._project.options.defer or self.is_set("defer")

    @property
    def builds_some_rows(self) -> bool:
        """Whether this is a build under --empty or --sample, whose tests do not see the data."""
        return self._project.options.builds and (self.is_set("empty") or self.is_set("sample"))

    @property
    def deferred_manifest(self) -> Path | None:
        """The manifest whose tables dbt may read in place of the target's."""
        folder = self._given_flag("defer_state") or self._project.options.state or self._given_flag("state")
        if not (self.defers and folder):
            return None
        return (folder if isinstance(folder, Path) else self._project.folder / folder) / "manifest.json"

    def is_set(self, flag: str) -> bool:
        """Whether one of dbt's flags is on or has a value, from the command line, a variable or the project's files."""
        value = self._given_flag(flag) or self._declared_flags.get(flag)
        return bool(value) and str(value).lower() not in ("false", "f", "no", "n", "off", "0")

    def is_turned_off(self, flag: str) -> bool:
        """Whether the project's files turn off a flag that is on by default."""
        return flag in self._declared_flags and not self.is_set(flag)

    @cached_property
    def _declared_flags(self) -> Mapping[str, Any]:
        """Those of dbt_project.yml, or else of their older place, the `config` block of profiles.yml."""
        flags = self._document.get("flags") or self._project.profiles.document().get("config")
        return flags if isinstance(flags, dict) else {}

    def _given_flag(self, flag: str) -> str | None:
        return self._project.options.flags.get(flag) or dbt_variable(flag)

    def package_variable(self, name: str) -> Any:
        """One of the vars that configure dq, such as dq_history. None if it is not set, or only dbt can render it."""
        declared = self._project.declared_variables()
        value = {**declared, **(declared.get("dq") or {}), **self._project.variables}.get(name)
        try:
            return render_text(value, self._names()) if isinstance(value, str) else value
        except NeedsDbt:
            return None

    def is_on(self, name: str) -> bool:
        return str(self.package_variable(name)).lower() in ("true", "y", "yes", "1")

    def variables_for(self, package: str) -> Mapping[str, Any]:
        """The vars that a package's nodes see: its own, under the project's, under those of the command line."""
        if package not in self._variables:
            merged: dict[str, Any] = {}
            for declared in (self._declared_by(package), self._project.declared_variables()):
                scoped = declared.get(package)
                merged |= {**declared, **(scoped if isinstance(scoped, dict) else {})}
            self._variables[package] = merged | dict(self._project.variables)
        return self._variables[package]

    def _declared_by(self, package: str) -> Mapping[str, Any]:
        if package == self._document.get("name"):
            return {}
        installed = self._project.folder / self._rendered(self._document.get("packages-install-path") or "dbt_packages")
        for path in installed.glob("*/dbt_project.yml"):
            if (document := read_yaml(path)).get("name") == package:
                return document.get("vars") or {}
        raise NeedsDbt(f"uses the vars of the package {package}, which dq does not find")

    def dispatch_order(self, namespace: str | None) -> list[str]:
        for entry in self._document.get("dispatch") or ():
            if self._rendered(entry["macro_namespace"]) == namespace:
                return [self._rendered(package) for package in entry["search_order"]]
        return []

    def env_var(self, name: str, default: Any = None) -> Any:
        if name.startswith("DBT_ENV_SECRET"):
            raise NeedsDbt(f"uses the secret {name}")
        return env_var(self._project.folder, name, default)

    def _rendered(self, value: Any) -> Any:
        return render_value(value, self._names()) if isinstance(value, str) else value

    def _names(self) -> dict[str, Any]:
        def given_var(name: str, *default: Any, **named: Any) -> Any:
            if name not in self._project.variables and name in self._project.declared_variables():
                raise NeedsDbt(f"depends on the var {name} in dbt_project.yml")
            return var(self._project.variables, name, *default, **named)

        return {**BASE_NAMES, "env_var": self.env_var, "var": given_var, "target": StandIn("target", **self.target)}
