"""What is particular to the dialects of Snowflake, BigQuery, Databricks, Redshift and Trino: see engines/stand_ins.py."""

import pytest
import sqlglot
from sqlglot import exp

from dq_runner import api
from integration_tests.conformance.cases import IDS, MIXED, load_cases, write_catalog
from integration_tests.dbt_project import InProcessProject, generic
from integration_tests.engines import stand_ins
from integration_tests.history.support import by_id
from integration_tests.rule_cases import CASES
from tests import hop

pytestmark = pytest.mark.slow

REFUSALS = {stand_ins.NO_MEMBERS: "dq does not reach into x"}
"""The gaps that are dq's own, and what its error says of each."""


def open_project(engine, folder):
    target = {"type": engine, "database": "memory", "schema": "main", "threads": 2}
    return InProcessProject(folder, target)


@pytest.fixture(scope="module", params=stand_ins.ENGINES)
def stand_in(request, new_database):
    database = new_database(request.param)
    database.execute(MIXED)
    load_cases(database, cases_in_gaps(database))
    return database


def cases_in_gaps(database):
    gaps = database.gaps.keys() - stand_ins.StandIn.gaps.keys()
    return {name: case for name, case in CASES.items() if gaps.intersection(case.needs)}


@pytest.fixture(scope="module")
def warehouse(stand_in):
    return stand_in.warehouse


@pytest.fixture(scope="module")
def project(warehouse, tmp_path_factory):
    return open_project(warehouse.engine, tmp_path_factory.mktemp("project"))


@pytest.fixture(autouse=True)
def every_statement_parses():
    yield
    for made in stand_ins.WAREHOUSES.values():
        unparsed, made.unparsed = made.unparsed, []
        assert unparsed == []


def test_a_case_in_a_gap_is_valid_sql_or_a_clear_error(stand_in, project, tmp_path):
    cases = cases_in_gaps(stand_in)

    results = by_id(project.measure(write_catalog(tmp_path, cases), threads=1))

    assert (len(results), stand_in.warehouse.unparsed) == (len(cases), [])
    for name, case in cases.items():
        if says := REFUSALS.get(stand_in.gaps[case.needs[0]]):
            assert (results[IDS[name]].status, says in results[IDS[name]].message) == ("error", True), name


def test_a_run_says_that_it_was_not_stored_and_whether_it_took_a_sample(stand_in, project, tmp_path):
    hop.record(tmp_path, "mixed", hop.rule("present", "NOT_NULL", "x"))

    unstored = project.measure(tmp_path, history=api.HistoryOptions(persist=True))
    (sampled,) = project.measure(tmp_path, less=api.ReadLess(sample=50)).results

    assert f"dq keeps no history on {stand_in.engine}" in unstored.notices[-1]
    expected = ("whole", True) if "samples" in stand_in.gaps else ("sample", False)
    assert (sampled.scope, sampled.evaluated_rows == 2000) == expected


def test_a_declared_key_cannot_answer_for_the_rows(warehouse, project, tmp_path):
    known = hop.rule("known", "REFERENCES", "part", to="parents", toField="id")
    hop.record(
        tmp_path, "mixed", hop.rule("once", "UNIQUE", "part"), hop.rule("few", "MAX_DISTINCT", "part", max="3"), known
    )
    warehouse.statements.clear()

    results = project.measure(tmp_path).results

    trees = [sqlglot.parse_one(sql, warehouse.engine) for sql in warehouse.statements if sql.startswith("select")]
    keyed = [node for tree in trees for node in tree.find_all(exp.Group, exp.Distinct, exp.Alias, exp.EQ)]
    bare = {
        column.name.lower() for node in keyed for column in node.iter_expressions() if isinstance(column, exp.Column)
    }
    assert [result.value for result in results] == [2000, 4, 1000]
    assert bare & {"part", "id"} == ({"part", "id"} if warehouse.engine == "trino" else set())


