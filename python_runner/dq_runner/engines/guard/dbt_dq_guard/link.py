"""The guard's end of its link to dq-run. Each request has a connection of its own, over which dq-run may ask back."""

from __future__ import annotations

import datetime
import decimal
import os
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Client
from typing import Any

_PLAIN = (type(None), bool, int, float, str, bytes, decimal.Decimal, uuid.UUID, datetime.date, datetime.timedelta)


class Link:
    def __init__(self, address: str, key: bytes) -> None:
        self._address, self._key = address, key

    def ask(self, request: str, services: Mapping[str, Callable[..., Any]] | None = None, **arguments: Any) -> Any:
        """Gives dq-run's answer. Until that comes, dq-run may call the `services`."""
        with Client(self._address, authkey=self._key) as connection:
            connection.send((request, plain(arguments)))
            while True:
                kind, content = connection.recv()
                if kind == "answer":
                    return content
                if kind == "error":
                    raise RuntimeError(f"dq-run failed: {content}")
                try:
                    reply = ("answer", plain((services or {})[kind](**content)))
                except Exception as error:
                    reply = ("error", (type(error).__name__, str(error)))
                connection.send(reply)

    def end_with_runner(self) -> None:
        """If dq-run is killed, dbt ends at once, and the database rolls back what was not committed."""
        connection = Client(self._address, authkey=self._key)
        connection.send(("wait", {}))

        def watch() -> None:
            with suppress(EOFError, OSError):
                connection.recv()
            os._exit(2)

        threading.Thread(target=watch, daemon=True).start()


def plain(value: Any) -> Any:
    """A value in the standard library's types, as dq-run may not have the driver that made it."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, (datetime.datetime, datetime.time)):
        offset = value.utcoffset()
        return value if offset is None else value.replace(tzinfo=datetime.timezone(offset))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    return bytes(value) if isinstance(value, memoryview) else str(value)
