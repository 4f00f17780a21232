"""Names and texts in SQL, as PostgreSQL, DuckDB and SQLite write them. The macros quote for rules."""

import re


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def one_file(path: object) -> str:
    """A path for DuckDB's readers, which would take its brackets and stars for a glob."""
    return text(re.sub(r"[*?\[]", r"[\g<0>]", str(path)))


def parquet_rows(path: object) -> str:
    return f"select * from read_parquet({one_file(path)}, hive_partitioning = false)"
