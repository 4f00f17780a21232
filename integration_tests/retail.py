"""Tables for the records of Hop's retail sample, with rows that break none of its rules."""

import json

from tests.support import shared

SOURCES = "hop/retail-example/sources"
_TYPES = {1: "numeric(12, 2)", 2: "varchar(80)", 3: "date", 4: "boolean", 5: "integer", 6: "numeric", 9: "timestamp"}
_ANY_VALUE = {2: "'a'", 3: "date '2026-01-01'", 4: "true", 9: "timestamp '2026-01-01'"}
_CLEAN = {
    "segment": "'RETAIL'",
    "loyalty_tier": "'GOLD'",
    "order_status": "'NEW'",
    "preferred_channel": "'SMS'",
    "language_code": "'fr'",
    "newsletter_opt_in": "'Y'",
}


def project():
    return shared("samples/hop/retail")


def create_table(database, table, fields, rows=3):
    columns = ", ".join(
        f"cast({_CLEAN.get(field['name']) or _ANY_VALUE.get(field['hopType'], 'n')} as {_TYPES[field['hopType']]}) as {field['name']}"
        for field in fields
    )
    database.execute(f"create table {table} as select {columns} from generate_series(1, {rows}) as numbers (n)")


def create_sources(database):
    for path in (project() / "work/edw-catalog" / SOURCES).glob("*.json"):
        record = json.loads(path.read_text())
        if record.get("physicalTable"):
            create_table(database, record["physicalTable"]["tableName"], record["dvSource"]["fields"])
