"""A DuckDB database in a temporary folder. Rows pass through it on disk, so their number is not bound by memory."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from dq_runner.engines.connection import Connection
from dq_runner.engines.duckdb import DuckDb
from dq_runner.engines.duckdb.memory import empty_memory
from dq_runner.errors import DqError
from dq_runner.files import locked

SCRATCH = "files"
"""The name of every scratch database's connection."""


class Scratch(DuckDb):
    def __init__(self, folder: Path, in_memory: Mapping[str, Any] | None = None) -> None:
        """`in_memory` has the settings that replace those of a database on disk."""
        megabytes = os.environ.get("DQ_FILE_MEMORY_MB", "512")
        if not megabytes.isdecimal() or int(megabytes) < 64:
            raise DqError("DQ_FILE_MEMORY_MB must be a whole number of megabytes, 64 or more. Correct it.")
        threads = max(1, min(os.cpu_count() or 1, int(megabytes) // 250))  # each thread needs some memory
        self._target = {
            "type": "duckdb",
            "path": str(folder / "dq_files.duckdb"),
            "config_options": {
                "autoinstall_known_extensions": False,
                "memory_limit": f"{megabytes}MB",
                "threads": threads,
            },
            "settings": {"TimeZone": "UTC", "enable_progress_bar": "false"},
        }
        self._target |= in_memory or {}
        super().__init__(Connection(SCRATCH, self._target), writable=True)
        self.folder, self._numbers = folder, count()

    def close(self) -> None:
        """Lets `connection` be opened like any other. The database stays until the end of `open_scratch`."""
        self._close_handles()

    def add_frame(self, frame: Any) -> str:
        """The name under which every connection reads it."""
        name = self.new_name()
        self.connect().register(name, frame)
        self.frames.sources[name] = frame
        return name

    def new_name(self) -> str:
        return f"dq_part_{next(self._numbers)}"

    def new_file(self) -> Path:
        return self.folder / self.new_name()

    def row(self, query: str) -> Any:
        return next(iter(self.rows(query)), None)

    def columns(self, query: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.rows(f"describe {query}")}

    def own_spelling(self, name: str, kind: str) -> str:
        """The declared type of a column, as `columns` would give it."""
        try:
            return str(self.connect().sqltype(kind))
        except Exception:
            raise DqError(
                f"The column {name} is declared as '{kind}', which is not a DuckDB type. Correct it."
            ) from None

    @staticmethod
    def is_out_of_memory(error: BaseException) -> bool:
        return type(error).__name__ == "OutOfMemoryException"

    def from_arrow(self, batches: Any) -> str:
        """The name of a new table with the rows of an Arrow stream."""
        rows, table = self.connect().from_arrow(batches), self.new_name()
        with self.cancellable():
            rows.create(table)
        return table

    def to_arrow(self, query: str) -> Any:
        return self.connect().sql(query).to_arrow_reader(2**16)


@contextmanager
def open_scratch(*, in_memory: bool = False) -> Iterator[Scratch]:
    """The folder's lock shows that its run is alive. Those of runs that were killed are removed. A database
    `in_memory` is for frames, of which nothing is to reach the disk."""
    home = Path(tempfile.gettempdir())
    for lock in home.glob("dq-scratch-*.lock"):
        with suppress(OSError), locked(lock, 0) as is_new:
            if is_new:
                shutil.rmtree(lock.with_suffix(""))
    folder = home / f"dq-scratch-{uuid4().hex}"
    with locked(folder.with_suffix(".lock")), ExitStack() as cleanup:
        folder.mkdir(mode=0o700)
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        memory = cleanup.enter_context(empty_memory()) if in_memory else None
        yield cleanup.enter_context(closing(Scratch(folder, memory)))
