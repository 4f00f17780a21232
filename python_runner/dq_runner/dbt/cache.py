"""What dbt would work out again at each start, kept on disk: parsed macros, compiled templates, a project's parse.

Entries are keyed by their input and by the installed versions, so a stale one is never found, and any may be deleted.
They are code, so they live in the user's own cache folder and never in a project.
"""

import hashlib
import marshal
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dq_runner.errors import DqError
from dq_runner.files import write_bytes


@cache
def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    root = os.environ.get("DQ_CACHE_DIR") or Path(home, "dq")
    versions = "-".join(version(name) for name in ("dbt-core", "dbt-common", "dbt-adapters", "jinja2"))
    return Path(root).absolute() / f"{sys.implementation.cache_tag}-{versions}"


def entry(kind: str, key: str) -> Path:
    return _folder() / kind / hashlib.sha256(key.encode()).hexdigest()[:32]


def store(path: Path, data: bytes) -> None:
    """A cache that cannot be written costs time and nothing else."""
    with suppress(DqError, OSError):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_bytes(path, data, replace=True)


def remembered(kind: str, key: str, make: Callable[[], Any], codec: Any = pickle) -> Any:
    path = entry(kind, key)
    with suppress(Exception):  # absent, unreadable or damaged
        return codec.loads(path.read_bytes())
    value = make()
    store(path, codec.dumps(value))
    return value


def fingerprint(*folders: Path) -> str:
    """Changes with any macro or project file below these folders."""
    digest = hashlib.sha256()
    for folder in folders:
        for path in [folder / "dbt_project.yml", *sorted((folder / "macros").rglob("*.sql"))]:
            digest.update(os.fsencode(path) + path.read_bytes())
    return digest.hexdigest()


class Templates(dict[str, Any]):
    """Stands in for dbt's own table of compiled macros, by their source, and fills it from disk."""

    def __init__(self) -> None:
        from dq_runner.dbt.shortcuts import environment

        self._environment = environment()

    def __contains__(self, source: object) -> bool:
        return True

    def __missing__(self, source: str) -> Any:
        environment = self._environment
        code = remembered("templates", source, lambda: environment.compile(source), marshal)
        self[source] = environment.template_class.from_code(environment, code, environment.make_globals({}))
        return self[source]


@cache
def keep_templates() -> None:
    from dbt_common.clients.jinja import template_cache

    template_cache.file_cache = Templates()
