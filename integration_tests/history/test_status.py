"""Trusted never says more than is known, and broken ends when the cause has."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.console.access import Access, Role
from dq_runner.console.app import create_app
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.standing import standing
from dq_runner.history.subject import subject_past
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.workflows.steps import work
from dq_runner.workflows.workspace import Workspace
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import by_id, fill, history_of, measure, options
from integration_tests.released.shop import CONTRACT, HISTORY, WAREHOUSE, Shop
from tests import hop
from tests.support import dq_run

PRESENT = hop.rule("present", "NOT_NULL", "x")
STEADY = hop.rule("steady", "ROW_COUNT_DELTA", maxChange="0")


def trust(database):
    rows = dict(database.rows("select subject_key, trust from dv_ops.quality_subject_status"))
    assert {row["subject_key"]: row["trust"] for row in standing(history_of(database)).subjects} == rows
    return {key.rpartition("/")[2]: word for key, word in rows.items()}


def test_a_full_run_retires_its_own_lost_subjects(database, tmp_path):
    fill(database, 3, nulls=1)
    fill(database, 3, table="sound")
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    broken, sound = hop.record(ours, "t", PRESENT), hop.record(ours, "sound", PRESENT)
    hop.record(ours, "kept", PRESENT, table="sound")
    hop.record(theirs, "other", PRESENT, table="t")
    measure(ours, database)
    measure(theirs, database)
    broken.unlink()
    sound.unlink()

    measure(ours, database, read=api.ReadOptions(subjects=("kept",)))
    assert trust(database) == {"t": "broken", "sound": "trusted", "kept": "trusted", "other": "broken"}
    measure(ours, database)
    assert trust(database) == {"t": "retired", "sound": "retired", "kept": "trusted", "other": "broken"}
    retired = "select is_trusted, score, rules from dv_ops.quality_subject_status where is_retired"
    assert database.rows(retired) == [(None, None, 0)] * 2
    assert database.rows("select subject_key from dv_ops.quality_open_findings") == [(f"{hop.NAMESPACE}/other",)]
    assert standing(history_of(database)).overall["score"] == 50
    assert database.scalar("select count(*) from dv_ops.quality_result") == 6

    assert dq_run("history", "retire", theirs, "--subject", "other", *database.arguments).status == 0
    hop.record(ours, "t", PRESENT)
    measure(ours, database)
    assert trust(database) == {"t": "broken", "sound": "retired", "kept": "trusted", "other": "retired"}
    assert database.scalar("select count(*) from dv_ops.quality_decision") == 3


def test_a_subject_goes_stale_by_its_rhythm_or_a_set_age(database, tmp_path):
    hours_ago = {
        "daily, long ago": ([4872, 4848, 4824, 4800], "stale"),
        "daily, one run missed": ([100, 76, 52, 40], "trusted"),
        "daily, three runs missed": ([150, 126, 102, 78], "stale"),
        "after an outage": ([4800, 150, 126, 102, 78], "stale"),
        "weekly": ([700, 532, 364, 196], "trusted"),
        "weekdays, on a Monday": ([340, 316, 244, 220, 196, 172, 148, 76], "trusted"),
        "once, lately": ([196], "trusted"),
        "once, long ago": ([4800], "stale"),
        "set to an hour": ([5, 2], "stale"),
    }
    passed, now = (Result("r", "NOT_NULL", "x", "BLOCKING", None, "pass"),), datetime.now(UTC)
    with history_of(database).open(writable=True) as opened:
        for hour in {hour for hours, _ in hours_ago.values() for hour in hours}:
            subjects = tuple(
                SubjectReport(key, 1, passed, has_all_rules=True)
                for key, (hours, _) in hours_ago.items()
                if hour in hours
            )
            report = Report(str(hour), subjects, started_at=(now - timedelta(hours=hour)).isoformat())
            opened.macros.write_run(replace(report, stale_after=3600 if hour == 5 else None).document())
    assert trust(database) == {key: word for key, (_, word) in hours_ago.items()}
    assert database.scalar("select count(*) from dv_ops.quality_subject_status where not is_trusted and is_stale") == 5

    access = Access.of({}, ())
    browser = create_app(Workspace(tmp_path, options(database, {"connection": database.url})), access, 0).test_client()
    overview = browser.get(f"/?token={access.tokens[Role.VIEWER]}", follow_redirects=True).text
    assert [overview.count(f'class="trust {word}">{word.capitalize()}') for word in ("stale", "trusted")] == [5, 4]
    page = browser.get("/subject?key=once, long ago").text
    assert "too old to say" in page
    assert "Trusted" not in page


def test_files_are_one_series_whatever_their_names(duck, tmp_path):
    hop.record(tmp_path / "rules", "t", PRESENT, STEADY)

    def load(name, rows):
        (tmp_path / name).write_text("id,x\n" + rows)
        results = by_id(measure(tmp_path / "rules", duck, {"connection": duck.url}, data=(str(tmp_path / name),)))
        return results["steady"].status, trust(duck)["t"]

    assert load("orders_30Nov2026.csv", "1,\n2,1\n") == ("skip", "broken")
    assert load("orders_01Dec2026.csv", "1,1\n2,1\n") == ("pass", "trusted")
    assert load("f_1.csv", "1,1\n") == ("fail", "broken")
    assert load("f_2.csv", "1,1\n2,1\n") == ("pass", "trusted")


def test_named_series_have_their_own_baselines_findings_and_acknowledgements(database, tmp_path):
    database.execute("create table t as select * from (values (1, null), (2, null), (2, 5)) as given (store, x)")
    hop.record(tmp_path, "t", PRESENT, STEADY)

    def store(number):
        return measure(tmp_path, database, where=f"store = {number}", series=f"store {number}")

    def findings():
        return database.rows("select series, row_filter, is_acknowledged from dv_ops.quality_open_findings order by 1")

    assert [by_id(store(number))["steady"].status for number in (1, 2)] == ["skip", "skip"]
    decide(history_of(database), "ack", Finding("present", series="store 1"), "known")
    assert findings() == [("store 1", "store = 1", True), ("store 2", "store = 2", False)]
    assert [api.gate(store(number)).exit_status for number in (1, 2)] == [0, 1]

    database.execute("update t set x = 1 where store = 2")
    store(2)
    assert findings() == [("store 1", "store = 1", True)]
    assert trust(database) == {"t": "broken"}
    assert database.scalar("select gate from dv_ops.quality_subject_status") == "open"


def test_a_finding_that_has_grown_is_not_counted_as_acknowledged(duck, tmp_path):
    hop.record(tmp_path, "t", PRESENT)
    fill(duck, 9, nulls=2)
    measure(tmp_path, duck)
    decide(history_of(duck), "ack", Finding("present"), "known")
    assert [(row["acknowledged"], row["gate"]) for row in standing(history_of(duck)).subjects] == [(1, "open")]
    fill(duck, 9, nulls=5)
    measure(tmp_path, duck)
    assert [(row["acknowledged"], row["gate"]) for row in standing(history_of(duck)).subjects] == [(0, "closed")]


def test_a_skipped_rule_is_named_beside_the_score_or_closes_the_gate(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", PRESENT, STEADY)
    for form in ("text", "markdown", "html"):
        done = dq_run("gate", tmp_path, *duck.arguments, "--format", form)
        assert done.status == 0
        assert "Score 100 (1 of 2 rules skipped)" in done.out.replace("\\", "")
    assert dq_run("gate", tmp_path, *duck.arguments, "--fail-on-skipped").status == 1


@pytest.fixture
def released(tmp_path):
    return Shop(tmp_path, "history")


def test_a_released_history_is_read_as_it_is_and_then_migrated(released):
    released.sql(
        "update dv_ops.quality_result set subject_key = 'odcs/shop/gone' where rule_id = 'id-unique'", "history"
    )
    for table in ("quality_subject_detail", "quality_profile_subject"):
        released.sql(
            f"insert into dv_ops.{table} select * replace ('odcs/shop/gone' as subject_key) from dv_ops.{table}",
            "history",
        )
    history = work.history_of(
        (), api.MeasureOptions(history=api.HistoryOptions(connection=str(released.folder / "history.duckdb")))
    )
    assert [(row["status"], row["gate"], row["acknowledged"]) for row in standing(history).subjects] == [
        ("fail", "open", 1),
        ("pass", "open", 0),
    ]

    assert subject_past(history, "odcs/shop/orders").status["trust"] == "broken"

    assert released.run("gate", CONTRACT, *WAREHOUSE, *HISTORY, "--persist", "--strict-history").status == 0

    assert released.sql("select trust, gate from dv_ops.quality_subject_status order by 1", "history") == [
        ("broken", "open"),
        ("retired", None),
    ]
    assert released.sql("select version from dv_ops.quality_format order by 1", "history") == [(1,), (3,)]


def test_what_the_released_version_tied_to_a_file_name_serves_the_next_file(released):
    """The stored rows are given the coverage and the keys that the released version wrote under `--data orders_30Nov.csv`."""
    old = "coverage = 'rows of orders_30nov.csv'"
    released.sql(f"update dv_ops.quality_decision set {old}, finding_keys = 'c5d0d20285'", "history")
    released.sql(
        f"update dv_ops.quality_result set {old}, metric_key = replace(metric_key, metric_key, '4774bc3f2af72444')",
        "history",
    )

    def load(name, amount):
        (released.folder / name).write_text(
            "id,customer,amount\n" + "".join(f"{n},a,{amount if n == 1 else 1}\n" for n in range(1, 5))
        )
        return released.run(
            "gate",
            CONTRACT,
            "--no-implied",
            "--data",
            name,
            *HISTORY,
            "--persist",
            "--strict-history",
            "--format",
            "json",
        )

    same_name = load("orders_30Nov.csv", -1)
    assert same_name.status == 0
    assert same_name.results["steady-rows"]["baseline"] == 4
    assert load("orders_01Dec.csv", 1).status == 0
    assert released.sql("select count(*) from dv_ops.quality_open_findings", "history") == [(0,)]


@pytest.mark.slow
def test_a_deleted_dbt_source_is_retired_by_dbt_and_by_the_runner(duck, tmp_path):
    project = DbtProject(tmp_path, duck, vars={"dq_history": True, "dq_stale_after": "2 days"})
    for name in "abc":
        fill(duck, 3, table=name)

    def declare(names):
        project.sources({name: [generic(f"present_{name}", "dq.not_null", column_name="x")] for name in names})

    def retired():
        return duck.rows("select right(subject_key, 1) from dv_ops.quality_subject_status where is_retired order by 1")

    declare("abc")
    assert project.dbt("test").status == 0
    assert duck.rows("select distinct stale_at - measured_at from dv_ops.quality_subject_status") == [(timedelta(2),)]
    declare("ab")
    assert dq_run("test", tmp_path, "--select", "present_a").status == 0
    assert retired() == []
    assert dq_run("test", tmp_path).status == 0
    assert retired() == [("c",)]
    declare("a")
    assert project.dbt("test").status == 0
    assert retired() == [("b",), ("c",)]
