"""Every wait ends on Ctrl-C, on SIGTERM and at the time limits. What is waited for here would never end by itself."""

import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from integration_tests.dbt_project import DbtProject
from integration_tests.safety.support import said
from tests.support import BIN, dq_process, environment

WAITING = "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()"
ENDLESS = {
    "postgres": "select 1 from pg_sleep(3000)",
    "duckdb": "select 1 from range(1000000000000000) t (n) where hash(n) = 1",
}


@contextmanager
def locked(database, table):
    with database.connect() as holder:
        holder.execute(f"begin; lock table {table}")
        yield


def waiting_command(shop, table):
    """A split that has run once, and would now need the table."""
    shop.load("mon.csv", "id,amount 1,5", "--persist")
    data = shop.file("tue.csv", "id,amount", "2,5")
    options = ("--persist", "--strict-history") if "dv_ops" in table else ()
    return ("split", "orders.yaml", "--data", data, "--good", "table:good", *shop.database.arguments, *options)


@pytest.mark.parametrize("table", ["dv_ops.quality_result", "good"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait_for_a_lock(postgres_shop, table, stop):
    command, database = waiting_command(postgres_shop, table), postgres_shop.database
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it, as would the child
    with (
        locked(database, table),
        subprocess.Popen(
            [BIN / "dq-run", *command], cwd=postgres_shop.folder, env=environment(), stderr=subprocess.PIPE, text=True
        ) as process,
    ):
        while process.poll() is None and not database.scalar(WAITING):
            time.sleep(0.1)
        process.send_signal(stop)
        err = process.communicate(timeout=120)[1]
        assert process.returncode == 2
        assert "Interrupted" in err
        assert database.scalar(WAITING) == 0
    assert postgres_shop.good() == [(1, 5)]


@pytest.mark.parametrize("table", ["dv_ops.quality_result", "good"])
def test_the_time_limit_ends_the_wait_for_a_lock(postgres_shop, table):
    command = waiting_command(postgres_shop, table)
    with locked(postgres_shop.database, table):
        done = dq_process(*command, "--timeout", "3", cwd=postgres_shop.folder)
    assert done.status == 2
    assert "--timeout" in said(done)


def test_a_statements_limit_holds_for_a_loads_writes(postgres_shop):
    postgres_shop.database.execute(
        "create table good (id int, amount int)",
        "create function slow() returns trigger language plpgsql as 'begin perform pg_sleep(3000); return new; end'",
        "create trigger slow before insert on good for each row execute function slow()",
    )
    done = postgres_shop.load("mon.csv", "id,amount 1,5", "--statement-timeout", "2")
    assert done.status == 2
    assert "--statement-timeout" in done.err
    assert postgres_shop.good() == []


@pytest.mark.slow_on("duckdb")
def test_a_statements_limit_holds_for_a_test_that_is_left_to_dbt(database, tmp_path):
    database.execute("create table t as select 1 as x")
    project = DbtProject(tmp_path, database)
    project.write("tests/endless.sql", "{{ config(store_failures=true) }}" + ENDLESS[database.engine])
    project.parse()
    done = dq_process("test", tmp_path, "--statement-timeout", "1")
    assert done.status == 2
    assert "time" in said(done)


def test_a_history_file_that_a_full_disk_left_empty_is_mended(duck_shop):
    (duck_shop.folder / "history.duckdb").touch()
    data = duck_shop.file("mon.csv", "id,amount", "1,5")
    assert duck_shop.gate("--data", data, "--persist", "--history", "history.duckdb", "--strict-history").status == 0
    listed = dq_process("history", "list", "--history", "history.duckdb", "--format", "json", cwd=duck_shop.folder)
    assert len(listed.json) == 1


def test_each_of_many_failing_columns_is_explained(shop):
    cells = ", ".join(f"case when n % 40 = {column} then -n else n % 7 end as c{column}" for column in range(40))
    shop.database.execute(
        f"create table orders as select 's' || n % 40 as store, {cells} from generate_series(1, 6000) as t (n)"
    )
    shop.contract(*({"name": f"c{column}", "logicalTypeOptions": {"minimum": 0}} for column in range(40)))
    results = shop.gate("--explain").results
    assert [results[f"orders_c{column}_minimum"]["explanation"]["segments"] for column in range(40)] == [
        [{"where": {"store": f"s{column}"}, "rows": 150, "failed_rows": 150}] for column in range(40)
    ]


def test_a_server_that_never_answers_keeps_no_one_from_being_told(duck_shop, webhook):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        url = f"postgresql://dq@{address}/shop"
        alerts = ("--notify", f"json://{address}/?rto=1", "--notify", webhook.url)
        done = dq_process(
            "gate",
            "orders.yaml",
            "--connect",
            url,
            "--timeout",
            "2",
            *alerts,
            cwd=duck_shop.folder,
        )
    assert done.status == 2
    assert "ERROR" in done.out
    assert "in 1 try" in done.err
    assert len(webhook.posts) == 1
