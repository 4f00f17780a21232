"""Small contracts, and reading back what a split wrote with other libraries than it used."""

import csv
import json
from decimal import Decimal

import deltalake
import pyarrow
import pyarrow.parquet

from integration_tests.formats.support import odcs, write

POSITIVE = {"name": "positive", "sql": "amount > 0"}


def lakelogic(folder, fields=(), rules=(), name="orders.yaml", **more):
    """`fields` are mappings, or a name and a type in one text. Every row needs an id."""
    listed = [one if isinstance(one, dict) else dict(zip(("name", "type"), one.split(), strict=True)) for one in fields]
    model = {"fields": [{"name": "id", "type": "int", "required": True}, *listed]}
    document = {"version": "1", "dataset": "orders", "model": model, "quality": {"row_rules": list(rules)}}
    return write(folder, name, document | more)


def typed_contract(folder, **types):
    """An ODCS contract. Each type is a logical one, and perhaps a physical one after a space."""
    has_id = {
        "name": "id",
        "logicalType": "integer",
        "quality": [{"id": "has_id", "metric": "nullValues", "mustBe": 0}],
    }
    properties = [
        dict(zip(("name", "logicalType", "physicalType"), (name, *kind.split(" ", 1)), strict=False))
        for name, kind in types.items()
    ]
    return write(folder, "orders.odcs.yaml", odcs({"name": "orders", "properties": [has_id, *properties]}))


def lines(path, *texts):
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return path


def rows_in(path):
    """The rows of a file, a folder or a Delta table, as mappings."""
    if (path / "_delta_log").is_dir():
        found = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path)).execute("select * from t")
        return pyarrow.table(found.read_all()).to_pylist()
    if path.is_dir():
        return [row for part in sorted(path.glob("part-*")) for row in rows_in(part)]
    if not path.exists():
        return []
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return list(csv.DictReader(file))
        return [json.loads(line, parse_float=Decimal, parse_constant=_refuse) for line in file]


def _refuse(constant):
    raise AssertionError(f"{constant} is not valid JSON")


def column(path, name="id"):
    return [row[name] for row in rows_in(path)]


def ids(path):
    return sorted(int(value) for value in column(path))


def place_options(side, path):
    """The options that name a file, a folder or, if it is called delta, a Delta table."""
    return {side: path} | ({f"{side}_format": "delta"} if path.name.startswith("delta") else {})
