"""Spark, through dbt-spark. For a session in this process, dq adds a quiet log, time limits and cancelling."""

import logging
import re
import threading
import uuid
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dq_runner.engines.base import Cause, Engine, T
from dq_runner.engines.connection import Connection
from dq_runner.engines.spark.writer import SparkWriter
from dq_runner.errors import missing_extra


class Spark(Engine):
    default_schema = "default"
    adapter_extra = "spark"
    quote_mark, databases_query = "`", "show catalogs"

    def literal(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\{") + "'"

    @property
    def _is_in_process(self) -> bool:
        return self.connection.settings.get("method") == "session"

    def _driver(self) -> AbstractContextManager[Any]:
        target = {"schema": self.default_schema, "host": "localhost", **self.connection.settings}
        parameters = target["server_side_parameters"] = dict(target.get("server_side_parameters") or {})
        if self._is_in_process:
            _quieten(self.connection, parameters)
            _use_metastore_in(self.connection.folder, parameters)
        return self._through_adapter(target)

    def _start(self) -> None:
        # dbt-spark turns ANSI mode off, and a failed cast or an overflow would then pass unseen.
        self.adapter.config.credentials.server_side_parameters["spark.sql.ansi.enabled"] = "true"
        # This starts Spark and opens its metastore, so that a failure of either is not blamed on a table.
        self.rows("show schemas like 'default'") if self._is_in_process else self.connect()

    def _advice(self, cause: str) -> str:
        if "JAVA_GATEWAY_EXITED" in cause:
            return "Install Java 17 or later, put it on the PATH or in JAVA_HOME, and check server_side_parameters."
        if "HiveMetaStoreClient" in cause:
            return "Check the metastore's address. The one that Spark keeps in the current folder serves one process at a time."
        return "Check the target's server_side_parameters." if self._is_in_process else super()._advice(cause)

    def _context(self) -> Any:
        """None for a remote Spark, and until the first statement has started the session."""
        if not self._is_in_process:
            return None
        from pyspark import SparkContext

        return SparkContext._active_spark_context

    def within(self, seconds: float | None, read: Callable[[], T]) -> T:
        context = self._context()
        if seconds is None or context is None:
            return read()
        group, expired = uuid.uuid4().hex, threading.Event()

        def cancel() -> None:
            expired.set()
            context._jsc.sc().cancelJobGroupAndFutureJobs(group)

        context.setJobGroup(group, "dq", interruptOnCancel=True)
        timer = threading.Timer(seconds, cancel)
        timer.start()
        try:
            return read()
        except Exception:
            if expired.is_set():
                raise TimeoutError("it was cancelled") from None
            raise
        finally:
            timer.cancel()
            context._jsc.clearJobGroup()

    def _cancel(self, handle: Any) -> None:
        if context := self._context():
            context.cancelAllJobs()

    def explain(self, error: BaseException) -> str:
        """Without dbt's heading, and without Spark's stack and its advice on statements that dq does not send."""
        message = re.sub(r"^Runtime Error\s+", "", super().explain(error))
        return re.split(r" Verify the spelling|\n\tat ", message, maxsplit=1)[0]

    def writer(self) -> SparkWriter:
        return SparkWriter(self)

    def cause_of(self, error: BaseException) -> Cause:
        if isinstance(error, TimeoutError):
            return "timeout"
        return "data" if "SQLSTATE: 22" in self.explain(error) else "statement"


def _use_metastore_in(folder: Path | None, parameters: dict[str, str]) -> None:
    """Spark keeps its own metastore in the folder that it was started in, which for dbt is the project's."""
    if folder and (folder / "metastore_db").is_dir() and not any("ConnectionURL" in key for key in parameters):
        parameters["spark.hadoop.javax.jdo.option.ConnectionURL"] = f"jdbc:derby:;databaseName={folder}/metastore_db"
        parameters.setdefault("spark.sql.warehouse.dir", str(folder / "spark-warehouse"))


def _quieten(connection: Connection, parameters: dict[str, str]) -> None:
    """Spark logs a failed query with a stack trace and the row's value, and its progress bar runs into the next line."""
    if not find_spec("pyspark"):
        raise missing_extra(f"Connection {connection.name}", "spark")
    from pyspark.logger import PySparkLogger

    parameters.setdefault("spark.ui.showConsoleProgress", "false")
    is_off = parameters.setdefault("spark.log.level", "OFF") == "OFF"
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL if is_off else logging.NOTSET)
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"pyspark\.")
