"""The history that each release kept of the story, as the statements with which it stores that on each engine.

A release plays the story on DuckDB. Its own macros then spell its tables, its log, its views and those rows for each engine.
To read a recording, run `xz -dc files/histories/0.2/trino.json.xz`.
"""

import json
import lzma
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import duckdb

from dq_runner.macros import sources
from dq_runner.macros.context import Macros
from integration_tests.released import story
from integration_tests.released.shop import FILES
from tests.support import BIN, run

ENGINES = {
    "0.1": ("duckdb", "postgres", "spark"),
    "0.2": ("duckdb", "postgres", "spark", "trino", "snowflake", "redshift", "databricks"),
}
"""By release, the engines on which it kept history. BigQuery's emulator cannot run a migration's ALTER TABLE."""
_PARENTS = {"redshift": ["postgres"], "databricks": ["spark"]}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?=[ T]\d\d:)")


def statements(release: str, engine: str) -> list[str]:
    """The statements, with their dates moved on so that the story ended within the last day and nothing is stale."""
    recording = json.loads(lzma.decompress((FILES / f"histories/{release}/{engine}.json.xz").read_bytes()))
    age = timedelta((datetime.now(UTC) - datetime.fromisoformat(recording["recorded_at"])).days)

    def moved(date: re.Match[str]) -> str:
        day = datetime.fromisoformat(date[0])
        return (day + age).date().isoformat() if day.year > 2000 else date[0]  # the views have 1970 in them

    return [_MOMENT.sub(moved, statement) for statement in recording["statements"]]


def recordings(release: str, checkout: Path, scratch: Path) -> dict[str, bytes]:
    """The content of each engine's file."""
    _play(release, checkout, scratch)
    rows, recorded_at = _stored_rows(scratch), datetime.now(UTC).isoformat()
    with patch.object(sources, "FOLDERS", (checkout / "macros",)):
        sources.sources.cache_clear()
        scripts = {engine: _script(engine, rows) for engine in ENGINES[release]}
    sources.sources.cache_clear()
    return {
        engine: lzma.compress(json.dumps({"recorded_at": recorded_at, "statements": script}, indent=1).encode())
        for engine, script in scripts.items()
    }


def _play(release: str, checkout: Path, folder: Path) -> None:
    story.set_up(folder, checkout)
    programs = {"dq-run": (sys.executable, "-c", "from dq_runner.cli import main; main()"), "dbt": (BIN / "dbt",)}
    variables = {"PYTHONPATH": str(checkout / "python_runner"), "LOGNAME": "analyst", "DQ_STRICT_MACROS": ""}
    for program, *arguments in story.STEPS[release]:
        if program == "sql":
            story.change(folder, *arguments)
        else:
            done = run(*programs[program], *arguments, cwd=folder, env=variables)
            assert done.status == (1 if program == "dbt" else 0), done.out + done.err  # one of dbt's tests fails


def _stored_rows(folder: Path) -> dict[str, list[dict]]:
    with duckdb.connect(folder / "warehouse.duckdb") as history:
        tables = history.execute("select table_name from duckdb_tables() where schema_name = 'dv_ops'").fetchall()
        texts = {name: history.execute(f"select to_json(t) from dv_ops.{name} as t").fetchall() for (name,) in tables}
    return {name: [json.loads(text.replace(f"{folder}/", "")) for (text,) in rows] for name, rows in texts.items()}


def _script(engine: str, rows: dict[str, list[dict]]) -> list[str]:
    """What the macros send to an empty database to create history and store these rows, without their queries."""
    macros, sent = unconnected_macros(engine)
    place = {"schema": "dv_ops", "database": None, "create": True}
    macros.migrate_history(place, {"columns": {}, "version": 0})
    macros.append_rows(place, {table: own for table, own in rows.items() if table != "quality_format"}, "story")
    return [statement for statement in sent if not re.match(r"(/\* dq \*/\s)?(select|show) ", statement)]


def unconnected_macros(engine: str) -> tuple[Macros, list[str]]:
    """The macros in an engine's dialect, and a list that gets their statements. Their queries find nothing."""
    sent = []

    def send(statement: str, **options: object) -> tuple[None, SimpleNamespace]:
        sent.append(statement)
        answer = [("warehouse", "warehouse")] if "duckdb_databases()" in statement else []
        return None, SimpleNamespace(rows=answer, fetchall=answer.copy)

    login = SimpleNamespace(database="project", schema="shop")
    adapter = {"add_query": send, "execute": send, "config": SimpleNamespace(credentials=login)}
    dialects = [engine, *_PARENTS.get(engine, [])]
    return Macros(SimpleNamespace(name=engine, dialects=dialects, for_macros=adapter.__getitem__)), sent
