"""A database in memory, for frames. Starting DuckDB takes longer than judging a small frame, so one is kept between calls."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from dq_runner.engines.duckdb import FRAMES, Frames

_SCHEMA = "dq_frames"
_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": "", "pandas_analyze_sample": 2**62}
"""It never spills to disk, and takes the type of a column of Python objects from all of them."""
_idle: list[tuple[str, Any]] = []
"""The path of a database that no call is using, and the connection that keeps it alive."""


@contextmanager
def empty_memory() -> Iterator[dict[str, Any]]:
    """The settings of a database that is this call's alone."""
    import duckdb

    try:
        path, keeper = _idle.pop()
    except IndexError:
        keeper = duckdb.connect(path := f":memory:dq_{uuid4().hex}", config=dict(_CONFIG))
        keeper.execute("set global TimeZone = 'UTC'")
    keeper.execute(f"create schema {_SCHEMA}")
    settings = {"enable_progress_bar": "false", "schema": _SCHEMA}
    frames = Frames()
    try:
        yield {"path": path, "config_options": _CONFIG, "settings": settings, FRAMES: frames}
    finally:
        frames.sources.clear()  # so that their memory does not wait for the garbage collector
    if not _idle:
        with suppress(duckdb.Error):
            keeper.execute(f"drop schema {_SCHEMA} cascade")
            _idle.append((path, keeper))


# A child process would have the database without its threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_idle.clear)
