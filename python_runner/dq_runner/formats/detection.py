"""Tells the format of a rule file, a project or a catalog, and hands a RULES argument to its reader."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote, local_copy
from dq_runner.formats import dataplex, dq, great_expectations, hop, lakelogic, odcs, soda
from dq_runner.formats.contracts import from_address
from dq_runner.formats.documents import top_keys
from dq_runner.formats.entries import bare_key
from dq_runner.formats.source import Format, RuleSource
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import ReadOptions

READERS: dict[str, Format] = {
    reader.FORMAT.name: reader.FORMAT for reader in (dq, hop, odcs, lakelogic, dataplex, great_expectations, soda)
}
DBT = "dbt"
"""A dbt project has no reader: dbt itself runs its tests."""
FOR_FOLDERS = next(reader for reader in READERS.values() if reader.markers)
"""The reader of any folder that is no dbt project."""
MARKERS = {"dbt_project.yml": DBT} | dict.fromkeys(FOR_FOLDERS.markers, FOR_FOLDERS.name)
"""The paths that tell the format of the folder which holds them."""
_FLAGS = {"groups": "--group", "rule_sets": "--rule-set", "server": "--server"}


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


def unknown_format(path: Path) -> DqError:
    with suppress(DqError):
        keys = list(map(bare_key, top_keys(path)))
        if any(key.startswith("datasource") for key in keys) or {"type", "connection"} <= set(keys):
            return DqError(f"{path}: has a connection and no rules. Give it as --connect {path}.")
    lacking = ", ".join(f"no `{one.keys[0]}` or `{one.keys[1]}` ({one.title})" for one in READERS.values() if one.keys)
    return DqError(
        f"{path}: is not a format that dq reads: it has {lacking}. Check the file, or name its format with --input-format."
    )


def read_all(
    addresses: Sequence[str], options: ReadOptions, input_format: str | None = None
) -> tuple[list[RuleSource], list[Path]]:
    """The sources that were read, and the dbt projects among the addresses. All problems are raised together."""
    sources, projects, problems = [], [], list[str]()
    for address in dict.fromkeys(addresses):
        try:
            named = local_copy(address)
            name, path = input_format or detect(named), root_of(named)
            if not name:
                raise unknown_format(path)
            for owner, option in ((reader, option) for reader in READERS.values() for option in reader.options):
                if getattr(options, option) and name != owner.name and (name, option) != (DBT, "server"):
                    raise DqError(f"{address}: {_FLAGS[option]} is for {owner.title} only. Leave it out.")
            if name == DBT:
                projects.append(path)
                continue
            path = path / DEFAULT_NAME if name == dq.FORMAT.name and path.is_dir() else path
            source = import_module(READERS[name].module).read(path, options)
            source = from_address(source, path, address) if is_remote(address) else source
            sources.append(replace(source, address=address if is_remote(address) else str(path.resolve())))
        except DqError as error:
            problems += error.problems
    if problems:
        raise DqError(*problems)
    return sources, projects


def refuse_unmatched(options: ReadOptions, keys: Sequence[str]) -> None:
    """A misspelt scope beside a right one would leave a table unchecked, so each must match something."""
    matched = set[str]().union(*(options.scopes_of(key) for key in keys))
    names = [*keys, *(key.rpartition("/")[2] for key in keys)]
    namespaces = {key.rpartition("/")[0] for key in keys} - {""}
    problems = [
        f"{flag} {name} matches no subject, so nothing was selected by it. {choices(name, known)}"
        for flag, given, known in (
            ("--subject", options.subjects, names),
            ("--namespace", options.namespaces, namespaces),
        )
        for name in given
        if name not in matched
    ]
    if problems:
        raise DqError(*problems)
