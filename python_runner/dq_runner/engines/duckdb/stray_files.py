"""Finds the relative paths that DuckDB would not take from a dbt project's folder.

DuckDB looks for `in/orders.csv` in the current folder first, and only then on its `file_search_path`. No setting
changes that order, so a file of the same name in the current folder would be read in place of the project's.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_TEXT = r"""(?:'(?:[^']|'')*'|"[^"]*")"""
_READER = re.compile(r"\b(read_\w+|\w+_scan|st_read|glob)\"?\s*\(\s*", re.IGNORECASE)
_WRITTEN_PATHS = re.compile(rf"(?:{_TEXT}|(?:\[|(?:\w+\.)?\"?list_value\"?\()(?:\s*{_TEXT}\s*,?)*[\])])(?=\s*[,)])")
_AS_A_TABLE = re.compile(
    rf"(?:\bfrom\b[\s(]*|\bjoin\b[\s(]*|,\s*)((?:{_TEXT}|\w+)(?:\.(?:{_TEXT}|\w+))*)", re.IGNORECASE
)
_RELATIVE_PATH = re.compile(r"(?![/~])[^:]*[./][^:]*")
_NAME = re.compile(r"""'[^']*'|"([^"]*)"|(\w+)""")
_WITHOUT_SEARCH_PATH = ("delta_scan", "iceberg_scan", "sqlite_scan", "st_read")


class StrayFiles:
    def __init__(self, folder: Path, views: Mapping[str, str]) -> None:
        """`views` has the SQL of each view and macro, by its name in lower case."""
        self._is_searched = "," not in str(folder)  # a comma parts the search path's folders
        self._by_view: dict[str, str] = {}
        while found := {
            name: path for name in views.keys() - self._by_view.keys() if (path := self.read_by(views[name]))
        }:
            self._by_view |= found

    def read_by(self, sql: str) -> str | None:
        """The first such path that the SQL reads, itself or through a view."""
        for call in _READER.finditer(sql):
            if not (written := _WRITTEN_PATHS.match(sql, call.end())):
                return f"a path that is computed for {call[1]}"
            for path in (text[1:-1] for text in re.findall(_TEXT, written[0])):
                if self._is_stray(path, call[1].lower() not in _WITHOUT_SEARCH_PATH and self._is_searched):
                    return str(path)
        for path in (re.sub("['\"]", "", table) for table in _AS_A_TABLE.findall(sql)):
            if _RELATIVE_PATH.fullmatch(path) and os.path.isfile(path):  # noqa: PTH113 - never raises
                return path
        names = ((quoted or plain).lower() for quoted, plain in (_NAME.findall(sql) if self._by_view else ()))
        return next((self._by_view[name] for name in names if name in self._by_view), None)

    def _is_stray(self, path: str, is_searched: bool) -> bool:
        return bool(_RELATIVE_PATH.fullmatch(path)) and (not is_searched or os.path.exists(path))  # noqa: PTH110
