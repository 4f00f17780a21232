import json

import fsspec
import pytest

from dq_runner.errors import DqError
from dq_runner.schema import (
    CatalogSpec,
    ValidationOptions,
    acknowledge,
    render,
    revoke,
    tag_version,
    validate_schema,
    write_reports,
)
from dq_runner.schema.types import differences, from_hop, from_sql
from tests.schema.projects import affected, field, found, snapshot
from tests.support import dq_run, write_json

AGAINST = ("--mode", "WORKING_VS_VERSION", "--baseline")
LONGER = "expected length {} → actual length {}"
CHANGES = {
    "nothing": (lambda p: None, []),
    "letter case": (lambda p: p.change("clients", "surname", name=" SURNAME"), []),
    "description": (lambda p: p.change("clients", "surname", description="Family name"), []),
    "same integer band": (lambda p: p.change("clients", "id", length="10"), []),
    "added": (lambda p: p.add("clients", field("fax")), [("FIELD_ADDED|fax|", "WARNING")]),
    "removed": (lambda p: p.drop("clients", "note"), [("FIELD_REMOVED|note|", "WARNING")]),
    "mapped in another case": (lambda p: p.drop("clients", "surname"), [("MAPPING_BROKEN|surname|", "BLOCKING")]),
    "four times as long": (
        lambda p: p.change("clients", "surname", length="200"),
        [
            (f"FIELD_TYPE_CHANGED|surname|{LONGER.format(50, 200)}", "BLOCKING"),
            ("MODEL_ATTRIBUTE_NARROWER|surname|narrower", "BLOCKING"),
        ],
    ),
    "narrowed": (
        lambda p: p.change("clients", "surname", length="40"),
        [(f"FIELD_TYPE_CHANGED|surname|{LONGER.format(50, 40)}", "BLOCKING")],
    ),
    "unmapped to 255": (
        lambda p: p.change("clients", "note", length="255"),
        [(f"FIELD_TYPE_CHANGED|note|{LONGER.format(20, 255)}", "WARNING")],
    ),
    "scale": (
        lambda p: p.change("clients", "credit", length="12", precision="4"),
        [
            (
                f"FIELD_TYPE_CHANGED|credit|{LONGER.format(9, 12)}; expected precision 2 → actual precision 4",
                "BLOCKING",
            ),
            ("MODEL_ATTRIBUTE_NARROWER|credit|narrower", "BLOCKING"),
        ],
    ),
    "type": (
        lambda p: p.change("clients", "note", hopType=9),
        [("FIELD_TYPE_CHANGED|note|type expected String → actual Timestamp", "WARNING")],
    ),
    "key": (
        lambda p: p.change("clients", "note", primaryKeyPosition=2),
        [("PRIMARY_KEY_CHANGED||[id] -> [id, note]", "BLOCKING")],
    ),
    "no key": (
        lambda p: p.change("clients", "id", primaryKeyPosition=0),
        [("PRIMARY_KEY_CHANGED||[id] -> (none)", "BLOCKING")],
    ),
}


@pytest.mark.parametrize("mode", ["WORKING_VS_VERSION", "VERSION_VS_VERSION"])
@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=list(CHANGES))
def test_each_change_is_found_and_can_be_acknowledged(shop, mode, change, expected):
    tag_version(shop.spec, "old")
    change(shop)
    tag_version(shop.spec, "new")
    options = ValidationOptions(mode, "old", "new")
    report = validate_schema(shop.spec, options)
    assert found(report) == [("clients", *issue) for issue in expected]
    for issue in report.issues:
        assert issue.axis
        assert issue.compared
        assert issue.found
        assert issue.why
        acknowledge(shop.spec, issue.id, "Agreed", options)
    after = validate_schema(shop.spec, options)
    assert after.status == "PASS"
    assert [issue.acknowledgement for issue in after.issues] == ["Agreed"] * len(expected)


