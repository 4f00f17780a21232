"""Keys across loads: finding the rows whose key a destination has already, and setting rows aside."""

from collections.abc import Collection, Mapping, Sequence

from dq_runner.engines import Scratch
from dq_runner.errors import DqError, choices
from dq_runner.loads.casts import fitted, stored_value
from dq_runner.loads.stores import Rows, Store, matching


def key_columns(key: Sequence[str], columns: Collection[str]) -> list[str]:
    """The key as the good rows spell it."""
    names = {name.lower(): name for name in columns}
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
        fault, rule = (
            ("a good row has a null in its", "NOT_NULL") if None in values else ("several good rows have one", "UNIQUE")
        )
        raise DqError(
            f"{place}: {fault} key ({', '.join(key)}). Nothing was written. Add a blocking {rule} rule on the key to "
            "quarantine such rows.",
            detail=f"the key is {named}",
        )


def refuse_doubled_keys(rows: Rows, there: Rows, key: Sequence[str], place: object) -> None:
    """A merge would leave a key twice if the destination has it twice."""
    if there.count_where(has_key_in(there, rows, key)) != rows.count_where(has_key_in(rows, there, key)):
        raise DqError(
            f"{place}: has one of the load's keys ({', '.join(key)}) more than once. Nothing was written. Remove the repeat."
        )


def has_key_in(rows: Rows, others: Rows, key: Sequence[str], after: str | None = None) -> str:
    """SQL for whether a row, which is called dq_rows, has the key of one of the others, by their type and collation.
    With `after`, only those of the others count whose column dq_number is above that SQL's value."""
    writer, quote = rows.writer, rows.writer.engine.quote
    own, theirs = {column.name.lower(): column for column in rows.columns}, matching(rows.columns, others.columns)
    tests, keys = [f"dq_key_number > {after}"] if after else [], ["dq_number as dq_key_number"] if after else []
    for number, name in enumerate(key):
        if (column := own.get(name.lower())) is None or column.name not in theirs:
            raise DqError(
                f"The destination has no column {name}, which is part of the key. Add it, or pass another --key."
            )
        target = theirs[column.name]
        is_alike = (
            column.type.is_number and target.type.is_number and "float" not in (column.type.kind, target.type.kind)
        )
        keys.append(f"{quote(target.name)} as dq_key_{number}")
        tests.append(f"dq_key_{number} = {quote(column.name) if is_alike else stored_value(writer, column, target)}")
    found = f"select {', '.join(keys)} from ({others.query}) as dq_all"
    return f"exists (select 1 from ({found}) as dq_keys where {' and '.join(tests)})"


def for_comparing(rows: Rows, key: Sequence[str]) -> Rows:
    """The rows without any collation that their key has in the input, which would otherwise win over the destination's."""
    quote, columns = rows.writer.engine.quote, rows.columns
    collated = [one.name for one in columns if one.name in key and one.type.kind == "text"]
    if not collated or rows.file:
        return rows
    items = [
        f"{rows.writer.without_collation(quote(one.name))} as {quote(one.name)}"
        if one.name in collated
        else quote(one.name)
        for one in columns
    ]
    return rows.derived(f"select {', '.join(items)} from ({rows.query}) as dq_rows")


def set_aside(
    good: Rows, bad: Rows, condition: str, marks: Mapping[str, str], store: Store, scratch: Scratch
) -> tuple[Rows, Rows, int]:
    """Both sides once the good rows that meet a condition have gone to the quarantine, and how many did. `marks` says in
    which of its further columns such a row has what differs in the quarantine."""
    quote, items = good.writer.engine.quote, []
    names = {column.name.lower(): column.name for column in good.columns} | {
        name.lower(): mark for name, mark in marks.items()
    }
    for column in bad.columns:
        if source := names.get(column.name.lower()):
            items.append(f"{quote(source)} as {quote(column.name)}")
    held = good.derived(store.stage(f"select {', '.join(items)} from ({good.query}) as dq_rows where {condition}"))
    if not (count := held.count()):
        return good, bad, 0
    held = held.moved_to(bad.writer, scratch)
    targets = matching(held.columns, bad.columns)
    values = ", ".join(bad.writer.engine.quote(one.name) if one.name in targets else "null" for one in bad.columns)
    added = f"select {values} from ({fitted(bad.writer, held.query, targets, 'The quarantine')}) as dq_held"
    kept = good.derived(store.stage(f"select * from ({good.query}) as dq_rows where not {condition}"))
    return kept, bad.derived(f"select * from ({bad.query} union all {added}) as dq_both"), count


def with_stored_values(rows: Rows, there: Rows, key: Sequence[str], place: object) -> Rows:
    """The rows of a merge, each with what the destination has under its key in the columns that they lack."""
    writer, quote, targets = rows.writer, rows.writer.engine.quote, matching(rows.columns, there.columns)
    if not (lacking := [column.name for column in there.columns if column not in targets.values()]):
        return rows
    refuse_doubled_keys(rows, there, key, place)
    same_key = " and ".join(
        f"dq_key_{number} = {stored_value(writer, column, targets[column.name])}"
        for number, column in enumerate(column for name in key for column in rows.columns if column.name == name)
    )
    keys = ", ".join(f"{quote(targets[name].name)} as dq_key_{number}" for number, name in enumerate(key))
    stored = ", ".join(map(quote, lacking))
    return rows.derived(
        f"select dq_rows.*, {stored} from ({rows.query}) as dq_rows "
        f"left join (select {keys}, {stored} from ({there.query}) as dq_all) as dq_stored on {same_key}"
    )
