"""Python's declarations of the macros that it calls fit the macros."""

import inspect
import re

import pytest

from dq_runner.macros.calls import HistoryCalls, MacroCalls
from dq_runner.macros.sources import FOLDERS
from tests.support import ROOT

TEXT = "".join(path.read_text() for folder in FOLDERS for path in folder.rglob("*.sql"))
RUNNER = "".join(path.read_text() for path in (ROOT / "python_runner").rglob("*.py"))
DECLARED = [(calls, name) for calls in (MacroCalls, HistoryCalls) for name in vars(calls) if not name.startswith("_")]


@pytest.mark.parametrize(("calls", "name"), DECLARED, ids=[name for _, name in DECLARED])
def test_a_declaration_has_the_macros_arguments(calls, name):
    written = re.findall(r"(\w+)(=?)[^,]*", re.search(rf"macro {name}\((.*?)\) *-?%\}}", TEXT, re.DOTALL)[1])
    declared = ["place"] * (calls is HistoryCalls) + list(inspect.signature(getattr(calls, name)).parameters)[1:]

    assert declared == [argument for argument, _ in written[: len(declared)]]
    assert all(has_default for _, has_default in written[len(declared) :])
    assert re.search(rf"\.{name}\b", RUNNER), "nothing calls it"


def test_no_macro_is_called_by_a_string():
    assert re.findall(r"\.call\(\s*\"\w+", RUNNER) == []
