"""What a nightly load needs: keys across loads, drift, provenance, and a file checked against the warehouse."""

import pytest

from dq_runner.errors import DqError
from integration_tests.data.support import measure, options, read, split
from integration_tests.formats.support import odcs, outcomes, write
from integration_tests.loads.support import POSITIVE, ids, lakelogic, lines, place_options, rows_in, typed_contract
from tests import hop
from tests.support import dq_run

RELAXED = POSITIVE | {"sql": "amount > -9"}


def test_merge_and_keys_that_the_table_refuses(tmp_path, database):
    database.execute("create table good (id int primary key, note text, mine text default 'kept')")
    rules, data = lakelogic(tmp_path), tmp_path / "in.csv"

    def load(*rows, **more):
        return split(
            rules, options(lines(data, "id,note", *rows), database.url, key=("id",)), good="table:good", **more
        )

    load("1,old", "2,old")
    database.execute("update good set mine = 'changed' where id = 2")
    with pytest.raises(DqError, match=r"(?i)duplicate key.*--write-mode merge"):
        load("2,new", "3,new", on_existing_key="load")
    with pytest.raises(DqError, match="several good rows have one key") as refused:
        load("3,a", "3,b", write_mode="merge")
    assert refused.value.detail == "the key is id = 3"
    load("2,new", "3,new", write_mode="merge")
    assert database.rows("select * from good order by id") == [
        (1, "old", "kept"),
        (2, "new", "changed"),
        (3, "new", "kept"),
    ]


@pytest.mark.parametrize(("good", "bad"), [("good.csv", "delta_bad"), ("delta", "bad.csv")])
def test_a_taken_key_is_quarantined_and_stays_as_it_came(tmp_path, good, bad):
    rules, good, bad = (
        lakelogic(tmp_path, ["amount double"], [POSITIVE], primary_key=["id"]),
        tmp_path / good,
        tmp_path / bad,
    )
    places = place_options("good", good) | place_options("quarantine", bad) | {"on_existing_key": "quarantine"}
    split(rules, options(lines(tmp_path / "a.csv", "id,amount", "1,1")), **places)
    second = options(lines(tmp_path / "b.csv", "id,amount", "1,5", "2,1", "3,-1"), run_id="second")
    assert split(rules, second, **places).quarantined_rows == 2
    assert len(split(rules, second, **places).already_written) == 2

    def origins():
        return sorted(
            [
                str(row[name])
                for name in ("id", "_dq_run_id", "_dq_source_file", "_dq_source_line", "_dq_quarantined_at")
            ]
            for row in rows_in(bad)
        )

    before = origins()
    assert [row[:4] for row in before] == [["1", "second", "b.csv", "2"], ["3", "second", "b.csv", "4"]]
    split(lakelogic(tmp_path, ["amount double"], [RELAXED], primary_key=["id"]), options(), release=True, **places)
    assert ids(good) == [1, 2, 3]
    assert origins() == before[:1]


def test_a_renamed_column(tmp_path, postgres):
    postgres.execute("create table good (id int, note text, loaded_at timestamp default current_timestamp)")
    rules, given = lakelogic(tmp_path), options(lines(tmp_path / "in.csv", "id,remark", "1,a"), postgres.url)
    failed = dq_run(
        "split", rules, "--data", tmp_path / "in.csv", "--good", "table:good", "--persist", *postgres.arguments
    )
    said = " ".join((failed.out + failed.err).split())
    assert failed.status == 1
    assert "the column remark is new and the column note is missing (renamed?)" in said
    assert postgres.rows("select status from dv_ops.quality_result where rule_id = 'load_columns'") == [("fail",)]
    split(rules, given, good="table:good", on_drift="ignore")
    split(
        rules, options(lines(tmp_path / "in.csv", "id,remark", "2,b"), postgres.url), good="table:good", on_drift="add"
    )
    assert postgres.rows("select id, note, remark from good order by id") == [(1, None, None), (2, None, "b")]


def test_a_csv_file_gets_a_new_column(tmp_path):
    rules, places = (
        lakelogic(tmp_path),
        {"good": tmp_path / "good.csv", "quarantine": tmp_path / "bad.csv", "on_drift": "add"},
    )
    for header, row in (("id,price", "1,250.10"), ("price,id", "250.1,2"), ("id,note", "3,a")):
        split(rules, options(lines(tmp_path / "in.csv", header, row)), **places)
    assert (tmp_path / "good.csv").read_text() == "id,price,note\n1,250.10,\n2,250.1,\n3,,a\n"