def test_missing_contracts_in_both_offline_modes(shop):
    tag_version(shop.spec, "both")
    model = (shop.home / "models/shop.hdv").read_text()
    shop.edit_model("shop.hdv", "<recordSource>sales</recordSource>", "")
    tag_version(shop.spec, "clients only")
    (shop.home / "models/shop.hdv").write_text(model)
    no_baseline = [("sales", "BASELINE_CONTRACT_MISSING||", "BLOCKING")]
    no_record = [("sales", "WORKING_CONTRACT_MISSING||", "BLOCKING")]
    assert found(shop.validate("WORKING_VS_VERSION", baseline="clients only")) == no_baseline
    assert found(shop.validate("VERSION_VS_VERSION", baseline="clients only", target_version="both")) == no_baseline
    assert found(shop.validate("VERSION_VS_VERSION", baseline="both", target_version="clients only")) == no_record
    # The target is the baseline only when no baseline is given.
    assert found(shop.validate("WORKING_VS_VERSION", target_version="clients only")) == no_baseline
    assert found(shop.validate("WORKING_VS_VERSION", baseline="both", target_version="clients only")) == []

    shop.path("sales").unlink()
    options = ValidationOptions("WORKING_VS_VERSION", "both")
    report = validate_schema(shop.spec, options)
    assert found(report) == no_record
    assert affected(report.issues[0]) == {"hub_sale": "TABLE_LEVEL"}
    with pytest.raises(DqError, match="no record: sales"):
        tag_version(shop.spec, "partial")
    acknowledge(shop.spec, "WORKING_CONTRACT_MISSING", "Comes next week", options)
    assert validate_schema(shop.spec, options).status == "PASS"
    revoke(shop.spec, "WORKING_CONTRACT_MISSING")
    assert validate_schema(shop.spec, options).status == "CRITICAL_BLOCKED"


def test_the_retail_sample_is_clean_until_a_field_is_widened(retail):
    before = snapshot(retail.home)
    clean = dq_run("schema", "validate", retail.home, *AGAINST, "v1.0.0", "--format", "json")
    assert clean.status == 0
    assert clean.json["status"] == "PASS"
    assert clean.json["issues"] == []
    assert clean.json["subject_count"] == 15
    assert ["content hash" in notice for notice in clean.json["notices"]] == [True]
    assert snapshot(retail.home) == before

    retail.change("E2E-customer-address", "address_line1", length="75")
    widened = dq_run("schema", "validate", retail.home, *AGAINST, "v1.0.0", "--format", "json")
    assert widened.status == 1
    assert widened.json["status"] == "CRITICAL_BLOCKED"
    assert [issue["kind"] for issue in widened.json["issues"]] == ["FIELD_TYPE_CHANGED", "MODEL_ATTRIBUTE_NARROWER"]
    assert widened.json["issues"][0]["impact"] == [
        {"layer": "DV", "table": "sat_customer_address", "column": "address_line1", "confidence": "DIRECT"},
        {"layer": "BV", "table": "customer_360_bv", "column": "cust_address", "confidence": "EXPLICIT_MAP"},
        {"layer": "DM", "table": "d_customer", "column": "cust_address", "confidence": "DERIVED_VIA_BV"},
    ]


@pytest.mark.parametrize(("length", "narrower"), [("2000", False), ("2001", True)])
def test_an_attribute_without_a_length_takes_its_cards(retail, length, narrower):
    retail.change("asn-package-lines", "carrier_code", length=length)
    kinds = [issue.kind for issue in retail.validate("WORKING_VS_VERSION", baseline="v1.0.0").issues]
    assert kinds == ["FIELD_TYPE_CHANGED", *["MODEL_ATTRIBUTE_NARROWER"] * narrower]


def test_a_field_override_beats_the_cards_profile(retail):
    retail.change("asn-package-lines", "carrier_code", length="2000")
    override = "<fieldTypeMapping><sourceFieldName>carrier_code</sourceFieldName><length>30</length></fieldTypeMapping>"
    anchor = "<outputTransformName>"
    retail.edit_model("source-tables-crm.hsm", anchor, f"<fieldTypeMappings>{override}</fieldTypeMappings>{anchor}")
    assert "carrier_code is String(30)" in retail.validate("WORKING_VS_VERSION", baseline="v1.0.0").issues[1].found


