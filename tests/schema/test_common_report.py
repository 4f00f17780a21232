"""A schema report as the report and the verdict that every other run has."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from dq_runner.schema import ValidationOptions, acknowledge, render, tag_version, write_reports
from tests.schema.projects import field

CLIENTS, SALES = "hop/shop/sources/clients", "hop/shop/sources/sales"
CHANGES = {
    "PASS": lambda shop: None,
    "WARNING": lambda shop: shop.add("clients", field("fax")),
    "CRITICAL_BLOCKED": lambda shop: shop.drop("clients", "surname"),
}


@pytest.fixture
def validate(shop):
    tag_version(shop.spec, "v1")
    return lambda **options: shop.validate("WORKING_VS_VERSION", baseline="v1", **options)


def accept(shop, issue):
    acknowledge(shop.spec, issue, "Agreed", ValidationOptions("WORKING_VS_VERSION", baseline="v1"))


def test_each_source_is_a_subject_and_each_issue_a_result(shop, validate):
    shop.drop("clients", "surname")
    shop.add("clients", field("fax"))
    assert [(key, one.rule_id, one.field, one.severity, one.status) for key, one in validate().report.entries()] == [
        (CLIENTS, "version.MAPPING_BROKEN", "surname", "BLOCKING", "fail"),
        (CLIENTS, "version.FIELD_ADDED", "fax", "WARNING", "warn"),
        (SALES, "schema", None, "BLOCKING", "pass"),
    ]


@pytest.mark.parametrize(
    ("severity", "closing"),
    [
        ("FAIL_ON_BLOCKING", ["CRITICAL_BLOCKED"]),
        ("FAIL_ON_WARNINGS", ["CRITICAL_BLOCKED", "WARNING"]),
        ("WARN_ONLY", []),
    ],
)
@pytest.mark.parametrize("status", CHANGES)
def test_the_verdict_gives_the_exit_status(shop, validate, status, severity, closing):
    CHANGES[status](shop)
    report = validate(failure_severity=severity)
    assert report.status == status
    assert report.verdict.exit_status == int(status in closing)
    assert report.gate_closed is (status in closing)


def test_an_acknowledged_issue_stays_a_finding_and_opens_the_gate(shop, validate):
    shop.drop("clients", "surname")
    before = validate().report.results[0]
    accept(shop, "MAPPING_BROKEN")
    verdict = validate().verdict
    ((_, finding),) = verdict.findings
    assert finding.acknowledged["comment"] == "Agreed"
    assert finding.finding_keys == before.finding_keys
    assert verdict.is_open


def test_junit_has_a_suite_for_each_source(shop, validate, tmp_path):
    shop.drop("clients", "surname")
    shop.add("clients", field("fax"))
    (address,) = write_reports(validate(), tmp_path, forms=["junit"])
    root = ElementTree.parse(address).getroot()
    assert Path(address).name == "shop-schema-validation.xml"
    assert [(case.get("classname"), case.get("name"), case[0].tag) for case in root.iter("testcase")] == [
        (CLIENTS, "version.MAPPING_BROKEN", "failure"),
        (CLIENTS, "version.FIELD_ADDED", "system-out"),
        (SALES, "schema", "system-out"),
    ]
    assert root.find(".//failure").get("message") == "surname is gone; it was String(50)"


def test_junit_skips_an_acknowledged_issue(shop, validate):
    shop.drop("clients", "surname")
    accept(shop, "MAPPING_BROKEN")
    root = ElementTree.fromstring(render(validate(), "junit"))
    assert root.get("failures") == "0"
    assert root.find(".//skipped").get("message") == "surname is gone; it was String(50) (acknowledged: Agreed)"
