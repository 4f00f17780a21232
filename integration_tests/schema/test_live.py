import json

import pytest

from dq_runner.engines import Engine
from dq_runner.errors import DqError
from dq_runner.schema import (
    ValidationOptions,
    harvest_schemas,
    refresh_records,
    tag_version,
)
from integration_tests.schema.support import acknowledge_all, validate_in_mode
from tests.schema.projects import field, found, snapshot
from tests.support import dq_run

MODES = ["LIVE_SOURCE", "HARVEST_RUN"]
ALTER = "alter table clients "
DROP_LINK = "alter table sales drop constraint sold_to"
FOREIGN_KEYS = {
    "removed": (DROP_LINK, ("FOREIGN_KEY_REMOVED", "BLOCKING")),
    "renamed": ("alter table sales rename constraint sold_to to buyer", ("FOREIGN_KEY_CHANGED", "WARNING")),
    "changed": (
        f"{DROP_LINK}, add constraint sold_to foreign key (client_id) references sales",
        ("FOREIGN_KEY_CHANGED", "BLOCKING"),
    ),
    "another": ("alter table sales add foreign key (id) references clients", ("FOREIGN_KEY_ADDED", "WARNING")),
    "the first": (ALTER + "add foreign key (id) references sales", ("FOREIGN_KEY_ADDED", "INFO")),
}


@pytest.mark.parametrize(("change", "expected"), FOREIGN_KEYS.values(), ids=list(FOREIGN_KEYS))
def test_foreign_keys_are_judged_in_harvests(shop, crm, change, expected):
    crm.execute(change)
    assert found(shop.validate()) == []
    report = validate_in_mode(shop, "HARVEST_RUN")
    assert [(issue.kind, issue.severity) for issue in report.issues] == [expected]
    assert (report.status == "PASS") == (expected[1] == "INFO")
    assert crm.rows("select change_kind, severity from dv_ops.schema_harvest_change") == [expected]
    acknowledge_all(shop, ValidationOptions("HARVEST_RUN"))


@pytest.mark.parametrize("mode", MODES)
def test_missing_contracts_and_narrow_models(shop, crm, mode):
    shop.edit_model("shop.hdv", "<recordSource>sales</recordSource>", "<recordSource/>")
    tag_version(shop.spec, "v1")
    shop.edit_model("shop.hdv", "<recordSource/>", "<recordSource>sales</recordSource>")
    assert found(validate_in_mode(shop, mode, "v1")) == [("sales", "BASELINE_CONTRACT_MISSING||", "BLOCKING")]
    shop.path("sales").unlink()
    shop.edit_model("shop.hdv", ">50<", ">49<")
    assert found(validate_in_mode(shop, mode)) == [
        ("clients", "MODEL_ATTRIBUTE_NARROWER|surname|narrower", "BLOCKING"),
        ("sales", "WORKING_CONTRACT_MISSING||", "BLOCKING"),
    ]


def test_live_source_expects_the_target_then_the_baseline_then_the_working_catalog(shop, crm):
    for tag in ("target", "baseline", "working"):
        shop.add("sales", field(tag))
        tag_version(shop.spec, tag)
        shop.drop("sales", tag)
    shop.add("sales", field("working"))
    given = [{"target_version": "target", "baseline": "baseline"}, {"baseline": "baseline"}, {}]
    assert [[i.field for i in shop.validate(**tags).issues] for tags in given] == [
        ["target"],
        ["baseline"],
        ["working"],
    ]
    both = shop.validate("WORKING_VS_VERSION", baseline="working", check_sources=True)
    assert [(issue.axis, issue.id) for issue in both.issues] == [("sources", "FIELD_REMOVED|working|")]
    both = shop.validate(baseline="baseline", check_version=True)
    assert ("version", "FIELD_ADDED|working|") in [(issue.axis, issue.id) for issue in both.issues]


@pytest.mark.parametrize("mode", [*MODES, "WORKING_VS_VERSION", "VERSION_VS_VERSION"])
def test_target_tables_in_every_mode(shop, crm, mode):
    tag_version(shop.spec, "v1")
    harvest_schemas(shop.spec)
    crm.execute(
        "create table hub_client (client_hk varchar(32), id bigint, record_source text, load_date date, own int)",
        "create table sat_client (client_hk text, surname varchar(40), credit date, record_source text, "
        "load_date date)",
    )
    options = {"baseline": "v1", "target_version": "v1", "check_targets": True}
    report = shop.validate(mode, **options)
    assert [(issue.id, issue.severity, issue.found.split("; ")) for issue in report.issues] == [
        (
            "TARGET_DDL_REQUIRED|sat_client|ddl",
            "WARNING",
            [
                "sat_client.visits is missing",
                "sat_client.surname is varchar(40) and the model needs String(50)",
                "sat_client.credit is date and the model needs Number(9,2)",
            ],
        ),
        ("TARGET_DDL_REQUIRED|hub_sale|ddl", "WARNING", ["Table hub_sale does not exist"]),
    ]
    assert [i.field for i in shop.validate(mode, tables_created_automatically=True, **options).issues] == ["sat_client"]
    acknowledge_all(shop, ValidationOptions(mode, **options))


