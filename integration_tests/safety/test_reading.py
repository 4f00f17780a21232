"""A file is read as its contract declares, and a guess never changes a value."""

import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from integration_tests.loading.support import lakelogic
from integration_tests.safety.support import ID, said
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
    assert (duck_shop.good("id, day"), duck_shop.quarantined("id")) == ([(1, date(2024, 3, 4))], [(2,)] * len(more))


def test_a_format_that_dq_cannot_read_is_refused(duck_shop):
    duck_shop.contract(ID, day("YYYY-'W'ww"))
    refused = load(duck_shop, "in.csv", ["2024-W03"])
    assert (refused.status, "cannot read `ww`" in said(refused), duck_shop.database.tables()) == (2, True, set())


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet", "in.xlsx"])
def test_a_time_is_read_in_its_declared_zone(shop, name):
    options = {"timezone": True, "defaultTimezone": "Europe/Paris"}
    shop.contract(ID, {"name": "day", "logicalType": "timestamp", "logicalTypeOptions": options})
    rows = ["2024-07-01 12:00:00", "2024-03-31 02:30:00"]  # the second is in the hour that the clocks skip
    assert load(shop, name, rows if name in ("in.csv", "in.json") else map(datetime.fromisoformat, rows)).status == 0
    assert (shop.good("id, day at time zone 'UTC'"), shop.quarantined("id")) == (
        [(1, datetime(2024, 7, 1, 10))],
        [(2,)],
    )


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet", "in.xlsx"])
def test_a_null_marker_counts_in_every_format(duck_shop, name):
    duck_shop.contract(ID, {"name": "day", "logicalType": "integer", "required": True})
    assert load(duck_shop, name, [7, -999], "--data-option", "null_values=-999").status == 0
    assert (duck_shop.good("id, day"), duck_shop.quarantined("id, day")) == ([(1, 7)], [(2, None)])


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
    assert (duck_shop.good("id, day"), duck_shop.quarantined("id")) == ([(1, date(2024, 1, 11))], [(2,)])


def test_a_file_with_one_name_twice_is_split_by_the_rules_suggested_for_it(duck_shop):
    data = duck_shop.file("in.csv", "id,size,size", *(f"{n},{n % 3},{n % 5}" for n in range(1, 60)))
    suggested = dq_run("suggest", "--data", data, "--format", "odcs", cwd=duck_shop.folder)
    (duck_shop.folder / "orders.yaml").write_text(suggested.out)
    assert duck_shop.run("split", "--data", data, "--good", "table:good").status == 0
    assert duck_shop.good("id, size, size_2") == [(n, n % 3, n % 5) for n in range(1, 60)]


def test_a_transformation_does_not_turn_versions_into_numbers(duck_shop):
    lakelogic(duck_shop.folder, transformations=[{"sql": "select id, day from source"}])
    refused = load(duck_shop, "in.csv", ["1.9", "1.10"])
    assert (refused.status, "Declare its type" in refused.err, duck_shop.database.tables()) == (2, True, set())
