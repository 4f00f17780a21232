"""A file is read as its contract declares, and a guess never changes a value."""

import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from integration_tests.loads.support import lakelogic
from integration_tests.safety.support import ID, said, statuses
from tests.support import dq_run


def day(pattern):
    return {"name": "day", "logicalType": "date", "logicalTypeOptions": {"format": pattern}}


def save(path, rows):
    """Texts under the names id and day, in the format that the path says."""
    records = [{"id": number, "day": value} for number, value in enumerate(rows, 1)]
    if path.suffix == ".csv":
        path.write_text("id,day\n" + "".join(f"{one['id']},{one['day']}\n" for one in records))
    elif path.suffix == ".json":
        path.write_text(json.dumps(records))
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    else:
        book = openpyxl.Workbook()
        for row in (("id", "day"), *(tuple(one.values()) for one in records)):
            book.active.append(row)
        book.save(path)
    return path.name


def load(shop, name, rows, *options):
    return shop.run("split", "--data", save(shop.folder / name, rows), "--good", "table:good", *options)


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet", "in.xlsx"])
@pytest.mark.parametrize("more", [[], ["13/04/2024"]])
def test_a_date_is_read_in_its_declared_format(duck_shop, name, more):
    duck_shop.contract(ID, day("MM/dd/yyyy"))
    assert load(duck_shop, name, ["03/04/2024", *more]).status == 0
    assert duck_shop.good("id, day") == [(1, date(2024, 3, 4))]
    assert duck_shop.quarantined("id") == [(2,)] * len(more)


def test_a_format_that_dq_cannot_read_is_refused(duck_shop):
    duck_shop.contract(ID, day("YYYY-'W'ww"))
    refused = load(duck_shop, "in.csv", ["2024-W03"])
    assert refused.status == 2
    assert "cannot read `ww`" in said(refused)
    assert duck_shop.database.tables() == set()


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet", "in.xlsx"])
def test_a_time_is_read_in_its_declared_zone(shop, name):
    options = {"timezone": True, "defaultTimezone": "Europe/Paris"}
    shop.contract(ID, {"name": "day", "logicalType": "timestamp", "logicalTypeOptions": options})
    rows = ["2024-07-01 12:00:00", "2024-03-31 02:30:00"]  # the second is in the hour that the clocks skip
    assert load(shop, name, rows if name in ("in.csv", "in.json") else map(datetime.fromisoformat, rows)).status == 0
    assert shop.good("id, day at time zone 'UTC'") == [(1, datetime(2024, 7, 1, 10))]
    assert shop.quarantined("id") == [(2,)]


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet", "in.xlsx"])
def test_a_null_marker_counts_in_every_format(duck_shop, name):
    duck_shop.contract(ID, {"name": "day", "logicalType": "integer", "required": True})
    assert load(duck_shop, name, [7, -999], "--data-option", "null_values=-999").status == 0
    assert duck_shop.good("id, day") == [(1, 7)]
    assert duck_shop.quarantined("id, day") == [(2, None)]


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (["1.9", "1.10", "1.1"], ["1.9", "1.10", "1.1"]),
        (["250.10", "3.00"], [Decimal("250.10"), Decimal(3)]),
        ([*map(str, range(40)), '"2,4"', '"3,1"'], [*map(str, range(40)), "2,4", "3,1"]),
    ],
)
def test_an_undeclared_column_keeps_its_values(shop, written, stored):
    shop.contract(ID)
    assert load(shop, "in.csv", written).status == 0
    assert [value if isinstance(value, str) else Decimal(str(value)) for _, value in shop.good("id, day")] == stored


def test_a_date_with_a_digit_missing_is_a_finding(duck_shop):
    duck_shop.contract(ID, {"name": "day", "logicalType": "date"})
    assert load(duck_shop, "in.csv", ["20240111", "2024111"], "--data-option", "date_format=%Y%m%d").status == 0
    assert duck_shop.good("id, day") == [(1, date(2024, 1, 11))]
    assert duck_shop.quarantined("id") == [(2,)]


def test_a_file_with_one_name_twice_is_split_by_the_rules_suggested_for_it(duck_shop):
    data = duck_shop.file("in.csv", "id,size,size", *(f"{n},{n % 3},{n % 5}" for n in range(1, 60)))
    suggested = dq_run("suggest", "--data", data, "--format", "odcs", cwd=duck_shop.folder)
    (duck_shop.folder / "orders.yaml").write_text(suggested.out)
    assert duck_shop.run("split", "--data", data, "--good", "table:good").status == 0
    assert duck_shop.good("id, size, size_2") == [(n, n % 3, n % 5) for n in range(1, 60)]


