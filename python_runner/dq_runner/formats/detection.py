"""Tells the format of a rule file, a project or a catalog."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import is_remote, local_copy
from dq_runner.formats import dataplex, dq, great_expectations, hop, lakelogic, odcs, soda
from dq_runner.formats.documents import top_keys
from dq_runner.formats.entries import bare_key
from dq_runner.formats.source import Format
from dq_runner.settings.config_file import DEFAULT_NAME

READERS: dict[str, Format] = {
    reader.FORMAT.name: reader.FORMAT for reader in (dq, hop, odcs, lakelogic, dataplex, great_expectations, soda)
}
DBT = "dbt"
"""A dbt project has no reader: dbt itself runs its tests."""
FOR_FOLDERS = next(reader for reader in READERS.values() if reader.markers)
"""The reader of any folder that is no dbt project."""
MARKERS = {"dbt_project.yml": DBT} | dict.fromkeys(FOR_FOLDERS.markers, FOR_FOLDERS.name)
"""The paths that tell the format of the folder which holds them."""


def detect(path: Path) -> str | None:
    """The format of a file or a folder. None for a file of another kind."""
    if path.name in MARKERS:
        return MARKERS[path.name]
    if path.name == DEFAULT_NAME:
        return dq.FORMAT.name
    if not path.is_dir():
        return format_with(top_keys(path))
    found = {MARKERS[marker]: path / marker for marker in MARKERS if (path / marker).is_file()}
    if len(found) > 1:
        raise DqError(
            f"{path}: is a project of two kinds. Name the one to read: {' or '.join(map(str, found.values()))}."
        )
    if not found and (path / DEFAULT_NAME).is_file() and has_tables(path / DEFAULT_NAME):
        return dq.FORMAT.name
    return next(iter(found), FOR_FOLDERS.name)


def has_tables(path: Path) -> bool:
    """A dq.yml may also hold settings alone."""
    return "tables" in top_keys(path)


def file_in_own_format(address: str) -> str | None:
    """The dq.yml, under whatever name, that a RULES argument stands for. What cannot be read is left to the readers."""
    if is_remote(address) and not re.search(r"\.(ya?ml|json)($|\?)", address):  # a whole catalog is fetched once
        return None
    with suppress(DqError):
        if detect(path := local_copy(address)) == dq.FORMAT.name:
            return str(path / DEFAULT_NAME) if path.is_dir() else address
    return None


def format_with(keys: Iterable[str]) -> str | None:
    """The format that has one of these keys at the top of a file."""
    bare = set(map(bare_key, keys))
    return next((reader.name for reader in READERS.values() if reader.has_key(bare)), None)


def root_of(path: Path) -> Path:
    """A project may be named by its folder, or by the file that marks it."""
    return path.parent if path.name in MARKERS else path


def is_connection_file(path: Path) -> bool:
    with suppress(DqError):
        keys = list(map(bare_key, top_keys(path)))
        return any(key.startswith("datasource") for key in keys) or {"type", "connection"} <= set(keys)
    return False


def unknown_format(path: Path) -> DqError:
    if is_connection_file(path):
        return DqError(f"{path}: has a connection and no rules. Give it as --connect {path}.")
    lacking = ", ".join(f"no `{one.keys[0]}` or `{one.keys[1]}` ({one.title})" for one in READERS.values() if one.keys)
    return DqError(
        f"{path}: is not a format that dq reads: it has {lacking}. Check the file, or name its format with --input-format."
    )
