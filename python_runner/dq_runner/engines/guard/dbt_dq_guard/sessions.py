"""dbt's connection for the node that a thread runs, and what it takes for a transaction to outlive a failed test."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from typing import Any


class Session:
    placeholder: str
    """How its driver marks a parameter."""

    def __init__(self, adapter: Any) -> None:
        self.adapter = adapter
        self.rewrite: Callable[[str], str] = lambda sql: sql
        """Applied to each statement of a test."""
        self.rebuilds = 0
        """How often the model had to be built again, after which earlier answers may no longer hold."""

    @property
    def connection(self) -> Any:
        return self.adapter.connections.get_thread_connection()

    def rows(self, sql: str, values: list[Any] | None = None) -> list[Any]:
        cursor = self.connection.handle.cursor()
        cursor.execute(sql, values)
        return list(cursor.fetchall()) if cursor.description else []

    def execute(self, sql: str, seconds: float | None, in_utc: bool) -> tuple[list[Any], list[Any]]:
        """Runs one of dq-run's statements. Gives the DB-API description of each column, and the rows."""
        with self.surviving(sql, seconds), self._zone(in_utc):
            cursor = self.connection.handle.cursor()
            cursor.execute(self.rewrite(sql))
            columns = [tuple(column) for column in cursor.description or ()]
            return columns, cursor.fetchall() if columns else []

    @contextmanager
    def surviving(self, sql: str, seconds: float | None) -> Iterator[None]:
        """The block is cancelled after `seconds`. If it fails, the transaction is as it was before."""
        try:
            with self.limited(seconds):
                yield
        except Exception as error:
            self._recover(sql, error)
            raise

    @contextmanager
    def limited(self, seconds: float | None) -> Iterator[None]:
        connection = self.connection
        timer = threading.Timer(max(seconds or 0, 0), lambda: self._cancel(connection.handle))
        if seconds is not None:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def _zone(self, in_utc: bool) -> Iterator[None]:
        yield

    def note(self, step: Callable[[], Any]) -> None:
        """Told each step of a model's materialization, before it is taken."""

    def keep(self) -> None:
        """What tests have written so far is not to be lost with a later one's failure."""

    def reopen(self) -> None:
        """Rolls back. A new connection has the role of the profile again, which a rollback takes away."""
        name = self.connection.name
        with suppress(Exception):  # a lost connection has rolled back already
            self.rows("rollback")
        self.connection.transaction_open = False
        self.adapter.release_connection()
        self.adapter.acquire_connection(name)

    def transaction_id(self) -> Any:
        return self.rows("select txid_current()")[0][0]

    def must_build_alone(self, relation: Any) -> bool:
        return False

    def obstacle(self, relation: Any) -> str | None:
        """Why changes to this table cannot be rolled back."""
        raise NotImplementedError

    def is_in_transaction(self) -> bool:
        raise NotImplementedError

    def begin(self) -> None:
        raise NotImplementedError

    def present_time(self) -> str:
        """An expression that goes on while a transaction lasts."""
        raise NotImplementedError

    @contextmanager
    def testing(self) -> Iterator[None]:
        yield

    def columns(self, table: str) -> list[Any]:
        """Each column's name and type."""
        raise NotImplementedError

    def insert(self, table: str, types: list[str], rows: list[Any]) -> None:
        """Each value is text."""
        values = ", ".join(f"cast(unnest(cast({self.placeholder} as text[])) as {kind})" for kind in types)
        self.rows(f"insert into {table} select {values}", [[row[n] for row in rows] for n in range(len(types))])

    def _cancel(self, handle: Any) -> None:
        raise NotImplementedError

    def _recover(self, sql: str, error: Exception) -> None:
        raise NotImplementedError


