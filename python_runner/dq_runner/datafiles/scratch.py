"""A DuckDB database in a temporary folder. Rows pass through it on disk, so their number is not bound by memory."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from dq_runner.engines.quoting import text
from dq_runner.errors import DqError


def one_file(path: object) -> str:
    """A path for DuckDB's readers, which would take its brackets and stars for a glob."""
    return text(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def settings() -> dict[str, Any]:
    """DuckDB needs some memory for each thread, so the threads follow the limit."""
    stated = os.environ.get("DQ_FILE_MEMORY_MB", "512")
    if not stated.isdecimal() or int(stated) < 64:
        raise DqError("DQ_FILE_MEMORY_MB must be a whole number of megabytes, 64 or more. Correct it.")
    threads = max(1, min(os.cpu_count() or 1, int(stated) // 250))
    return {"autoinstall_known_extensions": False, "memory_limit": f"{stated}MB", "threads": threads}


@dataclass(frozen=True, slots=True)
class Scratch:
    folder: Path
    link: Any
    _numbers: Iterator[int] = field(default_factory=count)

    @property
    def database(self) -> Path:
        return self.folder / "dq_files.duckdb"

    def new_name(self) -> str:
        return f"dq_part_{next(self._numbers)}"

    def row(self, query: str) -> Any:
        rows = self.link.execute(query).fetchall()
        return rows[0] if rows else None

    def columns(self, query: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.link.execute(f"describe {query}").fetchall()}


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    import duckdb

    with (
        tempfile.TemporaryDirectory(prefix="dq-") as folder,
        closing(duckdb.connect(Path(folder, "dq_files.duckdb"), config=settings())) as link,
    ):
        link.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
        yield Scratch(Path(folder), link)
