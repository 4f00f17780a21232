"""A Delta table as a destination. A load is noted in its commit, and holds until a later one overwrites the table."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from dq_runner.data.addresses import delta_storage
from dq_runner.data.columnar import delta_rows
from dq_runner.data.options import library
from dq_runner.engines.column_types import read_type
from dq_runner.engines.writer import Column, LoadRecord
from dq_runner.limits import waiting
from dq_runner.loads.casts import fitted
from dq_runner.loads.files import FileStore
from dq_runner.loads.identity import RELEASE
from dq_runner.loads.keys import refuse_doubled_keys
from dq_runner.loads.stores import Change, Commit, matching

_STAND_INS = {"utinyint": "SMALLINT", "usmallint": "INTEGER", "uinteger": "BIGINT", "ubigint": "DECIMAL(20,0)"}
_STAND_INS |= dict.fromkeys(("time", "timetz", "interval"), "VARCHAR")
"""For the types that Delta lacks."""


class DeltaTable(FileStore):
    @cached_property
    def _table(self) -> Any:
        """The version that this split decides by. Delta refuses a commit that clashes with a later one."""
        if not self._system.glob(f"{self._path}/_delta_log/*.json".replace("[", "[[]")):
            return None
        storage = delta_storage(self.place.address, self._options)
        return library("deltalake", "delta").DeltaTable(self.place.address, storage_options=storage)

    @cached_property
    def _copy(self) -> str:
        return f"select * from {self._scratch.from_arrow(delta_rows(self._table))}"

    def state(self) -> dict[str, str]:
        return {"version": str(self._table and self._table.version())}

    def columns(self) -> list[Column] | None:
        return self._columns_of(self._table) if self._table else None

    def _columns_of(self, table: Any) -> list[Column]:
        empty = library("pyarrow", "delta").schema(table.schema().to_arrow()).empty_table()
        return self.writer.columns(f"select * from {self._scratch.from_arrow(empty)}")

    def rows(self) -> str | None:
        return self._copy if self._table else None

    def loads(self) -> dict[str, LoadRecord]:
        loads: dict[str, LoadRecord] = {}
        for entry in self._table.history() if self._table else ():
            if key := entry.get("dq_load", ""):
                loads.setdefault(key, LoadRecord.from_text(key, entry["dq_digest"]))
            if entry.get("operationParameters", {}).get("mode") == "Overwrite" and not key.startswith(RELEASE):
                break
        return loads

    def has_forgotten(self, key: str) -> bool:
        """Delta clears old commits out of its log, but keeps their transactions' names."""
        if not self._table or self._table.transaction_version(f"dq-{key}") is None:
            return False
        return not any(one.get("operationParameters", {}).get("mode") == "Overwrite" for one in self._table.history())

    def prepare(self, change: Change) -> Commit:
        delta, is_replaced = library("deltalake", "delta"), change.mode in ("overwrite", "release")
        targets = {} if is_replaced else matching(change.rows.columns, self.columns() or [])
        new = [column for column in change.rows.columns if column.name not in targets]
        targets |= {column.name: self._new_column(column) for column in new}
        rows = fitted(self.writer, change.rows.query, targets, self.place)
        if change.mode == "merge" and (there := self.rows()):
            refuse_doubled_keys(change.rows, change.rows.derived(there), change.key, self.place)
        noted = delta.CommitProperties(
            custom_metadata={"dq_load": change.load.key, "dq_digest": change.load.as_text()},
            app_transactions=[
                delta.Transaction(f"dq-{change.load.key}", 1)
            ],  # clashes with this load on another machine
        )

        def write() -> None:
            delta.write_deltalake(
                self._table or self.place.address,
                self._scratch.to_arrow(rows),
                mode="overwrite" if is_replaced else "append",
                schema_mode="overwrite" if is_replaced else "merge",
                storage_options=delta_storage(self.place.address, self._options),
                commit_properties=noted,
            )

        def merge() -> None:
            names = {name: "`" + target.name.replace("`", "``") + "`" for name, target in targets.items()}
            same_key = " and ".join(f"there.{names[name]} = new.{names[name]}" for name in change.key)
            values = {name: f"new.{name}" for name in names.values()}
            merger = self._table.merge(
                self._scratch.to_arrow(rows), same_key, "new", "there", merge_schema=bool(new), commit_properties=noted
            )
            merger.when_matched_update(values).when_not_matched_insert(values).execute()

        def commit() -> None:
            with waiting(is_statement=False):
                merge() if change.mode == "merge" and self._table and change.rows.count() else write()

        return commit

    def _new_column(self, column: Column) -> Column:
        """What Delta makes of a type that it has only in part is learnt from an empty table."""
        if spelling := _STAND_INS.get(column.type.name):
            return replace(column, spelling=spelling, type=read_type(spelling))
        if column.type.name == "varchar[]" or not (
            column.type.is_nested or (column.type.is_date_or_timestamp and column.type.size)
        ):
            return column
        delta, trial = library("deltalake", "delta"), self._scratch.new_file()
        delta.write_deltalake(trial, self._scratch.to_arrow(f"select cast(null as {column.spelling}) as value limit 0"))
        return replace(self._columns_of(delta.DeltaTable(trial))[0], name=column.name)
