"""A dbt-duckdb plugin that fills a source's table from the table `loaded` of a scratch database."""

import threading
import uuid
from typing import Any

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt_common.exceptions import DbtRuntimeError
from dbt_common.invocation import get_invocation_id

from dq_runner.engines.duckdb.scratch import Scratch, open_scratch
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError


class _NoRows:
    def __init__(self) -> None:
        self._link = duckdb.connect()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self._link.sql("select 1 as n limit 0").__arrow_c_stream__()


class SourcePlugin(BasePlugin):  # type: ignore[misc]
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self.settings = plugin_config
        self._local, self._lock = threading.local(), threading.Lock()
        self._loaded: set[tuple[str, str]] = set()

    def configure_cursor(self, cursor: Any) -> None:
        self._local.cursor = cursor

    def load(self, source_config: Any) -> _NoRows:
        """dbt-duckdb asks anew for each node that names the source, from several threads, and replaces the table
        with the answer. So the table is written here, once, and that replacement goes to a temporary table."""
        key = (get_invocation_id(), source_config.table_name())
        with self._lock:
            if key not in self._loaded:
                try:
                    self._write(source_config)
                except DqError as error:
                    raise DbtRuntimeError(f"Source {source_config.name}: {error}") from None
                self._loaded.add(key)
        source_config.database, source_config.schema, source_config.identifier = None, "main", "dq_loaded"
        source_config.meta["materialization"] = "temporary table"
        return _NoRows()

    def read(self, source: Any, scratch: Scratch) -> None:
        raise NotImplementedError

    def _write(self, source: Any) -> None:
        cursor, alias = self._local.cursor, f"dq_{uuid.uuid4().hex}"
        with open_scratch() as scratch:
            self.read(source, scratch)
            scratch.close()
            target = ".".join(map(quoted, filter(None, (source.database, source.schema, source.identifier))))
            cursor.execute(f"attach {text(scratch.connection.file)} as {alias} (read_only)")
            try:
                cursor.execute(f"create or replace table {target} as from {alias}.loaded")
            finally:
                cursor.execute(f"detach {alias}")