def test_what_cannot_be_reached_is_an_issue_on_itself_alone(shop, crm, tmp_path):
    with shop.editing("sales") as record:
        record["physicalTable"]["databaseMetaName"] = "Till"
    crm.execute(ALTER + "add fax text")
    absent = crm.url.replace("dq@", "dq:hunter2@") + "_absent"
    connect = [f"--connect={item}" for item in (f"CRM={crm.url}", f"Till={absent}", f"Vault={tmp_path}/no.duckdb")]
    done = dq_run(
        "schema", "validate", shop.home, *connect, "--check-targets", "--tables-created-automatically", "--format=json"
    )
    assert done.status == 1
    assert "hunter2" not in done.out + done.err
    assert not (tmp_path / "no.duckdb").exists()
    assert sorted(issue["id"] for issue in done.json["issues"]) == [
        "FIELD_ADDED|fax|",
        "SOURCE_UNAVAILABLE||",
        *(f"TARGET_DDL_REQUIRED|{table}|ddl-check-failed" for table in ("hub_client", "hub_sale", "sat_client")),
    ]


@pytest.mark.parametrize("parallel", [1, 64])
def test_one_catalog_query_per_schema(shop, crm, monkeypatch, parallel):
    crm.execute("drop schema if exists far cascade", "create schema far")
    for number in range(20):
        crm.execute(f"create table {'far' if number % 2 else 'public'}.t{number} (id int)")
        table = {"databaseMetaName": "CRM", "schemaName": "FAR" if number % 2 else "", "tableName": f"t{number}"}
        shop.write_source(f"t{number}", [field("id", "Integer")], physicalTable=table)
        shop.edit_model("shop.hdv", "</recordSources>", f"<recordSource>t{number}</recordSource></recordSources>")
    queries, rows = [], Engine.rows
    monkeypatch.setattr(Engine, "rows", lambda *call: queries.append(call[1]) or rows(*call))
    report = shop.validate(parallel=parallel)
    assert report.subject_count == 22
    assert found(report) == []
    assert len(queries) == 2
    with pytest.raises(DqError, match="from 1 to 64"):
        shop.validate(parallel=65)


def test_hops_variable_names_the_harvest(shop, crm, monkeypatch):
    monkeypatch.setenv("DV_SCHEMA_HARVEST_RUN_ID", harvest_schemas(shop.spec).run_id)
    crm.execute("drop table sales")
    latest = harvest_schemas(shop.spec).run_id
    assert [len(shop.validate("HARVEST_RUN", harvest_run=run).issues) for run in (None, latest)] == [0, 1]


def test_refresh_changes_only_what_differs(shop, crm):
    shop.change("clients", "surname", description="Kept", inputOptions={"csv": {"format": "x"}})
    with shop.editing("clients") as record:
        record |= {
            "qualityRules": [{"ruleId": "r"}],
            "fromTheFuture": [1.5],
            "validationAcknowledgements": [{"issueId": "X||"}],
        }
    before = snapshot(shop.home)
    assert [outcome.changes for outcome in refresh_records(shop.spec)] == [(), ()]
    crm.execute(ALTER + "alter surname type varchar(80), drop note, add fax text", DROP_LINK)
    assert [len(outcome.changes) for outcome in refresh_records(shop.spec, dry_run=True)] == [3, 1]
    assert snapshot(shop.home) == before

    assert dq_run("schema", "refresh", shop.home, "--connect", crm.url).status == 0
    record["dvSource"]["fields"][1] |= {"length": "80", "sourceDataType": "varchar"}
    fax = {
        "name": "fax",
        "description": None,
        "sourceDataType": "varchar",
        "length": "9999999",
        "precision": "",
        "hopType": 2,
    }
    record["dvSource"]["fields"][4] = fax
    assert shop.path("clients").read_text() == json.dumps(record, indent=2)
    assert found(validate_in_mode(shop, "HARVEST_RUN", check_models=False)) == []

    crm.execute("drop table sales")
    before = snapshot(shop.home)
    assert dq_run("schema", "refresh", shop.home, "--connect", crm.url).status == 2
    assert snapshot(shop.home) == before


def test_sources_without_a_table_are_unavailable(shop, crm):
    with shop.editing("sales") as record:
        record["dvSource"]["sourceType"] = "COMPOSITE"
        del record["physicalTable"]
    (issue,) = shop.validate(subjects=["sales"]).issues
    assert issue.kind == "SOURCE_UNAVAILABLE"
    assert "COMPOSITE" in issue.found
