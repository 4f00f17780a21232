"""What the released version stored opens whole, and today's version carries on from it."""

import csv
import json

import pytest

from integration_tests.released.shop import CONTRACT, HISTORY, SPLITS, WAREHOUSE, Shop

AS_JSON = ("--format", "json")
EACH_RELEASE = pytest.mark.parametrize("release", ["", "0.2/"], ids=["0.1", "0.2"])


def statuses(done):
    return {rule: result["status"] for rule, result in done.results.items()}


@EACH_RELEASE
def test_a_history_keeps_its_rows_its_baseline_and_its_acknowledgement(release, tmp_path):
    shop = Shop(tmp_path, f"{release}history")
    columns = shop.sql(
        "select table_name, string_agg('\"' || column_name || '\"', ', ') from duckdb_columns() "
        "where table_name in (select table_name from duckdb_tables()) and schema_name = 'dv_ops' group by all",
        "history",
    )

    def stored():
        return {
            (table, row)
            for table, names in columns
            for row in shop.sql(f"select {names} from dv_ops.{table}", "history")
        }

    before = stored()
    shown = shop.run("history", "show", CONTRACT, *HISTORY, "--run", "second", *AS_JSON)
    expected = {"steady-rows": "pass", "id-unique": "pass", "customer-present": "pass", "amount-range": "fail"}
    assert statuses(shown) == expected

    shop.sql("insert into orders values (5, 'Emil', 1, '2024-01-05', 'web')")
    gate = ("gate", CONTRACT, *WAREHOUSE, *HISTORY, "--persist", "--strict-history", *AS_JSON)
    third = shop.run(*gate, "--run-id", "third")
    assert third.status == 0
    assert statuses(third) == expected | {"orders_columns": "pass"}
    assert third.results["steady-rows"]["baseline"] == 4
    assert third.results["amount-range"]["acknowledged"]["comment"] == "Refunds"
    assert before < stored()
    since_first_run = "first_seen = (select min(measured_at) from dv_ops.quality_run)"
    findings = f"select rule_id, is_acknowledged, {since_first_run} from dv_ops.quality_open_findings"
    assert shop.sql(findings, "history") == [("amount-range", True, True)]

    shop.sql("update orders set amount = -1 where id = 5")
    worse = shop.run(*gate, "--run-id", "fourth")
    assert worse.status == 1
    assert worse.results["amount-range"]["acknowledged"] is None
    assert shop.sql("select count(*) from dv_ops.quality_run", "history") == [(4,)]


@pytest.mark.parametrize("catalog", ["catalog", CONTRACT])
def test_a_catalog_keeps_its_tag_and_its_acknowledgement(catalog, tmp_path):
    shop = Shop(tmp_path, "catalogs")
    validate = ("schema", "validate", catalog, *WAREHOUSE, "--failure-severity", "FAIL_ON_WARNINGS", *AS_JSON)
    live = shop.run(*validate, "--baseline", "v1")
    assert live.status == 0
    assert live.json["status"] == "PASS"
    assert "Not loaded yet" in live.out

    assert shop.run("schema", "tag", catalog, "v2").status == 0
    versions = shop.run("schema", "versions", catalog)
    assert versions.status == 0
    assert versions.out.count("INTACT") == 2
    between = shop.run(*validate, "--mode", "VERSION_VS_VERSION", "--baseline", "v1", "--target-version", "v2")
    assert between.status == 0
    assert between.json["status"] == "PASS"

    assert shop.run("schema", "ack", catalog, "FIELD_ADDED|channel", "--revoke").status == 0
    assert shop.run(*validate).status == 1


def read_csv(*paths):
    return [row for path in paths for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())]


def ids_in(shop, place):
    """The ids of the good rows and of the quarantined rows."""
    if place == "table":
        return [
            [row[0] for row in shop.sql(f"select id from clean.{name} order by id")]
            for name in ("orders", "orders_quarantine")
        ]
    if place == "file":
        sides = [read_csv(shop.folder / "good.csv"), read_csv(shop.folder / "bad.csv")]
    else:
        lines = [line for path in shop.folder.glob("bad/*.jsonl") for line in path.read_bytes().splitlines()]
        sides = [read_csv(*shop.folder.glob("good/*.csv")), map(json.loads, lines)]
    return [sorted(int(row["id"]) for row in rows) for rows in sides]


@pytest.mark.parametrize("place", SPLITS)
@EACH_RELEASE
def test_a_split_knows_the_loads_that_were_written_and_adds_a_new_one(release, place, tmp_path):
    shop = Shop(tmp_path, f"{release}split_{place}")
    good, bad = [1, 2, 4], [3] if place == "table" else [3, 5]
    for same_load in (("--load-id", "1"), ()):
        retry = shop.run("split", CONTRACT, *SPLITS[place], *same_load, *AS_JSON)
        assert retry.status == 0
        assert len(retry.json["subjects"][0]["split"]["already_written"]) == 2
        assert ids_in(shop, place) == [sorted(good * 2), sorted(bad * 2)]

    again = ("split", CONTRACT, *SPLITS[place], "--load-id", "2")
    assert [shop.run(*again).status, shop.run(*again, "--on-resent", "load").status] == [1, 0]
    assert ids_in(shop, place) == [sorted(good * 3), sorted(bad * 3)]


@EACH_RELEASE
def test_a_quarantine_releases_its_repaired_rows(release, tmp_path):
    shop = Shop(tmp_path, f"{release}split_file")
    quarantine = tmp_path / "bad.csv"
    first_load = quarantine.read_bytes().splitlines(keepends=True)[:3]
    quarantine.write_bytes(b"".join(first_load).replace(b",-5.0", b",5.0"))

    places = ("--good", "good.csv", "--quarantine", "bad.csv", "--quarantine-mode", "overwrite")
    assert shop.run("split", CONTRACT, "--data", "bad.csv", *places).status == 0
    assert ids_in(shop, "file") == [[1, 1, 2, 2, 3, 4, 4], [5]]
    released = read_csv(tmp_path / "good.csv")[-1]
    assert released["customer"] == "=Chen"
    assert float(released["amount"]) == 5
    assert json.loads(read_csv(quarantine)[0]["_dq_unread"]) == {"amount": "unknown"}


def holds(now, saved):
    """Whether a JSON value has all that the saved one has. It may have further keys."""
    if isinstance(saved, dict):
        return all(key in now and holds(now[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(now) == len(saved) and all(map(holds, now, saved))
    return now == saved


def test_a_saved_report_is_gated_and_given_back_whole(tmp_path):
    shop = Shop(tmp_path, "report")
    gated = shop.run("gate", "--report", "report.json", *AS_JSON)
    assert gated.status == 1
    assert holds(gated.json, json.loads((tmp_path / "report.json").read_bytes())), gated.out
    assert shop.run("gate", "--report", "report.json", "--disposition", "ALERT_ONLY").status == 0
