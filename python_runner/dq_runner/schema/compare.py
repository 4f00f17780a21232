"""The differences between two layouts of a source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from dq_runner.schema.issues import BLOCKING, INFO, WARNING
from dq_runner.schema.records import ForeignKey, Layout, fold, pair
from dq_runner.schema.types import ColumnType, differ_narrowly, differences


@dataclass(frozen=True, slots=True)
class Strictness:
    exact: bool
    """SQL types are compared, not Hop's wider classes."""
    live: bool
    detailed: bool
    """Lengths, scales and keys are compared too."""
    foreign_keys: bool = False


@dataclass(frozen=True, slots=True)
class Change:
    kind: str
    severity: str
    field: str | None
    signature: str
    found: str
    expected: str = ""
    actual: str = ""
    columns: tuple[str, ...] = ()
    """The fields whose dependants are affected."""
    types: tuple[ColumnType, ...] = ()
    """For a change of type, the field's types before and after."""


def changes(expected: Layout, actual: Layout, how: Strictness, is_mapped: Callable[[str], bool]) -> Iterator[Change]:
    for old, new in pair(expected.fields, actual.fields):
        if old and new:
            found = differences(old.type, new.type, exact=how.exact, live=how.live, sizes=how.detailed)
            is_narrow = not found and how.exact and how.detailed and differ_narrowly(old.type, new.type)
            if found or is_narrow:
                before, after = old.type.shown(exact=how.exact), new.type.shown(exact=how.exact)
                severity = BLOCKING if is_mapped(old.name) else WARNING
                message = f"{old.name} was {before} and is {after}"
                signature = "; ".join(found) or f"type expected {before} → actual {after}"
                change = Change(
                    "FIELD_TYPE_CHANGED", severity, old.name, signature, message, before, after, (old.name,)
                )
                yield replace(change, types=(old.type, new.type))
        elif old:
            kind, severity = ("MAPPING_BROKEN", BLOCKING) if is_mapped(old.name) else ("FIELD_REMOVED", WARNING)
            before = old.type.shown(exact=how.exact)
            message = f"{old.name} is gone" + (f"; it was {before}" if old.type.hop else "")
            yield Change(kind, severity, old.name, "", message, before, "", (old.name,))
        elif new:
            after = new.type.shown(exact=how.exact)
            yield Change("FIELD_ADDED", WARNING, new.name, "", f"{new.name} is new, as {after}", "", after, (new.name,))
    if not how.detailed or expected.primary_key is None or actual.primary_key is None:
        return
    claims_no_key = how.exact and how.live and not expected.primary_key
    if _folded(expected.primary_key) != _folded(actual.primary_key) and not claims_no_key:
        before, after = (
            f"[{', '.join(key)}]" if key else "(none)" for key in (expected.primary_key, actual.primary_key)
        )
        message, columns = f"The primary key was {before} and is {after}", expected.primary_key + actual.primary_key
        yield Change("PRIMARY_KEY_CHANGED", BLOCKING, None, f"{before} -> {after}", message, before, after, columns)
    if how.foreign_keys:
        yield from _foreign_key_changes(expected.foreign_keys, actual.foreign_keys)


def _folded(names: Iterable[str]) -> list[str]:
    return [fold(name) for name in names]


def _same_link(one: ForeignKey, other: ForeignKey) -> bool:
    schemas = {fold(key.parent_schema) for key in (one, other)} - {""}
    return len(schemas) < 2 and fold(str(one)) == fold(str(other))


def _foreign_key_changes(expected: tuple[ForeignKey, ...], actual: tuple[ForeignKey, ...]) -> Iterator[Change]:
    def change(kind: str, severity: str, message: str, old: ForeignKey | None, new: ForeignKey | None) -> Change:
        columns = old.columns if old else ()
        return Change(f"FOREIGN_KEY_{kind}", severity, None, message, message, str(old or ""), str(new or ""), columns)

    lost, left = list(expected), list(actual)
    likenesses: list[Callable[[ForeignKey, ForeignKey], bool]] = [
        lambda old, new: _same_link(old, new) and fold(old.name) == fold(new.name),
        _same_link,
        lambda old, new: fold(old.name) == fold(new.name) or _folded(old.columns) == _folded(new.columns),
    ]
    for alike in likenesses:
        for old in list(lost):
            if (new := next((key for key in left if alike(old, key)), None)) is None:
                continue
            lost.remove(old)
            left.remove(new)
            if not _same_link(old, new):
                where = f" in schema {new.parent_schema}" if fold(str(old)) == fold(str(new)) else ""
                yield change("CHANGED", BLOCKING, f"Foreign key {old.name} was {old} and is {new}{where}", old, new)
            elif fold(old.name) != fold(new.name):
                yield change("CHANGED", WARNING, f"Foreign key {old.name} is now named {new.name}", old, new)
    for old in lost:
        yield change("REMOVED", BLOCKING, f"Foreign key {old.name} {old} is gone", old, None)
    for new in left:
        yield change("ADDED", WARNING if expected else INFO, f"Foreign key {new.name} {new} is new", None, new)
