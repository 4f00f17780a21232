"""What a refresh or an acknowledgement accepts, and what it must not."""

import json

import pytest

from dq_runner.connections import Connections
from dq_runner.errors import DqError
from dq_runner.formats.edits import replacement
from dq_runner.schema import CatalogSpec, acknowledge, refresh_records, remediate, revoke, validate_schema
from integration_tests.formats.support import odcs, write
from integration_tests.schema.support import validate_in_mode
from tests.schema.projects import found, snapshot
from tests.support import dq_run

ALTER = "alter table clients "
WIDER = "FIELD_TYPE_CHANGED|credit|expected length 9 → actual length 11"


@pytest.fixture
def crm(crm, shop):
    """The sources, and the vault that the models ask for."""
    crm.execute(remediate(shop.spec, "p", dry_run=True).files["p-apply-ddl.sql"])
    return crm


def ids(report):
    return [issue.id for issue in report.issues if not issue.acknowledged]


def notices(outcomes):
    return [notice for outcome in outcomes for notice in outcome.notices]


def spec_of(path, server):
    return CatalogSpec(path, connections=Connections.parse([server.url]))


@pytest.mark.parametrize(
    ("change", "after", "notice"),
    [
        ("alter visits type text", "MODEL_ATTRIBUTE_TYPE_DIFFERS|visits|type", "visits, which becomes another type"),
        ("alter credit type float8", "MODEL_ATTRIBUTE_TYPE_DIFFERS|credit|type", "credit, which becomes another type"),
        ("drop visits", "MAPPING_BROKEN|visits|", "visits, so its loads will fail"),
    ],
)
def test_a_refresh_does_not_open_the_gate_for_what_the_model_cannot_load(shop, crm, change, after, notice):
    crm.execute(ALTER + change)
    assert shop.validate().status == "CRITICAL_BLOCKED"
    (said,) = notices(refresh_records(shop.spec))
    assert said.startswith(f"A model reads clients.{notice}.")
    assert found(shop.validate()) == [("clients", after, "BLOCKING")]


@pytest.mark.parametrize("mode", ["LIVE_SOURCE", "HARVEST_RUN"])
def test_a_decimal_that_gained_its_scale_passes_only_if_the_targets_hold_it(shop, crm, mode):
    crm.execute(ALTER + "alter credit type numeric(11,2)")
    assert found(validate_in_mode(shop, mode)) == [("clients", WIDER, "BLOCKING")]
    crm.execute("alter table sat_client alter credit type numeric(11,2)")  # as Hop creates both
    assert found(validate_in_mode(shop, mode)) == []
    assert [outcome.changes for outcome in refresh_records(shop.spec)] == [(), ()]
    assert remediate(shop.spec, "p", dry_run=True).notices == ()
    crm.execute("drop table sat_client")
    assert ids(validate_in_mode(shop, mode)) == [WIDER]
    assert ids(validate_in_mode(shop, mode, tables_created_automatically=True)) == []


def test_a_decimal_that_gained_its_scale_is_remediated(shop, crm):
    crm.execute(ALTER + "alter credit type numeric(11,2)")
    refresh_records(shop.spec)
    crm.execute(remediate(shop.spec, "p").files["p-apply-ddl.sql"])
    assert (
        crm.rows("select numeric_precision from information_schema.columns where column_name = 'credit'") == [(11,)] * 2
    )
    assert found(shop.validate(check_targets=True)) == []


@pytest.mark.parametrize("mode", ["LIVE_SOURCE", "HARVEST_RUN"])
def test_an_acknowledgement_covers_one_cause_and_one_type(shop, crm, mode):
    with shop.editing("sales") as record:
        record["physicalTable"]["databaseMetaName"] = "Till"
    shop.connect = [crm.url, f"Till={crm.url}_absent"]
    crm.execute(ALTER + "add nick varchar(10)")
    for issue in ("SOURCE_UNAVAILABLE", "FIELD_ADDED"):
        acknowledge(shop.spec, issue, "Known")
    assert ids(validate_in_mode(shop, mode)) == []
    shop.connect = [crm.url, f"Till={crm.url}"]
    crm.execute("drop table sales", ALTER + "alter nick type int using 0")
    assert ids(validate_in_mode(shop, mode)) == ["SOURCE_UNAVAILABLE||", "FIELD_ADDED|nick|"]
    for source in ("sales", "clients"):  # as the last release stored them
        with shop.editing(source) as record:
            del record["validationAcknowledgements"][0]["acknowledgedExtent"]
    assert ids(validate_in_mode(shop, mode)) == []


def refuse_writing(monkeypatch, name):
    write_bytes = replacement.write_bytes

    def refusing(path, data, **options):
        if path.name == name:
            raise DqError(f"{name}: cannot be written.")
        write_bytes(path, data, **options)

    monkeypatch.setattr(replacement, "write_bytes", refusing)


@pytest.mark.parametrize("name", ["revocations.json", "clients.json"])
def test_a_revocation_that_fails_changes_nothing(shop, crm, monkeypatch, name):
    crm.execute(ALTER + "add nick text")
    acknowledge(shop.spec, "FIELD_ADDED", "First")
    revoke(shop.spec, "FIELD_ADDED")
    acknowledge(shop.spec, "FIELD_ADDED", "Second")
    before = snapshot(shop.home)
    refuse_writing(monkeypatch, name)
    with pytest.raises(DqError, match="cannot be written"):
        revoke(shop.spec, "FIELD_ADDED")
    assert snapshot(shop.home) == before


