"""The package's macros as functions, with the few names of dbt's macro context that they use outside a dbt node."""

import datetime
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NoReturn

from dq_runner import package_files
from dq_runner.errors import DqError
from dq_runner.macro_host.compiler import compiled

_MACRO = re.compile(r"^\{%-? macro (\w+)\(.*?\{%-? endmacro -?%\}", re.DOTALL | re.MULTILINE)


@cache
def sources() -> dict[str, str]:
    """Each macro's text, by its name."""
    files = sorted((package_files.ROOT / "macros").rglob("*.sql"))
    return {found[1]: found[0] for file in files for found in _MACRO.finditer(file.read_text(encoding="utf-8"))}


class Macros:
    """Stands for `dq`. A macro is compiled when it is first asked for."""

    def __init__(self, adapter: Any, engines: Sequence[str], **lent: Any) -> None:
        """`engines` is the adapter's type, then those that it builds on. `lent` are further names for the context."""
        self._context = {
            "dq": self,
            "adapter": _Adapter(adapter, engines, self),
            "graph": {},
            "invocation_id": "dq-run",
            "modules": _Modules(),
            "exceptions": SimpleNamespace(raise_compiler_error=_refuse),
            "var": lambda name, default: default,
            "set": set,
            "zip": zip,
            "tojson": json.dumps,
            "fromjson": _from_json,
            "local_md5": lambda text: hashlib.md5(text.encode(), usedforsecurity=False).hexdigest(),
            **lent,
        }

    def __getattr__(self, name: str) -> Any:
        if name not in sources():
            raise AttributeError(name)
        macro = self.__dict__[name] = compiled(name, sources()[name], self._context)
        return macro


class _Adapter:
    """Stands for `adapter`, and passes on what it does not answer itself."""

    def __init__(self, adapter: Any, engines: Sequence[str], macros: Macros) -> None:
        self._adapter, self._engines, self._macros = adapter, engines, macros

    def type(self) -> str:
        return self._engines[0]

    def dispatch(self, name: str, package: str) -> Callable[..., Any]:
        names = (f"{engine}__{name}" for engine in self._engines)
        macro: Callable[..., Any] = getattr(
            self._macros, next(filter(sources().__contains__, names), f"default__{name}")
        )
        return macro

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapter, name)


class _Modules:
    re, datetime = re, datetime

    @property
    def pytz(self) -> Any:
        return import_module("pytz")


def _refuse(message: str) -> NoReturn:
    raise DqError(message)


def _from_json(text: str, default: Any = None) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return default
