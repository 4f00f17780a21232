"""History knows what dbt has built, so a table is trusted only for tests that ran on it as it is now."""

import pytest

from integration_tests.dbt.support import on_dbt, trust, versions
from integration_tests.dbt_project import DbtProject, generic

pytestmark = pytest.mark.slow


def shop(database, folder, version=None):
    """`orders` casts the source's texts to numbers, `totals` is built from it, and `notes` has no test."""
    project = on_dbt(
        version, DbtProject(folder, database, vars={"dq_history": True}, models={"shop": {"+materialized": "table"}})
    )
    database.execute("create table loaded as select '1' as id")
    project.sources({"loaded": []})
    project.write("models/orders.sql", "select cast(id as integer) as id from {{ source('raw', 'loaded') }}")
    project.write("models/totals.sql", "select count(*) as n from {{ ref('orders') }}")
    project.write("models/notes.sql", "select 1 as id")
    orders = [generic("once", "unique", column_name="id"), generic("present", "dq.not_null", column_name="id")]
    totals = [generic("counted", "not_null", column_name="n")]
    project.write(
        "models/tests.yml",
        {"models": [{"name": "orders", "data_tests": orders}, {"name": "totals", "data_tests": totals}]},
    )
    return project


def last_builds(database):
    rows = database.rows(
        "select subject_key, build from dv_ops.quality_subject_detail where build is not null and quality_run_id = "
        "(select quality_run_id from dv_ops.quality_run_detail order by started_at desc limit 1)"
    )
    return {key.rpartition(".")[2]: build for key, build in rows}


def test_a_model_that_fails_to_build_is_broken_until_it_is_built_again(database, tmp_path):
    project = shop(database, tmp_path)
    project.dbt("build")
    assert trust(database) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}
    assert database.rows("select rule_id from dv_ops.quality_result where rule_type = 'DBT_BUILD'") == []

    database.execute("update loaded set id = 'Jane Doe'")
    assert project.dbt("build").status == 1
    assert last_builds(database) == {"orders": "failed", "totals": "skipped", "notes": "built"}
    assert trust(database) == {"orders": "broken", "totals": "partial", "notes": "unknown"}
    cause = {"duckdb": "could not convert string", "postgres": "invalid input syntax for type integer"}[database.engine]
    assert database.rows(
        "select rule_id, status, lower(message) from dv_ops.quality_result where rule_type = 'DBT_BUILD'"
    ) == [("build", "error", f"dbt could not build the model: {cause}.")]
    assert database.rows("select success from dv_ops.quality_run order by measured_at") == [(True,), (False,)]

    database.execute("update loaded set id = '2'")
    project.dbt("retry")
    assert trust(database) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}


@pytest.mark.parametrize("version", versions("2"))
def test_a_run_leaves_the_jobs_id_to_its_tests(duck, tmp_path, version):
    project, job = shop(duck, tmp_path, version), {"DQ_RUN_ID": "nightly"}
    project.dbt("run", env=job)
    assert duck.rows("select quality_run_id from dv_ops.quality_run") == []

    project.dbt("test", env=job)
    assert duck.rows("select quality_run_id from dv_ops.quality_run") == [("nightly",)]
    assert trust(duck) == {"orders": "trusted", "totals": "trusted", "notes": "unknown"}

    project.dbt("build", "--select", "orders", env=job)  # its tests are not stored, since the id has been used
    assert trust(duck) == {"orders": "partial", "totals": "trusted", "notes": "unknown"}
    assert duck.rows("select subject_key from dv_ops.quality_decision") == []


def test_each_command_that_replaces_a_table_says_so(duck, tmp_path):
    project = shop(duck, tmp_path)
    project.write("seeds/codes.csv", "id\n1\n")
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    project.write("snapshots/kept.yml", {"snapshots": [{"name": "kept", "relation": "ref('codes')", "config": config}]})
    project.dbt("seed")
    assert last_builds(duck) == {"codes": "built"}
    project.dbt("snapshot")
    assert last_builds(duck) == {"kept": "built"}

    project.dbt("build", "--empty", "--select", "orders", "totals")
    project.dbt("compile")
    assert last_builds(duck) == {"orders": "built", "totals": "built"}
    assert duck.scalar("select count(*) from dv_ops.quality_result") == 0

    project.dbt("test")
    assert duck.rows("select subject_key from dv_ops.quality_decision") == []

    duck.execute("update loaded set id = 'Jane Doe'")
    project.dbt("build", "--fail-fast", "--select", "orders+")
    assert last_builds(duck) == {"orders": "failed", "totals": "skipped"}


def test_a_finding_ends_when_a_models_last_test_is_removed(duck, tmp_path):
    project = shop(duck, tmp_path)
    duck.execute("insert into loaded values ('1')")
    project.dbt("build")
    assert trust(duck)["orders"] == "broken"

    totals = {"name": "totals", "data_tests": [generic("counted", "not_null", column_name="n")]}
    project.write("models/tests.yml", {"models": [totals]})
    project.dbt("build")
    assert trust(duck) == {"orders": "unknown", "totals": "trusted", "notes": "unknown"}
