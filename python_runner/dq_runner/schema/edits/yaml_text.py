"""Gives YAML text a new value, keeping the comments, quoting and indentation of the parts that did not change."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from dq_runner.errors import DqError
from dq_runner.formats.documents import parse_documents, plain
from dq_runner.schema.edits import json_text
from dq_runner.schema.edits.replacement import align, rewrite

_Edit = tuple[int, int, str]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _load(text: str) -> Any:
    """A copy in which an alias is no longer the same object as its anchor."""
    return plain(next(iter(parse_documents(text, "The changed file")), None))


def edit(path: Path, change: Callable[[Any], None]) -> bool:
    """Lets `change` alter the file's document in place, and writes back what it altered."""

    def patch(text: str) -> str:
        new = _load(text)
        change(new)
        if path.suffix.lower() == ".json":
            return json_text.patch(text, new)
        if (patched := _patched(text, new)) is None:
            raise DqError(
                f"{path}: cannot be changed safely there, as it uses anchors, merges or tabs. Edit it by hand."
            )
        return patched

    return rewrite(path, patch)


def _patched(text: str, new: Any) -> str | None:
    patched = text if text.endswith("\n") else text + "\n"
    try:
        root: Any = yaml.compose(patched, yaml.SafeLoader)
        edits = list(_edits(patched, root, _load(patched), new))
        for start, end, replacement in reversed(sorted(edits, key=lambda edit: edit[:2])):  # noqa: C413  keeps ties
            replacement = replacement.replace("\n", "\r\n") if "\r\n" in text else replacement
            patched = patched[:start] + replacement + patched[end:]
        return (patched if edits else text) if _load(patched) == new else None
    except (yaml.YAMLError, DqError, KeyError):
        return None


def _dump(value: Any, *, flow: bool) -> str:
    return yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=2**20)


def _block(value: Any, column: int) -> str:
    return "".join(f"{' ' * column}{line}\n" for line in _dump(value, flow=False).removesuffix("\n").split("\n"))


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _line_end(text: str, node: yaml.Node) -> int:
    """Where the line after a node starts. A block's own end mark lies beyond the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return text.index("\n", node.end_mark.index - 1) + 1


def _edits(text: str, node: yaml.Node, old: Any, new: Any) -> Iterator[_Edit]:
    if old == new:
        return
    if isinstance(node, yaml.ScalarNode) and not node.style and re.fullmatch(r"[a-z ]+\([\d,]+\)", str(new)):
        yield node.start_mark.index, node.end_mark.index, new  # its comma needs quotes only within brackets
    elif not _is_block(node) or type(old) is not type(new):
        yield node.start_mark.index, node.end_mark.index, _dump([new], flow=True).strip()[1:-1]
    elif isinstance(node, yaml.MappingNode):
        column = node.value[0][0].start_mark.column
        for key, value in node.value:
            if key.value not in old or old[key.value] == new.get(key.value, ...):
                continue
            start, end = key.start_mark.index, _line_end(text, value)
            if key.value not in new:
                if text[start - column : start].strip():  # the first key of a list item shares its line with the dash
                    yield start, end + column, ""
                else:
                    yield start - column, end, ""
            elif not old[key.value] or (_is_block(value) and not new[key.value]):
                yield start, end, _block({key.value: new[key.value]}, column)[column:]
            else:
                yield from _edits(text, value, old[key.value], new[key.value])
        if added := {key: value for key, value in new.items() if key not in old}:
            yield _line_end(text, node), _line_end(text, node), _block(added, column)
    else:
        places = align(old, new)
        dashes = [text.rindex("-", 0, item.start_mark.index) for item in node.value]
        column = dashes[0] - text.rfind("\n", 0, dashes[0]) - 1
        for place, item in enumerate(node.value):
            if place in places:
                yield from _edits(text, item, old[place], new[places.index(place)])
            else:
                yield dashes[place] - column, _line_end(text, item), ""
        if appended := [item for item, place in zip(new, places, strict=True) if place is None]:
            yield _line_end(text, node), _line_end(text, node), _block(appended, column)
