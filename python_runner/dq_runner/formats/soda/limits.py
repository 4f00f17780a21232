"""Soda's thresholds as dq's limits. Here limits always say when a check passes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from dq_runner.formats.checks import Check
from dq_runner.formats.entries import Entry, as_number
from dq_runner.model.rules import Rule

Limits = Mapping[str, Any]

_SIGNS = {"=": "equal_to", "!=": "not_equal_to", "<>": "not_equal_to", ">": "greater_than", ">=": "at_least"}
_SIGNS |= {"<": "less_than", "<=": "at_most"}
SQL_SIGNS = {name: sign for sign, name in _SIGNS.items() if sign != "!="}
_OPPOSITES = {"equal_to": "not_equal_to", "greater_than": "at_most", "at_least": "less_than"}
_OPPOSITES |= {opposite: name for name, opposite in _OPPOSITES.items()}
_KEYS = {
    "must_be": "equal_to",
    "must_not_be": "not_equal_to",
    "must_be_greater_than": "greater_than",
    "must_be_greater_than_or_equal": "at_least",
    "must_be_greater_than_or_equal_to": "at_least",
    "must_be_less_than": "less_than",
    "must_be_less_than_or_equal": "at_most",
    "must_be_less_than_or_equal_to": "at_most",
}
KEYS = (*_KEYS, "must_be_between", "must_be_not_between", "must_not_be_between")
"""The keys by which a contract states a limit."""
_ENDS = {"greater_than": "greater_than", "greater_than_or_equal": "at_least"}
_ENDS |= {"less_than": "less_than", "less_than_or_equal": "at_most"}
SECONDS = {"d": 86400, "h": 3600, "m": 60}

_AMOUNT = r"(?:\d+[dhm])+\d*|[-+]?(?:\d+\.?\d*|\.\d+)"
_COMPARISON = re.compile(rf"(?i)(<=|>=|!=|<>|=|<|>)\s*({_AMOUNT})\s*%?")
_BETWEEN = re.compile(rf"(?i)(not\s+)?between\s+([(\[]?)\s*({_AMOUNT})\s*%?\s+and\s+({_AMOUNT})\s*%?\s*([)\]]?)")


@dataclass(frozen=True, slots=True)
class Levels:
    """A check fails outside the first limits, and otherwise warns outside the second."""

    failing: Limits | None = None
    warning: Limits | None = None

    def scaled(self, factor: int | str) -> "Levels":
        """In another unit."""

        def times(limit: Any) -> Any:
            if isinstance(limit, list):
                return list(map(times, limit))
            return as_number(f"{(Decimal(str(limit)) * Decimal(factor)).normalize():f}")

        both = (self.failing, self.warning)
        return Levels(*(one and {name: times(limit) for name, limit in one.items()} for one in both))

    def rule(self, check: Check, labelled: Rule) -> Rule:
        return at_levels(check, labelled, *(one and {"must_be": one} for one in (self.failing, self.warning)))


def at_levels(
    check: Check, labelled: Rule, failing: Mapping[str, Any] | None, warning: Mapping[str, Any] | None
) -> Rule:
    """The rule, with the parameters under which it fails and those under which it warns."""
    if failing:
        return check.adding(**failing, warn=warning or None).as_rule(labelled)
    return check.adding(**(warning or {})).as_rule(replace(labelled, severity="WARNING"))


def opposite(limits: Limits) -> Limits:
    """The limits that hold where these do not."""
    if len(limits) == 1 and (name := next(iter(limits))) in _OPPOSITES:
        return {_OPPOSITES[name]: limits[name]}
    if pair := limits.get("strictly_outside"):
        return {"at_least": pair[0], "at_most": pair[1]}
    if pair := limits.get("outside"):
        left_out = limits.get("not_equal_to")
        lower, upper = ("at_least" if left_out == pair[0] else "greater_than"), "less_than"
        return {lower: pair[0], "at_most" if left_out == pair[1] else upper: pair[1]}
    ends = [limits.get("at_least", limits.get("greater_than")), limits.get("at_most", limits.get("less_than"))]
    closed = [limits[name] for name in ("at_least", "at_most") if name in limits]
    if len(closed) == 2:
        return {"strictly_outside": ends}
    return {"outside": ends} | ({"not_equal_to": closed[0]} if closed else {})


def from_words(words: str, entry: Entry, *, is_age: bool = False) -> Limits:
    """From SodaCL's `< 5`, `between (1 and 5]` or, for an age in seconds, `< 1d6h`."""

    def amount(text: str) -> Any:
        if is_age != (as_number(text) is None):
            raise entry.problem(f"the limit {text} must be {'an age such as 1d6h' if is_age else 'a number'}")
        return _seconds(text.lower()) if is_age else as_number(text)

    if found := _COMPARISON.fullmatch(words.strip()):
        return {_SIGNS[found[1]]: amount(found[2])}
    if not (found := _BETWEEN.fullmatch(words.strip())):
        raise entry.problem(f"`{words.strip()}` is no threshold. Write one such as `< 5` or `between 1 and 5`")
    lower, upper = "greater_than" if found[2] == "(" else "at_least", "less_than" if found[5] == ")" else "at_most"
    limits = _in_order({lower: amount(found[3]), upper: amount(found[4])}, entry)
    return opposite(limits) if found[1] else limits


