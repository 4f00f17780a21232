"""Gives YAML text a new value, keeping the comments, quoting and indentation of the parts that did not change."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

from dq_runner.errors import DqError
from dq_runner.formats.documents import parse_documents, plain
from dq_runner.formats.edits import json_text
from dq_runner.formats.edits.replacement import align, rewrite
from dq_runner.outputs.yaml_text import dump, one_line

_Edit = tuple[int, int, str]
_UNWRAPPED = 2**20


class _Alias(yaml.ScalarNode):
    """An alias where it is written. PyYAML would give the node of its anchor, which is elsewhere in the text."""


class _Composer(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        alias = self.get_event()  # type: ignore[no-untyped-call]
        return _Alias("alias", alias.anchor, alias.start_mark, alias.end_mark)


def _load(text: str, where: object = "The changed file") -> Any:
    """A copy in which an alias is no longer the same object as its anchor. A file of comments is an empty mapping."""
    return plain(next(iter(parse_documents(text, where)), {}))


def edit(path: Path, change: Callable[[Any], None]) -> bool:
    """Lets `change` alter the file's document in place, and writes back what it altered."""
    return rewrite(path, lambda text: changed(path, text, change))


def changed(path: Path, text: str, change: Callable[[Any], None]) -> str:
    """The text of the file `path`, after `change` has altered its document in place. Nothing is written."""
    new = _load(text, path)
    change(new)
    if path.suffix.lower() == ".json":
        return json_text.patch(text, new)
    if (patched := _patched(text, new)) is None:
        raise DqError(f"{path}: cannot be changed safely there, as it uses anchors, merges or tabs. Edit it by hand.")
    return patched


def _patched(text: str, new: Any) -> str | None:
    patched = text if text.endswith("\n") or not text else text + "\n"
    try:
        root: Any = yaml.compose(patched, _Composer)
        if isinstance(root, yaml.CollectionNode):
            edits = list(_edits(patched, root, _load(patched), new))
        else:
            edits = [(len(patched), len(patched), _block(new, 0))] if new else []
        for start, end, replacement in reversed(sorted(edits, key=lambda edit: edit[:2])):  # noqa: C413  keeps ties
            replacement = replacement.replace("\n", "\r\n") if "\r\n" in text else replacement
            patched = patched[:start] + replacement + patched[end:]
        return (patched if edits else text) if _load(patched) == new else None
    except (yaml.YAMLError, DqError, KeyError):
        return None


def _block(value: Any, column: int) -> str:
    return "".join(f"{' ' * column}{line}\n" for line in dump(value, width=_UNWRAPPED).removesuffix("\n").split("\n"))


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _line_end(text: str, node: yaml.Node) -> int:
    """Where the line after a node starts. A block's own end mark lies beyond the comments that follow it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return text.index("\n", node.end_mark.index - 1) + 1


def _with_comments(text: str, start: int, column: int) -> int:
    """Where an entry starts with the comments right above it, which would otherwise head the next entry."""
    while start and text.startswith(" " * column + "#", above := text.rfind("\n", 0, start - 1) + 1):
        start = above
    return start


def _edits(text: str, node: yaml.Node, old: Any, new: Any) -> Iterator[_Edit]:
    if old == new or isinstance(node, _Alias):
        return
    if isinstance(node, yaml.ScalarNode) and not node.style and re.fullmatch(r"[a-z ]+\([\d,]+\)", str(new)):
        yield node.start_mark.index, node.end_mark.index, new  # its comma needs quotes only within brackets
    elif not _is_block(node) or type(old) is not type(new):
        yield node.start_mark.index, node.end_mark.index, one_line(new)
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
                    yield _with_comments(text, start - column, column), end, ""
            elif not old[key.value] or (_is_block(value) and not new[key.value]):
                first, _, rest = _block({key.value: new[key.value]}, column)[column:].partition("\n")
                comment = "" if _is_block(value) else text[value.end_mark.index : end].rstrip()
                yield start, end, f"{first}{comment}\n{rest}"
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
                yield _with_comments(text, dashes[place] - column, column), _line_end(text, item), ""
        if appended := [item for item, place in zip(new, places, strict=True) if place is None]:
            yield _line_end(text, node), _line_end(text, node), _block(appended, column)
