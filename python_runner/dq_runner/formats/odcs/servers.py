"""The server of a contract: a database to connect to, or files to read."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dq_runner.connections import Connection, from_url
from dq_runner.engines.column_types import read_type
from dq_runner.engines.mysql.urls import mysql
from dq_runner.engines.postgres.urls import postgres
from dq_runner.errors import DqError, choices
from dq_runner.formats.contracts import beside
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.odcs.elements import Element
from dq_runner.formats.odcs.standard import Standard
from dq_runner.model.rules import DataFile, DeclaredColumn, Notation

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_FILES = ("local", "s3", "azure", "gcs", "sftp")
_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "sqlserver": "tsql", "synapse": "tsql"}
_DIALECTS |= dict.fromkeys(_FILES, "duckdb")
_DIALECTS |= {
    name: name
    for name in (
        *("postgres", "duckdb", "sqlite", "athena", "bigquery", "clickhouse", "databricks", "hive", "mysql"),
        *("oracle", "presto", "redshift", "snowflake", "trino"),
    )
}
_TYPES = {
    "string": "VARCHAR",
    "integer": "BIGINT",
    "number": "DECIMAL",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "time": "TIME",
}


def with_variables(text: str, variables: Mapping[str, str], where: object = None) -> str:
    """A variable without a value is an error at `where`; with no such place, it stays as it is written."""

    def value(found: re.Match[str]) -> str:
        given = variables.get(found[1]) or os.environ.get(found[1]) or found[2]
        if given is None and where is not None:
            raise DqError(f"{where}: the variable {found[1]} is not set. Export it, or pass --var.")
        return found[0] if given is None else given

    return _VARIABLE.sub(value, text)


def file_address(pattern: str, table: Element) -> str:
    return re.sub(r"(?<!\$)\{(model|object|table)\}", lambda found: table.physical_name, pattern)


def declared_columns(table: Element) -> dict[str, DeclaredColumn]:
    return {child.physical_name: _column_type(child) for child in table.children if not child.obstacle}


def _column_type(column: Element) -> DeclaredColumn:
    notation = (
        Notation(_type_options(column).label("format"), default_zone(column)) if is_of_time(column) else Notation()
    )
    return DeclaredColumn(_declared_type(column), column.entry.label("physicalType") or "", notation)


def _declared_type(column: Element) -> str | None:
    """A timestamp is an instant if the contract says that it has a zone, or which zone it is in. ODCS 3.0 calls one a date."""
    kind, options = (column.entry.label("logicalType") or "").lower(), _type_options(column)
    written = options.label("format") or ""
    if kind == "timestamp" or (kind == "date" and re.search(r"HH|hh|%H|%I|:mm", written)):
        has_zone = options.get("timezone")
        return "TIMESTAMPTZ" if has_zone is True or (has_zone is not False and default_zone(column)) else "TIMESTAMP"
    if kind in ("object", "array") and (column.children or options.map):
        return "JSON"
    return "HUGEINT" if kind == "integer" and written.lower() in ("u64", "i128") else _TYPES.get(kind)


def is_of_time(column: Element) -> bool:
    kind = (column.entry.label("logicalType") or "").lower() or read_type(
        column.entry.label("physicalType") or "text"
    ).kind
    return kind in ("date", "timestamp", "timestamptz", "time")


def _type_options(column: Element) -> Entry:
    """What is wrong with them is an error of the rules that they imply."""
    is_mapping = isinstance(column.entry.get("logicalTypeOptions"), dict)
    return column.entry.child("logicalTypeOptions") if is_mapping else Entry(None, column.entry.file)


def default_zone(column: Element) -> str | None:
    """None for UTC."""
    zone = _type_options(column).label("defaultTimezone")
    return None if (zone or "utc").lower() in ("utc", "etc/utc", "z", "gmt", "etc/gmt") else zone


@dataclass(frozen=True, slots=True)
class Server:
    """What is wrong with a server shows only when it is used, since `--connect` may stand in for it."""

    entry: Entry
    variables: Mapping[str, str] = field(default_factory=dict)
    name: str | None = None
    doubt: str | None = None
    """Why no server could be chosen."""

    def text(self, *keys: str) -> str | None:
        return with_variables(self.entry.label(*keys) or "", self.variables) or None

    def filled(self, *keys: str) -> str | None:
        return with_variables(self.entry.label(*keys) or "", self.variables, self.entry.place(keys[0])) or None

    @property
    def kind(self) -> str:
        kind, scheme = bare_key(self.text("type") or ""), (self.text("endpointUrl") or "").partition("://")[0].lower()
        if kind == "custom" and (scheme or self.text("path", "location")):
            return scheme if scheme in _DIALECTS else "local"
        return kind

    @property
    def dialect(self) -> str | None:
        return _DIALECTS.get(self.kind)

    @property
    def name_mark(self) -> str:
        """What its dialect quotes a name with."""
        return "`" if self.dialect in ("bigquery", "databricks", "hive", "mysql") else '"'

    @property
    def schema(self) -> str | None:
        return None if self.kind == "sqlite" else self.text("schema", "dataset")

    @property
    def database(self) -> str | None:
        """The first part of its tables' names. Where the database is that of the connection itself, they have none."""
        is_connection = self.dialect in ("postgres", "duckdb", "sqlite", "mysql")
        return None if is_connection else self.text("database", "project", "catalog")

    @property
    def files(self) -> str | None:
        return self.text("path", "location") if self.kind in _FILES else None

    def data(self, table: Element) -> DataFile | None:
        if not self.files:
            return None
        address = file_address(self.files, table)
        options = {
            key: value
            for key in ("delimiter", "encoding", "endpointUrl")
            if (value := self.text(key) if key == "endpointUrl" else self.entry.get(key))
        }
        return DataFile(
            beside(Path(str(self.entry.file)), address), self.text("format"), options, declared_columns(table)
        )

    def connection(self, name: str) -> Connection:
        folder = Path(str(self.entry.file)).parent
        if self.doubt:
            raise DqError(self.doubt)
        if self.dialect in ("postgres", "duckdb", "sqlite", "mysql") and not self.files:
            if url := self.filled("endpointUrl"):
                return from_url(name, url, folder)
            if self.dialect in ("postgres", "mysql"):
                connection = postgres if self.dialect == "postgres" else mysql
                settings = {key: self.filled(key) for key in ("host", "port")}
                return connection(name, self.filled("schema"), dbname=self.filled("database"), **settings)
            if file := self.filled("database", "path"):
                return from_url(name, f"{self.dialect}://{file}", folder)
        raise self.entry.problem(
            f"dq cannot connect to the server {name}, of type {self.kind or 'none'}, from the contract alone. "
            "Pass --connect URL, or add a dbt target of that name"
        )


