"""What row and dataset rules share: one key names the kind, and labels stand inside its mapping or beside it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dq_runner.errors import DqError
from dq_runner.formats.contracts import UNREADABLE, refused
from dq_runner.formats.entries import Entry
from dq_runner.model.rules import Citation, Rule

LABELS = ("name", "category", "description", "severity", "phase")
_SEVERITIES = {"error": "BLOCKING", "warning": "WARNING", "warn": "WARNING", "info": "INFO"}


def labelled(rule: Rule, kind: str, *entries: Entry) -> Rule:
    """The rule with the labels of the first entry that has them. Its `dimension` is the default category."""

    def holder(key: str) -> Entry:
        return next((entry for entry in entries if entry.get(key) is not None), entries[0])

    name, category = holder("name").text("name"), holder("category").text("category") or rule.dimension
    severity = holder("severity").word("severity", _SEVERITIES) or "error"
    phase = holder("phase").word("phase", ("pre", "post"))
    return replace(
        rule,
        id=name or rule.id,
        name=name,
        description=holder("description").label("description"),
        severity=_SEVERITIES[severity],
        dimension=category,
        category=category or "unclassified",
        stage=-1 if phase is None else int(phase == "post"),
        origin=entries[0].place(),
        citation=Citation(kind, "", name, rule.fields[0] if len(rule.fields) == 1 else None, severity),
    )


def read_list(holder: Entry, key: str, path: str, read: Callable[[Entry], Iterable[Rule]]) -> list[Rule]:
    """The rules of each item of a list; an item that cannot be read is a rule in error."""
    rules = []
    for index, (item, line) in enumerate(holder.items(key)):
        try:
            found = list(read(Entry(item, holder.file, line, "a rule")))
        except DqError as error:
            name = _name(item)
            found = [
                refused(Rule(name or f"{key}_{index + 1}", UNREADABLE, citation=Citation("unknown", "", name)), error)
            ]
        rules += [placed(rule, f"{path}/{key}/{index}") for rule in found]
    return rules


def placed(rule: Rule, path: str) -> Rule:
    return replace(rule, citation=rule.citation and replace(rule.citation, path=path))


def kind_of(entry: Entry, kinds: Iterable[str], others: Iterable[str] = ()) -> str:
    kinds = list(kinds)
    entry.only([*kinds, *LABELS, *others])
    found = [kind for kind in kinds if entry.has(kind)]
    if len(found) != 1:
        raise entry.problem(f"a rule needs exactly one of {', '.join(found or kinds)}. Write a list item for each")
    return found[0]


def _name(item: Any) -> str | None:
    holders = [item, *item.values()] if isinstance(item, dict) else []
    return next((one["name"] for one in holders if isinstance(one, dict) and isinstance(one.get("name"), str)), None)
