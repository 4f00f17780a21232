"""JSON Lines, an array of objects, or objects one after another. Each is read on its own, with its line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

from dq_runner.datafiles.options import bare_name
from dq_runner.datafiles.parts import Part, Reading, Row, stage
from dq_runner.datafiles.places import File
from dq_runner.errors import DqError

_BLOCK, _LARGEST = 2**18, 2**27
_BETWEEN = re.compile(r"[\s,\x1e\ufeff]*")
_Record = tuple[int, Any, str | None]


class _Number(float):
    """Keeps the digits as they were written, which a float alone would round."""

    written: str

    def __new__(cls, written: str) -> "_Number":
        number = super().__new__(cls, written)
        number.written = written
        return number


class _Repeating(dict[str, Any]):
    """An object that gives one key different values. Readers differ in which of them they keep."""

    fault: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and (lost := [pair for pair in pairs if pair[1] != members[pair[0]]]):
        members = _Repeating(members)
        key, value = lost[0]
        members.fault = f"a key is repeated: {key} is {json.dumps(value)} and {json.dumps(members[key])}"
    return members


_DECODER = json.JSONDecoder(parse_float=_Number, parse_constant=_Number, strict=False, object_pairs_hook=_object)


def read(file: File, reading: Reading) -> Part:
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
            fault = record.fault if isinstance(record, _Repeating) else fault
            indexes = [places[key] if key in places else place_of(key) for key in record]
            cells: list[str | None] = [None] * len(names)
            for index, value in zip(indexes, record.values(), strict=True):
                if value is not None:
                    if cells[index] is not None:
                        fault = f"two keys stand for {names[index]}: {json.dumps(record)}"
                    kinds[index].add(kind := type(value))
                    cells[index] = (
                        value
                        if kind is str
                        else value.written.replace(".", reading.options.decimal or ".")
                        if kind is _Number
                        else json.dumps(value, ensure_ascii=False)
                    )
            yield line, cells, fault

    with file.text(reading.options) as stream:
        is_lines = _is_lines(stream)
    with file.text(reading.options) as stream:
        records = _lines(stream) if is_lines else _values(stream, file.name)
        query = stage(reading, rows(_unwrapped(records, set(expected))), names)
    found = dict(zip(names, kinds, strict=True))
    return Part(
        f"{file.name}, line",
        names,
        query,
        texts=frozenset(name for name, seen in found.items() if seen == {str}),
        types={name: "JSON" for name, seen in found.items() if seen and seen <= {dict, list}},
        is_sparse=True,
        points=frozenset(name for name, seen in found.items() if _Number in seen),
    )


def _is_lines(stream: TextIO) -> bool:
    """Whether it is no array, and one of the first lines is a whole object at the margin."""
    start = stream.read(_BLOCK).lstrip()
    if start.startswith("[") or re.match(r'\{\s*"[^\n]*\[[ \t\r]*\n', start):
        return False
    return any(isinstance(record, dict) for _, record, _ in _lines(re.findall(r"(?m)^\{.*", start)[:20]))


def _lines(lines: TextIO | list[str]) -> Iterator[_Record]:
    for number, line in enumerate(lines, 1):
        if line := line.strip(" \t\r\n\x1a\x1e\ufeff"):
            try:
                yield number, _DECODER.decode(line.removesuffix(",")), None
            except (ValueError, RecursionError):
                yield number, None, f"not valid JSON: {line}"


def _values(stream: TextIO, name: str) -> Iterator[_Record]:
    """Unlike a broken line, a broken document leaves no way to tell where the next row starts."""
    buffer, at, line, depth, is_first = "", 0, 1, 0, True
    while True:
        gap = _BETWEEN.match(buffer, at)
        assert gap
        line, at = line + gap[0].count("\n"), gap.end()
        if buffer[at : at + 1] == ("]" if depth else "["):
            at, depth, is_first = at + 1, 1 - depth, False
            continue
        try:
            record, end = _DECODER.raw_decode(buffer, at)
        except json.JSONDecodeError as error:
            if len(buffer) < _LARGEST and (more := stream.read(max(_BLOCK, len(buffer) - at))):
                buffer, at = buffer[at:] + more, 0
                continue
            if at == len(buffer) and not depth:
                return
            where = line + buffer.count("\n", at, error.pos)
            advice = "Correct it there" if not is_first or len(buffer) < _LARGEST else "Save it as JSON Lines"
            raise DqError(f"{name}, line {where}: is not valid JSON ({error.msg}). {advice}.") from None
        yield line, record, None
        line, at = line + buffer.count("\n", at, end), end


def _unwrapped(records: Iterator[_Record], expected: set[str]) -> Iterator[_Record]:
    """A document such as {"orders": [...]} stands for its list. With further keys it does so if the list's objects
    name more of the expected columns than it does."""
    start = list(islice(records, 2))
    if len(start) == 1 and isinstance(whole := start[0][1], dict):
        own = len(expected & set(map(bare_name, whole)))
        for key, items in whole.items():
            if isinstance(items, list) and all(isinstance(item, dict) for item in items):
                named = len(expected & {bare_name(name) for item in items[:100] for name in item})
                if len(whole) == 1 or (named > own and bare_name(key) not in expected):
                    return ((start[0][0], item, None) for item in items)
    return chain(start, records)
