"""`dq-run split`: where rows go, and that they go there once."""

import csv
import json
from collections import Counter

import deltalake
import duckdb
import port_for
import pyarrow
import pytest
import yaml

from dq_runner.errors import DqError
from integration_tests.data.support import ROWS, contract, options, read, save, split
from tests import hop
from tests.support import dq_run, shared

GOOD = [ROWS[0], ROWS[2]]


@pytest.mark.parametrize(
    "name", ["regex-match", "execution-order-post", "quality-multiple-failures", "dataset-unique-composite"]
)
def test_lakelogic_cases(tmp_path, name):
    folder = shared(f"samples/lakelogic/{name}")
    case = yaml.safe_load((folder / "case.yaml").read_text())
    places = {"accepted": tmp_path / "good.jsonl", "quarantined": tmp_path / "bad.jsonl"}
    given = options(folder / "input.jsonl")
    split(folder / "contract.olc.yaml", given, good=places["accepted"], quarantine=places["quarantined"])
    found = {side: [json.loads(line) for line in path.read_text().splitlines()] for side, path in places.items()}
    for side, rows in found.items():
        lines = (folder / case["expected"][side]).read_text().splitlines() if side in case["expected"] else []
        expected = [json.loads(line) for line in lines]
        assert [{key: row[key] for key in expected[0]} for row in rows] == expected
    reasons = [reason.split() for row in found["quarantined"] for reason in row["_lakelogic_errors"]]
    counted = Counter(words[3] for words in reasons)
    assert counted == case["assertions"].get("failed_rules", counted)
    assert len(found["quarantined"]) == case["assertions"]["rows_quarantined"]
    assert {words[0] for words in reasons} <= {"[post]" if "post" in name else "[pre]"}


@pytest.mark.parametrize("place", ["o.parquet", "o.csv", "o.jsonl", "folder", "delta"])
def test_append_retry_and_overwrite(tmp_path, place):
    rules, data, good = contract(tmp_path), save(tmp_path / "in.csv"), tmp_path / "out" / place
    places = {"good": good, "quarantine": tmp_path / "bad"} | ({"good_format": "delta"} if place == "delta" else {})

    def ids():
        if place == "delta":
            return sorted(deltalake.DeltaTable(good).to_pyarrow_table()["id"].to_pylist())
        return [row[0] for row in read(good / "*.parquet" if place == "folder" else good, "id")]

    assert split(rules, options(data), **places).already_written == ()
    assert len(split(rules, options(data), **places).already_written) == 2
    assert ids() == [1, 3]
    assert "got the same rows" in split(rules, options(data, load_id="next"), **places).closed_by
    split(rules, options(data, load_id="next"), on_resent="load", **places)
    assert ids() == [1, 1, 3, 3]
    save(data, ROWS[:2])
    with pytest.raises(DqError, match="already holds the load next"):
        split(rules, options(data, load_id="next"), **places)
    split(rules, options(data), write_mode="overwrite", quarantine_mode="overwrite", **places)
    assert ids() == [1]
    assert read(tmp_path / "bad/*.parquet", "id") == [(2,)]
    assert not list(tmp_path.rglob("*.tmp"))


def test_long_names_keep_their_own_quarantines(tmp_path, postgres):
    rules = contract(tmp_path, quality={}, model={"fields": [{"name": "id", "required": True}]})
    for nulls in (1, 2, 1, 2):
        postgres.execute(
            f"create table if not exists t{nulls} as select null::int as id from generate_series(1, {nulls})"
        )
        split(rules, options(None, postgres.url, table=f"t{nulls}"), good=f"table:{'m' * 59}{nulls}")
    names = [name for (name,) in postgres.rows("select tablename from pg_tables where tablename like '%quarantine'")]
    assert sorted((len(name), postgres.scalar(f"select count(*) from {name}")) for name in names) == [(63, 1), (63, 2)]


def test_a_csv_quarantine_is_safe_to_open_and_can_be_released(tmp_path):
    rules, bad, good = contract(tmp_path), tmp_path / "bad.csv", tmp_path / "good.csv"
    data = save(tmp_path / "in.csv", [("x", "007", 1, "2024-01-01", "=1+1"), (2, "007", 1, "someday", "'=2")])
    split(rules, options(data), good=good, quarantine=bad)
    with bad.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["note"], row["_dq_unread"]) for row in rows] == [
        ("'=1+1", '{"id": "x"}'),
        ("''=2", '{"day": "someday"}'),
    ]
    bad.write_text(bad.read_text().replace("\n,007", "\n1,007"))
    with pytest.raises(DqError, match="is the input too"):
        split(rules, options(bad), good=good, quarantine=bad)
    before = bad.read_text()
    deltalake.write_deltalake(tmp_path / "other", pyarrow.table({"note": [1]}))
    with pytest.raises(DqError, match=r"cannot be written|would change a value"):
        split(rules, options(bad), good=tmp_path / "other", quarantine=bad, quarantine_mode="overwrite", on_drift="add")
    assert bad.read_text() == before
    split(rules, options(bad), good=good, quarantine=bad, quarantine_mode="overwrite")
    assert read(good, "id, note") == [(1, "=1+1")]
    assert read(bad, "id, note, _dq_unread") == [(2, "''=2", '{"day": "someday"}')]


