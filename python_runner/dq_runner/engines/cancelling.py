"""Lets a signal or a time limit stop statements. A driver that waits for its server lets no signal handler run."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from dq_runner.engines.base import Engine
from dq_runner.errors import DqError

T = TypeVar("T")
_PATIENCE = 5
"""The seconds after which work that does not stop is left behind. It can then no longer commit."""


class Watch:
    def __init__(self) -> None:
        self.engines: list[Engine] = []
        """Those whose statements are cancelled."""
        self._lock, self._is_stopped, self._is_committing = threading.Lock(), False, False

    def start_committing(self) -> None:
        """Raises if the work has been stopped. After this call it is left to finish."""
        with self._lock:
            if self._is_stopped:
                raise DqError("It was cancelled.")
            self._is_committing = True

    def stop(self) -> bool:
        with self._lock:
            self._is_stopped = not self._is_committing
            return self._is_stopped


def cancellable(work: Callable[[Watch], T], deadline: float | None = None) -> T:
    """Does the work in a thread of its own, while this one waits for it, for a signal, or for the deadline."""
    watch, outcome = Watch(), Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work(watch))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    try:
        wait([outcome], None if deadline is None else max(deadline - time.monotonic(), 0))
    finally:
        is_stopped, give_up = not outcome.done() and watch.stop(), time.monotonic() + _PATIENCE
        while is_stopped and not outcome.done() and time.monotonic() < give_up:
            for engine in watch.engines:
                engine.cancel()
            wait([outcome], 0.1)
        wait([outcome], 0 if is_stopped else None)
    if is_stopped:
        raise DqError(
            "The time of --timeout ran out, and nothing was written. See who holds a lock, or allow more time."
        )
    return outcome.result()
