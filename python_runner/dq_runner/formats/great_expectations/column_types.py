"""The types that a suite names, which may be those of Python, pandas, Spark or a database."""

import re
from collections.abc import Sequence
from typing import Any

from dq_runner.formats.checks import Table
from dq_runner.formats.entries import Entry
from dq_runner.model.rules import DeclaredColumn

_CLASSES = {
    "text": r"str_?|string_?(dtype)?|unicode_?|n?(var)?char(acter)?( varying)?|n?text|clob|category|categoricaldtype|uuid",
    "integer": r"u?(int|long|longlong|short|byte)(_|c|p|\d+)?(dtype)?|integer|(tiny|small|medium|big)int(eger)?|byteint",
    "fractional": r"float(_|\d+)?(dtype)?|double([ _]precision)?|real|decimal|numeric",
    "number": r"number",
    "boolean": r"bool_?|boolean(dtype)?|bit",
    "date": r"date",
    "timestamp": r"datetime(2|64|tzdtype)?|timestamp(_?(n|l)?tz| with(out)? time zone)?|pd\.timestamp",
    "time": r"time",
    "nested": r"list|dict|array|map|struct|jsonb?|variant",
}
"""The names in each of the kinds of SCHEMA, in lower case, without a size and without Spark's ending Type."""
_OF_OBJECTS = ("text", "nested", "date", "time")
"""What a pandas column of objects may hold."""
_IN_SQL = re.compile(
    r"(SMALLINT|INTEGER|BIGINT|REAL|DOUBLE PRECISION|NUMERIC|VARCHAR|CHAR|TEXT|BOOLEAN|DATE|TIMESTAMP|UUID|JSONB?)"
    r"(\(\d+(, ?\d+)?\))?( WITH(OUT)? TIME ZONE)?"
)
_READ_AS = {"text": "VARCHAR", "fractional": "DOUBLE", "integer": "BIGINT", "boolean": "BOOLEAN"}
_READ_AS |= {"timestamp": "TIMESTAMP", "date": "DATE"}


def typed_column(column: str, names: Sequence[str], table: Table, kwargs: Entry, *, is_strict: bool) -> dict[str, Any]:
    """The column as SCHEMA lists it. In a database, SQL's own names stand for those very types. Any other name stands for
    its class, so `int64` allows every integer. A value that does not fit its type blocks, so only an expectation
    that `is_strict` has a file of text read in a type."""
    if not table.is_file and all(_IN_SQL.fullmatch(name) for name in names):
        return {"name": column, "data_type": list(names)}
    kinds = list(dict.fromkeys(kind for name in names for kind in _kinds(name)))
    if not kinds:
        raise kwargs.problem(f"dq does not know the type {', '.join(names)}. Name one such as str, int or VARCHAR")
    # A file of text has no types of its own, so it is read in the widest that is allowed.
    read_as = next((general for kind, general in _READ_AS.items() if kind in kinds), None)
    if read_as and (is_strict or read_as == "VARCHAR"):
        table.columns[column] = DeclaredColumn(read_as, is_for_text=True)
    return {"name": column, "kind": kinds}


def _kinds(name: str) -> Sequence[str]:
    bare = re.sub(r"\s*[(\[].*[)\]]|^(np|numpy)\.|Type$", "", name.strip()).lower()
    if bare in ("object", "object_", "o"):
        return _OF_OBJECTS
    return [kind for kind, pattern in _CLASSES.items() if re.fullmatch(pattern, bare)]
