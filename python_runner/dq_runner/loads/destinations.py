"""Where rows go."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from dq_runner.data.addresses import format_of
from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote
from dq_runner.formats.contracts import beside
from dq_runner.loads.identity import short_hash
from dq_runner.model.rules import TableName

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


def real_address(address: str) -> str:
    return address.rstrip("/") if is_remote(address) else os.path.realpath(address)


def table_beside(table: Table, ending: str, mode: str) -> Table:
    """NAME_ENDING. A name too long for that is cut, and gets a hash of the whole to keep it apart."""
    own = table.name.name
    name = f"{own}_{ending}"
    if len(name.encode()) > _LONGEST_NAME:
        tail = f"_{short_hash(own, 8)}_{ending}"
        name = own.encode()[: _LONGEST_NAME - len(tail)].decode(errors="ignore") + tail
    return Table(replace(table.name, name=name), mode)


def hidden_file(place: Files, path: str, what: str) -> str:
    """A file of dq's own: in a folder, or beside a single file. `path` is the place's, as its file system has it."""
    folder, _, name = path.rpartition("/")
    return f"{path}/.dq-{what}" if place.is_folder else f"{folder}/.{name}.dq-{what}"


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
