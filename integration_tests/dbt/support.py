"""Running `dq-run test`, and the other versions of dbt."""

import json
import os
from pathlib import Path

import duckdb
import pytest

from tests.support import ROOT, absent, dq_run

HAVE_DBT_RUN_EVERY_TEST = (
    "{% macro get_limit_subquery_sql(sql, limit) %}{{ dbt.get_limit_subquery_sql(sql, limit) }}{% endmacro %}"
)
"""A project that overrides how tests are run has all of them left to dbt."""


def other_dbt(version):
    """The program that .ci/ensure-dbt has installed."""
    program = Path(os.environ.get("OTHER_DBT_VERSIONS") or ROOT / ".venv/other-dbt") / version / "dbt"
    if not program.exists():
        absent(f"dbt {version} is not installed; `sh .ci/ensure-dbt` installs it")
    return program


def run_results(project):
    """Each test's status and count of failures in the project's run_results.json, by its name."""
    results = json.loads((project.folder / "target/run_results.json").read_text())["results"]
    tests = (result for result in results if not result["unique_id"].startswith("operation."))
    return {
        test["unique_id"].split(".")[-1 if test["unique_id"].startswith("unit") else 2]: (
            test["status"],
            test.get("failures"),
        )
        for test in tests
    }


def dq_test(project, *arguments, env=None):
    (project.folder / "target/run_results.json").unlink(missing_ok=True)
    return dq_run("test", project.folder, *arguments, env=env)


def with_manifest(project):
    """The options that spare `dq-run` a start of dbt, once dbt has run in the project."""
    return "--manifest", project.folder / "target/manifest.json"


def versions(*others):
    """Parameters for a test: None for the runner's own dbt, and others as slow tests."""
    return [pytest.param(None, id="own"), *(pytest.param(version, marks=pytest.mark.slow) for version in others)]


def on_dbt(version, project):
    """Has the project use another version of dbt. Call it before a DuckDB file is filled."""
    project.version = version
    if version:
        project.command, project.dbt = (other_dbt(version),), project.dbt_process
    if version == "2":
        empty_for_older_duckdb(project.database)
    return project


def empty_for_older_duckdb(database):
    """Makes the file anew, in a format that the DuckDB library of dbt 2 can read."""
    Path(database.target["path"]).unlink(missing_ok=True)
    duckdb.connect(database.target["path"], config={"storage_compatibility_version": "v1.5.0"}).close()
    return database


def trust(database):
    """Each table's trust, by its name without the schema."""
    rows = database.rows("select table_name, trust from dv_ops.quality_table_status")
    return {name.rpartition(".")[2]: word for name, word in rows}


def subjects(run, part="subjects"):
    """Those of a JSON report, by the last part of their keys."""
    return {subject["key"].rpartition(".")[2]: subject for subject in run.json[part]}
