"""`measure` and `gate` on catalogs: connections, bad input, limits."""

import os
import pty
import signal
import subprocess
import time

import port_for
import pytest
import yaml

from integration_tests.rule_cases import create
from tests import hop
from tests.support import BIN, dq_run, environment

PRESENT = hop.rule("present", "NOT_NULL", "x")


def test_subjects_on_several_connections(postgres, duck, new_database, tmp_path):
    other = new_database("postgres")
    postgres.execute('create schema "Port"', *create('"Port"."ShipLog"', "x integer", [None]))
    duck.execute(*create("b", "x integer", [None, None]))
    other.execute(*create("lower_c", "x integer", [None, None, None, 1]))
    catalog = hop.project(tmp_path)
    hop.record(catalog, "a", PRESENT, schema="Port", table="ShipLog", connection="ONE")
    hop.record(catalog, "b", PRESENT, connection="Two")
    hop.record(catalog, "c", PRESENT, table="LOWER_C", connection="THREE")
    target = other.target | {"dbname": "{{ env_var('THE_DATABASE') }}"}
    (tmp_path / "profiles.yml").write_text(yaml.safe_dump({"any": {"outputs": {"three": target}}}))
    saved = tmp_path / "out/report.json"

    measured = dq_run(
        *(
            "measure",
            tmp_path,
            "--connect",
            f"ONE={postgres.url}",
            "--connection-env",
            "two=THE_FILE",
            "--profiles-dir",
            tmp_path,
        ),
        *("--format", "json", "--output", saved, "--lifecycle", "pre_update", "--label", "team=a=b"),
        env={"THE_FILE": duck.url, "THE_DATABASE": other.target["dbname"], "DQ_LOAD_ID": "load 7"},
    )
    gate = dq_run("gate", "--report", saved, "--format", "json")

    assert measured.status == 0
    assert measured.out == ""
    assert gate.status == 1
    assert gate.out == saved.read_text()
    assert [subject["results"][0]["failed_rows"] for subject in gate.json["subjects"]] == [1, 2, 3]
    assert [gate.json[key] for key in ("lifecycle", "load_id", "labels")] == ["PRE_UPDATE", "load 7", {"team": "a=b"}]


def test_every_problem_is_named_at_once(database, tmp_path):
    database.execute(*create("t", "x varchar(9)", ["a", None]))
    catalog = hop.project(tmp_path, basics=[PRESENT])
    path = hop.record(
        catalog,
        "t",
        hop.rule("type", "NOT_NUL", "x"),
        hop.rule("field", "NOT_NULL", "y"),
        hop.rule("ratio", "NULL_RATIO_MAX", "x", maxRatio="5"),
        hop.rule("pattern", "REGEX", "x", pattern="("),
        hop.rule("severity", "NOT_NULL", "x", severity="HIGH"),
        hop.rule("variable", "RANGE", "x", min="${FLOOR}"),
        {"ruleSetName": "basic"},
        {"ruleSetName": "basics", "ruleId": "presnt"},
        {"ruleSetName": "basics"},
    )
    (catalog / hop.NAMESPACE / "torn.json").write_text('{"name": "torn",\n "qualityRules": [')
    hop.record(catalog, "absent", hop.rule("table", "MIN_ROW_COUNT"))
    hop.record(catalog, "down", hop.rule("server", "MIN_ROW_COUNT"), connection="DOWN")
    hop.record(catalog, "lost", hop.rule("connection", "MIN_ROW_COUNT"), connection="LOST")
    hop.record(catalog, "typo", hop.rule("file", "MIN_ROW_COUNT"), connection="TYPO")
    down = f"DOWN=postgresql://dq:hunter2@127.0.0.1:{port_for.get_port(None)}/none"

    gate = dq_run(
        *("gate", tmp_path, "--disposition", "ALERT_ONLY", "--format", "json"),
        *("--connect", f"SHOP={database.url}", "--connect", down, "--connect", f"TYPO={tmp_path}/typo.duckdb"),
    )

    expected = {
        "type": f"The rule type 'NOT_NUL' is unknown. Did you mean 'NOT_NULL'? (In {path.resolve()}.)",
        "field": "t has no field 'y'. Use one of: x.",
        "ratio": "`maxRatio` is 5, but must be a number from 0 to 1",
        "pattern": "The pattern ( is invalid",
        "severity": "Use BLOCKING, WARNING or INFO",
        "variable": "no value for FLOOR. Pass --var FLOOR=VALUE",
        "basic": "Did you mean 'basics'?",
        "presnt": "has no rule 'presnt'. Did you mean 'present'?",
        "record": "torn.json, line 2, column 19: is not valid JSON",
        "table": "The table absent cannot be read",
        "server": "Connection DOWN (127.0.0.1:",
        "connection": "Pass --connect LOST=URL",
        "file": "there is no database file",
    }
    results = gate.results
    assert gate.status == 2
    assert results["present"]["status"] == "fail"
    assert results.pop("present")["failed_rows"] == 1
    assert results.keys() == expected.keys()
    for name, text in expected.items():
        assert results[name]["status"] == "error", results[name]
        assert text in results[name]["message"], results[name]
        assert text in gate.err, results[name]
    assert "hunter2" not in gate.out + gate.err
    assert not (tmp_path / "typo.duckdb").exists()


