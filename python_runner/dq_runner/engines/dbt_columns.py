"""A table's columns as dbt's adapters give them to a macro, for the engines that are opened without their adapter."""

from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass
class DbtColumn:
    """It has the names of dbt's `Column`, and gives the same answers."""

    column: str
    dtype: str
    char_size: int | None = None
    numeric_precision: int | None = None
    numeric_scale: int | None = None

    _floats: ClassVar[str] = "real|float4|float|double precision|float8|double"
    _integers: ClassVar[str] = (
        "smallint|integer|bigint|smallserial|serial|bigserial|int2|int4|int8|serial2|serial4|serial8"
    )

    @property
    def name(self) -> str:
        return self.column

    @property
    def quoted(self) -> str:
        return f'"{self.column}"'

    @property
    def data_type(self) -> str:
        if self.is_string():
            return self.string_type(self.string_size())
        return (
            self.numeric_type(self.dtype, self.numeric_precision, self.numeric_scale)
            if self.is_numeric()
            else self.dtype
        )

    def is_string(self) -> bool:
        return self.dtype.lower() in ("text", "character varying", "character", "varchar")

    def is_float(self) -> bool:
        return self.dtype.lower() in self._floats.split("|")

    def is_integer(self) -> bool:
        return self.dtype.lower() in self._integers.split("|")

    def is_numeric(self) -> bool:
        return self.dtype.lower() in ("numeric", "decimal")

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        if not self.is_string():
            raise ValueError("only a text column has a string size")
        return 256 if self.dtype == "text" or self.char_size is None else self.char_size

    def can_expand_to(self, other_column: "DbtColumn") -> bool:
        return self.is_string() and other_column.is_string() and other_column.string_size() > self.string_size()

    def literal(self, value: Any) -> str:
        return f"{value}::{self.data_type}"

    @staticmethod
    def string_type(size: int) -> str:
        return f"character varying({size})"

    @staticmethod
    def numeric_type(dtype: str, precision: Any, scale: Any) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"

    @property
    def is_the_same_in_every_version(self) -> bool:
        """Only newer adapters double a quote mark in a name."""
        return '"' not in self.column

    def known_names(self, listing: str) -> list[str]:
        """The attributes that are as dbt's, given the source of the adapter's macro that reads a table's columns."""
        return """column dtype char_size numeric_precision numeric_scale name quoted data_type is_string is_float is_integer
            is_numeric is_number string_size can_expand_to literal string_type numeric_type""".split()  # noqa: SIM905


class PostgresColumn(DbtColumn):
    @property
    def data_type(self) -> str:
        is_unsized = self.dtype == "text" or (self.dtype == "character varying" and self.char_size is None)
        return self.dtype if is_unsized else super().data_type


class DuckDbColumn(DbtColumn):
    _floats = "real|float|float4|float8|double"
    _integers = "tinyint|smallint|integer|bigint|hugeint|utinyint|usmallint|uinteger|ubigint"

    def is_struct(self) -> bool:
        return self.dtype.lower().startswith("struct")

    @property
    def is_the_same_in_every_version(self) -> bool:
        """Some versions of dbt-duckdb list a struct's fields in its place."""
        return super().is_the_same_in_every_version and not self.is_struct()

    def known_names(self, listing: str) -> list[str]:
        """Older versions read information_schema, which gives a number a precision and a scale."""
        unknown = () if "null as bigint) as numeric_precision" in listing else ("numeric_precision", "numeric_scale")
        return [name for name in (*super().known_names(listing), "is_struct") if name not in unknown]
