"""What would be worked out again at each start, kept on disk: compiled macros.

Entries are keyed by their input and by the versions of what made them, so a stale one is never found, and any may be deleted.
They are code, so they live in the user's own cache folder and never in a project.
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


@cache
def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    root = os.environ.get("DQ_CACHE_DIR") or Path(home, "dq")
    return Path(root).absolute() / str(sys.implementation.cache_tag)


def entry(kind: str, key: str) -> Path:
    return _folder() / kind / hashlib.sha256(key.encode()).hexdigest()[:32]


def store(path: Path, data: bytes) -> None:
    """A cache that cannot be written costs time and nothing else."""
    with suppress(DqError, OSError):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_bytes(path, data, replace=True)


def remembered(kind: str, key: str, make: Callable[[], CodeType]) -> CodeType:
    path = entry(kind, key)
    with suppress(Exception):  # absent, unreadable or damaged
        kept = path.read_bytes()
        # Damaged code may well load, and would then run as another macro.
        if kept[:32] == hashlib.sha256(kept[32:]).digest() and isinstance(code := marshal.loads(kept[32:]), CodeType):
            return code
    code = make()
    data = marshal.dumps(code)
    store(path, hashlib.sha256(data).digest() + data)
    return code
