"""A table is trusted only if every rule known for it has passed on all of its present rows."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

import dq_runner
from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history.decisions import Finding, decide
from dq_runner.history.standing import standing
from dq_runner.history.subject import subject_status
from integration_tests.history.support import by_id, day, fill, history_of, measure, options
from tests import hop
from tests.support import dq_run, write_json

PRESENT = hop.rule("present", "NOT_NULL", "x")
THREE = [PRESENT, hop.rule("rows", "MIN_ROW_COUNT"), hop.rule("small", "RANGE", "x", max="100")]
CONTRACT = """
apiVersion: v3.0.2
kind: DataContract
id: shop
version: 1.0.0
status: active
schema:
  - name: t
    properties:
      - name: x
        required: true
        quality:
          - {id: small, type: sql, query: "select count(*) from t where x > 100", mustBe: 0}
"""


def statuses(database):
    """Each subject's trust and reason, on which the view, the overview and the subject's page must agree."""
    rows = database.rows("select subject_key, trust, reason, is_trusted from dv_ops.quality_subject_status")
    history, viewed = history_of(database), {row[0]: row[1:3] for row in rows}
    assert {row["subject_key"]: (row["trust"], row["reason"]) for row in standing(history).subjects} == viewed
    assert {key: subject_status(history, key)["trust"] for key in viewed} == {row[0]: row[1] for row in rows}
    assert [row[3] for row in rows] == [None if row[1] == "retired" else row[1] == "trusted" for row in rows]
    return {
        key.rpartition("/")[2]: (trust, reason and reason.replace(f"{hop.NAMESPACE}/", ""))
        for key, (trust, reason) in viewed.items()
    }


def trust(database):
    (word,) = {word for word, _ in statuses(database).values()}
    return word


def only(*ids):
    return {"read": api.ReadOptions(filters={"id": ids})}


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        pytest.param(only("present"), "2 of its rules have not been run", id="one rule of three"),
        pytest.param({"less": api.ReadLess(sample=50)}, "the rule present last judged only a sample", id="a sample"),
        pytest.param({"where": "x < 50"}, "the rule present last judged only the rows where x < 50", id="a filter"),
    ],
)
def test_a_run_of_some_rules_or_rows_leaves_a_table_partial(given, reason, database, tmp_path):
    fill(database, 99)
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, database, **given)
    assert statuses(database) == {"t": ("partial", f"t: {reason}")}
    measure(tmp_path, database)
    assert statuses(database) == {"t": ("trusted", None)}


def test_a_filter_that_matches_no_row_vouches_for_nothing(database, tmp_path):
    fill(database, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    assert measure(tmp_path, database, where="x = 99").status == "pass"
    assert statuses(database) == {"t": ("partial", "t: the rule present last judged only the rows where x = 99")}


@pytest.mark.parametrize(
    ("severity", "expected"),
    [("BLOCKING", ("partial", "t: the rule steady was skipped")), ("WARNING", ("trusted", None))],
)
def test_a_skipped_rule_counts_if_it_could_have_broken_the_table(severity, expected, duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", PRESENT, hop.rule("steady", "ROW_COUNT_DELTA", None, severity, maxChange="0"))
    measure(tmp_path, duck)
    assert statuses(duck) == {"t": expected}


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(["insert into t values (null)"], id="a new row"),
        pytest.param(["delete from t where x = 1", "insert into t values (null)"], id="one row for another"),
        pytest.param(["update t set x = 1 where x = 2"], id="an update"),
        pytest.param(
            ["create table u as select nullif(x, 1) as x from t", "drop table t", "alter table u rename to t"],
            id="a rebuild",
        ),
    ],
)
def test_selections_add_up_until_the_table_changes(change, database, tmp_path):
    fill(database, 3)
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, database, **only("present"))
    measure(tmp_path, database, **only("rows", "small"))
    assert trust(database) == "trusted"
    database.execute(*change)
    measure(tmp_path, database, **only("rows", "small"))
    assert statuses(database) == {"t": ("partial", "t: the table changed after some of its rules last ran")}


def test_an_edited_rule_that_has_not_been_run_is_not_vouched_for(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", PRESENT, hop.rule("small", "RANGE", "x", max="1", where="x < 2"))
    measure(tmp_path, duck)
    hop.record(tmp_path, "t", PRESENT, hop.rule("small", "RANGE", "x", max="1", where="x < 9"))
    measure(tmp_path, duck, **only("present"))
    assert statuses(duck) == {"t": ("partial", "t: one of its rules has not been run")}


def test_a_run_without_the_implied_rules_does_not_mend_a_table(database, tmp_path):
    (contract := tmp_path / "shop.odcs.yaml").write_text(CONTRACT)
    without = {"read": api.ReadOptions(implied=False)}
    fill(database, 3, nulls=1)
    assert measure(contract, database, **without).status == "pass"
    assert trust(database) == "partial"
    measure(contract, database)
    assert measure(contract, database, **without).status == "pass"
    assert trust(database) == "broken"
    contract.write_text(CONTRACT.replace("required: true", "required: false"))
    measure(contract, database, **without)
    assert database.rows("select rule_id from dv_ops.quality_open_findings") == []


def test_a_run_without_a_rule_set_does_not_mend_a_table(duck, tmp_path):
    fill(duck, 3, nulls=1)
    hop.record(hop.project(tmp_path, extra=[PRESENT]), "t", THREE[1])
    measure(tmp_path, duck, read=api.ReadOptions(rule_sets=("extra",)))
    assert [measure(tmp_path, duck).status for _ in range(3)] == ["pass"] * 3
    assert trust(duck) == "broken"


def open_filters(database):
    return [row[0] for row in database.rows("select row_filter from dv_ops.quality_open_findings order by 1")]


@pytest.mark.parametrize(
    ("bad", "good"), [("id = 1", "id = 2"), ("day = date '2024-01-01'", "day = date '2024-01-02'")]
)
def test_a_finding_stays_open_until_its_own_rows_pass(bad, good, database, tmp_path):
    database.execute(
        "create table t as select * from (values (1, date '2024-01-01', null), (2, date '2024-01-02', 5)) "
        "as given (id, day, x)"
    )
    hop.record(tmp_path, "t", PRESENT)
    assert [measure(tmp_path, database, where=one).status for one in (bad, good)] == ["fail", "pass"]
    assert statuses(database) == {"t": ("broken", f"t: the rule present fails on the rows where {bad}")}
    assert open_filters(database) == [bad]
    database.execute("update t set x = 1")
    measure(tmp_path, database, where=bad, less=api.ReadLess(sample=99.999))
    assert open_filters(database) == [bad]
    measure(tmp_path, database, where=bad)
    assert open_filters(database) == []
    assert trust(database) == "partial"


def test_a_filter_that_goes_by_the_clock_chooses_other_rows_each_time(duck, tmp_path):
    duck.execute("create table t as select now() as seen, cast(null as int) as x")
    hop.record(tmp_path, "t", PRESENT)
    lately = "seen > now() - interval 1 day"
    assert measure(tmp_path, duck, where=lately).status == "fail"
    duck.execute("update t set seen = seen - interval 2 days", "insert into t values (now(), 1)")
    assert measure(tmp_path, duck, where=lately).status == "pass"
    assert trust(duck) == "broken"


def test_one_acknowledgement_covers_the_open_findings_that_are_no_worse(duck, tmp_path):
    duck.execute("create table t as select * from (values (1, null), (2, null), (2, null), (3, 3)) as given (id, x)")
    hop.record(tmp_path, "t", PRESENT)
    for number in (2, 1):
        measure(tmp_path, duck, where=f"id = {number}")
    assert decide(history_of(duck), "ack", Finding("present"), "known")["rows_failed"] == 2
    measure(tmp_path, duck, where="id = 3")
    standing_gate = "select gate, acknowledged from dv_ops.quality_subject_status"
    assert duck.rows(standing_gate) == [("open", 2)]
    # The pass has ended it for what comes next.
    assert api.gate(measure(tmp_path, duck, {"persist": False}, where="id = 1")).exit_status == 1
    decide(history_of(duck), "revoke", Finding("present"))
    assert duck.rows(standing_gate) == [("closed", 0)]


def test_a_pass_for_an_earlier_time_ends_no_finding(database, tmp_path):
    database.execute("create table t as select timestamp '2024-01-01 05:00:00' as seen")
    hop.record(tmp_path, "t", hop.rule("fresh", "FRESHNESS", "seen", maxAge="1d"))
    assert [measure(tmp_path, database, as_of=day(n)).status for n in (9, 0, 0, 0)] == ["fail"] + ["pass"] * 3
    assert trust(database) == "broken"
    database.execute("insert into t values (timestamp '2024-01-10 05:00:00')")
    measure(tmp_path, database, as_of=day(9))
    assert trust(database) == "trusted"
    measure(tmp_path, database, as_of=day(0))
    assert statuses(database) == {"t": ("partial", "t: the rule fresh was last run for an earlier time")}


def test_a_rule_that_is_switched_off_does_not_end_its_finding(duck, tmp_path):
    fill(duck, 3, nulls=1)
    spec = tmp_path / "t.dataplex.json"
    rules = [{"name": name, "column": "x", "dimension": "VALIDITY"} for name in ("present", "any")]
    rules[0]["nonNullExpectation"], rules[1]["tableConditionExpectation"] = {}, {"sqlExpression": "count(*) > 0"}
    for is_suspended in (False, True, True, True):
        write_json(spec, {"rules": [rules[0] | {"suspended": is_suspended}, rules[1]]})
        measure(spec, duck, table="t")
    assert trust(duck) == "broken"


def test_a_stale_table_is_not_trusted(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", PRESENT)
    report = measure(tmp_path, duck, {"persist": False})
    long_ago = (datetime.now(UTC) - timedelta(40)).isoformat()
    with history_of(duck).open(writable=True) as opened:
        opened.macros.write_run(replace(report, started_at=long_ago).document())
    assert statuses(duck) == {"t": ("stale", "t: its results are too old")}


def test_all_subjects_of_a_table_share_its_trust(database, tmp_path):
    schema = database.target["schema"]
    (contract := tmp_path / "shop.odcs.yaml").write_text(CONTRACT)
    hop.record(tmp_path / "hop", "named", THREE[1], table="T" if database.engine == "duckdb" else "t")
    hop.record(tmp_path / "hop", "apart", THREE[1], table="u")
    fill(database, 3, table="u")

    def run_all():
        measure(contract, database)
        measure(tmp_path / "hop", database)
        dq_runner.monitor(table=[f"{schema}.t"], connect=database.url, persist=True)

    fill(database, 3, nulls=1)
    run_all()
    broken = ("broken", "odcs/shop/t: the rule t_x_required fails")
    assert statuses(database) == {"t": broken, "named": broken, f"{schema}.t": broken, "apart": ("trusted", None)}
    tables = "select table_name, trust, subjects, gate from dv_ops.quality_table_status order by 1"
    assert database.rows(tables) == [(f"{schema}.t", "broken", 3, "closed"), (f"{schema}.u", "trusted", 1, "open")]
    fill(database, 3)
    run_all()
    assert trust(database) == "trusted"
    database.execute("insert into t values (null)")
    measure(tmp_path / "hop", database)
    assert statuses(database)["named"][0] == "partial"


@pytest.fixture
def two_databases(database, new_database, tmp_path):
    """Production, which holds the history, and a developer's database. Each has a table `t`."""
    other = new_database(database.engine)
    hop.record(tmp_path / "rules", "t", PRESENT)
    return database, other


