#!/usr/bin/env python3
"""Load the benchmark workloads and write their rules in several tools' formats.

w1 "deep": one table `orders`, --rows rows x 12 columns, 40 rules.
w2 "wide": --tables tables of 2,000 rows x 6 columns, 10 rules each.

    workload.py --dsn postgresql://user@localhost/bench --out out
    workload.py --duckdb bench.duckdb --out out --tables 0

Every value derives from the row number `i`, and defects sit on fixed residues of
`i % 1000`, so each rule's result is known without asking a database. Tables are
replaced in the schema `dq_bench`; the folders OUT/w1 and OUT/w2 are rewritten.
"""

from __future__ import annotations

import argparse
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import psycopg
import yaml

SCHEMA = "dq_bench"
NAMESPACE = "hop/bench/sources"
PERIOD = 1000
WIDE_ROWS = 2000
EMAIL = r"^[a-z0-9._]+@[a-z0-9.]+[.][a-z]{2,}$"
STATUSES = ["NEW", "SHIPPED", "DELIVERED", "CANCELLED"]
CHANNELS = ["WEB", "STORE", "PHONE"]
COUNTRIES = ["US", "DE", "FR", "GB", "JP", "BR", "IN"]
ADDRESS = "'user' || cast(i as varchar) || '@example.com'"
MOMENT = "timestamp '2024-01-01' + (i % 86400) * interval '1 second'"
HOP_TYPES = {
    "bigint": ("Integer", 5),
    "integer": ("Integer", 5),
    "numeric": ("Number", 1),
    "varchar": ("String", 2),
    "date": ("Date", 3),
    "timestamp": ("Timestamp", 9),
}
Json = dict[str, Any]


