"""Gives JSON text a new value, keeping every character of the parts that did not change."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dq_runner.files import write_text
from dq_runner.formats.edits.replacement import align, rewrite

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s,:]*")


@dataclass(frozen=True, slots=True)
class _Style:
    newline: str
    indent: str | None
    colon: str

    def render(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self.indent, separators=(",", self.colon), ensure_ascii=False)
        return text.replace("\n", self.newline + margin)


def edit(path: Path, change: Callable[[dict[str, Any]], object]) -> None:
    """Lets `change` alter the file's object in place, and writes back what it altered. A missing file starts empty."""
    if path.exists():
        rewrite(path, lambda text: changed(text, change))
    else:
        change(new := dict[str, Any]())
        write_text(path, dump(new), replace=False)


def changed(text: str, change: Callable[[dict[str, Any]], object]) -> str:
    """The text, after `change` has altered its object in place."""
    change(document := json.loads(text))
    return patch(text, document)


def dump(document: Any) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def patch(text: str, new: Any) -> str:
    body = text.strip()
    indent, colon = re.search(r"\n([ \t]+)\S", body), re.search(r'"( ?: ?)', body)
    style = _Style("\r\n" if "\r\n" in text else "\n", indent[1] if indent else None, colon[1] if colon else ": ")
    return text.replace(body, _patch(body, new, "", style), 1)


def _members(text: str) -> list[tuple[str | None, int, int, int]]:
    """Each member of an object or array: its key, where it starts, where its value starts, and where it ends."""

    def skip(position: int) -> int:
        gap = _GAP.match(text, position)
        return gap.end() if gap else position

    found, start = [], skip(1)
    while start < len(text) - 1:
        key, value_start = None, start
        if text[0] == "{":
            key, after = _DECODER.raw_decode(text, start)
            value_start = skip(after)
        end = _DECODER.raw_decode(text, value_start)[1]
        found.append((key, start, value_start, end))
        start = skip(end)
    return found


def _patch(text: str, new: Any, margin: str, style: _Style) -> str:
    old = json.loads(text)
    if old == new:
        return text
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        return style.render(new, margin)
    members = _members(text)
    lead, tail = text[1 : members[0][1]], text[members[-1][3] :]
    separator = text[members[0][3] : members[1][1]] if len(members) > 1 else "," + lead
    inner = lead.rpartition("\n")[2] if "\n" in lead else margin
    if isinstance(new, dict):
        index = {member[0]: place for place, member in enumerate(members)}
        items = [(json.dumps(key) + style.colon, value, index.get(key)) for key, value in new.items()]
    else:
        items = [("", value, place) for value, place in zip(new, align(old, new), strict=True)]
    parts = []
    for label, value, place in items:
        if place is None:
            parts.append(label + style.render(value, inner))
        else:
            _, start, value_start, end = members[place]
            parts.append(text[start:value_start] + _patch(text[value_start:end], value, inner, style))
    return text[0] + lead + separator.join(parts) + tail
