"""A run is stored whole, once, and where it should be."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dq_runner import api
from dq_runner.errors import DqError
from dq_runner.history import past_runs
from dq_runner.model.report import Report, Result, SubjectReport
from dq_runner.settings.options import ReadOptions
from integration_tests.dbt_project import DbtProject, generic
from integration_tests.history.support import counts, fill, history_of, measure, options
from integration_tests.rule_cases import create
from tests import hop
from tests.support import BIN, dq_process, dq_run, environment, write_json

PRESENT = hop.rule("present", "NOT_NULL", "x")
THREE = [PRESENT, hop.rule("rows", "MIN_ROW_COUNT"), hop.rule("small", "RANGE", "x", max="100")]
MARKS = "it's 5% \\ $$ :x ;\né"


def test_texts_and_numbers_read_back_unchanged(database, tmp_path):
    database.execute(
        *create("t", "x integer, y varchar(40)", [(2147483647, MARKS)] * 2), *create("empty", "x integer", [])
    )
    mean = hop.rule("mean", "STATISTIC", "x", statistic="mean", min="0") | {"description": MARKS + "\0"}
    hop.record(tmp_path, "t", mean, hop.rule("big", "SQL_ASSERTION", sql="select 5000000000", expect="ONE_ROW_TRUE"))
    hop.record(tmp_path, "empty", hop.rule("ratio", "NULL_RATIO_MAX", "x", maxRatio="0.1"))
    before = datetime.now(UTC).replace(tzinfo=None)

    done = dq_process(
        *(
            "measure",
            tmp_path,
            "--connect",
            database.url,
            "--persist",
            "--profile",
            "--values",
            "--label",
            f"note={MARKS}",
        ),
        env={"TZ": "Pacific/Auckland", "PGTZ": "America/Los_Angeles"},
    )

    assert done.status == 0, done.err
    assert database.rows(
        "select rule_id, description, value, value_text, rows_evaluated from dv_ops.quality_result order by 1"
    )[::2] == [
        ("big", None, 5000000000, "5000000000", None),
        ("ratio", None, 0, "0", 0),
    ]
    assert database.rows("select description, value from dv_ops.quality_result where rule_id = 'mean'") == [
        (MARKS, 2147483647)
    ]
    assert json.loads(database.scalar("select labels_json from dv_ops.quality_run_detail")) == {"note": MARKS}
    assert json.loads(
        database.scalar("select top_values_json from dv_ops.quality_profile_field where field_name = 'y'")
    ) == {MARKS: 2}
    assert timedelta(0) < database.scalar("select measured_at from dv_ops.quality_run") - before < timedelta(minutes=30)


def test_three_thousand_results_land_in_bounded_statements(database, monkeypatch):
    results = [
        Result(f"rule-{n}" + "x" * 200, "RANGE", "x", "BLOCKING", None, "fail", message="m" * 300) for n in range(3000)
    ]
    results[7] = replace(results[7], message="é" * 200_000)
    report = Report("many", tuple(SubjectReport(f"{'k' * 600}{n}", 1, tuple(results[n::10])) for n in range(10)))
    sizes = []
    with history_of(database).open(writable=True) as opened:
        adapter = opened.host._macros._scope["adapter"]
        monkeypatch.setattr(
            adapter,
            "add_query",
            lambda sql, run=adapter.add_query, **more: sizes.append(len(sql.encode())) or run(sql, **more),
        )
        assert [opened.macros.write_run(report.document()) for _ in range(2)] == [True, False]

    assert counts(database, "run", "result", "finding", "profile_subject") == [1, 3000, 3000, 10]
    assert max(sizes) < 1_000_000
    assert len(sizes) < 80
    for table, length in (("result", 20012), ("finding", 2000)):
        message = database.scalar(f"select message from dv_ops.quality_{table} where message like 'é%'")
        assert len(message) == length
        assert "[shortened" in message[-22:]
    assert json.loads(database.scalar("select subjects_json from dv_ops.quality_run"))[-1] == "[shortened]"


def test_runs_that_start_together_both_land(postgres, tmp_path):
    fill(postgres, 3)
    hop.record(tmp_path, "t", *THREE)
    waiting = "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()"
    for expected in ([2, 6], [4, 12]):
        with postgres.connect() as holder, ThreadPoolExecutor() as pool:
            holder.execute("select pg_advisory_lock(hashtext('dq history'))")
            runs = [
                pool.submit(dq_process, "measure", tmp_path, "--connect", postgres.url, "--persist", "--strict-history")
                for _ in range(2)
            ]
            while postgres.scalar(waiting) < 2 and not any(run.done() for run in runs):
                time.sleep(0.1)
            holder.execute("select pg_advisory_unlock_all()")
        assert [run.result().status for run in runs] == [0, 0]
        assert counts(postgres, "run", "result") == expected


def test_a_run_killed_while_it_writes_leaves_nothing(postgres, tmp_path):
    fill(postgres, 3)
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, postgres)
    blocked = "select count(*) from pg_stat_activity where wait_event = 'relation' and query like 'insert into%quality_run_detail%'"
    with postgres.connect() as holder:
        holder.execute("begin; lock dv_ops.quality_run_detail in share mode")
        with subprocess.Popen(
            [BIN / "dq-run", "measure", tmp_path, "--connect", postgres.url, "--persist"], env=environment()
        ) as process:
            while process.poll() is None and not postgres.scalar(blocked):
                time.sleep(0.1)
            process.kill()
    measure(tmp_path, postgres)
    assert process.returncode == -9
    assert counts(postgres, "run", "result", "profile_subject", "run_detail") == [2, 6, 2, 2]


def test_a_write_that_fails_midway_leaves_nothing_and_the_verdict_alone(database, tmp_path):
    fill(database, 3)
    hop.record(tmp_path, "t", *THREE)
    measure(tmp_path, database)
    database.execute("insert into dv_ops.quality_run_detail (quality_run_id) values ('taken')")

    report = measure(tmp_path, database, {"strict": False}, run_id="taken")
    strict = dq_run("gate", tmp_path, "--connect", database.url, "--persist", "--run-id", "taken", "--strict-history")

    assert api.gate(report).exit_status == 0
    assert strict.status == 2
    assert "The run was not stored in history" in report.notices[0]
    assert "The run was not stored in history" in strict.err
    assert counts(database, "run", "result") == [1, 3]


def test_a_locked_duckdb_history_gets_a_clear_message(duck, postgres, tmp_path):
    fill(postgres, 3)
    hop.record(tmp_path, "t", PRESENT)
    with duck.connect():
        gate = dq_process(
            "gate",
            tmp_path,
            "--connect",
            postgres.url,
            "--persist",
            "--history",
            duck.url,
            env={"DQ_LOCK_SECONDS": "0.2"},
        )
    assert gate.status == 0
    assert "not stored in history" in gate.err
    assert "not locked" in gate.err


def test_where_history_goes(postgres, duck, new_database, tmp_path):
    ops = new_database("postgres")
    fill(duck, 3)
    catalog = hop.project(tmp_path, {"QUALITY_HISTORY_DATABASE": "OPS", "DV_WORKFLOW_EXECUTION_ID": "exec-1"})
    hop.record(catalog, "a", PRESENT, connection="EMPTY")
    hop.record(catalog, "t", PRESENT)
    connect = [f"SHOP={duck.url}", f"OPS={ops.url}", f"EMPTY={postgres.url}"]

    def run(variables=None, **history):
        given = replace(
            options(duck, history), connections=api.Connections.parse(connect), read=ReadOptions(variables or {})
        )
        return api.measure([str(tmp_path)], given)

    run(persist=False)
    assert ops.scalar("select count(*) from information_schema.schemata where schema_name = 'dv_ops'") == 0
    with pytest.raises(DqError, match="dq may not create its tables"):
        run(create=False)
    with pytest.raises(DqError, match="address is not a URL"):
        run(connection="postgres//dq:hunter2@127.0.0.1/ops")
    run()
    run(create=False)
    run({"QUALITY_HISTORY_SCHEMA": "Other ops"}, connection="EMPTY")
    hop.project(tmp_path)
    run()

    assert ops.rows("select load_id, success, infra_error_count from dv_ops.quality_run") == [("exec-1", False, 1)] * 2
    assert postgres.scalar('select count(*) from "Other ops".quality_run') == 1
    assert counts(duck, "run") == [1]  # the first subject that could be read


def test_hops_tables_are_appended_to_and_older_formats_migrate(database, tmp_path):
    fill(database, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    database.execute(
        "create schema dv_ops",
        """create table dv_ops.quality_run (quality_run_id varchar(64) primary key, measured_at timestamp, lifecycle varchar(16),
            evaluation_mode varchar(32), load_id varchar(64), workflow_name varchar(255), workflow_execution_id varchar(64),
            subject_count bigint, finding_count bigint, blocking_count bigint, warning_count bigint, info_count bigint,
            infra_error_count bigint, success boolean, subjects_json varchar(4000), infra_errors_json varchar(4000))""",
        "insert into dv_ops.quality_run (quality_run_id, measured_at, blocking_count, success) values ('hop', '2020-01-01', 1, true)",
    )
    measure(tmp_path, database, run_id="first")
    assert database.scalar("select count(*) from information_schema.columns where table_name = 'quality_run'") == 16

    database.execute("drop table dv_ops.quality_field_detail", "update dv_ops.quality_format set version = 0")
    database.execute(
        "create table dv_ops.quality_field_detail (quality_run_id varchar(64))",
        "insert into dv_ops.quality_field_detail values ('old')",
    )
    measure(tmp_path, database, run_id="second")

    assert database.rows("select quality_run_id, field_name from dv_ops.quality_field_detail order by 1") == [
        ("old", None),
        ("second", "x"),
    ]
    assert [(run["quality_run_id"], run["status"]) for run in past_runs.list_runs(history_of(database), {}, 9)] == [
        ("second", "fail"), ("first", "fail"), ("hop", "fail"),
    ]  # fmt: skip
    database.execute("insert into dv_ops.quality_format (version) values (99)")
    with pytest.raises(DqError, match="has format 99"):
        measure(tmp_path, database)


def test_the_sink_ops_table_stores_a_saved_report_once(duck, tmp_path):
    report = Report("saved", (SubjectReport("t", 1, (Result("r", "RANGE", "x", "BLOCKING", None, "fail"),)),))
    command = (
        "gate",
        "--report",
        write_json(tmp_path / "r.json", report.document()),
        "--history",
        duck.url,
        "--alert-sinks",
        "ops_table",
    )
    gates = [dq_run(*command, "--alert-on-gate-failure") for _ in range(2)]
    assert [(gate.status, "QUALITY_ALERT" in gate.err, "Note" in gate.err) for gate in gates] == [(1, False, False)] * 2
    assert duck.rows("select quality_run_id, disposition_mode, disposition_failed from dv_ops.quality_alert") == [
        ("saved", "FAIL_ON_BLOCKING", True)
    ]
    assert counts(duck, "run", "finding") == [1, 1]


def test_the_hook_under_dbt(database, tmp_path):
    project = DbtProject(tmp_path, database, vars={"dq_history": True, "dq_profile": True, "dq_publish": True})
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select 1 as x union all select null")
    project.write("models/one.sql", 'select cast(null as varchar) as "Berth" from generate_series(1, 40)')
    berth = {
        "name": "Berth",
        "quote": True,
        "data_tests": [generic("berth", "dq.not_null", {"limit": 5, "store_failures": True})],
    }
    fleeting = {"name": "fleeting", "data_tests": [generic("ephemeral", "dq.not_null", column_name="x")]}
    project.write("models/models.yml", {"models": [{"name": "one", "columns": [berth]}, fleeting]})

    assert project.dbt("docs", "generate").status == 0
    assert database.scalar("select count(*) from information_schema.tables where table_schema = 'dv_ops'") == 0
    assert project.dbt("build", "--select", "one").outcome("berth") == ("fail", 40)
    assert counts(database, "run", "result") == [1, 1]
    database.execute("create view mine as select * from dv_ops.quality_rule_status")
    builds = [project.dbt("build"), project.dbt("build", "--full-refresh")]

    assert [name for build in builds for name in build.nodes if name.startswith("quality_")] == []
    assert counts(database, "run", "result", "format") == [3, 5, 1]
    assert database.rows("select rule_id, field_name, rows_failed from mine order by 1") == [
        ("berth", "Berth", 40),
        ("ephemeral", "x", 1),
    ]
    assert database.rows("select distinct field_name, null_count, exact_distinct_count from dv_ops.quality_profile_field order by 2") == [
        ("x", 1, 1), ("Berth", 40, 0),
    ]  # fmt: skip
    if database.engine == "postgres":
        assert database.scalar("select obj_description('one'::regclass)").startswith("dq: fail, score 0, ")


@pytest.mark.slow
def test_the_hook_costs_the_same_in_a_large_project(duck, tmp_path):
    statements = []
    for models in (1, 1000):
        project = DbtProject(
            tmp_path / str(models), duck, vars={"dq_history": True, "dq_history_schema": f"ops{models}"}
        )
        for number in range(models):
            project.write(f"models/m{number}.sql", "select 1 as x")
        project.write(
            "models/models.yml",
            {"models": [{"name": "m0", "data_tests": [generic("one", "dq.not_null", column_name="x")]}]},
        )
        assert project.dbt("build", "--select", "m0").status == 0
        log = (project.folder / "logs/dbt.log").read_text()
        statements.append(
            (
                log.rpartition("Finished running node")[2].count("SQL status:"),
                '"m1"' in log,
                duck.scalar(f"select count(*) from ops{models}.quality_result"),
            )
        )
    assert statements[0] == statements[1]
    assert (statements[0][0] > 20, *statements[0][1:]) == (True, False, 1)


def test_a_failed_write_fails_a_plain_dbt_run_and_the_runner_stores_once(duck, tmp_path):
    fill(duck, 3)
    project = DbtProject(
        tmp_path, duck, vars={"dq_history": True, "dq_create_history": False, "dq_environment": "prod"}
    )
    project.sources({"t": [generic("one", "dq.not_null", column_name="x")]})

    plain = project.dbt_process("test")
    gate = dq_run("gate", project.folder, "--create-history", "--load-id", "7")
    api.measure([str(project.folder)], api.MeasureOptions(history=api.HistoryOptions(environment="trial")))

    assert plain.status == 2
    assert "dq may not create its tables" in plain.log
    assert gate.status == 0
    assert duck.rows(
        "select load_id, environment, started_by from dv_ops.quality_run join dv_ops.quality_run_detail using (quality_run_id) order by 2"
    ) == [("7", "prod", "runner"), (None, "trial", "runner")]


def test_a_repeated_run_id_is_skipped_and_another_file_ends_no_finding(duck, tmp_path):
    fill(duck, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    (tmp_path / "clean.csv").write_text("x\n1\n")

    first, again = (measure(tmp_path, duck, run_id="same") for _ in range(2))
    clean = measure(tmp_path, duck, {"connection": duck.url}, data=(str(tmp_path / "clean.csv"),))

    assert first.notices == ()
    assert again.notices == ("The run same is already in history, and was not stored again.",)
    assert clean.status == "pass"
    assert counts(duck, "run", "open_findings") == [2, 1]
