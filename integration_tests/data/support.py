"""One small table in every format, a contract for it, and splitting in process."""

import csv
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date

import duckdb
import openpyxl
import pyarrow

from dq_runner import api
from dq_runner.connections import Connections
from dq_runner.limits import time_limits
from dq_runner.model.rules import DeclaredColumn
from dq_runner.workflows.split import find_load, load
from integration_tests.formats.support import write

HEADER = ["id", "zip", "amount", "day", "note"]
ROWS = [
    (1, "007", 1234.5, date(2024, 1, 31), "café"),
    (2, "010", -2.25, date(2024, 2, 1), 'a, "b"; c'),
    (3, "99", 7.0, date(2024, 3, 4), None),
    (None, "123", 0.5, date(2024, 12, 25), "=1+1"),
]
TYPES = {"id": "BIGINT", "zip": "VARCHAR", "amount": "DOUBLE", "day": "DATE", "note": "VARCHAR"}
FIELDS = [
    {"name": "id", "type": "int", "required": True},
    {"name": "zip", "type": "string"},
    {"name": "amount", "type": "double"},
    {"name": "day", "type": "date"},
    {"name": "note", "type": "string"},
]
RULES = [
    {"name": "positive", "sql": "amount > 0", "category": "money"},
    {"name": "zip_size", "sql": "length(zip) = 3", "severity": "warning"},
    {"name": "early", "sql": "day < date '2024-04-01'"},
]
FOUND = {
    "columns": ("pass", 0),
    "id_required": ("fail", 1),
    "positive": ("fail", 1),
    "zip_size": ("warn", 1),
    "early": ("fail", 1),
}


def contract(folder, name="orders.yaml", **more):
    document = {"version": "1.0.0", "dataset": "orders", "model": {"fields": FIELDS}, "quality": {"row_rules": RULES}}
    return write(folder, name, document | more)


def arrow():
    return pyarrow.Table.from_pylist([dict(zip(HEADER, row, strict=True)) for row in ROWS])


def save(path, rows=ROWS):
    """In the format that the name says."""
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows([HEADER, *rows])
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [HEADER, *rows]:
            book.active.append(row)
        for row in book.active.iter_rows():
            for cell in row:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
        book.save(path)
    elif path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as link, link:
            link.execute("create table orders (id integer, zip text, amount real, day date, note text)")
            link.executemany("insert into orders values (?, ?, ?, ?, ?)", [(*r[:3], str(r[3]), r[4]) for r in rows])
    else:
        options = {".json": "format json, array", ".jsonl": "format json", ".parquet": "format parquet"}[path.suffix]
        with closing(duckdb.connect()) as link:
            link.register("rows", arrow())
            link.execute(f"copy rows to '{path}' ({options})")
    return path


def iceberg_catalog(folder):
    from pyiceberg.catalog import load_catalog

    folder.mkdir(exist_ok=True)
    catalog = load_catalog("default", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", arrow().schema)
    table.append(arrow())
    return table


def options(data=None, connect=None, **more):
    connections = Connections.parse([str(connect)] if connect else [])
    return api.MeasureOptions(connections=connections, data=(str(data),) if data else (), **more)


def measure(rules, data=None, **more):
    return api.measure([str(rules)], options(data, **more))


def split(rules, given, **places):
    stated = {name: value if isinstance(value, bool | float | dict) else str(value) for name, value in places.items()}
    asked = replace(given, split=api.SplitOptions(**stated))
    with time_limits(asked.timeout, asked.statement_timeout):
        return load(find_load(rules, asked)).report.subjects[0].split


def read(path, columns="*"):
    with closing(duckdb.connect()) as link:
        return link.execute(f"select {columns} from '{path}' order by all").fetchall()


def declared(types):
    return {name: DeclaredColumn(kind) for name, kind in types.items()}
