"""The console repeats a run as it was, on the table that it was of, or not at all."""

import json
from dataclasses import replace

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history.last_runs import last_runs
from dq_runner.history.one_rule import rule_past
from dq_runner.history.standing import open_findings
from dq_runner.history.subject import subject_past
from dq_runner.settings.caller import Display
from dq_runner.workflows.reruns import plans
from dq_runner.workflows.reruns.rerun import result_of, run_all
from dq_runner.workflows.steps.failing_rows import failing_rows
from dq_runner.workflows.workspace import Workspace
from integration_tests.console import projects
from integration_tests.dbt_project import DbtProject
from tests.support import dq_run

pytestmark = pytest.mark.slow


def opened(folder, database, history=None, exclude=()):
    connections, history = api.Connections.parse([database.url]), api.HistoryOptions(connection=history)
    options = api.MeasureOptions(connections=connections, history=history, profile=api.ProfileOptions(exclude=exclude))
    return Workspace(folder, options)


def measure(workspace, key=None):
    """Presses Measure now, or Measure all, and gives the results."""
    earlier = last_runs(workspace.history, key)
    planned = plans.of_table(workspace, key, earlier) if key else plans.of_everything(workspace, earlier)
    return [entry for run in run_all(planned, Display()) for entry in run.report.entries()]


def result(workspace, key, rule, field):
    return rule_past(workspace.history, key, (rule, field), lambda rows: next(iter(rows), None)).result


def rows_of(workspace, stored):
    rerun = plans.to_read_rows(workspace, stored)
    return failing_rows(rerun.rules, rerun.options, stored.row).rows


def write_rules(folder, rules):
    (folder / "dq.yml").write_text(json.dumps({"tables": {"visits": {"rules": rules}}}))
    return folder / "dq.yml"


def test_a_written_monitor_keeps_its_options_and_its_hidden_columns(database, tmp_path):
    projects.write_visits(database, "visits")
    rules = write_rules(tmp_path, [{"type": "monitor", "time_field": "seen_on"}, {"type": "not_null", "field": "id"}])
    projects.monitor(rules, "--connect", database.url, "--lag", "1 day", "--exclude", "email", ago=0)
    assert dq_run("history", "ack", "--history", database.url, "--rule", "monitor", "--comment", "Known").status == 0
    workspace = opened(tmp_path, database)

    for key in ("visits", None, "visits"):
        results = [(one.field, one.status, bool(one.acknowledged)) for _, one in measure(workspace, key)]
        assert results == [("amount", "warn", True), ("id", "pass", False)]

    stored = result(workspace, "visits", "monitor", "amount")
    assert {row[3] for row in rows_of(workspace, stored)} == {"(hidden)"}
    assert result_of(plans.to_explain(workspace, stored), "visits", ("monitor", "amount")).failed_rows == 25
    profiled = [row["field_name"] for row in subject_past(workspace.history, "visits").profile]
    assert profiled == ["amount", "channel", "id", "seen_on"]


def test_a_column_that_the_gate_hid_stays_hidden(duck, tmp_path):
    projects.write_visits(duck, "visits")
    rules = write_rules(tmp_path, [{"id": "paid", "type": "not_null", "field": "amount"}])
    assert dq_run("gate", rules, "--connect", duck.url, "--persist", "--exclude", "email").status == 1
    workspace = opened(tmp_path, duck)
    measure(workspace, "visits")

    stored = result(workspace, "visits", "paid", "amount")
    assert [row[3] for row in rows_of(workspace, stored)] == ["(hidden)"] * 25
    assert not plans.has_been_edited(workspace, stored)
    write_rules(tmp_path, [{"id": "paid", "type": "not_null", "field": "amount", "tolerance": "5%"}])
    assert plans.has_been_edited(workspace, stored)


def test_hiding_a_column_in_the_console_ends_no_incident(duck, tmp_path):
    projects.write_visits(duck, "visits")
    projects.monitor("--connect", duck.url, "--table", "visits", "--lag", "1 day", ago=0)
    workspace = opened(tmp_path, duck, exclude=("amount",))

    assert [(one.field, one.status) for _, one in measure(workspace, "visits")] == [("amount", "warn")]
    assert subject_past(workspace.history, "visits").profile == []
    with pytest.raises(DqError, match="The console hides the column amount"):
        plans.to_explain(workspace, result(workspace, "visits", "monitor", "amount"))


