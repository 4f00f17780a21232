"""Where rows go, and how a load that is already there is known."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dq_runner.datafiles.places import format_of
from dq_runner.engines.writer import LoadRecord
from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote
from dq_runner.readers.contracts import beside
from dq_runner.rules import TableName

FORMATS = ("parquet", "csv", "json", "delta")
RELEASE = "release-"
"""What the key starts with under which a quarantine notes a release."""
_LONGEST_NAME = 63
"""A database may cut a longer one in silence, so two tables could become one."""


@dataclass(frozen=True, slots=True)
class Table:
    name: TableName
    mode: str

    def __str__(self) -> str:
        return f"table:{self.name}"


@dataclass(frozen=True, slots=True)
class Files:
    address: str
    format: str | None
    """None stands for Delta if such a table is there, and else Parquet."""
    mode: str
    is_folder: bool
    for_people: bool

    def __str__(self) -> str:
        return self.address


Destination = Table | Files


@dataclass(frozen=True, slots=True)
class Load(LoadRecord):
    """One subject's rows, as a destination remembers them."""

    name: str | None = None
    other_form: LoadRecord | None = None
    """The record that the same load has if it was written while its declared decimals were still read as floats."""

    @classmethod
    def of(
        cls, subject: str, name: str | None, totals: Sequence[int], counts: Mapping[str, int], run_id: str
    ) -> "Load":
        """`totals` are the number of input rows, their hash, and their hash in the other form."""

        def record(count_and_hash: tuple[int, int]) -> tuple[str, str]:
            key = _short_hash(repr((subject, name or _short_hash(str(count_and_hash), 14))), 20)
            return key, _short_hash(str((count_and_hash, counts)), 14)

        return cls(*record((totals[0], totals[1])), run_id, name, LoadRecord(*record((totals[0], totals[2]))))

    def with_moved_rows(self, count: int) -> "Load":
        """For a quarantine that also gets this many rows whose keys were taken."""
        return replace(self, digest=self._digest_with(count), other_form=None) if count else self

    def moved_rows_noted_in(self, loads: Mapping[str, LoadRecord], at_most: int) -> int | None:
        """The count that `with_moved_rows` had when a quarantine noted this load. None if it has no such note."""
        if any(form.key in loads and loads[form.key].digest == form.digest for form in self._forms):
            return 0
        if not (noted := loads.get(self.key)):
            return None
        return next((count for count in range(1, at_most + 1) if self._digest_with(count) == noted.digest), None)

    def _digest_with(self, moved_rows: int) -> str:
        return _short_hash(f"{self.digest} {moved_rows}", 14)

    def as_release(self) -> "Load":
        return replace(self, key=RELEASE + _short_hash(self.key + self.digest, 20), other_form=None)

    def is_among(self, loads: Mapping[str, LoadRecord], place: object) -> bool:
        """Whether it was written. Its key with another digest is an error."""
        found = [loads[form.key].digest == form.digest for form in self._forms if form.key in loads]
        if found and not any(found):
            held = (
                f"the load {self.name}, and its rows or rules have" if self.name else "these rows, and the rules have"
            )
            raise DqError(
                f"{place}: already holds {held} changed since. Nothing was written. Split the quarantine to release "
                "rows, pass a new --load-id to add them all, or --write-mode overwrite to replace what is there."
            )
        return bool(found)

    def is_noted_in(self, loads: Mapping[str, LoadRecord]) -> bool:
        return any(form.key in loads for form in self._forms)

    def has_rows_of(self, other: LoadRecord) -> bool:
        return any(form.digest == other.digest for form in self._forms)

    @property
    def _forms(self) -> list[LoadRecord]:
        return [self, self.other_form] if self.other_form else [self]


def _short_hash(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def quarantine_beside(table: Table, mode: str) -> Table:
    """NAME_quarantine. A name too long for that is cut, and gets a hash of the whole to keep it apart."""
    own = table.name.name
    name = f"{own}_quarantine"
    if len(name.encode()) > _LONGEST_NAME:
        tail = f"_{_short_hash(own, 8)}_quarantine"
        name = own.encode()[: _LONGEST_NAME - len(tail)].decode(errors="ignore") + tail
    return Table(replace(table.name, name=name), mode)


def read_destination(given: str, stated: str | None, mode: str, *, has_database: bool, for_people: bool) -> Destination:
    """A bare name is a table if there is a database to hold it."""
    named = format_of(given)
    is_bare = re.fullmatch(r"\w+(\.\w+){0,2}", given) and not (named or stated or Path(given).exists())
    if given.startswith("table:") or (is_bare and (has_database or "." in given)):
        name = TableName.parse(given.removeprefix("table:"))
        if len(name.name.encode()) > _LONGEST_NAME:
            raise DqError(f"{given}: a table's name must have 1 to {_LONGEST_NAME} bytes. Choose another.")
        return Table(name, mode)
    kind = {"jsonl": "json", "ndjson": "json"}.get((stated or "").lower(), (stated or "").lower()) or named
    if kind and kind not in FORMATS:
        raise DqError(f"{given}: dq does not write {kind}. {choices(kind, FORMATS)}")
    if given.lower().endswith((".gz", ".zip")) or (named and kind != named):
        raise DqError(f"{given}: its name does not fit the format {kind or 'parquet'}. Choose another.")
    is_folder = kind == "delta" or not named or given.endswith("/") or (not is_remote(given) and Path(given).is_dir())
    address = beside(Path("here"), given).rstrip("/")
    if not is_folder and not is_remote(given) and Path(address).is_symlink():
        address = str(Path(address).resolve())  # renaming a draft would replace the link, and leave its file as it was
    return Files(address, kind, mode, is_folder, for_people)
