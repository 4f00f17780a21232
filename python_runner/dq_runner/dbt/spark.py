"""What dbt-spark leaves undone for a Spark session in this process: cancelling a statement, and sorting its errors."""

import re
import threading
import uuid
from collections.abc import Callable
from typing import Any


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


def cause_of(message: str) -> str:
    """SQLSTATE class 22 is an error in the data."""
    return "data" if re.search(r"SQLSTATE: 22", message) else "statement"
