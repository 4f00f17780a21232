"""Moves rows between a database and Parquet files in the scratch folder, without holding them in memory."""

import re
from pathlib import Path
from typing import Any

from dq_runner.datafiles.scratch import Scratch, one_file
from dq_runner.engines.quoting import quoted, text

_FROM_POSTGRES = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMPTZ",
    "json": "JSON",
}
_TO_POSTGRES = {
    r"VARCHAR|ENUM.*\)": "text",
    r"U?TINYINT|U?SMALLINT|INTEGER": "integer",
    r"UINTEGER|BIGINT": "bigint",
    r"UBIGINT": "numeric",
    r"FLOAT|DOUBLE": "double precision",
    r"TIMESTAMP(_\w+)?": "timestamp",
    r"BLOB": "bytea",
    r"VARCHAR\[\]": "text[]",
    r"DECIMAL\([\d,]+\)|BOOLEAN|DATE|UUID|INTERVAL|TIME|TIME(STAMP)? WITH TIME ZONE": "",
}
_REASONS = ("_dq_errors", "_lakelogic_errors", "_lakelogic_categories")
Columns = list[dict[str, str]]
"""As the macro `describe` gives them."""


def rows_of(path: Path) -> str:
    return f"select * from read_parquet({one_file(path)}, hive_partitioning = false)"


def to_parquet(link: Any, query: str, path: Path) -> int:
    return int(link.execute(f"copy ({query}) to {text(path)} (format parquet)").fetchall()[0][0])


def from_duckdb(cursor: Any, query: str, columns: Columns, path: Path) -> int:
    """Parquet has no integer of 128 bits, and DuckDB would write one as a float."""
    items = [
        f"{quoted(one['name'])}{'::decimal(38, 0)' * one['type'].endswith('HUGEINT')} as {quoted(one['name'])}"
        for one in columns
    ]
    return to_parquet(cursor, f"select {', '.join(items)} from ({query})", path)


def from_postgres(cursor: Any, query: str, columns: Columns, path: Path, scratch: Scratch) -> int:
    """A type that DuckDB lacks stays text, as does a numeric column that no decimal type holds."""
    names, dump = [quoted(column["name"]) for column in columns], path.with_suffix(".csv")
    items = [
        f"to_json({name})" if column["name"] in _REASONS else name for name, column in zip(names, columns, strict=True)
    ]
    cursor.execute("set local DateStyle = 'ISO'")
    with dump.open("wb") as file:
        cursor.copy_expert(
            f"copy (select 0, {', '.join(items)} from ({query}) as dq_rows) to stdout (format csv, header, encoding 'utf8')",
            file,
        )
    cells = {f"c{n}": "varchar" for n in range(len(columns) + 1)}
    source = (
        f"read_csv({one_file(dump)}, auto_detect = false, header = true, delim = ',', quote = '\"', escape = '\"', "
        f"columns = {cells}, allow_quoted_nulls = false, new_line = '\\n', max_line_size = {2**23})"
    )
    typed = []
    for n, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        kind = "JSON::VARCHAR[]" if column["name"] in _REASONS else _FROM_POSTGRES.get(column["kind"], "VARCHAR")
        if column["kind"] == "decimal":
            whole, scale, odd = scratch.row(
                f"select max(length(split_part(c{n}, '.', 1))), max(length(split_part(c{n}, '.', 2))), "
                f"bool_or(contains(lower(c{n}), 'n')) from {source}"
            )
            stated = re.search(r",\s*(\d+)\)", column["type"])
            scale = int(stated[1]) if stated else max(scale or 0, 9)
            kind = "VARCHAR" if odd or (whole or 0) + scale > 38 else f"DECIMAL(38, {scale})"
        typed.append(f"c{n}::{kind} as {name}")
    count = to_parquet(scratch.link, f"select {', '.join(typed)} from {source}", path)
    dump.unlink()
    return count


def into_postgres(cursor: Any, table: str, path: Path, scratch: Scratch) -> None:
    """Makes a temporary table of the rows. What is nested becomes jsonb."""
    definitions, items, dump = [], [], path.with_suffix(".csv")
    for name, kind in scratch.columns(rows_of(path)).items():
        theirs = next((own or kind for pattern, own in _TO_POSTGRES.items() if re.fullmatch(pattern, kind)), "jsonb")
        column = quoted(name)
        escaped = rf"""list_transform({column}, lambda s: coalesce('"' || regexp_replace(s, '(["\\])', '\\\1', 'g') || '"', 'NULL'))"""
        forms = {
            "jsonb": f"to_json({column})",
            "bytea": rf"'\x' || hex({column})",
            "text[]": f"'{{' || array_to_string({escaped}, ',') || '}}'",
        }
        definitions.append(f"{column} {theirs}")
        items.append(forms.get(theirs, column))
    scratch.link.execute(
        f"copy (select {', '.join(items)} from ({rows_of(path)})) to {text(dump)} (header false, force_quote *)"
    )
    cursor.execute(f"create temporary table {table} ({', '.join(definitions)})")
    with dump.open("rb") as file:
        cursor.copy_expert(f"copy {table} from stdin (format csv, encoding 'utf8')", file)
    dump.unlink()
