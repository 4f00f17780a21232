"""Sets the text of XML elements, keeping every other byte."""

import re
from collections import Counter
from collections.abc import Mapping
from xml.parsers import expat


def set_children(text: str, wanted: Mapping[tuple[str, int], Mapping[str, str]]) -> str:
    """`wanted` gives, for an element's tag and its number among those of that tag, the new text of its children by tag."""
    data = text.encode()
    parser = expat.ParserCreate("utf-8")
    open_elements: list[tuple[int, dict[str, str]]] = []
    edits: list[tuple[int, int, str]] = []
    counts: Counter[str] = Counter()

    def start(tag: str, attributes: object) -> None:
        open_elements.append((parser.CurrentByteIndex, dict(wanted.get((tag, counts[tag]), {}))))
        counts[tag] += 1

    def end(tag: str) -> None:
        begin, absent = open_elements.pop()
        here = parser.CurrentByteIndex
        if absent:
            body = data[begin:here]
            gap = re.search(rb">(\s*)", body)
            place = begin + len(body.rstrip())
            lead = gap[1].decode() if gap else ""
            edits.append((place, place, "".join(f"{lead}<{name}>{value}</{name}>" for name, value in absent.items())))
        if open_elements and tag in open_elements[-1][1]:
            opening = data.index(b">", begin) + 1
            stop = opening if data[opening - 2 : opening] == b"/>" else data.index(b">", here) + 1
            edits.append((begin, stop, f"<{tag}>{open_elements[-1][1].pop(tag)}</{tag}>"))

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.Parse(data, True)
    for begin, stop, replacement in sorted(edits, reverse=True):
        data = data[:begin] + replacement.encode() + data[stop:]
    return data.decode()
