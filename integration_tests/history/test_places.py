"""Databases that share a history and an environment each learn for themselves, and a new one starts from another's values."""

import json
from itertools import count

import pytest

from dq_runner.history.decisions import Finding, decide
from integration_tests.history.support import day, fill, history_of, measure
from tests import hop
from tests.support import dq_run


class Places:
    """Three databases with one history, which is on the engine under test."""

    def __init__(self, history, own_database, catalog):
        self.history, self.catalog, self.days = history, catalog, count()
        self.databases = {name: own_database("duckdb") for name in ("production", "dev", "moved")}
        hop.record(catalog, "t", hop.rule("r", "ROW_COUNT_DELTA", maxChange="10"))

    def measure(self, name, rows, on_day=None):
        fill(self.databases[name], rows)
        as_of = day(next(self.days) if on_day is None else on_day)
        return measure(self.catalog, self.databases[name], {"connection": self.history.url}, as_of=as_of)

    def baselines(self, *runs):
        return [self.measure(*run).results[0].baseline for run in runs]

    def decide(self, kind, report):
        decide(history_of(self.history), kind, Finding("r", run_id=report.run_id))


@pytest.fixture
def places(database, own_database, tmp_path):
    return Places(database, own_database, tmp_path)


def test_a_new_place_starts_from_the_values_elsewhere_and_goes_on_alone(places):
    runs = [("production", 100), ("dev", 95), ("production", 101), ("dev", 90), ("production", 102)]
    assert places.baselines(*runs) == [None, 100, 100, 95, 101]


def test_later_values_do_not_reach_a_place_whose_own_have_all_failed(places):
    runs = [("dev", 5), ("production", 100), ("dev", 6), ("dev", 7, 0.5), ("production", 100)]
    assert places.baselines(*runs) == [None, 5, 5, 5, 5]


def test_a_moved_database_goes_on_from_the_place_with_the_most_values(places):
    runs = [("production", 100), ("production", 101), ("dev", 95), ("moved", 102), ("moved", 103)]
    assert places.baselines(*runs) == [None, 100, 101, 101, 102]


def test_values_that_name_no_place_are_taken_over(places):
    places.baselines(("production", 100), ("production", 101))
    places.history.execute("update dv_ops.quality_result set place_key = null")
    assert places.baselines(("dev", 95), ("production", 102), ("production", 103)) == [101, 101, 102]


def test_a_rule_that_was_tried_elsewhere_starts_afresh_in_a_known_place(places):
    hop.record(places.catalog, "t", hop.rule("other", "MIN_ROW_COUNT"))
    places.measure("production", 100)
    hop.record(places.catalog, "t", hop.rule("r", "ROW_COUNT_DELTA", maxChange="10"))
    assert places.baselines(("dev", 5), ("production", 100)) == [None, None]


@pytest.mark.parametrize("kind", ["accept", "restart"])
def test_a_decision_stays_in_its_place(places, kind):
    places.measure("production", 100)
    places.decide(kind, places.measure("dev", 5))
    assert places.baselines(("production", 101), ("dev", 6)) == [100, 5]


def test_a_decision_reaches_only_the_places_that_are_new_after_it(places):
    places.measure("dev", 100)
    failed = places.measure("dev", 5)
    places.measure("production", 200)
    places.decide("restart", failed)
    assert places.baselines(("production", 200), ("moved", 6)) == [100, 5]


def days_of(rows):
    """Twenty days from the first of June, with so many rows each."""
    return (
        f"create table t as select date '2024-06-01' + cast(n // {rows} as integer) as day "
        f"from range({20 * rows}) as numbers (n)"
    )


def test_a_monitor_reads_the_buckets_that_its_own_place_lacks(places):
    production, dev, moved = places.databases.values()
    production.execute(days_of(200))
    dev.execute(days_of(10))
    moved.execute(days_of(200), "delete from t where day < '2024-06-18'")

    def monitor(database, judged_day):
        stored = ("--persist", "--history", places.history.url, "--as-of", f"2024-06-{judged_day + 1}")
        (result,) = dq_run("monitor", *database.arguments, "--table", "t", *stored, "--format", "json").results.values()
        stored = places.history.rows(
            "select metrics_json from dv_ops.quality_bucket where field_name = '' "
            "and measured_at = (select max(measured_at) from dv_ops.quality_bucket) order by bucket"
        )
        return result["status"], len(stored), round(json.loads(stored[-1][0])["expected_rows"])

    monitor(production, 14)
    monitor(dev, 19)
    assert monitor(production, 19) == ("pass", 7, 200)
    assert monitor(moved, 20) == ("pass", 3, 200)


def test_each_segment_learns_and_is_accepted_in_its_own_place(places):
    hop.record(places.catalog, "t", hop.rule("r", "ROW_COUNT_DELTA", maxChange="10", groupBy="x"))

    def run(name, rows):
        database = places.databases[name]
        database.execute(f"create or replace table t as select 'a' as x from range({rows})")
        return measure(places.catalog, database, {"connection": places.history.url})

    run("production", 100)
    in_dev = run("dev", 5)
    places.decide("restart", in_dev)
    later = [run("production", 109), run("production", 110), run("dev", 6), run("moved", 6), run("moved", 119)]

    assert in_dev.results[0].status == "fail"
    assert [report.results[0].status for report in later] == ["pass", "pass", "pass", "fail", "pass"]
