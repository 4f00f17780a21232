"""What a path means, and what is refused."""

import pytest

from integration_tests.rule_cases import PARENTS, nested
from tests import hop
from tests.support import dq_run

LINES = "lines struct(sku varchar,qty integer,due date)[]"
JSON = (
    '{"a.b": [{"c\\"d": 1.000000000000000001}], "n": [1.5, 2.25], "words": ["1", "x"], "lone": 5, "m": [[1], [2, 2]]}'
)
ROWS = [
    (1, *nested([{"sku": "a", "qty": 1, "due": "2024-01-01"}, {"sku": "a", "qty": 3, "due": None}], [[1, 2], [3, 40]]), JSON),
    (2, *nested([{"sku": "b", "qty": 2, "due": "2024-01-03"}], [[50, 1]]), None),
    (3, *nested([{"sku": "b", "qty": 6, "due": None}], None), None),
]  # fmt: skip


def rule(kind, field="", **parameters):
    return kind, field, parameters


RESULTS = {  # the rule, and its (status, failed rows, evaluated rows, value)
    "quoted members": (rule("RANGE", 'doc."a.b"[*]."c""d"', max=1), ("fail", 1, 1, 1)),
    "any letter case": (rule("RANGE", "LINES[*].QTY", max=2), ("fail", 2, 3, 2)),
    "a matrix": (rule("RANGE", "grid[*][0]", max=9), ("fail", 1, 2, 1)),
    "a cell of a matrix": (rule("STATISTIC", "grid[1][1]", statistic="max", max=9), ("fail", None, 1, 40)),
    "a scalar has no first item": (rule("NOT_NULL", "doc.lone[0]", where="id = 1"), ("fail", 1, 1, 1)),
    "a misspelt array": (rule("NOT_NULL", "doc.nn[*]"), ("skip", 0, 0, None)),
    "a tolerance of rows": (rule("RANGE", "lines[*].qty", min=4, tolerance=2), ("pass", 2, 3, 2)),
    "a predicate": (rule("ROW_CONDITION", "lines[*].qty", predicate={"multiple_of": 2}), ("fail", 1, 3, 1)),
    "a predicate on arrays": (rule("ROW_CONDITION", "doc.m[*]", predicate={"is": "without_repeats"}), ("fail", 1, 1, 1)),
    "unique in each row": (rule("UNIQUE", fields="id,lines[*].sku"), ("fail", 1, 3, 1)),
    "a key among items": (rule("REFERENCES", "id", to="t", toField="lines[*].qty"), ("pass", 0, 3, 0)),
    "the share of null items": (rule("NULL_RATIO_MAX", "lines[*].due", maxRatio=0.4), ("fail", 2, 3, 0.5)),
    "a median": (rule("STATISTIC", "lines[*].qty", statistic="median", max=9), ("pass", None, 3, 2.5)),
    "a filtered sum": (rule("STATISTIC", "lines[*].qty", statistic="sum", max=9, where="id < 3"), ("pass", None, 2, 6)),
    "a sum in json": (rule("STATISTIC", "doc.n[*]", statistic="sum", max=3), ("fail", None, 1, 3.75)),
    "distinct items": (rule("MAX_DISTINCT", "lines[*].sku", max=1), ("fail", None, 3, 2)),
    "the newest item": (rule("FRESHNESS", "lines[*].due", maxAge="1 day"), ("fail", None, 2, 2 * 86400)),
    "the newest first item": (rule("FRESHNESS", "lines[0].due", maxAge="3 days"), ("pass", None, 2, 2 * 86400)),
    "a sum against a table": (rule("RECONCILE", "lines[*].qty", to="parents", toField="id", compare="sum"), ("fail", None, 3, 9)),
}  # fmt: skip
REFUSALS = {
    "a member of an array": (rule("NOT_NULL", "lines.qty"), "lines is an array. Write lines[*].qty for every item"),
    "an item of a text": (rule("NOT_NULL", "lines[*].sku[0]"), "lines[*].sku is not an array"),
    "a member of a number": (rule("NOT_NULL", "id.a"), "id has no members"),
    "from the end": (rule("NOT_NULL", "lines[-1]"), "dq cannot read '[-1]'"),
    "an open bracket": (rule("NOT_NULL", "lines[0"), "dq cannot read '[0'"),
    "every member": (rule("NOT_NULL", "doc.*"), "dq cannot read '.*'"),
    "two arrays": (rule("UNIQUE", fields="lines[*].sku,doc.n[*]"), "lie in different arrays"),
    "segments of items": (rule("NOT_NULL", "id", groupBy="lines[*].sku"), "Name one item, as in lines[0].sku"),
    "a metric by segment": (rule("MAX_DISTINCT", "lines[*].sku", max=1, groupBy="id"), "cannot have `group_by`"),
    "a condition": (rule("ROW_CONDITION", "lines[*].qty", condition="id > 0"), "sees whole rows"),
    "a sum of words": (rule("STATISTIC", "doc.words[*]", statistic="sum", max=9), "1 value that cannot be read as a number"),
}  # fmt: skip


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def results(request, new_database, tmp_path_factory):
    database, catalog = new_database(request.param), tmp_path_factory.mktemp("catalog")
    database.execute(PARENTS)
    database.create_for_reading({"t": (f"id integer, {LINES}, grid integer[][], doc json", ROWS)})
    rules = [hop.rule(name, *one[:2], **one[2]) for name, (one, _) in (RESULTS | REFUSALS).items()]
    hop.record(catalog, "t", *rules)
    return dq_run("measure", catalog, *database.arguments, "--as-of", "2024-01-05", "--format", "json").results


@pytest.mark.parametrize("name", RESULTS)
def test_a_rule_on_a_path(name, results):
    found = tuple(results[name][key] for key in ("status", "failed_rows", "evaluated_rows", "value"))
    assert found == RESULTS[name][1], results[name]["message"]


@pytest.mark.parametrize("name", REFUSALS)
def test_what_cannot_be_done_is_an_error_that_says_why(name, results):
    assert results[name]["status"] == "error"
    assert REFUSALS[name][1] in results[name]["message"]


def test_an_index_counts_from_the_first_item_whatever_the_arrays_bounds(postgres, tmp_path):
    postgres.execute("create table t as select cast('[5:6]={1,20}' as integer[]) as x")
    hop.record(tmp_path, "t", hop.rule("second", "RANGE", "x[1]", max=9))
    assert dq_run("measure", tmp_path, *postgres.arguments, "--format", "json").results["second"]["failed_rows"] == 1
