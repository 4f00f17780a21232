"""Opens any dbt target through its own adapter, with no project on disk. This leans on dbt's internals."""

import threading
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
from dq_runner.connections import Connection
from dq_runner.engines.process import exclusive_dbt
from dq_runner.engines.spark import session as spark
from dq_runner.errors import DqError


class _Silence(EventManager):  # type: ignore[misc]
    """A session logs nothing, so no event need be turned into a message."""

    def fire_event(self, *arguments: Any, **named: Any) -> None:
        pass


class AdapterDriver:
    def __init__(self, config: Any) -> None:
        register_adapter(config, get_mp_context())
        self.adapter = get_adapter(config)
        self.engines: list[str] = get_adapter_type_names(config.credentials.type)

    def connect(self) -> Any:
        self.adapter.release_connection()
        return self.adapter.acquire_connection(f"dq-{threading.get_ident()}").handle

    def rollback(self) -> None:
        self.adapter.connections.rollback_if_open()
        if self.engines[0] == "postgres":
            self.adapter.connections.get_thread_connection().handle.rollback()


@cache
def _flags() -> Any:
    folder = str(package_files.ROOT)
    set_from_args(Namespace(project_dir=folder, profiles_dir=folder, partial_parse=False, use_colors=False), {})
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
    if connection.engine == "spark":
        # dbt-spark turns this off, and a failed cast or an overflow would then pass unseen.
        credentials.server_side_parameters["spark.sql.ansi.enabled"] = "true"
        if target.get("method") == "session":
            spark.quieten(credentials.server_side_parameters)
    profile = Profile.from_credentials(credentials, 1, "dq", connection.name)
    return RuntimeConfig.from_parts(load_project(str(package_files.ROOT), False, profile, {}), profile, _flags())


@contextmanager
def open_adapter(connection: Connection, target: dict[str, Any]) -> Iterator[AdapterDriver]:
    with exclusive_dbt():
        usual = get_event_manager()
        ctx_set_event_manager(_Silence())
        try:
            yield AdapterDriver(_configure(connection, target))
        finally:
            ctx_set_event_manager(usual)
