"""The gate on saved reports, and what the command line does without a database."""

import json
import sys

import pytest

from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.macros.sql_guard import objection
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.model.verdict import Verdict, read_sinks
from dq_runner.outputs import render
from dq_runner.outputs.log_lines import alert_lines
from tests import hop
from tests.support import dq_run, run, write_json

RESULTS = {
    "pass": ("BLOCKING", "pass"),
    "blocking": ("BLOCKING", "fail"),
    "warning": ("WARNING", "warn"),
    "info": ("INFO", "warn"),
    "error": ("INFO", "error"),
    "skip": ("BLOCKING", "skip"),
}


def report(*names, message="text"):
    results = tuple(
        Result(name, "RANGE", "x", RESULTS[name][0], "validity", RESULTS[name][1], message=message) for name in names
    )
    return Report("run", (SubjectReport("a/b", 5, results),), "PRE_UPDATE")


@pytest.mark.parametrize(
    ("names", "statuses"),
    [
        (["pass", "skip"], [0, 0, 0]),
        (["pass", "info"], [0, 0, 0]),
        (["warning"], [0, 1, 0]),
        (["blocking", "pass"], [1, 1, 0]),
        (["blocking", "error"], [2, 2, 2]),
        (["skip"], [2, 2, 2]),
        ([], [2, 2, 2]),
    ],
)
def test_dispositions(names, statuses):
    dispositions = ("FAIL_ON_BLOCKING", "FAIL_ON_WARNINGS", "ALERT_ONLY")
    assert [Verdict(report(*names), disposition).exit_status for disposition in dispositions] == statuses


def test_score_counts_an_error_against_and_leaves_a_skip_out():
    assert report("pass", "pass", "error", "skip").score == 66.67


def test_alert_lines():
    assert alert_lines(Verdict(report("pass"), "ALERT_ONLY")) == []
    assert alert_lines(Verdict(report("warning", "pass", message="a\nQUALITY_ALERT b"), "FAIL_ON_WARNINGS")) == [
        "QUALITY_ALERT runId=run lifecycle=PRE_UPDATE mode=FAIL_ON_WARNINGS failed=true findings=1 blocking=0 warning=1 "
        "info=0 summary=Gate closed under FAIL_ON_WARNINGS; findings: 1 warning",
        "QUALITY_ALERT finding subject=a/b rule=warning severity=WARNING field=x message=a QUALITY_ALERT b",
    ]


def test_the_table_obeys_nothing_in_users_text():
    assert "a [2J b" in render(report("blocking", message="a\x1b[2J\nb"), "text")


@pytest.mark.parametrize(
    ("edit", "status", "says"),
    [
        ({}, 1, "Gate closed"),
        ({"a_later_key": 1}, 1, "Gate closed"),
        ({"status": "pass"}, 2, "its results add up to fail"),
        ({"subjects": []}, 2, "nothing was selected"),
        ({"subjects": [{"key": "a"}]}, 2, "`subjects[0].results` is missing"),
        ({"format_version": 2}, 2, "is not a dq report of format_version 1"),
    ],
)
def test_saved_reports(tmp_path, edit, status, says):
    saved = write_json(tmp_path / "report.json", json.loads(render(report("blocking"), "json")) | edit)
    gate = dq_run("gate", "--report", saved.as_uri())
    assert gate.status == status, gate.err
    assert says in gate.err, gate.err


