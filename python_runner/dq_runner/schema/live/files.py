"""The layout of a source that is made of CSV, JSON or Parquet files."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.files import decode
from dq_runner.schema.records import Field, Layout, fold
from dq_runner.schema.types import ColumnType, differences, from_sql

FORMATS = ("CSV", "JSON", "PARQUET")
_SAMPLE_ROWS, _SAMPLE_BYTES = 2000, 4 * 2**20
_TIME = r"(\d{1,4}[-/. ]\w{1,9}[-/., ]+\d{1,4}|\d{8}|\d{10,14}|\w{3,9} \d\d?, \d{4})([T ].*)?|\d\d?:\d\d.*"
_SPELLINGS = {  # from the narrowest type to the widest
    "Integer": re.compile(r"[-+]?\d+"),
    "Number": re.compile(r"[-+]?(\d{1,3}([,.' ]\d{3})+|\d*)([.,]\d*)?(?<=[\d.])(e[-+]?\d+)?|nan|-?inf(inity)?", re.I),
    "Timestamp": re.compile(_TIME),
    "Boolean": re.compile(r"true|false|[tfyn01]|yes|no", re.I),
}
_FileColumn = tuple[str, str | None, list[str]]
"""A name, the stored type if the format has types, and otherwise a sample of the values."""


def read_columns(path: Path, kind: str, dialect: Mapping[str, Any]) -> list[_FileColumn]:
    """The one place where a file is opened."""
    import duckdb

    offline: dict[str, Any] = {"autoinstall_known_extensions": False}
    literal = re.sub(r"[*?\[]", r"[\g<0>]", str(path))
    try:
        with closing(duckdb.connect(config=offline)) as link:
            if kind == "PARQUET":
                described = link.execute("describe select * from read_parquet(?)", [literal]).fetchall()
                return [(name, "real" if stored == "FLOAT" else stored, []) for name, stored, *_ in described]
            if kind == "JSON":
                rows = link.sql(f"select columns(*)::varchar from read_json(?) limit {_SAMPLE_ROWS}", params=[literal])
                names, sample = rows.columns, rows.fetchall()
            else:
                names, sample = _read_csv(path, dialect)
    except (duckdb.Error, OSError, UnicodeError) as error:
        raise DqError(f"{path} cannot be read as {kind}: {str(error).strip().partition(chr(10))[0]}") from None
    return [(name, None, [row[i] for row in sample if i < len(row) and row[i]]) for i, name in enumerate(names)]


def _read_csv(path: Path, dialect: Mapping[str, Any]) -> tuple[list[str], list[Any]]:
    """The start of a file, in whichever encoding and separator it was saved."""
    import csv
    import gzip
    import io
    from itertools import islice

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(_SAMPLE_BYTES)
    if len(data) == _SAMPLE_BYTES:
        data = data[: data.rfind(b"\n") + 1]
        data += b"\0" * (len(data) % 2 if b"\0" in data[:4] else 0)
    content = decode(data).lstrip("\r\n")
    if not content:
        raise DqError(f"{path} is empty")
    if hint := re.match(r"sep=(.)\r?\n", content):  # as Excel writes it
        content, dialect = content[hint.end() :], {**dialect, "delimiter": hint[1]}
    header, stated = content.partition("\n")[0], str(dialect.get("delimiter") or "").replace("\\t", "\t")
    separator = stated if len(stated) == 1 and stated in header else max(",;\t|", key=header.count)
    quote = str(dialect.get("enclosure") or '"')[0]
    try:
        rows = list(
            islice(csv.reader(io.StringIO(content, newline=""), delimiter=separator, quotechar=quote), _SAMPLE_ROWS + 1)
        )
    except csv.Error as error:
        raise DqError(f"{path} cannot be read as CSV: {error}") from None
    if dialect.get("headerPresent") is False:
        return [f"field_{number}" for number in range(1, len(rows[0]) + 1)], rows
    return [name.strip() for name in rows[0]], rows[1:]


def _inferred(values: Sequence[str], expected: ColumnType | None) -> ColumnType:
    """Text has no types of its own, so it is of the expected type for as long as its values can be read as that."""
    values = [value.strip() for value in values if value.strip() not in ("", "NULL", "null", "NA", "\\N")]
    fitting = [name for name, spelling in _SPELLINGS.items() if all(map(spelling.fullmatch, values))]
    if expected and (expected.family not in _SPELLINGS or expected.family in fitting):
        return ColumnType(expected.hop, expected.sql)
    return ColumnType(fitting[0] if fitting and values else "String")


def describe(paths: Sequence[Path], kind: str, dialect: Mapping[str, Any], expected: Layout) -> Layout:
    """All files as one layout, which differs from the expected one wherever any of them does."""
    known = expected.by_name()
    fields: dict[str, Field] = {}
    lacking: set[str] = set()
    for path in paths:
        columns = read_columns(path, kind, dialect)
        if dialect.get("headerPresent") is False:
            names = [field.name for field in expected.fields] + [name for name, _, _ in columns[len(known) :]]
            columns = [(name, *column[1:]) for name, column in zip(names, columns, strict=False)]
        lacking |= known.keys() - {fold(name) for name, _, _ in columns}
        for name, stored, values in columns:
            wanted = known[fold(name)].type if fold(name) in known else None
            field = Field(name, from_sql(stored) if stored else _inferred(values, wanted), stored or "")
            if fold(name) not in fields or (wanted and differences(wanted, field.type, exact=True, live=True)):
                fields[fold(name)] = field
    return Layout(tuple(field for name, field in fields.items() if name not in lacking), None)


def matching(folder: Path, include: str, exclude: str, recursive: bool) -> list[Path]:
    """The files that Hop's masks, which are regular expressions on the file name, select."""
    try:
        wanted, unwanted = re.compile(include or r"[^._].*"), re.compile(exclude or "(?!)")
    except re.error as error:
        raise DqError(f"Its file mask is no regular expression ({error})") from None
    found = folder.glob("**/*" if recursive else "*")
    return sorted(p for p in found if p.is_file() and wanted.fullmatch(p.name) and not unwanted.fullmatch(p.name))
