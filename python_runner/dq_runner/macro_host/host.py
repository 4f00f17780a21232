"""Calls the package's macros on one database.

No project is written or parsed: arguments reach a macro as values, so none is rendered as Jinja, and the
connection's secrets stay in memory.
"""

import contextvars
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from typing import Any

from dq_runner.connections import Connection
from dq_runner.engines.drivers import Driver, open_driver
from dq_runner.engines.spark import session as spark
from dq_runner.errors import DqError
from dq_runner.locks import when_unlocked

_DUCKDB_CAUSES = {
    "InterruptException": "timeout",
    "ConversionException": "data",
    "InvalidInputException": "data",
    "OutOfRangeException": "data",
    "FatalException": "connection",
    "ConnectionException": "connection",
}
_TRINO_ERROR = re.compile(r'^Trino\w+\(.*?message="(.*)", query_id=.*', re.DOTALL)
"""Trino's client wraps the engine's words in quotes, all of which a report would leave out as a row's value."""


def _root_cause(error: BaseException) -> BaseException:
    while error.__cause__ is not None:
        error = error.__cause__
    return error


class MacroHost:
    """An open database. Each thread gets its own connection."""

    def __init__(self, connection: Connection, driver: Driver, writable: bool) -> None:
        from dq_runner.macro_host.macros import Macros

        self.connection = connection
        self.deadline: float | None = None
        """The `time.monotonic()` after which no query may run."""
        self.statement_seconds: float | None = None
        self._driver, self._writable = driver, writable
        self._macros = Macros(driver.adapter, driver.engines, dq_try=self._try, dq_time_left=self._time_left)
        self._local = threading.local()
        self._handles: list[Any] = []

    def call(self, macro: str, *arguments: Any, connected: bool = True) -> Any:
        """What the package's macro returns. Whatever it has not committed is rolled back."""
        try:
            if connected and getattr(self._local, "handle", None) is None:
                self._local.handle = self._connect()
                self._handles.append(self._local.handle)
            return getattr(self._macros, macro)(*arguments)
        except Exception as error:
            raise DqError(self._explain(error)) from error
        finally:
            self._end_transaction()

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        """The driver's cursor, on one snapshot of the database. What it does is committed whole or not at all."""
        self.call("dialect")
        cursor, is_postgres = self._local.handle.cursor(), self.connection.engine == "postgres"
        cursor.execute("set transaction isolation level repeatable read" if is_postgres else "begin")
        try:
            yield cursor
        except BaseException:
            with suppress(Exception):
                self._local.handle.rollback() if is_postgres else cursor.execute("rollback")
            raise
        self._local.handle.commit() if is_postgres else cursor.execute("commit")

    def map(self, macro: str, requests: Sequence[Any], threads: int) -> Iterator[tuple[int, Any | DqError]]:
        """Calls the macro for each request, and gives each index with its outcome as it ends."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = {
                    pool.submit(contextvars.copy_context().run, self.call, macro, request): index
                    for index, request in enumerate(requests)
                }
                for future in as_completed(futures):
                    yield futures[future], future.exception() or future.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self._cancel()
                raise

    def _connect(self) -> Any:
        handle = when_unlocked(self._driver.connect)
        if self.connection.engine == "postgres":
            handle.commit()  # keeps the target's `set role`
            handle.set_session(readonly=not self._writable, autocommit=False)
        return handle

    def _end_transaction(self) -> None:
        """Lets go of the table's locks. A connection that has been lost is opened again for the next call."""
        try:
            self._driver.rollback()
        except Exception:
            self._local.handle = None

    def _try(self, macro: Callable[..., Any], *arguments: Any) -> Any:
        """Jinja's missing `try`, lent to the macro `attempt`."""
        try:
            if self.connection.settings.get("method") == "session":
                return spark.within_time(macro, *arguments)
            return macro(*arguments)
        except TimeoutError:
            return {"error": "it was cancelled", "cause": "timeout"}
        except Exception as error:
            if self.connection.engine == "spark":
                return {"error": (text := self._explain(error)), "cause": spark.cause_of(text)}
            # PostgreSQL's own errors are caught in SQL, so what gets here has cost the connection.
            usual = "connection" if self.connection.engine == "postgres" else "statement"
            return {
                "error": self._explain(error),
                "cause": _DUCKDB_CAUSES.get(type(_root_cause(error)).__name__, usual),
            }

    def _time_left(self) -> float | None:
        limits = [self.statement_seconds, None if self.deadline is None else self.deadline - time.monotonic()]
        return min((limit for limit in limits if limit is not None), default=None)

    def _cancel(self) -> None:
        self.deadline = 0
        if self.connection.settings.get("method") == "session":
            spark.cancel_all()
        for handle in self._handles:
            with suppress(Exception):
                handle.cancel() if self.connection.engine == "postgres" else handle.cursor().interrupt()

    def _explain(self, error: BaseException) -> str:
        cause = _root_cause(error)
        text = str(getattr(cause, "msg", None) or cause).strip()
        if self.connection.engine == "spark":
            text = spark.in_short(text)
        return self.connection.redact(_TRINO_ERROR.sub(r"\1", text))


@contextmanager
def open_host(connection: Connection, *, writable: bool = False) -> Iterator[MacroHost]:
    with open_driver(connection, writable) as driver:
        session = MacroHost(connection, driver, writable)
        starts_spark = connection.settings.get("method") == "session"
        try:
            session.call("statement_rows", spark.FIRST_STATEMENT) if starts_spark else session.call("dialect")
        except DqError as error:
            cause = " ".join(str(error).split()).removeprefix("Database Error ").rstrip(".")
            usual = "Check the address, the login, and that the database is up and not locked."
            raise DqError(
                f"Connection {connection.name} ({connection.address}) cannot be opened: {cause}. "
                + (spark.advice(cause) if starts_spark else usual)
            ) from None
        yield session
