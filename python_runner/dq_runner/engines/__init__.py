"""Everything in Python that is particular to a database engine. The macros' share is in `macros/dialects/`.

with open_engine(from_url("shop", "postgresql://me@localhost/shop")) as engine:
    engine.rows("select count(*) from orders")
"""

from collections.abc import Iterator
from contextlib import contextmanager

from dq_runner.engines.base import Engine
from dq_runner.engines.connection import Connection
from dq_runner.engines.duckdb import DuckDb, is_unwritten
from dq_runner.engines.duckdb.scratch import SCRATCH, Scratch, open_scratch
from dq_runner.engines.mysql import MySql
from dq_runner.engines.postgres import Postgres
from dq_runner.engines.spark import Spark
from dq_runner.engines.spark.session import SESSION, OwnSession, in_session
from dq_runner.engines.warehouses import BigQuery, Databricks, Redshift, Snowflake, Trino

__all__ = [
    "DEFAULT_SCHEMA_IN_JINJA",
    "ENGINES",
    "MEMORY",
    "SCRATCH",
    "Connection",
    "Engine",
    "Scratch",
    "engine_named",
    "engine_of",
    "in_session",
    "is_unwritten",
    "open_engine",
    "open_scratch",
]

ENGINES: dict[str, type[Engine]] = {
    "duckdb": DuckDb,
    "postgres": Postgres,
    "mysql": MySql,
    "spark": Spark,
    "databricks": Databricks,
    "snowflake": Snowflake,
    "bigquery": BigQuery,
    "redshift": Redshift,
    "trino": Trino,
}
"""By the `type` of a dbt target. Any other type is served by `Engine` itself, through its dbt adapter."""

MEMORY = Connection("memory", {"type": "duckdb", "path": ":memory:"})
"""An empty database, for macros that need an engine but no table."""

USUAL_DIALECT = "postgres"
"""SQLGlot's dialect for SQL whose engine is not known, and for spelling a type."""
CASELESS_DIALECT = "duckdb"
"""One that matches names in any letter case, quoted or not."""

DEFAULT_SCHEMA_IN_JINJA = "'main' if target.type == 'duckdb' else 'public'"
"""For a dbt source that dq writes, when the rule file names no schema."""


def engine_of(connection: Connection) -> Engine:
    """The connection's engine, not opened. It can already say how it spells names and SQL."""
    return _class_of(connection)(connection)


def _class_of(connection: Connection) -> type[Engine]:
    return OwnSession if SESSION in connection.settings else ENGINES.get(connection.engine, Engine)


def engine_named(name: str) -> Engine:
    return engine_of(Connection(name, {"type": name}))


@contextmanager
def open_engine(connection: Connection, *, writable: bool = False, in_utc: bool = False) -> Iterator[Engine]:
    """With `in_utc`, a time without a zone is in UTC, whatever the zone of the server or this machine."""
    with _class_of(connection)(connection, writable, in_utc).opened() as engine:
        yield engine
