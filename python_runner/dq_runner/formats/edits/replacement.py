"""Replacing a file in its own encoding, one writer at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import locked, read_text, write_bytes


def editing(folder: Path) -> AbstractContextManager[bool]:
    """Keeps other runs from changing files in a folder meanwhile."""
    return locked(folder.resolve() / ".dq-lock")


@contextmanager
def all_or_none(paths: Iterable[Path]) -> Iterator[None]:
    """Puts the files back as they were if the block fails. One that did not exist is removed."""

    def content(path: Path) -> bytes | None:
        return path.read_bytes() if path.is_file() else None

    before = {path.resolve(): content(path) for path in paths}
    try:
        yield
    except BaseException:
        for path, data in before.items():
            if content(path) == data:
                continue
            if data is None:
                path.unlink()
            else:
                write_bytes(path, data, replace=True)
        raise


def rewrite(path: Path, change: Callable[[str], str]) -> bool:
    """Replaces a file's text atomically, and says whether it differs."""
    path = path.resolve()
    with editing(path.parent):
        old, data = read_text(path), path.read_bytes()
        if (new := change(old)) == old:
            return False
        encoding = json.detect_encoding(data)
        encoding = "cp1252" if encoding == "utf-8" and old.encode() != data else encoding
        try:
            write_bytes(path, new.encode(encoding), replace=True)
        except UnicodeEncodeError:
            raise DqError(f"{path}: its encoding, {encoding}, cannot hold the new text. Save it as UTF-8.") from None
        return True


def align(old: list[object], new: list[object]) -> list[int | None]:
    """For each item of a new list, the place in the old list of the item that it continues."""

    def identity(item: object) -> object:
        own = {str(key).lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        return next(((key, own[key]) for key in ("issueid", "name", "property") if key in own), item)

    free = dict(enumerate(map(identity, old)))
    places = []
    for item in map(identity, new):
        places.append(place := next((index for index, known in free.items() if known == item), None))
        if place is not None:
            del free[place]
    return places
