"""dbt adapters that stand in for warehouses which no test can reach.

Each parses a statement with SQLGlot in its warehouse's dialect, has DuckDB run the translation, and answers in the shape of the
real adapter. That checks syntax, dispatch and dq's logic. It cannot show what the real service accepts.
"""

import re
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace

import duckdb
import sqlglot
from dbt.adapters.base import AdapterPlugin, BaseRelation, available
from dbt.adapters.contracts.connection import AdapterResponse, Credentials
from dbt.adapters.contracts.relation import Policy
from dbt.adapters.sql import SQLAdapter, SQLConnectionManager
from dbt_common.exceptions import DbtDatabaseError
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from integration_tests.engines.database import DatabaseInProcess

ENGINES = ("snowflake", "bigquery", "databricks", "redshift", "trino")
PARENTS = {"redshift": ["postgres"], "databricks": ["spark"]}
TYPES = {  # DuckDB's type, and what the driver of each engine says for it
    "VARCHAR": (2, "STRING", "string", 1043, "varchar(40)"),
    "BOOLEAN": (13, "BOOLEAN", "boolean", 16, "boolean"),
    "INTEGER|BIGINT|HUGEINT": (0, "INT64", "bigint", 20, "bigint"),
    "DECIMAL.*": (0, "NUMERIC", "decimal(20,2)", 1700, "decimal(20, 2)"),
    "FLOAT": (1, "FLOAT64", "float", 700, "real"),
    "DOUBLE": (1, "FLOAT64", "double", 701, "double"),
    "DATE": (3, "DATE", "date", 1082, "date"),
    "TIME": (12, "TIME", "time", 1083, "time(3)"),
    "TIMESTAMP": (8, "DATETIME", "timestamp_ntz", 1114, "timestamp(3)"),
    "TIMESTAMP WITH TIME ZONE": (7, "TIMESTAMP", "timestamp", 1184, "timestamp(3) with time zone"),
    "JSON": (5, "JSON", "variant", 4000, "json"),
    ".*": (10, "ARRAY<STRING>", "array<string>", 4000, "array(varchar)"),
}
FUNCTIONS = [  # those that SQLGlot leaves as they are, by their manuals
    "nan() as 'nan'::double",
    "btrim(text, marks) as trim(text, marks)",
    "json_serialize(value) as value::varchar",
    "timestamp_micros(n) as make_timestamptz(n)",
    "farm_fingerprint(text) as (hash(text) >> 1)::bigint",
]


@dataclass
class Warehouse:
    engine: str
    database: object = field(default_factory=lambda: duckdb.connect(config={"threads": 1}))
    unparsed: list = field(default_factory=list)
    """The statements that SQLGlot refused, each with its reason."""
    statements: list = field(default_factory=list)

    def __post_init__(self):
        for definition in FUNCTIONS:
            self.database.execute(f"create macro {definition}")

    def translated(self, statement):
        self.statements.append(statement)
        try:
            (tree,) = sqlglot.parse(statement, dialect=self.engine)
            if isinstance(tree, exp.Command):
                raise sqlglot.ParseError("it is no statement that SQLGlot knows")
        except sqlglot.errors.SqlglotError as error:
            self.unparsed.append((statement, str(error)))
            raise
        if self.engine == "snowflake":
            tree = normalize_identifiers(tree, dialect="snowflake")
        return tree.transform(self.in_duckdb, copy=False).sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE)

    def in_duckdb(self, node):
        """What SQLGlot does not translate, or not exactly."""
        if isinstance(node, exp.Literal) and node.name.startswith("(?du"):
            return exp.Literal.string(node.name.replace("(?du", "(?", 1).removeprefix("(?)"))
        if type(node) is exp.Quantile:
            return exp.Anonymous(this="quantile_cont", expressions=[node.this, node.args["quantile"]])
        if isinstance(node, exp.Collate) and node.expression.name in ("", "case_sensitive"):
            text = node.this.transform(self.in_duckdb)
            return exp.paren(exp.Collate(this=exp.paren(text), expression=exp.to_identifier("binary", quoted=True)))
        if isinstance(node, exp.TableSample):
            node.set("method", exp.var("bernoulli"))
        return node

    def run(self, statement):
        """The rows, and the columns as a cursor describes them."""
        if statement.startswith(("describe table ", "show catalogs")):  # DuckDB has no padded text, and one catalog
            return [], []
        query = statement.removeprefix("describe query ")
        with self.database.cursor() as cursor:
            cursor.execute("set TimeZone = 'UTC'")
            cursor.execute(self.translated(query))
            columns = [self.column(n, name, str(kind)) for n, (name, kind, *_) in enumerate(cursor.description)]
            return (cursor.fetchall() if query == statement else [(*one[:2], None) for one in columns]), columns

    def column(self, position, name, kind):
        if self.engine in ("bigquery", "trino") and re.search(r"[(']|^\d", name):
            name = f"f{position}_"
        code = next(codes for pattern, codes in TYPES.items() if re.fullmatch(pattern, kind))[
            ENGINES.index(self.engine)
        ]
        return (name, code, None, None, 38, 2 if kind.startswith("DECIMAL") else 0, True)


