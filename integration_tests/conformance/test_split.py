"""`dq-run split` into tables."""

import random

import pytest

import dq_runner
from dq_runner import api
from dq_runner.errors import DqError
from integration_tests.data.support import HEADER, ROWS, contract, options, read, save, split
from integration_tests.rule_cases import create
from tests import hop
from tests.support import write_json

pytestmark = pytest.mark.needs("split")

GOOD = [ROWS[0], ROWS[2]]


def on(database, **more):
    return api.MeasureOptions(connections=database.connections, **more)


def test_a_retry_adds_nothing_and_what_is_refused_writes_nothing(database, tmp_path):
    database.execute(
        *create("t", "lo integer, hi integer", [(1, 5), (5, 1), (1, None)]), "create table narrow (lo integer)"
    )
    hop.record(tmp_path, "t", hop.rule("order", "ROW_CONDITION", condition="hi > lo"))

    assert "the limit is 50%" in split(tmp_path, on(database), good="table:narrow", max_share=0.5).closed_by
    assert "the column hi is new" in split(tmp_path, on(database), good="table:narrow").closed_by
    assert database.tables() == {"t", "narrow"}
    assert database.rows("select * from narrow") == []

    first, retry = (split(tmp_path, on(database), good="table:clean.good") for _ in range(2))
    assert (first.good_rows, first.quarantined_rows, first.already_written) == (1, 2, ())
    assert sorted(retry.already_written) == ["table:clean.good", "table:clean.good_quarantine"]
    assert database.rows("select * from clean.good") == [(1, 5)]
    assert database.rows("select lo, _dq_errors from clean.good_quarantine order by lo") == [
        (lo, ["order: in breach of hi > lo"]) for lo in (1, 5)
    ]


def test_a_null_key_that_must_not_exist_is_quarantined_and_not_loaded(database, tmp_path):
    database.execute(*create("t", "x integer", [(1,), (2,), (None,)]), *create("blocked", "x integer", [(2,)]))
    hop.record(tmp_path, "t", hop.rule("new", "REFERENCES", "x", to="blocked", mustExist=False, nullAllowed=False))
    done = split(tmp_path, on(database), good="table:good")
    assert (done.good_rows, done.quarantined_rows) == (1, 2)
    assert database.rows("select x from good") == [(1,)]


@pytest.mark.needs("split with files")
def test_tables_from_a_file_and_back(tmp_path, database):
    rules, data = contract(tmp_path), save(tmp_path / "in.csv")
    for _ in range(2):
        split(rules, options(data, database.url, run_id="r1"), good="table:clean.orders")
    assert database.rows("select * from clean.orders order by id") == GOOD
    assert database.rows(
        "select note, _lakelogic_errors, _lakelogic_categories[1], _dq_run_id from clean.orders_quarantine order by amount"
    ) == [
        ('a, "b"; c', ["[pre] Rule failed: positive (amount > 0)"], "money", "r1"),
        (
            "=1+1",
            ["[pre] Rule failed: id_required (null)", "[pre] Rule failed: early (day < date '2024-04-01')"],
            database.scalar("select _lakelogic_categories[1] from clean.orders_quarantine where id is null"),
            "r1",
        ),
    ]
    database.execute("update clean.orders_quarantine set amount = 2.25 where id = 2")
    again = options(None, database.url, table="clean.orders_quarantine")
    split(rules, again, good="clean.orders", quarantine="clean.orders_quarantine", quarantine_mode="overwrite")
    assert database.rows("select id from clean.orders order by id") == [(1,), (2,), (3,)]
    assert database.rows("select note from clean.orders_quarantine") == [("=1+1",)]
    split(rules, again, good=tmp_path / "g.parquet", quarantine=tmp_path / "b.parquet")
    assert read(tmp_path / "b.parquet", ", ".join([*HEADER, "len(_lakelogic_errors)"])) == [(*ROWS[3], 2)]


@pytest.mark.needs("split with files", "constraints")
def test_a_failed_write_leaves_nothing(tmp_path, database):
    database.execute("create table good (id int check (id < 2), zip text, amount float, day date, note text)")
    given = options(save(tmp_path / "in.csv"), database.url)
    for quarantine in ("table:bad", tmp_path / "out/bad.csv"):
        with pytest.raises(DqError, match="cannot be written"):
            split(contract(tmp_path), given, good="table:good", quarantine=quarantine)
    assert database.scalar("select count(*) from good") == 0
    assert database.scalar("select count(*) from information_schema.tables where table_name = 'bad'") == 0
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.needs("row updates")
def test_a_repeat_stays_in_a_quarantine_table(database, tmp_path):
    database.execute("create table orders as select * from (values (1), (1), (2)) as t (id)")
    hop.record(tmp_path, "orders", hop.rule("key", "UNIQUE", "id", count="extra"))
    places = {"good": "table:good", "quarantine": "table:bad", "quarantine_mode": "overwrite"}
    held = "select 'good', id from good union all select 'bad', id from bad order by 1, 2"
    for table in ("orders", "bad", "bad"):
        split(tmp_path, options(connect=database.url, table=table), **places)
        assert database.rows(held) == [("bad", 1), ("good", 1), ("good", 2)]

    database.execute("update bad set id = 7, _dq_errors = null")
    split(tmp_path, options(connect=database.url, table="bad"), **places)
    assert database.rows(held) == [("good", 1), ("good", 2), ("good", 7)]


