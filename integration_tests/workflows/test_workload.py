"""The benchmark workloads at a small size: exact counts, and how often the table is read."""

import json
import sys

import pytest

from integration_tests.dbt_project import DbtProject, generic
from integration_tests.engines import counting_passes
from tests.support import ROOT, dq_run, run

ROWS = 60_000


def load_workload(database, folder, rows, tables):
    flag = "--dsn" if database.engine == "postgres" else "--duckdb"
    done = run(
        sys.executable,
        ROOT / "benchmarks/workload.py",
        flag,
        database.url,
        "--out",
        folder,
        "--rows",
        rows,
        "--tables",
        tables,
    )
    assert done.status == 0, done.err
    return {
        key: table for path in folder.glob("*/expected.json") for key, table in json.loads(path.read_text()).items()
    }


def test_every_count(database, tmp_path):
    expected = load_workload(database, tmp_path, ROWS, 100)

    measured = dq_run(
        "measure", tmp_path / "w1/catalog", tmp_path / "w2/catalog", "--connect", database.url, "--format", "json"
    )

    assert measured.status == 0
    assert {
        subject["key"]: (
            subject["row_count"],
            {r["rule_id"]: (r["failed_rows"], r["status"] == "pass") for r in subject["results"]},
        )
        for subject in measured.json["subjects"]
    } == {
        key: (table["rows"], {name: (rule["violating_rows"], rule["passed"]) for name, rule in table["rules"].items()})
        for key, table in expected.items()
    }


@pytest.fixture(scope="module")
def deep(new_database, tmp_path_factory):
    database, folder = new_database("postgres"), tmp_path_factory.mktemp("w1")
    (table,) = load_workload(database, folder, ROWS, 0).values()
    return database, folder, table["rules"]


def test_the_runner_reads_the_table_once(deep):
    database, folder, _ = deep
    with counting_passes(database, "orders", ROWS) as passes:
        assert dq_run("measure", folder / "w1/catalog", "--connect", database.url).status == 0
    assert passes == [1]


def test_forty_hand_written_tests_read_the_table_once(deep, tmp_path):
    database, _, rules = deep
    project = DbtProject(tmp_path, database)
    tests = [
        generic(name, f"dq.{rule['type'].lower()}", column_name=rule["column"] or None, **rule["parameters"])
        for name, rule in rules.items()
    ]
    project.sources({"orders": tests}, "dq_bench")

    with counting_passes(database, "orders", ROWS) as passes:
        tested = project.dbt("test", "--threads", "4")

    assert passes == [1]
    assert {name: tested.outcome(name) for name in rules} == {
        name: ("pass", 0) if rule["passed"] else ("fail", rule["violating_rows"]) for name, rule in rules.items()
    }
