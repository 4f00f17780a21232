"""An acknowledgement of one of dbt's own tests is measured in failing rows."""

import hashlib
import json

import pytest

from integration_tests.dbt.support import HAVE_DBT_RUN_EVERY_TEST, dq_test, run_results, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

pytestmark = pytest.mark.slow

MACROS = """
{% test pairs(model) %}
    with validation_errors as (select id, kind from {{ model }} group by 1, 2 having count(*) > 1)
    select * from validation_errors
{% endtest %}
{% test any_odd(model) %} select distinct 1 as found from {{ model }} where status <> 'ok' {% endtest %}
{% test odd_rows(model) %} select * from {{ model }} where status <> 'ok' {% endtest %}
"""
TESTS = [
    generic("known", "accepted_values", column_name="status", values=["ok"]),
    generic("once", "unique", column_name="id"),
    generic("paired", "pairs"),
    generic("limited", "odd_rows", {"limit": 1}),
    generic("calculated", "odd_rows", {"fail_calc": "count(distinct status)"}),
    generic("custom", "any_odd"),
]
FEW = {"known": 1, "once": 2, "paired": 2, "limited": 1, "calculated": 1, "custom": 1}
ALL = dict.fromkeys(FEW, 1000) | {"custom": 1}
"""dq cannot tell the rows of the custom test, so that has dbt's count."""


def shop(database, folder, **config):
    database.execute(
        "create table orders as select case when n = 8 then 7 else n end as id, 1 as kind, "
        "case when n = 1 then 'CORRUPT' else 'ok' end as status from generate_series(1, 1000) as numbers (n)"
    )
    project = DbtProject(folder, database, **config)
    project.write("macros/tests.sql", MACROS)
    project.sources({"orders": TESTS})
    project.dbt("parse")
    return project


def acknowledge(project, names=FEW):
    for name in names:
        assert dq_run("history", "ack", project.folder, "--rule", name, "--comment", "known").status == 0


def gate(project):
    return dq_test(project, *with_manifest(project), "--persist", "--format", "json")


def covered(run):
    return {name for name, result in run.results.items() if result["acknowledged"]}


def corrupt(database):
    database.execute("update orders set id = 7, status = 'CORRUPT'")


@pytest.mark.parametrize("is_left_to_dbt", [False, True])
def test_more_rows_with_the_same_values_close_the_gate(database, tmp_path, is_left_to_dbt):
    project = shop(database, tmp_path, install=False)
    if is_left_to_dbt:
        project.write("macros/own.sql", HAVE_DBT_RUN_EVERY_TEST)
        project.dbt("parse")
    assert {name: result["excess"] for name, result in gate(project).results.items()} == FEW
    acknowledge(project)
    assert gate(project).status == 0

    corrupt(database)
    worse = gate(project)
    assert worse.status == 1
    assert covered(worse) == set()
    assert {name: result["failed_rows"] for name, result in worse.results.items()} == ALL
    assert worse.results["once"]["message"] == "1000 rows fail unique, which dbt counts as 1 failure"
    assert run_results(project) == dict.fromkeys(FEW, ("fail", 1))


def test_the_hook_measures_as_the_runner_does(database, tmp_path):
    project = shop(database, tmp_path, vars={"dq_history": True})
    stored = "select rule_id, {} from dv_ops.quality_rule_status"
    project.dbt("test")
    assert dict(database.rows(stored.format("excess"))) == FEW
    acknowledge(project)
    assert covered(gate(project)) == set(FEW)

    corrupt(database)
    project.dbt("test")
    assert dict(database.rows(stored.format("rows_failed"))) == ALL
    assert dict(database.rows(stored.format("acknowledged"))) == dict.fromkeys(FEW, False)


def test_an_acknowledgement_in_dbts_count_covers_only_what_is_sure_to_be_no_worse(duck, tmp_path):
    """Version 0.2 stored dbt's count, under a digest of the test's id and code."""
    project = shop(duck, tmp_path, install=False)
    first = gate(project)
    acknowledge(project)
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"]
    for name, result in first.results.items():
        described = f"{result['dbt_unique_id']}|{nodes[result['dbt_unique_id']]['raw_code']}"
        key = hashlib.md5(described.encode()).hexdigest()[:10]
        duck.execute(f"update dv_ops.quality_decision set excess = 1, finding_keys = '{key}' where rule_id = '{name}'")
    assert covered(gate(project)) == {"known", "once", "paired", "limited"}

    duck.execute("update orders set id = 7, status = 'CORRUPT' where id = 9")
    assert covered(gate(project)) == set()
