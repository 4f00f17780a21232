"""Splits in processes of their own, which can be killed at a chosen step. They start from one that has done the imports."""

import itertools
import multiprocessing
import os
import signal
import sys

from dq_runner import api
from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.limits import time_limits
from dq_runner.workflows.split import find_load, load

_STARTER = multiprocessing.get_context("forkserver")
_STARTER.set_forkserver_preload(
    ["dq_runner.api", "dq_runner.workflows.split", "dq_runner.data.tables", "sqlglot", "filelock", "psycopg2", "fsspec"]
)


def start(rules, places, data=None, connect=None, dies_at=None, **more):
    """The process exits 0 or 2. `dies_at` counts the moments before and after each step that others could see."""
    stated = {name: value if isinstance(value, bool) else str(value) for name, value in places.items()}
    process = _STARTER.Process(target=_split, args=(str(rules), stated, data, connect, dies_at, more))
    process.start()
    return process


def status(process):
    process.join(300)
    return process.exitcode


def _split(rules, places, data, connect, dies_at, more):
    if dies_at is not None:
        _arrange_death(dies_at, "delta" in places.values())
    connections = Connections.parse([connect] if connect else [])
    try:
        files = (str(data),) if data else ()
        options = api.MeasureOptions(connections=connections, data=files, split=api.SplitOptions(**places), **more)
        with time_limits(options.timeout):
            done = load(find_load(rules, options))
    except DqError as error:
        print(error, file=sys.stderr)
        os._exit(2)
    os._exit(0 if done.report.subjects[0].split else 2)


def _arrange_death(moment, has_delta):
    from fsspec.implementations.local import LocalFileSystem

    from dq_runner.engines import Engine

    moments = itertools.count()

    def watched(owner, name, counts=lambda *arguments: True):
        original = getattr(owner, name)

        def step(*arguments, **named):
            if counts(*arguments) and next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            result = original(*arguments, **named)
            if counts(*arguments) and next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(owner, name, step)

    watched(LocalFileSystem, "mv")
    watched(LocalFileSystem, "rm_file", lambda system, path: not path.endswith(".tmp"))
    watched(Engine, "execute", lambda engine, statement: statement == "commit" and engine.writable)
    if has_delta:
        import deltalake

        watched(deltalake, "write_deltalake")
