"""Calls the package's macros on one database.

No project is written or parsed: arguments reach a macro as values, so none is rendered as Jinja, and the
connection's secrets stay in memory.
"""

import contextvars
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from dq_runner.engines import MEMORY, Connection, Engine, engine_of, open_engine
from dq_runner.errors import DqError


@dataclass(frozen=True, slots=True)
class Budget:
    deadline: float | None = None
    """The `time.monotonic()` after which no query may run."""
    statement_seconds: float | None = None

    @classmethod
    def starting_now(cls, seconds: float | None, statement_seconds: float | None) -> "Budget":
        return cls(None if seconds is None else time.monotonic() + seconds, statement_seconds)

    def seconds_left(self) -> float | None:
        """How long the next query may take."""
        limits = [self.statement_seconds, None if self.deadline is None else self.deadline - time.monotonic()]
        return min((limit for limit in limits if limit is not None), default=None)

    def variables(self) -> dict[str, float]:
        """The budget as the vars that the macros heed under dbt."""
        deadline = None if self.deadline is None else time.time() + self.deadline - time.monotonic()
        stated = {"dq_deadline": deadline, "dq_statement_timeout": self.statement_seconds}
        return {name: value for name, value in stated.items() if value is not None}


class MacroHost:
    def __init__(self, engine: Engine) -> None:
        from dq_runner.macro_host.macros import Macros

        self.engine, self.connection, self.budget = engine, engine.connection, Budget()
        self._macros = Macros(
            engine,
            dq_try=self._try,
            **({} if engine.in_utc else {"dq_keeps_zone": True}),
            dq_time_left=lambda: self.budget.seconds_left(),
        )

    @cached_property
    def databases(self) -> list[str]:
        return list(self._ended(self.engine.databases))

    def call(self, macro: str, *arguments: Any) -> Any:
        """What the package's macro returns. Whatever it has not committed is rolled back."""
        return self._ended(lambda: self.call_in_transaction(macro, *arguments))

    def call_in_transaction(self, macro: str, *arguments: Any) -> Any:
        """As `call`, within a transaction that the caller ends. It raises the driver's own errors."""
        return getattr(self._macros, macro)(*arguments)

    def read(self, macro: str, *arguments: Any) -> Any:
        """As `call`, for a macro that reads users' tables: all of its queries see one state of them."""
        return self._on_one_snapshot(self.call_in_transaction, macro, *arguments)

    def read_each(self, macro: str, requests: Sequence[Any], threads: int) -> Iterator[tuple[int, Any | DqError]]:
        """Calls `read` for each request, and gives each index with its outcome as it ends."""
        return self.each(lambda request: self.call_in_transaction(macro, request), requests, threads)

    def each(
        self, work: Callable[[Any], Any], requests: Sequence[Any], threads: int
    ) -> Iterator[tuple[int, Any | DqError]]:
        """As `read_each`, for a function that reads through `call_in_transaction`."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = {
                    pool.submit(contextvars.copy_context().run, self._on_one_snapshot, work, request): index
                    for index, request in enumerate(requests)
                }
                for future in as_completed(futures):
                    yield futures[future], future.exception() or future.result()
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.budget = Budget(deadline=0)
                self.engine.cancel()
                raise

    def _on_one_snapshot(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self._ended(lambda: self.engine.on_one_snapshot(lambda: work(*arguments)))

    def _ended(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except Exception as error:
            raise DqError(self.engine.explain(error)) from error
        finally:
            self.engine.end_transaction()

    def _try(self, fetch: Callable[[str, float | None], Any], query: str, seconds: float | None) -> Any:
        """Jinja has no `try`, so the macro `attempt` is given this one."""
        try:
            return self.engine.within(seconds, lambda: fetch(query, seconds))
        except Exception as error:
            return {"error": self.engine.explain(error), "cause": self.engine.cause_of(error)}


@contextmanager
def open_host(connection: Connection, *, writable: bool = False, in_utc: bool = True) -> Iterator[MacroHost]:
    """Rules are judged in UTC. Only a dbt test that is not dq's runs in the zone that dbt's own session would have."""
    with open_engine(connection, writable=writable, in_utc=in_utc) as engine:
        host = MacroHost(engine)
        host.call("dialect")  # refuses an engine for which there is none
        yield host


@cache
def without_database() -> MacroHost:
    """A host for the macros that send no statement. Its database is never opened."""
    return MacroHost(engine_of(MEMORY))
