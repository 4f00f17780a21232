"""dbt keeps its adapters, flags and loggers in globals, so a process uses it for one thing at a time."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

LOCK = threading.RLock()


@contextmanager
def exclusive_dbt(variables: Mapping[str, str] | None = None) -> Iterator[None]:
    """`variables` are in the environment meanwhile. On the way out, every connection is closed and DuckDB's file is released."""
    os.environ["DO_NOT_TRACK"] = "1"
    from dbt.adapters.factory import reset_adapters
    from dbt_common.context import set_invocation_context
    from dbt_common.events.event_manager_client import cleanup_event_logger

    with LOCK:
        before = {name: os.environ.get(name) for name in variables or {}}
        os.environ.update(variables or {})
        set_invocation_context(os.environ)
        cleanup_event_logger()
        reset_adapters()
        try:
            yield
        finally:
            for name, value in before.items():
                os.environ.pop(name) if value is None else os.environ.update({name: value})
            reset_adapters()
            if duckdb := sys.modules.get("dbt.adapters.duckdb.connections"):
                duckdb.DuckDBConnectionManager.close_all_connections()
            cleanup_event_logger()