@pytest.mark.needs("split with files")
def test_a_table_changes_no_value_in_silence(tmp_path, database):
    rules, given = contract(tmp_path), options(save(tmp_path / "in.csv"), database.url)
    for name, kinds, value in (
        ("a", "zip int, amount float8", "007"),
        ("b", "zip text, amount decimal(9, 0)", "1234.5"),
    ):
        database.execute(f"create table {name} (id int, {kinds}, day date, note text)")
        with pytest.raises(DqError, match="would change a value") as refused:
            split(rules, given, good=f"table:{name}")
        assert value in refused.value.detail
    database.execute("create table c (id int, zip int, amount decimal(9, 2), day date, note uuid)")
    split(
        rules,
        options(save(tmp_path / "in.csv", [(1, "100", 0.1, "2024-01-01", "a" * 32)]), database.url),
        good="table:c",
    )
    assert database.scalar("select zip from c") == 100


def _random_rule(chance, number):
    field, text = chance.choice("ab"), chance.choice("st")
    kind, name, parameters = chance.choice(
        [
            ("NOT_NULL", chance.choice("abst"), {}),
            ("RANGE", field, {"min": chance.randint(-1, 1), "max": chance.randint(7, 9)}),
            ("ALLOWED_VALUES", text, {"values": ",".join(chance.sample(["x", "yy", "d'or", "Z"], 3))}),
            ("REGEX", text, {"pattern": chance.choice(["[a-z']+", ".{1,3}"])}),
            ("MAX_LENGTH", text, {"max": chance.randint(2, 4)}),
            ("NOT_EMPTY_STRING", text, {}),
            ("ROW_CONDITION", "", {"condition": "a + 6 > b"}),
            ("UNIQUE", "", {"fields": "a,b,s", "count": chance.choice(["all", "extra"])}),
            ("REFERENCES", field, {"to": "known", "to_field": "k"}),
        ]
    )
    if kind in ("RANGE", "REGEX", "REFERENCES", "UNIQUE"):
        parameters["null_allowed"] = chance.random() < 0.6
    if chance.random() < 0.3:
        parameters["where"] = f"b > {chance.randint(0, 6)}"
    severity = chance.choice(["BLOCKING", "BLOCKING", "WARNING"])
    return {"id": f"r{number}", "type": kind, "fieldName": name, "severity": severity, "parameters": parameters}


def test_counts_failing_rows_and_reasons_agree(tmp_path, database):
    database.execute("create table known as select k from generate_series(1, 8) as g(k)")
    for seed in range(6):
        chance = random.Random(seed)
        numbers, texts = ["null", *map(str, range(10))], ["null", "''", "'x'", "'yy'", "'d''or'", "'Z'"]
        rows = [
            [str(n), *chance.choices(numbers, k=2), *chance.choices(texts, k=2)] for n in range(chance.randint(1, 200))
        ]
        database.execute(
            f"create table t{seed} (id int, a int, b int, s text, t text)",
            f"insert into t{seed} values " + ", ".join(f"({', '.join(row)})" for row in rows),
        )
        rules = [{"inlineRule": _random_rule(chance, number)} for number in range(chance.randint(2, 8))]
        record = {
            "namespace": "s",
            "name": "t",
            "physicalTable": {"databaseMetaName": "SHOP", "tableName": f"t{seed}"},
            "qualityRules": rules,
        }
        write_json(tmp_path / "cat/s/t.json", record)
        places = api.SplitOptions(good=f"table:good{seed}", quarantine=f"table:bad{seed}")
        report = dq_runner.split(tmp_path / "cat", on(database, split=places)).report
        assert report.doubt is None, report.results
        bad = database.rows(f"select id, _dq_errors from bad{seed}")
        for result in report.results:
            failing = sorted(row[0] for row in database.native_rows(result.failed_rows_sql))
            named = sorted(key for key, reasons in bad for reason in reasons if reason.startswith(f"{result.rule_id}:"))
            assert len(failing) == result.failed_rows, (seed, result)
            assert named == (failing if result.severity == "BLOCKING" else []), (seed, result)
        assert all(reasons for _, reasons in bad)
        both = f"select * from good{seed} union all select id, a, b, s, t from bad{seed} order by id"
        assert database.rows(both) == database.rows(f"select * from t{seed} order by id"), seed


def test_a_merge_a_taken_key_and_a_new_column(database, tmp_path):
    database.execute(
        *create("first", "id integer, note text", [(1, "old"), (2, "old")]),
        *create("second", "id integer, note text, more integer", [(2, "new", 7), (3, "new", 8)]),
        *create("third", "id integer, note text, more integer", [(3, "late", 9), (4, "late", 9)]),
    )
    fields = [{"name": "id", "required": True}, {"name": "note", "pii": True, "masking": "partial"}]
    rules = contract(tmp_path, model={"fields": fields}, quality={})
    for table, choice in (
        ("first", {}),
        ("second", {"write_mode": "merge"}),
        ("third", {"on_existing_key": "quarantine"}),
    ):
        split(rules, on(database, table=table, key=("id",)), good="table:good", on_drift="add", **choice)
    assert database.rows("select * from good order by id") == [
        (1, "o*d", None),
        (2, "n*w", 7),
        (3, "n*w", 8),
        (4, "l**e", 9),
    ]
    assert database.rows("select id, note, more from good_quarantine") == [(3, "late", 9)]
