"""DuckDB. Importing dbt takes longer than most runs, so only a target that needs dbt-duckdb is opened through it."""

import os
import random
import re
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dq_runner.engines.base import Cause, Engine, TableDescription, root_cause
from dq_runner.engines.connection import Connection
from dq_runner.engines.dbt_columns import DuckDbColumn
from dq_runner.engines.duckdb.stray_files import StrayFiles
from dq_runner.engines.duckdb.writer import DuckDbWriter
from dq_runner.engines.quoting import quoted
from dq_runner.engines.reservations import first_bytes, reserved
from dq_runner.errors import DqError
from dq_runner.files import locked
from dq_runner.limits import check_time

FRAMES = "dq frames"
"""The key of a scratch database's settings that has its `Frames`."""
_HEADER_BYTES = 3 * 4096
_PLAIN_KEYS = {"type", "schema", "path", "threads", "config_options", "settings", FRAMES}
_KINDS_OF_FILE = ("duckdb", "sqlite", "ducklake")
_ATTACHED_FILE = re.compile(rf"((?:(?:{'|'.join(_KINDS_OF_FILE)}):)*)([^:=~][^:]*)")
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
_VIEWS_AND_MACROS = """
select lower(name), string_agg(sql, ' ')
from (select view_name as name, sql from duckdb_views() where not internal
      union all select function_name, macro_definition from duckdb_functions() where not internal and macro_definition is not null)
group by 1
"""


def is_unwritten(file: Path) -> bool:
    """Whether a database file is not there, or ends within its headers and so holds nothing."""
    try:
        start = first_bytes(file, _HEADER_BYTES)
    except OSError:
        return not file.exists()
    return not start or (len(start) < _HEADER_BYTES and start[8:12] == b"DUCK")


@dataclass(frozen=True, slots=True, eq=False)
class Frames:
    """A program's frames in a database. Settings are turned into text for messages, so theirs shows nothing."""

    sources: dict[str, Any] = field(default_factory=dict, repr=False)
    """By the names under which each connection is told of them."""
    row_counts: dict[str, int] = field(default_factory=dict, repr=False)
    """By the names of the views that read them."""


