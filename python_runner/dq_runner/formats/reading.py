"""Hands each RULES argument to its reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from dq_runner.errors import DqError, choices
from dq_runner.files import is_remote, local_copy
from dq_runner.formats import dq
from dq_runner.formats.contracts import from_address, joined
from dq_runner.formats.detection import (
    DBT,
    FOR_FOLDERS,
    MARKERS,
    READERS,
    detect,
    has_tables,
    is_connection_file,
    root_of,
    unknown_format,
)
from dq_runner.formats.documents import top_keys
from dq_runner.formats.folders import documents_below, has_records, rule_addresses
from dq_runner.formats.source import RuleSource
from dq_runner.settings.config_file import DEFAULT_NAME
from dq_runner.settings.options import ReadOptions

_FLAGS = {"groups": "--group", "rule_sets": "--rule-set", "server": "--server"}


@dataclass(frozen=True, slots=True)
class _Input:
    address: str
    path: Path
    format: str


def read_all(
    addresses: Sequence[str], options: ReadOptions, input_format: str | None = None
) -> tuple[list[RuleSource], list[Path]]:
    """The sources that were read, and the dbt projects among the addresses. All problems are raised together."""
    inputs, sources, problems, notices = dict[Path, _Input](), list[RuleSource](), list[str](), list[str]()
    for address in dict.fromkeys(addresses):
        try:
            for one in _inputs(address, input_format, notices):
                _refuse_foreign_options(one, options)
                inputs.setdefault(one.path.absolute(), one)
        except DqError as error:
            problems += error.problems
    files = [one for one in inputs.values() if one.format != DBT]
    shared = [one for one in files if _declares_for_others(one)] if len(files) > 1 else []
    for one in files:
        others = tuple(other.path for other in shared if other.format == one.format and other is not one)
        try:
            sources.append(_read(one, replace(options, shared_files=others) if others else options))
            if len(inputs) > 1 and not sources[-1].keys and _is_plain_folder(one.path):
                problems.append(f"{one.address}: has no rule file and no record of a catalog. Check the path.")
        except DqError as error:
            problems += error.problems
    if problems:
        raise DqError(*dict.fromkeys(problems))
    sources[:1] = [replace(first, notices=(*notices, *first.notices)) for first in sources[:1]]
    return joined(sources, lambda subject: subject.key), [one.path for one in inputs.values() if one.format == DBT]


def _inputs(address: str, input_format: str | None, notices: list[str]) -> Iterator[_Input]:
    named = local_copy(address)
    name, path = input_format or detect(named), root_of(named)
    if not name:
        raise unknown_format(path)
    if not input_format and name == FOR_FOLDERS.name and _holds_rule_files(named):
        yield from _files_below(named, address, notices)
    else:
        yield _Input(address, path / DEFAULT_NAME if name == dq.FORMAT.name and path.is_dir() else path, name)


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not any((path / marker).exists() for marker in MARKERS)


def _holds_rule_files(path: Path) -> bool:
    return _is_plain_folder(path) and not has_records(path) and bool(rule_addresses(path).keys() - {str(path)})


def _files_below(folder: Path, address: str, notices: list[str]) -> Iterator[_Input]:
    """A file that is not understood may hold rules, so only connections and settings are passed over."""
    for file in documents_below(folder):
        name = detect(file)
        if (not name and is_connection_file(file)) or (file.name == DEFAULT_NAME and not has_tables(file)):
            notices.append(f"{file}: is passed over, since it has settings and no rules.")
        elif file.name in MARKERS:
            raise DqError(f"{file}: is a project within the folder {address}. Name it and the rule files one by one.")
        elif not name:
            raise unknown_format(file)
        else:
            yield _Input(f"{address.rstrip('/')}/{file.relative_to(folder).as_posix()}", file, name)


def _refuse_foreign_options(one: _Input, options: ReadOptions) -> None:
    for owner, option in ((reader, option) for reader in READERS.values() for option in reader.options):
        if getattr(options, option) and one.format != owner.name and (one.format, option) != (DBT, "server"):
            raise DqError(f"{one.address}: {_FLAGS[option]} is for {owner.title} only. Leave it out.")


def _declares_for_others(one: _Input) -> bool:
    reader = READERS[one.format]
    try:
        return bool(reader.shared_key_start) and reader.has_shared_key(top_keys(one.path))
    except DqError:  # its reader says why
        return False


def _read(one: _Input, options: ReadOptions) -> RuleSource:
    source: RuleSource = import_module(READERS[one.format].module).read(one.path, options)
    if is_remote(one.address):
        return replace(from_address(source, one.path, one.address), address=one.address)
    return replace(source, address=str(one.path.resolve()))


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
