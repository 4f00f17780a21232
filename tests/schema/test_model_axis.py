"""The models against the catalog alone, as after a refresh that has taken a change in."""

import pytest

from dq_runner.schema import ValidationOptions, acknowledge, remediate, tag_version


def issues(project):
    tag_version(project.spec, "now")
    report = project.validate("WORKING_VS_VERSION", baseline="now")
    return [(issue.id, issue.severity, issue.found) for issue in report.issues]


TYPES = {  # name: (field, its new type, severity, found)
    "text for a number": ("visits", ("String", 2, "4"), "BLOCKING", "String(4), but sat_client.visits is Integer(4)"),
    "text for a key": ("id", ("String", 2, "9"), "BLOCKING", "String(9), but hub_client.id is Integer(9)"),
    "a float": ("credit", ("float8", 1, ""), "BLOCKING", "double precision, but sat_client.credit is Number(9,2)"),
    "too many digits": ("credit", ("Integer", 5, "9"), "BLOCKING", "Integer(9), but sat_client.credit is Number(9,2)"),
    "few digits": ("credit", ("Integer", 5, "4"), "WARNING", "Integer(4), but sat_client.credit is Number(9,2)"),
    "kept as text": ("surname", ("Integer", 5, "9"), "WARNING", "Integer(9), but sat_client.Surname is String(50)"),
}


@pytest.mark.parametrize(("name", "kind", "severity", "found"), TYPES.values(), ids=list(TYPES))
def test_a_field_of_another_type(shop, name, kind, severity, found):
    shop.change("clients", name, sourceDataType=kind[0], hopType=kind[1], length=kind[2], precision="")
    assert issues(shop) == [(f"MODEL_ATTRIBUTE_TYPE_DIFFERS|{name}|type", severity, f"{name} is {found}")]
    package = remediate(shop.spec, "p", offline=True, dry_run=True)
    notice = f"{name} is {found}. Remediation only widens, so change that yourself."
    assert (package.files, notice in package.notices) == ({}, severity == "BLOCKING")


LOST = {  # name: (source, field, the tables that read it)
    "an attribute": ("E2E-customer-address", "city", "sat_customer_address"),
    "a link's attribute": ("E2E-order-line", "quantity", "sat_lnk_order_line"),
    "only a link's key": ("E2E-order-rep", "secondary_rep_id", "lnk_order_rep"),
    "a satellite's key": ("E2E-customer-demo", "customer_id", "sat_customer_demo"),
}


@pytest.mark.parametrize(("source", "name", "table"), LOST.values(), ids=list(LOST))
def test_a_field_that_the_record_has_lost(retail, source, name, table):
    retail.drop(source, name)
    ((id_, severity, found),) = issues(retail)
    assert (id_, severity) == (f"MAPPING_BROKEN|{name}|", "BLOCKING")
    assert table in found.removeprefix(f"{name} is read by ").removesuffix(", but the record has no such field").split()


def test_the_retail_sample_fits_its_models(retail):
    assert issues(retail) == []


def test_an_acknowledged_broken_mapping_stays_so_on_the_models_axis(shop):
    tag_version(shop.spec, "old")
    shop.drop("clients", "surname")
    acknowledge(shop.spec, "MAPPING_BROKEN", "Known", ValidationOptions("WORKING_VS_VERSION", "old"))
    tag_version(shop.spec, "now")
    (issue,) = shop.validate("WORKING_VS_VERSION", baseline="now").issues
    assert (issue.axis, issue.acknowledgement) == ("models", "Known")
