"""What the readers of rule files share."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from dq_runner.engines.column_types import read_type
from dq_runner.errors import DqError
from dq_runner.files import is_remote
from dq_runner.formats.entries import Entry, bare_key
from dq_runner.formats.source import Notification, RuleSource
from dq_runner.model.rules import Citation, DataFile, ForeignSql, Rule, Subject
from dq_runner.settings.options import ReadOptions
from dq_runner.wording import counted

UNREADABLE = "UNKNOWN"
"""The type of an entry that could not be made into a rule."""

_KIND_OF_PHYSICAL = {"decimal": "number", "float": "number", "timestamptz": "timestamp", "uuid": "text"}
_KIND_OF_PHYSICAL |= dict.fromkeys(("json", "array", "object"), "nested")
_KIND_OF_PHYSICAL |= {kind: kind for kind in ("text", "integer", "boolean", "date", "time", "timestamp")}


def listed_column(name: str, physical_type: str | None, kind: str | None = None) -> dict[str, Any]:
    """A declared column as the rule SCHEMA lists it. `kind` counts if dq does not know the physical type."""
    physical = read_type(physical_type or "unknown")
    stated: dict[str, Any] = {"name": name, "kind": _KIND_OF_PHYSICAL.get(physical.kind) or kind}
    if physical.kind in ("text", "decimal") and physical.size:
        stated["size"] = [physical.size, *([physical.scale] if physical.scale is not None else [])]
    return {key: value for key, value in stated.items() if value}


def fingerprint(document: Any) -> str:
    """Of the content: layout, comments and the order of keys do not change it."""
    return hashlib.sha256(json.dumps(document, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def refused(rule: Rule, error: DqError | str) -> Rule:
    """The rule in error. The message names the file and line, so the rule need not."""
    citation = rule.citation and replace(rule.citation, refusal=str(error))
    return replace(rule, error=str(error), skip=None, origin=None, citation=citation)


def unreadable(name: str, path: str, error: DqError | str) -> Rule:
    """A rule that stands for a part of a file whose own rules cannot be found."""
    return refused(Rule(name, UNREADABLE, citation=Citation("unknown", path)), error)


def misplaced(
    top: Entry, keys: Collection[str], read: Iterable[tuple[Any, int]], free: Collection[str], home: str
) -> list[Rule]:
    """A rule in error for each list of rules, under one of `keys`, that stands where no reader looks.

    `read` has the items that were read, so an anchor counts as read through its alias. `free` names the keys under
    which anything may stand, and `home` says where rules belong.
    """
    seen, holders, skipped = {id(item) for item, _ in read}, set(map(bare_key, keys)), set(map(bare_key, free))

    def search(value: Any) -> Iterator[Rule]:
        if id(value) in seen or not isinstance(value, dict | list):
            return
        seen.add(id(value))
        for key, inner in value.items() if isinstance(value, dict) else (("", item) for item in value):
            if bare_key(key) in holders and isinstance(inner, list):
                if any(isinstance(item, dict) and id(item) not in seen for item in inner):
                    line = getattr(value, "lines", {}).get(key, top.line)
                    text = f"the rules under `{key}` are in the wrong place, so they are not run. Move them {home}."
                    yield unreadable("misplaced", "", f"{top.file}, line {line}: {text}")
            elif bare_key(key) not in skipped:
                yield from search(inner)

    return list(search(top.map))


def with_unique_ids(subjects: Sequence[Subject]) -> list[Subject]:
    """Ids that repeat in a file get their field, and then a number. One that a rule states itself comes first."""
    rules = [rule for subject in subjects for rule in subject.rules]
    stated = Counter(rule.id for rule in rules if rule.citation and rule.citation.id)
    taken = {name for name, count in stated.items() if count == 1}

    def distinct(rule: Rule) -> Rule:
        is_stated = bool(rule.citation and rule.citation.id)
        if is_stated and stated[rule.id] == 1:
            return rule
        name = stem = "_".join([rule.id, *rule.fields]) if is_stated else rule.id
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        return rule if name == rule.id else replace(rule, id=name)

    return [replace(subject, rules=tuple(map(distinct, subject.rules))) for subject in subjects]


def joined(sources: Sequence[RuleSource], identity: Callable[[Subject], Hashable]) -> list[RuleSource]:
    """The subjects of Soda's and Great Expectations' files that have one `identity` become one, in the first's source.
    Those tools' files have no identity of their own, so two of them can be about the same table under the same name."""
    groups: dict[Hashable, list[Subject]] = {}
    for subject in (one for source in sources for one in source.subjects if one.key.startswith(("soda/", "gx/"))):
        groups.setdefault(identity(subject), []).append(subject)
    whole: dict[int, Subject | None] = {}
    for first, *others in (group for group in groups.values() if len(group) > 1):
        whole |= dict.fromkeys(map(id, others)) | {id(first): with_unique_ids([reduce(_both, others, first)])[0]}
    return [
        replace(source, subjects=tuple(filter(None, (whole.get(id(one), one) for one in source.subjects))))
        for source in sources
    ]


