"""Lineage and impact through all of Hop's layers, on the shop with a business vault and a star added."""

import sys

import pytest

from dq_runner.errors import DqError
from dq_runner.schema import ValidationOptions, acknowledge, tag_version, trace_lineage
from tests.schema.projects import affected
from tests.support import dq_run, run, write_json

LINK = """<table><name>lnk_sale</name><tableType>LINK</tableType><linkHashKeyFieldName>lnk_sale_hk</linkHashKeyFieldName>
  <hubNames>hub_client</hubNames>
  <linkHubSources><linkHubSource><source>sales</source>
    <hubSourceKeyField><hubName>hub_client</hubName>
      <businessKeySource><businessKeyField>id</businessKeyField><sourceFieldName>client_id</sourceFieldName></businessKeySource>
    </hubSourceKeyField>
  </linkHubSource></linkHubSources></table>"""
BUSINESS_VAULT = """<business-vault-model><tables>
  <table><name>client_now</name><tableType>SCD2</tableType><field_mappings><field_mapping>
    <satelliteName>sat_client</satelliteName><sourceFieldName>Surname</sourceFieldName><targetFieldName>family_name</targetFieldName>
  </field_mapping></field_mappings></table>
</tables></business-vault-model>"""
STAR = """<dimensional-model><tables>
  <table><name>d_client</name><tableType>DIMENSION</tableType>
    <sourceSql>select h.id, n.* from hub_client h join client_now n on n.client_hk = h.client_hk</sourceSql>
    <natural_keys><natural_key><fieldName>id</fieldName></natural_key></natural_keys>
    <attributes><attribute><fieldName>family_name</fieldName></attribute></attributes></table>
  <table><name>f_credit</name><tableType>FACT</tableType>
    <sourceSql>select sum(credit) as total from sat_client</sourceSql>
    <measures><measure><fieldName>total</fieldName></measure></measures></table>
</tables></dimensional-model>"""
SOURCE_MODEL = """<source-model><tables>
  <table><name>clients</name><publishedCatalogName>clients</publishedCatalogName>
    <columns><column><name>surname</name><hopType>String</hopType><length>60</length></column></columns>
  </table>
</tables></source-model>"""
AGAINST_V1 = ("--mode", "WORKING_VS_VERSION", "--baseline", "v1", "--format", "json")


@pytest.fixture
def layered(shop):
    shop.edit_model("shop.hdv", "</tables>", f"{LINK}</tables>")
    (shop.home / "models/shop.hbv").write_text(BUSINESS_VAULT)
    (shop.home / "models/shop.hdm").write_text(STAR)
    models = {"data_vault_model": "shop.hdv", "business_vault_model": "shop.hbv", "dimensional_model": "shop.hdm"}
    group = {kind: [f"models/{name}"] for kind, name in models.items()}
    write_json(shop.home / "metadata/resource-definition-group/shop.json", group)
    tag_version(shop.spec, "v1")
    return shop


def test_a_widened_field_names_what_it_feeds_in_each_layer(layered):
    assert dq_run("schema", "validate", layered.home, *AGAINST_V1).json["status"] == "PASS"
    layered.change("clients", "surname", length="75")

    widened = dq_run("schema", "validate", layered.home, *AGAINST_V1)

    assert widened.status == 1
    assert widened.json["status"] == "CRITICAL_BLOCKED"
    assert [
        (one["layer"], one["table"], one["column"], one["confidence"]) for one in widened.json["issues"][0]["impact"]
    ] == [
        ("DV", "sat_client", "Surname", "DIRECT"),
        ("BV", "client_now", "family_name", "EXPLICIT_MAP"),
        ("DM", "d_client", "family_name", "DERIVED_VIA_BV"),
    ]


def test_lineage_in_both_directions(layered):
    done = dq_run("schema", "lineage", layered.home, "Client_Now.family_name", "--format", "json").json
    assert [(step["from"]["table"], step["confidence"]) for step in done["upstream"]] == [
        ("sat_client", "EXPLICIT_MAP"),
        ("clients", "DIRECT"),
    ]
    assert [step["to"]["table"] for step in done["downstream"]] == ["d_client"]
    with pytest.raises(DqError, match="Did you mean 'family_name'"):
        trace_lineage(layered.spec, "d_client.family_nmae")


