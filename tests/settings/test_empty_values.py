"""A script or a CI turns a variable that it lacks into an empty one, which must not pass for an option left out."""

import pytest

from dq_runner.cli import dq_run
from dq_runner.errors import DqError

CASES = [
    *[("gate", flag) for flag in ("connect", "connection-env", "profiles-dir", "target", "server", "data", "table")],
    *[("gate", flag) for flag in ("where", "rule-set", "var-file", "history")],
    *[("split", flag) for flag in ("good", "quarantine", "into", "max-quarantined")],
    *[("schema validate", flag) for flag in ("connect", "baseline", "target-version", "harvest-run")],
]


def parse(name, *arguments):
    command = dq_run
    for word in name.split():
        command = command.get_command(None, word)
    return command.make_context(name, ["rules", *arguments]).params


@pytest.mark.parametrize(("command", "flag"), CASES)
def test_an_empty_value_is_refused(command, flag, monkeypatch):
    with pytest.raises(DqError, match=f"--{flag} is empty"):
        parse(command, f"--{flag}", "")

    monkeypatch.setenv(variable := "DQ_" + flag.upper().replace("-", "_"), "")
    with pytest.raises(DqError, match=f"{variable} is set but empty"):
        parse(command)


def test_a_given_value_wins_and_a_label_may_be_empty(monkeypatch):
    monkeypatch.setenv("DQ_CONNECT", "")
    monkeypatch.setenv("DQ_LOAD_ID", "")
    given = parse("gate", "--connect", "shop.duckdb")
    assert (given["connect"], given["load_id"]) == (("shop.duckdb",), None)
