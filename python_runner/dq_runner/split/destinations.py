"""Where rows go, and how a load that is already there is known."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from dq_runner.datafiles.places import format_of
from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote
from dq_runner.readers.contracts import beside
from dq_runner.rules import TableName

FORMATS = ("parquet", "csv", "json", "delta")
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
class Load:
    """One subject's rows, as a destination remembers them."""

    key: str
    """From the load's id or, without one, from the rows."""
    digest: str
    """From the rows and from how many went to each side."""
    name: str | None

    @classmethod
    def of(cls, subject: str, name: str | None, totals: object, counts: object) -> "Load":
        key = _short_hash(repr((subject, name or _short_hash(str(totals), 14))), 20)
        return cls(key, _short_hash(str((totals, counts)), 14), name)

    def is_among(self, digest: str | None, place: object) -> bool:
        """Whether it was written, given what the destination holds under its key."""
        if digest not in (None, self.digest):
            held = (
                f"the load {self.name}, and its rows or rules have" if self.name else "these rows, and the rules have"
            )
            raise DqError(
                f"{place}: already holds {held} changed since. Nothing was written. Split the quarantine to release "
                "rows, pass a new --load-id to add them all, or --write-mode overwrite to replace what is there."
            )
        return digest is not None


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
    return Files(beside(Path("here"), given).rstrip("/"), kind, mode, is_folder, for_people)
