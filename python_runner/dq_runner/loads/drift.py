"""What is done when a load's columns are not those of its destination, or of its contract."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dq_runner.errors import DqError
from dq_runner.loads.stops import GateClosed
from dq_runner.loads.stores import Rows, Store, matching


@dataclass(frozen=True, slots=True)
class Drift:
    new: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.missing)

    def __str__(self) -> str:
        found = [_listed(names, word) for names, word in ((self.new, "new"), (self.missing, "missing")) if names]
        return " and ".join(found) + (" (renamed?)" if len(self.new) == len(self.missing) == 1 else "")

    def closes_gate(self) -> GateClosed:
        return GateClosed(f"{self}. Pass --on-drift ignore or add to load the rows all the same", "load_columns")


def _listed(names: Collection[str], word: str) -> str:
    return f"the column{'s' * (len(names) > 1)} {', '.join(names)} {'are' if len(names) > 1 else 'is'} {word}"


def find_drift(rows: Rows, store: Store, own: Collection[str], expected: Drift) -> Drift:
    """`own` are the columns that dq adds, and `expected` is how the input differs from what is declared.

    The destination's columns count once it has some, and before that the declared ones.
    """
    if (there := store.columns()) is None:
        return expected
    targets = matching(rows.columns, there)
    new = [column.name for column in rows.columns if column.name not in targets and column.name not in own]
    unfilled = [
        one.name
        for one in there
        if one not in targets.values() and not (one.has_default or one.name.startswith("_dq_"))
    ]
    return Drift(tuple(new), tuple({name.lower(): name for name in (*unfilled, *expected.missing)}.values()))


def settle_drift(store: Store, drift: Drift, choice: str | None) -> tuple[Sequence[str], list[str]]:
    """The columns to leave out, and notices. Unless told to stop, a first load takes the columns that are not declared."""
    is_first = store.columns() is None
    if (drift and choice == "stop") or (choice is None and (drift.missing or (drift.new and not is_first))):
        raise drift.closes_gate()
    fate = "keeps the values that are there" if store.place.mode == "merge" else "is left empty"
    notices = [f"{store.place}: {Drift(missing=(name,))}, and {fate}." for name in drift.missing if not is_first]
    if drift.new and (choice == "ignore" or not is_first):
        notices.append(f"{store.place}: {Drift(drift.new)}, and {'left out' if choice == 'ignore' else 'now added'}.")
    return drift.new if choice == "ignore" else (), notices


def refuse_other_quarantine(rows: Rows, store: Store, own: Collection[str]) -> None:
    """A quarantine takes every new column. But a table or a file that has none of dq's own may be something else altogether."""
    there = store.columns() or []
    is_quarantine = any(column.name.lower() == "_dq_run_id" for column in there)
    if there and not is_quarantine and (new := find_drift(rows, store, own, Drift()).new):
        raise DqError(
            f"{store.place}: is not a quarantine: it has no _dq_run_id, and lacks {', '.join(new)}. Nothing was "
            "written. Choose another --quarantine."
        )
