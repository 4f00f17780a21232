"""What dq asks of a frame, whatever its library."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from dq_runner.engines import Connection
from dq_runner.errors import DqError

ROW_NUMBER = "dq_carried_line"
"""The column in which rows have their place in the frame, counted from 1 as a file's lines are."""
REASONS = "_dq_errors"
TWINS = "members whose names differ only in letter case"


class Frame(ABC):
    """`rows`, wherever it is an argument, is a query's result as its engine has it, not yet fetched."""

    def __init__(self, title: str, names: Sequence[Any]) -> None:
        self.title, self.names = title, list(names)
        seen: dict[str, str] = {}
        for name in names:
            if not isinstance(name, str) or not name:
                raise self.refusal(f"has a column named {name!r}, and a rule's field must be text. Rename it")
            if name.lower() in seen:
                both = (
                    f"two columns named {name}"
                    if seen[name.lower()] == name
                    else f"the columns {seen[name.lower()]} and {name}"
                )
                raise self.refusal(f"has {both}, which SQL cannot tell apart. Rename one")
            if re.match(r"(?i)dq_(place$|carried_|misfit:)", name):
                raise self.refusal(f"has a column {name}, and dq keeps that name for itself. Rename it")
            seen[name.lower()] = name
        if not seen:
            raise self.refusal("has no columns. Check what made it")

    def refusal(self, problem: str, detail: str | None = None) -> DqError:
        return DqError(f"{self.title} {problem}.", detail=detail)

    @abstractmethod
    def made_of(self, rows: Any) -> Any:
        """A new frame of the caller's kind."""


class LocalFrame(Frame):
    """One in this process's memory, which DuckDB reads where it lies."""

    def __init__(self, title: str, names: Sequence[Any], row_count: int) -> None:
        super().__init__(title, names)
        self.row_count = row_count
        self.json_columns: set[str] = set()
        """Those that DuckDB gets as the text of JSON."""

    @abstractmethod
    def rounded(self, name: str) -> str | None:
        """What this column has that SQL would lose, such as "nanoseconds"."""

    def refuse_rounding(self, names: Iterable[str]) -> None:
        for name in names:
            if lost := self.rounded(name):
                raise self.refusal(f"has {lost} in the column {name}, which SQL cannot hold. Convert the column")

    @abstractmethod
    def for_scanning(self, names: Sequence[str], *, is_numbered: bool = False) -> Any:
        """These columns as something that DuckDB can scan again and again, if wanted with `ROW_NUMBER` after them."""

    @abstractmethod
    def taken(self, rows: Any) -> Any:
        """The caller's own rows at the places that the column `place` has, which rise and count from 0. Any `REASONS` are added."""


class SessionFrame(Frame):
    """One that belongs to an engine's session, and is measured there."""

    view: str
    """The name under which that session reads it."""

    @property
    @abstractmethod
    def connection(self) -> Connection: ...

    @abstractmethod
    def fix_rows(self) -> None:
        """Computes the frame once. From then on every query sees the same rows, whatever becomes of its sources."""

    @abstractmethod
    def as_view(self) -> AbstractContextManager[None]:
        """The view exists while this is entered."""


class Stream:
    """Shows DuckDB only a frame's Arrow stream. It would otherwise hand filters to PyArrow, which compares NaN its own way."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self._frame.__arrow_c_stream__()
