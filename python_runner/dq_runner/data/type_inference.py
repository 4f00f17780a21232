"""Chooses how each text column is to be read, from its own values and then from those of its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from dq_runner.data import spellings
from dq_runner.data.options import Options
from dq_runner.data.spellings import TRIMMED, VALUE, Spelling
from dq_runner.engines import Scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import quoted, text
from dq_runner.errors import DqError

SAMPLE_ROWS = 2000


@dataclass(slots=True)
class Column:
    name: str
    sql: str
    """Its text, null where the file says so."""
    declared: str | None
    is_text: bool
    must_fit: bool
    """Whether one value that does not fit leaves the whole column text."""
    is_declared_float: bool = False
    is_judged_as_written: bool = False
    options: Options = field(default_factory=Options)
    """The file's, and what the rule file says of this column."""
    sample: list[str] = field(default_factory=list)
    has_points: bool = False
    """Whether its decimal mark is known to be the point."""
    best: list[Spelling] = field(default_factory=list)
    """The spellings that fit the most values."""
    rivals: list[Spelling] = field(default_factory=list)
    chosen: Spelling | None = None
    is_settled: bool = False
    """Whether all of its values were looked at."""
    may_be_versions: bool = False
    """Whether it was taken for numbers although a last zero may count, as it does in 1.9 and 1.10."""

    @property
    def spelling_option(self) -> str | None:
        """The option, if any, by which a value of its declared type is read otherwise than a cast would."""
        kind, given = read_type(self.declared or "text"), self.options
        if kind.is_date_or_timestamp and (given.date_format or given.date_order):
            return "date_format" if given.date_format else "date_order"
        return "decimal" if kind.is_number and given.decimal == "," else None

    @property
    def is_present(self) -> str:
        return f"{TRIMMED.replace(VALUE, self.sql)} <> ''"


