"""Soda's connection files: the `data_source NAME` sections of Soda 3, and the data source file of Soda 4."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dq_runner.connections import Connection, from_url
from dq_runner.engines.addresses import from_target
from dq_runner.engines.postgres.urls import postgres
from dq_runner.errors import DqError, choices
from dq_runner.files import read_text
from dq_runner.formats.documents import plain, read_mapping
from dq_runner.formats.entries import Entry
from dq_runner.formats.soda.variables import Variables

_RENAMED = {"username": "user", "connection_timeout": "connect_timeout"}
_SERVERS = {
    "postgres": {"database": "dbname"},
    "redshift": {"database": "dbname"},
    "mysql": {},
    "snowflake": {},
}
"""The types that dq connects to beside DuckDB, each with the keys that a dbt target names otherwise."""


def read_connection(name: str | None, address: str) -> Connection:
    """`name` chooses among the data sources of a file that has several."""
    with _without_quoting():
        top = Entry(read_mapping(Path(address).expanduser()), address)
    headers = {found[1]: key for key in top.map if (found := re.fullmatch(r"(?i)data[_ ]source\s+(\S+)", key.strip()))}
    sources = {source: top.child(key) for source, key in headers.items()}
    if not sources and top.has("type") and top.has("connection"):
        sources = {top.label("name") or "default": top}
    if not sources:
        raise DqError(
            f"{address}: is no connection file of Soda. It needs `data_source NAME`, or `type` and `connection`."
        )
    if name is None and len(sources) > 1:
        raise DqError(
            f"{address}: has the data sources {', '.join(sources)}. Choose one, as in --connect NAME={address}."
        )
    if name is not None and name not in sources:
        raise DqError(f"{address}: has no data source {name}. {choices(name, sources)}")
    name = name or next(iter(sources))
    return _connection(name, sources[name])


@contextmanager
def _without_quoting() -> Iterator[None]:
    """What is wrong with a line of YAML may be a password."""
    try:
        yield
    except DqError as error:
        if not (line := re.match(r".*?, line \d+", str(error))):
            raise
        raise DqError(f"{line[0]}: is not valid YAML. Check the indentation, and put a password in quotes.") from None


def _connection(name: str, source: Entry) -> Connection:
    kind = source.need("type").lower()
    written = {**source.map, **source.child("connection").map}
    keys = {**_RENAMED, **_SERVERS.get(kind, {})}
    settings: dict[str, Any] = {
        keys.get(key.lower(), key.lower()): plain(Variables(is_secret=True).filled(value, source.place(key)))
        for key, value in written.items()
        if key.lower() not in ("type", "name", "connection") and value is not None
    }
    settings = {key: value if isinstance(value, bool | dict | list) else str(value) for key, value in settings.items()}
    schema = settings.pop("schema", None)
    if kind == "duckdb":
        return _duckdb(
            name, source, settings.get("path") or settings.get("database"), schema or settings.get("schema_name")
        )
    if kind not in _SERVERS:
        raise source.problem(f"dq cannot connect to {kind} from this file. Use a dbt target, with --target", "type")
    if kind == "postgres":
        if file := settings.pop("password_file", None):
            settings["password"] = read_text(Path(file)).strip()
        return postgres(name, schema, search_path=schema, **settings)
    settings |= {"port": int(settings["port"])} if settings.get("port", "").isdecimal() else {}
    return from_target(name, {"type": kind, **settings, **({"schema": schema} if schema else {})}, source.file)


def _duckdb(name: str, source: Entry, path: str | None, schema: str | None) -> Connection:
    """As in Soda, a relative path is taken from the current folder."""
    if not path or re.search(r"(?i)\.(csv|parquet|json)$", path):
        raise source.problem("the data source names no DuckDB database. For a file of rows, pass --data FILE")
    return Connection(name, from_url(name, path).settings, schema)
