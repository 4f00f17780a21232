"""What dbt-spark leaves undone for a Spark session in this process: quieting it, cancelling a statement, and wording its errors."""

import logging
import re
import threading
import uuid
import warnings
from collections.abc import Callable
from typing import Any

FIRST_STATEMENT = "show schemas like 'default'"
"""Starts Spark and opens its metastore, so that a failure of either is not laid at a table's door."""


def quieten(settings: dict[str, str]) -> None:
    """Spark logs a failed query with a stack trace and the row's value, and its progress bar runs into the next line."""
    from pyspark.logger import PySparkLogger

    settings.setdefault("spark.ui.showConsoleProgress", "false")
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(
        logging.CRITICAL if settings.setdefault("spark.log.level", "OFF") == "OFF" else logging.NOTSET
    )
    warnings.filterwarnings("ignore", category=FutureWarning, module=r"pyspark\.")


def _context() -> Any:
    """None until the first statement has started the session."""
    from pyspark import SparkContext

    return SparkContext._active_spark_context


def within_time(fetch: Callable[[str, float | None], Any], query: str, timeout: float | None) -> Any:
    """Raises TimeoutError once the query's jobs have been cancelled for running too long."""
    context = _context()
    if timeout is None or context is None:
        return fetch(query, timeout)
    group, expired = uuid.uuid4().hex, threading.Event()

    def cancel() -> None:
        expired.set()
        context._jsc.sc().cancelJobGroupAndFutureJobs(group)

    context.setJobGroup(group, "dq", interruptOnCancel=True)
    timer = threading.Timer(timeout, cancel)
    timer.start()
    try:
        return fetch(query, timeout)
    except Exception:
        if expired.is_set():
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()
        context._jsc.clearJobGroup()


def cancel_all() -> None:
    if context := _context():
        context.cancelAllJobs()


def advice(message: str) -> str:
    """What to do about a Spark that does not start."""
    if "JAVA_GATEWAY_EXITED" in message:
        return "Install Java 17 or later, put it on the PATH or in JAVA_HOME, and check server_side_parameters."
    if "HiveMetaStoreClient" in message:
        return "Check the metastore's address. The one that Spark keeps in the current folder serves one process at a time."
    return "Check the target's server_side_parameters."


def in_short(message: str) -> str:
    """Without dbt's heading, and without Spark's stack and its advice on statements that dq does not send."""
    return re.split(r" Verify the spelling|\n\tat ", re.sub(r"^Runtime Error\s+", "", message), maxsplit=1)[0]


def cause_of(message: str) -> str:
    """SQLSTATE class 22 is an error in the data."""
    return "data" if re.search(r"SQLSTATE: 22", message) else "statement"