def choose_server(top: Entry, standard: Standard, wanted: str | None, variables: Mapping[str, str]) -> Server:
    servers = {
        entry.label("server") or f"server{number}": entry for number, entry in enumerate(top.children("servers"), 1)
    }
    for entry in servers.values():
        standard.slips(entry, "Server")
    if wanted and wanted not in servers:
        raise DqError(f"{top.file}: has no server {wanted}. {choices(wanted, servers)}")
    if wanted or len(servers) == 1:
        name = wanted or next(iter(servers))
        return Server(servers[name], variables, name)
    nothing = Entry(None, top.file)
    if not servers:
        return Server(nothing)
    doubt = f"{top.place('servers')}: the contract has several servers. Choose one with --server: {', '.join(servers)}."
    if len({(one.label("schema", "dataset"), Server(one).database) for one in servers.values()}) > 1:
        standard.note(
            top,
            "servers",
            "the servers differ in their schema or database, so the connection's default is used. Pass --server",
        )
    # With --connect in their place, what they all agree on still holds.
    first, *others = servers.values()
    keys = ("type", "schema", "dataset", "database", "project", "catalog")
    agreed = {key: first.get(key) for key in keys if all(one.get(key) == first.get(key) for one in others)}
    return Server(Entry(agreed, top.file), variables, " or ".join(servers), doubt)
