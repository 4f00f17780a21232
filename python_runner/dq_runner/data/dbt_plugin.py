"""The dbt plugin: a source with `plugin` and `path` in its `meta` becomes a table."""

from pathlib import Path
from typing import Any

from dbt.flags import get_flags
from dbt_common.events.functions import fire_event
from dbt_common.events.types import Note

from dq_runner.data.options import known_only, refuse_unknown
from dq_runner.data.tables import load
from dq_runner.engines import Scratch
from dq_runner.engines.source_plugin import SourcePlugin
from dq_runner.errors import DqError
from dq_runner.formats.contracts import beside
from dq_runner.model.rules import DataFile, DeclaredColumn


class Plugin(SourcePlugin):
    def read(self, source: Any, scratch: Scratch) -> None:
        if not source.get("path"):
            raise DqError("its `meta` has no `path`. Add the file's.")
        if source.get("misfits", "stop") not in ("stop", "keep"):
            raise DqError("`misfits` must be stop or keep. Correct it.")
        options = refuse_unknown(source.get("options") or {})
        address = str(source["path"]).replace("{name}", source.name).replace("{identifier}", source.identifier)
        columns = getattr(source, "columns", {})
        types = {
            name: DeclaredColumn(column["data_type"]) for name, column in columns.items() if column.get("data_type")
        }
        project = Path(getattr(get_flags(), "PROJECT_DIR", None) or ".") / "dbt_project.yml"
        data = DataFile(beside(project, address), source.get("format"), known_only(self.settings) | options, types)
        loaded = load(scratch, data, "loaded", names=list(columns))
        if loaded.fault and source.get("misfits") != "keep":
            raise DqError(f"{loaded.fault}. Correct the file, or set `misfits: keep` to quarantine such rows.")
        for notice in loaded.notices:
            fire_event(Note(msg=f"dq: {notice}"))
