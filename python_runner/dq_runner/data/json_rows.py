"""JSON Lines, an array of objects, or objects one after another. Each is read on its own, with its line."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from dq_runner.data.addresses import File
from dq_runner.data.options import bare_name
from dq_runner.data.parts import Part, Reading, Row, stage
from dq_runner.errors import DqError, choices
from dq_runner.formats.documents import Spelt

_BLOCK, _LARGEST = 2**18, 2**27
_BETWEEN = re.compile(r"[\s,\x1e\ufeff]*")
_Record = tuple[int, Any, str | None]


class _Repeating(dict[str, Any]):
    """An object that gives one key different values. Readers differ in which of them they keep."""

    fault: str
    pairs: list[tuple[str, Any]]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and (lost := [pair for pair in pairs if pair[1] != members[pair[0]]]):
        members = _Repeating(members)
        members.pairs, (key, value) = pairs, lost[0]
        members.fault = f"a key is repeated: {key} is {json.dumps(value)} and {json.dumps(members[key])}"
    return members


def _repeated_key(value: Any) -> str | None:
    """The fault of the first such object in a value, at any depth."""
    if isinstance(value, _Repeating):
        return value.fault
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list) and (fault := _repeated_key(item)):
            return fault
    return None


_ENCODER = json.JSONEncoder(ensure_ascii=False)
_DECODER = json.JSONDecoder(parse_float=Spelt.of, parse_constant=Spelt.of, strict=False, object_pairs_hook=_object)


def _as_written(value: Any) -> str:
    """JSON text in which each number has the digits that it came with."""
    if isinstance(value, dict):
        pairs = value.pairs if isinstance(value, _Repeating) else value.items()
        return "{" + ", ".join(f"{_as_written(key)}: {_as_written(item)}" for key, item in pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_written, value)) + "]"
    return value.text if isinstance(value, Spelt) else _ENCODER.encode(value)


def read(file: File, reading: Reading, mixed: Collection[str] = ()) -> Part:
    """The `mixed` columns have objects or lists in some rows and plain values in others, so all of them are JSON."""
    names: list[str] = []
    places: dict[str, int] = {}
    kinds: list[set[type]] = []
    expected = {bare_name(name): name for name in reading.names}

    def place_of(key: str) -> int:
        """Objects of one file may spell an expected key in several ways."""
        name = key if key in reading.names else expected.get(bare_name(key), key)
        if name not in names:
            names.append(name)
            kinds.append(set())
        return places.setdefault(key, names.index(name))

    def rows(records: Iterator[_Record]) -> Iterator[Row]:
        for line, record, fault in records:
            if not isinstance(record, dict):
                yield line, [], fault or f"not an object: {json.dumps(record)}"
                continue
            fault = _repeated_key(record) or fault
            indexes = [places[key] if key in places else place_of(key) for key in record]
            cells: list[str | None] = [None] * len(names)
            for index, value in zip(indexes, record.values(), strict=True):
                if value is not None:
                    if cells[index] is not None:
                        fault = f"two keys stand for {names[index]}: {json.dumps(record)}"
                    kinds[index].add(kind := dict if isinstance(value, dict) else type(value))
                    cells[index] = (
                        _as_written(value)
                        if names[index] in mixed
                        else value
                        if kind is str
                        else value.text.replace(".", reading.options.decimal or ".")
                        if kind is Spelt
                        else _as_written(value)
                    )
            yield line, cells, fault

    with file.text(reading.options) as stream:
        is_lines = _is_lines(stream)
    with file.text(reading.options) as stream:
        records = _lines(file.lines(stream, _LARGEST)) if is_lines else _values(stream, file.name)
        query = stage(reading, rows(_unwrapped(records, set(expected), reading.options.records, file.name)), names)
    found = dict(zip(names, kinds, strict=True))
    nested = {
        name
        for name, seen in found.items()
        if seen & {dict, list} and (name in reading.holders or name not in reading.names)
    }
    if not mixed and (mixed := {name for name in nested if found[name] - {dict, list}}):
        return read(file, reading, mixed)
    found |= {name: {dict} for name in mixed}
    return Part(
        f"{file.name}, line",
        names,
        query,
        texts=frozenset(name for name, seen in found.items() if seen == {str}),
        types={
            name: "JSON" for name, seen in found.items() if seen <= {dict, list} and (seen or name in reading.holders)
        },
        is_sparse=True,
        points=frozenset(name for name, seen in found.items() if Spelt in seen),
    )


def _is_lines(stream: TextIO) -> bool:
    """Whether it is no array, and one of the first lines is a whole object at the margin."""
    start = stream.read(_BLOCK).lstrip().replace("\r", "\n")
    if start.startswith("[") or re.match(r'\{\s*"[^\n]*\[[ \t\r]*\n', start):
        return False
    try:
        end = _DECODER.raw_decode(start)[1]
    except json.JSONDecodeError as error:  # a long document is cut short by the block
        end = len(start) if len(start) > _BLOCK // 2 and "\n" not in start[error.pos :].rstrip() else 0
    except RecursionError:
        end = 0
    if "\n" in start[:end] and not start[end:].strip():  # one document, whatever stands at its margin
        return False
    return any(isinstance(record, dict) for _, record, _ in _lines(re.findall(r"(?m)^\{.*", start)[:20]))


def _lines(lines: Iterable[str]) -> Iterator[_Record]:
    for number, line in enumerate(lines, 1):
        if line := line.strip(" \t\r\n\x1a\x1e\ufeff"):
            try:
                yield number, _DECODER.decode(line.removesuffix(",")), None
            except (ValueError, RecursionError):
                yield number, None, f"not valid JSON: {line}"


def _values(stream: TextIO, name: str) -> Iterator[_Record]:
    """Unlike a broken line, a broken document leaves no way to tell where the next row starts."""
    buffer, at, line, depth = "", 0, 1, 0
    while True:
        gap = _BETWEEN.match(buffer, at)
        assert gap
        line, at = line + gap[0].count("\n"), gap.end()
        if buffer[at : at + 1] == ("]" if depth else "["):
            at, depth = at + 1, 1 - depth
            continue
        try:
            record, end = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            waiting = len(buffer) - at
            if more := stream.read(min(max(_BLOCK, waiting), _LARGEST - waiting)):
                buffer, at = buffer[at:] + more, 0
                continue
            if at == len(buffer) and not depth:
                return
            where = line + buffer.count("\n", at, error.pos)
            if waiting >= _LARGEST:
                raise DqError(
                    f"{name}, line {line}: starts a value that does not end within the limit of {_LARGEST // 2**20} MB. "
                    "Check the file, or save it as JSON Lines."
                ) from None
            raise DqError(f"{name}, line {where}: is not valid JSON ({error.msg}). Correct it there.") from None
        yield line, record, None
        line, at = line + buffer.count("\n", at, end), end


def _unwrapped(records: Iterator[_Record], expected: set[str], stated: str | None, name: str) -> Iterator[_Record]:
    """A document such as {"orders": [...]} stands for its list. With further keys it does so if the list's objects
    name more of the expected columns than it does, or if the option `records` says so."""
    if stated:
        return records if stated == "." else (row for record in records for row in _listed(record, stated, name))
    start = list(islice(records, 2))
    if len(start) == 1 and isinstance(whole := start[0][1], dict):
        own = len(expected & set(map(bare_name, whole)))
        lists = {
            key: items
            for key, items in whole.items()
            if isinstance(items, list) and all(isinstance(item, dict) for item in items)
        }
        for key, items in lists.items():
            named = len(expected & {bare_name(name) for item in items[:100] for name in item})
            if len(whole) == 1 or (named > own and bare_name(key) not in expected):
                return ((start[0][0], item, None) for item in items)
        longest = max(
            (key for key in lists if bare_name(key) not in expected), key=lambda key: len(lists[key]), default=None
        )
        if longest and (
            not own or own == len(expected & {bare_name(name) for item in lists[longest][:100] for name in item})
        ):
            raise DqError(
                f"{name}: is one object with a list in it. Pass the option records={longest} to read that list, "
                "or records=. to read the object as one row."
            )
    return chain(start, records)


def _listed(record: _Record, path: str, name: str) -> list[_Record]:
    """The items of the list at a path such as result.orders."""
    line, value, fault = record
    for key in [] if fault else path.split("."):
        if not isinstance(value, dict) or key not in value:
            known = choices(key, value if isinstance(value, dict) else ())
            raise DqError(f"{name}, line {line}: has no key '{key}', which the option records names. {known}")
        value = value[key]
    return [(line, item, fault) for item in (value if isinstance(value, list) else [value])]
