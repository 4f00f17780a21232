"""No row is lost, doubled or swapped, whatever runs beside a split and wherever it writes."""

import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pytest

from dq_runner.errors import DqError
from dq_runner.files import locked
from integration_tests.data.support import options, split
from integration_tests.engines.pgbouncer import behind_pgbouncer
from integration_tests.loads.processes import start, status
from integration_tests.loads.support import POSITIVE, ids, lakelogic, lines, place_options
from tests import hop
from tests.support import BIN


def orders(path, *amounts_by_id):
    return lines(path, "id,amount", *(f"{key},{amount}" for key, amount in amounts_by_id))


@pytest.fixture
def rules(tmp_path):
    return lakelogic(tmp_path, ["amount int"], [POSITIVE])


@pytest.fixture
def relaxed(tmp_path):
    """Lets through the rows whose amount is -1."""
    return lakelogic(tmp_path, ["amount int"], [{"name": "positive", "sql": "amount > -2"}], name="relaxed.yaml")


def wait_for_a_lock(postgres, count=1):
    waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
    for _ in range(1200):
        if postgres.scalar(waiting) >= count:
            return
        time.sleep(0.05)
    pytest.fail("no split came to wait for the lock")


def ids_in(database, table):
    return [key for (key,) in database.rows(f"select id from {table} order by id")]


def test_a_release_removes_only_the_rows_that_it_read(tmp_path, postgres, rules, relaxed):
    places = {"good": "table:good", "quarantine": "table:bad"}
    split(rules, options(orders(tmp_path / "a.csv", (1, -1), (2, -2)), postgres.url), **places)
    with postgres.connect() as holder:
        holder.execute("begin; lock table good")
        release = start(relaxed, places | {"release": True}, connect=postgres.url)
        wait_for_a_lock(postgres)
        later = orders(tmp_path / "b.csv", *((key, -2) for key in range(10, 20)))
        split(rules, options(later, postgres.url), good="table:other", quarantine="table:bad")
    assert status(release) == 0
    assert ids_in(postgres, "good") == [1]
    assert ids_in(postgres, "bad") == [2, *range(10, 20)]


def test_behind_a_pooler(tmp_path, postgres, rules):
    postgres.execute(
        *(
            f"create table {name} as select {n} + k as id, k - 1 as amount from generate_series(1, 3) as k"
            for name, n in (("a", 0), ("b", 10))
        )
    )
    with behind_pgbouncer(postgres, pool_size=1) as url:
        for name in "ab":
            split(rules, options(None, url, table=name), good=f"table:first_{name}")
        together = [start(rules, {"good": f"table:g{name}"}, connect=url, table=name) for name in "ab"]
        assert list(map(status, together)) == [0, 0]
    assert [ids_in(postgres, name) for name in ("first_a", "ga", "first_b", "gb", "gb_quarantine")] == [
        [2, 3],
        [2, 3],
        [12, 13],
        [12, 13],
        [11],
    ]


def test_the_input_is_known_under_any_name(tmp_path, postgres, duck):
    hop.record(tmp_path / "rules", "t", hop.rule("low", "RANGE", "id", max="0"))
    postgres.execute("create schema dq")  # the role's own, and so the first on its search path
    other_spelling = {"postgres": postgres.url.replace("127.0.0.1", "localhost"), "duckdb": tmp_path / "link.duckdb"}
    (tmp_path / "link.duckdb").symlink_to(duck.url)
    for database, schema in ((postgres, "dq"), (duck, "main")):
        database.execute("create table t as select 1 as id", "create view v as select * from t")
        for table, places in (
            ("t", {"good": f"table:{schema}.t"}),
            ("t", {"good": "table:T", "into": other_spelling[database.engine]}),
            ("v", {"good": "table:t"}),
        ):
            with pytest.raises(DqError, match="is the input too"):
                split(tmp_path / "rules", options(None, database.url, table=table), write_mode="overwrite", **places)
        with pytest.raises(DqError, match="name the same place"):
            split(tmp_path / "rules", options(None, database.url), good="table:g", quarantine=f"table:{schema}.g")


@pytest.mark.slow
def test_runs_at_once(tmp_path, postgres, rules):
    files = [orders(tmp_path / f"{n}.csv", (n, 1)) for n in range(3)]
    delta = place_options("good", tmp_path / "delta") | {"quarantine": tmp_path / "bad1"}
    runs = [start(rules, delta, files[0], load_id="one") for _ in range(3)]
    runs += [start(rules, {"good": tmp_path / "good.csv", "quarantine": tmp_path / "bad2"}, file) for file in files]
    runs += [
        start(rules, {"good": "table:clean.good", "write_mode": "overwrite"}, files[n], postgres.url) for n in (1, 2)
    ]
    assert list(map(status, runs)) == [0] * 8
    assert ids(tmp_path / "delta") == [0]
    assert ids(tmp_path / "good.csv") == [0, 1, 2]
    assert len(ids_in(postgres, "clean.good")) == 1


def test_a_table_that_was_emptied_gets_its_rows_again(tmp_path, database, rules):
    given = options(orders(tmp_path / "in.csv", (1, 1), (2, 1), (3, -1)), database.url)
    split(rules, given, good="table:good")
    split(rules, options(None, database.url), good="table:good", release=True)
    database.execute("truncate good", "truncate good_quarantine")
    assert split(rules, given, good="table:good").already_written == ()
    assert ids_in(database, "good") == [1, 2]
    assert ids_in(database, "good_quarantine") == [3]
    database.execute("delete from good where id = 1")
    with pytest.raises(DqError, match="some of its rows have since been removed"):
        split(rules, given, good="table:good")


