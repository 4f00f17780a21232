"""What others see on PostgreSQL during a build, and after one that was killed.

The tests hold an advisory lock, for which the build waits at a chosen point.
"""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from integration_tests.dbt_build.support import add_model, amounts, dq_build, positive, shop, spoil
from tests.support import BIN, environment

WAITS = "select 1 from pg_advisory_xact_lock_shared(7)"
WAITING = """
select count(*) from pg_locks
where locktype = 'advisory' and not granted and database = (select oid from pg_database where datname = current_database())
"""


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def add_waiting_test(project, model):
    project.write(f"tests/{model}_waits.sql", f"select 1 from {{{{ ref('{model}') }}}} having count(*) < ({WAITS})")


@contextmanager
def stopped_build(project, waiters, *arguments):
    """A real `dq-run build`, which cannot get past its waits until the block ends."""
    with project.database.connect() as holder:
        holder.execute("select pg_advisory_lock(7)")
        # A script's background job ignores Ctrl-C, and so would the dbt that it starts.
        words = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", BIN / "dq-run", "build", project.folder, *arguments]
        process = subprocess.Popen(words, env=environment(), stdout=subprocess.DEVNULL, start_new_session=True)
        try:
            wait_until(lambda: process.poll() is not None or project.database.scalar(WAITING) == waiters)
            assert process.poll() is None
            yield process
        finally:
            holder.execute("select pg_advisory_unlock(7)")
            process.wait(120)


def test_a_reader_sees_only_tested_rows_and_does_not_wait_for_tests(postgres, tmp_path):
    project = shop(tmp_path, postgres, indexes=[{"columns": ["id"]}], post_hook="grant select on {{ this }} to public")
    raw = "select * from {{ source('raw', 'raw_orders') }}"
    add_model(project, "merged", raw, [positive("merged")], materialized="incremental", unique_key="id")
    add_model(project, "sound", f"{raw} where amount > 0", [positive("sound")])
    project.write("snapshots/kept.sql", f"{{% snapshot kept %}}{raw}{{% endsnapshot %}}")
    config = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
    project.write(
        "snapshots/kept.yml", {"snapshots": [{"name": "kept", "config": config, "data_tests": [positive("kept")]}]}
    )
    for name in (tables := ("orders", "merged", "sound", "kept")):
        add_waiting_test(project, name)
    assert project.dbt("build").status == 0
    postgres.execute("create view dashboard as select * from orders")
    spoil(postgres)
    seen, is_over = set(), threading.Event()

    def poll():
        with postgres.connect() as connection:
            while not is_over.wait(0.002):
                for table in (*tables, "dashboard"):
                    try:
                        seen.add(connection.execute(f"select count(*), min(amount) from {table}").fetchone())
                    except Exception as error:
                        seen.add(str(error))

    (reader := threading.Thread(target=poll)).start()
    try:
        with stopped_build(project, len(tables), "--threads", "4") as process, postgres.connect() as connection:
            connection.execute("set lock_timeout = '1s'")
            assert [connection.execute(f"select count(*) from {table}").fetchone() for table in tables] == [(3,)] * 4
    finally:
        is_over.set()
        reader.join()

    assert (process.returncode, seen) == (1, {(3, 10)})


@pytest.mark.parametrize("killed", ["dq-run in a test", "dq-run and dbt after the rename"])
def test_a_build_that_is_killed_leaves_the_old_version_and_the_next_one_works(postgres, tmp_path, killed):
    project = shop(tmp_path, postgres, post_hook=WAITS if "rename" in killed else [])
    if "test" in killed:
        add_waiting_test(project, "orders")
    assert project.dbt("build").status == 0
    postgres.execute("insert into raw_orders values (4, 40)")

    with stopped_build(project, 1) as process:
        (os.killpg if "dbt" in killed else os.kill)(process.pid, signal.SIGKILL)
        process.wait()

    assert amounts(postgres) == [10, 20, 30]
    assert dq_build(project).status == 0
    assert (amounts(postgres), postgres.tables()) == ([10, 20, 30, 40], {"raw_orders", "orders", "revenue"})


def test_a_build_that_is_interrupted_leaves_no_query_running(postgres, tmp_path):
    project = shop(tmp_path, postgres)
    add_waiting_test(project, "orders")
    project.parse()

    with stopped_build(project, 1) as process:
        process.send_signal(signal.SIGTERM)
        process.wait()
        wait_until(lambda: postgres.scalar(WAITING) == 0)

    assert postgres.tables() == {"raw_orders"}