@dataclass(frozen=True, slots=True)
class Chooser:
    scratch: Scratch
    rows: str
    """The view of all rows, with dq_place."""
    has_semicolons: bool
    matters: Callable[[str], bool]
    """Whether anything depends on how an undeclared column is read."""
    is_own_file: bool = False
    """Whether dq wrote the rows. An undeclared column with a value that dq would spell otherwise was text, and stays so."""

    def weigh(self, column: Column, whole: bool = False) -> None:
        """Counts the values that each spelling fits: among the first ones, or in the whole column."""
        values = f"select {column.sql} as v from {self.rows} where {column.is_present} and dq_fault is null"
        first = f"{values} limit {SAMPLE_ROWS}"
        if not whole and not (column.declared and read_type(column.declared).is_number):
            column.sample = [value.strip() for (value,) in self.scratch.rows(first)]
        if column.declared:
            # Whether 1.500 is a fraction is settled first, or an integer type would make thousands of it.
            kind = "DOUBLE" if read_type(column.declared).is_number else column.declared
            column.rivals = spellings.declared(kind, self._options(column), column.sample)
        elif not whole:
            column.rivals = spellings.guesses(column.sample, self._options(column), column.is_text)
            if self.is_own_file:
                column.rivals = [rival.only_own() for rival in column.rivals]
        if not column.rivals:
            return
        counts = ", ".join(f"coalesce(sum(n) filter ({rival.of('v')} is not null), 0)" for rival in column.rivals)
        distinct = f"select v, count(*) as n from ({values if whole else first}) group by v"
        total, *fits = self.scratch.row(f"select coalesce(sum(n), 0), {counts} from ({distinct})")
        wanted = total if column.must_fit else max(fits)
        column.best = [rival for rival, fit in zip(column.rivals, fits, strict=True) if fit == wanted]
        column.is_settled = whole or total < SAMPLE_ROWS

    def choose(self, columns: list[Column]) -> None:
        for column in columns:
            if not column.is_settled and self._rival(column) and self._dispute(column):
                self.weigh(column, whole=True)
        for column in columns:
            if self._has_stray_commas(column):
                column.best = []
        shown = {one.best[0].option for one in columns if one.best and len(one.rivals) > 1 and not self._rival(one)}
        for column in columns:
            column.chosen = column.best[0] if column.best else None
            if column.chosen and (rival := self._rival(column)):
                backed = [one for one in (column.chosen, rival) if one.option in shown]
                if len(backed) == 1:
                    column.chosen = backed[0]
                elif "INT" in (column.declared or "") and self.has_semicolons != (rival.option == "decimal=."):
                    column.chosen = rival
                elif "INT" not in (column.declared or "") and (dispute := self._dispute(column)):
                    if column.declared or self.matters(column.name):
                        raise _ambiguous(column, rival, *dispute)
                    column.chosen = None
            if column.chosen and column.declared:
                exact = spellings.declared(column.declared, self._options(column), column.sample)
                column.chosen = next(one for one in exact if one.option == column.chosen.option)
            if column.chosen and read_type(column.chosen.type).kind == "float":
                column.chosen = self._without_rounding(column, column.chosen)
            if (
                column.chosen
                and str(column.chosen.option).startswith("decimal")
                and not (column.declared or column.has_points)
            ):
                self._mind_last_zeros(column, column.chosen)

    def _has_stray_commas(self, column: Column) -> bool:
        """Whether only a few commas among whole numbers would make fractions of an undeclared column. In a file without
        semicolons, "2,4" is then as likely to be a list."""
        if column.declared or column.options.decimal or self.has_semicolons:
            return False
        if {(one.type, one.option) for one in column.best} != {("DOUBLE", "decimal=,")}:
            return False
        with_comma, present = self.scratch.row(
            f"select count(*) filter (contains({column.sql}, ',')), count(*) from {self.rows} where {column.is_present}"
        )
        return bool(with_comma <= present / 2)

    def _mind_last_zeros(self, column: Column, as_number: Spelling) -> None:
        """250.10 beside 3.00 is padded to a fixed number of decimals. 1.10 beside 1.9 is not, so its zero may count, and
        beside 1.1 it surely does."""
        if read_type(as_number.type).kind == "integer":
            return
        mark = str(as_number.option)[-1]
        values = f"select trim({column.sql}) as v from {self.rows} where dq_fault is null and contains({column.sql}, '{mark}')"
        fractions = f"select v from ({values}) where regexp_matches(v, '[{mark}][0-9]*[1-9][0-9]*$')"
        is_unpadded = self.scratch.row(
            f"select bool_or(suffix(v, '0')) and count(distinct length(split_part(v, '{mark}', 2))) > 1 from ({fractions})"
        )[0]
        column.may_be_versions = bool(is_unpadded) and mark == "."
        if is_unpadded and self.scratch.row(
            f"select 1 from ({fractions}) group by rtrim(v, '0') having min(v) <> max(v) limit 1"
        ):
            column.chosen = None

    def _without_rounding(self, column: Column, as_float: Spelling) -> Spelling | None:
        """A column in which a float would round some number is read as a decimal. None leaves it text."""
        written, value, mark = spellings.significant_digits("v"), as_float.of("v"), str(as_float.option)[-1]
        kept = [spellings.significant_digits("n")]
        if column.is_declared_float:  # some programs print a float with more digits than it takes to tell it apart
            kept.append(
                spellings.significant_digits(f"printf('%.*e', least(greatest(length({written}) - 1, 0), 99), n)")
            )
        values = f"select {column.sql} as v from {self.rows} where dq_fault is null"
        is_long = f"length(v) > {15 if as_float.type == 'DOUBLE' else 6} or contains(v, 'e') or contains(v, 'E')"
        is_respelt = f"v is distinct from try_cast(v as {as_float.type})::varchar"
        suspects = f"select v, {value} as n from ({values}) where case when {is_long} then {is_respelt} end"
        if not self.scratch.row(f"select 1 from ({suspects}) where {written} not in ({', '.join(kept)}) limit 1"):
            return as_float
        exponent = "coalesce(try_cast(regexp_extract(v, '[eE]([-+]?[0-9]+)', 1) as integer), 0)"
        sizes = (
            f"select length(rtrim(regexp_extract(v, '[{mark}]([0-9]*)', 1), '0')) - {exponent} as scale, "
            f"length(printf('%.0f', abs(n))) as whole from (select v, {value} as n from ({values})) where n is not null"
        )
        whole, scale = self.scratch.row(
            f"select max(whole) filter (whole <= 38), max(scale) filter (scale <= 38) from ({sizes})"
        )
        kind = f"DECIMAL(38,{min(max(scale or 0, 9), 38 - (whole or 1))})"
        (decimal,) = spellings.declared(kind, replace(column.options, decimal=mark), ())
        decimal = replace(decimal, sql=f"case when {as_float.sql} is not null then {decimal.sql} end")
        misfit = f"select 1 from ({values}) where {value} is not null and {decimal.of('v')} is null limit 1"
        return None if column.must_fit and self.scratch.row(misfit) else decimal

    def _options(self, column: Column) -> Options:
        return replace(column.options, decimal=".") if column.has_points else column.options

    def _rival(self, column: Column) -> Spelling | None:
        return next((one for one in column.best if one.option != column.best[0].option), None)

    def _dispute(self, column: Column) -> tuple[str, str] | None:
        """A place and a value that the two best spellings read differently."""
        one, other = column.best[0], self._rival(column)
        assert other
        if read_type(one.type).is_number:
            # A point is a decimal point, unless the file is one of those that are saved with decimal commas.
            marks = [",", "."] if self.has_semicolons or one.option != "decimal=." else [","]
            suspect = " or ".join(f"contains({column.sql}, {text(mark)})" for mark in marks)
        else:
            suspect = f"not regexp_matches({column.sql}, '^[0-9]{{4}}')"
        differ = f"{one.of(column.sql)} is distinct from {other.of(column.sql)}"
        if read_type(one.type).is_number and not self.has_semicolons and column.best[0].option != "decimal=.":
            point = next((rival for rival in column.best if rival.option == "decimal=."), None)
            if point and not self.scratch.row(f"select 1 from {self.rows} where contains({column.sql}, ',') limit 1"):
                column.best = [point]
                column.chosen = point
                return None
        found: tuple[str, str] | None = self.scratch.row(
            f"select dq_place, {column.sql} from {self.rows} "
            f"where case when dq_fault is null and ({suspect}) then {differ} end limit 1"
        )
        return found


def _ambiguous(column: Column, rival: Spelling, place: str, value: str) -> DqError:
    what = (
        "it may have a decimal or a thousands separator"
        if "decimal" in str(rival.option)
        else "the day or the month may come first"
    )
    first, second = sorted(f"'{one.option}'" for one in (column.best[0], rival))
    return DqError(
        f"{place}: the value in the column {quoted(column.name)} is ambiguous: {what}, and no other value settles it. "
        f"Pass --data-option {first} or {second}, or state that among the source's options.",
        detail=f"it is '{value}'",
    )
