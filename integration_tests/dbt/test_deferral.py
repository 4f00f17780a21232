"""Under --defer a test may read production's table. Its result is evidence of the table that it read."""

import shutil

import pytest

from integration_tests.dbt.support import dq_test, on_dbt, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

pytestmark = pytest.mark.slow

STORED = "select rule_id, status, table_key from dv_ops.quality_result where quality_run_id = '{}' order by 1"
TRUST = "select environment, table_name, trust from dv_ops.quality_table_status order by 1, 2"


def shop(database, folder, version=None):
    """Production's `orders` is sound, and a developer's has a repeated id. Gives the project and production's state."""
    project = on_dbt(version, DbtProject(folder / "shop", database, vars={"dq_history": True}))
    outputs = {name: database.target | {"schema": name} for name in ("prod", "dev")}
    project.write("profiles.yml", {"shop": {"target": "dev", "outputs": outputs}})
    project.write("models/orders.sql", "{{ config(materialized='table') }} select 1 as id")
    tests = [generic("once", "unique", column_name="id"), generic("present", "dq.not_null", column_name="id")]
    project.write("models/orders.yml", {"models": [{"name": "orders", "data_tests": tests}]})
    project.write("tests/blind.sql", "{% do ref('orders') %} select 1 as n where false")
    project.dbt("build", "--target", "prod")
    return project, shutil.copytree(project.folder / "target", folder / "state")


def test_a_result_is_of_the_table_that_was_read(duck, tmp_path):
    project, state = shop(duck, tmp_path)
    deferred = ("--defer", "--state", state)
    of_production = [(name, "pass", "here/prod.orders") for name in ("blind", "once", "present")]

    project.dbt("test", *deferred, env={"DQ_RUN_ID": "missing"})
    assert duck.rows(STORED.format("missing")) == of_production

    dq_run("gate", project.folder, *with_manifest(project), *deferred, "--run-id", "gated")
    assert duck.rows(STORED.format("gated")) == of_production

    duck.execute("create schema if not exists dev", "create table dev.orders as select 1 as id from range(2)")
    dq_test(project, *deferred, "--favor-state", "--run-id", "favoured")
    assert duck.rows(STORED.format("favoured")) == of_production
    assert duck.rows(TRUST) == [("dev", "prod.orders", "trusted"), ("prod", "prod.orders", "trusted")]

    dq_test(project, *deferred, "--run-id", "own")
    assert duck.rows(STORED.format("own")) == [
        ("blind", "pass", "here/dev.orders"),
        ("once", "fail", "here/dev.orders"),
        ("present", "pass", "here/dev.orders"),
    ]

    project.dbt("test", *deferred, "--favor-state", "--select", "blind", env={"DQ_RUN_ID": "untold"})
    assert duck.rows(STORED.format("untold")) == [("blind", "pass", "other file")]
    assert duck.rows(TRUST) == [
        ("dev", "dev.orders", "broken"),
        ("dev", "prod.orders", "trusted"),
        ("prod", "prod.orders", "trusted"),
    ]


def test_dbt_2_tells_only_of_the_tables_that_it_builds(duck, tmp_path):
    project, state = shop(duck, tmp_path, "2")
    project.dbt("build", "--defer", "--state", state, env={"DQ_RUN_ID": "built"})
    project.dbt("test", "--defer", "--favor-state", "--state", state, "--select", "once", env={"DQ_RUN_ID": "tested"})

    assert {row[2] for row in duck.rows(STORED.format("built"))} == {"here/dev.orders"}
    assert {row[2] for row in duck.rows(STORED.format("tested"))} == {"other file"}
