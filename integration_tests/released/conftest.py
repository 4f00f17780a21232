"""A release's history, as it stood when dq was upgraded."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import yaml

from dq_runner.history.store import HistoryStore
from integration_tests.engines import Database
from integration_tests.engines.redshift_on_postgres import redshift_on_postgres
from integration_tests.history.support import history_of
from integration_tests.released import histories, story
from tests.support import Run, dq_run


@dataclass
class OldHistory:
    database: Database
    folder: Path
    """It has the story's tables and contracts."""

    @property
    def store(self) -> HistoryStore:
        return history_of(self.database)

    def measure(self, contract: str, *options: str) -> Run:
        """Stores a run of today's dq."""
        stored = ("--persist", "--strict-history", "--history", "ops", "--format", "json")
        done = dq_run("measure", contract, "--profiles-dir", ".", *stored, *options, cwd=self.folder)
        assert done.status == 0, done.err
        return done

    def migrate(self) -> None:
        """The first write is a run on a table that has no past."""
        self.measure("new.odcs.yaml")


@pytest.fixture
def old_history(own_database, tmp_path_factory):
    with ExitStack() as stack:

        def empty(engine):
            if engine == "redshift":
                return stack.enter_context(redshift_on_postgres(own_database("postgres"), tmp_path_factory.mktemp("r")))
            database = own_database(engine)
            if engine == "trino":  # its catalog in memory cannot add a column
                database.native_rows(drop := "drop schema if exists iceberg.dv_ops cascade")
                stack.callback(database.native_rows, drop)
                return replace(database, target=database.target | {"database": "iceberg", "schema": "dv_ops"})
            return database

        def restore(release, engine):
            database = empty(engine)
            folder = Path(database.url).parent if engine == "duckdb" else tmp_path_factory.mktemp("story")
            for statement in histories.statements(release, engine):
                database.execute(statement) if database.url else database.native_rows(statement)
            story.set_up(folder)
            for program, *statements in story.STEPS[release]:
                if program == "sql":
                    story.change(folder, *statements)
            targets = {"default": {"type": "duckdb", "path": "warehouse.duckdb"}, "ops": database.target}
            (folder / "profiles.yml").write_text(yaml.safe_dump({"shop": {"target": "default", "outputs": targets}}))
            return OldHistory(database, folder)

        yield restore