WAREHOUSES = {}


class Cursor:
    def __init__(self, engine):
        self.engine = engine

    def execute(self, statement, bindings=None):
        self.rows, self.description = WAREHOUSES[self.engine].run(statement)

    def fetchall(self):
        return self.rows


def install(engine, folder):
    """Makes `type: ENGINE` a target that dbt can open, on a new and empty warehouse."""
    WAREHOUSES[engine] = Warehouse(engine)
    if f"dbt.adapters.{engine}" in sys.modules:
        return WAREHOUSES[engine]

    @dataclass
    class Login(Credentials):
        type = unique_field = engine

        def _connection_keys(self):
            return ()

    class Connections(SQLConnectionManager):
        TYPE = engine
        cancel = add_begin_query = add_commit_query = lambda *arguments: None
        get_response = classmethod(lambda cls, cursor: AdapterResponse("OK"))

        @classmethod
        def open(cls, connection):
            connection.state = "open"
            connection.handle = SimpleNamespace(cursor=lambda: Cursor(engine), rollback=lambda: None)
            return connection

        @contextmanager
        def exception_handler(self, sql):
            try:
                yield
            except (duckdb.Error, sqlglot.errors.SqlglotError) as error:
                raise DbtDatabaseError(str(error)) from None

    @dataclass(frozen=True, eq=False, repr=False)
    class Relation(BaseRelation):
        quote_character: str = "`" if engine in ("bigquery", "databricks") else '"'
        quote_policy: Policy = field(default_factory=lambda: Policy(*[engine != "snowflake"] * 3))

    class Adapter(SQLAdapter):
        ConnectionManager = Connections
        date_function = classmethod(lambda cls: "now()")
        list_relations_without_caching = list_schemas = lambda self, place: []

    class WithoutCursor(Adapter):
        @available
        def add_query(self, *arguments, **named):
            raise NotImplementedError("`add_query` is not implemented for this adapter!")

        @available
        def get_column_schema_from_query(self, sql):
            return [SimpleNamespace(name=name, data_type=kind) for name, kind, *_ in WAREHOUSES[engine].run(sql)[1]]

    Adapter.Relation = Relation
    (folder / "dbt_project.yml").write_text(f"name: dbt_{engine}\nversion: 1.0.0\nconfig-version: 2\n")
    module = sys.modules[f"dbt.adapters.{engine}"] = ModuleType(engine)
    sys.modules[f"dbt.adapters.{engine}.__version__"] = SimpleNamespace(version="1.10.0")
    adapter = WithoutCursor if engine == "bigquery" else Adapter
    module.Plugin = AdapterPlugin(adapter, Login, str(folder), PARENTS.get(engine), f"dbt_{engine}")
    return WAREHOUSES[engine]


@dataclass
class StandIn(DatabaseInProcess):
    warehouse: Warehouse

    gaps = {
        "history": "dq keeps no history on this warehouse",
        "split": "split does not work on this warehouse",
        "schema gate": "the schema gate does not read this warehouse",
        "long decimals": "the stand-in describes every decimal alike",
        "blank padding": "the stand-in has no padded text",
        "numeric NaN": "the stand-in's decimals have no NaN",
    }

    @classmethod
    @contextmanager
    def empty(cls, folder, fixture):
        warehouse = install(cls.engine, folder)
        yield cls(None, {"type": cls.engine, "database": "memory", "schema": "main", "threads": 2}, folder, warehouse)
        assert warehouse.unparsed == []

    @contextmanager
    def connect(self):
        with self.warehouse.database.cursor() as cursor:
            yield cursor.execute("set TimeZone = 'UTC'")

    def native_rows(self, query):
        return self.warehouse.run(query)[0]


NOT_TRANSLATED = "SQLGlot does not translate this warehouse's functions for it"
NO_MEMBERS = "dq does not reach into a column's members on this warehouse"
NO_SAMPLES = "dq takes no sample on this warehouse"


class Snowflake(StandIn):
    engine = "snowflake"
    gaps = StandIn.gaps | {
        "single floats": "Snowflake has only doubles",
        "json members": NOT_TRANSLATED,
        "struct members": NOT_TRANSLATED,
    }


class BigQuery(StandIn):
    engine = "bigquery"
    gaps = StandIn.gaps | {
        "single floats": "BigQuery has only doubles",
        "json members": NOT_TRANSLATED,
        "struct members": NOT_TRANSLATED,
    }


class Databricks(StandIn):
    engine = "databricks"
    gaps = StandIn.gaps | {
        "time of day": "Databricks has no type for a time of day",
        "json members": NOT_TRANSLATED,
        "collations": NOT_TRANSLATED,
    }


class Redshift(StandIn):
    engine = "redshift"
    gaps = StandIn.gaps | {"json members": NO_MEMBERS, "struct members": NO_MEMBERS, "samples": NO_SAMPLES}


class Trino(StandIn):
    engine = "trino"
    gaps = Redshift.gaps | {"collations": "Trino has no collations"}


KINDS = (Snowflake, BigQuery, Databricks, Redshift, Trino)
