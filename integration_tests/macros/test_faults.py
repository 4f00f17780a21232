"""Things that go wrong around a run. Each ends with the right exit status, a clear message and nothing half-written."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from integration_tests import engines
from integration_tests.history.support import counts, fill
from tests import hop
from tests.support import BIN, dq_process, dq_run, environment, run

PRESENT = hop.rule("present", "NOT_NULL", "x")


def test_the_server_stops_in_mid_scan(tmp_path):
    hop.record(tmp_path, "t", PRESENT, hop.rule("slow", "ROW_CONDITION", condition="pg_sleep(600) is not null"))
    hop.record(tmp_path, "u", hop.rule("later", "MIN_ROW_COUNT"), table="t")
    with ThreadPoolExecutor() as pool, engines.postgres_server() as port:
        database = engines.postgres_database("127.0.0.1", port, "postgres")
        fill(database, 3)
        gate = pool.submit(
            dq_process, "gate", tmp_path, "--connect", database.url, "--threads", "1", "--persist", "--format", "json"
        )
        while not gate.done() and not database.scalar(
            "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
        ):
            time.sleep(0.1)
    done = gate.result()

    assert done.status == 2
    assert [result["status"] for result in done.results.values()] == ["error"] * 3
    assert "connection" in done.results["present"]["message"]
    assert "The run was not stored in history" in done.err


def test_a_role_that_may_only_read(postgres, tmp_path):
    fill(postgres, 3)
    role = f"reader_{postgres.target['dbname']}"
    postgres.execute(f"create role {role} login", f"grant select on t to {role}", "create table hidden (x integer)")
    hop.record(tmp_path, "t", PRESENT)
    url = postgres.url.replace("dq@", f"{role}:hunter2@")
    cache = {"DQ_CACHE_DIR": str(tmp_path / ".cache")}

    allowed = dq_process("gate", tmp_path, "--connect", url, "--persist", env=cache)
    refused = dq_process("gate", tmp_path, "--connect", url, "--table", "hidden", env=cache)

    assert allowed.status == 0
    assert "not stored in history: permission denied" in allowed.err
    assert refused.status == 2
    assert "permission denied for table hidden" in refused.err
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"hunter2" not in written + (allowed.out + allowed.err + refused.out + refused.err).encode()


def test_a_locked_duckdb_file(duck, tmp_path):
    hop.record(tmp_path, "t", PRESENT)
    with duck.connect():
        gate = dq_process("gate", tmp_path, "--connect", duck.url, env={"DQ_LOCK_SECONDS": "0.2"})
    assert gate.status == 2
    assert "Could not set lock" in gate.err
    assert "is up and not locked" in gate.err


def test_a_full_disk(duck, tmp_path):
    """A limit on the size of files fails a write as a full disk does, the cache's too."""
    fill(duck, 3)
    hop.record(tmp_path / "catalog", "t", PRESENT)
    command = [BIN / "dq-run", "gate", "catalog", "--connect", duck.url, "--format", "json"]
    env = environment({"DQ_CACHE_DIR": str(tmp_path / "cache")})

    to_file = subprocess.run(
        ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *command, "-o", "report.json"],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    with Path("/dev/full").open("w") as full:
        to_stdout = subprocess.run(
            command, cwd=tmp_path, env=environment(), stdout=full, stderr=subprocess.PIPE, text=True
        )

    assert to_file.returncode == 2, to_file.stderr
    assert "report.json: cannot be written" in to_file.stderr, to_file.stderr
    assert set(os.listdir(tmp_path)) - {"cache"} == {"catalog"}  # noqa: PTH208
    assert to_stdout.returncode == 2, to_stdout.stderr
    assert "No space left" in to_stdout.stderr, to_stdout.stderr
    assert "Traceback" not in to_stdout.stderr, to_stdout.stderr


def test_eight_runs_at_once_in_one_folder(database, tmp_path):
    fill(database, 3, nulls=1)
    hop.record(tmp_path, "t", PRESENT)
    command = ("gate", ".", "--connect", database.url, "--persist")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: dq_process(*command, cwd=tmp_path, env={"DQ_LOCK_SECONDS": "300"}), range(8)))
    assert [done.status for done in runs] == [1] * 8
    assert counts(database, "run", "result") == [8, 8]


def test_a_disk_that_fills_under_a_duckdb_history(duck, new_database, tmp_path):
    fill(duck, 3)
    hop.record(tmp_path, "t", *(hop.rule(f"rule-{number}", "NOT_NULL", "x") for number in range(200)))
    history = new_database("duckdb")
    command = ["gate", tmp_path, "--connect", duck.url, "--persist", "--strict-history", "--history", history.url]
    assert dq_run(*command).status == 0

    full = run("sh", "-c", 'ulimit -f 16; exec "$@"', "sh", BIN / "dq-run", *command)

    assert full.status == 2, full.err
    assert "not stored in history" in full.err, full.err
    assert counts(history, "run", "result") == [1, 200]
