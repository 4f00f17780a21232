"""YAML and JSON files as plain values that know their lines, within limits that a hostile file cannot get round.

Scalars follow YAML 1.2: `NO` and `on` are text, and so are dates and codes with a leading zero.
"""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from dq_runner.errors import DqError
from dq_runner.files import read_text

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 1_000_000
"""With every alias expanded. A text counts once more for each 32 characters."""

_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep. Check that it is the right file"
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_SURROGATES = re.compile(r"\\\\|(\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w)")
_INDENT = re.compile(r"^[ \t]*\t", re.MULTILINE)
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq", "timestamp")}


class Map(dict[str, Any]):
    """A mapping, with the line where it starts and the line of each key."""

    def __init__(self, line: int = 1) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


class Items(list[Any]):
    """A list, with the line of each item."""

    def __init__(self, line: int = 1) -> None:
        super().__init__()
        self.line = line
        self.lines: list[int] = []


class Spelt(float):
    """A number such as the version 1.10, whose `str` is the way it was written."""

    text: str

    @classmethod
    def of(cls, text: str) -> "Spelt":
        number = cls(text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


def plain(value: Any) -> Any:
    """A value in Python's own types, for a library that refuses subclasses."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return float(value) if isinstance(value, Spelt) else value


_parsed_ahead: dict[Path, tuple[str, list[Any]]] = {}
"""The text and the documents of each file that `top_keys` has parsed, until its reader takes them."""


def top_keys(path: Path) -> list[str]:
    """The keys at the top of a file's documents, which tell its format."""
    text = read_text(path, MAX_BYTES)
    documents = _documents_of(text, path)
    keys = [key for document in documents if isinstance(document, dict) for key in document]
    _parsed_ahead[path] = text, documents
    return keys


def read_documents(path: Path) -> list[Any]:
    """Every document of a YAML or JSON file that is not empty."""
    return _documents_of(read_text(path, MAX_BYTES), path)


def _documents_of(text: str, path: Path) -> list[Any]:
    earlier_text, documents = _parsed_ahead.pop(path, (None, []))
    return documents if text == earlier_text else parse_documents(text, path)


def read_mapping(path: Path) -> Map:
    """The one document of a file, which must be a mapping."""
    documents = read_documents(path)
    if len(documents) != 1 or not isinstance(documents[0], Map):
        raise DqError(f"{path}: must hold one YAML or JSON mapping. Check that it is the right file.")
    return documents[0]


def parse_documents(text: str, where: object) -> list[Any]:
    if text.lstrip().startswith(("{", "[")):
        # JSON may indent with tabs and spell an emoji as two escapes; YAML may do neither.
        text = _without_tabs(text)
        text = _SURROGATES.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
    try:
        return _Builder(where).build(text)
    except yaml.YAMLError as error:
        if _INDENT.search(text):
            return parse_documents(_without_tabs(text), where)
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or "it holds a control character"
        if "nesting depth" in cause:  # the parser's own limit, which it can reach while it looks ahead
            raise DqError(f"{where}{place}: {_TOO_DEEP}.") from None
        raise DqError(
            f"{where}{place}: is not valid YAML or JSON ({cause}). Check the indentation and the quotes there."
        ) from None


def _without_tabs(text: str) -> str:
    """YAML forbids indenting with tabs, but editors do it. They leave no run of spaces that a tab could fill."""
    longest = max(map(len, re.findall(r"^\t*-?( *)[^\s#]", text, re.MULTILINE)), default=0)
    return _INDENT.sub(lambda indent: indent[0].expandtabs(2 if longest < 2 else 4 if longest < 4 else 8), text)


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.tag in ("!", "tag:yaml.org,2002:str") or (event.style and not event.tag):
        return text
    return _unquoted(text)


@lru_cache(maxsize=4096)
def _unquoted(text: str) -> Any:
    if text in (text.lower(), text.upper(), text.title()) and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if not _FLOAT.fullmatch(text):
        return text
    return float(text) if repr(float(text)) == text else Spelt.of(text)


@dataclass(slots=True)
class _Open:
    """A collection whose end has not been reached."""

    value: Map | Items
    anchor: str | None
    count_before: int
    height: int = 1
    key: str | None = None


class _Builder:
    """Builds values from the parser's events, without recursion, and stops at the first limit that is passed."""

    def __init__(self, where: object) -> None:
        self.where = where
        self.count = 0
        self.stack: list[_Open] = []
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.documents: list[Any] = []

    def build(self, text: str) -> list[Any]:
        for event in yaml.parse(text, _PARSER):
            line = event.start_mark.line + 1 if event.start_mark else 1
            if (tag := getattr(event, "tag", None)) and tag != "!" and tag not in _TAGS:
                raise self.refusal(line, f"has the YAML tag {tag}. If it is text that starts with !, put it in quotes")
            if isinstance(event, yaml.ScalarEvent):
                size = 1 + len(event.value) // 32
                self.grow(line, size, 0)
                self.add(_scalar(event), line, 0, event.anchor, size, event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                value = Map(line) if isinstance(event, yaml.MappingStartEvent) else Items(line)
                self.stack.append(_Open(value, event.anchor, self.count))
                self.grow(line, 1, 0)
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self.stack.pop()
                if isinstance(done.value, Map) and "<<" in done.value:
                    self.merge(done.value)
                self.add(done.value, done.value.line, done.height, done.anchor, self.count - done.count_before)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in self.anchors:
                    raise self.refusal(
                        line, f"uses the alias *{event.anchor} before its anchor is defined. Define it above"
                    )
                aliased, size, height = self.anchors[event.anchor]
                self.grow(line, size, height)
                self.add(aliased, line, height, None, size, aliased if isinstance(aliased, str) else None)
        return [document for document in self.documents if document is not None]

    def refusal(self, line: int, cause: str) -> DqError:
        return DqError(f"{self.where}, line {line}: {cause}.")

    def grow(self, line: int, size: int, height: int) -> None:
        self.count += size
        if self.count > MAX_VALUES:
            raise self.refusal(line, f"holds more than {MAX_VALUES:,} values with its aliases expanded. Split it")
        if len(self.stack) + height > MAX_DEPTH:
            raise self.refusal(line, _TOO_DEEP)

    def add(self, value: Any, line: int, height: int, anchor: str | None, size: int, text: str | None = None) -> None:
        if anchor:
            self.anchors[anchor] = value, size, height
        if not self.stack:
            self.documents.append(value)
            return
        parent = self.stack[-1]
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.value, Items):
            parent.value.append(value)
            parent.value.lines.append(line)
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif text is None:
            raise self.refusal(line, "has a list or mapping as a key. If it is text with braces, put it in quotes")
        elif text in parent.value:
            raise self.refusal(line, f"repeats the key `{text}` of line {parent.value.lines[text]}. Keep one of them")
        else:
            parent.key, parent.value.lines[text] = text, line

    def merge(self, mapping: Map) -> None:
        sources, line = mapping.pop("<<"), mapping.lines.pop("<<")
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, Map):
                raise self.refusal(line, "the value of << must be a mapping. Correct the alias")
            for key in [key for key in source if key not in mapping]:
                mapping[key], mapping.lines[key] = source[key], source.lines[key]