def test_a_pass_in_another_database_does_not_mend_a_table(two_databases, tmp_path):
    (production, dev), rules = two_databases, tmp_path / "rules"
    shared = {"connection": production.url}
    fill(production, 3, nulls=1)
    fill(dev, 3)
    measure(rules, production, shared)
    decide(history_of(production), "ack", Finding("present"), "known")
    for _ in range(3):
        measure(rules, dev, shared)

    assert trust(production) == "broken"
    by_database = "select trust from dv_ops.quality_table_status order by last_run_at"
    assert production.rows(by_database) == [("broken",), ("trusted",)]
    assert api.gate(measure(rules, production, shared)).exit_status == 0
    fill(dev, 3, nulls=1)
    assert api.gate(measure(rules, dev, shared)).exit_status == 1


def test_an_acknowledgement_in_dev_excuses_nothing_in_production(two_databases, tmp_path):
    (production, dev), rules = two_databases, tmp_path / "rules"
    shared = {"connection": production.url}
    fill(production, 3, nulls=1)
    fill(dev, 3, nulls=3)
    measure(rules, production, shared)
    measure(rules, dev, shared)
    with pytest.raises(DqError, match=r"is in several places.*--table-key 'here/"):
        decide(history_of(production), "ack", Finding("present"), "test data")
    (key,) = production.rows("select table_key from dv_ops.quality_open_findings where rows_failed = 3")[0]
    decide(history_of(production), "ack", Finding("present", table_key=key), "test data")

    assert [api.gate(measure(rules, one, shared)).exit_status for one in (dev, production)] == [0, 1]
    fill(production, 3)
    measure(rules, production, shared)
    assert trust(production) == "broken"
    retired = dq_run("history", "retire", "--history", production.url, "--table-key", key.rpartition("/")[0])
    assert retired.out == f"Retired {key}.\n"
    assert trust(production) == "trusted"


