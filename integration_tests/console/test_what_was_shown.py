"""An action applies to what its page showed, and a page says only what is true."""

import csv
import io
import json
import re

import pytest

from dq_runner.console import charts
from dq_runner.history.standing import utc_now
from integration_tests.console.projects import day
from integration_tests.console.support import post, press, serving, table, text
from tests.support import dq_run

FINDING = "/result?key=calls&rule=known&field=minutes"
RULES = {
    "calls": [
        {"id": "known", "type": "not_null", "field": "minutes"},
        {"id": "usual", "type": "anomaly", "seasonality": "none", "severity": "warning"},
    ],
    "lines": [{"id": "filled", "type": "min_row_count", "min": 1}],
    "faxes": [{"id": "sent", "type": "not_null", "field": "id"}],
}


class Exchange:
    """12,005 calls lack their minutes, and the table of faxes is missing."""

    def __init__(self, folder, database):
        self.database, self.rules = database, folder / "dq.yml"
        database.execute("create table lines as select 1 as id")
        database.execute(
            "create table calls as select n as id, '+31 20 ' || n as phone, case when n > 12005 then 1 end as minutes, "
            "repeat('x', case when n = 1 then 501 else 1 end) as note from generate_series(1, 13000) as numbers (n)"
        )
        self.rules.write_text(json.dumps({"tables": {name: {"rules": rules} for name, rules in RULES.items()}}))

    def measure(self, *more):
        done = dq_run("measure", self.rules, "--connect", self.database.url, "--persist", "--strict-history", *more)
        assert "not stored" not in done.err

    def decisions(self):
        return self.database.rows(
            "select environment, kind, decided_by from dv_ops.quality_decision order by decided_at"
        )


@pytest.fixture(scope="module")
def exchange(engine, new_database, tmp_path_factory):
    exchange = Exchange(tmp_path_factory.mktemp("exchange"), new_database(engine))
    exchange.measure("--environment", "staging")
    for ago in range(5, -1, -1):
        exchange.measure("--as-of", day(ago))
    with serving(exchange.rules, "--connect", exchange.database.url) as exchange.console:
        yield exchange


@pytest.fixture(autouse=True)
def without_decisions(request):
    yield
    if "exchange" in request.fixturenames:
        request.getfixturevalue("exchange").database.execute("delete from dv_ops.quality_decision")


def decide(page, button, name):
    page.locator("form", has=page.get_by_role("button", name=button, exact=True)).get_by_label("Your name").fill(name)
    return press(page, button).status


@pytest.mark.exhaustive_on("duckdb")
def test_each_tab_keeps_its_environment(exchange, visit):
    first = visit(exchange.console)
    second = first.context.new_page()
    first.goto("/subject?key=lines")
    press(first, "Retire")
    second.goto("/")
    for name in ("staging", "Filter", "lines", "Retire"):
        press(second, name)
    assert "reads the tables of its own environment, default, and not those of staging" in text(second, ".unavailable")

    decide(first, "Yes, retire it", "day shift")
    assert exchange.decisions() == [("default", "retire", "day shift")]
    decide(second, "Yes, retire it", "night shift")
    assert exchange.decisions()[1:] == [("staging", "retire", "night shift")]
    assert "environment=staging" in second.url


def test_a_table_that_was_measured_meanwhile_is_not_retired(exchange, visit):
    page = visit(exchange.console)
    page.goto("/subject?key=lines&confirm=retire")
    exchange.measure("--subject", "lines")
    assert decide(page, "Yes, retire it", "day shift") == 409
    assert exchange.decisions() == []


@pytest.mark.exhaustive_on("duckdb")
def test_the_second_of_two_editors_is_told(exchange, visit):
    first, second = visit(exchange.console), visit(exchange.console)
    for page in (first, second):
        page.goto(FINDING)
        page.get_by_label("Why it may stand").fill("Known")
    assert decide(first, "Acknowledge", "day shift") == 200
    assert decide(second, "Acknowledge", "night shift") == 409
    assert text(second, "[role=alert]").startswith("day shift acknowledged this finding at ")
    assert exchange.decisions() == [("default", "ack", "day shift")]

    for page in (first, second):
        press(page, "Revoke")
    decide(first, "Yes, revoke it", "day shift")
    first.get_by_label("Why it may stand").fill("Known after all")
    decide(first, "Acknowledge", "day shift")
    assert decide(second, "Yes, revoke it", "night shift") == 409
    assert [kind for _, kind, _ in exchange.decisions()] == ["ack", "revoke", "ack"]