def test_a_timeout_cancels_the_statement_and_the_connection_only_reads(database, tmp_path):
    database.execute(*create("t", "x integer", [1, None]), "create sequence counter")
    if database.engine == "postgres":
        database.execute("create function wipe() returns integer as 'delete from t returning x' language sql")
        slow, sly = "select pg_sleep(600)", "select wipe()"
    else:
        database.execute("create macro bump() as nextval('counter')")
        slow, sly = "select * from range(1000000000000) t (n) where hash(n) = 1", "select 1 where bump() > 0"
    rules = [
        hop.rule("slow", "SQL_ASSERTION", sql=slow, queryTimeoutSeconds="1"),
        hop.rule("sly", "SQL_ASSERTION", sql=sly, expect="ONE_ROW_TRUE"),
        hop.rule("after", "UNIQUE", "x"),
    ]
    hop.record(tmp_path, "t", *rules, PRESENT)

    results = dq_run("measure", tmp_path, "--connect", database.url, "--format", "json").results

    assert {name: result["status"] for name, result in results.items()} == {
        "slow": "error",
        "sly": "error",
        "after": "pass",
        "present": "fail",
    }
    assert "cancelled at the time limit of 1 s" in results["slow"]["message"]
    assert "read-only" in results["sly"]["message"]
    assert database.rows("select count(*), max(nextval('counter')) from t") == [(2, 2)]


def test_more_aggregates_than_a_select_list_takes(postgres, tmp_path):
    postgres.execute("create table t as select x from generate_series(1, 1700) as x")
    hop.record(tmp_path, "t", *(hop.rule(f"r{n}", "RANGE", "x", max=str(n)) for n in range(1700)))

    measured = dq_run("measure", tmp_path, "--connect", postgres.url, "--where", "x > 0 -- all", "--format", "json")

    assert [result["failed_rows"] for result in measured.results.values()] == list(range(1700, 0, -1))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_leaves_no_query_running(stop, postgres, tmp_path):
    postgres.execute(*create("t", "x integer", [1]))
    hop.record(tmp_path, "t", *(hop.rule(f"slow{n}", "SQL_ASSERTION", sql=f"select pg_sleep(60{n})") for n in range(2)))
    sleeping = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    command = [BIN / "dq-run", "gate", tmp_path, "--connect", postgres.url]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it, as would the child
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not postgres.scalar(sleeping):
            time.sleep(0.1)
        process.send_signal(stop)
        out, err = process.communicate(timeout=50)

    assert process.returncode == 2
    assert out == ""
    assert err.strip() == "Interrupted: there is no verdict."
    assert postgres.scalar(sleeping) == 0


def test_progress_shows_on_a_terminal(duck, tmp_path):
    duck.execute(*create("t", "x integer", [1]))
    hop.record(tmp_path, "t", PRESENT)
    screen, terminal = pty.openpty()
    command = [BIN / "dq-run", "measure", tmp_path, "--connect", duck.url]
    with subprocess.Popen(
        command, env=environment({"TERM": "xterm"}), stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += os.read(screen, 4096)
        out = process.stdout.read()

    assert b"1/1" in shown
    assert out.startswith(b"hop/shop/sources/t  (1 row)")
