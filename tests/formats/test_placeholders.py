"""On some engines a name in double quotes is a text, and a query on it would find nothing."""

import pytest

from dq_runner.formats.reading import read_all
from dq_runner.macros.translate import translated
from dq_runner.settings.options import ReadOptions
from tests.support import write_json

QUERY = """select count(*) from {object} /* it's */ where {property} is null and y <> '"x"'"""


@pytest.mark.parametrize(
    ("engine", "name"),
    [("duckdb", '"x"'), ("trino", '"x"'), ("snowflake", '"X"'), ("spark", "`x`"), ("bigquery", "`x`")],
)
def test_a_placeholder_is_a_name_on_every_engine(tmp_path, engine, name):
    column = {"name": "x", "quality": [{"type": "sql", "query": QUERY, "mustBe": 0}]}
    path = write_json(tmp_path / "c.json", {"apiVersion": "v3.1.0", "schema": [{"name": "t", "properties": [column]}]})
    (source,), _ = read_all([str(path)], ReadOptions(implied=False))

    (rule,) = translated(source.subjects[0], engine).rules

    assert rule.parameters["sql"].partition(" WHERE ")[2] == f"""{name} IS NULL AND y <> '"x"'"""
