"""The rules that are judged against history."""

from dataclasses import replace

import pytest

from dq_runner import api
from dq_runner.history.decisions import Finding, decide
from integration_tests.history.support import by_id, day, fill, history_of, measure
from tests import hop

pytestmark = pytest.mark.needs("history")


def replay(catalog, database, sizes, step=1.0, start=0):
    """A run for each row count, `step` days apart; gives the results of the rule `r`."""
    results = []
    for number, rows in enumerate(sizes, start):
        fill(database, rows)
        results.append(by_id(measure(catalog, database, as_of=day(number * step)))["r"])
    return results


def statuses(results):
    return "".join(result.status[0] for result in results)


@pytest.mark.needs("many runs")
def test_the_current_value_and_failed_ones_stay_out_of_the_baseline(database, tmp_path):
    hop.record(tmp_path, "t", hop.rule("r", "ANOMALY", deviations="3", minChange="0"))

    results = replay(tmp_path, database, [100, 102, 98, 101, 99, 130, 130, 130, 101], step=0.01)

    assert statuses(results) == "sssssfffp"
    assert "awaiting history: the rule needs 5 earlier runs, and has 4" in results[4].message
    assert [result.baseline for result in results[5:]] == [100] * 4
    assert results[5].message.startswith("the row count is 130; expected at least 93.3")


@pytest.mark.needs("many runs")
def test_a_change_is_measured_from_the_value_that_the_rule_names(database, tmp_path):
    def change(name, **parameters):
        return hop.rule(name, "CHANGE", **{"must_be": {"at_least": -10, "less_than": 20}} | parameters)

    rules = [
        change("last"),
        change("mean", against="mean", window=2, unit="percent"),
        change("week", against="last_week"),
    ]
    hop.record(tmp_path, "t", *rules, change("two", must_be={"at_most": 50}, warn={"must_be": {"at_most": 15}}))

    def run(number, rows):
        fill(database, rows)
        results = measure(tmp_path, database, as_of=day(number)).results
        return statuses(results), [result.baseline for result in results]

    assert run(0, 100) == ("ssss", [None] * 4)
    assert run(1, 110) == ("ppsp", [100, 100, None, 100])
    assert run(7, 126) == ("pffw", [110, 105, 100, 110])


@pytest.mark.needs("many runs")
def test_a_warning_does_not_change_what_the_failing_limit_is_held_against(database, tmp_path):
    hop.record(
        tmp_path,
        "t",
        hop.rule("rows", "CHANGE", unit="percent", must_be={"at_least": -25}, warn={"must_be": {"at_most": 5}}),
        hop.rule("columns", "SCHEMA_CHANGE", changes="removed", warn={"changes": ["added"]}),
    )

    def run(number, rows, has_more):
        fill(database, rows)
        database.execute(*["alter table t add column z integer"] * has_more)
        return statuses(measure(tmp_path, database, as_of=day(number)).results)

    assert [run(0, 100, False), run(1, 200, True), run(2, 99, False)] == ["ss", "ww", "ff"]


@pytest.mark.needs("many runs")
def test_changed_columns_are_a_finding_until_someone_accepts_them(database, tmp_path):
    hop.record(tmp_path, "t", hop.rule("any", "SCHEMA_CHANGE"), hop.rule("lost", "SCHEMA_CHANGE", changes="removed"))

    def run(columns):
        database.execute("drop table if exists t", f"create table t ({columns})")
        return measure(tmp_path, database).results

    assert statuses(run("a integer, b integer")) == "ss"
    changed = run("b integer, a date, c integer")
    assert (statuses(changed), changed[0].value) == ("fp", 3)
    assert statuses(run("b integer, a date, c integer")) == "fp"
    decide(history_of(database), "accept", Finding("any"))
    assert statuses(run("b integer, a date, c integer")) == "pp"
    assert [result.message.lower() for result in run("b integer, a date")] == [
        "1 change of the columns since the last run: c is gone"
    ] * 2


@pytest.mark.needs("many runs")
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


@pytest.mark.needs("many runs")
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


@pytest.mark.needs("quick history")
@pytest.mark.exhaustive_on("spark", "snowflake")
def test_a_restart_forgets_the_baseline_and_keeps_the_trend(database, tmp_path):
    hop.record(tmp_path, "t", hop.rule("r", "ANOMALY", deviations="3", minChange="0", seasonality="none"))
    fill(database, 100)
    first = measure(tmp_path, database, as_of=day(0))
    with history_of(database).open(writable=True) as opened:
        for number, size in enumerate((102, 98, 101, 99), 1):
            subject = replace(first.subjects[0], results=(replace(first.results[0], value=size),))
            later = replace(first, run_id=str(number), as_of=day(number).isoformat(), subjects=(subject,))
            opened.macros.write_run(later.document())

    (jump,) = replay(tmp_path, database, [130], start=5)
    decide(history_of(database), "restart", Finding("r"))
    (after,) = replay(tmp_path, database, [130], start=6)

    assert first.results[0].status == "skip"
    assert jump.status == "fail"
    assert jump.baseline == 100
    assert after.status == "skip"
    changes = database.rows("select change from dv_ops.quality_trends order by as_of")
    assert [change for (change,) in changes] == [None, 2, -4, 3, -2, 31, 0]
