"""What a release must know of the loads that its rows came with. `run` is SQL for a row's run."""

from collections.abc import Collection, Iterable

from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError
from dq_runner.loads.identity import short_hash
from dq_runner.loads.stores import Rows, Store, matching


def destination_mark(good: Store) -> str:
    return short_hash(good.address, 10)


def refuse_rows_of_others(rows: Rows, run: str, good: Store, quarantine: Store) -> None:
    """Loads into several places may share a quarantine."""
    own, loads = destination_mark(good), quarantine.loads().values()
    others = [one for one in loads if one.destination not in ("", own)]
    if others and any(one.destination == own for one in loads) and rows.count_where(_is_of(rows, run, others)):
        raise DqError(
            f"{quarantine.place}: also holds rows that were meant for another place than {good.place}, and some of those pass "
            "these rules. Nothing was written. Move them to a quarantine of their own."
        )


def unsent_columns(rows: Rows, run: str, names: Collection[str], good: Store) -> tuple[list[str], list[str]]:
    """Those of the named columns that are null only because other loads brought them to the quarantine. Written, that null
    would take the place of a stored value or a default. Gives those for which that is so in all rows, and in only some."""
    loads, unsent, mixed = [one for one in good.loads().values() if one.columns], [], []
    targets = matching(rows.columns, good.columns() or [])
    for name in (column.name for column in rows.columns if column.name in names):
        if not (lacking := [one for one in loads if name.lower() not in one.columns]):
            continue
        count = rows.count_where(f"{_is_of(rows, run, lacking)} and {rows.writer.engine.quote(name)} is null")
        if count == rows.count():
            unsent.append(name)
        elif count and name in targets and (good.place.mode == "merge" or targets[name].has_default):
            mixed.append(name)
    return unsent, mixed


def without_unsent(rows: Rows, run: str, names: Collection[str], good: Store) -> Rows:
    unsent, mixed = unsent_columns(rows, run, names, good)
    if mixed:
        raise DqError(
            f"{good.place}: some of the repaired rows came without the column {mixed[0]}, and others with it. Nothing was "
            "written. Give all of them a value there, or repair and release one load at a time."
        )
    return rows.without(unsent)


def _is_of(rows: Rows, run: str, loads: Iterable[LoadRecord]) -> str:
    return f"cast({run} as {rows.writer.text_type}) in ({', '.join(rows.writer.engine.literal(one.run_id) for one in loads)})"
