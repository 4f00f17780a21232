"""Calls the package's macros on one database, through dbt's own adapter and macro context.

No project is written or parsed: arguments reach a macro as values, so none is rendered as Jinja, and the
connection's secrets stay in memory. This module, `cache` and `shortcuts` lean on dbt's internals.
"""

import contextvars
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection
from dq_runner.dbt import package, spark
from dq_runner.dbt.cache import fingerprint, remembered
from dq_runner.dbt.process import exclusive_dbt
from dq_runner.errors import DqError

_loaded: dict[str, Any] = {}
"""What a process reads from the package once."""
_DUCKDB_CAUSES = {
    "InterruptException": "timeout",
    "ConversionException": "data",
    "InvalidInputException": "data",
    "OutOfRangeException": "data",
    "FatalException": "connection",
    "ConnectionException": "connection",
}


def _root_cause(error: BaseException) -> BaseException:
    while error.__cause__ is not None:
        error = error.__cause__
    return error


class Session:
    """An open database. Each thread gets its own connection and macro context."""

    def __init__(self, connection: Connection, config: Any, adapter: Any, macros: Any, writable: bool) -> None:
        self.connection = connection
        self.deadline: float | None = None
        """The `time.monotonic()` after which no query may run."""
        self.statement_seconds: float | None = None
        self._config, self._adapter, self._macros, self._writable = config, adapter, macros, writable
        self._local = threading.local()
        self._handles: list[Any] = []

    def call(self, macro: str, *arguments: Any, connected: bool = True) -> Any:
        """What the package's macro returns. Whatever it has not committed is rolled back."""
        try:
            if connected and getattr(self._local, "handle", None) is None:
                self._local.handle = self._connect()
                self._handles.append(self._local.handle)
            return self._context()["dq"][macro](*arguments)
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

    def _context(self) -> Any:
        if not hasattr(self._local, "context"):
            from dbt.context.providers import generate_runtime_macro_context

            from dq_runner.dbt.shortcuts import Macros

            entry = self._macros.macros["macro.dq.measure"]
            self._local.context = generate_runtime_macro_context(entry, self._config, self._macros, "dq")
            self._local.context.update(
                dq=Macros(self._local.context["dq"]), dq_try=self._try, dq_time_left=self._time_left
            )
        return self._local.context

    def _connect(self) -> Any:
        self._adapter.release_connection()
        handle = self._adapter.acquire_connection(f"dq-{threading.get_ident()}").handle
        if self.connection.engine == "postgres":
            handle.commit()  # keeps the target's `set role`
            handle.set_session(readonly=not self._writable, autocommit=False)
        return handle

    def _end_transaction(self) -> None:
        """Lets go of the table's locks. A connection that has been lost is opened again for the next call."""
        try:
            self._adapter.connections.rollback_if_open()
            if self.connection.engine == "postgres":
                self._local.handle.rollback()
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
        return self.connection.redact(str(getattr(cause, "msg", None) or cause).strip())


def _target(connection: Connection, writable: bool) -> dict[str, Any]:
    target = {key: value for key, value in connection.settings.items() if key != "threads"}
    if connection.engine == "postgres":
        return {"schema": "public", "retries": 0, "application_name": "dq"} | target
    if connection.engine == "spark":
        return {"schema": "default", "host": "localhost"} | target
    if connection.engine == "duckdb":
        path = str(target.get("path", ":memory:"))
        is_file = ":" not in path[2:] and not path.startswith((":", "md:"))
        if is_file and not writable and not Path(path).is_file():
            raise DqError(f"Connection {connection.name}: there is no database file {path}. Check the path.")
        options: dict[str, Any] = {"autoinstall_known_extensions": False} | dict(target.get("config_options") or {})
        if is_file and not writable:
            options["access_mode"] = "READ_ONLY"
        return target | {"config_options": options}
    return target


def _configure(connection: Connection, writable: bool) -> Any:
    from dbt.config.profile import Profile
    from dbt.config.runtime import RuntimeConfig, load_project
    from dbt.flags import set_flags
    from dbt_common.exceptions import DbtRuntimeError

    set_flags(_flags())
    try:
        credentials = Profile._credentials_from_profile(_target(connection, writable), "dq", connection.name)
    except DbtRuntimeError as error:
        raise DqError(f"Connection {connection.name}: {connection.redact(' '.join(error.msg.split()))}.") from None
    if connection.engine == "spark":
        # dbt-spark turns this off, and a failed cast or an overflow would then pass unseen.
        credentials.server_side_parameters["spark.sql.ansi.enabled"] = "true"
    profile = Profile.from_credentials(credentials, 1, "dq", connection.name)
    if "project" not in _loaded:
        make = partial(load_project, str(package.ROOT), False, profile, {})
        _loaded["project"] = remembered(
            "package", (package.ROOT / "dbt_project.yml").read_text() + str(package.ROOT), make
        )
    return RuntimeConfig.from_parts(_loaded["project"], profile, _flags())


@cache
def _flags() -> Any:
    from dbt.flags import get_flags, set_from_args

    folder = str(package.ROOT)
    set_from_args(Namespace(project_dir=folder, profiles_dir=folder, partial_parse=False, use_colors=False), {})
    return get_flags()


def _macros(config: Any) -> Any:
    """dbt's macros and the package's, with an empty `graph` for this session's memory."""
    from dbt.adapters.factory import get_include_paths
    from dbt.contracts.graph.manifest import MacroManifest

    def parse() -> Any:
        from dbt.parser.manifest import ManifestLoader

        return ManifestLoader.load_macros(config, lambda manifest: None, base_macros_only=True).macros

    engine = config.credentials.type
    if engine not in _loaded:
        _loaded[engine] = remembered("macros", fingerprint(package.ROOT, *get_include_paths(engine)), parse)
    return MacroManifest(_loaded[engine])


@contextmanager
def _silence() -> Iterator[None]:
    from dbt_common.events.event_manager_client import ctx_set_event_manager, get_event_manager

    from dq_runner.dbt.shortcuts import Silence

    usual = get_event_manager()
    ctx_set_event_manager(Silence())
    try:
        yield
    finally:
        ctx_set_event_manager(usual)


@contextmanager
def open_session(connection: Connection, *, writable: bool = False) -> Iterator[Session]:
    with exclusive_dbt(), _silence():
        from dbt.adapters.factory import get_adapter, register_adapter
        from dbt.mp_context import get_mp_context

        config = _configure(connection, writable)
        register_adapter(config, get_mp_context())
        adapter = get_adapter(config)
        session = Session(connection, config, adapter, _macros(config), writable)
        try:
            session.call("dialect")
        except DqError as error:
            cause = " ".join(str(error).split()).removeprefix("Database Error ").rstrip(".")
            raise DqError(
                f"Connection {connection.name} ({connection.address}) cannot be opened: {cause}. "
                "Check the address, the login, and that the database is up and not locked."
            ) from None
        yield session
