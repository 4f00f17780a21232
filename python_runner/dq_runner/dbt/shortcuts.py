"""Quicker ways to run the same macros. With many rules, a run's time goes to Jinja's dispatch and not to the database."""

from collections.abc import Callable, Mapping
from typing import Any

from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.clients.jinja import MacroFuzzEnvironment, get_environment
from dbt_common.events.event_manager import EventManager
from dbt_common.exceptions.macros import MacroReturn

_DICT_ATTRIBUTES = frozenset(dir(dict))


class _Bound:
    """A macro bound to its context once. dbt builds a module for each call."""

    __slots__ = ("_macro",)

    def __init__(self, generator: Any) -> None:
        self._macro = generator.get_macro()

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return self._macro(*arguments, **named)
        except MacroReturn as returned:
            return returned.value


class Macros(dict[str, Callable[..., Any]]):
    """Stands for `dq` in a macro context, and binds each macro when it is first used."""

    def __init__(self, generators: Mapping[str, Any]) -> None:
        super().__init__()
        self._generators = generators

    def __missing__(self, name: str) -> Callable[..., Any]:
        self[name] = _Bound(self._generators[name])
        return self[name]


class _Environment(MacroFuzzEnvironment):  # type: ignore[misc]
    """dbt's sandbox, which gives the same answers at once for a mapping's key and for a bound macro."""

    def getattr(self, obj: Any, attribute: str) -> Any:
        if (type(obj) is dict or type(obj) is Macros) and attribute not in _DICT_ATTRIBUTES:
            try:
                return obj[attribute]
            except KeyError:
                return self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)

    def call(self, context: Any, function: Any, /, *arguments: Any, **named: Any) -> Any:
        if type(function) is not _Bound:
            return super().call(context, function, *arguments, **named)
        named.pop("_loop_vars", None)  # Jinja's own, which its `call` also drops
        named.pop("_block_vars", None)
        return function(*arguments, **named)


def environment() -> Any:
    made = get_environment()
    made.__class__ = _Environment
    return made


class Silence(EventManager):  # type: ignore[misc]
    """A session logs nothing, so no event need be turned into a message."""

    def fire_event(self, *arguments: Any, **named: Any) -> None:
        pass


def skip_stack_walks() -> None:
    """Each new adapter walks the whole call stack for each of its flags, only to name itself in a warning."""
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
