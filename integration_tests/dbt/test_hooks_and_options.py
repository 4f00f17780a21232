"""`dq-run test` in the place of `dbt test`: a project's hooks, and dbt's options."""

import shutil

import yaml

from integration_tests.dbt.support import dq_test, run_results
from integration_tests.dbt_build.support import positive, shop, spoil
from integration_tests.dbt_project import generic
from tests.support import dq_run

RECORD = """{% for result in results %}
insert into seen values ('{{ result.node.name }}', '{{ result.status }}', {{ result.failures }});
{% endfor %}"""
TESTS = [positive("orders"), *(generic(kind, kind, column_name="id") for kind in ("unique", "not_null"))]


def test_an_end_hook_sees_every_result_and_a_start_hook_costs_no_shared_scan(database, tmp_path):
    start = (
        "{% if execute %}{% do run_query('create table if not exists seen (name text, status text, failures int)') %}"
    )
    hooks = {"on-run-start": start + "{% endif %} delete from seen", "on-run-end": RECORD}
    project = shop(tmp_path, database, TESTS, project_config=hooks)
    spoil(database)
    database.execute("create table orders as select * from raw_orders", "create table revenue as select 1 as amount")
    project.parse()

    run = dq_test(project)

    expected = {
        "orders_positive": ("fail", 1),
        **dict.fromkeys(("unique", "not_null", "revenue_positive"), ("pass", 0)),
    }
    assert (run.status, run_results(project)) == (1, expected)
    assert {name: tuple(found) for name, *found in database.rows("select * from seen")} == expected
    assert "4 tests: 4 in their table's shared scan" in run.err


def test_dbts_options_mean_what_they_do_in_dbt(duck, tmp_path):
    project = shop(tmp_path / "shop", duck, TESTS)
    spoil(duck)
    project.dbt("run")
    state = shutil.copytree(project.folder / "target", tmp_path / "state")
    profiles = {
        name: {"target": "dev", "outputs": {"dev": duck.target | {"schema": schema}}}
        for name, schema in (("shop", "main"), ("ci", "empty"))
    }
    project.write("profiles.yml", profiles)

    assert dq_test(project, "--profile", "ci").status == 2
    assert dq_test(project, "--profile", "ci", "--defer", "--defer-state", state).status == 1
    assert run_results(project)["orders_positive"] == ("fail", 1)

    assert dq_test(project, "-x", "--threads", "1").status == 1
    assert run_results(project)["orders_positive"] == ("fail", 1)

    given = [{"input": "ref('orders')", "rows": [{"amount": 1}]}]
    unit = {"name": "adds", "model": "revenue", "given": given, "expect": {"rows": [{"amount": 1}]}}
    project.write("models/units.yml", {"unit_tests": [unit]})
    assert dq_test(project, "--exclude-resource-type", "test").status == 0
    assert list(run_results(project)) == ["adds"]

    suggested = dq_run("suggest", project.folder, "--select", "orders", "revenue")
    assert [model["name"] for model in yaml.safe_load(suggested.out)["models"]] == ["orders", "revenue"]