class DuckDb(Engine):
    default_schema = "main"
    driver_package, adapter_extra = "duckdb", "dbt"
    databases_query = "select database_name from duckdb_databases() where not internal"
    dbt_column = DuckDbColumn

    @property
    def frames(self) -> Frames:
        return self.connection.settings.get(FRAMES) or Frames()

    def for_dialect(self) -> dict[str, Any]:
        return {"dq_frame_rows": self.frames.row_counts} if FRAMES in self.connection.settings else {}

    def adapt_functions(self, tree: Any) -> Any:
        """PostgreSQL's and Trino's / leaves no remainder between integers. Here // does just that, and divides all else as /."""
        from sqlglot import exp

        for division in reversed([one for one in tree.find_all(exp.Div) if one.args.get("typed")]):
            whole = division.replace(exp.IntDiv(this=division.this, expression=division.expression))
            tree = whole if division is tree else tree
        return tree

    def in_database(self, database: str) -> Connection:
        for attached in self._attachments():
            if database == (attached.get("alias") or Path(attached["path"]).stem):
                settings = {"type": attached.get("type", "duckdb"), "path": attached["path"]}
                return Connection(database, settings, folder=self.connection.folder)
        return self.connection

    def _attachments(self) -> list[Any]:
        """The target's `attach`, with the paths of files taken from the project's folder. dbt refuses a faulty entry."""

        def placed(entry: Any) -> Any:
            is_file = isinstance(entry, dict) and str(entry.get("type") or "duckdb").lower() in _KINDS_OF_FILE
            if is_file and self.connection.folder and (parts := _ATTACHED_FILE.fullmatch(str(entry.get("path", "")))):
                return entry | {"path": f"{parts[1]}{self.connection.folder / parts[2]}"}
            return entry

        return [placed(entry) for entry in self.connection.settings.get("attach") or ()]

    def reserved(self, *more: str) -> AbstractContextManager[None]:
        """A process cannot have a file open in two ways, and a dbt that it starts cannot open the file at all."""
        paths = [self.connection.file, *(entry.get("path") for entry in self._attachments() if isinstance(entry, dict))]
        return reserved(*more, *(os.path.realpath(str(path)) for path in paths if path and path != ":memory:"))

    @contextmanager
    def _driver(self) -> Iterator[None]:
        self._target = target = dict(self.connection.settings)
        name, file, folder = self.connection.name, self.connection.file, self.connection.folder
        for key in ("config_options", "settings"):
            if not isinstance(target.get(key), dict | None):
                raise DqError(
                    f"Connection {name}: its `{key}` must be a mapping of names to values. Correct the target."
                )
            target[key] = dict(target.get(key) or {})
        target["config_options"].setdefault("autoinstall_known_extensions", False)
        if file and not self.writable:
            if not file.is_file():
                raise DqError(f"Connection {name}: there is no database file {file}. Check the path.")
            target["config_options"]["access_mode"] = "READ_ONLY"
        is_plain = target.keys() <= _PLAIN_KEYS and (file or str(target.get("path", ":memory:")).startswith(":memory:"))
        if folder:
            own = target["settings"].pop("file_search_path", "") or target["config_options"].get("file_search_path", "")
            searched = dict.fromkeys(str(folder / one) for one in ("", *str(own).split(",")))
            target["config_options"]["file_search_path"] = ",".join(searched)
            target["attach"] = self._attachments()
            target["module_paths"] = [str(folder / str(one)) for one in target.get("module_paths") or ()]
        if is_plain:
            with self.reserved(), self._without_adapter():
                yield
        else:
            with self.reserved("dbt"), self._through_adapter(target):
                yield

    @cached_property
    def _stray_files(self) -> StrayFiles | None:
        folder = self.connection.folder
        if not folder or self.writable or os.path.realpath(folder) == os.path.realpath(os.curdir):
            return None
        return StrayFiles(folder, dict(self.connect().execute(_VIEWS_AND_MACROS).fetchall()))

    def obstacle(self, sql: str) -> str | None:
        path = self._stray_files and self._stray_files.read_by(sql)
        return f"reads {path}, which DuckDB would take from the current folder and not the project's" if path else None

    def _start(self) -> None:
        """One process may write to a file, or several read it. Another run, or the console, soon lets go."""
        if FRAMES in self.connection.settings:  # which is open already, and has no file
            return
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
        for name, frame in self.frames.sources.items():
            cursor.register(name, frame)
        return cursor

    def unfetched(self, query: str) -> Any:
        return self.connect().sql(query)

    def _send(self, statement: str) -> Any:
        if reason := self.obstacle(statement):
            raise DqError(f"the query {reason}. Run dq in {self.connection.folder}")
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

    def dbt_columns_query(self, relation: str) -> str | None:
        """Describing a missing table would abort an open transaction, which planning a query on it does not."""
        query = f"select * from {relation}"
        if self.obstacle(query):
            return None
        ((error,),) = self.rows(f"select json_serialize_plan({self.literal(query)}) ->> 'error_type'")
        is_refused = error in ("parser", "binder", "catalog", "syntax", "io", "invalid input")
        return None if is_refused else f"select column_name, column_type from (describe {relation})"

    def describe_tables(self, schema: str | None, names: Collection[str]) -> list[TableDescription]:
        query = _DESCRIBE.format(
            schema=self.literal(schema) if schema else "current_schema()",
            names=", ".join(f"lower({self.literal(name)})" for name in names),
        )
        described = [TableDescription(*row) for row in self.rows(query)]
        return [one if one.is_table else self._as_it_is_now(one) for one in described]

    def _as_it_is_now(self, view: TableDescription) -> TableDescription:
        """The catalog has a view's columns as they were when it was made, and its file or table may have changed since."""
        stored = {name: (kind, declared) for name, kind, declared in view.columns}
        columns = []
        for name, kind, *_ in self.rows(f"describe select * from {quoted(view.schema)}.{quoted(view.name)}"):
            now = "real" if kind == "FLOAT" else kind
            columns.append((name, now, stored[name][1] if stored.get(name, ("",))[0] == now else kind))
        return replace(view, columns=columns)