def test_help_and_saved_reports_never_import_dbt(tmp_path):
    saved = write_json(tmp_path / "report.json", report("pass").document())
    for arguments in (["--help"], ["gate", "--report", saved]):
        done = run(sys.executable, "-X", "importtime", "-m", "dq_runner", *arguments)
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.err.splitlines()}
        assert done.status == 0
        assert imported & {"dbt", "dbt_common", "duckdb", "click"} == {"click"}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["measure", ".", "--subject", "ordres"], "nothing was selected by it. Did you mean 'orders'?"),
        (["measure", "hop/empty"], "Nothing was selected"),
        (["measure", "here", "there"], "here: there is no such file or folder. Check the path.\nError: there:"),
        (["measure", ".", "--output", "taken.txt"], "taken.txt: exists, and is never replaced"),
        (["measure", ".", "--var", "novalue"], "--var takes KEY=VALUE"),
        (["gate"], "No rules are given"),
        (["gate", ".", "--data", "a.csv", "b.csv"], "give --data a glob in quotes"),
        (["gate", "shop.duckdb"], "Give it as --connect shop.duckdb."),
        (["profile", "orders.csv"], "orders.csv: is a file of data, not of rules. Give it as --data orders.csv."),
        (["gate", ".", "--report", "r.json"], "either RULES to measure or --report"),
        (["gate", ".", "--alert-sinks", "lg"], "Did you mean 'log'?"),
        (["gate", ".", "--disposition", "maybe"], "FAIL_ON_BLOCKING"),
        (["demo", "."], "holds other files"),
    ],
)
def test_bad_command_lines(tmp_path, arguments, says):
    hop.record(tmp_path, "orders", hop.rule("rows", "MIN_ROW_COUNT"))
    (tmp_path / "hop/empty").mkdir()
    (tmp_path / "taken.txt").write_text("mine")
    done = dq_run(*arguments, cwd=tmp_path)
    assert done.status == 2, done.err
    assert done.out == "", done.err
    assert says in done.err, done.err
    assert (tmp_path / "taken.txt").read_text() == "mine"


def test_urls():
    given = Connections.parse(["postgresql://me:p%40ss@db:6543/shop?sslmode=require", "A B=x=y.duckdb"])
    assert given.resolve("other").settings == {
        "type": "postgres", "host": "db", "port": 6543, "user": "me", "password": "p@ss", "dbname": "shop", "sslmode": "require",
    }  # fmt: skip
    assert given.resolve("a b").address.endswith("/x=y.duckdb")
    for url in (
        "postgresql://me:top/secret@db/shop",
        "oracle://me:secret@db/shop",
        "postgres//me:secret@db/shop",
        "host=db password=secret",
    ):
        with pytest.raises(DqError) as refused:
            Connections.parse([url])
        assert "secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("select replace(x, ';', 'drop') from ${schemaTable}; -- done", None),
        ("(select 1) union (select 2)", None),
        ("select 1; select 2", "second statement"),
        ("with a as (insert into t values (1) returning *) select * from a", "would write (INSERT)"),
        ("select * from t for update", "would write (LOCK)"),
        ("vacuum t", "one SELECT or WITH"),
    ],
)
def test_the_sql_guard(sql, says):
    found = objection(sql, "postgres")
    assert found is None if says is None else says in found


@pytest.mark.parametrize(
    ("disposition", "finding", "listed", "on_gate_failure", "fired"),
    [
        ("ALERT_ONLY", "pass", "log,ops_table", True, set()),
        ("ALERT_ONLY", "info", "log, OPS_TABLE", False, {"log", "ops_table"}),
        ("ALERT_ONLY", "blocking", "ops_table", False, {"ops_table"}),
        ("FAIL_ON_WARNINGS", "pass", "log,ops_table", True, set()),
        ("FAIL_ON_BLOCKING", "blocking", "", True, {"log"}),
        ("FAIL_ON_BLOCKING", "blocking", "log,ops_table", False, {"log"}),
        ("FAIL_ON_BLOCKING", "blocking", "ops_table", False, set()),
        ("FAIL_ON_BLOCKING", "warning", "log,ops_table", True, {"log", "ops_table"}),
    ],
)
def test_the_wiring_of_sinks(disposition, finding, listed, on_gate_failure, fired):
    assert Verdict(report(finding), disposition).sinks(read_sinks(listed), on_gate_failure) == fired