def test_a_written_monitor_is_not_run_while_the_console_hides_its_incident(duck, tmp_path):
    projects.write_visits(duck, "visits")
    rules = write_rules(tmp_path, [{"type": "monitor", "time_field": "seen_on", "lag": "1 day"}])
    projects.monitor(rules, "--connect", duck.url, ago=0)

    for key in ("visits", None):
        with pytest.raises(DqError, match="The console hides the column amount, so its run would end"):
            measure(opened(tmp_path, duck, exclude=("amo*",)), key)
    results = measure(opened(tmp_path, duck, exclude=("email",)), "visits")
    assert [(one.field, one.status) for _, one in results] == [("amount", "warn")]


def test_a_namesake_in_another_database_is_not_read_in_its_place(engine, own_database, tmp_path):
    production, development, history = own_database(engine), own_database(engine), str(tmp_path / "history.duckdb")
    for database in (production, development):
        projects.write_visits(database, "visits")
    development.execute("update visits set amount = 35 where amount is null")
    rules = write_rules(tmp_path, [{"id": "paid", "type": "not_null", "field": "amount", "severity": "warning"}])
    assert dq_run("gate", rules, "--connect", production.url, "--history", history, "--persist").status == 0
    right, wrong = opened(tmp_path, production, history), opened(tmp_path, development, history)
    stored = result(right, "visits", "paid", "amount")

    assert len(rows_of(right, stored)) == 25
    for attempt in (
        lambda: rows_of(wrong, stored),
        lambda: plans.to_explain(wrong, stored),
        lambda: measure(wrong, "visits"),
    ):
        with pytest.raises(DqError, match=r"Its results are of \w+\.visits in .*, which the console does not read"):
            attempt()

    assert dq_run("gate", rules, "--connect", development.url, "--history", history, "--persist").status == 0
    assert [row["status"] for row in right.standing().subjects] == ["warn"]
    assert [row["rule_id"] for row in open_findings(right.history, right.standing())] == ["paid"]


def test_each_database_has_its_own_monitor_to_repeat(own_database, tmp_path):
    production, development, history = own_database("duckdb"), own_database("duckdb"), str(tmp_path / "history.duckdb")
    for database, lag in ((production, ["--lag", "1 day"]), (development, [])):
        projects.write_visits(database, "visits")
        projects.monitor("--connect", database.url, "--table", "visits", "--history", history, *lag, ago=0)

    for database, status in ((production, "warn"), (development, "pass")):
        assert [one.status for _, one in measure(opened(tmp_path, database, history), "visits")] == [status]


def test_measure_all_leaves_out_what_the_schema_no_longer_has(database, tmp_path):
    projects.monitored_schema(tmp_path, database)
    workspace = opened(tmp_path, database)
    assert [key for key, _ in measure(workspace)] == ["web.clicks", "web.visits"]

    database.execute("drop table web.clicks")
    projects.monitor("--connect", database.url, "--schema", "web", ago=0)

    for _ in range(2):
        assert [key for key, _ in measure(workspace)] == ["web.visits"]
    assert [one.is_open for one in subject_past(workspace.history, "web.clicks").incidents] == [True]
    assert dq_run("history", "retire", "--history", database.url, "--subject", "web.clicks").status == 0
    assert [one.is_open for one in subject_past(workspace.history, "web.clicks").incidents] == [False]


