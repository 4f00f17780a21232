"""A script for dbt's own Python, which imports dbt quickly and then waits to be told what to run.

Its arguments are the `dbt` script, and further modules to import. It reads one line of JSON, with that script's
arguments, its folder, its environment and further folders to import from.
"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import sys
from pathlib import Path


def main() -> None:
    program, *modules = sys.argv[1:]
    here, there = (str(Path(script).resolve().parent) for script in (__file__, program))
    sys.path[:] = [there if path == here else path for path in sys.path]  # as if Python had been started on `dbt`
    # dq-run stops dbt by Ctrl-C, so that it cancels its queries. A script's background job would ignore that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    with contextlib.suppress(Exception):  # the script will say what is wrong, if it needs these at all
        for name in ("dbt.cli.main", *modules):
            importlib.import_module(name)
    gc.freeze()
    gc.set_threshold(100_000)  # dbt makes many objects and frees few
    gc.enable()
    if not (line := sys.stdin.readline()):
        return
    arguments, folder, variables, paths = json.loads(line)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path += paths
    sys.argv = [program, *arguments]
    runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main()
