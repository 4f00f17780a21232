"""`--data`: files in place of those, or of the tables, that the rule files name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.formats.contracts import beside
from dq_runner.model.rules import DataFile, Subject

_OF_THE_PLACE = ("include", "exclude", "recursive", "catalog_uri", "warehouse", "version", "branch")
"""Options that speak of where the rule file's own data lies, and so not of any other."""


def named_files(items: Sequence[str]) -> dict[str | None, str]:
    """`[NAME=]FILE` items as addresses by name. A folder such as day=2024-01-31/ is no name."""
    found: dict[str | None, str] = {}
    for item in items:
        named = re.fullmatch(r"([\w .-]+)=(.+)", item)
        name, address = (
            (named[1].lower(), named[2]) if named and not Path(item.split("/")[0]).exists() else (None, item)
        )
        if name in found:
            raise DqError(
                f"--data is given twice for {name or 'the same table'}. Use a glob, or NAME=FILE for each table."
            )
        found[name] = beside(Path("here"), address)
    return found


def bare_subject(address: str) -> Subject:
    """A file without rules."""
    name = re.sub(r"\W+", "_", address.rstrip("/").rpartition("/")[2].partition(".")[0]).strip("_") or "data"
    return Subject(name, table=name)


def in_place_of(own: DataFile | None, address: str, subject: Subject | None) -> DataFile:
    """A file that is written as the rule file's own are."""
    kept = {
        key: value
        for key, value in (own.options if own else subject.file_options if subject else {}).items()
        if key not in _OF_THE_PLACE
    }
    declaring = own or subject
    return DataFile(address, None, kept, declaring.columns if declaring else {})


def with_data(
    subjects: Sequence[Subject], files: Mapping[str | None, str], options: Mapping[str, str], frames: Mapping[str, Any]
) -> list[Subject]:
    if None in files and len(subjects) > 1:
        raise DqError(
            f"--data FILE replaces one table, but {len(subjects)} are selected. Choose one with --subject, or pass "
            "--data NAME=FILE for each."
        )
    known: set[str] = set()

    def placed(
        own: DataFile | None, names: Sequence[str | None], subject: Subject | None, default: str | None
    ) -> DataFile | None:
        known.update(lowered := [name.lower() for name in names if name])
        if address := next((files[name] for name in lowered if name in files), default):
            own = replace(in_place_of(own, address, subject), frame=frames.get(address))
        return own and replace(own, options={**own.options, **options})

    found = []
    for subject in subjects:
        names = (subject.asset, subject.table, subject.key.rpartition("/")[2])
        data = placed(subject.data, names, subject, files.get(None))
        links = [
            replace(one, data=placed(one.data, (one.name, one.table), None, None))
            for one in (subject.sql.links if subject.sql else ())
        ]
        subject = replace(subject, data=data, sql=subject.sql and replace(subject.sql, links=tuple(links)))
        found.append(replace(subject, error=None) if is_given(subject, files) else subject)
    for name in files:
        if name and name not in known and subjects:
            raise DqError(f"--data {name}=...: the selected rules have no table of that name. {choices(name, known)}")
    return found


def is_given(subject: Subject, files: Mapping[str | None, str]) -> bool:
    return bool(subject.data and subject.data.path in files.values())
