"""Keeps a release from undoing a later load.

A quarantined row belongs to the load that set it aside. Had it been good, a later overwrite would have removed it, and a later
merge of its key would have replaced it. So once a destination has had a bad row, each merge notes its keys beside it.
"""

from collections.abc import Sequence

from dq_runner.engines.writer import LoadRecord
from dq_runner.loads.casts import fitted
from dq_runner.loads.identity import Load, Loads
from dq_runner.loads.keys import has_key_in
from dq_runner.loads.stores import Change, Rows, Store, matching

_RUN = "_dq_run_id"


def noted_key(key: Sequence[str], load: Load, mode: str, loads: Loads) -> str:
    """The key by which this load is to note what it writes; empty if no release could need that."""
    name = ", ".join(key).lower()
    if mode == "merge":
        return name if any(one.has_bad_rows or not one.number for one in loads.values()) else ""
    return name if load.mode == "release" and any(one.noted_key == name for one in loads.values()) else ""


def note_keys(rows: Rows, key: Sequence[str], run: str, load: Load, store: Store) -> tuple[Store, Change]:
    """`run` is SQL for the run that a row belongs to. Notes from before an overwrite, or by another key, are replaced."""
    writer, quote = rows.writer, rows.writer.engine.quote
    mode = "merge" if any(one.noted_key == load.noted_key for one in store.loads().values()) else "overwrite"
    has_key = " and ".join(f"{quote(name)} is not null" for name in key)
    keys = rows.derived(
        f"select distinct {', '.join(map(quote, key))}, cast({run} as {writer.text_type}) as {_RUN} "
        f"from ({rows.query}) as dq_rows where {has_key}"
    )
    stored = matching(keys.columns[:-1], store.columns() or []) if store.keeps_types else {}
    typed = fitted(writer, keys.query, {one.name: stored.get(one.name, one) for one in keys.columns}, store.place)
    names = [stored[name].name if name in stored else name for name in key]
    return store.for_keys(mode), Change(rows.derived(typed), LoadRecord(load.key, load.digest), mode, names)


def overtaken(rows: Rows, key: Sequence[str], run: str, load: Load, store: Store) -> list[str]:
    """Conditions, in SQL, under which a released row is older than what the destination has, or than another released row
    of its key. `run` is SQL for its run.

    Version 0.2 did not number its loads. If it made several, any of them may have come after the row's own.
    """
    loads, literal = list(store.loads().values()), rows.writer.engine.literal
    numbered = sorted((one for one in loads if one.number), key=lambda one: one.number)

    def number_of(run: str, unknown: int, records: Sequence[LoadRecord]) -> str:
        cases = " ".join(f"when {literal(one.run_id)} then {one.number}" for one in records)
        return f"case cast({run} as {rows.writer.text_type}) {cases} else {unknown} end"

    own = number_of(run, -1, [*numbered, load])
    conditions = [f"({own} < {one.number})" for one in numbered if one.mode == "overwrite"]
    if key and numbered:
        rivals = (
            f"select {', '.join(map(rows.writer.engine.quote, key))}, {own} as dq_number from ({rows.query}) as dq_rows"
        )
        conditions.append(has_key_in(rows, rows.derived(rivals), key, after=own))
    if store.place.mode != "merge" or (there := store.rows()) is None:
        return conditions
    name, quote = ", ".join(key).lower(), rows.writer.engine.quote
    columns = [
        target.name
        for target in matching([one for one in rows.columns if one.name in key], store.columns() or []).values()
    ]
    keys = ", ".join(f"dq_there.{quote(one)}" for one in columns)
    unnoted = [one.number for one in numbered if one.noted_key != name and one.mode != "release"]
    unnoted += [0] * (len(loads) - len(numbered) > 1)
    later = [f"select {keys}, {max(unnoted)} as dq_number from ({there}) as dq_there"] if unnoted else []
    if any(one.noted_key == name for one in numbered):
        if (notes := store.for_keys("merge").rows()) is None:
            later = [f"select {keys}, {numbered[-1].number} as dq_number from ({there}) as dq_there"]
        else:
            same_key = " and ".join(f"dq_there.{quote(one)} = dq_noted.{quote(one)}" for one in columns)
            number = number_of(f"dq_noted.{_RUN}", load.number - 1, [*reversed(numbered), load])
            later.append(
                f"select {keys}, {number} as dq_number from ({there}) as dq_there join ({notes}) as dq_noted on {same_key}"
            )
    return conditions + [has_key_in(rows, rows.derived(query), key, after=own) for query in later]
