"""Writes both sides of a split, each once. Everything here happens under the destinations' locks."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from dq_runner.engines import Scratch
from dq_runner.engines.types import SqlType
from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError
from dq_runner.limits import check_time, uninterrupted
from dq_runner.split import keys
from dq_runner.split.destinations import RELEASE, Load
from dq_runner.split.drift import Drift, changed_types, find_drift, settle_drift
from dq_runner.split.files import FileStore, Folder
from dq_runner.split.fitting import stored_value
from dq_runner.split.locks import note_release
from dq_runner.split.planning import Plan, explained
from dq_runner.split.stopping import GateClosed
from dq_runner.split.stores import Change, Commit, Rows, Store, matching
from dq_runner.split.tables import TableStore


@dataclass(frozen=True, slots=True)
class Columns:
    """What is known of a load's columns beside their names and types."""

    of_input: Collection[str]
    added: Collection[str]
    """Those that dq adds, to either side."""
    declared: Mapping[str, SqlType]
    """By lower-case name, the types for a new table."""
    drift: Drift
    """From the declared columns."""
    on_drift: str | None
    in_doubt: Mapping[str, str]
    """The unmasked columns that may hold a masked field under another name, each with that field."""


@dataclass(slots=True)
class Publisher:
    plan: Plan
    stores: Mapping[str, Store]
    columns: Columns
    load: Load
    scratch: Scratch
    notices: list[str]
    changes: dict[str, Change] = field(default_factory=dict)
    already_written: list[str] = field(default_factory=list)
    taken_keys: int = 0
    """How many good rows went to the quarantine because the destination has their key."""
    was_emptied: bool = False
    """Whether the good rows' place had this load, and has no rows now."""

    def decide(self, sides: Mapping[str, Rows]) -> None:
        """Settles what each place gets."""
        sides, good, quarantine = dict(sides), self.stores.get("good"), self.stores.get("quarantine")
        self._check_resent(good or self.stores["quarantine"], any(rows.count() for rows in sides.values()))
        has_good = False
        if good:
            with self._writing("good"):
                has_good = self._decide_good(good, sides)
        if not quarantine:
            return
        with self._writing("quarantine"):
            if has_good and self.plan.options.on_existing_key == "quarantine" and not self.plan.is_release:
                self.taken_keys = self._taken_at_first(quarantine, sides["good"].count())
            load = self.load.as_release() if self.plan.is_release else self.load.with_moved_rows(self.taken_keys)
            # Overwriting it in a retry would bring back the rows that have been released since.
            is_kept = has_good or quarantine.place.mode == "append"
            if (has_good and self.taken_keys) or (
                is_kept and self._holds_bad_rows(quarantine, sides["quarantine"], load)
            ):
                self.already_written.insert(0, str(quarantine.place))
                return
            rows = sides["quarantine"].moved_to(quarantine.writer, self.scratch)
            if (
                not self.columns.on_drift and not self.plan.is_release
            ):  # with any choice, a quarantine takes every column
                drift = find_drift(rows, quarantine, self.columns.added, Drift(), is_replaced=_is_replaced(quarantine))
                settle_drift(rows, quarantine, drift, None, is_new_place=False)
            self.changes["quarantine"] = Change(rows, load, quarantine.place.mode)

    def _decide_good(self, store: Store, sides: dict[str, Rows]) -> bool:
        """Gives whether the store has the load already."""
        rows, mode = sides["good"].moved_to(store.writer, self.scratch), store.place.mode
        marks = [column.name for column in rows.columns if column.name.startswith(keys.MARK)]
        key = keys.key_columns(self.plan.key, rows)
        if self.plan.is_release and not rows.count():
            return False
        if mode != "overwrite" and self._holds_good_rows(store, rows.without(marks), key):
            self.already_written.append(str(store.place))
            return True
        if key:
            keys.refuse_unusable_keys(rows, key, store.place, may_be_null=mode != "merge")
        if marks:
            rows, sides["quarantine"], self.taken_keys = keys.set_aside_taken_keys(
                rows, sides["quarantine"], store, key, self.scratch
            )
            if self.plan.is_release and not rows.count():
                return False
        rows, choice = rows.without(marks), self.columns.on_drift
        drift = find_drift(rows, store, self.columns.added, self.columns.drift, is_replaced=_is_replaced(store))
        if drift and choice == "stop":
            raise GateClosed(f"{drift}. Pass --on-drift ignore or add to load the rows all the same", "load_columns")
        rows, notices = settle_drift(rows, store, drift, choice, _is_replaced(store) or store.columns() is None)
        for name in (column.name for column in rows.columns if column.name in self.columns.in_doubt):
            field_name = self.columns.in_doubt[name]
            raise DqError(
                f"{store.place}: the column {name} may hold {field_name}, which the contract masks, and it would be written "
                f"in clear text. Nothing was written. Name it {field_name}, declare it as a field of its own, or leave it "
                "out with unknown_fields: drop."
            )
        self.notices += notices
        if isinstance(store, Folder) and store.keeps_types and mode != "overwrite":
            self.notices += changed_types(rows, store)
        self.changes["good"] = Change(rows, self.load, mode, key, self.columns.declared)
        return False

    def _taken_at_first(self, quarantine: Store, passed: int) -> int:
        """How many keys were taken when this load was first written. Once its good rows are in, only the quarantine can tell."""
        loads = quarantine.loads()
        count = self.load.moved_rows_noted_in(loads, passed) if passed else 0
        if count is None or (count and not self._has_rows_left(quarantine, loads)):
            raise DqError(
                f"{quarantine.place}: no longer holds this load, though {self.stores['good'].place} does, so dq cannot "
                "tell which of its keys were taken. Nothing was written. Pass the quarantine of the first try, or remove "
                "the load's good rows and pass a new --load-id."
            )
        return count

    def _check_resent(self, store: Store, has_rows: bool) -> None:
        if not has_rows or self.plan.is_release or self.load.is_noted_in(loads := store.loads()):
            return
        for earlier in filter(self.load.has_rows_of, loads.values()):
            found = f"{store.place} got the same rows under another load id" + (
                f", in run {earlier.run_id}" if earlier.run_id else ""
            )
            if self.plan.options.on_resent == "stop":
                raise GateClosed(found, "load_resent")
            self.notices.append(f"{found}. Pass --on-resent stop to refuse a file that is sent twice.")
            return

    def _holds_good_rows(self, store: Store, rows: Rows, key: list[str]) -> bool:
        """A note of the load is believed only as far as its rows can be found. A place that has been emptied gets them again."""
        loads, writer = store.loads(), store.writer
        if not self.load.is_noted_in(loads):
            return False
        if not rows.count() or (isinstance(store, Folder) and store.place.mode == "append"):  # its file is its note
            return self.load.is_among(loads, store.place)
        if (there := store.rows()) is None or not writer.count(f"select 1 from ({there}) as dq_there limit 1"):
            self.was_emptied = True
            return False
        self.load.is_among(loads, store.place)
        is_complete = writer.count(there) >= rows.count() or bool(key)
        if store.keeps_types:
            # A later merge may have changed a named load's rows. Without a name, these rows may be such a change themselves.
            by_key = key and (self.load.name or store.place.mode != "merge")
            compared = key if by_key else [one.name for one in rows.columns if one.name in self.columns.of_input]
            is_complete = _are_among(rows, rows.derived(there), compared)
        if not is_complete:
            raise DqError(
                f"{store.place}: got this load before, but some of its rows have since been removed or changed. Nothing was "
                "written. To load it again, remove what is left of it and pass a new --load-id."
            )
        return True

    def _holds_bad_rows(self, store: Store, rows: Rows, load: Load) -> bool:
        if store.place.mode == "release" or not load.is_noted_in(loads := store.loads()):
            return False
        return (not rows.count() or self._has_rows_left(store, loads)) and load.is_among(loads, store.place)

    def _has_rows_left(self, store: Store, loads: Mapping[str, LoadRecord]) -> bool:
        """Bad rows are there to be repaired and released. They count as gone only if none is left, and no release can have
        moved them to the good rows."""
        may_be_released = any(key.startswith(RELEASE) for key in loads) and not self.was_emptied
        if may_be_released or isinstance(store, Folder):  # whose file is its note
            return True
        if (there := store.rows()) is None:
            return False
        run = loads[self.load.key].run_id if self.load.key in loads else ""
        of_run = f"where _dq_run_id = {store.writer.engine.literal(run)}" if run else ""
        return bool(store.writer.count(f"select 1 from ({there}) as dq_there {of_run} limit 1"))

    def write(self, commit_tables: Commit) -> None:
        """The quarantine shows its rows first, so good rows never appear without the others being kept. A release goes the
        other way round, since the quarantine then holds the only copy of both."""
        order = [side for side in ("quarantine", "good")[:: -1 if self.plan.is_release else 1] if side in self.changes]
        commits, files = dict[str, Commit](), [side for side in order if isinstance(self.stores[side], FileStore)]
        for side in order:
            with self._writing(side):
                commits[side] = self.stores[side].prepare(self.changes[side])
        for side in (side for side in order if side not in files):
            with self._writing(side):
                commits[side]()  # nothing that is done to a table shows before `commit_tables`
        steps = [(side, commits[side] if side in files else commit_tables) for side in order]
        if self.plan.is_release and files:
            last = files[-1]
            steps = [step for step in steps if step[0] != last]
            first = next(((self.stores[side].place, self.changes[side].load.key) for side, _ in steps), None)
            store = self.stores[last]
            assert isinstance(store, FileStore)
            leave, remove = note_release(store, self.changes[last], first, self.plan, self.scratch)
            steps = [(last, leave), *steps, (last, commits[last]), (last, remove)]
        check_time()
        with uninterrupted():
            for side, step in steps:
                with self._writing(side):
                    step()

    def _writing(self, side: str) -> AbstractContextManager[None]:
        store = self.stores[side]
        return explained(f"{store.place}: cannot be written", self.plan, store.writer.engine)


def _is_replaced(store: Store) -> bool:
    """An overwritten table keeps its columns, and overwritten files do not."""
    return store.place.mode == "overwrite" and not isinstance(store, TableStore)


def _are_among(rows: Rows, others: Rows, names: Collection[str]) -> bool:
    """Whether each row has its like among the others, in those of these columns that both have."""
    writer, columns = rows.writer, [column for column in rows.columns if column.name in names]
    targets = matching(columns, others.columns)
    own = [
        f"cast({stored_value(writer, one, targets[one.name])} as {writer.text_type})"
        for one in columns
        if one.name in targets
    ]
    theirs = [f"cast({writer.engine.quote(target.name)} as {writer.text_type})" for target in targets.values()]
    selects = [
        f"select {', '.join(f'{value} as dq_{n}' for n, value in enumerate(values or ['1']))} from ({side.query}) as dq_side"
        for values, side in ((own, rows), (theirs, others))
    ]
    return not writer.count(" except ".join(selects))
