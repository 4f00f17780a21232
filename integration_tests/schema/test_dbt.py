import json
import sys

import pytest
import yaml

from dq_runner.schema import CatalogSpec, ValidationOptions, acknowledge, tag_version, trace_lineage, validate_schema
from integration_tests.dbt_project import DbtProject, generic
from tests.schema.projects import affected, found, snapshot
from tests.support import dq_run, run, write_json

SOURCES = """\
# The shop's raw data
sources:
- name: raw
  schema: public
  tables:
  - name: customers   # from the CRM
    columns:
    - name: id
      data_type: int
      data_tests: [not_null]
    - {name: first_name, data_type: "varchar(20)"}
    - name: Berth
      quote: true
      data_type: text
    - name: email
      data_type: varchar(50)   # checked on entry
      description: Where we write to
    - name: fax
      data_type: text

  - name: orders
    identifier: ORDER_rows
    columns:
    - {name: id, data_type: int4}
    - {name: customer_id, data_type: integer}
    - {name: email, data_type: text}
    - {name: state, data_type: text}
    - {name: placed, data_type: timestamptz}
"""
MODELS = {
    "stg_customers": "with source as (select * from {{ source('raw', 'customers') }}), "
    'renamed as (select id as customer_id, first_name, "Berth", lower(email) as email_address from source) '
    "select * from renamed",
    "stg_orders": "{{ config(materialized='ephemeral') }} select * from {{ source('raw', 'orders') }} where state <> 'void'",
    "customer_orders": "with c as (select * from {{ ref('stg_customers') }}), "
    "o as (select customer_id, max(email) as email, count(*) as orders from {{ ref('stg_orders') }} group by 1) "
    "select c.*, o.email, o.orders, first_name || ' <' || email_address || '>' as recipient "
    "from c left join o using (customer_id)",
    "mailing": "select recipient as send_to, tier from {{ ref('customer_orders') }} join {{ ref('tiers') }} on orders > least",
    "names": "select first_name from {{ ref('customer_orders') }}",
}
EXPOSURES = [
    {"name": name, "type": "dashboard", "owner": {"name": "Sales"}, "depends_on": [f"ref('{model}')"]}
    for name, model in (("newsletter", "mailing"), ("greetings", "names"))
]
EMAIL = {
    "stg_customers.email_address": "DERIVED_VIA_SQL",
    "customer_orders.email_address": "DERIVED_VIA_SQL",
    "customer_orders.recipient": "DERIVED_VIA_SQL",
    "mailing.send_to": "DERIVED_VIA_SQL",
    "newsletter": "TABLE_LEVEL",
}
TABLES = (
    "drop table if exists customers, order_rows",
    'create table customers (id integer primary key, first_name character varying(20), "Berth" text, '
    "email varchar(50), fax varchar)",
    "create table order_rows (id int, customer_id int, email text, state text, placed timestamp with time zone)",
)


@pytest.fixture(scope="module")
def compiled(new_database, tmp_path_factory):
    project = DbtProject(tmp_path_factory.mktemp("shop"), new_database("postgres"), install=False)
    project.write("models/sources.yml", SOURCES)
    project.write("models/exposures.yml", {"exposures": EXPOSURES})
    project.write("seeds/tiers.csv", "tier,least\ngold,3\n")
    for name, sql in MODELS.items():
        project.write(f"models/{name}.sql", sql)
    assert project.dbt("compile").status == 0
    return project


@pytest.fixture
def project(compiled):
    compiled.write("models/sources.yml", SOURCES)
    compiled.database.execute(*TABLES)
    return compiled


@pytest.fixture
def spec(project):
    """Reads the compiled manifest, which spares a start of dbt."""
    return CatalogSpec(project.folder, manifest=project.folder / "target/manifest.json")


def test_dropping_a_source_column_names_exactly_the_downstream_columns(project):
    project.database.execute("alter table customers drop email, drop fax")
    before = snapshot(project.folder)
    done = dq_run("schema", "validate", project.folder, "--format", "json")
    email, fax = done.json["issues"]
    assert done.status == 1
    assert email["id"] == "MAPPING_BROKEN|email|"
    assert email["why"] == (
        "A model that names this field will fail, and one that selects * loses it. Restore it, or take it out of any "
        "model that names it and then refresh the record."
    )
    assert fax["id"] == "FIELD_REMOVED|fax|"
    assert fax["impact"] == []
    assert {".".join(filter(None, (e["table"], e["column"]))): e["confidence"] for e in email["impact"]} == EMAIL
    assert done.json["notices"] == []
    assert snapshot(project.folder) == before


