"""Writes both sides of a split, each once. Everything here happens under the destinations' locks."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from dq_runner.engines import Scratch
from dq_runner.errors import DqError
from dq_runner.limits import check_time, uninterrupted
from dq_runner.loads import keys, order, releases
from dq_runner.loads.casts import fitted, outgrown
from dq_runner.loads.drift import find_drift, refuse_other_quarantine, settle_drift
from dq_runner.loads.files import FileStore
from dq_runner.loads.identity import Input, Load
from dq_runner.loads.locks import note_release
from dq_runner.loads.plans import KEY_IS_NEW, LOAD_IS_LATEST, Plan, explained
from dq_runner.loads.queries import Columns
from dq_runner.loads.retries import Retries, finds_it_emptied
from dq_runner.loads.stores import Change, Commit, Rows, Store, matching
from dq_runner.loads.tables import TableStore, refuse_other_writes


@dataclass(slots=True)
class Publisher:
    plan: Plan
    stores: dict[str, Store]
    """By side. The notes of a merge's keys are the side `keys`."""
    columns: Columns
    scratch: Scratch
    notices: list[str]
    allows_repeats: bool
    """Whether a rule has judged the repeats of the key, and only warns of them."""
    changes: dict[str, Change] = field(default_factory=dict)
    already_written: list[str] = field(default_factory=list)
    held: dict[str, int] = field(default_factory=dict)
    """How many good rows went to the quarantine because of what the destination has, by the id of the reason."""
    as_text: Sequence[str] = ()
    """The quarantine's columns whose guessed type does not take these bad rows."""

    def decide(self, sides: Mapping[str, Rows], rows: Input, run_id: str) -> None:
        """Settles what each place gets."""
        sides, good, quarantine = dict(sides), self.stores.get("good"), self.stores.get("quarantine")
        first = "good" if good else "quarantine"
        if isinstance(quarantine, TableStore) and sides["quarantine"].file:
            self.as_text = outgrown(sides["quarantine"], quarantine.columns() or [], self.columns.declared)
        with self._writing(first):
            store = self.stores[first]
            load = Load.of(rows, "release" if self.plan.is_release else store.place.mode, run_id, store.loads())
            retries = Retries(load, self.plan)
            self.notices += retries.check_resent(store, rows.counts)
            if load.mode == "overwrite" and quarantine and quarantine.place.mode == "append":
                retries.refuse_reused_run(store)
            has_good = good is not None and self._decide_good(good, sides, load, retries)
        if quarantine:
            with self._writing("quarantine"):
                load = self._decide_quarantine(quarantine, sides, load, retries, has_good)
        if "good" in self.changes:
            with self._writing("good"):
                self._complete_good(replace(load, has_bad_rows=load.has_bad_rows or any(self.held.values())))

    def _decide_good(self, store: Store, sides: dict[str, Rows], load: Load, retries: Retries) -> bool:
        """Gives whether the store has the load already."""
        rows, mode = sides["good"].moved_to(store.writer, self.scratch), store.place.mode
        key = keys.key_columns(self.plan.key, self.columns.written)
        if self.plan.is_release and not rows.count():
            return False
        unsent: Sequence[str] = ()
        if self.plan.is_release:
            run = self._run_of(load, store)
            releases.refuse_rows_of_others(rows, run, store, self.stores["quarantine"])
            unsent = releases.unsent_columns(rows, run, self.columns.of_input, store)[0]
        if mode != "overwrite" and retries.has_good_rows(
            store,
            self._own(rows).without([*unsent, *self.columns.absent]),
            key,
            self.columns.added,
            self.columns.of_input,
        ):
            self.already_written.append(str(store.place))
            return True
        if mode == "merge" and self.columns.partial:
            raise DqError(
                f"{store.place}: only some of the files have the column {self.columns.partial[0]}, so the others would empty it. "
                "Nothing was written. Merge them one at a time."
            )
        rows = rows.without(self.columns.absent) if mode == "merge" else rows
        drift = find_drift(self._own(rows), store, self.columns.added, self.columns.drift)
        drift = replace(drift, new=tuple(name for name in drift.new if name not in unsent))
        left_out, notices = settle_drift(store, drift, self.columns.on_drift)
        self._refuse_changed_meaning(rows, store)
        rows = keys.for_comparing(rows, key) if store.columns() is not None else rows
        rows = self._hold_back(rows, sides, key, load, store).without(left_out)
        if self.plan.is_release:
            rows = releases.without_unsent(rows, run, self.columns.of_input, store)
        self._refuse_clear_text(rows, store)
        is_checked = bool(key) and (mode == "merge" or not self.allows_repeats)
        if is_checked:
            keys.refuse_unusable_keys(rows, key, store.place, may_be_null=mode != "merge")
        if rows.count() or not self.plan.is_release:
            self.notices += notices
            self.changes["good"] = Change(rows, load, mode, key if is_checked else (), self.columns.declared)
        return False

    def _own(self, rows: Rows) -> Rows:
        """Without the columns that the rows have brought along for the quarantine."""
        return rows.without([mark for marks in self.columns.marks.values() for mark in marks.values()])

    def _run_of(self, load: Load, store: Store) -> str:
        """SQL for the run that a good row belongs to."""
        if self.plan.is_release:
            return self.columns.marks[LOAD_IS_LATEST]["_dq_run_id"]
        return store.writer.engine.literal(load.run_id)

    def _hold_back(self, rows: Rows, sides: dict[str, Rows], key: Sequence[str], load: Load, store: Store) -> Rows:
        """Moves to the quarantine the rows that a later load has overtaken, and those whose key is taken."""
        conditions, there = [], store.rows()
        if self.plan.is_release:
            conditions += [
                (LOAD_IS_LATEST, one) for one in order.overtaken(rows, key, self._run_of(load, store), load, store)
            ]
        if self.plan.sets_keys_aside and there:
            conditions.append((KEY_IS_NEW, keys.has_key_in(rows, rows.derived(there), key)))
        if conditions and key and isinstance(store, TableStore):  # cut short by its column, a key could match another
            targets = matching([one for one in rows.columns if one.name in key], store.columns() or [])
            fitted(rows.writer, rows.query, targets, store.place)
        for reason, condition in conditions:
            if "quarantine" not in sides:  # the contract has none, so any such row closes the gate
                self.held[reason] = rows.count_where(condition)
                continue
            rows, sides["quarantine"], count = keys.set_aside(
                rows, sides["quarantine"], condition, self.columns.marks[reason], store, self.scratch
            )
            self.held[reason] = self.held.get(reason, 0) + count
        return rows

    def _refuse_changed_meaning(self, rows: Rows, store: Store) -> None:
        """A time without a zone goes into a column with one as UTC, which is wrong if the contract names another zone."""
        targets = matching(rows.columns, store.columns() or [])
        for column in rows.columns:
            target = (
                targets[column.name].type if column.name in targets else self.columns.declared.get(column.name.lower())
            )
            zone = self.columns.zones.get(column.name.lower())
            if zone and target and target.kind == "timestamptz" and column.type.kind != "timestamptz":
                raise DqError(
                    f"{store.place}: its column {column.name} has a time zone, so the input's times, which are in "
                    f"{zone}, would be stored as if they were UTC. Nothing was written. Give both columns a time zone, "
                    "or neither."
                )

    def _refuse_clear_text(self, rows: Rows, store: Store) -> None:
        for name in (column.name for column in rows.columns if column.name in self.columns.in_doubt):
            field_name = self.columns.in_doubt[name]
            raise DqError(
                f"{store.place}: the column {name} may hold {field_name}, which the contract masks, and it would be written "
                f"in clear text. Nothing was written. Mask it too, or leave it out. If it is not sensitive, declare it "
                "with pii: false."
            )

    def _decide_quarantine(
        self, store: Store, sides: Mapping[str, Rows], load: Load, retries: Retries, has_good: bool
    ) -> Load:
        """Gives the load, with the run that its quarantined rows name if they are there from an earlier try."""
        if has_good and self.plan.sets_keys_aside and not self.plan.is_release:
            self.held[KEY_IS_NEW] = retries.taken_at_first(store, sides["good"].count())
        moved = sum(self.held.values())
        own = load.as_release() if self.plan.is_release else load.with_moved_rows(moved)
        if load.mode == "overwrite" and store.place.mode == "append":
            bad = sides["quarantine"].moved_to(store.writer, self.scratch)
            kept, own = retries.same_bad_rows(store, bad, self.columns.of_input), own.as_another()
            sides = {**sides, "quarantine": bad}
        elif has_good and moved:
            kept = own.record_in(store.loads())
        else:  # overwriting it in a retry would bring back the rows that have been released since
            is_kept = has_good or store.place.mode == "append"
            kept = retries.record_of_bad_rows(store, sides["quarantine"], own) if is_kept else None
        if kept:
            self.already_written.insert(0, str(store.place))
            return replace(load, run_id=kept.run_id or load.run_id)
        rows = sides["quarantine"].moved_to(store.writer, self.scratch)
        refuse_other_quarantine(rows, store, self.columns.added)
        if (good := self.stores.get("good")) and not self.plan.is_release:
            own = replace(own, destination=releases.destination_mark(good), replaced=())
        self.changes["quarantine"] = Change(rows, own, store.place.mode, as_text=self.as_text)
        return load

    def _complete_good(self, load: Load) -> None:
        """Notes the keys, for which a release's rows still have their runs, and then takes off what they brought along."""
        store, change = self.stores["good"], self.changes["good"]
        key = keys.key_columns(self.plan.key, self.columns.written)
        load = replace(load, noted_key=order.noted_key(key, load, change.mode, store.loads()))
        if load.noted_key:
            self.stores["keys"], self.changes["keys"] = order.note_keys(
                change.rows, key, self._run_of(load, store), load, store
            )
        rows, load = self._own(change.rows), replace(load, starts_anew=finds_it_emptied(store))
        if load.has_bad_rows and not self.plan.is_release:
            load = replace(load, columns=[column.name.lower() for column in rows.columns])
        self.changes["good"] = replace(change, rows=rows, load=load)

    def write(self, commit_tables: Commit) -> None:
        """The quarantine shows its rows first, so good rows never appear without the others being kept. A release goes the
        other way round, since the quarantine then holds the only copy of both."""
        sides = ("keys", "good", "quarantine") if self.plan.is_release else ("keys", "quarantine", "good")
        in_turn = [side for side in sides if side in self.changes]
        commits, files = dict[str, Commit](), [side for side in in_turn if isinstance(self.stores[side], FileStore)]
        for side in in_turn:
            with self._writing(side):
                commits[side] = self.stores[side].prepare(self.changes[side])
        self._write_tables({side: commits[side] for side in in_turn if side not in files})
        steps = [(side, commits[side] if side in files else commit_tables) for side in in_turn if side != "keys"]
        if self.plan.is_release and files:
            last = files[-1]
            steps = [step for step in steps if step[0] != last]
            first = next(((self.stores[side].place, self.changes[side].load.key) for side, _ in steps), None)
            store = self.stores[last]
            assert isinstance(store, FileStore)
            leave, remove = note_release(store, self.changes[last], first, self.plan, self.scratch)
            steps = [(last, leave), *steps, (last, commits[last]), (last, remove)]
        steps = [("keys", commits["keys"]), *steps] if "keys" in files else steps
        check_time()
        with uninterrupted():
            for side, step in steps:
                with self._writing(side):
                    step()

    def _write_tables(self, commits: Mapping[str, Commit]) -> None:
        """Nothing of it shows before the transaction is committed. What is written to one table must leave the others alone."""
        tables = {side: store for side, store in self.stores.items() if isinstance(store, TableStore)}
        counts = {side: store.count() for side, store in tables.items() if side not in commits} if commits else {}
        for number, (side, commit) in enumerate(commits.items(), 1):
            with self._writing(side):
                commit()
                counts |= {side: tables[side].count()} if number < len(commits) else {}
        for side in (one for one in counts if tables[one].count() != counts[one]):
            raise DqError(
                f"{tables[side].place}: is changed by the load's other writes, through a foreign key or a trigger. Nothing was "
                "written. Remove that link."
            )
        if tables:
            modes = {store: self.changes[side].mode if side in commits else None for side, store in tables.items()}
            refuse_other_writes(modes, self.plan.options.also_writes)

    def _writing(self, side: str) -> AbstractContextManager[None]:
        store = self.stores[side]
        return explained(f"{store.place}: cannot be written", self.plan, store.writer.engine)
