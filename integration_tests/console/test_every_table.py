"""Failing rows, Explain, Measure now and the owner, whatever stored a table's results."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from integration_tests.console import projects
from integration_tests.console.support import SHOP, press, serving, table, text
from tests.support import dq_run

pytestmark = pytest.mark.slow
ORDERS = "/subject?key=model.shop.orders"


def follow(page, *names):
    for name in names:
        press(page, name)


def test_the_demos_tables_of_all_three_kinds(tmp_path, visit):
    with serving(*projects.demo(tmp_path)) as console:
        page = visit(console)
        page.goto(f"/result?key={SHOP}/orders&rule=amount-range&field=amount")
        press(page, "Explain")
        said = r"dq finds no cause in the rows\. Since [\d-]{10} \d\d:\d\d UTC\.$"
        assert re.search(said, text(page, "#explanation"))

        page.goto("/subject?key=payments")
        follow(page, "monitor", "Explain")
        assert "failing rows have app = 'ios' and version = '4.2', where 100% fail" in text(page, "#explanation")
        assert text(page, "#explanation").endswith(f"Since {projects.day(1)}.")
        press(page, "Show failing rows")
        assert set(table(page, "rows", 1, 2, 3, 5)) == {(projects.day(1), "ios", "4.2", "null")}
        assert text(page, "#trend figcaption") == "Share of nulls in cents, each day"
        newest, *earlier = table(page, "values")
        assert (newest[0], newest[1][4:], newest[3:]) == ("Incident", projects.day(1), ("0%", "0%"))
        assert [row[2] for row in earlier] == ["0%"] * 41
        follow(page, "payments", "Measure now", "payments")
        assert table(page, "profile", 0) == [
            ("app",),
            ("cents",),
            ("method",),
            ("paid_on",),
            ("payment_id",),
            ("version",),
        ]
        assert press(page, "See rules").status == 200

        page.goto("/subject?key=shipments")
        assert text(page, "#owners") == "Owned by warehouse@example.com"
        follow(page, "weighed", "Show failing rows")
        assert sorted(table(page, "rows", 0)) == [("107",), ("207",), ("307",), ("7",)]

        follow(page, "Overview", "Measure all now")
        measured = sorted(page.locator("section h2 .key").all_inner_texts())
        assert measured == [
            *(f"{SHOP}/{name}" for name in ("customers", "orders", "products")),
            "payments",
            "shipments",
        ]


@pytest.mark.exhaustive_on("duckdb")
def test_a_dbt_model(database, tmp_path, visit):
    with serving(*projects.dbt_project(tmp_path, database)) as console:
        page = visit(console)
        assert page.locator("#untested a").all_inner_texts() == ["revenue", "stg_orders"]
        press(page, "Runs")
        page.locator("#runs a").first.click()
        assert table(page, "models") == [
            (
                "Held back",
                "orders",
                "1 test failed, held back; the previous version's 200 rows are still published; 2 models skipped",
            ),
            ("Skipped", "report", "it is built from orders (held back)"),
            ("Skipped", "revenue", "it is built from orders (held back)"),
            ("Published", "customers", "every test ran before it was published"),
            ("Published", "stg_orders", "not fully protected, because it has no test"),
        ]
        press(page, "report")
        assert table(page, "broken", 0, 1) == [("Fail", "orders")]
        assert page.locator("#upstream .chips a").all_inner_texts() == ["revenue", "stg_orders"]
        press(page, "revenue")
        assert "It has no test, so nothing says that it can be trusted." in text(page, "#standing")
        assert text(page, ".unavailable") == "Measure now is not available. It has no test."

        page.goto("/lineage?name=stg_orders&direction=downstream")
        assert page.locator(".box title").all_text_contents() == ["stg_orders", "orders", "revenue", "report"]

        page.goto(ORDERS)
        assert text(page, "#owners") == "Owned by checkout@example.com"
        follow(page, "Measure now", "known_status", "Explain")
        assert page.locator("#explanation p").all_inner_texts()[::2] == [
            "15 of the 15 failing rows have channel = 'app', where 75% fail; elsewhere 0%.",
            "Built from it: model.shop.revenue, model.shop.report.",
        ]
        assert "Owned by checkout@example.com" in text(page, "dl")
        page.goto(ORDERS)
        assert table(page, "profile", 0, 3) == [("channel", "2"), ("customer_id", "10"), ("id", "197"), ("status", "2")]


@pytest.mark.exhaustive_on("duckdb")
def test_the_failing_rows_of_tests_that_dbt_ran_by_itself(database, tmp_path, visit):
    project = projects.write_dbt_project(tmp_path, database, vars={"dq_history": True})
    assert project.dbt("run").status == 0
    projects.spoil_orders(database, "orders")
    assert project.dbt("test").status == 1
    with serving(tmp_path) as console:
        page = visit(console, "analyst")
        for rule, ids in (
            ("one_id", [197] * 4),
            ("known_customer", [101, 103, 105]),
            ("known_status", range(10, 151, 10)),
        ):
            page.goto(ORDERS)
            follow(page, rule, "Show failing rows")
            assert page.locator("#rows th").all_inner_texts() == ["id", "customer_id", "status", "channel"]
            assert sorted(int(own) for (own,) in table(page, "rows", 0)) == list(ids)
            assert f"{len(ids)} rows, as read at" in text(page, "#failing")

        (tmp_path / "models/orders.sql").write_text("{{ ref('gone') }}")
        page.reload()
        assert len(table(page, "rows")) == 15
        assert "Explain is not available. " in text(page, "#explanation")
        press(page, "Overview")
        assert "dbt cannot read the project, so only its history is shown." in text(page, "main")


def test_a_monitor_of_a_dbt_project_is_measured_beside_its_tests(duck, tmp_path, visit):
    projects.write_visits(duck, "raw_visits")
    project = projects.write_dbt_project(tmp_path, duck, install=False)
    project.write("models/visits.sql", "select * from raw_visits")
    assert dq_run("build", tmp_path, "--persist").status == 0
    projects.monitor(tmp_path, "--select", "visits", "orders", "--lag", "1 day", "--exclude", "email", ago=0)
    with serving(tmp_path) as console:
        page = visit(console)
        page.goto("/subject?key=model.shop.visits")
        follow(page, "Measure now", "monitor", "Show failing rows")
        assert set(table(page, "rows", 1, 2, 3)) == {(projects.day(2), "app", "(hidden)")}
        page.goto(ORDERS)
        press(page, "Measure now")
        assert sorted(page.locator("section tbody th").all_inner_texts()) == [
            "known_customer",
            "known_status",
            "monitor",
            "one_id",
        ]


@pytest.fixture
def scratch():
    """A folder with a short path, since a socket is made in it."""
    with TemporaryDirectory() as folder:
        yield Path(folder)


def test_a_contract_on_a_file_needs_no_history(tmp_path, scratch, visit):
    with serving(*projects.contract_on_a_file(tmp_path), env={"TMPDIR": str(scratch)}) as console:
        page = visit(console)
        assert table(page, "subjects", 0) == [("Not measured",)]
        assert "kept only until the console closes" in text(page, "#scratch")
        follow(page, "Measure all now", "Findings")
        assert sorted(table(page, "findings", 5)) == [("1 of 3 rows is null",), ("2 of 3 rows are not unique",)]
        page.locator("#findings th a", has_text="amount").click()
        press(page, "Show failing rows")
        assert table(page, "rows", 0, 1) == [("2", "null")]
        assert "Owned by sales" in text(page, "dl")
        assert len(list(scratch.glob("dq-history-*/history.duckdb"))) == 1
    assert list(scratch.glob("dq-history-*")) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["orders.csv", "orders.odcs.yaml"]


@pytest.mark.exhaustive_on("duckdb")
def test_what_cannot_work_is_not_offered(database, own_database, tmp_path, visit):
    """The console has the history, and neither the rules nor the database of its tables."""
    elsewhere = own_database("duckdb")
    projects.write_visits(elsewhere, "visits")
    projects.monitor("--connect", elsewhere.url, "--table", "visits", "--history", database.url, ago=1)
    (rules := tmp_path / "dq.yml").write_text(json.dumps({"tables": {"main.visits": {"key": ["channel"]}}}))
    assert dq_run("gate", rules, "--connect", elsewhere.url, "--history", database.url, "--persist").status == 1
    (empty := tmp_path / "empty").mkdir()
    with serving(empty, "--history", database.url) as console:
        page = visit(console)
        assert page.locator("header nav a").all_inner_texts() == ["Overview", "Findings", "Runs"]
        assert "There is no rule or monitor here that the console could run." in text(page, ".unavailable")
        for key, rule, why in (
            ("visits", "monitor", "which the console does not read. Start the console with --connect for that."),
            ("main.visits", "key_unique", "Start the console on its rules, or run `dq-run monitor` on it."),
        ):
            page.goto(f"/subject?key={key}")
            assert text(page, ".unavailable").endswith(why)
            press(page, rule)
            assert [said.endswith(why) for said in page.locator(".unavailable").all_inner_texts()] == [True, True]
            assert page.locator("#failing .button, #explanation .button").count() == 0