def test_a_moved_database_keeps_its_baselines_and_acknowledgements(database, new_database, tmp_path):
    ops, moved = new_database("duckdb"), new_database(database.engine)
    hop.record(tmp_path / "rules", "t", PRESENT, hop.rule("steady", "ROW_COUNT_DELTA", maxChange="0"))

    def gate(where, nulls):
        fill(where, 9, nulls)
        report = measure(tmp_path / "rules", where, {"connection": ops.url})
        return api.gate(report).exit_status, by_id(report)["steady"].baseline

    assert gate(database, 2) == (1, None)
    decide(history_of(ops), "ack", Finding("present"), "known")
    assert [gate(moved, nulls) for nulls in (2, 3, 0, 1)] == [(0, 9), (1, 9), (0, 9), (1, 9)]


def test_a_folder_that_is_moved_with_its_history_has_the_same_tables(tmp_path):
    (old := tmp_path / "old").mkdir()
    hop.record(tmp_path / "rules", "t", PRESENT)
    for folder, value in ((old, "null"), (tmp_path / "new", "1")):
        old.rename(folder)
        with duckdb.connect(folder / "shop.duckdb") as connection:
            connection.execute(f"create or replace table t as select cast({value} as int) as x")
        history = str(folder / "history.duckdb")
        dq_runner.measure(str(tmp_path / "rules"), connect=str(folder / "shop.duckdb"), history=history, persist=True)
    with duckdb.connect(history) as connection:
        found = connection.sql("select table_key, trust from dv_ops.quality_table_status").fetchall()
    assert found == [("here:shop.duckdb/main.t", "trusted")]


