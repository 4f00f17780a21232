"""`${NAME}` in SodaCL, and `${var.NAME}`, `${env.NAME}` and `${soda.NOW}` in a contract."""

import os
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.documents import Map

_USE = re.compile(r"\$\{\s*(.*?)\s*\}")
_NAME = re.compile(r"(?:(var|env|soda)\.)?(\w+)")
_ENV_VAR = re.compile(r"""env_var\(\s*['"](\w+)['"]\s*(?:,\s*['"](.*)['"]\s*)?\)""")
_NOW_IN_SQL = re.compile(r"(?i:\b(date|timestamptz|timestamp(?: with time zone)?)\s*)?'\$\{\s*(?:soda\.)?NOW\s*\}'")


@dataclass(frozen=True, slots=True)
class Variables:
    given: Mapping[str, str] = field(default_factory=dict)
    """By --var. They come first, then the environment, then the `declared`."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """The file's own values, which may use other variables."""
    is_secret: bool = False
    """Whether the texts are a connection's, which no message quotes and no history keeps."""

    def value(self, name: str, scope: str | None = None) -> str | None:
        if name in self.given:
            return self.given[name]
        if scope in (None, "env") and name in os.environ:
            return os.environ[name]
        if scope == "env" or name not in self.declared:
            return None
        others = replace(self, declared={key: value for key, value in self.declared.items() if key != name})
        return others.text(self.declared[name], f"The variable {name}")

    def text(self, written: str, place: str) -> str:
        """Soda takes a variable without a value for an empty text, which turns a filter into another one. Here it is an error."""

        def value(use: re.Match[str]) -> str:
            if call := _ENV_VAR.fullmatch(use[1]):
                name, found = call[1], self.value(call[1], "env") or call[2]
            elif named := _NAME.fullmatch(use[1]):
                name, found = named[2], self.value(named[2], named[1])
            else:
                what = "an expression in ${...}" if self.is_secret else use[0]
                raise DqError(f"{place}: dq fills in variables, but cannot evaluate {what}. Make it a variable.")
            if name.startswith("DBT_ENV_SECRET_") and not self.is_secret:
                raise DqError(f"{place}: {name} is a secret, and reports and history show a check. Take it out.")
            if found is None:
                raise DqError(f"{place}: the variable {name} is not set. Export it, or pass --var {name}=VALUE.")
            return found

        if "${" not in written:
            return written
        if self.value("NOW") is None:  # left to the database, the rule stays the same from run to run
            written = _NOW_IN_SQL.sub(
                lambda use: "current_date" if (use[1] or "").lower() == "date" else "current_timestamp", written
            )
        return _USE.sub(value, written)

    def filled(self, value: Any, place: str) -> Any:
        """A copy with the variables in all its texts and keys filled in."""
        if isinstance(value, str):
            return self.text(value, place)
        if not isinstance(value, dict | list) or "${" not in repr(value):
            return value
        twin = copy(value)
        twin.clear()
        if isinstance(twin, list):
            twin.extend(self.filled(item, place) for item in value)
            return twin
        twin.update((self.text(key, place), self.filled(item, place)) for key, item in dict(value).items())
        if isinstance(twin, Map):
            twin.lines = {self.text(key, place): line for key, line in twin.lines.items()}
        return twin
