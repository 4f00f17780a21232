"""Spark's frames, which are measured in their own session. No row comes to the driver."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from dq_runner.data.frames.base import SessionFrame
from dq_runner.engines import Connection, in_session


class SparkFrame(SessionFrame):
    def __init__(self, value: Any, title: str) -> None:
        self._is_pandas = hasattr(type(value), "to_spark")
        self._frame = value.to_spark() if self._is_pandas else value
        super().__init__(title, self._frame.columns)
        if self._frame.isStreaming:
            raise self.refusal("is a stream, which cannot be checked as a whole. Check each batch in foreachBatch")
        self.view = f"dq_frame_{uuid4().hex[:12]}"

    @property
    def connection(self) -> Connection:
        return in_session(self._frame.sparkSession)

    def fix_rows(self) -> None:
        self._frame = self._frame.localCheckpoint()

    @contextmanager
    def as_view(self) -> Iterator[None]:
        """Dropping a view takes its rows out of Spark's cache. The filter keeps that from hitting the caller's frame."""
        self._frame.filter("true").createOrReplaceTempView(self.view)
        try:
            yield
        finally:
            self._frame.sparkSession.catalog.dropTempView(self.view)

    def made_of(self, rows: Any) -> Any:
        return rows.pandas_api() if self._is_pandas else rows
