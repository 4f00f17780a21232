"""Compiled macros on disk: those that were shipped with dq, and any others in the user's cache.

Entries are keyed by their input and by the versions of what made them, so a stale one is never found, and any may be deleted.
They are code, so the cache is in the user's own folder and never in a project.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType

from dq_runner.errors import DqError
from dq_runner.files import write_bytes

SHIPPED = Path(__file__).with_name("compiled") / str(sys.implementation.cache_tag)
"""Filled by the build. It serves if that had the same Python and Jinja, and a macro has not been edited since."""


@cache
def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    root = os.environ.get("DQ_CACHE_DIR") or Path(home, "dq")
    return Path(root).absolute() / str(sys.implementation.cache_tag)


def _name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def store(folder: Path, key: str, code: CodeType) -> None:
    data = marshal.dumps(code)
    write_bytes(folder / _name(key), hashlib.sha256(data).digest() + data, replace=True)


def remembered(key: str, make: Callable[[], CodeType]) -> CodeType:
    for folder in (SHIPPED, _folder()):
        with suppress(Exception):  # absent, unreadable or damaged
            kept = (folder / _name(key)).read_bytes()
            # Damaged code may well load, and would then run as another macro.
            if kept[:32] == hashlib.sha256(kept[32:]).digest() and isinstance(
                code := marshal.loads(kept[32:]), CodeType
            ):
                return code
    code = make()
    with suppress(DqError, OSError):  # a cache that cannot be written costs time and nothing else
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        store(_folder(), key, code)
    return code
