"""Lineage and impact where only the database knows a source's columns, or their order."""

import json
from dataclasses import replace

import pytest

from dq_runner.schema import CatalogSpec, trace_lineage, validate_schema
from integration_tests.dbt_project import DbtProject
from tests.schema.projects import affected
from tests.support import write_json

MODELS = {
    "people": "with u as (select * from {{ source('raw', 'eu') }} union all select * from {{ source('raw', 'us') }}) "
    "select id, email from u",
    "mail": "select email from {{ ref('people') }}",
    "stg_orders": "select * from {{ source('raw', 'orders') }}",
    "stg_refunds": "select * from {{ source('raw', 'refunds') }}",
    "mart": "select o.id, sum(value) as refunded, max(reason) as why from {{ ref('stg_orders') }} o "
    "join {{ ref('stg_refunds') }} r on r.order_id = o.id group by 1",
    "reasons": "select reason from {{ ref('stg_refunds') }}",
}
TYPES = {"id": "int", "email": "varchar(50)", "note": "text"}
DECLARED = {"eu": ["id", "email", "note"], "us": ["id", "note", "email"], "orders": [], "refunds": []}
SQL = "DERIVED_VIA_SQL"


@pytest.fixture(scope="module")
def compiled(new_database, tmp_path_factory):
    project = DbtProject(tmp_path_factory.mktemp("people"), new_database("postgres"), install=False)
    tables = [
        {"name": table, "columns": [{"name": name, "data_type": TYPES[name]} for name in names]}
        for table, names in DECLARED.items()
    ]
    project.write("models/sources.yml", {"sources": [{"name": "raw", "schema": "public", "tables": tables}]})
    for name, sql in MODELS.items():
        project.write(f"models/{name}.sql", sql)
    assert project.dbt("compile").status == 0
    return project


@pytest.fixture
def database(compiled):
    compiled.database.execute(
        "drop table if exists eu, us, orders, refunds",
        "create table eu (id int, email varchar(50), note text)",
        "create table us (id int, email varchar(50), note text)",
        "create table orders (id int)",
        "create table refunds (order_id int, value int, reason text)",
    )
    return compiled.database


@pytest.fixture
def spec(compiled):
    return CatalogSpec(compiled.folder, manifest=compiled.folder / "target/manifest.json")


def starts(spec):
    found = trace_lineage(spec, "people.email")
    assert found.notices == ()
    return sorted(str(step.start) for step in found.upstream)


def test_a_union_follows_the_order_in_the_database(database, spec):
    assert starts(spec) == ["raw.eu.email", "raw.us.email"]
    database.execute("alter table us alter email type varchar(80)")
    (issue,) = validate_schema(spec).issues
    assert affected(issue) == {"people.email": SQL, "mail.email": SQL}

    database.execute("alter table us drop email, add email varchar(50)")  # so the union now does mix them up
    assert starts(spec) == ["raw.eu.email", "raw.us.note"]


def test_a_column_that_has_left_a_union_has_an_impact_by_table(database, spec):
    database.execute("alter table us drop email")
    (issue,) = validate_schema(spec).issues
    assert (issue.id, affected(issue)) == ("MAPPING_BROKEN|email|", {"people": "TABLE_LEVEL", "mail": "TABLE_LEVEL"})


def test_a_name_that_either_source_could_have_lost_is_one_issue(database, spec):
    database.execute("alter table refunds drop value")
    (issue,) = validate_schema(spec).issues
    assert (issue.id, issue.severity) == ("MAPPING_BROKEN|value|", "BLOCKING")
    assert issue.found == (
        "value is read by mart, but no input has such a column. It may have been in raw.orders or raw.refunds"
    )
    assert affected(issue) == {"mart.refunded": SQL}


def test_another_model_can_show_which_source_lost_it(database, spec):
    database.execute("alter table refunds drop reason")
    (issue,) = validate_schema(spec).issues
    assert (issue.subject.rpartition("/")[2], issue.id) == ("raw.refunds", "MAPPING_BROKEN|reason|")
    assert affected(issue) == {"stg_refunds.reason": SQL, "mart.why": SQL, "reasons.reason": SQL}


@pytest.fixture
def undeclared(spec, tmp_path):
    """Only orders declares a column, so nothing says which columns the union's sources had."""
    manifest = json.loads(spec.manifest.read_text())
    for source in manifest["sources"].values():
        source["columns"] = {"id": {"name": "id"}} if source["name"] == "orders" else {}
    return replace(spec, manifest=write_json(tmp_path / "manifest.json", manifest))


def test_an_undeclared_column_that_has_left_a_union_closes_the_gate(database, undeclared):
    assert validate_schema(undeclared).issues == ()
    database.execute("alter table us drop note")
    report = validate_schema(undeclared)
    (issue,) = report.issues
    assert report.gate_closed
    assert (issue.subject.rpartition("/")[2], issue.id) == ("raw.us", "MAPPING_BROKEN|note|union in people")
    assert issue.found == (
        "people cannot run: its union has a branch with 2 columns and one with 3, and only the wider one has note. "
        "They select * from raw.eu, raw.us"
    )
    assert affected(issue) == {"people": "TABLE_LEVEL", "mail": "TABLE_LEVEL"}

    database.execute("alter table eu drop note")
    assert validate_schema(undeclared).issues == ()


def test_a_column_that_only_one_side_of_a_union_has_gained_closes_the_gate(database, spec):
    database.execute("alter table us add phone text")
    found = [(issue.id, issue.severity) for issue in validate_schema(spec).issues]
    assert found == [("MAPPING_BROKEN|phone|union in people", "BLOCKING"), ("FIELD_ADDED|phone|", "WARNING")]
