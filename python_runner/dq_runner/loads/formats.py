"""How rows are written as Parquet, CSV and JSON Lines, added to such a file, and read back from it."""

import codecs
import csv
import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from dq_runner.data.csv import unguarded_cell, unguarded_name
from dq_runner.engines import Scratch
from dq_runner.engines.column_types import read_type
from dq_runner.engines.quoting import one_file, parquet_rows, quoted, text
from dq_runner.engines.writer import Column
from dq_runner.errors import DqError
from dq_runner.files import text_stream
from dq_runner.loads.casts import fitted
from dq_runner.loads.destinations import Files
from dq_runner.loads.stores import Rows, matching

_LONGEST_LINE = 2**25
_FORMULA = r"^('*[-=+@])"
_JSON_PIECE = r'(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity|.'


class Format(ABC):
    ending: str

    def __init__(self, place: Files, scratch: Scratch) -> None:
        self._place, self._scratch = place, scratch

    @abstractmethod
    def rows(self, paths: Sequence[Path]) -> str: ...

    def columns(self, path: Path) -> list[Column]:
        return self._scratch.writer().columns(self.rows([path]))

    @abstractmethod
    def count(self, path: Path) -> int: ...

    @abstractmethod
    def written(self, rows: Rows) -> Path: ...

    @abstractmethod
    def joined(self, old: Path, rows: Rows) -> Path:
        """A new file with the rows of `old`, and then these."""


class Parquet(Format):
    ending = "parquet"

    def rows(self, paths: Sequence[Path]) -> str:
        return f"select * from read_parquet({_listed(paths)}, hive_partitioning = false, union_by_name = true)"

    def count(self, path: Path) -> int:
        return self._scratch.writer().count(self.rows([path]))

    def written(self, rows: Rows) -> Path:
        return rows.as_file(self._scratch)

    def joined(self, old: Path, rows: Rows) -> Path:
        """A column gets a type that takes both the old and the new values, if that changes none of either."""
        writer, sides = rows.writer, [parquet_rows(old), rows.query]
        both = writer.columns(" union all by name ".join(sides))
        selects = [fitted(writer, side, matching(writer.columns(side), both), self._place) for side in sides]
        return rows.derived(" union all by name ".join(selects)).as_file(self._scratch)


class _Text(Format):
    def _copied(self, query: str, options: str) -> Path:
        self._scratch.execute(f"copy ({query}) to {text(made := self._scratch.new_file())} ({options})")
        return made

    def _appended(self, old: Path, new: Path) -> Path:
        if not _is_text_in(new, "ascii") and not _is_text_in(old, "utf-8"):
            raise DqError(
                f"{self._place}: is not in UTF-8, so the new rows' letters would be garbled in it. Nothing was written. "
                "Save it as UTF-8, or choose another file."
            )
        shutil.copyfile(old, both := self._scratch.new_file())
        with both.open("r+b") as target, new.open("rb") as source:
            target.seek(-1, 2)
            target.write(b"" if target.read(1) == b"\n" else b"\n")
            shutil.copyfileobj(source, target)
        return both

    def _other_layout(self) -> DqError:
        return DqError(f"{self._place}: has other columns or another layout than these rows. Choose another file.")


class Csv(_Text):
    ending = "csv"

    @property
    def _delimiter(self) -> str:
        return "\t" if self._place.address.lower().endswith((".tsv", ".tab")) else ","

    def _header(self, path: Path) -> list[str]:
        with path.open("rb") as file:
            names = next(csv.reader(text_stream(file, file.peek(4)[:4]), delimiter=self._delimiter), [])
        return list(map(unguarded_name, names)) if self._place.for_people else names

    def rows(self, paths: Sequence[Path]) -> str:
        """Without the apostrophes that guard a spreadsheet, so that a key equals the one that was written."""
        cells = self._stored_cells(paths)
        if not self._place.for_people:
            return cells
        return f"select {unguarded_cell('columns(*)')} from ({cells})"

    def _stored_cells(self, paths: Sequence[Path]) -> str:
        return " union all by name ".join(
            f"select * from read_csv({one_file(path)}, auto_detect = false, header = true, delim = {text(self._delimiter)}, "
            f"quote = '\"', escape = '\"', allow_quoted_nulls = false, hive_partitioning = false, "
            f"max_line_size = {_LONGEST_LINE}, buffer_size = {_LONGEST_LINE}, "
            f"columns = {{{', '.join(text(name) + ': ' + text('varchar') for name in self._header(path))}}})"
            for path in paths
        )

    def columns(self, path: Path) -> list[Column]:
        return [Column(name, "VARCHAR", read_type("varchar")) for name in self._header(path)]

    def count(self, path: Path) -> int:
        """An empty line is a null in a file of one column, and otherwise no row."""
        csv.field_size_limit(max(csv.field_size_limit(), min(path.stat().st_size, 2**31 - 1)))
        with path.open(encoding="latin-1", newline="") as file:
            rows = csv.reader(file, delimiter=self._delimiter)
            is_one_column = len(next(rows, ())) == 1
            return sum(1 for row in rows if row or is_one_column)

    def written(self, rows: Rows) -> Path:
        return self._with_header(self._cells(rows))

    def joined(self, old: Path, rows: Rows) -> Path:
        """A file is written again only if it gets a new column."""
        there, cells = self.columns(old), self._cells(rows)
        targets = matching(rows.columns, there)
        with old.open("rb") as file:
            header = file.readline()
        if not targets or b"\0" in header:
            raise self._other_layout()
        if len(targets) < len(rows.columns):
            return self._with_header(f"{self._stored_cells([old])} union all by name {cells}")
        given = {target.name: quoted(name) for name, target in targets.items()}
        ordered = f"select {', '.join(given.get(column.name, 'null') for column in there)} from ({cells})"
        line_end = "\\r\\n" if header.endswith(b"\r\n") else "\\n"
        options = f"format csv, header false, delimiter {text(self._delimiter)}, new_line '{line_end}'"
        return self._appended(old, self._copied(ordered, options))

    def _cells(self, rows: Rows) -> str:
        items = []
        for column in rows.columns:
            value = f"to_json({quoted(column.name)})" if column.type.is_nested else quoted(column.name)
            if self._place.for_people and column.spelling == "VARCHAR":
                is_number = f"regexp_full_match({value}, '-[0-9]+([.][0-9]+)?')"
                value = rf"if({is_number}, {value}, regexp_replace({value}, '^(''*[-=+@\t\r])', '''\1'))"
            items.append(f"{value} as {quoted(column.name)}")
        return f"select {', '.join(items)} from ({rows.query})"

    def _with_header(self, cells: str) -> Path:
        guard = r"'\1" if self._place.for_people else r"\1"
        items = [f"{quoted(name)} as {quoted(re.sub(_FORMULA, guard, name))}" for name in self._scratch.columns(cells)]
        return self._copied(
            f"select {', '.join(items)} from ({cells})", f"format csv, delimiter {text(self._delimiter)}"
        )


