"""Paths in splits, contracts, files, profiles and suggestions."""

import json

import duckdb
import pytest

from integration_tests.data.support import options, split
from integration_tests.engines.postgres import counting_passes
from integration_tests.formats.support import odcs, write
from integration_tests.rule_cases import Nested
from tests import hop
from tests.support import dq_run

ORDERS = [
    {"id": 1, "lines": [{"sku": "a", "price": 1.5}, {"sku": "b", "price": 2}], "tags": ["x"]},
    {"id": 2, "lines": [{"sku": "c", "price": -1}, {"sku": "d", "price": -2}], "tags": ["x", ""]},
    {"id": 3, "lines": [{"sku": None, "price": 3}, None], "tags": []},
    {"id": 4, "lines": [{"sku": "e", "price": 3}, {"sku": "e", "price": 3}], "tags": None},
]
LINE = [
    {"name": "article", "physicalName": "sku", "logicalType": "string", "required": True, "unique": True},
    {"name": "price", "logicalType": "number", "logicalTypeOptions": {"minimum": 0}},
]
TAG = {"logicalType": "string", "quality": [{"id": "blank", "metric": "missingValues", "mustBe": 0}]}
PROPERTIES = [
    {"name": "id", "logicalType": "integer"},
    {"name": "lines", "logicalType": "array", "items": {"logicalType": "object", "properties": LINE}},
    {"name": "tags", "logicalType": "array", "items": TAG},
]
FAILED = {
    "orders_lines.article_required": 1,
    "orders_lines.article_unique": 1,
    "orders_lines.price_minimum": 1,
    "blank": 1,
}
NATIVE = "id integer, lines struct(sku varchar,price float8)[], tags varchar[]"


def load(database, orders=ORDERS, columns=NATIVE):
    written = Nested if columns == NATIVE else json.dumps
    rows = [
        (one["id"], *(None if one[key] is None else written(one[key]) for key in ("lines", "tags"))) for one in orders
    ]
    database.create_for_reading({"orders": (columns, rows)})


def contract(folder):
    return write(folder, "orders.yaml", odcs({"name": "orders", "properties": PROPERTIES}))


def json_lines(folder, orders=ORDERS):
    return write(folder, "orders.jsonl", "".join(f"{json.dumps(one)}\n" for one in orders))


def failed_rows(*arguments):
    results = dq_run("measure", *arguments, "--format", "json").results
    return {name: one["failed_rows"] or one["message"] for name, one in results.items() if one["status"] != "pass"}


def test_a_contracts_rules_on_items_run(database, tmp_path):
    load(database)
    assert failed_rows(contract(tmp_path), *database.arguments) == FAILED
    chosen = ("--asset", "orders", "--field", "lines.price")
    assert failed_rows(contract(tmp_path), *database.arguments, *chosen) == {"orders_lines.price_minimum": 1}


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_paths_lead_into_files(form, tmp_path):
    data = json_lines(tmp_path)
    if form == "parquet":
        duckdb.connect().execute(f"copy (from '{data}') to '{data.with_suffix('.parquet')}'").close()
    data = data.with_suffix(f".{form}")
    hop.record(tmp_path / "catalog", "orders", hop.rule("filled", "NOT_EMPTY_STRING", "tags[*]"))

    assert failed_rows(contract(tmp_path), "--data", data) == FAILED
    assert failed_rows(tmp_path / "catalog", "--data", data) == {"filled": 1}


@pytest.mark.parametrize(("orders", "status"), [([], "pass"), ([{"id": 1}], "skip"), ([{"lines": None}], "skip")])
def test_a_json_file_without_any_item(orders, status, tmp_path):
    results = dq_run("measure", contract(tmp_path), "--data", json_lines(tmp_path, orders), "--format", "json").results
    assert {name: results[name]["status"] for name in FAILED} == dict.fromkeys(FAILED, status)


def test_a_failing_row_is_shown_with_its_whole_array(tmp_path):
    arguments = ("--data", json_lines(tmp_path), "--show-rows", "5", "--values", "--format", "json")
    result = dq_run("measure", contract(tmp_path), *arguments).results["blank"]
    assert result["message"] == "1 of 2 rows has an item that is null or one of ''; expected 0"
    assert result["failing_rows"] == [{"id": "2", "tags": '["x", ""]'}]


def test_an_array_that_is_null_throughout_a_file_needs_no_declaration(tmp_path):
    hop.record(tmp_path / "catalog", "orders", hop.rule("present", "NOT_NULL", "lines[*].sku"))
    assert failed_rows(tmp_path / "catalog", "--data", json_lines(tmp_path, [{"id": 1, "lines": None}])) == {
        "present": "Nothing was evaluated: no row has an item to check in lines."
    }


def test_a_split_quarantines_each_row_whole_and_once(database, tmp_path):
    load(database, [*ORDERS, {"id": 5, "lines": "none", "tags": None}], "id integer, lines json, tags json")
    rules = hop.rule("price", "RANGE", "lines[*].price", min=0), hop.rule("once", "UNIQUE", "lines[*].sku")
    hop.record(tmp_path, "orders", *rules)

    split(tmp_path, options(connect=database.url), good="table:good", quarantine="table:bad")

    assert database.rows("select id from good order by id") == [(1,), (3,)]
    assert database.rows("select id, _dq_errors from bad order by id") == [
        (2, ["price: below 0, or not a number like 1234.5"]),
        (4, ["once: not unique"]),
        (5, ["price: lines is not an array", "once: lines is not an array"]),
    ]


