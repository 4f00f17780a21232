"""Excel and SQLite, where each cell has a type of its own whatever its column is said to be."""

import html
import re
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from dq_runner.data import parts
from dq_runner.data.addresses import File
from dq_runner.data.options import bare_name, library
from dq_runner.data.parts import Part, Reading, Row, filled
from dq_runner.engines.quoting import quoted
from dq_runner.errors import DqError, choices
from dq_runner.files import WINDOWS_1252

_SQLITE_TYPES = {"INT": "BIGINT", "CHAR|CLOB|TEXT": "VARCHAR", "REAL|FLOA|DOUB": "DOUBLE", "BOOL": "BOOLEAN"}


def _as_text(value: Any, decimal: str | None) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value).replace(".", decimal or ".")
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return None if value is None else value.hex() if isinstance(value, bytes) else str(value)


def _texts(values: Iterable[Any], decimal: str | None, fractions: set[int]) -> list[str | None]:
    """Notes the positions of the numbers that have a fraction."""
    cells = []
    for index, value in enumerate(values):
        if isinstance(value, float) and not value.is_integer():
            fractions.add(index)
        cells.append(_as_text(value, decimal))
    return cells


def read_excel(file: File, reading: Reading) -> Part:
    options, path = reading.options, file.local(reading.scratch)
    with path.open("rb") as stream:
        book = library("python_calamine", "excel").CalamineWorkbook.from_filelike(stream)
    if options.sheet and options.sheet not in book.sheet_names:
        raise DqError(f"{file.name}: has no sheet '{options.sheet}'. {choices(options.sheet, book.sheet_names)}")
    shown = [sheet.name for sheet in book.sheets_metadata if str(sheet.visible).endswith(".Visible")]
    named = [name for name in shown if bare_name(name) == bare_name(options.table or "")]

    fractions = set[int]()

    def rows_of(name: str) -> Iterator[Row]:
        sheet, unread = book.get_sheet_by_name(name), _unread_cells(path, book.sheet_names.index(name))
        left, bottom = (sheet.start[1], sheet.end[0] + 1) if sheet.start else (0, 0)
        below: Iterator[list[Any]] = ([] for _ in range(bottom, max(unread, default=0)))
        for line, values in islice(
            enumerate(chain(sheet.iter_rows() if sheet.start else (), below), 1), options.skip, None
        ):
            cells, fault = [cell or None for cell in _texts(values, options.decimal, fractions)], None
            for column, content in unread.get(line, ()):
                cells += [None] * (column - left + 1 - len(cells))
                cells[max(column - left, 0)] = content
                fault = f"a formula has no saved result: {content}" if content.startswith("=") else fault
            yield line, cells, fault

    heads = {
        name: list(islice(rows_of(name), parts.HEAD_ROWS))
        for name in ([options.sheet] if options.sheet else named or shown)
    }
    heads = {name: head for name, head in heads.items() if any(filled(row[1]) for row in head)}
    if not heads:
        raise DqError(f"{file.name}: is empty, without even a header. Check what wrote it.")
    name = max(heads, key=lambda name: max(parts.matches(row[1], reading.names) for row in heads[name]))
    _refuse_twin_sheets(file, name, heads, reading.names)
    if len(heads) > 1:
        reading.notices.append(f"{file.name}: only the sheet {name} was read. The option sheet=NAME picks another.")
    head, place = [cells for _, cells, _ in heads[name]], f"{file.name}, sheet {name}, row"
    start = next(index for index, cells in enumerate(head) if filled(cells))
    if options.header and options.skip is None and (found := parts.find_header(head, reading.names)) != start:
        start = found
        parts.note_title(reading, place, heads[name][start][0])
    parts.refuse_unclear_header(heads[name], start, reading, f"{file.name}, sheet {name}: row")
    parts.refuse_rows_above_header(heads[name], start, f"{file.name}, sheet {name}: row")
    names = parts.header_names(head[start:], reading)
    margin = next(n for n in range(len(names)) if any(filled(cells[n : n + 1]) for cells in head[start:]))

    def fitted() -> Iterator[Row]:
        for line, cells, fault in islice(rows_of(name), start + options.header, None):
            beyond = filled([*cells[:margin], *cells[len(names) :]])
            if filled(cells):
                yield (
                    line,
                    cells[margin : len(names)],
                    f"cells beyond the header: {', '.join(filled(cells))}" if beyond else fault,
                )

    fractions.clear()
    query = parts.stage(reading, fitted(), names[margin:])
    points = frozenset(names[n] for n in fractions if margin <= n < len(names))
    return Part(place, names[margin:], query, has_typed_cells=True, points=points)


