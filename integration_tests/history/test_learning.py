"""Rules that learn from history, on real flights and under plain dbt."""

import runpy
import sys
from datetime import date

import pytest

from dq_runner.history.decisions import Finding, decide
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import fill, history_of
from tests.support import ROOT, dq_run, run


@pytest.mark.slow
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

    assert [first.outcome(name)[0] for name in names] == ["fail", "fail", "pass"]
    assert acked.status == 0
    assert "awaiting history" in first.log
    assert gate.status == 0
    assert gate.results["present"]["acknowledged"]["by"] == "ops"
    assert gate.results["steady"]["status"] == "pass"
    assert [worse.outcome(name) for name in names] == [("fail", 3), ("warn", 1), ("fail", 1)]
    assert "(acknowledged: known too)" in worse.log
    assert (
        database.scalar(f"select count(*) from dv_ops.quality_result where quality_run_id = '{gate.json['run_id']}'")
        == 3
    )
