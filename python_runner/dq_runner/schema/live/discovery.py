"""The live layouts of many sources: one query per schema, several at a time, and each failure on its own."""

import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from dq_runner.connections import Connection
from dq_runner.engines import engine_of
from dq_runner.errors import DqError, choices
from dq_runner.formats.given_data import in_place_of, named_files
from dq_runner.formats.hop.data_files import data_file
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.live import database, files
from dq_runner.schema.records import Layout, Record, Records, fold
from dq_runner.schema.types import from_sql

_CAUSES = {"missing": r"^There is no table |: there is no (\w+ )?file there", "unrecognised": files.NO_DECLARED_FIELD}


@dataclass(frozen=True, slots=True)
class Address:
    connection: Connection
    schema: str | None
    table: str


@dataclass(frozen=True, slots=True)
class Discovery:
    status: str
    """OK, UNAVAILABLE, ERROR or UNSUPPORTED, as in Hop's harvest tables."""
    layout: Layout | None = None
    message: str = ""

    @property
    def cause(self) -> str:
        """The kind of reason why there is no layout. It is read from the message, since a harvest keeps no more."""
        if self.status == "UNSUPPORTED":
            return "unsupported"
        return next((cause for cause, words in _CAUSES.items() if re.search(words, self.message)), "unreachable")


def _each(jobs: list[Callable[[], None]], parallel: int) -> None:
    if not 1 <= parallel <= 64:
        raise DqError(f"--parallel is {parallel}. Give a number from 1 to 64.")
    with ThreadPoolExecutor(parallel) as pool:
        for started in [pool.submit(job) for job in jobs]:
            started.result()


def find_tables(addresses: Mapping[str, Address], parallel: int) -> dict[str, database.LiveTable | DqError | None]:
    """Each table, None if its database lacks it, or what kept the database from saying."""
    batches: dict[tuple[Connection, str | None], list[str]] = {}
    for key, address in addresses.items():
        batches.setdefault((address.connection, address.schema or address.connection.default_schema), []).append(key)
    found: dict[str, database.LiveTable | DqError | None] = {}

    def look(connection: Connection, schema: str | None, keys: list[str]) -> None:
        try:
            tables = database.describe(connection, schema, {addresses[key].table for key in keys})
            found.update({key: tables[addresses[key].table] for key in keys})
        except DqError as error:
            found.update(dict.fromkeys(keys, error))

    _each([partial(look, *batch, keys) for batch, keys in batches.items()], parallel)
    return found


def given_files(records: Records, data: Sequence[str]) -> dict[str, str]:
    """For each source that `--data` names, the address that stands in for it."""
    names = {name.lower(): key for key in records for name in (key, key.rpartition("/")[2])}
    given = {}
    for name, address in named_files(data).items():
        if name is None and len(records) != 1:
            raise DqError(
                f"--data FILE stands for one source, but {len(records)} are selected. Add --subject, or use NAME=FILE."
            )
        if name and name not in names:
            raise DqError(f"--data {name}=...: no selected source has that name. {choices(name, names)}")
        given[names[name] if name else next(iter(records))] = address
    return given


def discover(
    catalog: Catalog,
    records: Records,
    parallel: int,
    data: Sequence[str] = (),
    data_options: Mapping[str, str] | None = None,
) -> dict[str, Discovery]:
    """`records` say what is expected. Where a source is comes from `data`, or else from its working record if it has one."""
    given = given_files(records, data)
    found: dict[str, Discovery] = {}
    addresses: dict[str, Address] = {}
    connections: dict[str, Connection] = {}
    jobs: list[Callable[[], None]] = []

    def read_files(key: str, record: Record) -> None:
        try:
            own = data_file(record.document, catalog.home, partial(catalog.resolve, where=record.path))
            if file := in_place_of(own, given[key], None) if key in given else own:
                file = replace(file, options={**file.options, **(data_options or {})})
                found[key] = Discovery("OK", files.describe(file, records[key].layout))
            else:
                reason = f"This {record.source_type} source has no table or file that dq can read"
                found[key] = Discovery("UNSUPPORTED", None, reason)
        except DqError as error:
            found[key] = Discovery("UNAVAILABLE", None, str(error))

    for key, expected in records.items():
        record = catalog.working.get(key, expected)
        table, kind = record.section("physicalTable"), record.source_type
        if kind == "DATABASE" and table.get("tableName") and key not in given:
            try:
                schema, name = (
                    catalog.resolve(str(table.get(k) or ""), record.path) for k in ("schemaName", "tableName")
                )
                if (database_name := str(table.get("databaseMetaName"))) not in connections:
                    connections[database_name] = catalog.connection(record)
                connection = _in_database(connections[database_name], catalog, record)
                addresses[key] = Address(connection, schema.strip('"') or None, name.strip('"'))
            except DqError as error:
                found[key] = Discovery("ERROR", None, str(error))
        else:
            jobs.append(partial(read_files, key, record))
    _each(jobs, parallel)
    for key, live in find_tables(addresses, parallel).items():
        if isinstance(live, database.LiveTable):
            found[key] = Discovery("OK", _as_declared(live.layout, records[key].layout))
        else:
            address = addresses[key]
            name = ".".join(filter(None, (address.connection.default_database, address.schema, address.table)))
            absent = f"There is no table {name} in {address.connection.address}"
            found[key] = Discovery("UNAVAILABLE", None, str(live or absent))
    return {key: found[key] for key in records}


def _in_database(connection: Connection, catalog: Catalog, record: Record) -> Connection:
    """As for rules, a table's own database counts wherever one login reaches many."""
    engine, name = engine_of(connection), catalog.database(record)
    return engine.in_database(catalog.resolve(name, record.path)) if name and engine.has_many_databases else connection


def _as_declared(live: Layout, expected: Layout) -> Layout:
    """A type that is declared just as the database spells it is the same, even if dq knows it by another name.
    So it is with a PostgreSQL domain, and with MySQL's `year`. Its `tinyint(1)` is a boolean or a small integer."""
    named = {
        (fold(f.name), fold(f.native)): f.type for f in expected.fields if f.native and f.type == from_sql(f.native)
    }
    named |= {
        (fold(f.name), "tinyint(1)"): f.type
        for f in expected.fields
        if f.type.hop == "Integer" and f.type.sql in (None, "tinyint")
    }
    return replace(
        live, fields=tuple(replace(f, type=named.get((fold(f.name), fold(f.native)), f.type)) for f in live.fields)
    )
