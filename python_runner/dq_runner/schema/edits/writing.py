"""Replacing a file in its own encoding, one writer at a time."""

import codecs
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dq_runner.errors import DqError
from dq_runner.files import read_text, write_bytes

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_held: set[tuple[int, Path]] = set()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs from changing files in a folder meanwhile. It leaves no lock file behind."""
    claim = (threading.get_ident(), folder.resolve())
    if sys.platform == "win32" or claim in _held:
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        _held.add(claim)
        yield
    finally:
        _held.discard(claim)
        os.close(handle)


def rewrite(path: Path, change: Callable[[str], str]) -> bool:
    """Replaces a file's text atomically, and says whether it differs."""
    path = path.resolve()
    with locked(path.parent):
        old = read_text(path)
        if (new := change(old)) == old:
            return False
        data = path.read_bytes()
        mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
        encodings = [_MARKS[mark]] if mark else ["utf-8", "cp1252", "utf-16-le", "utf-16-be"]
        encoding = next(name for name in encodings if mark + old.encode(name, "replace") == data)
        try:
            write_bytes(path, mark + new.encode(encoding), replace=True)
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
