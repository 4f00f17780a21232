"""Reads a table back before its load is committed.

A trigger, a rule or a collation can make a table do something else than a statement says, without an error. No list of
those is kept here. What was meant is compared with what is there, by counts, by hashes of the rows, and by the table's own
equality of keys.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from dq_runner.errors import DqError
from dq_runner.model.rules import TableName

if TYPE_CHECKING:
    from dq_runner.engines.writer import Writer


class _Tally(NamedTuple):
    rows: int
    written: int
    """The number of those that this transaction may have written, and `digest`, the sum of their hashes."""
    digest: int


def same_key(writer: "Writer", key: Sequence[str]) -> str:
    return " and ".join(f"dq_there.{name} = dq_new.{name}" for name in map(writer.engine.quote, key))


def after_emptying(writer: "Writer", table: TableName) -> None:
    if left := writer.count(f"select 1 from {writer.name(table)}"):
        raise _refusal(table, f"still has {left} of its rows after all were deleted")


@contextmanager
def after_adding(writer: "Writer", table: TableName, rows: str, key: Sequence[str]) -> Iterator[None]:
    """The table must then have what it had, and these rows."""
    names = [column.name for column in writer.columns(rows)]
    before = _tally(writer, table, names) if writer.may_interfere(table) else None
    yield
    writer.run_deferred_triggers()
    if before is not None:
        sent, digest = writer.engine.rows(
            f"select count(*), coalesce(sum({_hash(writer, 'dq_new', names)}), 0) from ({rows}) as dq_new"
        )[0]
        after = _tally(writer, table, names)
        if after.rows - before.rows != sent:
            raise _refusal(table, f"has {after.rows} rows, where it had {before.rows} and was sent {sent}")
        if (after.written - before.written, after.digest - before.digest) != (sent, digest):
            raise _refusal(table, "changed the rows that it was sent, or others")
    if key:
        _check_keys(writer, table, rows, key, [])


@contextmanager
def after_merging(writer: "Writer", table: TableName, rows: str, key: Sequence[str]) -> Iterator[None]:
    """The table must then have these rows under their keys, and under all other keys what it had."""
    names = [column.name for column in writer.table_columns(table) or ()]
    has_other_key = f"not exists (select 1 from ({rows}) as dq_new where {same_key(writer, key)})"
    before = _tally(writer, table, names, has_other_key) if writer.may_interfere(table) else None
    yield
    writer.run_deferred_triggers()
    # A key keeps the spelling that it was first stored with, so only the other columns are compared.
    _check_keys(writer, table, rows, key, [column.name for column in writer.columns(rows) if column.name not in key])
    if before is not None and _tally(writer, table, names, has_other_key) != before:
        raise _refusal(table, "changed rows whose keys are not in the load")


def _check_keys(writer: "Writer", table: TableName, rows: str, key: Sequence[str], compared: Sequence[str]) -> None:
    """Each row is there once under its key, with its values in the `compared` columns."""
    names = list(map(writer.engine.quote, key))
    has_key = " and ".join(f"{name} is not null" for name in names)
    items = f"{', '.join(names)}, {_hash(writer, 'dq_side', compared) if compared else 0} as dq_row_hash"
    sent = writer.count(f"select 1 from ({rows}) as dq_new where {has_key}")
    pairs = (
        f"select 1 from (select {items} from ({rows}) as dq_side) as dq_new "
        f"join (select {items} from {writer.name(table)} as dq_side) as dq_there on {same_key(writer, key)}"
    )
    found = writer.count(pairs)
    equal = writer.count(f"{pairs} and dq_there.dq_row_hash = dq_new.dq_row_hash") if compared else found
    if found > sent:
        raise DqError(
            f"table:{table}: would have a key ({', '.join(key)}) more than once. It has a duplicate already, or it "
            "treats two keys of this load as equal, as a case-insensitive collation does. Nothing was written. Remove the duplicate."
        )
    if equal < sent:
        raise _refusal(
            table,
            f"holds only {equal} of the {sent} rows as they were sent",
            ", or it treats two of their keys as equal",
        )


def _tally(writer: "Writer", table: TableName, names: Sequence[str], condition: str = "true") -> _Tally:
    is_written = writer.may_be_written(table)
    numbers = writer.engine.rows(
        f"select count(*), count(case when {is_written} then 1 end), "
        f"coalesce(sum(case when {is_written} then {_hash(writer, 'dq_there', names)} end), 0) "
        f"from {writer.name(table)} as dq_there where {condition}"
    )[0]
    return _Tally(*map(int, numbers))


def _hash(writer: "Writer", alias: str, names: Sequence[str]) -> str:
    return writer.row_hash([f"{alias}.{writer.engine.quote(name)}" for name in names])


def _refusal(table: TableName, found: str, other_cause: str = "") -> DqError:
    return DqError(
        f"table:{table}: {found}. A trigger, rule or policy on it drops or changes rows{other_cause}. Nothing was written. "
        "Change that, or add a blocking rule that quarantines such rows."
    )
