"""The statements that create a table, add a column and widen one, in each dialect."""

import re
from collections.abc import Sequence
from importlib.resources import files

import sqlglot
from sqlglot import exp

from dq_runner.engines import quoting
from dq_runner.errors import DqError, choices
from dq_runner.schema.records import Field
from dq_runner.schema.types import UNBOUNDED, ColumnType, band

DIALECTS = ("postgres", "duckdb", "mysql", "tsql", "snowflake", "redshift", "oracle", "bigquery", "databricks")
_OTHER_NAMES = {"postgresql": "postgres", "greenplum": "postgres", "mariadb": "mysql", "singlestore": "mysql"}
_OTHER_NAMES |= {"mssql": "tsql", "mssqlnative": "tsql", "sqlserver": "tsql", "googlebigquery": "bigquery"}
_PLAIN = {"Boolean": "boolean", "Date": "timestamp", "Timestamp": "timestamp", "Binary": "bytea"}


def portable_type(kind: ColumnType) -> str:
    """The type as PostgreSQL writes it. What is not known is text, which holds anything."""
    length = None if kind.length == UNBOUNDED else kind.length
    if kind.family == "Integer":
        return ("smallint", "integer", "bigint", f"numeric({length},0)")[band(length or 18)]
    if kind.family == "Number":
        if length:
            return f"numeric({length},{kind.scale or 0})"
        return "numeric" if kind.hop == "BigNumber" or kind.length else "double precision"
    if kind.hop in _PLAIN:
        return kind.sql if kind.sql in ("date", "timestamptz", "time") else _PLAIN[kind.hop]
    return f"varchar({length})" if length else "text"


def comment(text: str) -> str:
    return "-- " + " ".join(text.splitlines())


class Ddl:
    def __init__(self, dialect: str) -> None:
        self.dialect = _OTHER_NAMES.get(dialect.lower(), dialect.lower())
        if self.dialect not in DIALECTS:
            raise DqError(f"dq writes no DDL for {dialect}. Pass --dialect. {choices(dialect, DIALECTS)}")
        self.is_proven = self.dialect in ("postgres", "duckdb")
        """Its statements check the database before they change it, and run in a transaction."""

    def name(self, *parts: str | None, exact: bool = False) -> str:
        """Quoted, in the letter case that the engine gives the unquoted name, unless the name is `exact`."""
        names = [exp.to_identifier(part, quoted=exact or not re.fullmatch(r"\w+", part)) for part in parts if part]
        if self.dialect in ("postgres", "redshift", "snowflake", "oracle"):
            names = [sqlglot.Dialect.get_or_raise(self.dialect).normalize_identifier(name) for name in names]
        return ".".join(name.sql(self.dialect, identify=True) for name in names)

    def type(self, kind: ColumnType) -> str:
        return exp.DataType.build(portable_type(kind), dialect="postgres").sql(self.dialect)

    def script(self, sections: Sequence[str]) -> str:
        """Sections as one transaction, after what they need."""
        body = list(sections)
        if any("CALL pg_temp.dq_widen(" in section for section in body):
            body.insert(0, files(__package__).joinpath("widen_postgres.sql").read_text(encoding="utf-8").strip())
        if self.is_proven:
            return "\n\n".join(["BEGIN;", *body, "COMMIT;"]) + "\n"
        caution = (
            f"-- These {self.dialect} statements do not look at the database first. Check that no column is wider\n"
            "-- already, and add NOT NULL and defaults where your engine drops them on a change of type."
        )
        return "\n\n".join([caution, *body]) + "\n"

    def create(
        self, table: str, fields: Sequence[Field], key: Sequence[str], links: Sequence[tuple[str, str, str]]
    ) -> str:
        lines = [f"{self.name(field.name)} {self.type(field.type)}" for field in fields]
        lines += [f"PRIMARY KEY ({', '.join(map(self.name, key))})"] if key else []
        lines += [f"FOREIGN KEY ({self.name(own)}) REFERENCES {parent} ({self.name(to)})" for own, parent, to in links]
        guard = "" if self.dialect in ("tsql", "oracle") else "IF NOT EXISTS "
        return f"CREATE TABLE {guard}{table} (\n  " + ",\n  ".join(lines) + "\n);"

    def add(self, table: str, field: Field) -> str:
        guarded = self.is_proven or self.dialect in ("snowflake", "bigquery")
        keyword = "" if self.dialect in ("tsql", "oracle") else "COLUMN IF NOT EXISTS " if guarded else "COLUMN "
        return f"ALTER TABLE {table} ADD {keyword}{self.name(field.name)} {self.type(field.type)};"

    def widen(self, table: str, field: Field, *, exact: bool) -> str | None:
        """None where the engine keeps no such length."""
        column, kind = self.name(field.name, exact=exact), field.type
        if self.dialect == "oracle":
            return f"ALTER TABLE {table} MODIFY ({column} {self.type(kind)});"
        action = exp.AlterColumn(
            this=exp.var(column), dtype=exp.DataType.build(portable_type(kind), dialect="postgres")
        )
        alter = f"ALTER TABLE {table} {action.sql(self.dialect)};"
        if self.dialect == "postgres":
            size = "NULL" if kind.length == UNBOUNDED else str(kind.length)
            scale = f", {kind.scale}" if kind.family == "Number" and kind.scale else ""
            return f"{comment(alter)}\nCALL pg_temp.dq_widen({quoting.text(table)}, {quoting.text(field.name)}, {size}{scale});"
        if self.dialect != "duckdb":
            return alter
        if kind.family == "String":
            return None
        # DuckDB has no conditional DDL, so a column that is wider already stops the transaction.
        new = f"CAST(NULL AS {self.type(kind)})"
        refusal = quoting.text(f"{table}.{column} is wider than {self.type(kind)} already. Take its statements out.")
        common = f"typeof(coalesce((SELECT {column} FROM {table} LIMIT 0), {new}))"
        return f"SELECT error({refusal})\nWHERE {common} <> typeof({new});\n{alter}"
