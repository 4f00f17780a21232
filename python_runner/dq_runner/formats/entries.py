"""A mapping of a rule file, read key by key, with errors that name the line."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from dq_runner.errors import DqError, choices
from dq_runner.formats.documents import Items, Map, Spelt

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d{1,99}\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")


@lru_cache(maxsize=4096)
def bare_key(key: str) -> str:
    """Keys match in any letter case, with or without underscores."""
    return re.sub(r"[\s_-]", "", key).lower()


@lru_cache(maxsize=256)
def _by_bare_key(keys: tuple[str, ...]) -> dict[str, str]:
    return {bare_key(key): key for key in keys}


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known name of which this looks like a misspelling."""
    names = {bare_key(name): name for name in known}
    near = get_close_matches(bare_key(word), names, n=1, cutoff=0.75)
    near += [name for name in names if sorted(name) == sorted(bare_key(word))]
    return names[near[0]] if near else None


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_number(value: Any) -> int | float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,3}(_\d{3}){1,9}", value):
        return int(value)
    if isinstance(value, str) and not _NUMBER.fullmatch(value.strip()):
        return None
    text = str(value).strip()
    if text.lstrip("+-").isdecimal():
        return int(value)
    return float(value) if Decimal(text) == Decimal(repr(float(value))) else Spelt.of(text)


def as_value(value: Any) -> Any:
    """A scalar to compare a column with. The macros read text in the column's type, so none of its spelling is lost."""
    return as_text(value) if isinstance(value, bool | Spelt) else value


