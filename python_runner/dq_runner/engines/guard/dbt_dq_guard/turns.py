"""Lets most models be built side by side, and some only alone."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._door, self._changed, self._inside = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def taken(self, must_be_alone: Callable[[], bool]) -> Iterator[None]:
        """A model that must be alone keeps the door shut, and waits for the others to leave."""
        with self._door:
            if must_be_alone():
                with self._changed:
                    self._changed.wait_for(lambda: not self._inside)
                yield
                return
            with self._changed:
                self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()