def test_an_attribute_without_any_length_is_narrower(shop):
    tag_version(shop.spec, "v1")
    shop.edit_model("shop.hdv", "<length>50</length>", "<length/>")
    expected = [("clients", "MODEL_ATTRIBUTE_NARROWER|surname|narrower", "BLOCKING")]
    assert found(shop.validate("WORKING_VS_VERSION", baseline="v1")) == expected
    assert found(shop.validate("WORKING_VS_VERSION", baseline="v1", check_models=False)) == []


def test_without_detailed_checking_only_names_and_types_count(shop):
    tag_version(shop.spec, "v1")
    group = {"data_vault_model": ["models/shop.hdv"], "detailedDataTypeChecking": False}
    write_json(shop.home / "metadata/resource-definition-group/shop.json", group)
    shop.change("clients", "note", length="99", primaryKeyPosition=2)
    shop.change("sales", "at", hopType=4)
    assert [issue.field for issue in shop.validate("WORKING_VS_VERSION", baseline="v1").issues] == ["at"]


@pytest.mark.parametrize(
    ("name", "status", "closed"),
    [
        (None, "PASS", [False] * 3),
        ("note", "WARNING", [False, True, False]),
        ("credit", "CRITICAL_BLOCKED", [True, True, False]),
    ],
)
def test_statuses_and_failure_severities(shop, name, status, closed):
    tag_version(shop.spec, "v1")
    shop.drop("clients", name)
    severities = ("FAIL_ON_BLOCKING", "FAIL_ON_WARNINGS", "WARN_ONLY")
    reports = [shop.validate("WORKING_VS_VERSION", baseline="v1", failure_severity=s) for s in severities]
    assert {report.status for report in reports} == {status}
    assert [report.gate_closed for report in reports] == closed


@pytest.mark.parametrize(
    ("one", "other", "same_in_sql", "same_in_hop"),
    [
        ("int", "INTEGER", True, True),
        ("int4", "int8", False, False),
        ("varchar(20)", "character varying ( 20 )", True, True),
        ("varchar(20)", "text", False, False),
        ("text", "clob", True, True),
        ("timestamptz", "timestamp(3) with time zone", True, True),
        ("timestamptz", "timestamp", False, True),
        ("date", "timestamp", False, True),
        ("decimal(9, 2)", "numeric(9,2)", True, True),
        ("numeric(9,2)", "numeric(11,2)", False, False),
        ("numeric(11,2)", "numeric(9,2)", False, True),
        ("numeric(5,2)", "double precision", False, False),
        ("numeric(9,2)", "numeric(9,3)", False, False),
        ("float8", "double precision", True, True),
        ("bool", "boolean", True, True),
        ("int[]", "integer[]", True, True),
        ("int[]", "text[]", False, True),
        ("uuid", "text", False, True),
        ("_int4", "integer[]", True, True),
        ("text[]", "VARCHAR[]", True, True),
        ("varchar(3)[]", "varchar(4)[]", False, True),
        ("struct(a int, b text)", "STRUCT(a INTEGER, b VARCHAR)", True, True),
        ("struct<a: int>", "STRUCT(a INTEGER)", True, True),
        ("struct(a int, b text)", "STRUCT(a BIGINT, b VARCHAR)", False, True),
        ("map(text, int)", "MAP(VARCHAR, INTEGER)", True, True),
        ("map(text, int)", "MAP(VARCHAR, DATE)", False, True),
        ("sales.mood", "mood", True, True),
        ("sales.mood", "hr.mood", False, True),
        ("timestamp(6)", "timestamp without time zone", True, True),
        ("timestamp(6)", "timestamp(0) without time zone", False, True),
        ("timestamp(3)", "TIMESTAMP_MS", True, True),
        ("time(3)", "time(0)", False, True),
    ],
)
def test_two_names_for_one_type(one, other, same_in_sql, same_in_hop):
    assert (differences(from_sql(one), from_sql(other), exact=True, live=True) == []) == same_in_sql
    hop = [from_hop(2, name, None, None) for name in (one, other)]
    assert (differences(*hop, exact=False, live=True) == []) == same_in_hop