def test_dbt_tests_are_not_run_on_another_target_or_without_their_vars(duck, tmp_path):
    project = DbtProject(tmp_path, duck, install=False)
    targets = {"dev": duck.target, "prod": duck.target | {"schema": "prod"}}
    project.write("profiles.yml", {"shop": {"target": "dev", "outputs": targets}})
    project.write("models/orders.sql", "select 50 as amount")
    project.write("tests/cap.sql", "select * from {{ ref('orders') }} where amount > {{ var('cap', 1000) }}")
    for target in targets:
        assert project.dbt("run", "--target", target).status == 0
    assert dq_run("test", tmp_path, "--target", "prod", "--vars", "{cap: 10}", "--persist").status == 1

    def workspace(target, **variables):
        connections, history = api.Connections(target=target), api.HistoryOptions(environment="prod")
        dbt = api.DbtOptions(variables=variables)
        return Workspace(tmp_path, api.MeasureOptions(connections=connections, history=history, dbt=dbt))

    for console, said in (
        (workspace("dev", cap=10), "Its results are of prod.orders in "),
        (workspace("prod"), "last ran with the variables cap"),
    ):
        for key in ("model.shop.orders", None):
            with pytest.raises(DqError, match=said):
                measure(console, key)
    assert [one.status for _, one in measure(workspace("prod", cap=10), "model.shop.orders")] == ["fail"]


@pytest.mark.parametrize("stored_by", ["dbt's hook", "gate --report"])
def test_the_vars_of_a_run_by_plain_dbt_are_needed_too(stored_by, duck, tmp_path):
    project = DbtProject(tmp_path, duck, install=stored_by == "dbt's hook")
    project.write("models/orders.sql", "select 50 as amount")
    project.write("tests/cap.sql", "select * from {{ ref('orders') }} where amount > {{ var('cap', 1000) }}")
    assert project.dbt("build", "--vars", "{cap: 10, dq_history: true}").status == 1
    if stored_by == "gate --report":
        words = ("--report", "target/run_results.json", "--persist", "--history", duck.url)
        assert dq_run("gate", *words, cwd=tmp_path).status == 1

    with pytest.raises(DqError, match=r"last ran with the variables cap\. Start the console with the same --vars\."):
        measure(Workspace(tmp_path, api.MeasureOptions()), "model.shop.orders")
    workspace = Workspace(tmp_path, api.MeasureOptions(dbt=api.DbtOptions(variables={"cap": 10})))
    assert [one.status for _, one in measure(workspace, "model.shop.orders")] == ["fail"]


@pytest.mark.parametrize(("words", "exported"), [(["--var", "cap=10"], {}), ([], {"cap": "10"})])
def test_a_rule_file_is_not_run_with_other_values_of_its_variables(words, exported, duck, tmp_path):
    duck.execute("create table orders as select 50 as amount", "create table shops as select 1 as id")
    checks = "variables: {cap: 1000}\nchecks for shops: [row_count > 0]\nchecks for orders:\n  - max(amount) < ${cap}\n"
    (tmp_path / "checks.yml").write_text(checks)
    assert dq_run("gate", tmp_path, "--connect", duck.url, *words, "--persist", env=exported).status == 1

    def console(**variables):
        return Workspace(tmp_path, replace(opened(tmp_path, duck).options, read=api.ReadOptions(variables=variables)))

    for workspace in (console(), console(cap="99")):
        for key in ("soda/checks/orders", None):
            with pytest.raises(DqError, match=r"orders last ran with other variables \(cap\)"):
                measure(workspace, key)
    assert [one.status for _, one in measure(console(), "soda/checks/shops")] == ["pass"]
    assert [one.status for _, one in measure(console(cap="10"), "soda/checks/orders")] == ["fail"]

    (tmp_path / "checks.yml").write_text(checks + "  - row_count > 0\n")
    with pytest.raises(DqError, match=r"last ran with the variables cap\. Start the console with the same --var\."):
        measure(console(), "soda/checks/orders")
    assert [one.status for _, one in measure(console(cap="10"), "soda/checks/orders")] == ["fail", "pass"]


def test_a_monitor_that_once_stored_values_is_repeated_without_them(duck, tmp_path):
    projects.write_visits(duck, "visits")
    projects.monitor("--connect", duck.url, "--table", "visits", "--lag", "1 day", "--values", ago=0)
    duck.execute("update visits set channel = 'SECRET' where channel = (select min(channel) from visits)")

    measure(opened(tmp_path, duck), "visits")

    assert duck.scalar("select count(*) from dv_ops.quality_run") == 2
    assert duck.scalar("select count(*) from dv_ops.quality_bucket as b where b::text like '%SECRET%'") == 0
