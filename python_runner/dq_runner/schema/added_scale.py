"""Tells a decimal that has grown from one that Hop created.

Hop creates a column for Number(9,2) as numeric(11,2), so a source like that may never have changed. It may also have
gained two digits. Nothing in the source says which, so the tables that its values are loaded into decide.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from dq_runner.lineage.graph import Graph
from dq_runner.schema import target_axis
from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.catalogs.hop import HopCatalog
from dq_runner.schema.compare import Change
from dq_runner.schema.records import fold
from dq_runner.schema.types import ColumnType, has_added_scale, is_narrower


@dataclass
class AddedScale:
    catalog: Catalog
    graph: Callable[[], Graph]
    parallel: int
    tables_created_automatically: bool = False

    def explains(self, key: str, change: Change) -> bool:
        """Whether the change is only the added scale, and every column that receives the field is seen to have room."""
        if not (self.catalog.can_remediate and change.types and has_added_scale(*change.types)):
            return False
        ends = [step.end for step in self._graph.downstream(key, change.field, copies_only=True)]
        return all(self._has_room(end.table.key, end.column or "", change.types[1]) for end in ends)

    @cached_property
    def _graph(self) -> Graph:
        return self.graph()

    @cached_property
    def _tables(self) -> dict[str, target_axis.Lag]:
        assert isinstance(self.catalog, HopCatalog)
        lags = target_axis.target_tables(self.catalog, self._graph)
        target_axis.inspect(self.catalog, lags, self.parallel)
        return {lag.model.key: lag for lag in lags}

    def _has_room(self, table: str, column: str, needed: ColumnType) -> bool:
        if not (lag := self._tables.get(table)):  # a query's result takes the types of what it reads
            return True
        if lag.missing and self.tables_created_automatically:
            stated = self._graph.type_of(table, column)
            return has_added_scale(stated, needed) or not is_narrower(stated, needed)
        found = lag.live and lag.live.layout.by_name().get(fold(column))
        return bool(found and found.type.family == needed.family and not is_narrower(found.type, needed))
