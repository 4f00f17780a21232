"""What is particular to history on Spark: its one log table, and dbt's hook. Each test has a schema of its own."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.workflows.steps.work import history_of
from integration_tests.dbt_project import generic
from integration_tests.engines.spark import SparkProject, rows

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(spark, new_database, tmp_path_factory):
    new_database("spark")
    spark.sql("create schema kept")
    return SparkProject(tmp_path_factory.mktemp("project"), "kept")


def stored(schema, **more):
    return api.HistoryOptions(persist=True, strict=True, schema=schema, **more)


def history_in(project, schema):
    return history_of((), project.options(history=stored(schema, connection="dev")))


def counts(spark, schema, *tables):
    found = dict(rows(spark, f"select log_table, count(*) from {schema}.quality_log group by 1"))
    return [found.get(f"quality_{table}", 0) for table in tables]


def report(run_id, *results, **more):
    return Report(run_id, (SubjectReport("t", 1, results),), **more).document()


def three(run_id):
    return report(run_id, *(Result(name, "RANGE", "x", "BLOCKING", None, "pass") for name in "abc"))


def test_runs_that_start_together_both_land(spark, project):
    history = history_in(project, "together")
    for ids, expected in (("abc", [3, 9]), ("def", [6, 18])):
        with history.open(writable=True) as opened:
            with ThreadPoolExecutor() as pool:
                runs = [pool.submit(copy_context().run, opened.macros.write_run, three(id)) for id in ids]
            assert [run.exception() for run in runs] == [None] * 3
        assert counts(spark, "together", "run", "result") == expected


def test_a_large_run_is_stored_whole_or_not_at_all(spark, project, monkeypatch):
    results = [Result(f"rule-{n}", "RANGE", "x", "BLOCKING", None, "fail", message="m" * 300) for n in range(3000)]
    results[7] = replace(results[7], message="é" * 200_000)
    broken = [*results[:-1], replace(results[-1], null_rows="no number")]
    sizes = []
    with history_in(project, "large").open(writable=True) as opened:
        adapter = opened.host._macros._scope["adapter"]
        run = adapter.add_query
        monkeypatch.setattr(
            adapter, "add_query", lambda sql, **more: sizes.append(len(sql.encode())) or run(sql, **more)
        )
        with pytest.raises(DqError, match="no number"):
            opened.macros.write_run(report("many", *broken))
        assert counts(spark, "large", "run", "result") == [0, 0]
        assert opened.macros.write_run(report("many", *results))
        alert = {"mode": "ALERT_ONLY", "failed": False, "summary": "s"}
        assert not opened.macros.write_run(three("many"), alert)

    assert counts(spark, "large", "run", "result", "finding", "alert") == [1, 3000, 3000, 1]
    assert max(sizes) < 1_000_000
    assert rows(spark, "select length(message), right(message, 11) from large.quality_result where result_seq = 7") == [
        (20012, "[shortened]")
    ]


def test_what_stops_a_write_is_named(spark, project):
    spark.sql("create schema theirs")
    spark.sql("create table theirs.quality_run (quality_run_id string)")
    with history_in(project, "theirs").open(writable=True) as opened, pytest.raises(DqError, match="is a table, but"):
        opened.macros.write_run(three("a"))
    unmade = replace(history_in(project, "unmade"), create=False)
    with unmade.open(writable=True) as opened, pytest.raises(DqError, match="dq may not create its tables"):
        opened.macros.write_run(three("a"))
    assert not spark.catalog.databaseExists("unmade")


def test_the_hook_and_the_models_under_dbt(spark, tmp_path):
    project = SparkProject(tmp_path, "built", vars={"dq_history": True, "dq_history_schema": "ops", "dq_profile": True})
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select 1 as x union all select null")
    project.write("models/one.sql", "select cast(null as string) as `Berth`, '{' || '{ 2*3 }}' as y, id from range(40)")
    tests = [
        generic("berth", "dq.not_null", {"limit": 5, "store_failures": True}),
        generic("filtered", "dq.not_null", {"where": "id < 3"}),
    ]
    braces = generic("braces", "dq.allowed_values", {"store_failures": True}, values=["6"])
    columns = [{"name": "Berth", "quote": True, "data_tests": tests}, {"name": "y", "data_tests": [braces]}]
    columns[0]["data_type"] = "string"
    one = {"name": "one", "columns": columns, "data_tests": [generic("shape", "dq.schema")]}
    fleeting = {"name": "fleeting", "data_tests": [generic("ephemeral", "dq.not_null", column_name="x")]}
    project.write("models/models.yml", {"models": [one, fleeting]})

    assert project.dbt("docs", "generate").status == 0
    assert not spark.catalog.databaseExists("ops")
    first = project.dbt("build", "--select", "one", "fleeting")
    assert [first.outcome(name) for name in ("berth", "filtered", "braces")] == [
        ("fail", 40),
        ("fail", 3),
        ("fail", 40),
    ]
    assert counts(spark, "ops", "run", "result") == [1, 5]
    small = project.dbt("build", "--debug", "--select", "filtered")
    for number in range(100):
        project.write(f"models/unselected_{number}.sql", "select 1 as x")
    again = project.dbt("build", "--debug", "--full-refresh", "--select", "filtered", "tag:dq_history")

    in_hook = [run.log.rpartition("Finished running node")[2].count("SQL status:") for run in (small, again)]
    assert in_hook[0] > 0
    assert in_hook[1] == in_hook[0]
    assert "`unselected_" not in again.log
    assert [name for name in again.nodes if name.startswith("quality_")] == []  # they are ephemeral
    assert counts(spark, "ops", "run", "result", "format") == [3, 7, 1]
    assert rows(spark, "select rule_id, field_name, rows_failed from ops.quality_rule_status order by 1") == [
        ("berth", "Berth", 40), ("braces", "y", 40), ("ephemeral", "x", 1), ("filtered", "Berth", 3), ("shape", None, None),
    ]  # fmt: skip
    assert rows(spark, "select distinct null_count from ops.quality_profile_field where field_name = 'Berth'") == [
        (40,)
    ]
    assert rows(spark, "select score from ops.quality_scores where level = 'overall' order by 1") == [(0,), (0,), (20,)]
    assert spark.table("built_dbt_test__audit.berth").count() == 5
    assert rows(spark, "select distinct y from built_dbt_test__audit.braces") == [("{{ 2*3 }}",)]
