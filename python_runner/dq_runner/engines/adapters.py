"""Opens any dbt target through its own adapter, with no project on disk. This leans on dbt's internals."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from dbt.adapters.factory import get_adapter, get_adapter_type_names, register_adapter
from dbt.config.profile import Profile
from dbt.config.runtime import RuntimeConfig, load_project
from dbt.flags import get_flags, set_flags, set_from_args
from dbt.mp_context import get_mp_context
from dbt_common.events.event_manager import EventManager
from dbt_common.events.event_manager_client import ctx_set_event_manager, get_event_manager
from dbt_common.exceptions import DbtRuntimeError

from dq_runner import package_files
from dq_runner.engines.connection import Connection
from dq_runner.engines.dbt_process import exclusive_dbt
from dq_runner.errors import DqError


class _Silence(EventManager):  # type: ignore[misc]
    """dq logs nothing of an adapter, so no event need be turned into a message."""

    def fire_event(self, *arguments: Any, **named: Any) -> None:
        pass


@cache
def _flags() -> Any:
    folder = str(package_files.ROOT)
    switched_off = dict.fromkeys(("partial_parse", "use_colors", "send_anonymous_usage_stats"), False)
    set_from_args(Namespace(project_dir=folder, profiles_dir=folder, **switched_off), {})
    return get_flags()


def _configure(connection: Connection, target: dict[str, Any]) -> Any:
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
def open_adapter(connection: Connection, target: dict[str, Any]) -> Iterator[tuple[Any, list[str]]]:
    """The adapter, and its type with the types that it builds on."""
    with exclusive_dbt():
        usual = get_event_manager()
        ctx_set_event_manager(_Silence())
        try:
            config = _configure(connection, target)
            register_adapter(config, get_mp_context())
            yield get_adapter(config), get_adapter_type_names(config.credentials.type)
        finally:
            ctx_set_event_manager(usual)
