"""Keys across loads: finding the rows whose key a destination has already, and setting them aside."""

from collections.abc import Sequence

from dq_runner.engines import Scratch
from dq_runner.errors import DqError, choices
from dq_runner.split.fitting import fitted, stored_value
from dq_runner.split.stores import Rows, Store, matching

MARK = "_dq_mark_"
"""The good rows may come with further columns that start so: what each would have in the quarantine's column of that name."""


def key_columns(key: Sequence[str], rows: Rows) -> list[str]:
    """The key as the rows spell it."""
    names = {column.name.lower(): column.name for column in rows.columns if not column.name.startswith(MARK)}
    for name in key:
        if name.lower() not in names:
            raise DqError(
                f"The good rows have no column {name}, which is part of the key. {choices(name, names.values())}"
            )
    return [names[name.lower()] for name in key]


def refuse_unusable_keys(rows: Rows, key: Sequence[str], place: object, *, may_be_null: bool) -> None:
    writer = rows.writer
    names = list(map(writer.engine.quote, key))
    has_null = " or ".join(f"{name} is null" for name in names)
    shown = ", ".join(f"cast({name} as {writer.text_type})" for name in names)
    unusable = f"count(*) > 1 and not ({has_null})" if may_be_null else f"count(*) > 1 or {has_null}"
    for values in writer.engine.rows(
        f"select {shown} from ({rows.query}) as dq_rows group by {', '.join(names)} having {unusable} limit 1"
    ):
        named = ", ".join(
            f"{name} = {'null' if value is None else value}" for name, value in zip(key, values, strict=True)
        )
        fault, rule = ("a good row has", "NOT_NULL") if None in values else ("several good rows have", "UNIQUE")
        raise DqError(
            f"{place}: {fault} the key {named}. Nothing was written. Add a blocking {rule} rule on the key to quarantine such rows."
        )


def has_key_in(rows: Rows, others: Rows, key: Sequence[str]) -> str:
    """SQL for whether a row, which is called dq_rows, has the key of one of the others."""
    writer, quote = rows.writer, rows.writer.engine.quote
    own, theirs = {column.name.lower(): column for column in rows.columns}, matching(rows.columns, others.columns)
    tests: list[str] = []
    for name in key:
        if (column := own.get(name.lower())) is None or column.name not in theirs:
            raise DqError(
                f"The destination has no column {name}, which is part of the key. Add it, or pass another --key."
            )
        target = theirs[column.name]
        is_alike = (
            column.type.is_number and target.type.is_number and "float" not in (column.type.kind, target.type.kind)
        )
        value = quote(column.name) if is_alike else stored_value(writer, column, target)
        tests.append(f"dq_key_{len(tests)} = {value}")
    keys = ", ".join(f"{quote(theirs[own[name.lower()].name].name)} as dq_key_{n}" for n, name in enumerate(key))
    return (
        f"exists (select 1 from (select {keys} from ({others.query}) as dq_all) as dq_keys where {' and '.join(tests)})"
    )


def set_aside_taken_keys(
    good: Rows, bad: Rows, store: Store, key: Sequence[str], scratch: Scratch
) -> tuple[Rows, Rows, int]:
    """Both sides once the good rows whose key is in the store have gone to the quarantine, and how many did."""
    if (there := store.rows()) is None:
        return good, bad, 0
    quote, is_taken = good.writer.engine.quote, has_key_in(good, good.derived(there), key)
    names, items = {column.name.lower(): column.name for column in good.columns}, []
    for column in bad.columns:
        if source := names.get(f"{MARK}{column.name}".lower()) or names.get(column.name.lower()):
            items.append(f"{quote(source)} as {quote(column.name)}")
    taken = good.derived(store.stage(f"select {', '.join(items)} from ({good.query}) as dq_rows where {is_taken}"))
    if not (count := taken.count()):
        return good, bad, 0
    taken = taken.moved_to(bad.writer, scratch)
    targets = matching(taken.columns, bad.columns)
    values = ", ".join(bad.writer.engine.quote(one.name) if one.name in targets else "null" for one in bad.columns)
    added = f"select {values} from ({fitted(bad.writer, taken.query, targets, 'The quarantine')}) as dq_taken"
    kept = good.derived(f"select * from ({good.query}) as dq_rows where not {is_taken}")
    return kept, bad.derived(f"{bad.query} union all {added}"), count
