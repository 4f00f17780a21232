"""PyArrow's tables, and whatever else has the Arrow stream interface. A stream can be read once, so its batches are kept."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from dq_runner.data.frames.base import REASONS, ROW_NUMBER, TWINS, LocalFrame, Stream
from dq_runner.errors import DqError, first_line


class ArrowFrame(LocalFrame):
    def __init__(self, value: Any, title: str) -> None:
        if not find_spec("pyarrow"):
            raise DqError(f"{title} is an Arrow stream, and keeping its batches takes PyArrow. Install pyarrow.")
        import pyarrow

        try:
            self._table = value if isinstance(value, pyarrow.Table) else pyarrow.table(value)
        except Exception as error:  # the stream's own library has exceptions of its own
            raise DqError(f"{title} cannot be read as a table. Check what made it.", detail=first_line(error)) from None
        if isinstance(value, pyarrow.RecordBatchReader) and not self._table.num_rows:
            raise DqError(f"{title} is a reader without rows, so it may have been read already. Pass its read_all().")
        self._is_batch = isinstance(value, pyarrow.RecordBatch)
        super().__init__(title, self._table.column_names, self._table.num_rows)

    def for_scanning(self, names: Sequence[str], *, is_numbered: bool = False) -> Stream:
        return stream_of({name: self._table[name] for name in names}, self._table.num_rows if is_numbered else None)

    def rounded(self, name: str) -> str | None:
        return rounded_in(self._table[name])

    def taken(self, rows: Any) -> Any:
        """PyArrow cannot take from columns of views, which Polars makes. It can join their slices."""
        import pyarrow

        found = rows.to_arrow_table()
        try:
            own = self._table.take(found["place"])
        except pyarrow.ArrowNotImplementedError:
            runs = _runs(found["place"].to_pylist())
            own = pyarrow.concat_tables([self._table[:0], *(self._table[run] for run in runs)]).combine_chunks()
        return self._own_kind(own.append_column(REASONS, found[REASONS]) if REASONS in found.column_names else own)

    def made_of(self, rows: Any) -> Any:
        return self._own_kind(rows.to_arrow_table())

    def _own_kind(self, table: Any) -> Any:
        import pyarrow

        if not self._is_batch:
            return table
        return pyarrow.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)


def stream_of(columns: dict[str, Any], numbered_rows: int | None) -> Stream:
    import pyarrow.compute

    readable = {
        name: column.cast(pyarrow.float32()) if pyarrow.types.is_float16(column.type) else column
        for name, column in columns.items()
    }
    if numbered_rows is not None:
        readable[ROW_NUMBER] = pyarrow.compute.cumulative_sum(pyarrow.repeat(1, numbered_rows))
    return Stream(pyarrow.table(readable))


def rounded_in(column: Any) -> str | None:
    """DuckDB keeps the nanoseconds of a timestamp, but not those of a duration or a time of day."""
    import pyarrow

    if _has_twins(column.type):
        return TWINS
    coarser = {"duration[ns]": pyarrow.duration("us"), "time64[ns]": pyarrow.time64("us")}.get(str(column.type))
    try:
        column.cast(coarser or column.type)
    except pyarrow.ArrowInvalid:
        return "nanoseconds"
    return None


def _has_twins(kind: Any) -> bool:
    members = [kind.field(index) for index in range(kind.num_fields)]
    return len({one.name.lower() for one in members}) < len(members) or any(_has_twins(one.type) for one in members)


def _runs(places: Sequence[int]) -> list[slice]:
    runs: list[slice] = []
    for place in places:
        start = runs.pop().start if runs and runs[-1].stop == place else place
        runs.append(slice(start, place + 1))
    return runs
