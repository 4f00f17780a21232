"""How the tables in the target databases lag the models."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dq_runner.errors import DqError
from dq_runner.lineage.graph import Graph
from dq_runner.lineage.hop_files import ModelTable
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.live.database import LiveTable
from dq_runner.schema.live.discovery import Address, find_tables
from dq_runner.schema.records import Field, pair
from dq_runner.schema.types import is_decimal_for_float, is_narrower

_HOLDS = {("Number", "Integer"), ("String", "Boolean")}
"""A column of the first family stores the second: Hop writes long integers as NUMERIC, and flags as Y and N."""


@dataclass(slots=True)
class Lag:
    model: ModelTable
    connection: str
    schema: str | None
    table: str
    fields: list[Field]
    """The columns that the model asks for."""
    live: LiveTable | None = None
    failure: str | None = None
    missing: bool = False
    absent: list[Field] = field(default_factory=list)
    narrow: list[tuple[Field, Field]] = field(default_factory=list)
    """Each as it is needed, and as it is."""
    mistyped: list[tuple[Field, Field]] = field(default_factory=list)

    def findings(self) -> list[str]:
        if self.failure or self.missing:
            return [self.failure or f"Table {self.table} does not exist"]
        return [f"{self.table}.{column.name} is missing" for column in self.absent] + [
            f"{self.table}.{has.name} is {has.type.label(exact=True)} and the model needs {needs.type.shown(exact=False)}"
            for needs, has in self.narrow + self.mistyped
        ]


def target_tables(catalog: HopCatalog, graph: Graph) -> list[Lag]:
    """What the models ask of each table, before any database is looked at."""
    return [target_table(catalog, graph, model) for model in catalog.models if model.needs_ddl]


def target_table(catalog: HopCatalog, graph: Graph, model: ModelTable) -> Lag:
    fields = [Field(c.name, graph.type_of(model.key, c.name)) for c in graph.tables[model.key].shape.columns]
    schema, _, table = catalog.resolve(model.table_name, model.path).rpartition(".")
    connection = catalog.resolve(model.setting("targetDatabase"), model.path)
    return Lag(model, connection, schema or model.setting("schemaName") or None, table, fields)


def inspect(catalog: HopCatalog, lags: Iterable[Lag], parallel: int) -> None:
    """Fills in what each table lacks."""
    by_key, addresses, connections = {lag.model.key: lag for lag in lags}, {}, {}
    for key, lag in by_key.items():
        try:
            if lag.connection not in connections:
                connections[lag.connection] = catalog.named_connection(lag.connection or None)
            addresses[key] = Address(connections[lag.connection], lag.schema, lag.table)
        except DqError as error:
            lag.failure = str(error)
    for key, live in find_tables(addresses, parallel).items():
        lag = by_key[key]
        if isinstance(live, DqError):
            lag.failure = str(live)
        elif live is None:
            lag.missing = True
        else:
            lag.live = live
            _compare(lag, live)


def _compare(lag: Lag, live: LiveTable) -> None:
    for needs, has in pair(lag.fields, live.layout.fields):
        if needs and not has:
            lag.absent.append(needs)
        elif needs and has and needs.type.hop:
            families = (has.type.family, needs.type.family)
            if is_narrower(has.type, needs.type):
                lag.narrow.append((needs, has))
            elif is_decimal_for_float(has.type, needs.type) or (families[0] != families[1] and families not in _HOLDS):
                lag.mistyped.append((needs, has))
