"""`--freshness` gives each source the result that `dbt source freshness` gives it."""

from datetime import UTC, datetime, timedelta

import pytest

from integration_tests.dbt.support import dq_test, subjects, trust, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests import hop
from tests.support import dq_run

LIMITS = {"warn_after": {"count": 2, "period": "hour"}, "error_after": {"count": 1, "period": "day"}}
SOURCES = {  # name: (its config, its status)
    "fresh": ({"loaded_at_field": "moment"}, "pass"),
    "zoned": ({"loaded_at_field": "instant"}, "pass"),
    "late": ({"loaded_at_field": "moment", "freshness": LIMITS | {"filter": "id > 1"}}, "warn"),
    "stale": ({"loaded_at_query": "select min(moment) from {{ this }}"}, "fail"),
    "empty": ({"loaded_at_field": "moment", "freshness": LIMITS | {"filter": "id > 9"}}, "fail"),
    "dated": ({"loaded_at_field": "cast(moment as date)"}, "error"),
    "misspelt": ({"loaded_at_field": "momnet"}, "error"),
    "asking": ({"loaded_at_query": "select max(moment) from {{ this.schema }}.{{ this.identifier }}"}, "pass"),
}


def shop(database, folder, names=SOURCES, **config):
    now = datetime.now(UTC)
    moments = [f"{now - timedelta(hours=hours):%Y-%m-%d %H:%M:%S}" for hours in (1, 5, 50)]
    rows = ", ".join(f"({n}, timestamp '{at}', timestamptz '{at}+00')" for n, at in enumerate(moments, 1))
    database.execute(
        *(f"create table {name} as select * from (values {rows}) as t (id, moment, instant)" for name in names)
    )
    project = DbtProject(folder, database, **config)
    tables = [{"name": name, "config": {"freshness": LIMITS} | SOURCES[name][0]} for name in names]
    source = {"name": "raw", "schema": database.default_schema, "tables": [*tables, {"name": "without_limits"}]}
    project.write("models/sources.yml", {"sources": [source]})
    return project


@pytest.mark.slow
def test_each_source_gets_dbts_result(database, tmp_path):
    project = shop(database, tmp_path, vars={"dq_history": True})
    stored = (
        "select subject_key, status, severity, rule_key, finding_keys, table_key, round(value / 3600), "
        "case when status <> 'error' then message end from dv_ops.quality_result where quality_run_id = '{}' order by 1"
    )
    project.dbt("source", "freshness", env={"DQ_RUN_ID": "by dbt"})
    run = dq_test(project, *with_manifest(project), "--freshness", "--run-id", "by dq", "--format", "json")
    results = {name: subject["results"][0] for name, subject in subjects(run).items()}

    assert {name: result["status"] for name, result in results.items()} == {
        name: one[1] for name, one in SOURCES.items()
    }
    assert [row[:6] + row[7:] for row in database.rows(stored.format("by dq"))] == [
        row[:6] + row[7:] for row in database.rows(stored.format("by dbt"))
    ]
    assert results["stale"]["message"] == "the newest row is 50 hours old (warn after 2 hours, error after 1 day)"
    assert results["empty"]["message"] == "no row has a time of loading (warn after 2 hours, error after 1 day)"
    assert results["dated"]["message"].endswith("its time of loading is not a timestamp. Cast it to one.")
    assert '"momnet"' in results["misspelt"]["message"]
    assert database.scalar("select count(*) from dv_ops.quality_run") == 2

    planned = dq_test(project, *with_manifest(project), "--freshness", "--dry-run")
    assert planned.out.count("It has a query of its own.") == 7


@pytest.mark.slow
def test_a_stale_source_closes_the_gate_and_shows_on_what_is_built_from_it(database, tmp_path):
    project = shop(database, tmp_path, ["fresh", "stale"], install=False)
    project.write("models/staged.sql", "select * from {{ source('raw', 'stale') }}")
    project.write("models/orders.sql", "select * from {{ ref('staged') }}")
    project.write("models/items.sql", "select * from {{ source('raw', 'fresh') }}")
    tested = [
        {"name": name, "data_tests": [generic(f"{name}_once", "unique", column_name="id")]}
        for name in ("orders", "items")
    ]
    project.write("models/tests.yml", {"models": tested})
    project.dbt("run")

    assert dq_run("gate", project.folder, *with_manifest(project), "--persist").status == 0
    assert dq_run("gate", project.folder, *with_manifest(project), "--persist", "--freshness").status == 1
    assert trust(database) == {
        "fresh": "trusted",
        "items": "trusted",
        "stale": "broken",
        "staged": "unknown",
        "orders": "stale",
    }
    assert database.rows(
        "select upstream from dv_ops.quality_subject_status where subject_key = 'model.shop.orders'"
    ) == [(f"its source {database.default_schema}.stale is stale",)]


@pytest.mark.slow
def test_a_selection_takes_in_the_sources_upstream_of_it(duck, tmp_path):
    project = shop(duck, tmp_path, ["fresh", "late", "stale"], install=False)
    project.write("models/staged.sql", "select * from {{ source('raw', 'fresh') }}, {{ source('raw', 'late') }}")
    project.write("models/orders.sql", "select * from {{ ref('staged') }}")

    def checked(*selection):
        return list(subjects(dq_test(project, "--freshness", "--format", "json", *selection)))

    assert checked("--select", "orders") == ["fresh", "late"]
    assert checked("--select", "orders", "source:raw.stale", "--exclude", "source:raw.late") == ["fresh", "stale"]


def test_rule_files_have_no_sources(duck, tmp_path):
    hop.record(tmp_path, "t", hop.rule("filled", "NOT_NULL", "a"))
    refused = dq_run("gate", tmp_path, "--freshness", "--connect", duck.target["path"])

    assert refused.status == 2
    assert "--freshness is for the sources of a dbt project." in refused.err
