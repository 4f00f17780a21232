"""Lets the threads of a process take turns at what only one can use: a DuckDB file, or dbt's globals."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.limits import check_time

_changed = threading.Condition()
_holders: dict[str, int] = {}
"""The thread that holds each name."""
_awaited: dict[int, tuple[str, ...]] = {}
"""The names that each thread waits for."""


@contextmanager
def reserved(*names: str) -> Iterator[None]:
    """Waits until no other thread holds any of the names, or until the run's time is over."""
    me = threading.get_ident()
    with _changed:
        try:
            while others := _holders_of(names) - {me}:
                if me in _awaited_by(others):
                    raise DqError(f"Two calls wait for each other over {', '.join(names)}. Run one after the other.")
                _awaited[me] = names
                _changed.wait(0.1)
                check_time()
        finally:
            _awaited.pop(me, None)
        taken = set(names) - _holders.keys()
        _holders.update(dict.fromkeys(taken, me))
    try:
        yield
    finally:
        with _changed:
            for name in taken:
                del _holders[name]
            _changed.notify_all()


def first_bytes(database: Path, count: int) -> bytes:
    """Closing a file drops every lock that the process has on it, so this waits for a thread that has it open."""
    with reserved(os.path.realpath(database)), database.open("rb") as file:
        return file.read(count)


def _holders_of(names: tuple[str, ...]) -> set[int]:
    return {_holders[name] for name in names if name in _holders}


def _awaited_by(threads: set[int]) -> set[int]:
    """These threads, the ones that they wait for, and so on."""
    further = threads.union(*(_holders_of(_awaited.get(thread, ())) for thread in threads))
    return threads if further == threads else _awaited_by(further)
