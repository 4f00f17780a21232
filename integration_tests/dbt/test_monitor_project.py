"""`dq-run monitor PROJECT`."""

import pytest
import yaml

from dq_runner.workflows.monitoring import project as workflow
from integration_tests.dbt.support import dq_test, trust, with_manifest
from integration_tests.dbt_project import DbtProject, generic
from tests.support import dq_run

AS_OF = ("--as-of", "2024-06-15")
DAYS = "select date '2024-06-14' - cast(n % 20 as integer) as day, n as id from generate_series(0, 1999) as g (n)"


@pytest.fixture
def monitors(monkeypatch):
    """Each table's rule in the last run, by the table's name."""
    seen, measure = {}, workflow.measure_tables

    def noting(report, work, past):
        seen.clear()
        seen.update({subject.table: subject.rules[0] for subject in work.subjects})
        return measure(report, work, past)

    monkeypatch.setattr(workflow, "measure_tables", noting)
    return seen


def monitor(project, *more):
    return dq_run("monitor", project.folder, *AS_OF, "--format", "json", *more)


def statuses(database):
    rows = database.rows("select subject_key, rule_id, status from dv_ops.quality_rule_status")
    return {(key.rpartition(".")[2], rule): status for key, rule, status in rows}


def test_a_project_without_the_package_is_monitored_beside_its_tests(database, tmp_path, monitors, webhook):
    project = DbtProject(tmp_path / "shop", database, install=False)
    database.execute(f"create table loads as {DAYS}", f"create table feeds as {DAYS}")
    tables = [
        {"name": "loads", "config": {"loaded_at_field": "day"}},
        {"name": "feeds", "config": {"loaded_at_field": "cast(day as timestamp)"}},
    ]
    orders = {"event_time": "day", "tags": ["marts"], "meta": {"owner": "sales@example.com"}}
    models = [
        {"name": "orders", "config": orders, "columns": [{"name": "id", "data_tests": ["unique", "not_null"]}]},
        {"name": "broken", "config": {"tags": ["marts"]}, "columns": [{"name": "day", "data_tests": ["unique"]}]},
    ]
    source = {"name": "raw", "schema": database.default_schema, "tables": tables}
    project.write("models/all.yml", {"sources": [source], "models": models})
    project.write("models/orders.sql", "select * from {{ source('raw', 'loads') }} where day < '2024-06-14'")
    project.write("models/broken.sql", "{{ config(unique_key='id') }} select * from {{ source('raw', 'loads') }}")
    project.write("models/untested.sql", "select * from {{ ref('broken') }}")
    project.write("models/report.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('orders') }}")
    project.write("seeds/codes.csv", "code\n1")
    assert project.dbt("run").status == 0
    stored = (*with_manifest(project), "--persist")
    dq_test(project, *stored)
    tests, trusted = statuses(database), trust(database)
    assert trusted == {"orders": "trusted", "broken": "broken", "untested": "unknown"}

    route = {"to": webhook.url, "owners": ["sales@*"], "tags": ["marts"]}
    (tmp_path / "alerts.yml").write_text(yaml.safe_dump({"routes": [route]}))
    done = monitor(project, *stored, "--explain", "--alerts", tmp_path / "alerts.yml")

    assert done.status == 0, done.err
    assert {name: (rule.parameters["time_field"], rule.parameters.get("key")) for name, rule in monitors.items()} == {
        "broken": ("auto", ["id"]),
        "orders": ("day", ["id"]),
        "untested": ("auto", None),
        "feeds": ("auto", None),
        "loads": ("day", None),
    }
    assert all(rule.parameters["allow_empty"] for rule in monitors.values())
    assert done.json["notices"] == [
        "The loaded_at_field of source.shop.raw.feeds is an expression, so its time field is chosen by its data."
    ]
    ((_, alert),) = webhook.posts
    assert alert["title"] == "dq: 1 finding in model.shop.orders"
    assert "Built from it: model.shop.report. Owners: sales@example.com." in alert["message"]
    everything = tests | {(name, "monitor"): "warn" if name == "orders" else "pass" for name in monitors}
    trusted |= {"orders": "stale", "loads": "unknown", "feeds": "unknown"}
    assert (statuses(database), trust(database)) == (everything, trusted)

    dq_test(project, *stored)
    assert (statuses(database), trust(database)) == (everything, trusted)


def test_dbts_selection_chooses_the_tables(duck, tmp_path, monitors):
    project = DbtProject(tmp_path, duck, install=False)
    duck.execute(*(f"create table {name} as {DAYS}" for name in ("a", "b", "c", "codes")))
    for name in "abc":
        project.write(f"models/{name}.sql", "{{ config(tags='%s') }} select 1" % ("other" if name == "c" else "marts"))
    project.write("seeds/codes.csv", "code\n1")

    selection = ("--select", "tag:marts", "codes", "--exclude-nodes", "b")
    assert dq_run("monitor", *selection, *AS_OF, "--exclude", "id", cwd=tmp_path).status == 0
    assert list(monitors) == ["a", "codes"]
    assert "--table does not apply to a dbt project" in monitor(project, "--table", "a").err
    assert "Give it as --exclude-nodes" in monitor(project, "--exclude", "tag:marts").err


def test_a_monitor_test_is_run_as_it_is_written_and_shares_its_history(duck, tmp_path, monitors):
    project = DbtProject(tmp_path, duck, vars={"dq_history": True, "dated_by": "day"})
    duck.execute(f"create table orders as {DAYS}", f"create table listed as {DAYS}")
    watch = generic(
        "watch", "dq.monitor", {"where": "id >= 0", "severity": "error"}, time_field="{{ var('dated_by') }}"
    )
    rules = [{"id": "filled", "type": "not_null", "field": "id"}, {"type": "monitor", "time_field": "day"}]
    project.sources({"orders": [watch], "listed": [generic("all", "dq.rules", rules=rules)]})
    project.dbt("parse")

    assert monitor(project, *with_manifest(project)).status == 0
    assert {name: (rule.id, rule.parameters, rule.where, rule.severity) for name, rule in monitors.items()} == {
        "listed": ("monitor", {"time_field": "day"}, None, "WARNING"),
        "orders": ("watch", {"time_field": "day"}, "id >= 0", "BLOCKING"),
    }
    assert trust(duck) == {"orders": "trusted", "listed": "unknown"}

    assert dq_test(project, *with_manifest(project), *AS_OF).status == 0
    assert duck.rows(
        "select rule_id, count(distinct (environment, subject_key, metric_key, place_key)), "
        "count(distinct quality_run_id) from dv_ops.quality_bucket group by 1 order by 1"
    ) == [("monitor", 1, 2), ("watch", 1, 2)]
    assert duck.rows("select count(distinct rule_key) from dv_ops.quality_result where rule_id = 'watch'") == [(1,)]
