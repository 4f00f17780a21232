"""A table as a destination. All that is done to it is part of the writer's transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dq_runner.engines.column_types import SqlType
from dq_runner.engines.writer import Column, LoadRecord, Writer
from dq_runner.errors import DqError
from dq_runner.loads.casts import fitted
from dq_runner.loads.destinations import Table, table_beside
from dq_runner.loads.keys import refuse_doubled_keys
from dq_runner.loads.stores import Change, Commit, Store, matching
from dq_runner.macros.host import MacroHost
from dq_runner.model.rules import TableName

_STATEMENTS = {
    "append": ("insert",),
    "merge": ("insert", "update"),
    "overwrite": ("insert", "delete"),
    "release": ("insert", "delete"),
}


class TableStore(Store):
    def __init__(self, place: Table, writer: Writer, read_rows: str = "") -> None:
        """It waits for the table's lock. `read_rows` is the staged form of `Writer.row_addresses`, for a release."""
        self.place, self.writer, self._read_rows = place, writer, read_rows
        self._table = writer.resolve(place.name)
        writer.lock(self._table)
        self._columns = writer.table_columns(self._table)
        if self._columns is not None:
            self._refuse_hidden_rows()

    @property
    def tables(self) -> tuple[TableName, TableName]:
        """Its own, and the one that notes its keys."""
        return self._table, table_beside(Table(self._table, "merge"), "dq_keys", "merge").name

    def _refuse_hidden_rows(self) -> None:
        """dq could neither find a key among such rows, nor replace them, nor read the load back."""
        query = f"select 1 as n from {self.writer.name(self._table)} limit 0"
        answer = MacroHost(self.writer.engine).in_transaction.attempt({"prefix": ""}, query)
        if "error" in answer:
            raise DqError(
                f"{self.place}: a load must be able to read it, but cannot: {answer['error']}. Nothing was written."
            )
        if answer["hides_rows"]:
            raise DqError(
                f"{self.place}: row-level security hides some of its rows from this login, so dq cannot tell what a load "
                "would do to it. Nothing was written. Use a login that sees every row."
            )

    @property
    def address(self) -> str:
        return str(self._table).lower()

    def count(self) -> int:
        """With what this transaction has written."""
        is_there = self.writer.table_columns(self._table) is not None
        return self.writer.count(f"select 1 from {self.writer.name(self._table)}") if is_there else 0

    def for_keys(self, mode: str) -> "TableStore":
        return TableStore(Table(self.tables[1], mode), self.writer)

    def columns(self) -> list[Column] | None:
        return self._columns

    def rows(self) -> str | None:
        return None if self._columns is None else f"select * from {self.writer.name(self._table)}"

    def loads(self) -> dict[str, LoadRecord]:
        return {} if self._columns is None else self.writer.loads(self._table)

    def stage(self, query: str) -> str:
        return self.writer.stage({"rows": query}, self._table)["rows"]

    def prepare(self, change: Change) -> Commit:
        writer, table, columns = self.writer, self._table, change.rows.columns
        for name in change.as_text:
            writer.change_to_text(table, name)
            self._columns = writer.table_columns(table)
        targets, declared = matching(columns, self._columns or []), change.declared or {}
        new = [self._new_column(one, declared.get(one.name.lower())) for one in columns if one.name not in targets]
        rows = fitted(writer, change.rows.query, targets | {one.name: one for one in new}, self.place)
        key = [targets[name].name if name in targets else name for name in change.key]
        if change.mode == "merge" and (there := self.rows()) and not writer.can_roll_back:
            refuse_doubled_keys(change.rows, change.rows.derived(there), change.key, self.place)

        def commit() -> None:
            if self._columns is None:
                writer.create(table, rows)
                writer.append(table, rows, change.load, key)
                return
            for column in new:
                writer.add_column(table, column)
            if change.mode == "merge":
                writer.merge(table, rows, key, change.load)
            elif change.mode == "release":
                writer.replace_read_rows(table, self._read_rows, rows, change.load)
            else:
                (writer.overwrite if change.mode == "overwrite" else writer.append)(table, rows, change.load, key)

        return commit

    def _new_column(self, column: Column, declared: SqlType | None) -> Column:
        """It has its declared type, unless a transformation or the source has made it something else altogether."""
        found = column.type
        if declared is None or not (spelling := self.writer.spelling(declared)):
            return column
        is_time = found.is_date_or_timestamp and declared.kind == "timestamptz"
        is_alike = found.kind in ("text", declared.kind) or is_time or (found.is_number and declared.is_number)
        return replace(column, spelling=spelling, type=declared) if is_alike else column


def refuse_other_writes(written: Mapping[TableStore, str | None], allowed: Sequence[str]) -> None:
    """A foreign key or a trigger can carry a load's writes to other tables. `written` has each store's mode, if it got rows,
    and `allowed` names the tables that are meant to change too."""
    writer = next(iter(written)).writer
    also = [writer.resolve(TableName.parse(name)) for name in allowed]
    own: dict[TableName, Sequence[str]] = dict.fromkeys([*also, *(store.tables[1] for store in written)], ())
    own |= {store.tables[0]: _STATEMENTS[mode] if mode else () for store, mode in written.items()}
    named = set(map(writer.identity, also))
    if others := [one for one in writer.other_tables_written(own) if writer.identity(one) not in named]:
        raise DqError(
            f"This load would also change {', '.join(map(str, others))}, through a foreign key, a trigger, a rule, a view or inheritance. "
            f"Nothing was written. If that is meant, pass --also-writes {others[0]}."
        )
