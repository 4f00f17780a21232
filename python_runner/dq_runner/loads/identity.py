"""How a load is known: whether a destination has it already, and whether it has had its rows under another name."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError

RELEASE = "release-"
"""What the key starts with under which a quarantine notes a release."""
_REMEMBERED = 200
Loads = Mapping[str, LoadRecord]


def short_hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def since_emptied(loads: Loads) -> Loads:
    """Those whose rows a place may still have."""
    start = max((one.number for one in loads.values() if one.starts_anew), default=0)
    return {key: one for key, one in loads.items() if one.number >= start}


@dataclass(frozen=True, slots=True)
class Input:
    """What is known of a load's rows before any destination is looked at."""

    subject: str
    name: str | None
    """The id under which a retry will come."""
    source: str
    """The file or the table that they were read from."""
    spelling: str
    """What stands for a file's cells as they were written. Empty for a table."""
    columns: Collection[str]
    totals: Sequence[int]
    """The number of rows and their hashes, as the macro `input_totals` gives them."""
    counts: Mapping[str, int]
    """How many go to each side."""


@dataclass(frozen=True, slots=True)
class Load(LoadRecord):
    name: str | None = None
    old_forms: tuple[LoadRecord, ...] = ()
    """The records that the same load has if version 0.2 or 0.1 wrote it."""

    @classmethod
    def of(cls, rows: Input, mode: str, run_id: str, loads: Loads) -> "Load":
        """The load as it follows on those that the destination has.

        Without an id, the same rows from the same file are a retry only until another load comes between. For an append,
        that must be one from that file, since the order of appends changes nothing.
        """
        (count, values, *old_hashes), loads = rows.totals, since_emptied(loads)
        source, spelling = short_hash(rows.source, 14), rows.spelling and short_hash(rows.spelling, 14)
        content = short_hash(repr((sorted(map(str.lower, rows.columns)), count, values)), 14)
        digest = short_hash(str((content, rows.counts)), 14)
        earlier = [one for one in sorted(loads.values(), key=lambda one: one.number) if one.mode != "release"]
        same = [
            one for one in loads.values() if (one.source, one.spelling or one.content) == (source, spelling or content)
        ]
        rivals = [one for one in earlier if mode != "append" or one.source == source]
        if rows.name:
            key = short_hash(repr((rows.subject, rows.name)), 20)
        elif same and mode == "release":
            key = same[-1].key
        elif rivals and rivals[-1] in same and (mode == "append" or rivals[-1].digest == digest):
            key = rivals[-1].key
        else:
            key = short_hash(repr((rows.subject, source, content, spelling, len(same))), 20)
        old_forms = [
            LoadRecord(
                short_hash(repr((rows.subject, rows.name or short_hash(str((count, old)), 14))), 20),
                short_hash(str(((count, old), rows.counts)), 14),
            )
            for old in old_hashes
            if rows.name or mode in ("append", "release") or not any(one.number for one in earlier)
        ]
        return cls(
            key,
            digest,
            run_id,
            number=max((one.number for one in loads.values()), default=0) + 1,
            mode=mode,
            source=source,
            content=content,
            spelling=spelling,
            has_bad_rows=rows.counts["quarantine"] > 0,
            has_no_good_rows=not rows.counts["good"],
            replaced=_marks_of(earlier, key) if mode == "overwrite" else (),
            name=rows.name,
            old_forms=tuple(old_forms),
        )

    @property
    def _forms(self) -> list[LoadRecord]:
        return [self, *self.old_forms]

    def record_in(self, loads: Loads) -> LoadRecord | None:
        return next((loads[form.key] for form in self._forms if form.key in loads), None)

    def is_among(self, loads: Loads, place: object) -> bool:
        """Whether it was written. Its key with another digest is an error."""
        found = [loads[form.key].digest == form.digest for form in self._forms if form.key in loads]
        if found and not any(found):
            held = f"the load {self.name}, but its rows," if self.name else "these rows, but"
            raise DqError(
                f"{place}: already holds {held} the rules or a referenced table have changed since. Nothing was "
                "written. Pass --release to recheck the quarantined rows, a new --load-id to add all rows again, or "
                "--write-mode overwrite to replace what is there."
            )
        return bool(found)

    def has_rows_of(self, other: LoadRecord) -> bool:
        is_same_file = bool(self.spelling) and other.spelling == self.spelling
        return is_same_file or other.content == self.content or any(form.digest == other.digest for form in self._forms)

    def would_undo(self, loads: Loads) -> bool:
        """Whether it came before under its id, and writing it again would take back what later loads did."""
        if not self.name:
            return False
        marks, own = {_mark(form) for form in self._forms}, self.record_in(loads)
        if own is None:
            return any(marks.intersection(one.replaced) for one in loads.values())
        return (
            self.mode == "overwrite" and _mark(own) in marks and any(one.number > own.number for one in loads.values())
        )

    def with_moved_rows(self, count: int) -> "Load":
        """For a quarantine that also gets this many rows whose keys were taken."""
        moved = tuple(replace(form, digest=_digest_with(form, count)) for form in self.old_forms)
        return replace(self, digest=_digest_with(self, count), old_forms=moved)

    def moved_rows_noted_in(self, loads: Loads, at_most: int) -> int | None:
        """The count that `with_moved_rows` had when a quarantine noted this load. None if it has no such note."""
        noted = [form for form in self._forms if form.key in loads]
        for count in range(at_most + 1 if noted else 0):
            if any(_digest_with(form, count) == loads[form.key].digest for form in noted):
                return count
        return None

    def as_release(self) -> "Load":
        return replace(self, key=RELEASE + short_hash(self.key + self.digest, 20), old_forms=())

    def as_another(self) -> "Load":
        """The same rows under a key that no earlier run has used."""
        return replace(self, key=short_hash(self.key + self.run_id, 20), old_forms=())


def _digest_with(load: LoadRecord, moved_rows: int) -> str:
    return short_hash(f"{load.digest} {moved_rows}", 14) if moved_rows else load.digest


def _mark(load: LoadRecord) -> str:
    return short_hash(load.key + load.digest, 10)


def _marks_of(earlier: Sequence[LoadRecord], key: str) -> list[str]:
    """What an overwrite with this key remembers of the loads before it. A job that always gives one id may repeat its rows."""
    marks = [mark for one in earlier for mark in (*one.replaced, *([_mark(one)] if one.key != key else []))]
    return marks[-_REMEMBERED:]
