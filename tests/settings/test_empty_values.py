"""A script or a CI turns a variable that it lacks into an empty one, which must not pass for an option left out."""

import pytest

from dq_runner.errors import DqError
from dq_runner.settings.caller import Caller
from dq_runner.settings.resolver import resolve
from tests.support import dq_run

CASES = [
    *[("gate", flag) for flag in ("connect", "connection-env", "profiles-dir", "target", "server", "data", "table")],
    *[("gate", flag) for flag in ("where", "rule-set", "var-file", "history", "select", "config")],
    *[("split", flag) for flag in ("good", "quarantine", "into", "max-quarantined")],
    *[("schema validate", flag) for flag in ("connect", "baseline", "target-version", "harvest-run")],
]


@pytest.mark.parametrize(("command", "flag"), CASES)
def test_an_empty_value_is_refused(command, flag):
    words, variable = [*command.split(), "rules"], "DQ_" + flag.upper().replace("-", "_")
    assert dq_run(*words, f"--{flag}", "").err == f"Error: --{flag} is empty. Give it a value, or leave it out.\n"
    assert dq_run(*words, env={variable: ""}).err.startswith(f"Error: {variable} is set but empty.")


@pytest.mark.parametrize("line", ["where:", "where: ''", "data: []"])
def test_an_empty_key_is_refused(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dq.yml").write_text(line)
    with pytest.raises(DqError, match=r"\(dq.yml, line 1\) is empty"):
        resolve("gate", {}, Caller())


def test_a_given_value_wins_and_a_label_may_be_empty(monkeypatch):
    monkeypatch.setenv("DQ_WHERE", "")
    monkeypatch.setenv("DQ_LOAD_ID", "")
    options = resolve("gate", {"where": "id > 1"}, Caller())
    assert options.where == "id > 1"
    assert options.load_id is None
