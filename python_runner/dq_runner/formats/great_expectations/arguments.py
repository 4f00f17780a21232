"""The arguments of an expectation, read in the ways that many expectations share."""

import re
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

from dq_runner.formats.checks import (
    IS_NULL,
    Check,
    Predicate,
    Table,
    all_of,
    any_of,
    negated,
    of_field,
)
from dq_runner.formats.entries import Entry, bare_key

_IGNORED = (
    *("both_values_are_missing", "either_value_is_missing", "neither"),
    *("all_values_are_missing", "any_value_is_missing", "never"),
)


class NothingExpected(Exception):
    """The expectation only records what it observes, as those of a profiler do."""


@dataclass(frozen=True, slots=True)
class Expectation:
    """The arguments of one."""

    kwargs: Entry
    table: Table
    is_old: bool
    """Whether it is written as in version 0.x."""
    is_strict: bool
    """Whether it blocks, and holds for every row."""

    @property
    def column(self) -> str:
        return self.kwargs.need("column")

    @property
    def columns(self) -> tuple[str, ...]:
        is_pair = self.kwargs.has("column_A") or self.kwargs.has("column_B")
        found = tuple(map(self.kwargs.need, ("column_A", "column_B"))) if is_pair else self.kwargs.names("column_list")
        if not found:
            raise self.kwargs.problem("the expectation names no columns. Add them")
        return found

    @property
    def pair(self) -> tuple[str, str]:
        return self.kwargs.need("column_A"), self.kwargs.need("column_B")

    def number(self, key: str) -> int | float:
        if (number := self.kwargs.number(key)) is None:
            raise self.kwargs.problem(f"`{key}` is missing. Add it")
        return int(number) if number == int(number) else number

    def listed(self, key: str) -> list[Any]:
        """A list that may be empty, without its nulls."""
        if self.kwargs.has(key) and self.kwargs.get(key) is None:
            raise NothingExpected(f"Its `{key}` is null, so it expects nothing.")
        if not self.kwargs.has(key):
            raise self.kwargs.problem(f"`{key}` is missing. Add it")
        values = [] if self.kwargs.get(key) == [] else self.kwargs.values(key) or []
        return list(dict.fromkeys(value for value in values if value is not None))

    @property
    def bounds(self) -> dict[str, Any]:
        """As RANGE and STATISTIC take them."""
        found: dict[str, Any] = {end: text for end in ("min", "max") if (text := self.kwargs.text(f"{end}_value"))}
        if not found:
            raise NothingExpected("It has neither `min_value` nor `max_value`, so it expects nothing.")
        for bound in found.values() if self.kwargs.flag("parse_strings_as_datetimes") else ():
            if not re.match(r"\d{4}-\d\d-\d\d", bound):
                raise self.kwargs.problem(f"the bound {bound} could be read in several ways. Write it as 2024-01-31")
        return found | {f"strict_{end}": True for end in found if self.kwargs.flag(f"strict_{end}")}

    @property
    def whole_bounds(self) -> dict[str, int]:
        """The least and the greatest whole number within the bounds."""
        bounds, found = self.bounds, {}
        if "min" in bounds:
            least = self.number("min_value")
            found["min"] = max(0, floor(least) + 1 if "strict_min" in bounds else ceil(least))
        if "max" in bounds:
            most = self.number("max_value")
            found["max"] = ceil(most) - 1 if "strict_max" in bounds else floor(most)
        return found

    def on_rows_with_values(self, check: Check) -> Check:
        """Without the rows that `ignore_row_if` leaves out."""
        word = bare_key(self.kwargs.word("ignore_row_if", _IGNORED) or "all")
        if word in ("neither", "never"):
            return check
        present = [of_field(name, negated(IS_NULL)) for name in check.fields]
        return check.only(all_of(present) if word.startswith(("either", "any")) else any_of(present))

    def row_test(self, predicate: Predicate, **more: Any) -> Check:
        return self.on_rows_with_values(Check("ROW_CONDITION", self.columns, {"predicate": predicate, **more}))

    def with_column(self, column: dict[str, Any]) -> Check:
        """Version 1 finds a table's column in any letter case."""
        return self.schema(columns=[column], **({} if self.is_old or self.table.is_file else {"case_sensitive": False}))

    def schema(self, **parameters: Any) -> Check:
        return Check("SCHEMA", (), {"case_sensitive": not self.table.is_text_file, **parameters})
