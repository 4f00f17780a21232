"""Which rule files a subject came from, so that a full run retires its own lost subjects and nobody else's."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from dq_runner.formats.source import RuleSource
from dq_runner.model.report import Inventory
from dq_runner.model.rules import Subject
from dq_runner.settings.options import ReadOptions


def _prefix(key: str) -> str:
    """The start of a key that names its project or contract, such as `odcs/shop/`; empty if it has none."""
    parts = key.split("/")
    return f"{parts[0]}/{parts[1]}/" if len(parts) > 2 else ""


def _origin(source: RuleSource, key: str, read: ReadOptions) -> str:
    """A key that names its project makes the folder's own name enough, so another checkout is the same origin.

    Options that change which subjects a source has make it another origin.
    """
    path = Path(source.address)
    place = (path.name, _prefix(key)) if _prefix(key) else (source.address,)
    variables = [] if path.is_dir() else sorted(read.variables.items())
    described = (place, variables, read.implied, sorted(read.rule_sets), sorted(read.table_names.items()))
    return _digest(described)


def _digest(described: object) -> str:
    return hashlib.sha256(repr(described).encode()).hexdigest()[:16]


def _rules_from(path: Path, subject: Subject) -> str:
    """Two files may hold rules under one key. They go by their names, so that another checkout has the same files."""
    names = () if path.is_dir() else (path.name,) if _prefix(subject.key) else (path.parent.name, path.name)
    return _digest((names, subject.has_variable_table and subject.table))


def rule_files(sources: Sequence[RuleSource]) -> dict[str, str]:
    """A digest of the file that each subject's rules are from, by subject key. Rules from no file, such as a program's
    list or the monitor's, go by their ids, so that running them removes no other rule from the table."""
    return {
        one.key: _rules_from(Path(source.address), one) if source.address else _digest([rule.id for rule in one.rules])
        for source in sources
        for one in source.subjects
    }


def origins(sources: Sequence[RuleSource], read: ReadOptions) -> dict[str, str]:
    """By subject key."""
    return {one.key: _origin(source, one.key, read) for source in sources if source.address for one in source.subjects}


def inventory(sources: Sequence[RuleSource], read: ReadOptions) -> Inventory | None:
    """None unless the run has every subject of its sources. A record that cannot be read may hide any key."""
    subjects = [subject for source in sources for subject in source.subjects]
    is_unreadable = any(one.error and any(rule.type == "UNKNOWN" for rule in one.rules) for one in subjects)
    if read.is_scoped or read.filters or is_unreadable or not (found := origins(sources, read)):
        return None
    return Inventory(tuple(sorted(set(found.values()))), tuple(sorted(set(map(_prefix, found)) - {""})), tuple(found))