def test_dbt_models_part_the_rows_stage_by_stage(duck, tmp_path):
    load(duck, [*ORDERS, {"id": 5, "lines": [{"sku": "a", "price": -1}], "tags": None}])
    rules = [
        {"id": "price", "type": "range", "field": "lines[*].price", "min": 0},
        {"id": "once", "type": "unique", "field": "lines[*].sku", "stage": 1},
    ]
    project = duck.project(tmp_path)
    for side in ("accepted", "quarantined"):
        project.write(f"models/{side}.sql", f"{{{{ dq.{side}('main.orders', {rules}) }}}}")

    project.dbt("run")

    assert duck.rows("select id from accepted order by id") == [(1,), (3,)]
    assert duck.rows("select id, _dq_errors from quarantined order by id") == [
        (2, ["price: below 0"]),
        (4, ["once: not unique"]),
        (5, ["price: below 0"]),
    ]


def test_rules_on_items_share_one_scan(postgres, tmp_path):
    load(postgres)
    rules = [hop.rule(field, "NOT_NULL", field) for field in ("id", "lines[*].sku", "lines[0].price", "tags[*]")]
    hop.record(tmp_path, "orders", *rules)
    with counting_passes(postgres, "orders", len(ORDERS)) as passes:
        assert failed_rows(tmp_path, *postgres.arguments) == {"lines[*].sku": 1}
    assert passes == [1]


def test_excluding_a_column_hides_what_is_inside_it(database, tmp_path):
    load(database, [{"id": 1, "lines": [{"sku": "secret", "price": 987654}], "tags": None}])
    rules = [
        hop.rule("short", "MAX_LENGTH", "lines[*].sku", max=1),
        hop.rule("first", "MAX_LENGTH", "lines[0].sku", max=1),
        hop.rule("by", "RANGE", "id", max=0, groupBy="lines[0].sku"),
        hop.rule("most", "STATISTIC", "lines[*].price", statistic="max", max=1),
    ]
    hop.record(tmp_path, "orders", *rules)
    for command in (("measure", "--show-rows", "5", "--explain", "--values"), ("profile",)):
        arguments = (*command, tmp_path, *database.arguments, "--format", "json")
        shown, hidden = dq_run(*arguments).out, dq_run(*arguments, "--exclude", "lines").out
        assert [(word in shown, word in hidden) for word in ("secret", "987654")] == [(True, False)] * 2


@pytest.mark.parametrize("columns", [NATIVE, "id integer, lines json, tags json"], ids=["native", "json"])
def test_a_profile_looks_inside(database, columns):
    load(database, columns=columns)

    def profile(*more):
        done = dq_run("profile", "--table", "orders", *database.arguments, "--format", "json", *more)
        return {field["field"]: field for field in done.json["subjects"][0]["profile"]}

    fields = profile()
    assert list(fields) == ["id", "lines", "lines[*]", "lines[*].price", "lines[*].sku", "tags", "tags[*]"]
    price, tag = fields["lines[*].price"], fields["tags[*]"]
    assert [price[key] for key in ("items", "nulls", "distinct", "min", "max")] == [8, 1, 5, "-2", "3"]
    assert [tag[key] for key in ("items", "empty", "top_values")] == [3, 1, [["x", 2], ["", 1]]]
    assert ("lines[*].sku" in profile("--no-values")) == (columns == NATIVE)


def test_a_profile_keeps_to_its_limits(tmp_path):
    wide = {f"o{outer}": {f"k{inner}": 1 for inner in range(40)} for outer in range(3)}
    row = {"deep": [[[[[[[1]]]]]]], "map": {f"user{number}": 1 for number in range(51)}}

    def fields(row):
        done = dq_run("profile", "--data", json_lines(tmp_path, [row, row]), "--format", "json")
        return [field["field"] for field in done.json["subjects"][0]["profile"]]

    assert fields(row) == [*("deep" + "[*]" * depth for depth in range(6)), "map"]
    assert len(fields({"wide": wide})) == 1 + 100


@pytest.mark.parametrize("form", ["odcs", "hop"])
def test_suggestions_for_items_pass_on_their_data_and_catch_a_flaw(form, tmp_path):
    orders = [
        {"id": n, "to": {"a.b": n % 5}, "lines": [{"kind": "ab"[i], "price": n + 0.5} for i in range(2)]}
        for n in range(40)
    ]
    text = dq_run("suggest", "--data", json_lines(tmp_path, orders), "--format", form).out
    if form == "hop":
        rules = tmp_path / "catalog"
        hop.record(rules, "orders", *json.loads(text)["rule"])
    else:
        rules = write(tmp_path, "orders.yaml", text)
    assert failed_rows(rules, "--data", json_lines(tmp_path, orders)) == {}

    orders[0]["lines"], orders[1]["to"] = [{"kind": "z", "price": -5}, {"kind": "a", "price": 1}], {}
    results = dq_run("measure", rules, "--data", json_lines(tmp_path, orders), "--format", "json").results.values()
    assert sorted((one["field"], one["type"]) for one in results if one["status"] != "pass") == [
        ("lines[*].kind", "ALLOWED_VALUES"),
        ("lines[*].price", "RANGE"),
        ("to.a.b", "NOT_NULL"),
    ]
