"""Writes Spark tables from a Spark table. The rows stay on the cluster, and nothing here needs a transaction.

Each side is first staged as a table, which is what is counted. A destination notes its loads in its own properties. An append
is announced there beforehand with the row counts before and after, by which a retry tells whether it happened.
"""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from dq_runner.errors import DqError
from dq_runner.macro_host.host import MacroHost
from dq_runner.split.destinations import Load, Table
from dq_runner.split.tables import fitted_items, refuse_changed

_LOAD, _PENDING = "dq.load.", "dq.pending"


@dataclass(slots=True)
class Stage:
    session: MacroHost
    places: Mapping[str, Table]
    staged: dict[str, str] = field(default_factory=dict)
    """The table that holds each side's rows."""
    counts: dict[str, int] = field(default_factory=dict)

    def take(self, queries: Mapping[str, str]) -> tuple[tuple[int, int], dict[str, int]]:
        """The input's count and hash, and the count of each side."""
        ((count, digest),) = self.run(queries["totals"])
        for side in ("quarantine", "good"):
            rows = f"({queries[side]})"
            if place := self.places.get(side):
                self.run(f"create schema if not exists {self._name(place, None)}")
                rows = self.staged[side] = self._name(place, f"dq_staged_{uuid.uuid4().hex}")
                self.run(f"create table {rows} using parquet as {queries[side]}")
            self.counts[side] = self._count(rows)
        return (int(count), int(digest)), self.counts

    def publish(self, load: Load, *, is_release: bool) -> list[Table]:
        """Gives the tables that held the load already. Both are checked before either is written."""
        sides = [side for side in ("quarantine", "good")[:: -1 if is_release else 1] if side in self.places]
        plans = {side: self._plan(side, load) for side in sides}
        for side, (select, notes) in plans.items():
            if select is None:
                continue
            # The quarantine that is being released holds the only other copy of its rows.
            spare = self.staged.pop(side) if is_release and side == "quarantine" else None
            try:
                self._write(side, select, notes, load)
            except DqError as error:
                kept = f" The rows that belong in it are kept in {spare}." if spare else ""
                raise DqError(f"{self.places[side]}: cannot be written: {str(error).rstrip('.')}.{kept}") from error
            self.staged.update({side: spare} if spare else {})
        return [self.places[side] for side, (select, _) in plans.items() if select is None]

    def run(self, statement: str) -> Any:
        return self.session.call("statement_rows", statement)

    def _plan(self, side: str, load: Load) -> tuple[str | None, dict[str, str] | None]:
        """The query to insert, or None if the load is there; and the table's notes, or None if there is no table."""
        table, rows = self.places[side], f"select * from {self.staged[side]}"
        names = {row[1].lower() for row in self.run(f"show tables in {self._name(table, None)}") if not row[2]}
        if table.name.lower() not in names:
            return rows, None
        notes = self._settled_notes(table)
        if table.mode == "append" and load.is_among(notes.get(_LOAD + load.key), table):
            return None, notes
        there = self.session.call("open_table", [self._schema(table), table.name])
        if there["error"]:
            raise DqError(there["error"])
        items, risks = fitted_items(table, self.session.call("describe", rows), there["columns"], "spark")
        for value, is_changed, target in risks:
            refuse_changed(table, target, self.run(f"select {value} from ({rows}) where {is_changed} limit 1"))
        values = [items.get(column["sql"], "null") for column in there["columns"].values()]
        return f"select {', '.join(values)} from ({rows})", notes

    def _settled_notes(self, table: Table) -> dict[str, str]:
        """The table's properties, once an append that was cut off is known to have happened or not."""
        name = self._name(table, table.name)
        notes = dict(map(tuple, self.run(f"show tblproperties {name}")))
        if notes.get(_PENDING) and table.mode == "append":
            key, digest, before, after = notes[_PENDING].split()
            self.run(f"refresh table {name}")
            if (now := str(self._count(name))) not in (before, after):
                raise DqError(
                    f"{table}: an earlier split was cut off while it took the table from {before} rows to {after}, and it has "
                    f"{now}. Nothing was written. Remove that load's rows, then run: alter table {name} unset tblproperties ('{_PENDING}')"
                )
            settled = {_PENDING: ""} | ({_LOAD + key: digest} if now == after else {})
            self._note(name, settled)
            notes |= settled
        return notes

    def _write(self, side: str, select: str, notes: Mapping[str, str] | None, load: Load) -> None:
        table = self.places[side]
        name = self._name(table, table.name)
        if notes is None:
            self.run(f"create table {name} as {select} limit 0")
        is_append = table.mode == "append"
        before = self._count(name) if is_append and notes is not None else 0
        after = before + self.counts[side]
        if not is_append and (earlier := [key for key in notes or {} if key.startswith(_LOAD)]):
            self.run(f"alter table {name} unset tblproperties ({', '.join(map(self._literal, earlier))})")
        self._note(name, {_PENDING: f"{load.key} {load.digest} {before} {after}" if is_append else ""})
        self.run(f"insert {'into' if is_append else 'overwrite'} table {name} {select}")
        if (now := self._count(name)) != after:
            raise DqError(f"it has {now} rows where {after} were expected. Let one job at a time write to it")
        self._note(name, {_PENDING: "", _LOAD + load.key: load.digest})

    def _note(self, name: str, notes: Mapping[str, str]) -> None:
        pairs = ", ".join(f"{self._literal(key)} = {self._literal(value)}" for key, value in notes.items())
        self.run(f"alter table {name} set tblproperties ({pairs})")

    def _count(self, rows: str) -> int:
        return int(self.run(f"select count(*) from {rows}")[0][0])

    def _literal(self, text: str) -> str:
        return str(self.session.call("literal", text))

    def _schema(self, table: Table) -> str:
        return table.schema or self.session.connection.default_schema or "default"

    def _name(self, beside: Table, name: str | None) -> str:
        """A table in the schema of another or, without a name, that schema."""
        return ".".join(self.session.call("identifier", part) for part in (self._schema(beside), name) if part)


@contextmanager
def staging(session: MacroHost, places: Mapping[str, Table]) -> Iterator[Stage]:
    stage = Stage(session, places)
    try:
        yield stage
    finally:
        for name in stage.staged.values():
            with suppress(DqError):
                stage.run(f"drop table if exists {name}")
