"""The rules that are judged against history, and acknowledgements."""

import runpy
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import by_id, day, fill, history_of, measure
from tests import hop
from tests.support import ROOT, dq_run, run


def replay(catalog, database, sizes, step=1.0, start=0):
    """A run for each row count, `step` days apart; gives the results of the rule `r`."""
    results = []
    for number, rows in enumerate(sizes, start):
        fill(database, rows)
        results.append(by_id(measure(catalog, database, as_of=day(number * step)))["r"])
    return results


def statuses(results):
    return "".join(result.status[0] for result in results)


def test_the_current_value_and_failed_ones_stay_out_of_the_baseline(database, tmp_path):  # G28
    hop.record(tmp_path, "t", hop.rule("r", "ANOMALY", deviations="3", minChange="0"))

    results = replay(tmp_path, database, [100, 102, 98, 101, 99, 130, 130, 130, 101], step=0.01)

    assert statuses(results) == "sssssfffp"
    assert "awaiting history: the rule needs 5 earlier runs, and has 4" in results[4].message
    assert [result.baseline for result in results[5:]] == [100] * 4
    assert results[5].message.startswith("the row count is 130; expected at least 93.3")


def test_deltas(database, tmp_path):
    rules = [
        hop.rule("rows", "ROW_COUNT_DELTA", maxChange="10%"),
        hop.rule("never-shrinks", "ROW_COUNT_DELTA", maxDecrease="0"),
        hop.rule("kinds", "DISTINCT_DELTA", "x", maxIncrease="5", maxDecrease="50%"),
        hop.rule("nulls", "NULL_RATIO_DELTA", "x", maxChange="0.1"),
    ]
    hop.record(tmp_path, "t", *rules)

    def run(rows, nulls, history=None, **more):
        fill(database, rows, nulls)
        report = measure(tmp_path, database, history, **more)
        return statuses(report.results), api.gate(report).exit_status

    assert run(100, 70) == ("ssss", 0)
    assert run(110, 88) == ("pppp", 0)
    assert run(500, 0, {"environment": "dev"}) == ("ssss", 0)
    assert run(500, 0, where="x > 400") == ("ssss", 0)
    assert run(98, 0) == ("ffff", 1)
    assert run(98, 0) == ("ffff", 1)
    decide(history_of(database), "accept", Finding("rows"))
    assert run(90, 72, {"persist": False}) == ("pfpp", 1)
    assert run(90, 72, {"persist": False, "connection": "postgresql://dq@127.0.0.1:1/none"}) == ("eeee", 2)


def test_trend_and_restart(duck, tmp_path):
    hop.record(tmp_path, "t", hop.rule("r", "ANOMALY", seasonality="none", minChange="20"))
    growing = replay(tmp_path, duck, [1000, 1101, 1199, 1302, 1400, 1500, 1601, 1601, 1800, 500])
    assert statuses(growing) == "sssssppfpf"
    assert round(growing[7].baseline, -1) == 1700

    decide(history_of(duck), "restart", Finding("r"))

    again = [replay(tmp_path, duck, [500], start=number)[0].message for number in (10, 10, 11)]
    assert [message[-9:] for message in again] == ["and has 1", "and has 1", "and has 2"]


def test_other_metrics_and_bad_settings(database, tmp_path):
    fill(database, 4, nulls=1)
    good = {"null_count": 1, "null_ratio": 0.25, "distinct": 3, "sum": 9, "median": 3}
    bad = {"no-metric": {}, "both": {"metric": "sum", "expression": "1"}, "window": {"metric": "sum", "window": "5"}}
    hop.record(
        tmp_path,
        "t",
        *(hop.rule(metric, "ANOMALY", "x", metric=metric) for metric in good),
        hop.rule("own", "ANOMALY", expression="max(x) - min(x)", where="x < 4"),
        *(hop.rule(name, "ANOMALY", "x", **parameters) for name, parameters in bad.items()),
        hop.rule("no-limit", "ROW_COUNT_DELTA"),
    )
    assert {name: (result.status, result.value) for name, result in by_id(measure(tmp_path, database)).items()} == {
        name: ("skip", value) for name, value in (good | {"own": 1}).items()
    } | dict.fromkeys([*bad, "no-limit"], ("error", None))


