"""Calls the package's macros on one database.

No project is written or parsed: arguments reach a macro as values, so none is rendered as Jinja, and the
connection's secrets stay in memory.
"""

import contextvars
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any

from dq_runner.engines import MEMORY, Connection, Engine, engine_of, open_engine
from dq_runner.errors import DqError
from dq_runner.limits import TimedOut, budget, limited_by_the_engine, waiting
from dq_runner.macros.calls import ByName, MacroCalls
from dq_runner.macros.public_holidays import public_holidays


class MacroHost:
    def __init__(self, engine: Engine) -> None:
        from dq_runner.macros.context import Macros
        from dq_runner.macros.segments import find_segments

        self.engine, self.connection, self._is_stopped = engine, engine.connection, False
        self._macros = Macros(
            engine,
            dq_try=self._try,
            dq_target=engine.connection.target,
            dq_find_segments=find_segments,
            dq_holidays=public_holidays,
            **({} if engine.in_utc else {"dq_keeps_zone": True}),
            **({"dq_is_borrowed": True} if engine.is_borrowed else {}),
            **engine.for_dialect(),
            dq_time_left=lambda: 0 if self._is_stopped else budget().seconds_left(),
        )
        self.macros: MacroCalls = ByName(self.call)
        """Whatever one of these has not committed is rolled back."""
        self.on_snapshot: MacroCalls = ByName(partial(self._on_one_snapshot, self._call_in_transaction))
        """For a macro that reads users' tables: all of its queries see one state of them."""
        self.in_transaction: MacroCalls = ByName(self._call_in_transaction)
        """Within a transaction that the caller ends. These raise the driver's own errors."""

    @cached_property
    def databases(self) -> list[str]:
        return list(self._ended(self.engine.databases))

    def call(self, macro: str, *arguments: Any) -> Any:
        return self._ended(lambda: self._call_in_transaction(macro, *arguments))

    def _call_in_transaction(self, macro: str, *arguments: Any) -> Any:
        return getattr(self._macros, macro)(*arguments)

    def each(
        self, work: Callable[[Any], Any], requests: Sequence[Any], threads: int
    ) -> Iterator[tuple[int, Any | DqError]]:
        """Does `work`, which reads through `in_transaction`, for each request. Gives each index with its outcome as it ends."""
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
                self._is_stopped = True
                with waiting(self.engine.cancel, is_statement=False):
                    self.engine.cancel()
                    pool.shutdown()
                raise

    def _on_one_snapshot(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self._ended(lambda: self.engine.on_one_snapshot(lambda: work(*arguments)))

    def _ended(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except TimedOut:
            raise
        except Exception as error:
            raise DqError(self.engine.explain(error)) from error
        finally:
            self.engine.end_transaction()

    def _try(self, fetch: Callable[[str, float | None], Any], query: str, seconds: float | None) -> Any:
        """Jinja has no `try`, so the macro `attempt` is given this one."""
        try:
            with limited_by_the_engine(seconds), self.engine.cancellable():
                return self.engine.within(seconds, lambda: fetch(query, seconds))
        except TimedOut as error:
            return {"error": str(error), "cause": "timeout"}
        except Exception as error:
            return {"error": self.engine.explain(error), "cause": self.engine.cause_of(error)}


@contextmanager
def open_host(connection: Connection, *, writable: bool = False, in_utc: bool = True) -> Iterator[MacroHost]:
    """Rules are judged in UTC. Only a dbt test that is not dq's runs in the zone that dbt's own session would have."""
    with open_engine(connection, writable=writable, in_utc=in_utc) as engine:
        host = MacroHost(engine)
        host.macros.dialect()  # refuses an engine for which there is none
        yield host


@cache
def without_database() -> MacroCalls:
    """The macros, for those that send no statement. No database is ever opened."""
    return MacroHost(engine_of(MEMORY)).macros