class Postgres(Session):
    placeholder = "%s"

    def obstacle(self, relation: Any) -> str | None:
        has_autocommit = getattr(self.adapter.config.credentials, "autocommit", False)
        return "the target sets autocommit, so nothing can be rolled back" if has_autocommit else None

    def is_in_transaction(self) -> bool:
        return bool(self.connection.handle.get_transaction_status())

    def begin(self) -> None:
        """dbt leaves this to the driver, which begins no second transaction after a hook's `commit`."""
        self.rows("begin")

    def present_time(self) -> str:
        return "statement_timestamp()"

    @contextmanager
    def testing(self) -> Iterator[None]:
        self.rows("savepoint dq_tests" if self.is_in_transaction() else "begin; savepoint dq_tests")
        yield
        self.rows("release savepoint dq_tests")

    def keep(self) -> None:
        self.rows("release savepoint dq_tests; savepoint dq_tests")

    def columns(self, table: str) -> list[Any]:
        return self.rows(
            "select attname, format_type(atttypid, atttypmod) from pg_attribute "
            "where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped order by attnum",
            [table],
        )

    def _cancel(self, handle: Any) -> None:
        handle.cancel()

    def _recover(self, sql: str, error: Exception) -> None:
        self.rows("rollback to savepoint dq_tests")


class DuckDb(Session):
    """DuckDB has no savepoints, and a query that fails on a value ends the transaction. The model is then built again."""

    placeholder = "?"

    def __init__(self, adapter: Any) -> None:
        super().__init__(adapter)
        self._steps: list[Callable[[], Any]] = []
        self._fatal: dict[str, Exception] = {}
        self._own_zone: str | None = None

    def must_build_alone(self, relation: Any) -> bool:
        """While a table with an index is renamed and not committed, DuckDB 2.0 fails other models that list indexes."""
        query = "select 1 from duckdb_indexes() where lower(schema_name) = lower(?) and lower(table_name) = lower(?)"
        return bool(self.rows(query, [relation.schema, relation.identifier]))

    def obstacle(self, relation: Any) -> str | None:
        if self.adapter.config.credentials.disable_transactions:
            return "the target sets disable_transactions, so nothing can be rolled back"
        has_transactions = getattr(self.adapter, "catalog_supports_transactions", lambda _: True)
        return None if has_transactions(relation) else "its catalog has no transactions"

    def is_in_transaction(self) -> bool:
        return bool(self.transaction_id() == self.transaction_id())

    def begin(self) -> None:
        self.rows("begin")
        self.connection.transaction_open = True

    def present_time(self) -> str:
        return f"cast('{datetime.now(timezone.utc).isoformat()}' as timestamptz)"

    def note(self, step: Callable[[], Any]) -> None:
        self._steps = [*self._steps, step] if self.is_in_transaction() else []

    @contextmanager
    def testing(self) -> Iterator[None]:
        self._outlive_refused_queries()
        yield

    def _outlive_refused_queries(self) -> None:
        """Before DuckDB 2.0, every transaction did."""
        import duckdb

        if not duckdb.__version__.startswith(("0.", "1.")) and self.is_in_transaction():
            self.rows("set current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")

    @contextmanager
    def surviving(self, sql: str, seconds: float | None) -> Iterator[None]:
        if sql in self._fatal:
            raise self._fatal[sql]
        with super().surviving(sql, seconds):
            yield

    @contextmanager
    def _zone(self, in_utc: bool) -> Iterator[None]:
        self._own_zone = self.rows("select current_setting('TimeZone')")[0][0] if in_utc else None
        if self._own_zone:
            self.rows("set session TimeZone = 'UTC'")
        yield
        self._restore_zone()

    def _restore_zone(self) -> None:
        if self._own_zone:
            self.rows(f"set session TimeZone = '{self._own_zone}'")
            self._own_zone = None

    def columns(self, table: str) -> list[Any]:
        return [row[:2] for row in self.rows(f"describe {table}")]

    def _cancel(self, handle: Any) -> None:
        handle.cursor().interrupt()

    def _recover(self, sql: str, error: Exception) -> None:
        try:
            self.rows("select 1")
        except Exception:
            self._fatal[sql] = error
            self.rows("rollback")
            self._restore_zone()
            self.rows("begin")
            for step in self._steps:
                step()
            self._outlive_refused_queries()
            self.rebuilds += 1
        self._restore_zone()


SESSIONS: dict[str, type[Session]] = {"postgres": Postgres, "duckdb": DuckDb}
