"""Polars' frames. A lazy one is collected once, and its rows come back lazy."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import polars

from dq_runner.data.frames.base import REASONS, ROW_NUMBER, TWINS, LocalFrame, Stream
from dq_runner.errors import DqError, first_line

_READ_AS: dict[str, Any] = {"Float16": polars.Float32, "Null": polars.String}
_READ_AS |= dict.fromkeys(("Int128", "UInt128"), polars.Decimal(38, 0))
"""The types that do not reach DuckDB as they are."""


class PolarsFrame(LocalFrame):
    def __init__(self, value: Any, title: str) -> None:
        self._is_lazy = isinstance(value, polars.LazyFrame)
        try:
            self._frame = value.collect() if self._is_lazy else value.clone()  # which copies no row
        except polars.exceptions.PolarsError as error:
            raise DqError(
                f"{title} cannot be collected. Call its collect() to see why.", detail=first_line(error)
            ) from None
        super().__init__(title, self._frame.columns, self._frame.height)
        for name in (name for name, kind in self._frame.schema.items() if kind == polars.Object):
            raise self.refusal(f"has Python objects in the column {name}. Convert them to one type, or drop the column")

    def for_scanning(self, names: Sequence[str], *, is_numbered: bool = False) -> Stream:
        columns = [self._readable(self._frame.get_column(name)) for name in names]
        if is_numbered:
            # In the frame's own chunks, or the other columns would be copied to match.
            numbers, sizes = polars.int_range(1, self.row_count + 1, eager=True), columns[0].chunk_lengths()
            pieces = [numbers.slice(start, size) for start, size in zip(accumulate([0, *sizes]), sizes, strict=False)]
            columns.append(polars.concat(pieces, rechunk=False).alias(ROW_NUMBER))
        # A frame's own stream would first copy its chunks into one. That of a column of structs gives them as they are.
        return Stream(polars.DataFrame(columns).to_struct())

    def _readable(self, column: Any) -> Any:
        kind = _readable_type(column.dtype)
        try:
            return column if kind == column.dtype else column.cast(kind)
        except polars.exceptions.PolarsError:
            raise self.refusal(f"has numbers of more than 38 digits in {column.name}. Convert them to text") from None

    def rounded(self, name: str) -> str | None:
        column = self._frame.get_column(name)
        has_nanoseconds = (
            column.dtype in (polars.Time, polars.Duration("ns")) and (column.to_physical() % 1000 != 0).any()
        )
        return "nanoseconds" if has_nanoseconds else TWINS if _has_twins(column.dtype) else None

    def taken(self, rows: Any) -> Any:
        found = polars.DataFrame(Stream(rows))
        own = self._frame.filter(polars.repeat(False, self.row_count, eager=True).scatter(found["place"], True))
        return self._own_kind(own.with_columns(found[REASONS]) if REASONS in found.columns else own)

    def made_of(self, rows: Any) -> Any:
        return self._own_kind(polars.DataFrame(Stream(rows)))

    def _own_kind(self, frame: Any) -> Any:
        return frame.lazy() if self._is_lazy else frame


def _readable_type(kind: Any) -> Any:
    if isinstance(kind, polars.Struct):
        return polars.Struct({member.name: _readable_type(member.dtype) for member in kind.fields})
    return polars.List(_readable_type(kind.inner)) if isinstance(kind, polars.List) else _READ_AS.get(str(kind), kind)


def _has_twins(kind: Any) -> bool:
    if not isinstance(kind, polars.Struct):
        return isinstance(kind, polars.List | polars.Array) and _has_twins(kind.inner)
    return len({one.name.lower() for one in kind.fields}) < len(kind.fields) or any(
        _has_twins(one.dtype) for one in kind.fields
    )