def test_a_file_is_checked_against_the_warehouse(tmp_path, database):
    database.execute(
        "create schema ref",
        "create table ref.customers as select 7 as id, 'x' as secret",
        "create table ref.orders as select 1 as id, 5 as amount",
        "create table customers as select 8 as id",
    )
    data = lines(tmp_path / "in.csv", "id,customer,amount", "1,7,5", "2,8,1", "3,9,0")
    hop.record(
        tmp_path / "rules",
        "orders",
        hop.rule("known", "REFERENCES", "customer", to="ref.customers", to_field="id"),
        hop.rule("bare", "REFERENCES", "customer", to="customers", to_field="id", to_where="id > 0"),
        hop.rule("same", "RECONCILE", "amount", to="ref.orders", compare="sum"),
    )
    found = outcomes(measure(tmp_path / "rules", data, connect=database.url))
    assert found["known"] == ("fail", 2)
    assert found["bare"] == ("fail", 2)
    assert found["same"][0] == "fail"

    link = {"name": "known", "table": "ref.customers"}
    rule = {"referential_integrity": {"field": "customer", "reference": "known", "key": "id"}}
    split(lakelogic(tmp_path, rules=[rule], links=[link]), options(data, database.url), good="table:good")
    assert database.rows("select id from good") == [(1,)]

    customer = {"name": "customer", "relationships": [{"to": "customers.id"}]}
    contract = write(
        tmp_path,
        "c.yaml",
        odcs({"name": "orders", "properties": [customer]}, {"name": "customers", "properties": [{"name": "id"}]}),
    )
    gate = dq_run(
        "gate", contract, "--implied", "--subject", "orders", "--data", data, "--format", "json", *database.arguments
    )
    assert gate.status == 1
    assert [one["failed_rows"] for one in gate.json["subjects"][0]["results"] if one["type"] == "REFERENCES"] == [2]


def test_another_given_file_wins_over_the_warehouse(tmp_path, duck):
    duck.execute("create table customers as select 7 as id")
    hop.record(tmp_path / "rules", "orders", hop.rule("known", "REFERENCES", "id", to="customers"))
    hop.record(tmp_path / "rules", "customers", hop.rule("has_id", "NOT_NULL", "id"))
    files = [f"{name}={lines(tmp_path / f'{name}.csv', 'id,note', '8,a')}" for name in ("orders", "customers")]
    assert dq_run("gate", tmp_path / "rules", "--data", files[0], "--data", files[1], *duck.arguments).status == 0


def test_the_schema_gate_takes_a_file(tmp_path):
    contract = typed_contract(tmp_path, amount="number")
    same, other = (
        dq_run("schema", "validate", contract, "--data", lines(tmp_path / "in.csv", header, "1,2.5"))
        for header in ("id,amount", "id,total")
    )
    assert same.status == 0
    assert "amount" not in same.out
    assert "amount" in other.out
    assert "FIELD_ADDED" in other.out


def test_an_unreadable_file_is_said_to_be_so_once(tmp_path):
    done = dq_run("gate", lakelogic(tmp_path, ["amount double"], [POSITIVE]), "--data", lines(tmp_path / "in.csv"))
    assert done.status == 2
    assert done.out.count("is empty") == 1
    assert done.err.count("is empty") == 1


def test_a_retry_counts_the_keys_that_were_taken_at_first(tmp_path):
    rules, good, bad = lakelogic(tmp_path, primary_key=["id"]), tmp_path / "good.parquet", tmp_path / "bad.csv"
    places = {"good": good, "quarantine": bad, "on_existing_key": "quarantine"}
    split(rules, options(lines(tmp_path / "a.csv", "id", "1", "2")), **places)
    second = options(lines(tmp_path / "b.csv", "id", "1", "2", "3"))
    tries = [split(rules, second, **places) for _ in range(2)]
    assert [(one.good_rows, one.quarantined_rows, len(one.already_written)) for one in tries] == [(1, 2, 0), (1, 2, 2)]
    assert ids(good) == [1, 2, 3]
    assert ids(bad) == [1, 2]

    lines(bad, bad.read_text().splitlines()[0])
    with pytest.raises(DqError, match="no longer holds this load"):
        split(rules, second, **places)
    bad.unlink()
    with pytest.raises(DqError, match="no longer holds this load"):
        split(rules, second, **places)


