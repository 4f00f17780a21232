"""The runner's end of its link to the guard inside dbt. Each of the guard's requests is answered in a thread of its own."""

import contextvars
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

Ask = Callable[..., Any]
"""Calls one of the guard's services by its name, with keywords."""
Answer = Callable[[str, Ask, Mapping[str, Any]], Any]


@contextmanager
def serving(answer: Answer) -> Iterator[dict[str, str]]:
    """Gives the environment variables by which the guard finds this process. They are all that can reach it."""
    key, is_over, context = secrets.token_bytes(32), threading.Event(), contextvars.copy_context()

    def accept() -> None:
        while True:
            with suppress(EOFError, OSError, AuthenticationError):  # dbt was stopped as it connected
                connection = listener.accept()
                threading.Thread(target=context.copy().run, args=(_serve, connection, answer), daemon=True).start()
            if is_over.is_set():
                return

    with Listener(backlog=128, authkey=key) as listener:
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        try:
            yield {"DQ_GUARD_ADDRESS": str(listener.address), "DQ_GUARD_KEY": key.hex()}
        finally:
            is_over.set()
            with suppress(OSError):
                Client(listener.address).close()  # wakes the thread
            thread.join()


def _serve(connection: "Connection[Any, Any]", answer: Answer) -> None:
    def ask(service: str, **arguments: Any) -> Any:
        connection.send((service, arguments))
        kind, content = connection.recv()
        if kind == "error":  # an engine tells its driver's errors apart by the names of their classes
            raise type(content[0], (Exception,), {})(content[1])
        return content

    with connection, suppress(EOFError, OSError):  # dbt has ended
        request, arguments = connection.recv()
        if request == "wait":  # the guard ends dbt if this connection closes
            connection.recv()
        try:
            reply = ("answer", answer(request, ask, arguments))
        except Exception as error:
            reply = ("error", f"{type(error).__name__}: {error}")
        connection.send(reply)