def test_files_that_were_emptied_get_their_rows_again(tmp_path, rules):
    given = options(orders(tmp_path / "in.csv", (1, 1), (2, -1)))
    places = place_options("good", tmp_path / "delta") | {"quarantine": tmp_path / "bad.csv"}
    split(rules, given, **places)
    deltalake.DeltaTable(tmp_path / "delta").delete()
    (tmp_path / "bad.csv").write_text("")
    split(rules, given, **places)
    assert ids(tmp_path / "delta") == [1]
    assert ids(tmp_path / "bad.csv") == [2]


def test_waiting_for_a_lock_can_be_stopped(tmp_path, postgres, rules):
    postgres.execute("create table good (id int, amount int)")
    data = orders(tmp_path / "in.csv", (1, 1), (2, -1))
    with postgres.connect() as holder:
        holder.execute("begin; lock table good")
        process = subprocess.Popen(
            [BIN / "dq-run", "split", rules, "--data", data, "--good", "table:good", *postgres.arguments]
        )
        wait_for_a_lock(postgres)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 2
        with pytest.raises(DqError, match="The time limit of --timeout was reached"):
            split(rules, options(data, postgres.url, timeout=5), good="table:good")
    assert postgres.tables() == {"good"}
    assert ids_in(postgres, "good") == []


@pytest.mark.slow
def test_waiting_for_a_file_can_be_stopped(tmp_path, rules):
    data = orders(tmp_path / "in.csv", (1, 1))
    with locked(tmp_path / ".good.csv.dq-lock"):
        assert (
            status(start(rules, {"good": tmp_path / "good.csv", "quarantine": tmp_path / "bad"}, data, timeout=5)) == 2
        )
    assert not (tmp_path / "good.csv").exists()


def test_a_retry_clears_what_a_killed_run_left(tmp_path, rules):
    data, places = (
        orders(tmp_path / "in.csv", (1, 1), (2, -1)),
        {"good": tmp_path / "good", "quarantine": tmp_path / "bad.csv"},
    )
    assert status(start(rules, places, data, dies_at=0)) == -signal.SIGKILL
    assert list(tmp_path.rglob("*.tmp"))
    split(rules, options(data), **places)
    assert sorted(path.name for path in tmp_path.rglob(".*")) == [".bad.csv.dq-loads", ".dq-load-details"]
    assert ids(tmp_path / "good") == [1]


@pytest.mark.slow
@pytest.mark.parametrize("moment", [1, 3, 5, 9, 13])
def test_a_release_that_is_killed_is_finished_by_the_next_split(tmp_path, rules, relaxed, moment):
    places = {"good": tmp_path / "good", "quarantine": tmp_path / "bad"}
    split(rules, options(orders(tmp_path / "a.csv", (1, -1), (2, -2))), **places)
    killed = status(start(relaxed, places | {"release": True}, dies_at=moment))
    split(rules, options(orders(tmp_path / "b.csv", (3, -1))), **places)
    split(relaxed, options(), release=True, **places)
    assert killed == -signal.SIGKILL
    assert ids(tmp_path / "good") == [1, 3]
    assert ids(tmp_path / "bad") == [2]
    assert {path.name for path in tmp_path.rglob(".*")} == {".dq-loads", ".dq-load-details"}


KINDS = [("table", "table"), ("folder", "folder"), ("delta", "delta"), ("table", "rows.csv"), ("folder", "table")]


@pytest.mark.slow
@pytest.mark.parametrize("kinds", KINDS, ids=" and ".join)
def test_loads_retries_releases_and_kills_side_by_side(tmp_path, postgres, rules, relaxed, kinds):
    chance, places, readers = random.Random(" ".join(kinds)), {}, []
    for side, kind in zip(("good", "quarantine"), kinds, strict=True):
        path = tmp_path / side / kind
        places |= {side: f"table:{side}"} if kind == "table" else place_options(side, path)
        readers.append((lambda side=side: ids_in(postgres, side)) if kind == "table" else (lambda path=path: ids(path)))
    loads = [[(10 * n + k, amount) for k, amount in enumerate([1, -1, -2, chance.choice([1, -1])])] for n in range(4)]
    files = [orders(tmp_path / f"{n}.csv", *rows) for n, rows in enumerate(loads)]
    moments = 2 if kinds == ("table", "table") else 4

    def load(n, dies_at=None):
        return status(start(rules, places, files[n], postgres.url, dies_at, load_id=f"night {n}"))

    def release(dies_at=None):
        return status(start(relaxed, places | {"release": True}, None, postgres.url, dies_at))

    assert load(0) == 0
    tasks = [[(load, n, chance.randrange(moments)), (load, n)] for n in (1, 2, 3)] + [[(load, 0)]]
    tasks += [[(release, chance.randrange(2 * moments))] for _ in range(3)]
    chance.shuffle(tasks)
    with ThreadPoolExecutor(4) as pool:
        ended = list(pool.map(lambda task: [(run, run(*arguments)) for run, *arguments in task][-1], tasks))
    assert [code for run, code in ended if run is load] == [0] * 4
    assert release() == 0
    assert load(1) == 0

    rows = [row for one in loads for row in one]
    assert [read() for read in readers] == [
        [key for key, amount in rows if amount > -2],
        [key for key, amount in rows if amount == -2],
    ]
    assert not list(tmp_path.rglob("*.tmp"))