def test_a_key_is_found_behind_its_apostrophe(tmp_path):
    rules, good, bad = (
        lakelogic(tmp_path, ["phone string"], primary_key=["phone"]),
        tmp_path / "g.csv",
        tmp_path / "b.csv",
    )
    places = {"good": good, "quarantine": bad, "on_existing_key": "quarantine", "csv_for_people": True}
    split(rules, options(lines(tmp_path / "a.csv", "id,phone", "1,+44 20")), **places)
    split(
        rules,
        options(lines(tmp_path / "c.csv", "id,phone,note", "2,+44 20,x", "3,'+44 20,x")),
        on_drift="add",
        **places,
    )
    assert [(row["id"], row["phone"]) for row in rows_in(good)] == [("1", "'+44 20"), ("3", "''+44 20")]
    assert ids(bad) == [2]


@pytest.mark.parametrize(
    ("good", "bad"), [("good.csv", "bad.csv"), ("good.jsonl", "bad.csv"), ("good.csv", "bad.jsonl")]
)
def test_text_is_still_text_when_it_is_released(tmp_path, good, bad):
    texts = {"size": "1,5", "seats": "1,234,567", "label": "31.01.2024", "flag": "TRUE", "version": "1.10"}
    data = lines(
        tmp_path / "a.csv",
        ",".join(["id,amount", *texts]),
        "1,1" + ",none" * len(texts),
        "2,-1" + "".join(f',"{text}"' for text in texts.values()),
    )
    places = {"good": tmp_path / good, "quarantine": tmp_path / bad}
    split(lakelogic(tmp_path, ["amount int"], [POSITIVE]), options(data), **places)
    split(lakelogic(tmp_path, ["amount int"], [RELAXED]), options(), release=True, **places)
    released = rows_in(tmp_path / good)[1]
    assert {name: released[name] for name in texts} == texts


@pytest.mark.parametrize("bad", ["bad.csv", "bad"])
def test_a_retry_brings_no_released_row_back_into_an_overwritten_quarantine(tmp_path, bad):
    good, bad, data = (
        tmp_path / "good.csv",
        tmp_path / bad,
        options(lines(tmp_path / "a.csv", "id,amount", "1,1", "2,-1")),
    )
    strict, lax = (
        lakelogic(tmp_path, ["amount int"], [POSITIVE]),
        lakelogic(tmp_path, ["amount int"], [RELAXED], name="lax.yaml"),
    )
    places = {"good": good, "quarantine": f"{bad}{'' if bad.suffix else '/'}", "quarantine_mode": "overwrite"}
    split(strict, data, **places)
    split(lax, options(), release=True, **places)
    split(strict, data, **places)
    assert ids(good) == [1, 2]
    assert ids(bad) == []


def test_a_folder_keeps_its_types(tmp_path):
    places = {"good": f"{tmp_path}/good/", "quarantine": f"{tmp_path}/bad/"}

    def load(row):
        split(lakelogic(tmp_path), options(lines(tmp_path / "a.csv", "id,size", row)), **places)

    load("1,10")
    with pytest.raises(DqError, match="its column size is BIGINT, which would change a value"):
        load("2,10.75")
    load("3,12.0")
    assert read(tmp_path / "good/*.parquet", "id, size, typeof(size)") == [(1, 10, "BIGINT"), (3, 12, "BIGINT")]


def test_the_finding_of_a_row_whose_rule_is_gone_ends_once_the_row_is_released(tmp_path, duck):
    def split_by(rule, *words):
        write(tmp_path, "dq.yml", {"tables": {"orders": {"rules": [rule]}}})
        places = ("--connect", duck.url, "--good", "table:good", "--quarantine", "table:bad", "--persist")
        assert dq_run("split", *places, *words, cwd=tmp_path).status == 0
        return [rule_id for (rule_id,) in duck.rows("select rule_id from dv_ops.quality_open_findings")]

    lines(tmp_path / "in.csv", "id,amount", "1,5", "2,-5")
    split_by({"type": "range", "field": "amount", "min": 0}, "--data", "in.csv")
    other_rule = {"type": "not_null", "field": "id"}
    assert "row_unjudged" in split_by(other_rule, "--release")

    duck.execute("update bad set _dq_errors = []")
    assert "row_unjudged" not in split_by(other_rule, "--release")
    assert duck.scalar("select count(*) from good") == 2