def test_the_snowstorm_is_flagged_and_saturdays_are_not(duck):
    """The first ten weeks; benchmarks/flights_anomaly.py replays the year."""
    assert run(sys.executable, ROOT / "examples/flights/load.py", duck.url).status == 0
    flagged = runpy.run_path(str(ROOT / "benchmarks/flights_anomaly.py"))["replay"](duck.url, 70)
    assert date(2013, 2, 8) in flagged["cancelled-share"]
    assert flagged["cancelled-share-by-ten-points"] == [
        date(2013, 2, 8),
        date(2013, 2, 9),
        date(2013, 3, 6),
        date(2013, 3, 8),
    ]
    assert flagged["daily-flights"] == []


def test_acknowledgements(database, tmp_path):
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"), hop.rule("rows", "MIN_ROW_COUNT"))
    history, finding = history_of(database), Finding("present")

    def gate(nulls):
        fill(database, 9, nulls)
        report = measure(tmp_path, database)
        in_view = database.rows("select is_acknowledged from dv_ops.quality_open_findings")
        assert in_view == ([(bool(report.results[0].acknowledged),)] if nulls else [])
        return api.gate(report).exit_status, report.results[0].status

    assert gate(3) == (1, "fail")
    with pytest.raises(DqError, match="needs a comment"):
        decide(history, "ack", finding, " ")
    with pytest.raises(DqError, match="is not a finding"):
        decide(history, "ack", Finding("rows"), "why")
    decide(history, "ack", finding, "known")
    assert [gate(nulls) for nulls in (3, 2, 4, 3)] == [(0, "fail"), (0, "fail"), (1, "fail"), (0, "fail")]
    assert api.gate(measure(tmp_path, database, {"environment": "dev", "persist": False})).exit_status == 1
    decide(history, "revoke", finding)
    assert gate(3) == (1, "fail")
    decide(history, "ack", finding, "for a day", datetime.now(UTC) + timedelta(1))
    assert gate(3) == (0, "fail")
    database.execute("update dv_ops.quality_decision set expires_at = expires_at - interval '25 hours'")
    assert gate(3) == (1, "fail")
    decide(history, "ack", finding, "until it is mended")
    assert [gate(nulls) for nulls in (0, 1)] == [(0, "pass"), (1, "fail")]


def test_acknowledgements_and_baselines_under_plain_dbt(database, tmp_path):
    fill(database, 9, nulls=2)
    project = DbtProject(tmp_path, database, vars={"dq_history": True})
    listed = generic("listed", "dq.rules", rules=[{"id": "small", "type": "range", "field": "x", "max": 8}])
    project.sources(
        {
            "t": [
                generic("present", "dq.not_null", column_name="x"),
                listed,
                generic("steady", "dq.row_count_delta", max_change=0),
            ]
        }
    )
    names = ("present", "listed", "steady")

    first = project.dbt("test")
    acked = dq_run(
        "history",
        "ack",
        project.folder,
        "--rule",
        "present",
        "--comment",
        "it's known",
        "--expires",
        "7d",
        "--by",
        "ops",
    )
    decide(history_of(database, environment="dev"), "ack", Finding("small"), "known too")
    gate = dq_run("gate", project.folder, "--format", "json")
    database.execute("insert into t values (null)")
    worse = project.dbt("test")

    assert ([first.outcome(name)[0] for name in names], acked.status) == (["fail", "fail", "pass"], 0)
    assert "awaiting history" in first.log
    assert (gate.status, gate.results["present"]["acknowledged"]["by"], gate.results["steady"]["status"]) == (
        0,
        "ops",
        "pass",
    )
    assert [worse.outcome(name) for name in names] == [("fail", 3), ("warn", 1), ("fail", 1)]
    assert "(acknowledged: known too)" in worse.log
    assert (
        database.scalar(f"select count(*) from dv_ops.quality_result where quality_run_id = '{gate.json['run_id']}'")
        == 3
    )