def _seconds(age: str) -> int:
    """A last number without a unit is of the next smaller one: 1h30 is 90 minutes."""
    if bare := re.search(r"([dhm])\d+$", age):
        age += {"d": "h", "h": "m"}.get(bare[1], "s")
    return sum(int(number) * SECONDS.get(unit, 1) for number, unit in re.findall(r"(\d+)([dhms])", age))


def _in_order(limits: Limits, entry: Entry) -> Limits:
    lower, upper = limits.values()
    if lower > upper:
        raise entry.problem(f"the lower limit {lower} is above the upper one, {upper}. Swap them")
    return limits


def from_alerts(entry: Entry, *, is_age: bool = False) -> Levels:
    """From SodaCL's `fail: when > 9` and `warn: when > 1`, which say when a check is broken."""

    def limits(key: str) -> Limits | None:
        if entry.get(key) is None:
            return None
        if not (found := re.fullmatch(r"(?is)\s*when\s+(.+)", entry.label(key) or "")):
            raise entry.problem(f"`{key}` must be a threshold after the word when, such as `when > 5`", key)
        if re.search(r"(?i)\swhen\s", found[1]):
            raise entry.problem(
                f"Soda ignores the second `when` under `{key}`. Write one, as in `when not between 1 and 5`", key
            )
        return opposite(from_words(found[1], entry, is_age=is_age))

    return Levels(limits("fail"), limits("warn"))


def from_keys(entry: Entry) -> Limits | None:
    """From a contract's `must_be_less_than: 5` and the like. None if it has no such key."""
    stated = [key for key in entry.written(KEYS) if entry.get(key) is not None]
    if not stated:
        return None
    if len(stated) > 1:
        raise entry.problem(f"`{stated[0]}` and `{stated[1]}` both state the limit. Keep one, or use must_be_between")
    if (key := stated[0]) in _KEYS:
        return {_KEYS[key]: entry.number(key)}
    if isinstance(entry.get(key), list):  # in the contracts of Soda 3
        limits: Limits = dict(zip(("at_least", "at_most"), entry.pair(key) or (), strict=True))
        return limits if key == "must_be_between" else opposite(limits)
    ends = entry.child(key).only(_ENDS)
    limits = {own: ends.number(name) for name, own in _ENDS.items() if ends.get(name) is not None}
    if len(limits) != 2 or len({"greater_than", "at_least"} & limits.keys()) != 1:
        raise entry.problem(f"`{key}` needs one `greater_than` and one `less_than`, with or without _or_equal", key)
    if key == "must_be_between":
        return _in_order(limits, entry)
    # Here either end lets a value pass, so what fails lies between their opposites.
    return opposite(_in_order({_OPPOSITES[name]: limits[name] for name in reversed(limits)}, entry))