class JsonLines(_Text):
    ending = "jsonl"

    def rows(self, paths: Sequence[Path]) -> str:
        """A string stays text, although all that are there may look like dates or UUIDs."""
        kinds = {
            one.name: "VARCHAR" if one.type.is_date_or_timestamp or one.type.kind in ("uuid", "time") else one.spelling
            for one in self._detected(paths)
        }
        listed = ", ".join(f"{text(name)}: {text(kind)}" for name, kind in kinds.items())
        return f"select * from read_ndjson({_listed(paths)}, columns = {{{listed}}}, hive_partitioning = false)"

    def columns(self, path: Path) -> list[Column]:
        return self._detected([path])

    def _detected(self, paths: Sequence[Path]) -> list[Column]:
        options = "sample_size = -1, union_by_name = true, hive_partitioning = false"
        return self._scratch.writer().columns(f"select * from read_ndjson({_listed(paths)}, {options})")

    def count(self, path: Path) -> int:
        with path.open("rb") as file:
            return sum(1 for line in file if line.strip())

    def written(self, rows: Rows) -> Path:
        """The lines are put together as text, since the scratch database's own JSON writer rounds nested numbers."""
        members = [
            f"{text(json.dumps(column.name, ensure_ascii=False) + ':')} || coalesce({_json_value(column)}, 'null')"
            for column in rows.columns
        ]
        line = f"'{{' || concat_ws(',', {', '.join(members)}) || '}}'"
        return self._copied(f"select {line} from ({rows.query})", "format csv, header false, quote '', escape ''")

    def joined(self, old: Path, rows: Rows) -> Path:
        with old.open("rb") as file:
            if not file.readline().removeprefix(codecs.BOM_UTF8).strip().endswith(b"}"):
                raise self._other_layout()
        return self._appended(old, self.written(rows))


def _is_text_in(path: Path, encoding: str) -> bool:
    try:
        with path.open(encoding=encoding, newline="") as file:
            while file.read(2**20):
                pass
    except UnicodeDecodeError:
        return False
    return True


def _json_value(column: Column) -> str:
    """SQL for a value's JSON text on one line. JSON has no NaN and no infinity, so those get quotes."""
    name, kind = quoted(column.name), column.type.kind
    if kind == "float":
        return _with_quoted_nans(f"to_json({name}::varchar::double)::varchar")
    if kind == "json":
        return _with_quoted_nans(f"translate({name}::varchar, chr(10) || chr(13), '  ')")
    return _with_quoted_nans(f"to_json({name})::varchar") if column.type.is_nested else f"to_json({name})::varchar"


def _with_quoted_nans(document: str) -> str:
    pieces = f"regexp_extract_all({document}, {text(_JSON_PIECE)})"
    mended = f"""list_transform({pieces}, lambda piece: if(piece in ('NaN', 'Infinity', '-Infinity'), '"' || piece || '"', piece))"""
    return (
        f"case when regexp_matches({document}, 'NaN|Infinity') then array_to_string({mended}, '') else {document} end"
    )


def _listed(paths: Sequence[Path]) -> str:
    return f"[{', '.join(map(one_file, paths))}]"


def of(place: Files, scratch: Scratch) -> Format:
    kind: type[Format] = Csv if place.format == "csv" else JsonLines if place.format == "json" else Parquet
    return kind(place, scratch)
