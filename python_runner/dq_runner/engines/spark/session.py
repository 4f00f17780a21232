"""A program's own Spark session, in which its frames are measured. It needs neither dbt nor a metastore."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from dq_runner.engines.connection import Connection
from dq_runner.engines.reservations import reserved
from dq_runner.engines.spark import Spark

SESSION = "dq session"
_ANSI = "spark.sql.ansi.enabled"


def in_session(session: Any) -> Connection:
    return Connection("frame", {"type": "spark", SESSION: session})


@dataclass(frozen=True, slots=True)
class _Cursor:
    result: Any

    @property
    def description(self) -> list[tuple[str, str]]:
        return [(column.name, column.dataType.simpleString()) for column in self.result.schema]

    def fetchall(self) -> list[Any]:
        return [tuple(row) for row in self.result.collect()]


class OwnSession(Spark):
    @property
    def _session(self) -> Any:
        return self.connection.settings[SESSION]

    @contextmanager
    def _driver(self) -> Iterator[None]:
        """Outside ANSI mode, a failed cast or an overflow would pass unseen. The session gets its own mode back."""
        with reserved(f"spark {id(self._session)}"):
            before = self._session.conf.get(_ANSI)
            self._session.conf.set(_ANSI, "true")
            try:
                with self._quiet():
                    yield
            finally:
                self._session.conf.set(_ANSI, before)

    @contextmanager
    def _quiet(self) -> Iterator[None]:
        """Spark logs a failed query with the row's value."""
        with ExitStack() as restore:
            if find_spec("pyspark.logger"):  # since Spark 4
                logger = import_module("pyspark.logger").PySparkLogger.getLogger("SQLQueryContextLogger")
                restore.callback(setattr, logger, "disabled", logger.disabled)
                logger.disabled = True
            if context := self._context():
                log4j = context._jvm.org.apache.logging.log4j  # Spark's own setLogLevel cannot be undone
                set_level = log4j.core.config.Configurator.setRootLevel
                restore.callback(set_level, log4j.LogManager.getRootLogger().getLevel())
                set_level(log4j.Level.OFF)
            yield

    def _start(self) -> None:
        pass

    def _connect(self) -> Any:
        return self._session

    def _context(self) -> Any:
        """Spark Connect has none."""
        return getattr(self._session, "_sc", None) if "connect" not in type(self._session).__module__ else None

    def _send(self, statement: str) -> _Cursor:
        return _Cursor(self.unfetched(statement))

    def unfetched(self, query: str) -> Any:
        return self._session.sql(query)

    def _rollback(self) -> None:
        pass

    def _cancel(self, handle: Any) -> None:
        """The session's other jobs are the program's. A statement's own time limit still cancels it."""
