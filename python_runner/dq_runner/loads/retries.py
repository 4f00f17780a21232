"""Whether a place has a load already. Its note of one is believed only as far as the rows can be found."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError
from dq_runner.loads.casts import stored_value
from dq_runner.loads.files import Folder
from dq_runner.loads.identity import RELEASE, Load, Loads, since_emptied
from dq_runner.loads.keys import has_key_in
from dq_runner.loads.plans import Plan
from dq_runner.loads.stops import GateClosed
from dq_runner.loads.stores import Rows, Store, matching


@dataclass(slots=True)
class Retries:
    load: Load
    plan: Plan
    was_emptied: bool = False
    """Whether the good rows' place had this load, and has no rows now."""
    first_try: LoadRecord | None = None
    """What that place has noted of it."""

    def check_resent(self, store: Store, counts: Mapping[str, int]) -> list[str]:
        """Closes the gate if an append would double an earlier load, and gives notices. A merge or an overwrite doubles nothing."""
        loads, choice = since_emptied(store.loads()), self.plan.options.on_resent
        if choice != "load" and self.load.would_undo(loads) and not _is_empty(store):
            raise GateClosed(
                f"{store.place} got the load {self.load.name} before, and later loads since. Pass a new --load-id if it is "
                "meant to come after those",
                "load_resent",
            )
        if not any(counts.values()) or self.plan.is_release or self.load.record_in(loads):
            return []
        earlier = next(filter(self.load.has_rows_of, loads.values()), None)
        if earlier is None or (choice is None and self.load.mode != "append") or (counts["good"] and _is_empty(store)):
            return []
        found = f"{store.place} got the same rows in an earlier load" + (
            f", in run {earlier.run_id}" if earlier.run_id else ""
        )
        if choice != "load":
            raise GateClosed(f"{found}. Pass --on-resent load if they are meant to come twice", "load_resent")
        return [f"{found}."]

    def refuse_reused_run(self, store: Store) -> None:
        """Quarantined rows are put in order by their runs."""
        for one in store.loads().values():
            if one.run_id == self.load.run_id and one.has_bad_rows and one.content != self.load.content:
                raise DqError(
                    f"{store.place}: the run {one.run_id} has quarantined other rows before. "
                    "Nothing was written. Give each run an id of its own."
                )

    def has_good_rows(
        self, store: Store, rows: Rows, key: list[str], added: Collection[str], of_input: Collection[str]
    ) -> bool:
        """A place that has been emptied gets the load again. So does a merge without an id whose rows have come out otherwise.
        `added` are dq's own columns."""
        loads = since_emptied(store.loads())
        self.first_try = self.load.record_in(loads)
        if not self.first_try:
            self.was_emptied = self.load.record_in(store.loads()) is not None
            if (
                (self.load.name or self.load.mode == "append")
                and not self.was_emptied
                and store.has_forgotten(self.load.key)
            ):
                raise DqError(
                    f"{store.place}: got this load so long ago that its log no longer tells what became of it. Nothing was "
                    "written. Pass a new --load-id to load it again."
                )
            return False
        if not rows.count() or (isinstance(store, Folder) and store.place.mode == "append"):  # its file is its note
            return self.load.is_among(loads, store.place)
        if (there := store.rows()) is None or _is_empty(store):
            self.was_emptied = True
            return False
        self.load.is_among(loads, store.place)
        if self.load.mode == "merge" and not self.load.name:
            own = [one for one in rows.columns if one.name not in added]
            has_all = self.plan.options.on_drift != "add" or len(matching(own, store.columns() or [])) == len(own)
            return has_all and _are_among(rows, rows.derived(there), [one.name for one in own])
        if key:  # a later merge may have changed its rows
            has_key = " and ".join(f"{store.writer.engine.quote(name)} is not null" for name in key)
            is_lost = f"{has_key} and not {has_key_in(rows, rows.derived(there), key)}"
            is_complete = not store.writer.count(f"select 1 from ({rows.query}) as dq_rows where {is_lost} limit 1")
        elif not store.keeps_types:
            is_complete = store.writer.count(there) >= rows.count()
        else:
            compared = [one.name for one in rows.columns if one.name in of_input]
            is_complete = _are_among(rows, rows.derived(there), compared)
        if not is_complete:
            raise DqError(
                f"{store.place}: got this load before, but some of its rows have since been removed or changed. Nothing was "
                "written. To load it again, remove what is left of it, and pass a new --load-id and --on-resent load."
            )
        return True

    def taken_at_first(self, quarantine: Store, passed: int) -> int:
        """How many keys were taken when this load was first written. Once its good rows are in, only the quarantine can tell,
        unless the load had no bad row at all."""
        loads = quarantine.loads()
        is_clean = self.first_try is not None and self.first_try.number and not self.first_try.has_bad_rows
        count = self.load.moved_rows_noted_in(loads, passed) if passed and not is_clean else 0
        if count is None or (count and not self._has_rows_left(quarantine, loads)):
            raise DqError(
                f"{quarantine.place}: no longer holds this load, though {self.plan.places['good']} does, so dq cannot "
                "tell which rows were quarantined for an existing key. Nothing was written. Pass the quarantine of the "
                "first try, or remove the load's good rows and pass a new --load-id."
            )
        return count

    def record_of_bad_rows(self, store: Store, rows: Rows, load: Load) -> LoadRecord | None:
        """The quarantine's record of this load, if it has no need of the rows again."""
        if store.place.mode == "release" or not (record := load.record_in(loads := store.loads())):
            return None
        is_there = (not rows.count() or self._has_rows_left(store, loads)) and load.is_among(loads, store.place)
        return record if is_there else None

    def same_bad_rows(self, store: Store, rows: Rows, input_columns: Collection[str]) -> LoadRecord | None:
        """For an overwrite, the record of an earlier load of the same rows, if the quarantine has all these bad ones from it.
        Any that were released are being overwritten, and so must be set aside again."""
        digests = {form.digest for form in (self.load, *self.load.old_forms)}
        for one in store.loads().values():
            if (
                one.digest in digests
                and one.mode != "release"
                and one.run_id
                and _count_of_run(store, one.run_id) >= rows.count()
            ):
                there = _of_run(store, one.run_id)
                if there is None or _are_among(rows, rows.derived(there), [*input_columns, "_dq_unread"]):
                    return one
        return None

    def _has_rows_left(self, store: Store, loads: Loads) -> bool:
        """Bad rows are there to be repaired and released. They count as gone only if none is left, and no release can have
        moved them to the good rows."""
        may_be_released = any(key.startswith(RELEASE) for key in loads) and not self.was_emptied
        if may_be_released or isinstance(store, Folder):  # whose file is its note
            return True
        record = self.load.record_in(loads)
        return bool(_count_of_run(store, record.run_id if record else ""))


def finds_it_emptied(store: Store) -> bool:
    return any(not one.has_no_good_rows for one in since_emptied(store.loads()).values()) and _is_empty(store)


def _is_empty(store: Store) -> bool:
    there = store.rows()
    return there is None or not store.writer.count(f"select 1 from ({there}) as dq_there limit 1")


def _of_run(quarantine: Store, run_id: str) -> str | None:
    """A query for all its rows, if the run is not known."""
    writer, there = quarantine.writer, quarantine.rows()
    of_run = f"where cast(_dq_run_id as {writer.text_type}) = {writer.engine.literal(run_id)}" if run_id else ""
    return there and f"select * from ({there}) as dq_there {of_run}"


def _count_of_run(quarantine: Store, run_id: str) -> int:
    rows = _of_run(quarantine, run_id)
    return quarantine.writer.count(rows) if rows else 0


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
