"""Writes one side of a split to a table, within the writer's transaction."""

from collections.abc import Callable
from functools import partial

from dq_runner.engines.writer import LoadRecord, Writer
from dq_runner.errors import DqError
from dq_runner.split.destinations import Load, Table
from dq_runner.split.fitting import fitted


def prepare_table(writer: Writer, place: Table, rows: str, load: Load, run_id: str) -> Callable[[], None] | None:
    """Checks the rows against the table. Gives what is left to do; None if the load is there already."""
    table, record = writer.resolve(place.name), LoadRecord(load.key, load.digest, run_id)
    writer.lock(table)
    if (there := writer.table_columns(table)) is None:

        def create() -> None:
            writer.create(table, rows)
            writer.append(table, rows, record)

        return create
    earlier = writer.loads(table).get(load.key) if place.mode == "append" else None
    if load.is_among(earlier.digest if earlier else None, place):
        return None
    known, targets = {one.name.lower(): one for one in there} | {one.name: one for one in there}, {}
    for column in writer.columns(rows):
        if not (target := known.get(column.name) or known.get(column.name.lower())):
            raise DqError(f"{place}: has no column {column.name}. Nothing was written. Add it, or drop the table.")
        targets[column.name] = target
    write = writer.append if place.mode == "append" else writer.overwrite
    return partial(write, table, fitted(writer, rows, targets, place), record)
