import duckdb
import pytest

from tests.schema.projects import field, found

FIELDS = [field("id", "Integer", 9, key=1), field("zip", length=5), field("price", "Number"), field("day", "Date")]


def _validate(shop, kind, files, **dialect):
    (shop.home / "in").mkdir(exist_ok=True)
    for name, content in files.items():
        (shop.home / "in" / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    where = {"folder": "${PROJECT_HOME}/in", "includeFileMask": r"sales.*", "excludeFileMask": r".*\.bak"}
    source = {"sourceType": kind, "fields": FIELDS, "csvFormat": dialect}
    shop.write_source("sales", FIELDS, physicalTable=None, physicalFile=where, dvSource=source)
    return [issue[1] for issue in found(shop.validate(subjects=["sales"]))]


CLEAN = "id,zip,price,day\n1,01234,3,2026-01-31\n"
CSV = {
    "clean": ({"sales.csv": CLEAN, "sales.bak": "x", "other.csv": "y"}, []),
    "continental": ({"sales.csv": "ID;Zip;Price;Day\r\n007;é;1.234,50;31.01.2026\r\n".encode("cp1252")}, []),
    "utf-16 and tabs": ({"sales.csv": CLEAN.replace(",", "\t").encode("utf-16")}, []),
    "separator line": ({"sales.csv": "sep=^\n" + CLEAN.replace(",", "^")}, []),
    "old line ends": ({"sales.csv": CLEAN.replace("\n", "\r")}, []),
    "no rows": ({"sales.csv": "id,zip,price,day\n"}, []),
    "text in a number": (
        {"sales.csv": CLEAN + "2,1,n/a,\n"},
        ["FIELD_TYPE_CHANGED|price|type expected Number → actual String"],
    ),
    "one file differs": (
        {"sales1.csv": "zip,price,day,tax\n1,1,,1\n", "sales2.csv": CLEAN},
        ["FIELD_ADDED|tax|", "MAPPING_BROKEN|id|"],
    ),
    "empty": ({"sales.csv": ""}, ["SOURCE_UNAVAILABLE||"]),
    "no file": ({}, ["SOURCE_UNAVAILABLE||"]),
}


@pytest.mark.parametrize(("files", "expected"), CSV.values(), ids=list(CSV))
def test_csv(shop, files, expected):
    assert _validate(shop, "CSV", files) == expected


def test_csv_without_a_header_is_matched_by_position(shop):
    assert _validate(shop, "CSV", {"sales.csv": "1|a|2.5\n"}, headerPresent=False, delimiter="|") == [
        "FIELD_REMOVED|day|"
    ]


def test_json(shop):
    assert _validate(shop, "JSON", {"sales.json": '{"id": 1, "zip": 2, "price": 2.5, "day": null}\n'}) == []
    changed = _validate(shop, "JSON", {"sales.json": '[{"id": "x", "zip": 2, "price": 2.5, "day": "2026-01-01"}]'})
    assert changed == ["FIELD_TYPE_CHANGED|id|type expected Integer → actual String"]


def test_parquet(shop):
    (shop.home / "in").mkdir()
    query = "select 1::bigint id, 'a' zip, 1.5::double price, current_date as day"
    duckdb.sql(query).write_parquet(str(shop.home / "in/sales[1].parquet"))
    assert _validate(shop, "PARQUET", {}) == ["FIELD_TYPE_CHANGED|id|expected length 9 → actual length 18"]
    assert _validate(shop, "PARQUET", {"sales2.parquet": "not parquet"}) == ["SOURCE_UNAVAILABLE||"]