def test_a_refresh_that_fails_changes_nothing(shop, crm, monkeypatch):
    crm.execute(ALTER + "add nick text", "alter table sales add nick text")
    before = snapshot(shop.home)
    refuse_writing(monkeypatch, "sales.json")
    with pytest.raises(DqError, match="Nothing was refreshed"):
        refresh_records(shop.spec)
    assert snapshot(shop.home) == before


ANCHORED = """\
tables:
  a1:
    columns: {id: int, v: varchar(50)}
  b1:
    columns: &std
      v: varchar(50)
  b2:
    columns: *std
"""


def test_a_table_that_shares_an_anchor_is_named_and_the_others_are_refreshed(crm, tmp_path):
    crm.execute(
        "create table a1 (id int, v varchar(80))", "create table b1 (v varchar(80))", "create table b2 (v varchar(50))"
    )
    (path := tmp_path / "dq.yml").write_text(ANCHORED)
    for dry_run, verb in ((["--dry-run"], "Would refresh"), ([], "Refreshed")):
        done = dq_run("schema", "refresh", path, "--connect", crm.url, *dry_run)
        assert done.status == 2
        assert done.out == f"dq/dq/sources/a1\n  v was varchar(50) and is varchar(80)\n{verb} 1 of 3 records.\n"
        assert done.err.startswith(f"Error: dq/dq/sources/b1: v was varchar(50) and is varchar(80). {path}: cannot be")
    assert path.read_text() == ANCHORED.replace("50", "80", 1)


def test_a_refresh_names_the_rules_that_it_breaks(shop, crm, tmp_path):
    rule = {"id": "note-there", "type": "NOT_NULL", "fieldName": "note"}
    with shop.editing("clients") as record:
        record["qualityRules"] = [{"inlineRule": rule}, {"inlineRule": rule | {"id": "other", "fieldName": "id"}}]
    crm.execute(ALTER + "drop note")
    assert notices(refresh_records(shop.spec)) == [
        "The rule note-there on clients.note stays bound, and will be an error. Unbind it."
    ]
    table = {"columns": {"id": "int", "note": None, "fax": None}, "rules": [{"type": "not_null", "field": "note"}]}
    (outcome,) = refresh_records(spec_of(write(tmp_path, "dq.yml", {"tables": {"clients": table}}), crm))
    assert outcome.changes[:2] == ("note is gone", "fax is gone")
    assert outcome.notices == ("Any rule on clients.note stays, and will be an error. Take it out of dq.yml.",)


def test_a_refresh_names_the_options_of_a_contract_that_no_longer_fit(crm, tmp_path):
    crm.execute("create table t (amt text, email varchar(80), n numeric(12,2))")
    columns = [
        {"name": "amt", "logicalType": "number", "logicalTypeOptions": {"minimum": 0}},
        {"name": "email", "physicalType": "varchar(50)", "logicalTypeOptions": {"maxLength": 50, "minLength": 3}},
        {"name": "n", "physicalType": "numeric(9,2)", "logicalTypeOptions": {"minimum": 0}},
    ]
    path = write(tmp_path, "c.odcs.yaml", odcs({"name": "t", "properties": columns}))
    assert notices(refresh_records(spec_of(path, crm), dry_run=True)) == [
        f"t.{field} becomes {kind}, but its logicalTypeOptions keep {option}. Change or remove what no longer fits."
        for field, kind, option in (("amt", "text", "minimum: 0"), ("email", "varchar(80)", "maxLength: 50"))
    ]


def test_a_bad_file_is_to_be_corrected_and_not_accepted(tmp_path):
    columns = [{"name": "email", "logicalType": "string"}, {"name": "amt", "physicalType": "decimal(9,2)"}]
    servers = [{"server": "files", "type": "local", "path": "rows.csv", "format": "csv"}]
    path = write(tmp_path, "rows.odcs.yaml", odcs({"name": "rows", "properties": columns}, servers=servers))
    (tmp_path / "rows.csv").write_text("email,amt\na@x.org,1.5\nb@x.org,oops\n")
    (issue,) = validate_schema(path).issues
    assert issue.why.startswith("Some values in the file cannot be read as decimal(9,2). Have the file corrected.")
    assert issue.advice.remedy is None
    (notice,) = notices(refresh_records(CatalogSpec(path), dry_run=True))
    assert notice.startswith("rows.amt gets another type only because some values in the file cannot be read")

    (tmp_path / "rows.csv").write_text("secret@x.org,1.5\nb@x.org,2\n")
    before, report = snapshot(tmp_path), validate_schema(path)
    assert [(issue.id, issue.extent) for issue in report.issues] == [("SOURCE_UNAVAILABLE||", "unrecognised")]
    assert "secret" not in json.dumps(report.to_dict())
    assert dq_run("schema", "refresh", path).status == 2
    assert snapshot(tmp_path) == before
    (tmp_path / "rows.csv").unlink()
    assert [issue.extent for issue in validate_schema(path).issues] == ["missing"]