def _refuse_twin_sheets(file: File, chosen: str, heads: Mapping[str, Sequence[Row]], expected: Sequence[str]) -> None:
    """Another sheet with much the same header may hold more rows of the same table."""
    rows = [cells for _, cells, _ in heads[chosen]]
    header = filled(rows[parts.find_header(rows, expected)])
    for name, head in heads.items():
        if name != chosen and any(parts.matches(cells, header) > len(header) / 2 for _, cells, _ in head[:50]):
            raise DqError(
                f"{file.name}: its sheets {chosen} and {name} have the same columns, and dq reads only one. "
                "Name it with the option sheet, as in --data-option sheet=NAME."
            )


def _unread_cells(path: Path, sheet: int) -> dict[int, list[tuple[int, str]]]:
    """The cells of an .xlsx sheet that hold an error such as #N/A, or a formula without a result, by row.

    The workbook's library gives them as empty.
    """
    found: dict[int, list[tuple[int, str]]] = {}
    if not zipfile.is_zipfile(path):
        return found
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return found
        entry = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")[sheet]
        wanted = next(value for key, value in entry.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.get("Target", "") for link in links if link.get("Id") == wanted)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    for cell in re.finditer(rb"<c ([^>]*)(?<!/)>(?=<f[ >/]|<v>#)(.*?)</c>", content, re.DOTALL):
        at, value = re.search(rb'\br="([A-Z]+)(\d+)"', cell[1]), re.search(rb"<v>([^<]+)</v>", cell[2])
        is_empty_text = b't="str"' in cell[1] and b"<v" in cell[2]
        if at and (b't="e"' in cell[1] if value else not is_empty_text):
            column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(at[1]))) - 1
            shown = value[1] if value else b"=" + re.sub(rb"<[^>]*>", b"", cell[2])
            found.setdefault(int(at[2]), []).append((column, html.unescape(shown.decode())))
    return found


def _open_sqlite(path: Path) -> closing[sqlite3.Connection]:
    link = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    link.text_factory = lambda data: data.decode("utf-8", WINDOWS_1252)
    return closing(link)


def sqlite_tables(path: Path) -> list[str]:
    listing = "select name from sqlite_master where type in ('table', 'view') and substr(name, 1, 7) <> 'sqlite_'"
    try:
        with _open_sqlite(path) as link:
            return [name for (name,) in link.execute(listing)]
    except sqlite3.Error as error:
        raise DqError(f"{path}: cannot be read as SQLite ({error}). Check the path.") from None


def read_sqlite(file: File, reading: Reading) -> Part:
    path, wanted = file.local(reading.scratch), reading.options.table or ""
    tables = sqlite_tables(path)
    is_only_one = len(tables) == 1 and not wanted
    table = next((name for name in tables if name.lower() == wanted.lower() or is_only_one), None)
    if table is None:
        raise DqError(
            f"{file.name}: has no table '{wanted}'. Name one with the option table=NAME. {choices(wanted, tables)}"
        )
    with _open_sqlite(path) as link:
        declared = dict(link.execute("select name, upper(type) from pragma_table_xinfo(?) where hidden <> 1", [table]))
        names = list(declared)
        found = link.execute(f"select {', '.join(map(quoted, names))} from {quoted(table)}")
        fractions = set[int]()
        rows = ((n, _texts(row, reading.options.decimal, fractions), None) for n, row in enumerate(found, 1))
        query = parts.stage(reading, rows, names)
    types = {
        name: kind
        for name in names
        for pattern, kind in reversed(_SQLITE_TYPES.items())
        if re.search(pattern, declared.get(name, ""))
    }
    texts = frozenset(name for name, kind in types.items() if kind == "VARCHAR")
    types = {name: kind for name, kind in types.items() if name not in texts}
    points = frozenset(names[n] for n in fractions)
    return Part(f"{file.name}, table {table}, row", names, query, texts, types, points=points)