@pytest.mark.parametrize("name", ["bad.csv", "bad.parquet", "bad.jsonl"])
def test_a_repeat_is_not_released_by_being_alone(tmp_path, name):
    hop.record(tmp_path / "rules", "orders", hop.rule("key", "UNIQUE", "id", count="extra"))
    data, bad, good = save(tmp_path / "in.csv", [ROWS[0], ROWS[0], ROWS[1]]), tmp_path / name, tmp_path / "good.csv"
    places = {"good": good, "quarantine": bad, "quarantine_mode": "overwrite"}
    for source in (data, bad, bad):
        split(tmp_path / "rules", options(source), **places)
        assert read(good, "id") == [(1,), (2,)]
        assert read(bad, "id") == [(1,)]

    duckdb.sql(f"copy (select * replace (7 as id, null as _dq_errors) from '{bad}') to '{tmp_path}/mended.csv'")
    split(tmp_path / "rules", options(tmp_path / "mended.csv"), **places)
    assert read(good, "id") == [(1,), (2,), (7,)]


def test_rows_that_a_relaxed_rule_lets_through_are_not_lost(tmp_path):
    data, bad, good = save(tmp_path / "in.csv", ROWS[1:2]), tmp_path / "bad.parquet", tmp_path / "good"
    places = {"good": good, "quarantine": bad, "quarantine_mode": "overwrite"}
    split(contract(tmp_path), options(data), **places)
    split(contract(tmp_path), options(bad), **places)
    relaxed = contract(tmp_path, quality={"row_rules": [{"name": "positive", "sql": "amount > -9"}]})
    with pytest.raises(DqError, match="the rules or a referenced table have changed"):
        split(relaxed, options(data), **places)
    split(relaxed, options(bad), **places)
    assert read(good / "*.parquet", "id") == [(2,)]
    assert read(bad, "id") == []


@pytest.mark.parametrize(
    ("data", "good", "quarantine"),
    [
        ("in", "in/clean", "bad"),
        ("in/*.csv", "in/a.csv", "bad"),
        ("in/**/*.csv", "good", "in/x/bad.csv"),
        ("bad/*.parquet", "good", "bad"),
        ("bad/part-0-0.parquet", "good", "bad"),
        ("link/a.csv", "in/a.csv", "bad"),
    ],
)
def test_a_place_among_the_input_is_refused(tmp_path, data, good, quarantine):
    for name in ("in/a.csv", "bad/part-0-0.parquet"):
        (tmp_path / name).parent.mkdir()
        save(tmp_path / name)
    (tmp_path / "link").symlink_to(tmp_path / "in")
    places = {"good": tmp_path / good, "quarantine": tmp_path / quarantine, "write_mode": "overwrite"}
    with pytest.raises(DqError, match="the input"):
        split(contract(tmp_path), options(tmp_path / data), **places)


def test_transformations_and_the_contracts_own_gate(tmp_path):
    given, places = options(save(tmp_path / "in.csv")), {"good": tmp_path / "g.parquet", "quarantine": tmp_path / "b"}
    few = {
        "row_rules": [],
        "fail_pipeline_on_dataset_error": True,
        "dataset_rules": [{"row_count_between": {"min": 9}}],
    }
    for more, why in (
        ({"quarantine": {"fail_on_quarantine": True}}, "fail_on_quarantine"),
        ({"quarantine": {"enabled": False}}, "enabled: false"),
        ({"quality": few}, "fail_pipeline_on_dataset_error"),
    ):
        assert why in split(contract(tmp_path, **more), given, **places).closed_by
    with pytest.raises(DqError, match="dq does not run `pivot`"):
        split(contract(tmp_path, transformations=[{"pivot": {"on": "zip"}}]), given, **places)
    assert not places["good"].exists()
    steps = [{"phase": "pre", "filter": "amount <> 7"}, {"derive": {"field": "twice", "sql": "amount * 2"}}]
    done = split(contract(tmp_path, transformations=steps), given, **places)
    assert (done.input_rows, done.good_rows, done.quarantined_rows, done.removed_rows) == (4, 1, 2, 1)
    assert read(places["good"], "id, twice") == [(1, 2469.0)]


def test_the_command(tmp_path):
    save(tmp_path / "in.csv")
    contract(tmp_path, source={"path": "in.csv"}, quarantine={"target": "bad", "strict_notifications": True})
    command = ("split", "orders.yaml", "--good", "good.csv", "--max-quarantined")
    closed = dq_run(*command, "49%", "--show-rows", "1", "--key", "zip", cwd=tmp_path)
    assert closed.status == 1
    assert "zip=010" in closed.out
    assert "the limit is 49%" in closed.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "orders.yaml"]
    unheard = f"json://127.0.0.1:{port_for.get_port(None)}"
    done = dq_run(*command, "0.5", "--format", "json", "--notify", unheard, cwd=tmp_path)
    assert done.status == 2
    assert done.json["subjects"][0]["split"]["good_rows"] == 2
    assert "could not be delivered" in done.err
    assert dq_run(*command, "50%", cwd=tmp_path).status == 0
    assert read(tmp_path / "good.csv") == GOOD
