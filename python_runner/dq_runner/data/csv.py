"""CSV and its kin. The scratch database reads a regular file; any other goes through `csv`, which keeps every row and its line."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dq_runner.data import parts
from dq_runner.data.addresses import File
from dq_runner.data.parts import Part, Reading, Row, filled
from dq_runner.engines.quoting import one_file, text
from dq_runner.errors import DqError
from dq_runner.wording import counted

_LONGEST_CELL, _LONGEST_LINE = 2**23, 2**25


@dataclass(frozen=True, slots=True)
class _Dialect:
    delimiter: str
    quote: str
    is_padded: bool = False
    """Whether a space follows each delimiter."""

    def rows(self, lines: Iterable[str], skip: int = 0) -> Iterator[Row]:
        """A quote that is never closed spoils its own line, and not the lines after it."""
        source, again, taken = islice(lines, skip, None), deque[str](), list[str]()

        def feed() -> Iterator[str]:
            while line := (again.popleft() if again else next(source, "")):
                taken.append(line if len(self.delimiter) == 1 else line.replace(self.delimiter, "\x1f"))
                yield taken[-1]

        mark, number = self.delimiter if len(self.delimiter) == 1 else "\x1f", skip + 1
        while True:
            try:
                for cells in csv.reader(
                    feed(), delimiter=mark, quotechar=self.quote, skipinitialspace=self.is_padded, strict=True
                ):
                    if mark != self.delimiter:
                        cells = [cell.replace(mark, self.delimiter) for cell in cells]
                    yield number, cells, None
                    number += len(taken)
                    taken.clear()
                return
            except csv.Error:
                line = taken[0].rstrip("\r\n")
                yield number, line.split(mark), f"a quote is out of place: {line}"
                again.extendleft(reversed(taken[1:]))
                taken.clear()
                number += 1


def read(file: File, reading: Reading) -> Part:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    options = reading.options
    with file.text(options) as stream:
        lines, encoding = (
            list(islice(file.lines(stream, _LONGEST_LINE), (options.skip or 0) + parts.HEAD_ROWS)),
            stream.encoding,
        )
    if lines and "\0" in lines[0]:
        raise DqError(f"{file.name}: is not text. Check the file, or state its format.")
    hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None  # as Excel writes it
    skip = options.skip or (1 if hint else 0)
    dialect, head, start = _sniff(lines, skip, hint[1] if hint else options.delimiter, reading)
    if not any(filled(cells) for _, cells, _ in head):
        raise DqError(f"{file.name}: is empty, without even a header. Check what wrote it.")
    parts.refuse_unclear_header(head, start, reading, f"{file.name}: line")
    if any(filled(cells) for _, cells, _ in head[:start]):
        parts.refuse_rows_above_header(head, start, f"{file.name}: line")
        parts.note_title(reading, f"{file.name}, line", head[start][0])
    names = parts.header_names([cells for _, cells, _ in head[start:]], reading)
    first = head[start][0] + options.header
    is_plain = head[start][0] == 1 and not dialect.is_padded and encoding.startswith("utf-8")
    query = _read_regular(file, reading, dialect, names) if is_plain and len(names) > 1 else None
    if query is None:
        with file.text(options) as stream:
            rows = (row for row in dialect.rows(file.lines(stream, _LONGEST_LINE), skip) if row[0] >= first)
            query = parts.stage(reading, _fitted(rows, len(names), dialect), names)
    if parts.QUARANTINE_MARK in names:  # our own file, whose formulas were made text for spreadsheets
        bare = ", ".join(f"{unguarded_cell(f'c{n}')} as c{n}" for n in range(len(names)))
        query = f"select dq_line, dq_fault, {bare} from ({query})"
        names = list(map(unguarded_name, names))
    has_semicolons = dialect.delimiter == ";" and len(names) > 1
    points = frozenset(
        names if parts.QUARANTINE_MARK in names and not has_semicolons and options.decimal == "," else ()
    )
    return Part(f"{file.name}, line", names, query, has_semicolons=has_semicolons, points=points)


def unguarded_cell(sql: str) -> str:
    """SQL for a cell without the apostrophe that keeps a spreadsheet from running it as a formula."""
    return rf"regexp_replace({sql}, '^''(''*[-=+@\t\r])', '\1')"


def unguarded_name(name: str) -> str:
    return re.sub(r"^'('*[-=+@])", r"\1", name)


def _sniff(lines: list[str], skip: int, stated: str | None, reading: Reading) -> tuple[_Dialect, list[Row], int]:
    """The dialect, the first rows, and which of them is the header. A stated delimiter holds if the header has it."""
    options, tried = reading.options, []
    for delimiter in dict.fromkeys([*filter(None, [stated]), *",;\t|"]):
        dialect = _Dialect(delimiter, options.quote)
        rows = list(dialect.rows(lines, skip)) or [(1, [], None)]
        is_fixed = options.skip is not None or not options.header
        start = parts.find_header([cells for _, cells, _ in rows], reading.names)
        start = next((n for n, row in enumerate(rows) if filled(row[1])), 0) if is_fixed else start
        header = rows[start][1]
        if len(header) > 1 and all(cell and cell.startswith(" ") for cell in header[1:]):
            dialect = _Dialect(delimiter, options.quote, is_padded=True)
            padded = list(dialect.rows(lines, skip))
            rows, start = padded, sum(row[0] < rows[start][0] for row in padded)
        agreeing = sum(len(cells) == len(header) and not fault for _, cells, fault in rows[start:])
        is_split = len(header) > 1
        score = (
            is_split and delimiter == stated,
            parts.matches(header, reading.names),
            is_split,
            agreeing,
            len(header),
        )
        tried.append((score, (dialect, rows, start)))
    return max(tried, key=lambda one: one[0])[1]


def _fitted(rows: Iterable[Row], width: int, dialect: _Dialect) -> Iterator[Row]:
    """Empty rows are left out, except amid a single column, where that is how a null is written."""
    waiting: list[Row] = []
    for line, cells, fault in rows:
        if not "".join(cells).strip(" \t\xa0\x1a") and not (width == 1 and cells):  # type: ignore[arg-type]
            waiting += [(line, [None], None)] if width == 1 else []
            continue
        yield from waiting
        waiting.clear()
        if not fault and len(cells) != width and (len(cells) < width or filled(cells[width:])):
            whole = dialect.delimiter.join(cell or "" for cell in cells)
            fault = f"{counted(len(cells), 'cell')} where the header has {width}: {whole}"
        yield line, [cell or None for cell in cells[:width]], fault


def _read_regular(file: File, reading: Reading, dialect: _Dialect, names: Sequence[str]) -> str | None:
    """None unless each line is one row of the right width, for only then does a row's position give its line."""
    scratch, header = reading.scratch, int(reading.options.header)
    path, table, cells = file.local(scratch), scratch.new_name(), [f"c{n}" for n in range(len(names))]
    try:
        scratch.execute(
            f"create table {table} as from read_csv({one_file(path)}, auto_detect = false, header = {bool(header)}, "
            f"delim = {text(dialect.delimiter)}, quote = {text(dialect.quote)}, escape = {text(dialect.quote)}, "
            f"columns = {dict.fromkeys(cells, 'varchar')}, strict_mode = true, compression = 'none', "
            f"hive_partitioning = false, allow_quoted_nulls = {parts.QUARANTINE_MARK not in names}, buffer_size = {2**23})"
        )
        if scratch.row(f"select count(*) from {table}")[0] + header != _count_lines(path):
            scratch.execute(f"drop table {table}")
            return None
    except Exception as error:
        if scratch.cause_of(error) != "data":
            raise
        return None
    finally:
        if not file.path:
            path.unlink()
    blank = " and ".join(f"({cell} is null or {cell} < '!' and trim({cell}, ' ' || chr(9)) = '')" for cell in cells)
    return f"select rowid + {header + 1} as dq_line, null::varchar as dq_fault, * from {table} where not ({blank})"


def _count_lines(path: Path) -> int:
    """Without the empty ones at the end."""
    count, end = 0, b""
    with path.open("rb") as file:
        while block := file.read(2**22):
            count, end = count + block.count(b"\n"), block[-4096:]
    return count - end[len(end.rstrip(b"\r\n")) :].count(b"\n") + 1