def test_a_transformation_does_not_turn_versions_into_numbers(duck_shop):
    lakelogic(duck_shop.folder, transformations=[{"sql": "select id, day from source"}])
    refused = load(duck_shop, "in.csv", ["1.9", "1.10"])
    assert refused.status == 2
    assert "Declare its type" in refused.err
    assert duck_shop.database.tables() == set()


def test_a_file_without_a_header_has_the_contracts_order(duck_shop):
    duck_shop.contract(ID, {"name": "first"}, {"name": "last", "logicalType": "string"})
    duck_shop.load("in.csv", "1,Ann,Smith", "--data-option", "header=false")
    assert duck_shop.good('id, "first", "last"') == [(1, "Ann", "Smith")]


@pytest.mark.parametrize(
    ("step", "header", "status"),
    [
        ({"trim": {"fields": ["note"]}}, "id;amount;note", 0),
        ({"rename": {"from": "betrag", "to": "amount"}}, "id;betrag;note", 0),
        ({"trim": {"fields": ["amount"]}}, "id;amount;note", 2),
    ],
)
def test_a_sources_options_hold_beside_transformations(duck_shop, step, header, status):
    source = {"path": "{root}/in.csv", "options": {"decimal": ","}}
    lakelogic(duck_shop.folder, ["amount double"], transformations=[step], source=source)
    assert duck_shop.load("in.csv", f"{header} 1;1,5;a 2;1.234;b 3;oops;c").status == status
    assert status or (duck_shop.good(), duck_shop.quarantined("id")) == ([(1, 1.5), (2, 1234)], [(3,)])


def test_a_sources_options_hold_for_any_file(duck_shop):
    lakelogic(duck_shop.folder, [{"name": "note", "required": True}], source={"options": {"null_values": "NA"}})
    assert duck_shop.gate("--data", duck_shop.file("in.csv", "id,note", "1,NA")).status == 1


def test_a_bound_is_in_its_columns_zone(duck_shop):
    options = {
        "defaultTimezone": "America/New_York",
        "minimum": "2024-01-01 00:00:00",
        "maximum": "2024-12-31 23:59:59",
    }
    duck_shop.contract(ID, {"name": "day", "logicalType": "timestamp", "logicalTypeOptions": options})
    load(duck_shop, "in.csv", ["2023-12-31 21:00:00", "2024-12-31 22:00:00"])
    assert duck_shop.good("id") == [(2,)]
    assert duck_shop.quarantined("id") == [(1,)]


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [
        ({"logicalType": "date", "physicalType": "TEXT"}, "2024-01-31", "soon"),
        ({"logicalType": "boolean", "physicalType": "char(1)"}, "Y", "X"),
        (day("yyyy-MM-dd HH:mm:ss"), "2024-01-31 10:30:00", "31.01.2024"),
        (day("ISO8601"), "2024-01-31", "13/04/2024"),
        ({"logicalType": "integer", "logicalTypeOptions": {"format": "u64"}}, 2**64 - 1, 2**64),
        ({"logicalType": "string", "logicalTypeOptions": {"format": "date"}}, "2024-02-29", "2023-02-29"),
        ({"logicalType": "object", "properties": [{"name": "city", "required": True}]}, '"{""city"": 1}"', "{}"),
    ],
)
def test_a_value_is_judged_by_what_is_declared(duck_shop, declared, good, bad):
    duck_shop.contract(ID, declared | {"name": "day"})
    assert load(duck_shop, "in.csv", [good, bad]).status == 0
    assert duck_shop.good("id") == [(1,)]
    assert duck_shop.quarantined("id") == [(2,)]


@pytest.mark.parametrize(
    "typo",
    [
        {"logicalType": "interger"},
        {"logicalTypeOptions": {"min": 5}},
        {"logicalTypeOptions": {"defaultTimeZome": "UTC"}},
    ],
)
def test_a_misspelt_declaration_is_an_error(duck_shop, typo):
    duck_shop.contract(ID, {"name": "day"} | typo)
    assert load(duck_shop, "in.csv", [1]).status == 2


@pytest.mark.parametrize(("field", "source"), [("day interger", {}), ("day int", {"paht": "table:raw.orders"})])
def test_a_misspelt_type_or_source_in_lakelogic_is_an_error(duck_shop, field, source):
    lakelogic(duck_shop.folder, [field], source=source)
    assert load(duck_shop, "in.csv", [1]).status == 2


@pytest.mark.parametrize("step", [{"drop": {"columns": ["day"]}}, {"derive": {"field": "has_email", "sql": "true"}}])
def test_an_unrelated_transformation_excuses_no_missing_field(duck_shop, step):
    lakelogic(duck_shop.folder, ["email string"], transformations=[step])
    assert statuses(duck_shop.gate("--data", save(duck_shop.folder / "in.csv", [1])))["columns"] == "fail"