def test_links_facts_and_hash_keys(layered):
    def ends(name):
        return {str(step.end): step.confidence for step in trace_lineage(layered.spec, name).downstream}

    assert ends("clients.credit") == {"sat_client.credit": "DIRECT", "f_credit.total": "DERIVED_VIA_SQL"}
    assert ends("sales.client_id") == {"lnk_sale.lnk_sale_hk": "HASH_INPUT", "lnk_sale.client_hk": "HASH_INPUT"}
    assert ends("clients.note") == {}


def test_sql_that_cannot_be_parsed_gives_lineage_by_table(layered):
    layered.edit_model("shop.hdm", "select h.id, n.*", "select h.id,, ((")
    layered.change("clients", "surname", length="40")
    report = layered.validate("WORKING_VS_VERSION", baseline="v1")
    assert affected(report.issues[0])["d_client"] == "TABLE_LEVEL"
    assert "The SQL of d_client cannot be resolved, so its lineage is by table." in report.notices


@pytest.mark.parametrize(("length", "is_narrower"), [("60", False), ("61", True)])
def test_an_attribute_without_a_length_takes_that_of_the_source_model(layered, length, is_narrower):
    layered.edit_model("shop.hdv", "<length>50</length>", "<length/>")
    (layered.home / "models/shop.hsm").write_text(SOURCE_MODEL)
    with layered.editing("clients") as record:
        record["origin"] = {"modelFilename": "${PROJECT_HOME}/models/shop.hsm"}
    layered.change("clients", "surname", length=length)
    kinds = [issue.kind for issue in layered.validate("WORKING_VS_VERSION", baseline="v1").issues]
    assert kinds == ["FIELD_TYPE_CHANGED", *["MODEL_ATTRIBUTE_NARROWER"] * is_narrower]


def test_offline_modes_import_neither_dbt_nor_a_driver(layered):
    layered.change("clients", "surname", length="75")
    tag_version(layered.spec, "v2")
    for mode in ("working-vs-version", "version_vs_version"):
        arguments = (
            "schema",
            "validate",
            layered.home,
            "--mode",
            mode,
            "--baseline",
            "v1",
            "--target-version",
            "v2",
        )
        done = run(sys.executable, "-X", "importtime", "-m", "dq_runner", *arguments)
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.err.splitlines()}
        assert done.status == 1
        assert "sqlglot" in imported
        assert not {name for name in imported if name.startswith(("dbt", "duckdb", "psycopg"))}


def test_joins_and_lookups_are_steps_in_both_directions(layered):
    role = "<dimensionTableName>d_client</dimensionTableName><foreignKeyColumn>client_key</foreignKeyColumn>"
    layered.edit_model(
        "shop.hdm",
        "<measures>",
        f"<dimension_roles><dimension_role>{role}</dimension_role></dimension_roles><measures>",
    )
    for start, end, step in (
        ("hub_client", "d_client", ("hub_client.client_hk", "d_client", "SQL_REFERENCE")),
        ("d_client", "f_credit", ("d_client.id", "f_credit.client_key", "LOOKUP")),
    ):
        for steps in (trace_lineage(layered.spec, start).downstream, trace_lineage(layered.spec, end).upstream):
            assert step in [(str(one.start), str(one.end), one.confidence) for one in steps]


def test_an_acknowledgement_does_not_cover_a_later_issue_with_its_id(shop):
    shop.change("clients", "surname", length="60")
    tag_version(shop.spec, "v1")
    options = ValidationOptions("WORKING_VS_VERSION", "v1")
    acknowledge(shop.spec, "MODEL_ATTRIBUTE_NARROWER|surname", "Being widened", options)
    assert shop.validate("WORKING_VS_VERSION", baseline="v1").status == "PASS"

    shop.edit_model("shop.hdv", "<length>50</length>", "<length>60</length>")
    shop.change("clients", "surname", length="80")
    tag_version(shop.spec, "v2")
    assert shop.validate("WORKING_VS_VERSION", baseline="v2").status == "CRITICAL_BLOCKED"
