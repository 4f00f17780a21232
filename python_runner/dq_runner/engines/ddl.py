"""The statements that create a table, add a column and widen one, in each dialect."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

import sqlglot
from sqlglot import exp

from dq_runner.engines import quoting
from dq_runner.errors import DqError, choices

DIALECTS = ("postgres", "duckdb", "mysql", "tsql", "snowflake", "redshift", "oracle", "bigquery", "databricks", "trino")
_OTHER_NAMES = {"postgresql": "postgres", "greenplum": "postgres", "mariadb": "mysql", "singlestore": "mysql"}
_OTHER_NAMES |= {"mssql": "tsql", "mssqlnative": "tsql", "sqlserver": "tsql", "googlebigquery": "bigquery"}


@dataclass(frozen=True, slots=True)
class DdlColumn:
    name: str
    type: str
    """As PostgreSQL writes it."""
    length: int | None
    """None if there is no limit."""
    scale: int | None
    is_text: bool


def comment(text: str) -> str:
    return "-- " + " ".join(text.splitlines())


class Ddl:
    def __init__(self, dialect: str) -> None:
        self.dialect = _OTHER_NAMES.get(dialect.lower(), dialect.lower())
        if self.dialect not in DIALECTS:
            raise DqError(f"dq writes no DDL for {dialect}. Pass --dialect. {choices(dialect, DIALECTS)}")
        self.is_proven = self.dialect in ("postgres", "duckdb")
        """Its statements check the database before they change it, and run in a transaction."""
        self.widens_only_if_narrower = self.dialect == "postgres"
        """Its statement leaves a column that is wide enough as it is, so one script serves every environment."""

    def name(self, *parts: str | None, exact: bool = False) -> str:
        """Quoted, in the letter case that the engine gives the unquoted name, unless the name is `exact`."""
        names = [exp.to_identifier(part, quoted=exact or not re.fullmatch(r"\w+", part)) for part in parts if part]
        if self.dialect in ("postgres", "redshift", "snowflake", "oracle"):
            names = [sqlglot.Dialect.get_or_raise(self.dialect).normalize_identifier(name) for name in names]
        return ".".join(name.sql(self.dialect, identify=True) for name in names)

    def type(self, column: DdlColumn) -> str:
        return exp.DataType.build(column.type, dialect="postgres").sql(self.dialect)

    def script(self, sections: Sequence[str]) -> str:
        """Sections as one transaction, after what they need."""
        body = list(sections)
        if any("CALL pg_temp.dq_widen(" in section for section in body):
            body.insert(0, files(__package__).joinpath("postgres/widen.sql").read_text(encoding="utf-8").strip())
        if self.is_proven:
            return "\n\n".join(["BEGIN;", *body, "COMMIT;"]) + "\n"
        caution = (
            f"-- These {self.dialect} statements do not look at the database first. Check that no column is wider\n"
            "-- already, and add NOT NULL and defaults where your engine drops them on a change of type."
        )
        return "\n\n".join([caution, *body]) + "\n"

    def create(
        self, table: str, fields: Sequence[DdlColumn], key: Sequence[str], links: Sequence[tuple[str, str, str]]
    ) -> str:
        lines = [f"{self.name(field.name)} {self.type(field)}" for field in fields]
        lines += [f"PRIMARY KEY ({', '.join(map(self.name, key))})"] if key else []
        lines += [f"FOREIGN KEY ({self.name(own)}) REFERENCES {parent} ({self.name(to)})" for own, parent, to in links]
        guard = "" if self.dialect in ("tsql", "oracle") else "IF NOT EXISTS "
        return f"CREATE TABLE {guard}{table} (\n  " + ",\n  ".join(lines) + "\n);"

    def add(self, table: str, field: DdlColumn) -> str:
        guarded = self.is_proven or self.dialect in ("snowflake", "bigquery")
        keyword = "" if self.dialect in ("tsql", "oracle") else "COLUMN IF NOT EXISTS " if guarded else "COLUMN "
        return f"ALTER TABLE {table} ADD {keyword}{self.name(field.name)} {self.type(field)};"

    def widen(self, table: str, field: DdlColumn, *, exact: bool) -> str | None:
        """None where the engine keeps no such length."""
        column = self.name(field.name, exact=exact)
        if self.dialect == "oracle":
            return f"ALTER TABLE {table} MODIFY ({column} {self.type(field)});"
        action = exp.AlterColumn(this=exp.var(column), dtype=exp.DataType.build(field.type, dialect="postgres"))
        alter = f"ALTER TABLE {table} {action.sql(self.dialect)};"
        if self.dialect == "postgres":
            size = "NULL" if field.length is None else str(field.length)
            scale = f", {field.scale}" if field.scale else ""
            return f"{comment(alter)}\nCALL pg_temp.dq_widen({quoting.text(table)}, {quoting.text(field.name)}, {size}{scale});"
        if self.dialect != "duckdb":
            return alter
        if field.is_text:
            return None
        # DuckDB has no conditional DDL, so a column that is wider already stops the transaction.
        new = f"CAST(NULL AS {self.type(field)})"
        refusal = quoting.text(f"{table}.{column} is wider than {self.type(field)} already. Take its statements out.")
        common = f"typeof(coalesce((SELECT {column} FROM {table} LIMIT 0), {new}))"
        return f"SELECT error({refusal})\nWHERE {common} <> typeof({new});\n{alter}"
