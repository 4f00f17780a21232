"""Opens any dbt target through its own adapter, with no project on disk. This leans on dbt's internals.

dbt is an extra and is slow to import, so each function imports what it needs.
"""

from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from dq_runner import package_files
from dq_runner.engines.connection import Connection
from dq_runner.engines.dbt_process import exclusive_dbt
from dq_runner.engines.reservations import reserved
from dq_runner.errors import DqError, missing_extra

_EXTRAS = {"duckdb": "dbt", "spark": "spark"}


def require_adapter(connection: Connection) -> None:
    name, engine = connection.name, connection.engine
    try:
        import_module("dbt.config")
        import_module(f"dbt.adapters.{engine}")
    except ImportError:
        if engine in _EXTRAS:
            raise missing_extra(f"Connection {name} is opened through dbt-{engine}, which", _EXTRAS[engine]) from None
        raise DqError(
            f"Connection {name} is of the type {engine}, which needs dbt's adapter dbt-{engine} beside dq. Check the "
            f"type, or install dq again from its clone or wheel: uv tool install --force --with dbt-{engine} '.[dbt]'"
        ) from None


@cache
def _flags() -> Any:
    from dbt.flags import get_flags, set_from_args

    folder = str(package_files.ROOT)
    switched_off = dict.fromkeys(("partial_parse", "use_colors", "send_anonymous_usage_stats"), False)
    set_from_args(Namespace(project_dir=folder, profiles_dir=folder, **switched_off), {})
    return get_flags()


def _configure(connection: Connection, target: dict[str, Any]) -> Any:
    from dbt.config.profile import Profile
    from dbt.config.runtime import RuntimeConfig, load_project
    from dbt.flags import set_flags
    from dbt_common.exceptions import DbtRuntimeError

    set_flags(_flags())
    try:
        credentials = Profile._credentials_from_profile(target, "dq", connection.name)
    except DbtRuntimeError as error:
        raise DqError(f"Connection {connection.name}: {' '.join(connection.redact(error.msg).split())}.") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = connection.redact(f"{type(error).__name__}: {error}")
        raise DqError(f"Connection {connection.name}: dbt cannot read its target ({cause}). Correct it.") from None
    profile = Profile.from_credentials(credentials, 1, "dq", connection.name)
    return RuntimeConfig.from_parts(load_project(str(package_files.ROOT), False, profile, {}), profile, _flags())


@contextmanager
def open_adapter(connection: Connection, target: Mapping[str, Any]) -> Iterator[tuple[Any, list[str]]]:
    """The adapter, and its type with the types that it builds on."""
    with reserved("dbt"):  # dbt's modules import each other, so two threads cannot import them at once
        require_adapter(connection)
    from dbt.adapters.factory import get_adapter, get_adapter_type_names, register_adapter
    from dbt.mp_context import get_mp_context
    from dbt_common.events.event_manager import EventManager
    from dbt_common.events.event_manager_client import ctx_set_event_manager, get_event_manager

    with exclusive_dbt():
        usual, silent = get_event_manager(), EventManager()
        silent.fire_event = lambda *arguments, **named: None  # so that no event is turned into a message
        ctx_set_event_manager(silent)
        try:
            config = _configure(connection, {key: value for key, value in target.items() if key != "threads"})
            register_adapter(config, get_mp_context())
            yield get_adapter(config), get_adapter_type_names(config.credentials.type)
        finally:
            ctx_set_event_manager(usual)