def _both(first: Subject, second: Subject) -> Subject:
    own, other = first.sql or ForeignSql(), second.sql or ForeignSql()
    links = (*own.links, *(link for link in other.links if link not in own.links))
    columns = {**second.columns, **first.columns}
    for name, column in second.columns.items():
        typed = columns[name] if columns[name].general or columns[name].physical else column
        is_written = column.is_judged_as_written or columns[name].is_judged_as_written
        columns[name] = replace(typed, is_judged_as_written=is_written)
    return replace(
        first,
        rules=(*first.rules, *second.rules),
        columns=columns,
        sql=replace(own, links=links, names=own.names | other.names, own_names=(*own.own_names, *other.own_names)),
    )


def as_source(
    subjects: Sequence[Subject],
    options: ReadOptions,
    notices: Iterable[str],
    notifications: Iterable[Notification] = (),
    *,
    renames: bool = True,
) -> RuleSource:
    """The subjects that have rules and are in scope. With `renames`, no two rules of the file keep one id."""
    subjects = with_unique_ids(subjects) if renames else subjects
    if subjects and not any(subject.rules for subject in subjects):
        notices = [*notices, f"{subjects[0].origin}: has no rule to run, so none of its tables was checked."]
    return RuleSource(
        tuple(one for one in subjects if one.rules and (not options.is_scoped or options.scopes_of(one.key))),
        notices=tuple(dict.fromkeys(notices)),
        keys=tuple(subject.key for subject in subjects),
        notifications=tuple(notifications),
    )


def left_out(file: object, count: int, what: str) -> list[str]:
    rules = counted(count, "rule")
    return [f"{file}: {rules} implied by {what} {'was' if count == 1 else 'were'} left out, by --no-implied."][:count]


def beside(file: Path, address: str) -> str:
    """A path of a rule file, taken from that file's folder."""
    if is_remote(address) and not address.startswith("file://"):
        return address
    return os.path.normpath(file.absolute().parent / Path(address.removeprefix("file://")).expanduser())


def from_address(source: RuleSource, copy: Path, address: str) -> RuleSource:
    """A source that was read from the copy of a remote file, with its provenance and its data at that address."""
    public = re.sub(r"(?<=://)[^/]*@|[?#].*", "", address)

    def moved(data: DataFile | None) -> DataFile | None:
        if data is None or not data.path.startswith(str(copy.parent)):
            return data
        return replace(data, path=address.rpartition("/")[0] + data.path.removeprefix(str(copy.parent)))

    subjects = [
        replace(one, data=moved(one.data), contract=replace(one.contract, source=public)) if one.contract else one
        for one in source.subjects
    ]
    return replace(source, subjects=tuple(subjects))
