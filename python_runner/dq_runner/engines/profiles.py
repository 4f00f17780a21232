"""Finds dbt's profiles.yml and renders a target in it, as dbt would and without dbt.

Profiles(home=Path("shop")).target("prod", profile="shop")
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from dq_runner.engines.addresses import from_target
from dq_runner.engines.connection import Connection
from dq_runner.errors import DqError
from dq_runner.files import read_text


def dbt_variable(name: str) -> str | None:
    """One of dbt's environment variables, which since 1.11 may also start with DBT_ENGINE_."""
    return os.environ.get(f"DBT_ENGINE_{name.upper()}") or os.environ.get(f"DBT_{name.upper()}")


@dataclass(frozen=True, slots=True)
class Profiles:
    folder: Path | None = None
    """The folder that the option --profiles-dir names."""
    home: Path = Path()
    """The folder that dbt would be started in."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    """The vars of the command line."""
    name: str | None = None
    """The profile that dbt's option --profile names."""

    @property
    def chosen(self) -> str | None:
        """The profile to use in place of a project's own."""
        return self.name or dbt_variable("profile")

    @property
    def named_folder(self) -> Path | str | None:
        return self.folder or dbt_variable("profiles_dir")

    @property
    def file(self) -> Path | None:
        folders = [self.named_folder] if self.named_folder else [self.home, Path.home() / ".dbt"]
        return next((file for folder in folders if (file := Path(folder, "profiles.yml")).is_file()), None)

    def document(self) -> dict[str, Any]:
        """Empty if there is no file. YAML's own error is left out, since it may quote a password."""
        import yaml

        if self.folder and not self.file:
            raise DqError(f"--profiles-dir {self.folder}: it holds no profiles.yml. Check the path.")
        try:
            return dict((self.file and yaml.safe_load(read_text(self.file))) or {})
        except (yaml.YAMLError, TypeError, ValueError):
            raise self._invalid() from None

    def target(self, name: str | None, profile: str | None = None) -> Connection | None:
        """The target of that name, or the default one. Without a profile's name, exactly one profile may have it."""
        chosen = self.chosen or self._rendered(profile, "profile")
        found: dict[str, tuple[str, dict[str, Any]]] = {}
        try:
            for own, body in self.document().items():
                if outputs := (not chosen or own == chosen) and (body or {}).get("outputs"):
                    wanted = str(name or self._rendered(body.get("target", "default"), "target"))
                    key = (
                        wanted if wanted in outputs else {str(one).lower(): one for one in outputs}.get(wanted.lower())
                    )
                    found |= {own: (key, dict(outputs[key]))} if key else {}
        except (AttributeError, TypeError, ValueError):
            raise self._invalid() from None
        if len(found) > 1:
            raise DqError(
                f"{self.file}: more than one profile has this target ({', '.join(found)}). Set DBT_PROFILE to the one to use."
            )
        for key, settings in found.values():
            return from_target(str(key), {one: self._rendered(settings[one], one) for one in settings}, self.file)
        return None

    def _invalid(self) -> DqError:
        return DqError(f"{self.file}: is not a valid dbt profiles file. Run `dbt debug` to see why.")

    def _rendered(self, value: Any, key: str) -> Any:
        """No error quotes the value, which may be a secret."""
        if "{{" not in str(value) and "{%" not in str(value):
            return value
        from jinja2 import TemplateSyntaxError

        from dq_runner.macros.templates import BASE_NAMES, NeedsDbt, env_var, render_value, var, with_leaves

        names = {**BASE_NAMES, "env_var": partial(env_var, self.home), "var": partial(var, self.variables)}
        try:
            return with_leaves(value, str, lambda text: render_value(text, names))
        except NeedsDbt as needs:
            raise DqError(f"{self.file}: `{key}` {needs}. Set it, or correct the target.") from None
        except Exception as error:
            if key in ("password", "pass") and isinstance(error, TemplateSyntaxError):
                return value  # as in dbt, a password may have braces of its own
            reason = type(error).__name__
            raise DqError(
                f"{self.file}: `{key}` cannot be rendered ({reason}). Check its Jinja and its variables."
            ) from None
