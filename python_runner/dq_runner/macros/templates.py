"""Jinja as dbt sets it up, but strict: whatever dbt's context has and ours lacks raises NeedsDbt, and never comes out blank."""

import datetime
import hashlib
import itertools
import json
import os
import re
from ast import literal_eval
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import Template, Undefined, nodes
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from dq_runner.files import read_text

_DBT_NAMES = frozenset(
    """adapter api builtins column compiled_code config context context_macro_stack database dbt_metadata_envs
    dbt_version debug defer_relation diff_of_two_dicts doc env env_var exceptions execute flags fromjson fromyaml function
    graph invocation_args_dict invocation_id load_agate_table load_result local_md5 log metric model modules post_hooks
    pre_hooks print project_name ref render results return run_started_at schema selected_resources set set_strict source
    sql sql_now store_raw_result store_result submit_python_job target this thread_id tojson toyaml try_or_compiler_error
    validation var write zip zip_strict""".split()  # noqa: SIM905
)
_assigned_names: set[str] = set()
"""What the compiled templates set for themselves. Such a name is undefined, as in dbt, where it was set only under an `if`."""

_BLOCK = re.compile(r"(\s*\{%[-+]?\s*)(?:macro|test|data_test)\s+\w+(.*\{%[-+]?\s*)end\w+(\s*[-+]?%\}\s*)", re.DOTALL)
_MARKS = re.compile(r"\{[{%#]|\r")


class NeedsDbt(BaseException):
    """Only dbt can say what this comes to. The message completes "The test ...".

    It is no Exception, since some of Jinja's tests and filters would swallow one and go on with a default.
    """


class Returned(Exception):
    """dbt's `return()`."""

    def __init__(self, value: Any) -> None:
        self.value = value


class StandIn:
    """One of dbt's objects, with only the attributes that are given."""

    def __init__(self, label: str, /, **attributes: Any) -> None:
        self.__dict__.update(attributes, _label=label)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("unsafe_callable", "alters_data", "jinja_pass_arg"):
            raise AttributeError(name)
        raise NeedsDbt(f"uses {self._label}.{name}")

    def _refuse(self, *arguments: Any) -> NoReturn:
        raise NeedsDbt(f"uses {self._label} as a whole")

    __str__ = __repr__ = __iter__ = __getitem__ = __len__ = __eq__ = _refuse

    def __bool__(self) -> bool:
        return True


class _Undefined(Undefined):
    def __init__(self, hint: str | None = None, obj: Any = missing, name: str | None = None, **more: Any) -> None:
        if hint is None and obj is missing and name and (name in _DBT_NAMES or name not in _assigned_names):
            raise NeedsDbt(f"uses {name}")
        super().__init__(hint, obj, name, **more)


class _Literal(str):
    """Text that `as_native` has marked to be read as a Python value, if it is one."""

    types: tuple[type, ...] = ()

    def read(self) -> Any:
        try:
            value = literal_eval(self)
        except (ValueError, SyntaxError):
            value = str(self)
        if self.types and type(value) not in self.types:
            raise ValueError("as_number or as_bool was given another kind of value")
        return value


class _Number(_Literal):
    types = (int, float)


class _Boolean(_Literal):
    types = (bool,)


class _ValueEnvironment(SandboxedEnvironment):
    code_generator_class = NativeCodeGenerator


_EXTENSIONS = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
_FOR_TEXT = SandboxedEnvironment(extensions=_EXTENSIONS, undefined=_Undefined)
_FOR_TEXT.filters.update(dict.fromkeys(("as_text", "as_bool", "as_native", "as_number"), lambda value: value))
_FOR_VALUES = _ValueEnvironment(extensions=_EXTENSIONS, undefined=_Undefined)
_FOR_VALUES.filters.update(as_bool=_Boolean, as_native=_Literal, as_number=_Number, as_text=str)
BASE_NAMES: Mapping[str, Any] = {
    **_FOR_TEXT.globals,
    "modules": StandIn("modules", re=re, datetime=datetime, itertools=itertools),
    "tojson": lambda value, default=None, sort_keys=False: json.dumps(value, sort_keys=sort_keys),
    "fromjson": json.loads,
    "local_md5": lambda value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest(),
}
"""What dbt offers in a profile, in dbt_project.yml and in a test alike."""


def env_var(home: Path, name: str, default: Any = None) -> Any:
    """dbt 1.12 and 2 also take variables from the file .env in `home`, which dq leaves to them."""
    if name in os.environ:
        return os.environ[name]
    if (home / ".env").is_file() and re.search(rf"\b{re.escape(name)}\W*=", read_text(home / ".env")):
        raise NeedsDbt(f"takes the variable {name} from .env, which only dbt reads")
    if default is None:
        raise NeedsDbt(f"uses the variable {name}, which is not in dq's environment")
    return default


def var(known: Mapping[str, Any], name: str, default: Any = missing) -> Any:
    if name not in known and default is missing:
        raise NeedsDbt(f"uses the var {name}, which is not set")
    return known.get(name, default)


def with_leaves(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    """A value of nested lists and dicts, with everything of that kind in it converted."""
    if isinstance(value, dict):
        return {key: with_leaves(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [with_leaves(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value


@lru_cache(maxsize=4096)
def _template(source: str, gives_value: bool) -> Template:
    environment = _FOR_VALUES if gives_value else _FOR_TEXT
    tree = environment.parse(source)
    _assigned_names.update(name.name for name in tree.find_all(nodes.Name) if name.ctx == "store")
    return environment.from_string(tree)


def _pieces(source: str, gives_value: bool, names: Mapping[str, Any]) -> Iterable[Any]:
    template = _template(source, gives_value)
    return template.root_render_func(template.new_context(names, shared=True))  # type: ignore[arg-type]


def render_text(source: str, names: Mapping[str, Any]) -> str:
    return "".join(_pieces(source, False, names)) if _MARKS.search(source) else source


def render_value(source: str, names: Mapping[str, Any]) -> Any:
    """As dbt renders a test's argument: a lone `{{ expression }}` keeps its type."""
    if not _MARKS.search(source):
        return source.removesuffix("\n")
    pieces = list(_pieces(source, True, names))
    if len(pieces) != 1:
        return "".join(map(str, pieces))
    return pieces[0].read() if isinstance(pieces[0], _Literal) else pieces[0]


def compile_macro(source: str, names: Mapping[str, Any]) -> Any:
    """A `{% macro %}` or `{% test %}` block as a function. It looks other names up in `names` each time that it runs."""
    if not (block := _BLOCK.fullmatch(source)):
        raise NeedsDbt("uses a macro that dq cannot read")
    template = _template(f"{block[1]}macro the_macro{block[2]}endmacro{block[3]}", False)
    macro = template.make_module(names, shared=True).the_macro  # type: ignore[arg-type, attr-defined]

    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return macro(*arguments, **named)
        except Returned as returned:
            return returned.value

    return call
