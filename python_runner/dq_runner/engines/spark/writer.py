"""Loads Spark tables from a Spark table. The rows stay on the cluster, and nothing here needs a transaction.

A table notes its loads in its own properties. An append is announced there beforehand with the row counts before and
after, by which a retry tells whether it happened.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from dq_runner.engines.column_types import SqlType, read_type
from dq_runner.engines.writer import Column, LoadRecord, Writer, staged_name
from dq_runner.errors import DqError
from dq_runner.model.rules import TableName

_LOAD, _PENDING = "dq.load.", "dq.pending"


class SparkWriter(Writer):
    keeps_rows_inside = True
    can_roll_back = False
    text_type, instant_type = "string", "timestamp"

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._staged: list[str] = []
        try:
            yield
        finally:
            for name in self._staged:
                with suppress(Exception):
                    self.engine.execute(f"drop table if exists {name}")

    def resolve(self, table: TableName) -> TableName:
        ((catalog,),) = self.engine.rows("select current_catalog()")
        return TableName(
            table.database or catalog, table.schema or self.engine.connection.default_schema or "default", table.name
        )

    def columns(self, query: str) -> list[Column]:
        """Spark's `timestamp` is an instant."""
        names = {"timestamp": "timestamptz", "float": "real"}
        described = self.engine.rows(f"describe query {query}")
        return [Column(name, kind, read_type(names.get(kind, kind))) for name, kind, *_ in described]

    def table_columns(self, table: TableName) -> list[Column] | None:
        self.create_schema(table)
        listed = self.engine.rows(f"show tables in {self.name(replace(table, name=''))}")
        names = {name.lower() for _, name, is_temporary in listed if not is_temporary}
        return self.columns(f"select * from {self.name(table)}") if table.name.lower() in names else None

    def without(self, value: str, pattern: str) -> str:
        return f"regexp_replace({value}, {self.engine.literal(pattern)}, '')"

    def as_instant(self, value: str) -> str:
        return f"cast(concat(cast(cast({value} as timestamp_ntz) as string), 'Z') as timestamp)"

    def spelling(self, kind: SqlType) -> str | None:
        own = {"timestamptz": "timestamp", "smallint": "smallint", "integer": "int", "bigint": "bigint", "date": "date"}
        return super().spelling(kind) if kind.name == "numeric" else own.get(kind.name)

    def stage(self, queries: Mapping[str, str], beside: TableName) -> dict[str, str]:
        self.create_schema(beside)
        names = {key: self.name(replace(beside, name=staged_name())) for key in queries}
        for key, query in queries.items():
            self._staged.append(names[key])
            self.engine.execute(f"create table {names[key]} using parquet as {query}")
        return {key: f"select * from {name}" for key, name in names.items()}

    def append(self, table: TableName, rows: str, load: LoadRecord, key: Sequence[str] = ()) -> None:
        self._write("into", table, rows, load, self.count(f"select * from {self.name(table)}"))

    def overwrite(self, table: TableName, rows: str, load: LoadRecord, key: Sequence[str] = ()) -> None:
        self._forget_loads(table)
        self._write("overwrite", table, rows, load, 0)

    def merge(self, table: TableName, rows: str, key: Sequence[str], load: LoadRecord) -> None:
        """Plain Spark tables take no MERGE, so the table is written again."""
        quote, given = self.engine.quote, {column.name for column in self.columns(rows)}
        same_key = " and ".join(f"dq_there.{quote(one)} = dq_new.{quote(one)}" for one in key)
        values = [
            f"if(dq_new.{quote(key[0])} is null, dq_there.{quote(one.name)}, dq_new.{quote(one.name)}) as {quote(one.name)}"
            if one.name in given
            else f"dq_there.{quote(one.name)}"
            for one in self.table_columns(table) or ()
        ]
        merged = (
            f"select {', '.join(values)} from {self.name(table)} as dq_there full join ({rows}) as dq_new on {same_key}"
        )
        self._rewrite(table, self.stage({"merged": merged}, table)["merged"], load)

    def row_addresses(self, table: TableName) -> str:
        return f"select count(*) as n from {self.name(table)}"

    def replace_read_rows(self, table: TableName, addresses: str, rows: str, load: LoadRecord) -> None:
        self.engine.execute(f"refresh table {self.name(table)}")
        if self.engine.rows(addresses) != self.engine.rows(self.row_addresses(table)):
            raise DqError(
                f"table:{table}: was changed while its rows were being released. Let one job at a time write to it."
            )
        self._rewrite(table, rows, load)

    def _rewrite(self, table: TableName, rows: str, load: LoadRecord) -> None:
        """The staged rows are then the only other copy of the table's, so after a failure they are kept."""
        try:
            self._write("overwrite", table, rows, load, 0)
        except Exception as error:
            kept = [name for name in self._staged if name in rows]
            self._staged = [name for name in self._staged if name not in kept]
            raise DqError(
                f"table:{table}: cannot be written. The rows that belong in it are kept in {' and '.join(kept)}.",
                detail=self.engine.explain(error),
            ) from error

    def _write(self, how: str, table: TableName, rows: str, load: LoadRecord, before: int) -> None:
        name, after = self.name(table), before + self.count(rows)
        given = {column.name for column in self.columns(rows)}
        values = [
            self.engine.quote(one.name) if one.name in given else "null"
            for one in self.columns(f"select * from {name}")
        ]
        self._set(table, {_PENDING: f"{load.key} {load.as_text()} {before} {after}" if how == "into" else ""})
        self.engine.execute(f"insert {how} table {name} select {', '.join(values)} from ({rows})")
        if (now := self.count(f"select * from {name}")) != after:
            raise DqError(f"{table}: has {now} rows where {after} were expected. Let one job at a time write to it.")
        self._set(table, {_PENDING: "", _LOAD + load.key: load.as_text()})

    def loads(self, table: TableName) -> dict[str, LoadRecord]:
        """An append that was cut off is first found to have happened or not."""
        name = self.name(table)
        if pending := self._properties(table).get(_PENDING):
            key, _, rest = pending.partition(" ")
            record, before, after = rest.rsplit(" ", 2)
            self.engine.execute(f"refresh table {name}")
            if (now := str(self.count(f"select * from {name}"))) not in (before, after):
                raise DqError(
                    f"{table}: an earlier split was cut off while it took the table from {before} rows to {after}, and it has "
                    f"{now}. Nothing was written. Remove that load's rows, then run: alter table {name} unset tblproperties ('{_PENDING}')"
                )
            self._set(table, {_PENDING: ""} | ({_LOAD + key: record} if now == after else {}))
        noted = {
            key.removeprefix(_LOAD): text for key, text in self._properties(table).items() if key.startswith(_LOAD)
        }
        return {key: LoadRecord.from_text(key, text) for key, text in noted.items()}

    def _forget_loads(self, table: TableName) -> None:
        if self.table_columns(table) and (keys := [key for key in self._properties(table) if key.startswith(_LOAD)]):
            self.engine.execute(
                f"alter table {self.name(table)} unset tblproperties ({', '.join(map(self.engine.literal, keys))})"
            )

    def _properties(self, table: TableName) -> dict[str, str]:
        return dict(self.engine.rows(f"show tblproperties {self.name(table)}"))

    def _set(self, table: TableName, properties: Mapping[str, str]) -> None:
        pairs = ", ".join(" = ".join(map(self.engine.literal, pair)) for pair in properties.items())
        self.engine.execute(f"alter table {self.name(table)} set tblproperties ({pairs})")
