"""pandas' frames. A value is null where `isna()` says so, and a named level of the index is a column too."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy
import pandas

from dq_runner.data.frames import python_objects as objects
from dq_runner.data.frames.base import REASONS, ROW_NUMBER, LocalFrame
from dq_runner.data.frames.of_arrow import rounded_in, stream_of
from dq_runner.engines.column_types import read_type
from dq_runner.errors import first_line


class PandasFrame(LocalFrame):
    def __init__(self, value: Any, title: str) -> None:
        self._frame = value.copy(deep=False)
        own = {str(name).lower() for name in value.columns}
        levels = [name for name in value.index.names if isinstance(name, str) and name and name.lower() not in own]
        super().__init__(title, [*value.columns, *levels], len(value))
        columns = [
            *(column for _, column in value.items()),
            *(value.index.get_level_values(name).to_series() for name in levels),
        ]
        self._has_arrow, self._rounded = bool(find_spec("pyarrow")), dict[str, str]()
        self._columns = {name: self._plain(name, column) for name, column in zip(self.names, columns, strict=True)}
        # With PyArrow, pandas keeps text in Arrow's form, of which DuckDB's own reader would make Python objects.
        self._in_arrow = {name: self._as_arrow(name) for name in self.names} if self._has_arrow else None

    def _plain(self, name: str, column: Any) -> Any:
        """The column in a type that SQL has. Periods and intervals are the text that they print as."""
        kind = column.dtype
        if isinstance(kind, pandas.SparseDtype):
            return self._plain(name, column.sparse.to_dense())
        if isinstance(kind, pandas.CategoricalDtype):
            categories = self._plain(name, kind.categories.to_series())
            if pandas.api.types.is_string_dtype(categories):
                return column.cat.rename_categories(categories.array)
            values = categories.convert_dtypes() if categories.dtype.kind in "iub" else categories  # which take a null
            return pandas.Series(values.array.take(column.cat.codes.to_numpy(), allow_fill=True))
        if isinstance(kind, pandas.PeriodDtype | pandas.IntervalDtype):
            return column.astype(object).map(str, na_action="ignore").astype("string")
        if kind.kind == "c":
            raise self.refusal(f"has complex numbers in the column {name}. Convert them, or drop the column")
        if kind != numpy.dtype(object):
            return column
        column = column.where(column.notna(), None) if column.hasnans else column
        is_text = pandas.api.types.infer_dtype(column, skipna=True) == "string"
        return column if is_text else self._of_objects(name, column)

    def _of_objects(self, name: str, column: Any) -> Any:
        values = column.dropna().tolist()
        families = objects.families_of(values)
        if families & objects.NESTED and not (self._has_arrow and objects.has_one_type(values)):
            self.json_columns.add(name)
            try:
                return column.map(objects.as_json, na_action="ignore")
            except TypeError as error:
                raise self.refusal(f"has {error} in the lists or dicts of the column {name}. Convert them") from None
        if len(families) > 1:
            raise self.refusal(
                f"has {' and '.join(sorted(families))} together in the column {name}. Give it one type, as with "
                "astype(str) or pandas.to_numeric"
            )
        for family in families:
            if objects.is_unknown(family):
                raise self.refusal(
                    f"has {family} in the column {name}. Convert them, as with astype(str), or drop the column"
                )
            if lost := objects.what_is_rounded(values, family):
                self._rounded[name] = lost
                return column.map(str, na_action="ignore")  # no rule will read it
        return column

    def rounded(self, name: str) -> str | None:
        column = self._columns[name]
        if self._in_arrow and name not in self._rounded:
            return rounded_in(self._in_arrow[name])
        if column.dtype.kind == "m" or isinstance(column.dtype, pandas.DatetimeTZDtype):
            return (
                "nanoseconds"
                if (column.dt.nanoseconds if column.dtype.kind == "m" else column.dt.nanosecond).any()
                else None
            )
        return self._rounded.get(name)

    def _as_arrow(self, name: str) -> Any:
        import pyarrow

        try:
            return pyarrow.array(self._columns[name], from_pandas=True)
        except (pyarrow.ArrowException, OverflowError, TypeError, ValueError) as error:
            problem = f"has values in the column {name} that fit no one type. Convert them, as with astype(str)"
            raise self.refusal(problem, first_line(error)) from None

    def for_scanning(self, names: Sequence[str], *, is_numbered: bool = False) -> Any:
        if self._in_arrow:
            return stream_of({name: self._in_arrow[name] for name in names}, len(self._frame) if is_numbered else None)
        numbers = {ROW_NUMBER: numpy.arange(1, len(self._frame) + 1)} if is_numbered else {}
        return pandas.DataFrame({name: self._columns[name].array for name in names} | numbers, copy=False)

    def taken(self, rows: Any) -> Any:
        found = rows.fetchnumpy()
        own = self._frame.take(found["place"])
        if REASONS in found:
            own[REASONS] = pandas.Series(list(map(list, found[REASONS])), dtype=object).to_numpy()
        return own

    def made_of(self, rows: Any) -> Any:
        """DuckDB would make floats of decimals and of nested whole numbers, so such columns hold Python's objects."""
        kinds = [read_type(str(kind)) for kind in rows.types]
        if not any(kind.is_nested or kind.kind in ("decimal", "date") or "huge" in kind.name for kind in kinds):
            return rows.df()
        made = pandas.DataFrame(rows.fetchall(), columns=rows.columns, dtype=object)
        for place, kind in enumerate(kinds):
            if (
                kind.kind in ("integer", "boolean", "float", "text", "timestamp", "timestamptz")
                and "huge" not in kind.name
            ):
                values = made.iloc[:, place]
                made.isetitem(
                    place, values.convert_dtypes() if kind.kind in ("integer", "boolean") else values.infer_objects()
                )
        return made