def test_a_catalog_folder_without_models_counts_every_field_as_used(shop, tmp_path):
    spec = CatalogSpec(shop.catalog.rename(tmp_path / "catalog"))
    shop.sources = tmp_path / "catalog/hop/shop/sources"
    tag_version(spec, "v1")
    shop.drop("clients", "note")
    report = validate_schema(spec, ValidationOptions("WORKING_VS_VERSION", "v1"))
    assert found(report) == [("clients", "MAPPING_BROKEN|note|", "BLOCKING")]


@pytest.mark.parametrize(
    ("damage", "options", "message"),
    [
        (None, {"baseline": "V1"}, "Did you mean 'v1'"),
        (None, {}, "Pass --baseline"),
        (None, {"baseline": "v1", "subjects": ["client"]}, "Did you mean 'clients'"),
        (None, {"baseline": "${NO_SUCH_TAG}"}, "no value for NO_SUCH_TAG"),
        (lambda p: p.path("sales").write_text("{\n  oops"), {"baseline": "v1"}, r"sales.json, line 2, column 3"),
        (lambda p: p.change("sales", "at", length="long"), {"baseline": "v1"}, r"sales.json: field 3"),
        (lambda p: p.add("sales", "at"), {"baseline": "v1"}, r"sales.json: field 4"),
        (lambda p: p.edit_model("shop.hdv", ">50<", ">fifty<"), {"baseline": "v1"}, "sat_client.Surname must be whole"),
        (lambda p: p.edit_model("shop.hdv", "</tables>", ""), {"baseline": "v1"}, "is not valid XML"),
    ],
)
def test_bad_input_says_where_and_what(shop, damage, options, message):
    tag_version(shop.spec, "v1")
    if damage:
        damage(shop)
    with pytest.raises(DqError, match=message):
        shop.validate("WORKING_VS_VERSION", **options)


def test_an_empty_folder_is_no_pass(tmp_path):
    done = dq_run("schema", "validate", tmp_path)
    assert done.status == 2
    assert done.out == ""
    assert "nothing would be checked" in done.err


def test_reports_keep_text_as_text_and_replace_the_last(shop, tmp_path):
    tag_version(shop.spec, "v1")
    shop.add("clients", field("<script>a|b\n# [x](y)"))
    report = shop.validate("WORKING_VS_VERSION", baseline="v1")
    assert "<script>" not in render(report, "html")
    assert r"| FIELD_ADDED | \<script\>a\|b \# \[x\](y) is new, as String |" in render(report, "markdown")
    assert json.loads(render(report, "json"))["issues"][0]["field"] == "<script>a|b\n# [x](y)"
    for folder in (tmp_path / "reports", "memory://schema-reports/"):
        write_reports(shop.validate("VERSION_VS_VERSION", baseline="v1", target_version="v1"), folder)
        for address, form in zip(write_reports(report, folder), ("markdown", "html"), strict=True):
            with fsspec.open(address, "r", encoding="utf-8") as file:
                assert file.read() == render(report, form)
    assert sorted(snapshot(tmp_path / "reports")) == ["shop-schema-validation.html", "shop-schema-validation.md"]


def test_a_file_that_no_check_would_read_is_refused(shop):
    tag_version(shop.spec, "v1")
    with pytest.raises(DqError, match="--data would be ignored"):
        shop.validate("WORKING_VS_VERSION", baseline="v1", data=["clients.csv"])
    arguments = ("schema", "validate", shop.spec.address, "--mode", "WORKING_VS_VERSION", "--baseline", "v1")
    assert dq_run(*arguments, "--data", "clients.csv").status == 2
    assert dq_run(*arguments, env={"DQ_DATA": "clients.csv"}).status == 0
