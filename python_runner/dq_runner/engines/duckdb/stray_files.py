"""Finds the relative paths that DuckDB would not take from a dbt project's folder.

DuckDB looks for `in/orders.csv` in the current folder first, and only then on its `file_search_path`. No setting
changes that order, so a file of the same name in the current folder would be read in place of the project's.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_READ = re.compile(
    r"""\b(from|join|read_\w+|\w+_scan|st_read)\b[\s(]*((?:\w+\.)?list_value\([^)]*|\[[^\]]*|'[^']*'|"[^"]*")""", re.I
)
_RELATIVE_PATH = re.compile(r"""['"]((?![/~])[^'":,]*[./][^'":]*)['"]""")
_NAME = re.compile(r"""'[^']*'|"([^"]*)"|(\w+)""")
_WITHOUT_SEARCH_PATH = ("delta_scan", "iceberg_scan", "sqlite_scan", "st_read")


class StrayFiles:
    def __init__(self, folder: Path, views: Mapping[str, str]) -> None:
        """`views` has each view's SQL, by its name in lower case."""
        self._is_searched = "," not in str(folder)  # a comma parts the search path's folders
        self._by_view: dict[str, str] = {}
        while found := {
            name: path for name in views.keys() - self._by_view.keys() if (path := self.read_by(views[name]))
        }:
            self._by_view |= found

    def read_by(self, sql: str) -> str | None:
        """The first such path that the SQL reads, itself or through a view."""
        for reader, arguments in _READ.findall(sql):
            for path in _RELATIVE_PATH.findall(arguments):
                if reader.lower() in _WITHOUT_SEARCH_PATH or not self._is_searched or os.path.exists(path):  # noqa: PTH110 - never raises
                    return str(path)
        names = ((quoted or plain).lower() for quoted, plain in (_NAME.findall(sql) if self._by_view else ()))
        return next((self._by_view[name] for name in names if name in self._by_view), None)
