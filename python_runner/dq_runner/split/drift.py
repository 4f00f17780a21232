"""What is done when a load's columns are not those of its destination, or of its contract."""

from collections.abc import Collection
from dataclasses import dataclass

from dq_runner.errors import DqError
from dq_runner.split.stores import Rows, Store, matching


@dataclass(frozen=True, slots=True)
class Drift:
    new: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.missing)

    def __str__(self) -> str:
        found = [_listed(names, word) for names, word in ((self.new, "new"), (self.missing, "missing")) if names]
        return " and ".join(found) + (" (renamed?)" if len(self.new) == len(self.missing) == 1 else "")


def _listed(names: Collection[str], word: str) -> str:
    return f"the column{'s' * (len(names) > 1)} {', '.join(names)} {'are' if len(names) > 1 else 'is'} {word}"


def find_drift(rows: Rows, store: Store, own: Collection[str], expected: Drift, *, is_replaced: bool) -> Drift:
    """`own` are the columns that dq adds, and `expected` is how the input differs from what is declared.

    The destination's columns count once it has some, and before that the declared ones.
    """
    there = None if is_replaced else store.columns()
    if there is None:
        return expected
    targets = matching(rows.columns, there)
    new = [column.name for column in rows.columns if column.name not in targets and column.name not in own]
    unfilled = [
        one.name
        for one in there
        if one not in targets.values() and not (one.has_default or one.name.startswith("_dq_"))
    ]
    return Drift(tuple(new), tuple({name.lower(): name for name in (*unfilled, *expected.missing)}.values()))


def changed_types(rows: Rows, store: Store) -> list[str]:
    """Notices for a folder, whose files each keep their own types. A reader that goes by the first file may round the others."""
    there = matching(rows.columns, store.columns() or [])
    return [
        f"{store.place}: the column {column.name} is {column.spelling} in this load and {earlier.spelling} in the one "
        "before. Declare its type, or join the files by name when you read them."
        for column in rows.columns
        if (earlier := there.get(column.name)) and earlier.spelling != column.spelling
    ]


def settle_drift(
    rows: Rows, store: Store, drift: Drift, choice: str | None, is_new_place: bool
) -> tuple[Rows, list[str]]:
    """The rows to write, and notices. A choice of stop has been dealt with before."""
    notices = (
        [f"{store.place}: {Drift(missing=drift.missing)}, and left empty."]
        if drift.missing and not is_new_place
        else []
    )
    if not drift.new or (is_new_place and choice != "ignore"):
        return rows, notices
    if choice is None and not store.takes_new_columns:
        renamed = f" The rows lack its {', '.join(drift.missing)}." if drift.missing else ""
        raise DqError(
            f"{store.place}: has no column {', '.join(drift.new)}.{renamed} Nothing was written. "
            "Pass --on-drift add to add what is new, or --on-drift ignore to leave it out."
        )
    notices.append(f"{store.place}: {Drift(drift.new)}, and {'left out' if choice == 'ignore' else 'now added'}.")
    return rows.without(drift.new) if choice == "ignore" else rows, notices
