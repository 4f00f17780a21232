"""DuckDB: a file in a temporary folder."""

from contextlib import closing, nullcontext
from pathlib import Path

import duckdb

from integration_tests.engines.database import Database


class DuckDB(Database):
    engine = "duckdb"
    tested_on = "the real library"
    gaps = {
        "numeric NaN": "DuckDB's decimals have no NaN",
        "text lengths": "DuckDB does not keep the length of a varchar",
        "blank padding": "DuckDB's char(n) is a varchar, in which a blank is a character like any other",
        "domains": "DuckDB has no domains",
    }

    @classmethod
    def empty(cls, folder, fixture):
        return nullcontext(duckdb_file(folder))

    def connect(self):
        return closing(duckdb.connect(self.url))

    def comment_on(self, table):
        return self.scalar(f"select comment from duckdb_tables() where table_name = '{table}'")


def duckdb_file(folder):
    path = Path(folder) / "warehouse.duckdb"
    duckdb.connect(path).close()
    return DuckDB(str(path), {"type": "duckdb", "path": str(path), "schema": "main", "threads": 4})