def test_a_renamed_column_breaks_its_models_although_it_is_not_declared(project, tmp_path):
    manifest = json.loads((project.folder / "target/manifest.json").read_text())
    for source in manifest["sources"].values():
        source["columns"] = {"id": source["columns"]["id"]}
    spec = CatalogSpec(project.folder, manifest=write_json(tmp_path / "manifest.json", manifest))
    why = {
        issue.field: issue.why.split()[0]
        for issue in validate_schema(spec).issues
        if issue.subject.endswith("customers")
    }
    assert why == {"first_name": "Models", "Berth": "Models", "email": "Models", "fax": "Nothing"}
    assert next(affected(issue) for issue in validate_schema(spec).issues if issue.id == "FIELD_ADDED|email|") == EMAIL
    assert validate_schema(spec).status == "WARNING"
    assert [str(step.start) for step in trace_lineage(spec, "stg_customers.email_address").upstream] == [
        "raw.customers.email"
    ]

    project.database.execute("alter table customers rename email to mail")

    (issue,) = [issue for issue in validate_schema(spec).issues if issue.severity == "BLOCKING"]
    assert issue.id == "MAPPING_BROKEN|email|"
    assert issue.subject.endswith("customers")
    assert affected(issue) == EMAIL


def test_a_column_that_is_only_filtered_on_breaks_its_models(project, spec):
    project.database.execute("alter table order_rows drop state")
    (issue,) = validate_schema(spec).issues
    assert affected(issue) == {"stg_orders.state": "DERIVED_VIA_SQL", "customer_orders": "SQL_REFERENCE"}
    assert [str(step.start) for step in trace_lineage(spec, "mailing.tier").upstream] == ["tiers.tier"]


def test_two_names_for_one_type_are_no_drift(project, spec):
    assert found(validate_schema(spec)) == []
    project.database.execute("alter table customers alter id type text")
    (issue,) = validate_schema(spec).issues
    assert (issue.kind, issue.field, issue.found) == ("FIELD_TYPE_CHANGED", "id", "id was int and is text")


@pytest.mark.slow
def test_versions_of_dbt_sources_without_importing_dbt(project, spec):
    tag_version(spec, "v1")
    project.write("models/sources.yml", SOURCES.replace("- name: email\n", "- name: mail\n"))
    arguments = (
        "schema",
        "validate",
        project.folder,
        "--mode",
        "WORKING_VS_VERSION",
        "--baseline",
        "v1",
        "--format=json",
    )
    done = run(sys.executable, "-X", "importtime", "-m", "dq_runner", *arguments)
    assert [(i["id"], len(i["impact"])) for i in done.json["issues"]] == [
        ("MAPPING_BROKEN|email|", 5),
        ("FIELD_ADDED|mail|", 0),
    ]
    assert not [line for line in done.err.splitlines() if line.rpartition("|")[2].strip().startswith("dbt")]


def test_acknowledging_and_refreshing_edit_the_yaml_in_place(project, spec):
    project.database.execute('alter table customers drop fax, alter email type varchar(80), add "Net kg" numeric(5,1)')
    comment = "It's {{ 2*3 }}: {% x\n{# y"
    acknowledge(spec, "FIELD_REMOVED|fax", comment, ValidationOptions(), by="ci")
    report = validate_schema(CatalogSpec(project.folder), ValidationOptions(subjects=["customers"], impact=False))
    assert [issue.acknowledgement for issue in report.issues] == [None, None, comment]
    manifest = ("--manifest", spec.manifest)
    acknowledged = (project.folder / "models/sources.yml").read_text()
    assert dq_run("schema", "refresh", project.folder, *manifest).status == 0
    fax, added = (
        "    - name: fax\n      data_type: text\n",
        "    - name: Net kg\n      quote: true\n      data_type: numeric(5,1)\n",
    )
    assert (project.folder / "models/sources.yml").read_text() == acknowledged.replace("(50)", "(80)").replace(
        fax, added
    )
    assert dq_run("schema", "ack", project.folder, "FIELD_REMOVED", "--revoke").status == 0
    assert (project.folder / "models/sources.yml").read_text() == SOURCES.replace("(50)", "(80)").replace(fax, added)


def test_a_contract_has_impact_through_a_dbt_project(project, spec, tmp_path):
    properties = [{"name": name} for name in ("id", "first_name", "Berth", "email", "fax")]
    contract = {
        "kind": "DataContract",
        "schema": [{"name": "Clients", "physicalName": "customers", "properties": properties}],
    }
    (tmp_path / "crm.odcs.yaml").write_text(yaml.safe_dump(contract))
    project.database.execute("alter table customers drop email")
    (issue,) = validate_schema(CatalogSpec(tmp_path / "crm.odcs.yaml", manifest=spec.manifest)).issues
    assert issue.subject == "odcs/crm/sources/Clients"
    assert affected(issue) == EMAIL


