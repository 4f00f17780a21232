"""dbt keeps its adapters, flags and loggers in globals, so a process uses it for one thing at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dq_runner.engines.reservations import reserved


@contextmanager
def exclusive_dbt() -> Iterator[None]:
    """On the way out, every connection is closed and DuckDB's file is released."""
    from dbt.adapters.base.impl import DEFAULT_BASE_BEHAVIOR_FLAGS
    from dbt.adapters.factory import reset_adapters
    from dbt_common.context import set_invocation_context
    from dbt_common.events.event_manager_client import cleanup_event_logger

    with reserved("dbt"):
        set_invocation_context(os.environ)
        cleanup_event_logger()
        reset_adapters()
        # Each new adapter adds its own flags to this list, and inspects the stack for every flag in it. Left to grow, the
        # list would make each connection of a long-lived process, such as the console, slower than the one before.
        common_flags = list(DEFAULT_BASE_BEHAVIOR_FLAGS)
        try:
            yield
        finally:
            DEFAULT_BASE_BEHAVIOR_FLAGS[:] = common_flags
            reset_adapters()
            if duckdb := sys.modules.get("dbt.adapters.duckdb.connections"):
                duckdb.DuckDBConnectionManager.close_all_connections()
            cleanup_event_logger()
