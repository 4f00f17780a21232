"""Helpers for both test suites: the reference files beside the checkout, and running the commands."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent


def absent(reason):
    """Skips a test whose prerequisite is missing, except in CI, where nothing may be left out."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    """A reference file, read in place from the folder `shared` beside the checkout."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        absent(f"the reference file shared/{relative} is not beside this checkout")
    return path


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
    return own | {"DO_NOT_TRACK": "1", "DQ_TRACEBACK": "1", "COLUMNS": "200"} | (extra or {})


def run(*command, cwd=None, env=None):
    done = subprocess.run(
        [str(part) for part in command], cwd=cwd, env=environment(env), capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


def dq_run(*arguments, cwd=None, env=None):
    return run(BIN / "dq-run", *arguments, cwd=cwd, env=env)


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path
