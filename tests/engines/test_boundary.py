"""Nothing outside `engines/` and `macros/dialects/` knows an engine by name or touches a cursor."""

import ast
import re

import pytest

from dq_runner.macros.sources import FOLDERS
from tests.support import ROOT

RUNNER = ROOT / "python_runner/dq_runner"
NAMES = "postgres(?:ql)?|psycopg2?|duckdb|(?:py)?spark|databricks|snowflake|bigquery|redshift|trino|mysql|mariadb"
IN_CODE = re.compile(rf"(?i)(?<![a-z])(?:{NAMES}|cursor|add_query|fetch(?:all|one|many))(?![a-z])")
IN_TEXT = re.compile(rf"(?<![\w.-])(?:{NAMES})(?![a-z]|://)")
"""A message may speak of PostgreSQL, and give postgresql://host or history.duckdb as an example."""


def breaches_in_python(source, may_name_engines=False):
    tree = ast.parse(source)
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in docstrings:
            found += IN_TEXT.findall(node.value)
        for attribute in ("id", "attr", "name", "module", "arg"):
            if isinstance(name := getattr(node, attribute, None), str):
                found += IN_CODE.findall(name)
    return [word for word in found if not (may_name_engines and re.fullmatch(NAMES, word.lower()))]


def breaches_in_macros(source):
    code = re.sub(r"(?s)\{#.*?#\}", "", source)
    asks_the_engine = re.findall(r"(?:adapter\.type\(\)|target\.type) *(?:[=!]=|(?:not )?in [(\[]?\")", code)
    uses_the_adapter = re.findall(
        r"\bcursor\b|\.fetch(?:all|one)\b|adapter\.(?:add_query|execute|dispatch)|run_query", code
    )
    return IN_TEXT.findall(code) + asks_the_engine + uses_the_adapter


def test_the_runner_names_no_engine():
    found = {}
    for path in RUNNER.rglob("*.py"):
        name = path.relative_to(RUNNER).as_posix()
        if not name.startswith("engines/"):
            # A reader maps its format's words, or a frame's library, to an engine.
            is_reader = name.startswith(("formats/", "data/frames/__init__.py", "data/frames/of_pyspark.py"))
            found[name] = breaches_in_python(path.read_text(), may_name_engines=is_reader)
    assert found.pop("data/frames/of_pandas.py") == ["fetchall"]  # of a result that it is handed, to make a frame
    assert {name: words for name, words in found.items() if words} == {}


def test_the_macros_name_no_engine():
    files = [path for folder in (*FOLDERS, ROOT / "models") for path in folder.rglob("*.sql")]
    found = {path.name: breaches_in_macros(path.read_text()) for path in files if path.parent.name != "dialects"}
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    "source",
    ["if engine == 'postgres': pass", "import duckdb", "from pyspark import x", "link.cursor()", "is_spark = 1"],
)
def test_the_check_sees_a_breach_in_python(source):
    assert len(breaches_in_python(source)) == 1


@pytest.mark.parametrize(
    "source",
    ["{% macro duckdb__x() %}", "{% if adapter.type() == name %}", "{% do dq.cursor(x) %}", '{{ {"trino": 1} }}'],
)
def test_the_check_sees_a_breach_in_a_macro(source):
    assert len(breaches_in_macros(source)) == 1
