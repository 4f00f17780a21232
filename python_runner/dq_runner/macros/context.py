"""The package's macros as functions, with the few names of dbt's macro context that they use outside a dbt node."""

import datetime
import hashlib
import json
import re
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NoReturn

from dq_runner.engines import Engine
from dq_runner.errors import DqError
from dq_runner.macros.compiler import compiled, new_scope
from dq_runner.macros.sources import sources


class Macros:
    """Stands for `dq`. A macro is compiled when it is first asked for."""

    def __init__(self, engine: Engine, **injected: Any) -> None:
        """`injected` are further names for the macros' context."""
        names = {
            "dq": self,
            "adapter": _Adapter(engine, self),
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
            **injected,
        }
        self._scope = new_scope(names)

    def __getattr__(self, name: str) -> Any:
        if name not in sources():
            raise AttributeError(name)
        macro = self.__dict__[name] = compiled(name, sources()[name], self._scope)
        return macro


class _Adapter:
    """Stands for `adapter`, and passes on what it does not answer itself."""

    def __init__(self, engine: Engine, macros: Macros) -> None:
        self._engine, self._macros = engine, macros

    def type(self) -> str:
        return self._engine.name

    def dispatch(self, name: str, package: str) -> Any:
        names = (f"{dialect}__{name}" for dialect in self._engine.dialects)
        return getattr(self._macros, next(filter(sources().__contains__, names), f"default__{name}"))

    def __getattr__(self, name: str) -> Any:
        return self._engine.for_macros(name)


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