def test_every_decision_needs_a_name(exchange, visit):
    page = visit(exchange.console)
    page.goto(FINDING)
    form = {
        "key": "calls",
        "rule": "known",
        "field": "minutes",
        "version": page.get_attribute("[name=version]", "value"),
    }
    assert post(page, "/result/decide", kind="ack", comment="Known", by=" ", **form).status == 422
    assert exchange.decisions() == []


def test_a_run_counts_what_it_lists_and_links_to_it(exchange, visit):
    page = visit(exchange.console, "analyst")
    page.goto("/runs?environment=staging")
    page.locator("#runs a").first.click()
    page.goto(page.url.replace("&environment=staging", "").replace("environment=staging&", ""))
    assert text(page, "#standing b") == "1 finding and 1 rule in error in 2 of 3 tables"
    assert table(page, "findings", 0, 2) == [("Error", "faxes"), ("Fail", "calls")]
    press(page, "known")
    assert (text(page, "h1"), text(page, "#environments [aria-current]")) == ("known", "staging")

    page.goto("/runs")
    page.locator("#runs a").last.click()
    press(page, "known")
    assert "which no longer counts for the table" in text(page, "#earlier")
    press(page, "See how the rule stands now.")
    assert page.locator("#earlier").count() == 0


def test_a_filter_keeps_the_sort_and_says_nothing_of_runs(exchange, visit):
    page = visit(exchange.console, "analyst")
    for address in ("/findings?sort=-subject", "/?sort=-subject"):
        page.goto(address)
        page.get_by_label("Search").fill("s")
        press(page, "Filter")
        assert "sort=-subject" in page.url
    assert [name.split()[0] for (name,) in table(page, "subjects", 1)] == ["lines", "faxes", "calls"]
    page.goto("/?q=nothing")
    assert "No table fits these filters." in text(page, "#list")
    assert page.locator("#score img").count() == 1
    assert "no run" not in text(page, "main")


def test_failing_rows_say_how_many_there_are_and_when_they_were_read(exchange, visit):
    page = visit(exchange.console, "analyst")
    page.goto(f"{FINDING}&rows=1")
    press(page, "Next →")
    said = text(page, "#failing")
    assert re.search(r"The first 10,000 of 12,005 rows, as read at \d\d:\d\d:\d\d\.", said)
    assert "Page 2 of 100" in said
    assert "A value is cut after 500 characters" in said
    assert "has an apostrophe before it" in said
    download = page.request.get(page.get_by_role("link", name="Download the first 10,000 as CSV").get_attribute("href"))
    assert download.headers["content-disposition"].endswith("calls-known-first-10000-of-12005.csv")
    rows = list(csv.reader(io.StringIO(download.text())))
    assert (len(rows), rows[1]) == (10_001, ["1", "'+31 20 1", "", "x" * 500 + "…"])

    exchange.database.execute("update calls set minutes = -1 where id between 3 and 12005")
    page.reload()
    exchange.database.execute("update calls set minutes = null where minutes = -1")
    assert sorted(table(page, "rows", 0)) == [("1",), ("2",)]
    assert "2 rows, as read at" in text(page, "#failing")


def test_accepting_a_value_says_what_that_did(exchange, visit):
    exchange.database.execute("delete from calls where id <= 6500")
    exchange.measure()
    page = visit(exchange.console)
    page.goto("/result?key=calls&rule=usual")
    decide(page, "Accept this value", "day shift")
    assert re.match(
        r"Baseline day shift accepted the value 6,500 on [\d: -]+\. This result stays as it is\. The next run learns from it\.",
        text(page, "#baseline"),
    )

    for name in ("calls", "Measure now", "usual"):
        press(page, name)
    ((expected,),) = exchange.database.rows(
        "select baseline from dv_ops.quality_result where rule_id = 'usual' order by measured_at desc limit 1"
    )
    assert f"the rule expected 13,000 then, and {expected:,.6g} in its last run." in text(page, "#baseline")
    assert "have the earlier values forgotten" in text(page, "#baseline")
    assert table(page, "values", 0)[:3] == [("Warn",), ("Warn accepted",), ("Pass",)]


@pytest.mark.parametrize(
    ("unit", "values"), [("percent", [100, 100]), ("percent", [60, 100]), ("share", [0, 1]), ("share", [0.96, 1])]
)
def test_an_axis_of_percentages_ends_at_100(unit, values):
    points = [{"as_of": utc_now(), "value": value, "status": "pass"} for value in values]
    ticks = [float(tick) for tick in re.findall(r">(-?[\d.]+)%<", charts.draw(points, unit).decode())]
    assert 0 <= min(ticks) <= max(ticks) <= 100