def test_what_a_translation_would_hide_is_spelt_as_the_manual_has_it(warehouse, project, tmp_path):
    either = hop.rule("either", "REGEX", "word", pattern="v|v1")
    hop.record(tmp_path, "mixed", hop.rule("odd", "ALLOWED_VALUES", "word", values=["v0", "${v1}"]), either)
    warehouse.statements.clear()
    assert [result.failed_rows for result in project.measure(tmp_path).results] == [1333, 1333]
    assert "v|v1)" in warehouse.statements[-1]
    assert ("'$\\{v1}'" if warehouse.engine == "databricks" else "'${v1}'") in warehouse.statements[-1]


def test_sql_in_a_contract_is_guarded_and_translated(warehouse, project, tmp_path):
    rules = [
        {"name": "own", "sql": "select count(*) from mixed m where m.id::text like '1_'", "must_be_less_than": 5},
        {"name": "linked", "sql": "select count(*) from mixed join parents using (id)", "must_be_less_than": 5},
        {"name": "writes", "sql": "delete from mixed", "must_be_less_than": 5},
    ]
    project.write("contract.yaml", {"version": "1.0.0", "dataset": "mixed", "quality": {"dataset_rules": rules}})
    results = project.measure(project.folder / "contract.yaml", table="mixed").results
    assert [(result.status, result.value) for result in results] == [("warn", 10), ("pass", 2), ("error", None)], (
        results
    )


PREDICATES = [
    ("word", {"starts_with": "V1"}, 1333),
    ("word", {"ends_with": "2"}, 1334),
    ("word", {"contains": "0"}, 1333),
    ("word", {"one_of": ["V0", "v1"]}, 666),
    ("id", {"odd_multiple_of": 5}, 1800),
    ("seen", {"less_than": "now"}, 0),
]


def test_tests_and_quarantine_under_dbt(warehouse, project):
    rules = [
        {"type": "NOT_NULL", "id": "filled", "field": "x"},
        {"type": "UNIQUE", "id": "once", "field": "id"},
        {"type": "REFERENCES", "id": "known", "field": "part", "to": "parents", "to_field": "id", "where": "id < 4"},
    ]
    tests = [
        generic(f"predicate_{n}", "dq.row_condition", column_name=name, predicate=predicate)
        for n, (name, predicate, _) in enumerate(PREDICATES)
    ]
    project.sources({"mixed": [*tests, generic("listed", "dq.rules", rules=rules)]})
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select 1 as x union all select null")
    fleeting = {"name": "fleeting", "data_tests": [generic("ephemeral", "dq.not_null", column_name="x")]}
    project.write("models/models.yml", {"models": [fleeting]})
    for name in ("accepted", "quarantined"):
        project.write(f"analyses/{name}.sql", f"{{{{ dq.{name}(source('raw', 'mixed'), {rules}) }}}}")

    tested, compiled = project.dbt("test"), project.dbt("compile", "--select", "accepted", "quarantined")

    assert {name: node["failures"] for name, node in tested.nodes.items()} == {
        f"predicate_{n}": failed for n, (_, _, failed) in enumerate(PREDICATES)
    } | {"listed": 2, "ephemeral": 1}, [node["message"] for node in tested.nodes.values()]
    assert compiled.status == 0, compiled.log
    good, bad = (
        warehouse.run((project.folder / f"target/compiled/shop/analyses/{name}.sql").read_text())[0]
        for name in ("accepted", "quarantined")
    )
    assert len(good) == 1998
    assert sorted((row[0], [reason.split(":")[0] for reason in row[7] if reason]) for row in bad) == [
        (0, ["known"]),
        (3, ["filled", "known"]),
    ]


def test_an_unknown_adapter_is_told_what_to_define(tmp_path_factory):
    stand_ins.install("exasol", tmp_path_factory.mktemp("adapter"))
    project, catalog = open_project("exasol", tmp_path_factory.mktemp("project")), tmp_path_factory.mktemp("catalog")
    project.sources({"t": [generic("one", "dq.not_null", column_name="x")]})
    hop.record(catalog, "t", hop.rule("one", "NOT_NULL", "x"))

    by_dbt, (by_runner,) = project.dbt("test").nodes["one"], project.measure(catalog).results

    for status, message in ((by_dbt["status"], by_dbt["message"]), (by_runner.status, by_runner.message)):
        assert status == "error"
        assert "Define exasol__dialect, exasol__matches and exasol__describe" in message
