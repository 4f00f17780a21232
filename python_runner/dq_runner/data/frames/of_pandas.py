"""pandas' frames. A value is null where `isna()` says so, and a named level of the index is a column too."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib.util import find_spec
from numbers import Real
from typing import Any
from uuid import UUID

import numpy
import pandas

from dq_runner.data.frames.base import REASONS, ROW_NUMBER, LocalFrame
from dq_runner.data.frames.of_arrow import stream_of
from dq_runner.errors import first_line

_FAMILIES: dict[str, Any] = {
    "booleans": (bool, numpy.bool_),
    "text": str,
    "bytes": (bytes, bytearray),
    "durations": (timedelta, numpy.timedelta64),
    "numbers": Real,
    "decimals": Decimal,
    "timestamps": (datetime, numpy.datetime64),
    "dates": date,
    "times": time,
    "UUIDs": UUID,
    "lists": (list, tuple, numpy.ndarray),
    "mappings": dict,
}
"""The Python objects that a column can hold together. A subclass comes before its parent."""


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
        self._columns = {name: self._plain(name, column) for name, column in zip(self.names, columns, strict=True)}
        # With PyArrow, pandas keeps text in Arrow's form, of which DuckDB's own reader would make Python objects.
        self._in_arrow = {name: self._as_arrow(name) for name in self.names} if find_spec("pyarrow") else None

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
        if kind == numpy.dtype(object) and pandas.api.types.infer_dtype(column, skipna=True) != "string":
            self._refuse_mixed(name, column.dropna())
        return column

    def _refuse_mixed(self, name: str, values: Any) -> None:
        """Any conversion of such a column would change some of its values."""
        families = set()
        for kind in set(map(type, values)):
            family = next((family for family, kinds in _FAMILIES.items() if issubclass(kind, kinds)), None)
            if family is None:
                raise self.refusal(
                    f"has objects of the class {kind.__name__} in the column {name}. Convert them, as with astype(str), "
                    "or drop the column"
                )
            families.add(family)
        if families in ({"timestamps"}, {"times"}):
            zoned = {getattr(value, "tzinfo", None) is not None for value in values}
            families = {f"{family} with{'' if has_zone else 'out'} a zone" for family in families for has_zone in zoned}
        if len(families) > 1:
            raise self.refusal(
                f"has {' and '.join(sorted(families))} together in the column {name}. Give it one type, as with "
                "astype(str) or pandas.to_numeric"
            )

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
        return rows.df()
