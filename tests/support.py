"""Helpers for both test suites: running the commands, and the outside samples beside the checkout."""

import gc
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import chdir, nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import jsonschema
import pytest
from click.testing import CliRunner

from dq_runner import cli
from dq_runner.dbt import command, processes
from dq_runner.dbt.processes import run_process, warming_up
from dq_runner.engines.dbt_process import exclusive_dbt
from tests.forked_dbt import run_forked

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent


def absent(reason):
    """Skips a test that needs a program which is not installed. CI installs them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    """Another project's sample file, read in place from the folder `shared` beside the checkout.

    A plain clone has no such folder, so these tests are an extra: each feature also needs a test on files of our own.
    """
    path = ROOT.parent / "shared" / relative
    if not (ROOT.parent / "shared").is_dir():
        pytest.skip("the outside samples are not in a folder `shared` beside this checkout")
    if not path.exists():
        absent(f"the folder `shared` has no {relative}")
    return path


def check_against_official_schema(document, schema):
    """A standard's JSON Schema is an outside sample too, so call this last in a test."""
    jsonschema.validate(document, json.loads(shared(f"samples/{schema}").read_text()))


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def results(self):
        """The results of a JSON report, by rule id."""
        found = [result for subject in self.json["subjects"] for result in subject["results"]]
        by_id = {result["rule_id"]: result for result in found}
        assert len(by_id) == len(found), "rule ids repeat across subjects"
        return by_id


def environment(extra=None):
    own = {key: value for key, value in os.environ.items() if not key.startswith(("DQ_", "DBT_", "PG"))}
    own |= {"DO_NOT_TRACK": "1", "DQ_DBT": str(BIN / "dbt"), "DQ_TRACEBACK": "1", "DQ_STRICT_MACROS": "1"}
    return own | {"COLUMNS": "200"} | (extra or {})


def run(*words, cwd=None, env=None):
    done = subprocess.run(
        [str(part) for part in words], cwd=cwd, env=environment(env), capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


def invoke_dbt(arguments, folder, variables):
    """Runs dbt in this process, through its programmatic API. That spares it its imports and compiling its macros."""
    from dbt.cli.main import dbtRunner
    from dbt.deprecations import reset_deprecations
    from dbt_common.tests import enable_test_caching

    enable_test_caching()  # as dbt's own test fixtures do, so that each macro's text is parsed once
    with (
        chdir(folder),
        patch.dict(os.environ, variables, clear=True),
        redirect_stdout(io.StringIO()) as log,
        exclusive_dbt(),
    ):
        reset_deprecations()  # an earlier run's would fail this one under --warn-error
        done = dbtRunner().invoke(list(arguments))
    assert "Traceback" not in log.getvalue(), log.getvalue()
    return Run(2 if done.exception else 0 if done.success else 1, log.getvalue(), "")


def _run_dbt_here(words, folder, variables, must_stop, on_line):
    """Stands in for the child process in which dq-run would start this same dbt."""
    if must_stop or Path(words[0]).parent != BIN:
        return run_process(words, folder, variables, must_stop, on_line)
    if variables.keys() & {"DQ_GUARD_NOTE", "DQ_GUARD_ADDRESS"}:
        return run_forked(words[1:], folder, variables, on_line)
    done = invoke_dbt(words[1:], folder, variables)
    return processes.Finished(done.status, done.out)


def _warming_up_another_dbt(program):
    return nullcontext() if Path(program).parent == BIN else warming_up(program)


def dq_run(*arguments, cwd=None, env=None):
    """Runs `dq-run` in this process, which takes a fraction of the time that starting it would. So does any dbt."""
    on_terminate = signal.getsignal(signal.SIGTERM)
    with (
        chdir(cwd or "."),
        patch.dict(os.environ, environment(env), clear=True),
        patch.object(sys, "argv", ["dq-run", *map(str, arguments)]),
        patch.object(command, "run_process", _run_dbt_here),
        patch.object(processes, "warming_up", _warming_up_another_dbt),
        CliRunner().isolation() as streams,
    ):
        try:
            with pytest.raises(SystemExit) as ended:
                cli.main()
        finally:  # undoes what the command does to a process of its own
            signal.signal(signal.SIGTERM, on_terminate)
            gc.unfreeze()
        sys.stdout.flush()
        sys.stderr.flush()
        out, err = (stream.getvalue().decode() for stream in streams[:2])
    assert "Traceback" not in out + err, out + err
    return Run(ended.value.code, out, err)


def parse_command(words):
    """The parameters that `dq-run` makes of these words, in a folder that has the docs' examples. Nothing is run."""
    command, rest = cli.dq_run, list(words)
    while hasattr(command, "get_command"):
        command = command.get_command(None, rest.pop(0))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in ("shop", "dq-demo"):
            Path(name).mkdir()
        context = command.make_context("dq-run", rest)
        stated = command.stated(context)
        return context.params | stated


def dq_process(*arguments, cwd=None, env=None):
    """Runs `dq-run` as a process of its own: for a test of locks, time zones, start-up or runs side by side."""
    return run(BIN / "dq-run", *arguments, cwd=cwd, env=env)


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path
