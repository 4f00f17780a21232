"""DuckDB. Importing dbt takes longer than most runs, so only a target that needs dbt-duckdb is opened through it."""

import os
import random
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dq_runner.engines.base import Cause, Engine, TableDescription, root_cause
from dq_runner.engines.connection import Connection
from dq_runner.engines.dbt_process import LOCK
from dq_runner.engines.duckdb.writer import DuckDbWriter
from dq_runner.errors import DqError
from dq_runner.files import locked
from dq_runner.limits import check_time

_HEADER_BYTES = 3 * 4096
_PLAIN_KEYS = {"type", "schema", "path", "config_options", "settings"}
_CAUSES: dict[str, Cause] = {
    "InterruptException": "timeout",
    "ConversionException": "data",
    "InvalidInputException": "data",
    "OutOfRangeException": "data",
    "FatalException": "connection",
    "ConnectionException": "connection",
}
_DESCRIBE = """
select c.schema_name, c.table_name, c.table_oid in (select table_oid from duckdb_tables()),
  list([c.column_name, if(c.data_type = 'FLOAT', 'real', c.data_type),
        coalesce((select min(t.type_name) from duckdb_types() t where not t.internal
                  and c.data_type = 'ENUM(''' || array_to_string(t.labels, ''', ''') || ''')'), c.data_type)] order by c.column_index),
  coalesce((select list(row(k.constraint_name, k.constraint_column_names, k.schema_name, k.referenced_table,
                            k.referenced_column_names))
            from duckdb_constraints() k
            where k.table_oid = c.table_oid and k.constraint_type in ('PRIMARY KEY', 'FOREIGN KEY')), [])
from duckdb_columns() c
where c.database_name = current_database() and lower(c.schema_name) = lower({schema}) and lower(c.table_name) in ({names})
group by c.schema_name, c.table_name, c.table_oid
"""


def is_unwritten(file: Path) -> bool:
    """Whether a database file is not there, or ends within its headers and so holds nothing."""
    try:
        with file.open("rb") as stream:
            start = stream.read(_HEADER_BYTES)
    except OSError:
        return not file.exists()
    return not start or (len(start) < _HEADER_BYTES and start[8:12] == b"DUCK")


class DuckDb(Engine):
    default_schema = "main"
    packages = ("dbt-core", "dbt-duckdb", "duckdb")

    def adapt_functions(self, tree: Any) -> Any:
        """PostgreSQL's and Trino's / leaves no remainder between integers. Here // does just that, and divides all else as /."""
        from sqlglot import exp

        for division in reversed([one for one in tree.find_all(exp.Div) if one.args.get("typed")]):
            whole = division.replace(exp.IntDiv(this=division.this, expression=division.expression))
            tree = whole if division is tree else tree
        return tree

    def in_database(self, database: str) -> Connection:
        for attached in self.connection.settings.get("attach") or ():
            if database == (attached.get("alias") or Path(attached["path"]).stem):
                return Connection(database, {"type": attached.get("type", "duckdb"), "path": attached["path"]})
        return self.connection

    @contextmanager
    def _driver(self) -> Iterator[None]:
        self._target = target = {key: value for key, value in self.connection.settings.items() if key != "threads"}
        name, file = self.connection.name, self.connection.file
        for key in ("config_options", "settings"):
            if not isinstance(target.get(key), dict | None):
                raise DqError(
                    f"Connection {name}: its `{key}` must be a mapping of names to values. Correct the target."
                )
        target["config_options"] = {"autoinstall_known_extensions": False} | (target.get("config_options") or {})
        if file and not self.writable:
            if not file.is_file():
                raise DqError(f"Connection {name}: there is no database file {file}. Check the path.")
            target["config_options"]["access_mode"] = "READ_ONLY"
        if not (target.keys() <= _PLAIN_KEYS and (file or target.get("path", ":memory:") == ":memory:")):
            with self._through_adapter(target):
                yield
            return
        with LOCK:  # one process cannot have a file open both to read and to write
            try:
                yield
            finally:
                self._close_handles()

    def _start(self) -> None:
        """One process may write to a file, or several read it. Another run, or the console, soon lets go."""
        given = os.environ.get("DQ_LOCK_SECONDS") or "10"
        try:
            deadline = time.monotonic() + float(given)
        except ValueError:
            raise DqError(f"DQ_LOCK_SECONDS is '{given}'. Give a number of seconds") from None
        while True:
            try:
                with self._without_stillborn_file():
                    self.connect()
                return
            except Exception as error:
                if "Could not set lock" not in str(error) or not time.monotonic() < deadline:
                    raise
            check_time()
            time.sleep(random.uniform(0.02, 0.1))

    @contextmanager
    def _without_stillborn_file(self) -> Iterator[None]:
        """A full disk can leave a new database without its headers, and DuckDB then never opens it again. The lock keeps
        this from being taken for a file that another run is just creating."""
        file = self.connection.file
        if not (file and self.writable and file.parent.is_dir() and is_unwritten(file)):
            yield
            return
        with locked(file.with_name(f".{file.name}.dq-lock")):
            if is_unwritten(file):
                file.resolve().unlink(missing_ok=True)
            yield

    def _connect(self) -> Any:
        """In DuckDB a cursor is a connection of its own, so it is the cursor that a thread keeps."""
        cursor = self._connect_directly() if self.adapter is self else super()._connect().cursor()
        if self.in_utc:
            cursor.execute("set session TimeZone = 'UTC'")
        return cursor

    def _connect_directly(self) -> Any:
        import duckdb

        if not self._handles:
            path = str(self._target.get("path", ":memory:"))
            self._handles.append(duckdb.connect(path, config=self._target["config_options"]))
        cursor = self._handles[0].cursor()
        for name, value in (self._target.get("settings") or {}).items():
            cursor.execute(f"set {name} = {self.literal(value)}")
        return cursor

    def _send(self, statement: str) -> Any:
        cursor = self.connect()
        cursor.execute(statement)
        return cursor

    def _rollback(self) -> None:
        import duckdb

        with suppress(duckdb.TransactionException):  # there is none
            self._local.handle.rollback()

    def _cancel(self, handle: Any) -> None:
        handle.interrupt()

    def writer(self) -> DuckDbWriter:
        return DuckDbWriter(self)

    def cause_of(self, error: BaseException) -> Cause:
        return _CAUSES.get(type(root_cause(error)).__name__, "statement")

    def words_without_rows(self, error: BaseException) -> str | None:
        is_before_any_row = type(root_cause(error)).__name__ in (
            "BinderException",
            "CatalogException",
            "ParserException",
        )
        return self.explain(error).partition("\n")[0] if is_before_any_row else None

    def session_is_in_utc(self) -> bool:
        return self.rows("select current_setting('TimeZone')")[0][0] in ("UTC", "Etc/UTC")

    def databases(self) -> list[str]:
        return [name for (name,) in self.rows("select database_name from duckdb_databases() where not internal")]

    def describe_tables(self, schema: str | None, names: Collection[str]) -> list[TableDescription]:
        query = _DESCRIBE.format(
            schema=self.literal(schema) if schema else "current_schema()",
            names=", ".join(f"lower({self.literal(name)})" for name in names),
        )
        return [TableDescription(*row) for row in self.rows(query)]
