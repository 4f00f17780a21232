"""The dbt-duckdb plugin: a source with `plugin` and `path` in its `meta` becomes a table."""

import threading
import uuid
from pathlib import Path
from typing import Any

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from dbt.flags import get_flags
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note
from dbt_common.exceptions import DbtRuntimeError
from dbt_common.invocation import get_invocation_id

from dq_runner.datafiles.loading import load
from dq_runner.datafiles.options import known_only, refuse_unknown
from dq_runner.datafiles.scratch import open_scratch
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError
from dq_runner.readers.contracts import beside
from dq_runner.rules import DataFile


class _NoRows:
    def __init__(self) -> None:
        self._link = duckdb.connect()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self._link.sql("select 1 as n limit 0").__arrow_c_stream__()


class Plugin(BasePlugin):  # type: ignore[misc]
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self._defaults = known_only(plugin_config)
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

    def _write(self, source: Any) -> None:
        if not source.get("path"):
            raise DqError("its `meta` has no `path`. Add the file's.")
        if source.get("misfits", "stop") not in ("stop", "keep"):
            raise DqError("`misfits` must be stop or keep. Correct it.")
        options = refuse_unknown(source.get("options") or {})
        address = str(source["path"]).replace("{name}", source.name).replace("{identifier}", source.identifier)
        columns = getattr(source, "columns", {})
        types = {name: column["data_type"] for name, column in columns.items() if column.get("data_type")}
        project = Path(getattr(get_flags(), "PROJECT_DIR", None) or ".") / "dbt_project.yml"
        data = DataFile(beside(project, address), source.get("format"), self._defaults | options, types)
        cursor, alias = self._local.cursor, f"dq_{uuid.uuid4().hex}"
        with open_scratch() as scratch:
            loaded = load(scratch, data, "loaded", names=list(columns))
            if loaded.fault and source.get("misfits") != "keep":
                raise DqError(f"{loaded.fault}. Correct the file, or set `misfits: keep` to quarantine such rows.")
            for notice in loaded.notices:
                fire_event(Note(msg=f"dq: {notice}"))
            scratch.link.close()
            target = ".".join(map(quoted, filter(None, (source.database, source.schema, source.identifier))))
            cursor.execute(f"attach {text(scratch.database)} as {alias} (read_only)")
            try:
                cursor.execute(f"create or replace table {target} as from {alias}.loaded")
            finally:
                cursor.execute(f"detach {alias}")
