"""Runs a dbt that the guard will change for good in a fork of a process that has imported dbt, which saves seconds."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from dq_runner.dbt.processes import Finished

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["dbt.cli.main", "dbt.task.build", "dbt.adapters.postgres", "dbt.adapters.duckdb", __name__]
)


def _run(arguments, folder, variables, log):
    from dbt.cli.main import cli

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:0] = variables["PYTHONPATH"].split(os.pathsep)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    cli(arguments)


def run_forked(arguments, folder, variables, on_line):
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        child = _FORKS.Process(target=_run, args=(list(arguments), folder, dict(variables), log))
        child.start()
        child.join()
        output = log.read_text()
    for line in output.splitlines() if on_line else ():
        on_line(line)
    return Finished(child.exitcode, output)
