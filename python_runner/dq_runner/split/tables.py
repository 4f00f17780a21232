"""A table as a destination. All that is done to it is part of the writer's transaction."""

from dataclasses import replace

from dq_runner.engines.types import SqlType
from dq_runner.engines.writer import Column, LoadRecord, Writer
from dq_runner.split.destinations import Table
from dq_runner.split.fitting import fitted
from dq_runner.split.stores import Change, Commit, Store, matching


class TableStore(Store):
    takes_new_columns = False

    def __init__(self, place: Table, writer: Writer, read_rows: str = "") -> None:
        """It waits for the table's lock. `read_rows` is the staged form of `Writer.row_addresses`, for a release."""
        self.place, self.writer, self._read_rows = place, writer, read_rows
        self._table = writer.resolve(place.name)
        writer.lock(self._table)
        self._columns = writer.table_columns(self._table)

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
        targets, declared = matching(columns, self._columns or []), change.declared or {}
        new = [self._new_column(one, declared.get(one.name.lower())) for one in columns if one.name not in targets]
        rows = fitted(writer, change.rows.query, targets | {one.name: one for one in new}, self.place)

        def commit() -> None:
            if self._columns is None:
                writer.create(table, rows)
                writer.append(table, rows, change.load)
                return
            for column in new:
                writer.add_column(table, column)
            if change.mode == "merge":
                writer.merge(table, rows, [targets[name].name for name in change.key], change.load)
            elif change.mode == "release":
                writer.replace_read_rows(table, self._read_rows, rows, change.load)
            else:
                (writer.overwrite if change.mode == "overwrite" else writer.append)(table, rows, change.load)

        return commit

    def _new_column(self, column: Column, declared: SqlType | None) -> Column:
        """It has its declared type, unless a transformation or the source has made it something else altogether."""
        found = column.type
        if declared is None or not (spelling := self.writer.spelling(declared)):
            return column
        is_time = found.is_date_or_timestamp and declared.kind == "timestamptz"
        is_alike = found.kind in ("text", declared.kind) or is_time or (found.is_number and declared.is_number)
        return replace(column, spelling=spelling, type=declared) if is_alike else column
