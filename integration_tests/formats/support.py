"""Writes rule files and measures them in process, many to a call."""

import json
import re

import yaml

from dq_runner import api
from dq_runner.connections import Connections
from dq_runner.settings.options import ReadOptions
from tests.support import shared


def write(folder, name, document):
    path = folder / name
    path.write_text(document if isinstance(document, str) else yaml.safe_dump(document, sort_keys=False), "utf-8")
    return path


def odcs(*tables, **more):
    return {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1.0.0", "status": "active"} | {
        "schema": list(tables),
        **more,
    }


def measure(database, *files, table=None, where=None, timeout=None, statement_timeout=None, **read):
    connections = Connections.parse([database.url] if database else [])
    options = api.MeasureOptions(
        ReadOptions(**read), connections, table=table, where=where, timeout=timeout, statement_timeout=statement_timeout
    )
    return api.measure([str(file) for file in files], options)


def results(report, key=None):
    return {result.rule_id: result for name, result in report.entries() if key is None or name.endswith(f"/{key}")}


def outcomes(report, key=None):
    """By rule id: the status with the failing rows or, for a rule that counts none, the value. An error is its text."""
    return {
        name: result.message
        if result.status == "error"
        else (result.status, result.value if result.failed_rows is None else result.failed_rows)
        for name, result in results(report, key).items()
    }


class Says:
    """Equal to an error's text that has these words."""

    def __init__(self, words):
        self.words = words

    def __eq__(self, other):
        return isinstance(other, str) and self.words in other

    def __repr__(self):
        return f"Says({self.words!r})"


def manual(name, first, last):
    """The lines of a reference manual from the one that starts with `first` up to the one that starts with `last`."""
    return re.search(rf"(?ms)^{re.escape(first)}.*?(?=^{re.escape(last)})", shared(f"reference/{name}").read_text())[0]


def load_jsonl(database, table, path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    kinds = {int: "integer", float: "double precision", str: "text"}
    columns = ", ".join(f"{name} {kinds[type(value)]}" for name, value in rows[0].items())
    values = ", ".join(f"({', '.join(map(repr, row.values()))})" for row in rows)
    database.execute(f"create table {table} ({columns})", f"insert into {table} values {values}")
