"""An engine whose statements go over a connection of dbt's, and so see what dbt has not yet committed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from dq_runner.engines.base import Engine, T
from dq_runner.engines.connection import Connection
from dq_runner.engines.duckdb import DuckDb
from dq_runner.engines.postgres import Postgres
from dq_runner.limits import budget

Execute = Callable[..., tuple[list[Any], list[Any]]]
"""Takes `sql`, `seconds` and `in_utc`, and gives the columns and the rows."""


class _Described(NamedTuple):
    """A column as the DB-API describes it, under the names that psycopg2 gives the parts."""

    name: str
    type_code: Any
    display_size: int | None
    internal_size: int | None
    precision: int | None
    scale: int | None
    null_ok: bool | None


@dataclass(frozen=True, slots=True)
class _Cursor:
    description: list[_Described]
    rows: list[Any]

    def fetchall(self) -> list[Any]:
        return self.rows


class _Borrowed(Engine):
    """The transaction is dbt's, and it is the guard that cancels a statement and recovers from a failed one."""

    is_borrowed = True

    def __init__(self, connection: Connection, execute: Execute, in_utc: bool) -> None:
        super().__init__(connection, in_utc=in_utc)
        self._execute = execute
        self._seconds: float | None = None

    def connect(self) -> None:
        return None

    def _send(self, statement: str) -> _Cursor:
        seconds = self._seconds or budget().seconds_left()
        columns, rows = self._execute(sql=statement, seconds=seconds, in_utc=self.in_utc)
        return _Cursor([_Described(*column) for column in columns], rows)

    def obstacle(self, sql: str) -> None:
        return None

    def on_one_snapshot(self, read: Callable[[], T]) -> T:
        return read()

    def _cancel(self, handle: Any) -> None:
        pass


class _BorrowedPostgres(_Borrowed, Postgres):
    pass


class _BorrowedDuckDb(_Borrowed, DuckDb):
    def within(self, seconds: float | None, read: Callable[[], T]) -> T:
        """dbt may have a DuckDB from before 2.0, which has no time limit of its own."""
        self._seconds = seconds
        try:
            return read()
        finally:
            self._seconds = None


BORROWED: dict[str, type[_Borrowed]] = {"postgres": _BorrowedPostgres, "duckdb": _BorrowedDuckDb}
"""The engines on which the guard works, by the `type` of a dbt target."""
