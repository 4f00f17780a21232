"""A folder with a contract, in which commands are run as a new user would: with no option but those that name things."""

from dataclasses import dataclass
from pathlib import Path

from integration_tests.engines.database import Database
from integration_tests.formats.support import odcs, write
from integration_tests.loads.support import lines
from tests.support import dq_run

ID = {"name": "id", "logicalType": "integer", "required": True, "primaryKey": True}
AMOUNT = {"name": "amount", "logicalType": "integer", "logicalTypeOptions": {"minimum": 0}}
NOT_EMPTY = {"id": "not_empty", "metric": "rowCount", "mustBeGreaterThan": 0}


def own_rule(rule_id, kind, **parameters):
    """One of dq's own rules, as a contract holds it."""
    return {"id": rule_id, "type": "custom", "engine": "dq", "implementation": {"type": kind, **parameters}}


def said(run):
    return " ".join((run.out + run.err).split())


def statuses(run):
    return {name: result["status"] for name, result in run.results.items()}


@dataclass
class Shop:
    folder: Path
    database: Database
    env: dict | None = None

    def contract(self, *properties, quality=(), **more):
        table = {"name": "orders", "properties": list(properties), "quality": list(quality)}
        return write(self.folder, "orders.yaml", odcs(table, **more))

    def file(self, name, *rows):
        return lines(self.folder / name, *rows).name

    def run(self, command, *options):
        return dq_run(command, "orders.yaml", *self.database.arguments, *options, cwd=self.folder, env=self.env)

    def gate(self, *options):
        return self.run("gate", "--format", "json", *options)

    def load(self, name, rows, *options):
        """`rows` are a file's lines, with spaces between them."""
        return self.run("split", "--data", self.file(name, *rows.split()), "--good", "table:good", *options)

    def release(self, *options):
        return self.run("split", "--release", "--good", "table:good", *options)

    def good(self, columns="id, amount"):
        return self.database.rows(f"select {columns} from good order by 1")

    def quarantined(self, columns="id, amount"):
        return self.database.rows(f"select {columns} from good_quarantine order by 1")


def history_text(database):
    """Every row of every table of history."""
    return repr([database.rows(f"select * from dv_ops.{table}") for table in sorted(database.tables("dv_ops"))])
