"""Connections for a session. Importing dbt takes longer than most runs, so a plain target is opened without it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from dq_runner.connections import LIBPQ, Connection
from dq_runner.engines.process import LOCK
from dq_runner.engines.quoting import text
from dq_runner.errors import DqError

_PLAIN = {
    "postgres": {"type", "threads", "schema", "search_path", *LIBPQ},
    "duckdb": {"type", "threads", "schema", "path", "config_options", "settings"},
}
_SHAPES: dict[str, dict[str, tuple[type, str]]] = {
    "postgres": {"search_path": (str, "one text, such as 'sales,public'")},
    "duckdb": dict.fromkeys(("config_options", "settings"), (dict, "a mapping of names to values")),
}


class Driver(Protocol):
    adapter: Any
    """What macros send their statements to."""
    engines: list[str]
    """The engine, then those whose macros it inherits."""

    def connect(self) -> Any:
        """A new DB-API connection, which `adapter` then uses for the calling thread."""

    def rollback(self) -> None:
        """Ends the calling thread's transaction. Raises if its connection is lost."""


class _Direct:
    def __init__(self, engine: str) -> None:
        self.adapter: Any = self
        self.engines = [engine]
        self._local = threading.local()
        self._handles: list[Any] = []

    def add_query(self, statement: str, auto_begin: bool) -> tuple[None, Any]:
        cursor = self._local.handle.cursor()
        cursor.execute(statement)
        return None, cursor

    def rollback(self) -> None:
        self._local.handle.rollback()

    def close(self) -> None:
        for handle in reversed(self._handles):
            with suppress(Exception):
                handle.close()

    def _adopt(self, handle: Any) -> Any:
        self._handles.append(handle)
        self._local.handle = handle
        return handle


class _Postgres(_Direct):
    def __init__(self, target: Mapping[str, Any]) -> None:
        super().__init__("postgres")
        self._options = {"connect_timeout": 10} | {key: target[key] for key in LIBPQ & target.keys()}
        if path := target.get("search_path"):
            self._options["options"] = "-c search_path=" + path.replace(" ", "\\ ")

    def connect(self) -> Any:
        import psycopg2

        return self._adopt(psycopg2.connect(**self._options))


class _DuckHandle:
    """In DuckDB a cursor is a connection of its own, so a connection has just the one."""

    def __init__(self, cursor: Any) -> None:
        self._cursor, self.close = cursor, cursor.close

    def cursor(self) -> Any:
        return self._cursor

    def rollback(self) -> None:
        import duckdb

        with suppress(duckdb.TransactionException):  # there is none
            self._cursor.rollback()


class _DuckDb(_Direct):
    def __init__(self, target: Mapping[str, Any]) -> None:
        super().__init__("duckdb")
        self._target, self._opening = target, threading.Lock()

    def connect(self) -> Any:
        import duckdb

        with self._opening:
            if not self._handles:
                path = str(self._target.get("path", ":memory:"))
                self._handles.append(duckdb.connect(path, config=self._target["config_options"]))
            cursor = self._handles[0].cursor()
        for name, value in (self._target.get("settings") or {}).items():
            cursor.execute(f"set {name} = {text(value)}")
        return self._adopt(_DuckHandle(cursor))


def _is_file(path: str) -> bool:
    return ":" not in path[2:] and not path.startswith((":", "md:"))


def _target(connection: Connection, writable: bool) -> dict[str, Any]:
    """The connection as a dbt target."""
    target = {key: value for key, value in connection.settings.items() if key != "threads"}
    for key, (kind, words) in _SHAPES.get(connection.engine, {}).items():
        if not isinstance(target.get(key), kind | None):
            raise DqError(f"Connection {connection.name}: its `{key}` must be {words}. Correct the target.")
    if connection.engine == "postgres":
        return {"schema": "public", "retries": 0, "application_name": "dq"} | target
    if connection.engine == "spark":
        return {"schema": "default", "host": "localhost"} | target
    if connection.engine == "duckdb":
        path = str(target.get("path", ":memory:"))
        options: dict[str, Any] = {"autoinstall_known_extensions": False} | dict(target.get("config_options") or {})
        if _is_file(path) and not writable:
            if not Path(path).is_file():
                raise DqError(f"Connection {connection.name}: there is no database file {path}. Check the path.")
            options["access_mode"] = "READ_ONLY"
        return target | {"config_options": options}
    return target


def _is_plain(connection: Connection) -> bool:
    """Whether a target asks for nothing that dbt's adapter would add, and lacks nothing that dbt would ask for."""
    settings = connection.settings
    if not settings.keys() <= _PLAIN.get(connection.engine, set()):
        return False
    if connection.engine == "postgres":
        return settings.keys() >= {"host", "port", "user", "password", "dbname"}
    return (path := str(settings.get("path", ":memory:"))) == ":memory:" or _is_file(path)


@contextmanager
def open_driver(connection: Connection, writable: bool) -> Iterator[Driver]:
    target = _target(connection, writable)
    if _is_plain(connection):
        # One process cannot have a DuckDB file open both to read and to write.
        with LOCK, closing((_Postgres if connection.engine == "postgres" else _DuckDb)(target)) as direct:
            yield direct
    else:
        from dq_runner.engines.adapters import open_adapter

        with open_adapter(connection, target) as adapter:
            yield adapter