@pytest.mark.slow
def test_a_source_in_a_file_on_duckdb(duck, tmp_path):
    project = DbtProject(tmp_path, duck, install=False)
    columns = [{"name": "id", "data_type": "bigint"}, {"name": "price", "data_type": "decimal(9,2)"}]
    source = {"name": "raw", "config": {"meta": {"external_location": "in/{name}.csv"}}}
    project.write("models/sources.yml", {"sources": [source | {"tables": [{"name": "sales", "columns": columns}]}]})
    project.write("models/totals.sql", "select id, price * 2 as doubled from {{ source('raw', 'sales') }}")
    project.write("in/sales.csv", "id\n1\n")
    (issue,) = validate_schema(CatalogSpec(tmp_path)).issues
    assert issue.id == "MAPPING_BROKEN|price|"
    assert affected(issue) == {"totals.doubled": "DERIVED_VIA_SQL"}


def test_a_broken_profile_shows_no_password(postgres, tmp_path):
    project = DbtProject(tmp_path, postgres, install=False)
    project.write(
        "profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": postgres.target | {"password": 987654}}}}
    )
    done = dq_run("schema", "validate", tmp_path)
    assert done.status == 2
    assert "dbt debug" in done.err
    assert "987654" not in done.out + done.err


def _declared(name, columns, identifier="ships", config=None, **arguments):
    listed = [{"name": key, "data_type": value, "quote": key == "Berth"} for key, value in columns.items()]
    tests = [generic(name, "dq.schema", config, **arguments)]
    return {"name": name, "identifier": identifier, "columns": listed, "data_tests": tests}


def test_the_generic_test(database, tmp_path):
    database.execute(
        'create table ships (id integer, "Berth" character varying(20), seen timestamp with time zone, '
        "kg numeric(9,2), tags integer[], note text)"
    )
    same = {"ID": "int", "Berth": "varchar(20)", "seen": "timestamptz", "kg": "decimal(9, 2)", "tags": "int4[]"}
    tables = [
        _declared("same", same),
        _declared("sizeless", {"Berth": "string", "kg": "numeric", "note": "varchar", "id": None}),
        _declared("retyped", same | {"ID": "text"}),
        _declared("resized", {"Berth": "varchar(10)", "kg": "numeric(9,3)", "seen": "timestamp", "note": "varchar(5)"}),
        _declared("lacking", {"id": "int", "gone": "int"}, config={"severity": "warn"}),
        _declared("strict", same, extra_columns="fail"),
        _declared("misspelt", {"id": "intger"}),
        _declared("undeclared", {}),
        _declared("absent", same, identifier="boats"),
    ]
    project = DbtProject(tmp_path, database)
    fleeting = _declared("fleeting", {"n": "int", "Berth": "boolean"})
    del fleeting["identifier"]
    source = {"name": "raw", "schema": database.default_schema, "tables": tables}
    project.write("models/all.yml", {"sources": [source], "models": [fleeting]})
    project.write("models/fleeting.sql", "{{ config(materialized='ephemeral') }} select 1 as n, 2 as \"Berth\"")
    for name in ("same", "retyped"):
        project.write(f"models/on_{name}.sql", f"select id from {{{{ source('raw', '{name}') }}}}")

    built = project.dbt("build")
    assert {name: node["status"] for name, node in built.nodes.items()} == {
        **dict.fromkeys(("same", "sizeless"), "pass"),
        **dict.fromkeys(("retyped", "resized", "strict", "fleeting"), "fail"),
        **dict.fromkeys(("misspelt", "undeclared", "absent"), "error"),
        **{"lacking": "warn", "on_same": "success", "on_retyped": "skipped"},
    }
    done = dq_run("gate", tmp_path, "--format", "json")
    results = done.results
    assert (
        done.status,
        {name: result["value"] for name, result in results.items() if result["status"] != "error"},
    ) == (
        2,
        {"same": 0, "sizeless": 0, "retyped": 1, "lacking": 1, "strict": 1, "fleeting": 1}
        | {"resized": 4 if database.engine == "postgres" else 2},  # DuckDB keeps no lengths of text
    )
    assert (
        results["retyped"]["message"].lower()
        == "1 difference from the 5 declared columns: id is declared as text but is integer"
    )
    assert "intger" in results["misspelt"]["message"]