def test_another_host_name_is_no_new_table(postgres, duck, tmp_path):
    hop.record(tmp_path / "rules", "t", PRESENT)
    for host, nulls in (("127.0.0.1", 1), ("localhost", 0)):
        fill(postgres, 3, nulls)
        address = postgres.url.replace("127.0.0.1", host).replace("//dq@", "//dq:hunter2@")
        measure(tmp_path / "rules", replace(postgres, url=address), {"connection": duck.url})
    server = str(postgres.scalar("select system_identifier from pg_control_system()"))
    found = duck.rows("select server_name, database_name, table_name, trust from dv_ops.quality_table_status")
    assert found == [(server, postgres.target["dbname"], "public.t", "trusted")]
    assert "hunter2" not in str(duck.rows("select * from dv_ops.quality_subject_detail"))


def test_a_refused_file_says_nothing_of_the_table(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path / "rules", "t", PRESENT)
    (tmp_path / "load.csv").write_text("id,x\n1,\n")
    measure(tmp_path / "rules", duck)
    measure(tmp_path / "rules", duck, {"connection": duck.url}, data=(str(tmp_path / "load.csv"),))
    assert trust(duck) == "broken"
    assert duck.rows("select table_name, trust from dv_ops.quality_table_status") == [("main.t", "trusted")]
    measure(tmp_path / "rules", duck)
    assert trust(duck) == "trusted"


def test_a_table_that_stands_in_has_a_trust_of_its_own(duck, tmp_path):
    fill(duck, 3, nulls=1, table="sales_2023")
    fill(duck, 3, table="sales_2024")
    fill(duck, 3)
    hop.record(tmp_path, "t", PRESENT)
    for name in ("sales_2023", "sales_2024"):
        measure(tmp_path, duck, table=name)
    assert trust(duck) == "broken"
    measure(tmp_path, duck)
    assert trust(duck) == "trusted"
    assert duck.rows("select table_name, trust from dv_ops.quality_table_status order by 1") == [
        ("main.sales_2023", "broken"), ("main.sales_2024", "trusted"), ("main.t", "trusted"),
    ]  # fmt: skip


def test_a_misspelt_or_renamed_table_does_not_linger(database, tmp_path):
    fill(database, 3, nulls=1, table="old")
    fill(database, 3)
    for name in ("nowhere", "old", "t"):
        hop.record(tmp_path, "t", PRESENT, table=name)
        measure(tmp_path, database)
    assert trust(database) == "trusted"
    assert database.scalar("select count(*) from dv_ops.quality_table_status") == 1
    database.execute("drop table t")
    measure(tmp_path, database)
    assert database.rows("select trust, errors from dv_ops.quality_table_status") == [("broken", 1)]


def test_a_database_that_cannot_be_reached_breaks_the_table_that_was_there(duck, new_database, tmp_path):
    ops = new_database("duckdb")
    fill(duck, 3)
    hop.record(tmp_path / "rules", "t", PRESENT)
    for source in (duck, replace(duck, url=str(tmp_path / "gone.duckdb"))):
        measure(tmp_path / "rules", source, {"connection": ops.url})
    assert ops.rows("select table_name, trust from dv_ops.quality_table_status") == [("main.t", "broken")]


def test_a_saved_report_is_evidence_of_the_table_that_it_was_measured_on(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path / "rules", "t", *THREE)
    saved = tmp_path / "report.json"
    saved.write_text(json.dumps(measure(tmp_path / "rules", duck, {"persist": False}, **only("rows")).document()))
    api.gate(report=str(saved), options=options(duck, {"connection": duck.url}))
    assert duck.rows("select table_name, trust from dv_ops.quality_table_status") == [("main.t", "partial")]


def test_a_comment_says_that_a_table_is_partial(duck, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, duck, {"publish": True}, **only("rows"))
    assert duck.comment_on("t").startswith("dq: partial, score 100, ")
