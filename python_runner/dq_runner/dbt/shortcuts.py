"""Spares dbt some work at each start in this process. This leans on dbt's internals."""

from functools import cache
from importlib.metadata import version
from typing import Any

from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.clients.jinja import get_environment, template_cache

from dq_runner.macro_host.cache import remembered


class _Templates(dict[str, Any]):
    """Stands in for dbt's own table of compiled macros, by their source, and fills it from disk."""

    def __init__(self) -> None:
        self._environment = get_environment()
        self._maker = " ".join(map(version, ("dbt-common", "jinja2")))

    def __contains__(self, source: object) -> bool:
        return True

    def __missing__(self, source: str) -> Any:
        environment = self._environment
        code = remembered("templates", self._maker + source, lambda: environment.compile(source))
        self[source] = environment.template_class.from_code(environment, code, environment.make_globals({}))
        return self[source]


@cache
def keep_templates() -> None:
    template_cache.file_cache = _Templates()


def skip_stack_walks() -> None:
    """Each new adapter walks the whole call stack for each of its flags, only to name itself in a warning."""
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
