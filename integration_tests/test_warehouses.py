"""The dialects of Snowflake, BigQuery, Databricks, Redshift and Trino, on stand-ins: see stand_ins.py."""

from dataclasses import replace

import pytest
import sqlglot
from sqlglot import exp

from dq_runner import api
from integration_tests import stand_ins
from integration_tests.dbt_project import InProcessProject, generic
from integration_tests.history.support import by_id
from integration_tests.rule_cases import CASES, ERROR_CASES, PARENTS, check, create
from integration_tests.test_rules import IDS, as_hop_rule, cases_for
from tests import hop

pytestmark = pytest.mark.slow

NO_PERCENTILE = dict.fromkeys(("median", "percentile", "G20 statistic with a filter"), "no aggregate for an exact")
NO_MEMBERS = dict.fromkeys(("member of json", "member of a struct"), "dq does not reach into x")
LACKING = {
    "bigquery": NO_PERCENTILE,
    "redshift": NO_MEMBERS,
    "trino": NO_PERCENTILE | NO_MEMBERS,
}
"""By engine, the cases that must be in error there, and the reason."""
SINGLE_FLOATS = {"single floats", "single float at its bound"}
COLLATED = {name for name in CASES if "collation" in name}
PARSED_ONLY = {
    "snowflake": SINGLE_FLOATS | NO_MEMBERS.keys(),
    "bigquery": SINGLE_FLOATS | NO_MEMBERS.keys(),
    "databricks": {"time range", "member of json"} | COLLATED,
    "trino": COLLATED,
}
"""By engine, the cases on a type that it lacks, or whose functions SQLGlot does not translate."""
MIXED = (
    "create table mixed as select n as id, n % 4 as part, nullif(n, 3) as x, 'v' || n % 3 as word, n % 2 = 0 as flag, "
    "n / 2 as half, timestamptz '2024-01-01 00:00:00+00' + n * interval '1 minute' as seen from range(2000) as t (n)"
)


def open_project(engine, folder):
    target = {"type": engine, "database": "memory", "schema": "main", "threads": 2}
    return InProcessProject(folder, target)


@pytest.fixture(scope="module", params=stand_ins.ENGINES)
def warehouse(request, tmp_path_factory):
    made = stand_ins.install(request.param, tmp_path_factory.mktemp("adapter"))
    tables = [sql for name, case in cases_for("duckdb").items() for sql in create(name, case.columns, case.rows)]
    made.database.execute(";".join(["set TimeZone = 'UTC'", PARENTS, MIXED, *tables]))
    return made


@pytest.fixture(scope="module")
def project(warehouse, tmp_path_factory):
    return open_project(warehouse.engine, tmp_path_factory.mktemp("project"))


@pytest.fixture(autouse=True)
def every_statement_parses():
    yield
    for made in stand_ins.WAREHOUSES.values():
        unparsed, made.unparsed = made.unparsed, []
        assert unparsed == []


def test_the_table_of_cases(warehouse, project, tmp_path):
    cases = {name: case for name, case in CASES.items() if IDS[name] in cases_for("duckdb")}
    for name, case in cases.items():
        hop.record(tmp_path, IDS[name], as_hop_rule(IDS[name], case.rule))

    results = by_id(project.measure(tmp_path, threads=1))

    lacking, wrong = LACKING.get(warehouse.engine, {}), {}
    for name, case in cases.items():
        result = results[IDS[name]]
        try:
            if name in lacking:
                assert (result.status, lacking[name] in result.message) == ("error", True)
            elif name in ERROR_CASES:
                assert (result.status, "secret" in result.message) == ("error", False)
            elif name not in PARSED_ONLY.get(warehouse.engine, ()):
                found = result.document() | {"message": result.message.lower()}
                check(replace(case, says=case.says.lower()), found, lambda query: len(warehouse.run(query)[0]))
        except AssertionError:
            wrong[name] = f"{result.status}: {result.message}"
    assert not wrong, wrong


def test_a_profile(project):
    options = project.options(table="mixed", profile=api.ProfileOptions(full=True, values=True))
    (subject,) = api.measure([], options).subjects
    assert [(field["kind"], field["nulls"], field["distinct"]) for field in subject.profile] == [
        ("integer", 0, 2000), ("integer", 0, 4), ("integer", 1, 1999), ("text", 0, 3), ("boolean", 0, 2), ("float", 0, 2000),
        ("timestamptz", 0, 2000),
    ]  # fmt: skip
    assert (subject.profile[0]["mean"], subject.profile[5]["max"]) == (999.5, "999.5")


def test_segments_samples_and_increments(warehouse, project, duck, tmp_path):
    by_part = hop.rule("parts", "NOT_NULL", "x", tolerance="0.1%", groupBy="part,flag", severity="INFO")
    hop.record(tmp_path, "mixed", by_part, hop.rule("once", "UNIQUE", "x", groupBy="word"))
    history = api.HistoryOptions(persist=True, connection=duck.url, strict=True)
    stored = {"history": history, "less": api.ReadLess("seen", look_back="9 minutes")}

    first, second = (project.measure(tmp_path, **stored) for _ in range(2))
    sampled = project.measure(tmp_path, less=api.ReadLess(sample=50), show_rows=1).results[0]
    unstored = project.measure(tmp_path, history=api.HistoryOptions(persist=True))

    assert [(result.status, result.value) for result in first.results] == [("warn", 1), ("pass", 0)]
    assert [(result.scope, result.evaluated_rows) for result in second.results] == [("increment", 9), ("whole", 1999)]
    if warehouse.engine in ("redshift", "trino"):
        assert (sampled.scope, sampled.evaluated_rows) == ("whole", 2000)
    else:
        assert (sampled.scope, 900 < sampled.evaluated_rows < 1100) == ("sample", True)
    assert f"dq keeps no history on {warehouse.engine}" in unstored.notices[-1]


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
