"""History: what is stored, how a table stands, and what an acknowledgement covers."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import cycle

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history import past_runs
from dq_runner.history.decisions import Finding, decide
from dq_runner.settings.options import ReadOptions
from integration_tests.history.support import by_id, counts, fill, history_of, measure
from integration_tests.rule_cases import create
from tests import hop
from tests.support import dq_run

pytestmark = pytest.mark.needs("history")

PRESENT = hop.rule("present", "NOT_NULL", "x")
THREE = [PRESENT, hop.rule("rows", "MIN_ROW_COUNT"), hop.rule("small", "RANGE", "x", max="100")]
MARKS = "it's 5% \\ $$ :x ;\né ${env:HOME}"


@pytest.mark.needs("whole story")
@pytest.mark.exhaustive_on("trino")
def test_a_table_from_failure_to_trust(database, tmp_path):
    database.execute(
        *create(
            "t", "id integer, big integer, x integer", [(0, 2147483647, 0), (1, 2147483647, None), (2, 2147483647, 2)]
        ),
    )
    publishing = ["--publish"] * ("publishing" not in database.gaps)
    if publishing:
        database.execute("comment on table t is 'Ours'")
    hop.record(
        tmp_path,
        "t",
        PRESENT,
        hop.rule("mean", "STATISTIC", "big", statistic="mean", min="0") | {"description": MARKS + "\0"},
        hop.rule("ratio", "NULL_RATIO_MAX", "x", maxRatio="0.1", where="id < 0"),
    )
    history, before = history_of(database), datetime.now(UTC).replace(tzinfo=None)
    zones = cycle(("UTC", "Pacific/Auckland", "America/Los_Angeles"))

    def gate(run_id, lifecycle, *more):
        return database.dq_run_in_zone(
            next(zones),
            *("gate", tmp_path, "--persist", "--strict-history", "--incremental", "id", "--format", "json"),
            *("--run-id", run_id, "--lifecycle", lifecycle, "--load-id", "7", "--label", f"note={MARKS}", *more),
        )

    first = gate("first", "PRE_UPDATE")
    decide(history, "ack", Finding("present"), MARKS)
    findings = database.rows("select rule_id, is_acknowledged, comment from dv_ops.quality_open_findings")
    assert findings == [("present", True, MARKS)]
    assert first.status == 1
    assert gate("second", "PRE_UPDATE").status == 0
    database.execute("insert into t values (3, 2147483647, 3)")
    third = gate("third", "POST_UPDATE", *publishing).results["present"]
    assert (third["status"], third["scope"], third["evaluated_rows"]) == ("pass", "increment", 1)

    shown = past_runs.show_run(history, "first")
    assert [(one.rule_id, one.status, one.value, one.evaluated_rows) for one in shown.results] == [
        ("present", "fail", 1, 3), ("mean", "pass", 2147483647, 3), ("ratio", "skip", None, 0),
    ]  # fmt: skip
    assert shown.labels == {"note": MARKS}
    assert by_id(shown)["mean"].description == MARKS
    times = [time for (time,) in database.rows("select measured_at from dv_ops.quality_run")]
    times.append(datetime.fromisoformat(shown.started_at).replace(tzinfo=None))
    assert [before < time < datetime.now(UTC).replace(tzinfo=None) for time in times] == [True] * 4
    # A pass on an increment does not end the finding on the whole table.
    assert not publishing or database.comment_on("t").startswith("Ours\ndq: fail, score 50, 1 skipped, ")
    compared = database.rows("select pre_status, post_status, rows_added from dv_ops.quality_load_comparison")
    assert compared == [("fail", "pass", 1)]
    ((source, dimensions, rows_passed),) = database.rows(
        "select data_source, job_dimension_result, rule_rows_passed from dv_ops.quality_dataplex_export "
        "where data_quality_job_id = 'first' and rule_name = 'present'"
    )
    source, dimensions = (json.loads(one) if isinstance(one, str) else one for one in (source, dimensions))
    assert source["table_id"].lower() == "t"
    assert dimensions["COMPLETENESS"]["passed"] is False
    assert rows_passed == 2

    with history.open() as opened:  # what the console asks
        assert opened.macros.history_stamp()[0] == 3
        overall = [(row["status"], row["rules"]) for row in opened.macros.standing() if row["level"] == "overall"]
        assert overall == [("fail", 3)]

    if "pruning" in database.gaps:
        return
    database.execute("drop table t", *create("t", "id integer, big integer, x integer", [(0, 1, 1)]))
    fourth = gate("fourth", "AD_HOC")
    with history.open(writable=True) as opened:
        subject = fourth.json["subjects"][0]["key"]
        note = {"environment": "default", "subject_key": subject, "notified_at": "2020-01-01 00:00:00"}
        note |= {"field_name": fourth.results["mean"]["field"], "coverage": "whole"}
        told = [note | {"rule_id": name, "notification_seq": n} for n, name in enumerate(("mean", "other"))]
        opened.macros.append_history("quality_notification", told)
    assert past_runs.prune(history, None, 1, None, remove=True) == 3
    assert [(run["quality_run_id"], run["status"]) for run in past_runs.list_runs(history, {}, 9)] == [
        ("fourth", "pass")
    ]
    assert counts(database, "result", "finding", "decision", "notification") == [3, 0, 0, 1]


@pytest.mark.needs("many runs")
def test_status_since_and_retired_rules(database, tmp_path):
    def status():
        ((trusted, since, rules),) = database.rows("select is_trusted, since, rules from dv_ops.quality_subject_status")
        return trusted, [run.started_at[:26] for run in runs].index(since.isoformat(timespec="microseconds")), rules

    hop.record(tmp_path, "t", *THREE)
    runs, seen = [], []
    for nulls, more in (
        (0, {}),
        (1, {}),
        (2, {}),
        (2, {"read": ReadOptions(filters={"id": ("rows",)})}),
        (0, {}),
        (0, {}),
    ):
        fill(database, 3, nulls)
        runs.append(measure(tmp_path, database, **more))
        seen.append(status())
    hop.record(tmp_path, "t", PRESENT)
    database.execute("comment on table t is 'Ours'")
    runs += [measure(tmp_path, database, {"publish": True}) for _ in range(2)]

    assert seen == [(True, 0, 3), (False, 1, 3), (False, 1, 3), (False, 1, 3), (True, 4, 3), (True, 4, 3)]
    assert status() == (True, 4, 1)
    assert database.comment_on("t") == f"Ours\ndq: pass, score 100, {runs[-1].started_at[:16].replace('T', ' ')} UTC"


@pytest.mark.needs("many runs")
def test_list_show_and_prune(database, tmp_path):
    hop.record(tmp_path, "t", PRESENT)
    for name, nulls in (("a1", 1), ("b2", 0), ("c3", 1), ("d4", 1)):
        fill(database, 3, nulls)
        last = measure(tmp_path, database, run_id=name)
        if name == "a1":
            decide(history_of(database), "ack", Finding("present"), "for now")
    measure(tmp_path, database, {"environment": "dev"}, run_id="e5")
    history, tomorrow = history_of(database), datetime.now(UTC) + timedelta(1)

    def prune(before, keep, remove=False):
        return past_runs.prune(history, before, keep, None, remove=remove)

    shown = by_id(past_runs.show_run(history, "latest"))["present"]
    assert shown == replace(by_id(last)["present"], excess=None, finding_keys=None, name="present")
    assert [prune(tomorrow, None), prune(None, 2), prune(tomorrow - timedelta(2), 2), prune(None, 0)] == [5, 2, 0, 5]
    assert counts(database, "run") == [5]
    assert prune(tomorrow, 2, remove=True) == 2
    assert counts(database, "run", "result", "finding", "run_detail", "acknowledgements") == [3, 3, 3, 3, 0]
    if database.engine == "duckdb":
        listed = dq_run(
            "history",
            "list",
            "--history",
            database.url,
            "--subject",
            "t",
            "--environment",
            "default",
            "--format",
            "json",
        )
        assert [run["quality_run_id"] for run in listed.json] == ["d4", "c3"]
        assert "1 of 3 rows is null" in dq_run("history", "show", tmp_path, "--connect", database.url, "--run", "c").out
        assert dq_run("history", "prune", "--history", database.url, "--yes").status == 2


@pytest.mark.needs("many runs")
def test_a_pass_on_other_rows_ends_no_finding(database, tmp_path):
    fill(database, 9, nulls=1)
    fill(database, 9, table="clean")
    hop.record(tmp_path, "t", PRESENT)

    def run(**more):
        runs.append(measure(tmp_path, database, **more))
        ((trusted, since),) = database.rows("select is_trusted, since from dv_ops.quality_subject_status")
        return trusted, [run.started_at[:26] for run in runs].index(since.isoformat(timespec="microseconds"))

    runs = []
    assert run() == (False, 0)
    decide(history_of(database), "ack", Finding("present"), "known")
    assert [run(where="x > 0"), run(table="clean")] == [(False, 0)] * 2
    fill(database, 9)
    assert run(less=api.ReadLess(sample=99.999)) == (False, 0)
    assert counts(database, "acknowledgements") == [1]
    # The finding stays, and so does the last result on the other table.
    assert past_runs.prune(history_of(database), None, 1, None, remove=False) == 1
    assert run() == (True, 4)
    assert counts(database, "acknowledgements") == [0]

    hop.record(tmp_path, "t", PRESENT, hop.rule("few", "MAX_ROW_COUNT", max="1"))
    assert run(lifecycle="POST_UPDATE") == (False, 5)
    hop.record(tmp_path, "t", PRESENT)
    assert [run(lifecycle="PRE_UPDATE")[0], run(lifecycle="POST_UPDATE")[0]] == [False, True]


@pytest.mark.needs("row updates", "many runs")
def test_rows_behind_the_watermark_keep_their_finding_open(database, tmp_path):
    fill(database, 0)
    database.execute("alter table t add id integer", "insert into t values (1, 1)")
    hop.record(tmp_path, "t", PRESENT)

    def run(*statements, field="id"):
        database.execute(*statements)
        status = measure(tmp_path, database, less=api.ReadLess(field)).status
        return status, *database.rows("select is_trusted, on_some_rows from dv_ops.quality_subject_status")[0]

    assert run() == ("pass", True, 0)
    assert run("insert into t values (null, 2)") == ("fail", False, 0)
    assert run("update t set x = 2 where id = 2") == ("pass", True, 1)  # the same rows, read again
    assert run("insert into t values (null, 3)") == ("fail", False, 0)
    decide(history_of(database), "ack", Finding("present"), "known")
    assert run() == ("fail", False, 0)
    assert run("insert into t values (4, 4)") == ("pass", False, 0)
    assert run("update t set x = 3 where id = 3", field=None) == ("pass", True, 0)


@pytest.mark.needs("history tables", "many runs")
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


@pytest.mark.needs("quick statuses", "quick history")
@pytest.mark.exhaustive_on("snowflake")
def test_trust_in_a_named_series_and_after_retirement(database, tmp_path):
    database.execute("create table t as select cast(null as int) as x")
    gone = hop.record(tmp_path, "gone", hop.rule("present", "NOT_NULL", "x"), table="t")
    hop.record(tmp_path, "t", hop.rule("present", "NOT_NULL", "x"))
    measure(tmp_path, database, series="north")
    gone.unlink()
    measure(tmp_path, database, series="north")
    status = "select trust, gate, is_stale from dv_ops.quality_subject_status order by subject_key"
    assert database.rows(status) == [("retired", None, False), ("broken", "closed", False)]
    assert database.rows("select series from dv_ops.quality_open_findings") == [("north",)]