class Entry:
    """Null and, where text is asked for, an empty string stand for unset."""

    def __init__(self, value: Any, file: object, line: int = 1, what: str = "the entry") -> None:
        self.file, self.line = file, getattr(value, "line", line)
        if value is not None and not isinstance(value, dict):
            raise self.problem(f"{what} must be a mapping of keys to values. Check its indentation")
        self.map: dict[str, Any] = value or {}
        self._keys: dict[str, str] = {}
        for key in self.map:
            twin = self._keys.setdefault(bare_key(key), key)
            if twin != key and self.map[twin] is None:
                self._keys[bare_key(key)] = key
            elif twin != key and self.map[key] is not None:
                raise self.problem(f"`{twin}` and `{key}` are the same key. Keep one of them", key)

    def line_of(self, key: str) -> int:
        lines = self.map.lines if isinstance(self.map, Map) else {}
        return lines.get(self._keys.get(bare_key(key), key), self.line)

    def place(self, key: str | None = None) -> str:
        """Line 0 stands for values that were never in a file."""
        line = self.line_of(key) if key else self.line
        return f"{self.file}, line {line}" if line else str(self.file)

    def problem(self, text: str, key: str | None = None) -> DqError:
        return DqError(f"{self.place(key)}: {text.removesuffix('.')}{'' if text.endswith('?') else '.'}")

    def has(self, key: str) -> bool:
        """Whether the key is written, even with no value."""
        return bare_key(key) in self._keys

    def written(self, keys: tuple[str, ...]) -> list[str]:
        """Those of the keys that it has, in its own order."""
        known = _by_bare_key(keys)
        return [known[key] for key in self._keys if key in known]

    def get(self, *keys: str) -> Any:
        """The value of the first of these keys that is set."""
        for key in keys:
            written = self._keys.get(bare_key(key))
            if written is not None and (value := self.map[written]) is not None:
                return value
        return None

    def text(self, *keys: str) -> str | None:
        value = self.get(*keys)
        if isinstance(value, dict | list):
            raise self.problem(f"`{keys[0]}` must be text. Put it in quotes", keys[0])
        return None if value is None or not as_text(value).strip() else as_text(value)

    def label(self, *keys: str) -> str | None:
        """Text that decides nothing, so whatever else stands there is passed over."""
        return None if isinstance(self.get(*keys), dict | list) else self.text(*keys)

    def need(self, *keys: str) -> str:
        if (text := self.text(*keys)) is None:
            raise self.problem(f"`{keys[0]}` is missing. Add it")
        return text

    def word(self, key: str, known: Iterable[str]) -> str | None:
        """One of the known words, in its right spelling."""
        given, words = self.text(key), {bare_key(word): word for word in known}
        if given is not None and bare_key(given) not in words:
            raise self.problem(f"`{key}` is '{given}', which is unknown. {choices(given, words.values())}", key)
        return given and words[bare_key(given)]

    def flag(self, key: str, default: bool = False) -> bool:
        given = self.text(key)
        if given is not None and given.strip().lower() not in _FLAGS:
            raise self.problem(f"`{key}` is '{given}', but must be true or false", key)
        return default if given is None else _FLAGS[given.strip().lower()]

    def number(self, *keys: str) -> int | float | None:
        if self.get(*keys) in (None, ""):
            return None
        if (number := as_number(self.get(*keys))) is None:
            raise self.problem(f"`{keys[0]}` must be a number, with a point for decimals and no unit", keys[0])
        return number

    def pair(self, key: str) -> tuple[int | float, int | float] | None:
        if (given := self.get(key)) is None:
            return None
        low, high = map(as_number, given) if isinstance(given, list) and len(given) == 2 else (None, None)
        if low is None or high is None or low > high:
            raise self.problem(f"`{key}` must be two numbers, the lower one first, such as [1, 10]", key)
        return low, high

    def values(self, *keys: str) -> list[Any] | None:
        """A list of scalars, in which null is a value."""
        if (given := self.get(*keys)) is None:
            return None
        if not isinstance(given, list) or not given or any(isinstance(item, dict | list) for item in given):
            raise self.problem(f"`{keys[0]}` must be a list of one or more plain values, such as [a, b]", keys[0])
        return [as_value(item) for item in given]

    def names(self, *keys: str) -> tuple[str, ...]:
        """One name or a list of them."""
        if not isinstance(given := self.get(*keys), list):
            return (name,) if (name := self.text(*keys)) else ()
        if any(item is None or isinstance(item, dict | list) for item in given):
            raise self.problem(f"`{keys[0]}` must be a list of names", keys[0])
        return tuple(map(as_text, given))

    def child(self, key: str) -> "Entry":
        return Entry(self.get(key), self.file, self.line_of(key), f"`{key}`")

    def items(self, key: str) -> Iterator[tuple[Any, int]]:
        """Each item of a list with its line. A lone value counts as a list of one."""
        given = self.get(key)
        if isinstance(given, Items):
            yield from zip(given, given.lines, strict=True)
        elif given is not None:
            yield given, getattr(given, "line", self.line)

    def children(self, key: str) -> list["Entry"]:
        return [Entry(item, self.file, line, f"each item of `{key}`") for item, line in self.items(key)]

    def strays(self, known: Iterable[str]) -> list[tuple[str, str | None]]:
        """For each unknown key, a sentence that names it, and the known key that it looks like."""
        known = tuple(known)
        folded, found = _by_bare_key(known), []
        for key in self.map:
            if bare_key(key) not in folded:
                near = nearest(key, known)
                hint = f" Did you mean '{near}'?" if near else ""
                found.append((f"{self.place(key)}: the key `{key}` is unknown.{hint}", near))
        return found

    def only(self, known: Iterable[str]) -> "Entry":
        """Refuses any other key."""
        known = list(known)
        if strays := self.strays(known):
            raise DqError(" ".join(text if near else f"{text} Known: {', '.join(known)}." for text, near in strays))
        return self

    def sift(self, known: Iterable[str], vital: Iterable[str], notices: list[str]) -> list[str]:
        """Gives the misspellings of keys that decide what is checked; other unknown keys are only noted."""
        vital = list(vital)
        strays = self.strays([*known, *vital])
        notices += [text for text, near in strays if near not in vital]
        return [text for text, near in strays if near in vital]
