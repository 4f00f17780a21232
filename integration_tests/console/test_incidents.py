"""A monitor's incidents: the metric that moved, its band, its cause, and its place in history after it ends."""

import re

import pytest

from dq_runner.connections import from_url
from dq_runner.history.one_rule import rule_past
from dq_runner.history.store import HistoryStore
from integration_tests.console import projects
from integration_tests.console.projects import day
from integration_tests.console.support import press, serving, table, text

pytestmark = pytest.mark.slow
VISITS = "/subject?key=web.visits"


def test_an_incident_stays_after_it_has_ended(database, tmp_path, visit):
    with serving(*projects.monitored_schema(tmp_path, database)) as console:
        page = visit(console)
        assert page.locator("#days td:last-child .day").all_inner_texts() == ["▲", "✓"]
        page.goto(VISITS)
        assert table(page, "rules", 0, 1) == [("Pass", "monitor")]
        assert "in every run" not in text(page, "#trends")
        ((status, what),) = table(page, "incidents", 0, 3)
        assert (status, what.split(" on ")[0]) == ("Ended", "amount is null in 25% of the rows")
        press(page, "monitor")
        assert table(page, "incidents", 0) == [("Ended",)]

        assert page.goto("/result?key=web.visits&rule=monitor&field=amount").status == 200
        assert text(page, "#earlier").startswith("This incident has ended")
        assert [(row[0], row[1][4:], *row[2:]) for row in table(page, "values")[:3]] == [
            ("", day(1), "0%", "0%", "0%"),
            ("Incident", day(2), "25%", "0%", "0%"),
            ("", day(3), "0%", "0%", "0%"),
        ]
        chart = page.request.get(page.get_attribute("#trend img", "src")).text()
        assert re.findall(r'id="(band|values|warn)"', chart) == ["band", "values", "warn"]
        assert page.locator("main form").count() == 0
        press(page, "Explain")
        assert "25 of the 25 failing rows have channel = 'app', where 100% fail" in text(page, "#explanation")
        press(page, "Show failing rows")
        assert table(page, "rows", 1, 2, 3) == [(day(2), "app", "(hidden)")] * 25

        page.goto("/subject?key=web.clicks")
        assert table(page, "incidents", 0) == [("Open",)]
        press(page, "monitor")
        status, when, rows, least, most = table(page, "values")[0]
        assert (status, when[4:], rows) == ("Incident", day(1), "0")
        assert 80 < float(least) < 100 < 104 < float(most) < 125


@pytest.mark.exhaustive_on("duckdb")
def test_measuring_again_repeats_the_monitor_as_it_was_run(database, tmp_path, visit):
    """Without its lag it would judge another day, and with other parameters the acknowledgement would not hold."""
    projects.write_visits(database, '"Visits.2"')
    projects.monitor("--connect", database.url, "--table", '"Visits.2"', "--lag", "1 day", "--key", "id", ago=0)
    with serving(tmp_path, "--connect", database.url, "--exclude", "email", "--exclude", "iban") as console:
        page = visit(console)
        for name in ("Findings", "monitor"):
            press(page, name)
        page.get_by_label("Why it may stand").fill("The app is being mended")
        page.locator("#acknowledgement").get_by_label("Your name").fill("night shift")
        for name in ("Acknowledge", "Overview", "Measure all now"):
            press(page, name)
        ((status, field, said),) = table(page, "results-1", 0, 2, 3)
        assert (status, field, said.endswith("acknowledged")) == ("Warn", "amount", True)

        press(page, "monitor")
        press(page, "Accept this value")
        assert "From the next run on, more of the same is no finding." in text(page, "#baseline")
        for name in ("Visits.2", "Measure now", "monitor"):
            press(page, name)
        assert text(page, "#standing .status") == "✓ Pass"
        assert text(page, "#baseline b").startswith("night shift accepted the change in amount on ")
        assert table(page, "incidents", 0) == [("Ended",)]


@pytest.mark.parametrize(
    ("change", "field", "metric", "value"),
    [
        ("delete from t where id % 1000 > 26 and {}", "", "volume", 26),
        ("insert into t select * from t where {}", "", "repeated_rows", 0.5),
        ("update t set amount = 1000 * amount where {}", "amount", "level", 34500),
        ("update t set amount = 0 where id % 2 = 0 and {}", "amount", "zero_share", 0.5),
        ("update t set channel = 'fax' where id % 2 = 1 and {}", "channel", "new_category", 0.5),
        ("update t set email = upper(email) where {}", "email", "lower_case_share", 0),
    ],
)
def test_the_metric_that_moved_lies_outside_its_band_and_the_others_within(change, field, metric, value, duck):
    projects.write_visits(duck, "t")
    duck.execute("update t set amount = 35 where amount is null")
    duck.execute(change.format(f"seen_on = date '{day(1)}'"))
    projects.monitor("--connect", duck.url, "--table", "t", ago=0)

    past = rule_past(HistoryStore(from_url("history", duck.url)), "t", ("monitor", field), lambda rows: rows[0])

    *earlier, last = past.result.metrics[0].points
    assert (past.result.metrics[0].name, last["status"]) == (metric, "warn")
    assert last["value"] == pytest.approx(value, rel=0.04)
    assert not last["lower_limit"] <= last["value"] <= last["upper_limit"]
    within = [one["lower_limit"] <= one["value"] <= one["upper_limit"] for one in earlier if "baseline" in one]
    assert len(within) >= 22
    assert all(within)