@dataclass(frozen=True)
class Defect:
    """Rows whose `i % PERIOD` is in `residues` hold `value` and break the named rules."""

    residues: range  # within 1..PERIOD-1, disjoint from the column's other defects
    value: str
    breaks: tuple[str, ...]

    def count(self, rows: int) -> int:
        return sum((rows - residue) // PERIOD + 1 for residue in self.residues)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    clean: str
    defects: tuple[Defect, ...] = ()

    def sql(self) -> str:
        cases = "".join(
            f"when i % {PERIOD} between {d.residues[0]} and {d.residues[-1]} then {d.value} " for d in self.defects
        )
        value = f"case {cases}else {self.clean} end" if cases else self.clean
        return f"cast({value} as {self.type}) as {self.name}"


@dataclass(frozen=True)
class Rule:
    id: str
    type: str
    column: str
    parameters: Json


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    columns: list[Column]
    rules: list[Rule]


def rule(kind: str, column: str = "", label: str = "", **parameters: Any) -> Rule:
    return Rule(f"{column or 'table'}_{label or kind.lower()}", kind, column, parameters)


def defect(first: int, width: int, value: str, *breaks: str) -> Defect:
    return Defect(range(first, first + width), value, breaks)


def cycle(values: list[str]) -> str:
    whens = " ".join(f"when {n} then '{value}'" for n, value in enumerate(values))
    return f"case i % {len(values)} {whens} end"


def deep(rows: int) -> Table:
    columns = [
        Column("id", "bigint", "i"),
        Column("customer_id", "integer", "1 + i % 100000", (defect(1, 1, "null", "not_null"),)),
        Column("quantity", "integer", "1 + i % 10", (defect(10, 2, "0", "range", "allowed_values"),)),
        Column("priority", "integer", "1 + i % 5"),
        Column("amount", "numeric(12,2)", "(i % 99991) * 0.01", (defect(20, 3, "-1", "floor"),)),
        Column(
            "discount", "numeric(5,2)", "(i % 50) * 0.01", (defect(100, 100, "null", "not_null", "null_ratio_max"),)
        ),
        Column("status", "varchar(12)", cycle(STATUSES)),
        Column("channel", "varchar(12)", cycle(CHANNELS), (defect(30, 4, "''", "not_empty_string", "allowed_values"),)),
        Column(
            "country",
            "varchar(4)",
            cycle(COUNTRIES),
            (defect(40, 5, "'USA'", "allowed_values", "regex", "max_length"),),
        ),
        Column(
            "email",
            "varchar(80)",
            ADDRESS,
            (defect(50, 6, "null", "not_null", "null_ratio_max"), defect(60, 7, "'not-an-email'", "regex")),
        ),
        Column("order_date", "date", "date '2024-01-01' + cast(i % 730 as integer)"),
        Column("created_at", "timestamp", MOMENT),
    ]
    allowed: dict[str, list[Any]] = {
        "status": STATUSES,
        "channel": CHANNELS,
        "country": COUNTRIES,
        "quantity": [*range(1, 11)],
        "priority": [*range(1, 6)],
    }
    return Table(
        "orders",
        rows,
        columns,
        [
            *(rule("NOT_NULL", column.name) for column in columns),
            *(
                rule("RANGE", name, min=1, max=top)
                for name, top in {"id": rows, "customer_id": 100000, "quantity": 10, "priority": 5}.items()
            ),
            rule("RANGE", "amount", "floor", min=0),
            rule("RANGE", "amount", "cap", max=1000),
            rule("RANGE", "discount", "floor", min=0),
            rule("RANGE", "discount", "cap", max=1),
            *(rule("ALLOWED_VALUES", name, values=values) for name, values in allowed.items()),
            rule("ALLOWED_VALUES", "status", "known", values=["DRAFT", *STATUSES, "RETURNED"]),
            rule("REGEX", "email", pattern=EMAIL),
            rule("REGEX", "country", pattern="^[A-Z]{2}$"),
            rule("REGEX", "status", pattern="^[A-Z]+$"),
            rule("MIN_LENGTH", "country", min=2),
            rule("MAX_LENGTH", "country", max=2),
            rule("MAX_LENGTH", "email", max=60),
            rule("MAX_LENGTH", "status", max=10),
            *(rule("NOT_EMPTY_STRING", name) for name in ("status", "channel", "email")),
            *(rule("NULL_RATIO_MAX", name, maxRatio=0.05) for name in ("discount", "email")),
            rule("MIN_ROW_COUNT", min=1),
            rule("MAX_ROW_COUNT", max=2 * rows),
        ],
    )


def wide(number: int) -> Table:
    width = 1 + number % 7
    return Table(
        f"wide_{number:04d}",
        WIDE_ROWS,
        [
            Column("id", "bigint", "i"),
            Column("customer_id", "integer", "1 + i % 500", (defect(1, width, "null", "not_null"),)),
            Column("amount", "numeric(12,2)", "(i % 997) * 0.5", (defect(20, width + 1, "-1", "range"),)),
            Column("status", "varchar(12)", cycle(STATUSES), (defect(40, width + 2, "'UNKNOWN'", "allowed_values"),)),
            Column("email", "varchar(80)", ADDRESS, (defect(60, width, "null", "null_ratio_max"),)),
            Column("created_at", "timestamp", MOMENT),
        ],
        [
            *(rule("NOT_NULL", name) for name in ("id", "customer_id", "created_at")),
            rule("RANGE", "amount", min=0, max=1000),
            rule("ALLOWED_VALUES", "status", values=STATUSES),
            rule("REGEX", "email", pattern=EMAIL),
            rule("MAX_LENGTH", "email", max=60),
            rule("NOT_EMPTY_STRING", "status"),
            rule("NULL_RATIO_MAX", "email", maxRatio=0.05),
            rule("MIN_ROW_COUNT", min=1),
        ],
    )


def truth(table: Table, r: Rule) -> Json:
    """The closed-form result. For a null ratio, `violating_rows` is the null count."""
    p = r.parameters
    if not r.column:
        return {"violating_rows": None, "passed": p.get("min", 0) <= table.rows <= p.get("max", table.rows)}
    count = sum(
        d.count(table.rows)
        for c in table.columns
        for d in c.defects
        if r.id in [f"{c.name}_{label}" for label in d.breaks]
    )
    return {"violating_rows": count, "passed": count <= p.get("maxRatio", 0) * table.rows}


def violation(r: Rule, engine: str) -> str:
    """The SQL condition that is true on the rows a column rule counts."""
    c, p = r.column, r.parameters
    match r.type:
        case "NOT_NULL" | "NULL_RATIO_MAX":
            return f"{c} is null"
        case "RANGE":
            return " or ".join(f"{c} {op} {p[k]}" for k, op in (("min", "<"), ("max", ">")) if k in p)
        case "ALLOWED_VALUES":
            return f"{c} not in ({', '.join(map(repr, p['values']))})"
        case "REGEX" if engine == "duckdb":
            return f"not regexp_matches({c}, '{p['pattern']}')"
        case "REGEX":
            return f"{c} !~ '{p['pattern']}'"
        case "MIN_LENGTH":
            return f"length({c}) < {p['min']}"
        case "MAX_LENGTH":
            return f"length({c}) > {p['max']}"
        case "NOT_EMPTY_STRING":
            return f"{c} = ''"
    raise ValueError(f"{r.type} is not a column rule")


def floor_sql(table: Table, engine: str) -> str:
    """One scan: the table's name, then one number per rule, in rule order."""
    items = [f"count(*) filter (where {violation(r, engine)})" if r.column else "count(*)" for r in table.rules]
    body = "".join(f",\n  {item} as {r.id}" for item, r in zip(items, table.rules, strict=False))
    return f"select '{table.name}' as table_name{body}\nfrom {SCHEMA}.{table.name};\n"


def soda_check(r: Rule) -> Json:
    p, named = r.parameters, {"name": r.id, "qualifier": r.id}
    if not r.column:
        side = "greater" if "min" in p else "less"
        return {"row_count": {**named, "threshold": {f"must_be_{side}_than_or_equal": p.get("min", p.get("max"))}}}
    if r.type == "NOT_NULL":
        return {"missing": named}
    if r.type == "NULL_RATIO_MAX":
        limit = {"metric": "percent", "must_be_less_than_or_equal": 100 * p["maxRatio"]}
        return {"missing": {**named, "threshold": limit}}
    validity: dict[str, Json] = {
        "RANGE": {f"valid_{key}": value for key, value in p.items()},
        "ALLOWED_VALUES": {"valid_values": p.get("values")},
        "REGEX": {"valid_format": {"name": r.id, "regex": p.get("pattern")}},
        "MIN_LENGTH": {"valid_min_length": p.get("min")},
        "MAX_LENGTH": {"valid_max_length": p.get("max")},
        "NOT_EMPTY_STRING": {"invalid_values": [""]},
    }
    return {"invalid": {**named, **validity[r.type]}}


def soda_contract(table: Table, prefix: str) -> Json:
    def checks(column: str) -> list[Json]:
        return [soda_check(r) for r in table.rules if r.column == column]

    return {
        "dataset": f"{prefix}/{table.name}",
        "checks": checks(""),
        "columns": [{"name": c.name, "checks": checks(c.name)} for c in table.columns],
    }


DBT_TESTS = """\
{% test no_rows_where(model, column_name, condition) %}
select {{ column_name }} from {{ model }} where {{ condition }}
{% endtest %}

{% test table_holds(model, condition) %}
select count(*) as row_count from {{ model }} having not ({{ condition }})
{% endtest %}
"""
DBT_PROFILES = """\
bench:
  target: "{{ env_var('BENCH_ENGINE', 'postgres') }}"
  outputs:
    duckdb: {type: duckdb, threads: 4, schema: dq_bench, path: "{{ env_var('BENCH_DUCKDB') }}"}
    postgres:
      type: postgres
      threads: 4
      schema: dq_bench
      host: "{{ env_var('PGHOST') }}"
      port: "{{ env_var('PGPORT') | as_number }}"
      dbname: "{{ env_var('PGDATABASE') }}"
      user: "{{ env_var('PGUSER') }}"
      password: "{{ env_var('PGPASSWORD', '') }}"
"""


def dbt_test(table: Table, r: Rule, engine: str) -> Json:
    p = r.parameters
    arguments: Json = {"column_name": r.column}
    if r.type == "NOT_NULL":
        test = "not_null"
    elif r.type == "ALLOWED_VALUES":
        test = "accepted_values"
        arguments |= {"values": p["values"], "quote": isinstance(p["values"][0], str)}
    elif r.type == "NULL_RATIO_MAX":
        test = "table_holds"
        arguments = {"condition": f"count(*) - count({r.column}) <= {p['maxRatio']} * count(*)"}
    elif not r.column:
        test = "table_holds"
        arguments = {"condition": f"count(*) >= {p['min']}" if "min" in p else f"count(*) <= {p['max']}"}
    else:
        test = "no_rows_where"
        arguments["condition"] = violation(r, engine)
    return {test: {"name": f"{table.name}__{r.id}", "arguments": arguments}}


def hop_record(table: Table) -> Json:
    def binding(r: Rule) -> Json:
        parameters = {
            key: ",".join(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in r.parameters.items()
        }
        return {
            "enabled": True,
            "inlineRule": {
                "id": r.id,
                "name": r.id,
                "type": r.type,
                "severity": "BLOCKING",
                "fieldName": r.column,
                "enabled": True,
                "evaluationHint": "AUTO",
                "parameters": parameters,
            },
        }

    def field(column: Column) -> Json:
        base, _, size = column.type.rstrip(")").partition("(")
        length, _, precision = size.partition(",")
        return {
            "name": column.name,
            "sourceDataType": HOP_TYPES[base][0],
            "length": length,
            "precision": precision,
            "hopType": HOP_TYPES[base][1],
            "primaryKeyPosition": 0,
        }

    return {
        "namespace": NAMESPACE,
        "name": table.name,
        "type": "DV_SOURCE",
        "physicalTable": {"databaseMetaName": "BENCH", "schemaName": SCHEMA, "tableName": table.name},
        "qualityRules": [binding(r) for r in table.rules],
        "dvSource": {
            "sourceType": "DATABASE",
            "deliveryType": "FULL_SNAPSHOT",
            "fields": [field(column) for column in table.columns],
        },
    }


def write(folder: Path, tables: list[Table], engine: str, soda_prefix: str) -> None:
    source = {
        "name": "bench",
        "schema": SCHEMA,
        "tables": [{"name": t.name, "data_tests": [dbt_test(t, r, engine) for r in t.rules]} for t in tables],
    }
    files: dict[str, Any] = {
        "expected.json": {
            f"{NAMESPACE}/{t.name}": {
                "schema": SCHEMA,
                "table": t.name,
                "rows": t.rows,
                "rules": {
                    r.id: {"type": r.type, "column": r.column, "parameters": r.parameters, **truth(t, r)}
                    for r in t.rules
                },
            }
            for t in tables
        },
        "floor.sql": "\n".join(floor_sql(t, engine) for t in tables),
        "count.sql": "".join(f"select count(*) from {SCHEMA}.{t.name};\n" for t in tables),
        "dbt/dbt_project.yml": {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}},
        "dbt/profiles.yml": DBT_PROFILES,
        "dbt/macros/tests.sql": DBT_TESTS,
        "dbt/models/sources.yml": {"version": 2, "sources": [source]},
        **{f"soda/{t.name}.yml": soda_contract(t, soda_prefix) for t in tables},
        **{f"catalog/{NAMESPACE}/{t.name}.json": hop_record(t) for t in tables},
    }
    for name, content in files.items():
        if not isinstance(content, str):
            text = json.dumps(content, indent=2) + "\n"  # the round trip avoids YAML anchors
            content = text if name.endswith(".json") else yaml.safe_dump(json.loads(text), sort_keys=False)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")


def load(connection: Any, tables: list[Table], engine: str) -> None:
    connection.execute(f"create schema if not exists {SCHEMA}")
    for table in tables:
        name, columns = f"{SCHEMA}.{table.name}", ", ".join(c.sql() for c in table.columns)
        connection.execute(f"drop table if exists {name}")
        connection.execute(f"create table {name} as select {columns} from generate_series(1, {table.rows}) as g(i)")
        connection.execute(f"vacuum (freeze, analyze) {name}" if engine == "postgres" else "checkpoint")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--dsn", help="PostgreSQL connection string")
    target.add_argument("--duckdb", type=Path, help="DuckDB file, created if missing")
    parser.add_argument("--out", type=Path, required=True, help="output folder")
    parser.add_argument("--rows", type=int, default=5_000_000, help="rows in w1; 0 skips w1")
    parser.add_argument("--tables", type=int, default=100, help="tables in w2; 0 skips w2")
    args = parser.parse_args()
    if args.rows < 0 or args.tables < 0:
        parser.error("--rows and --tables must not be negative")
    engine = "duckdb" if args.duckdb else "postgres"
    connection: Any = duckdb.connect(args.duckdb) if args.duckdb else psycopg.connect(args.dsn, autocommit=True)
    prefix = f"bench/{SCHEMA}" if args.duckdb else f"bench/{connection.info.dbname}/{SCHEMA}"
    workloads = {"w1": [deep(args.rows)] if args.rows else [], "w2": [wide(n) for n in range(args.tables)]}
    with connection:
        for name, tables in workloads.items():
            if tables:
                load(connection, tables, engine)
                shutil.rmtree(args.out / name, ignore_errors=True)
                write(args.out / name, tables, engine, prefix)
                print(f"{name}: {len(tables)} table(s), {sum(len(t.rules) for t in tables)} rules")


if __name__ == "__main__":
    main()
