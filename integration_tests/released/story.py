"""The runs from which each release's recorded history comes. Each table has a fate of its own.

The tables are in a DuckDB file. On DuckDB history is in that file too, and on any other engine it is apart from them.
"""

import json
from pathlib import Path

import duckdb
import yaml

from tests.support import ROOT

CONTRACT = "shop.odcs.yaml"
TABLES = (
    *("sound", "refunded", "steady", "halves", "sampled", "filtered", "grown", "selected", "delivered", "learning"),
    *("staged", "swapped", "stores", "watched", "shared"),
)
WITH_A_BAD_ROW = ("refunded", "halves", "staged", "stores", "watched", "shared", "former")
LEARNING_RULES = {
    "steady": {"type": "row_count_delta", "max_change": "50%"},
    "learning": {"type": "anomaly"},
}


def _rule(name: str, **implementation: object) -> dict:
    return {"id": name, "type": "custom", "engine": "dq", "implementation": implementation}


def write_contract(path: Path, *tables: str) -> None:
    """Every table has the rules TABLE-present and TABLE-positive, and some have TABLE-usual."""
    schema = []
    for table in tables:
        on_amount = [_rule(f"{table}-present", type="not_null"), _rule(f"{table}-positive", type="range", min=0)]
        learning = [_rule(f"{table}-usual", **LEARNING_RULES[table])] if table in LEARNING_RULES else []
        schema.append({"name": table, "quality": learning, "properties": [{"name": "amount", "quality": on_amount}]})
    heading = {"apiVersion": "v3.0.2", "kind": "DataContract", "id": path.name.split(".")[0], "version": "1.0.0"}
    path.write_text(yaml.safe_dump(heading | {"status": "active", "schema": schema}))


def change(folder: Path, *statements: str) -> None:
    with duckdb.connect(folder / "warehouse.duckdb") as warehouse:
        for statement in statements:
            warehouse.execute(statement)


def set_up(folder: Path, package: Path = ROOT) -> None:
    """Writes the tables, the files, the contracts and the dbt project. A bad row has the id 1."""
    rows = "select n as id, 10 as amount, current_date - cast(n % 20 + 1 as int) as day from range(1, 201) as t (n)"
    change(folder, *(f"create table {table} as {rows}" for table in (*TABLES, "former", "staging", "fresh")))
    change(folder, *(f"update {table} set amount = -1 where id = 1" for table in WITH_A_BAD_ROW))
    (folder / "monday.csv").write_text("id,amount\n1,-1\n2,10\n")
    (folder / "tuesday.csv").write_text("id,amount\n3,10\n4,10\n")
    write_contract(folder / CONTRACT, *TABLES)
    write_contract(folder / "old.odcs.yaml", "former")
    write_contract(folder / "new.odcs.yaml", "fresh")

    def tested(name: str, test: str, **arguments: int) -> dict:
        return {"name": name, "columns": [{"name": "amount", "data_tests": [{test: {"arguments": arguments}}]}]}

    target = {"type": "duckdb", "path": str(folder / "warehouse.duckdb")}
    documents = {
        "dbt_project.yml": {"name": "mart", "profile": "mart"},
        "profiles.yml": {"mart": {"target": "default", "outputs": {"default": target}}},
        "packages.yml": {"packages": [{"local": str(package)}]},
        "models/tests.yml": {
            "models": [tested("customers", "dq.range", min=0), tested("payments", "dq.range", min=0)],
            "sources": [{"name": "raw", "schema": "main", "tables": [tested("shared", "dq.range", max=100)]}],
        },
    }
    (folder / "mart/models").mkdir(parents=True)
    for name, document in documents.items():
        (folder / "mart" / name).write_text(yaml.safe_dump(document))
    for model, source in (("customers", "sound"), ("payments", "refunded")):
        (folder / f"mart/models/{model}.sql").write_text(f"select * from main.{source}")
    (folder / "mart/dbt_packages").mkdir()
    (folder / "mart/dbt_packages/dq").symlink_to(package)


_WAREHOUSE = ("--connect", "warehouse.duckdb", "--history", "warehouse.duckdb")
_STORED = (*_WAREHOUSE, "--persist", "--strict-history")


def _measure(table: str, *options: str) -> tuple[str, ...]:
    return ("dq-run", "measure", CONTRACT, "--subject", table, *_STORED, *options)


def _add_a_row(table: str) -> tuple[str, str]:
    return ("sql", f"insert into {table} values (201, 10, current_date)")


_FIRST_STEPS = [
    _measure("sound"),
    _measure("refunded"),
    ("dq-run", "history", "ack", CONTRACT, *_WAREHOUSE, "--rule", "refunded-positive", "--comment", "Refunds"),
    *[_measure("steady")] * 2,
    *(_measure("halves", "--where", f"id = {number}") for number in (1, 2)),
    *(_measure("sampled"), _add_a_row("sampled"), _measure("sampled", "--sample", "50")),
    *(_measure("filtered"), _add_a_row("filtered"), _measure("filtered", "--where", "id < 100")),
    *(_measure("grown", "--incremental", "id"), _add_a_row("grown"), _measure("grown", "--incremental", "id")),
    _measure("selected", "--id", "selected-present"),
    *(_measure(table, "--data", f"{day}.csv") for table in ("delivered", "learning") for day in ("monday", "tuesday")),
    *(_measure("staged"), _measure("staged", "--table", "staging")),
    _measure("swapped", "--table", "staging"),
    _measure("shared"),
    ("dbt", "build", "--project-dir", "mart", "--profiles-dir", "mart", "--vars", json.dumps({"dq_history": True})),
]
STEPS = {
    "0.1": _FIRST_STEPS,
    "0.2": [
        *_FIRST_STEPS,
        *(_measure("stores", "--where", f"id = {number}", "--series", f"store {number}") for number in (1, 2)),
        ("dq-run", "measure", "old.odcs.yaml", *_STORED),
        ("dq-run", "history", "retire", "old.odcs.yaml", *_WAREHOUSE, "--subject", "former", "--comment", "Replaced"),
        _measure("watched"),
        ("dq-run", "monitor", "--table", "watched", "--exclude", "id", *_STORED),
    ],
}
"""By release, each step as a program and its arguments. 0.1 had no named series, no retirement and no monitor."""
