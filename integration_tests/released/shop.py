"""The small shop that the released version was run on, and the commands that it was given."""

import shutil
from contextlib import chdir
from pathlib import Path

import duckdb

from tests.support import dq_run

FILES = Path(__file__).with_name("files")
CONTRACT = "orders.odcs.yaml"
WAREHOUSE = ("--connect", "warehouse.duckdb")
HISTORY = ("--history", "history.duckdb")

SPLITS = {
    "table": (*WAREHOUSE, "--good", "table:clean.orders"),
    "file": ("--data", "orders.csv", "--good", "good.csv", "--quarantine", "bad.csv"),
    "folder": (
        *("--data", "orders.csv", "--good", "good/", "--good-format", "csv"),
        *("--quarantine", "bad/", "--quarantine-format", "json"),
    ),
}


class Shop:
    """A folder with the shop's inputs and, on top of them, one set of the files that the released version wrote."""

    def __init__(self, folder, stored=None):
        self.folder = folder
        shutil.copytree(FILES / "inputs", folder, dirs_exist_ok=True)
        if stored:
            shutil.copytree(FILES / stored, folder, dirs_exist_ok=True)
        for export in folder.glob("*.export"):
            self.sql(f"import database '{export.name}'", export.stem)
        if not (folder / "warehouse.duckdb").exists():
            self.sql((folder / "warehouse.sql").read_text(encoding="utf-8"))

    def run(self, *arguments):
        return dq_run(*arguments, cwd=self.folder, env={"LOGNAME": "analyst"})

    def sql(self, statement, database="warehouse"):
        with chdir(self.folder), duckdb.connect(f"{database}.duckdb") as connection:
            return connection.execute(statement).fetchall()

    def files(self):
        """The content of every file but the databases."""
        paths = (path for path in self.folder.rglob("*") if path.is_file() and path.suffix != ".duckdb")
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
